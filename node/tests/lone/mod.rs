//! One real node on loopback: a mobile host that never finds a station.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, UdpSocket};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use caravan_core::{Config, Timing};
use caravan_node::clock::Clock;
use caravan_node::{Address, Network, credentials};
use caravan_promotion::Item;
use tempfile::TempDir;

pub(crate) const NODE: &str = env!("CARGO_BIN_EXE_caravan-node");

pub(crate) struct Lone {
    pub(crate) folder: TempDir,
    pub(crate) process: Option<Child>,
    lives: u32,
}

pub(crate) struct Client(pub(crate) BufReader<UnixStream>);

fn free_port() -> Result<SocketAddr> {
    Ok(UdpSocket::bind("127.0.0.1:0")?.local_addr()?)
}

impl Lone {
    /// Its items are `bills`, which are records, and `stock`, an escrow.
    pub(crate) fn new() -> Result<Self> {
        let (folder, long) = (TempDir::new()?, Duration::from_secs(600));
        let host = |name: &str| Ok(Address { name: name.to_owned(), quic: free_port()? });
        let network = Network {
            hosts: ["van", "station", "server"].into_iter().map(host).collect::<Result<_>>()?,
            beacons: free_port()?,
            initial_rtt: long,
            hold_limit: long,
            tolerance: None,
            protocols: Config { hosts: 3, timing: Timing { beacon: long, expiry: long, ack: long }, ssme: None },
            compacts: Some(caravan_promotion::Config {
                server: "server".into(),
                stations: ["station".into()].into(),
                mobiles: ["van".into()].into(),
                items: [("bills".into(), Item::Records), ("stock".into(), Item::Escrow { value: 0, share: 0 })].into(),
                team: Default::default(),
                policy: Default::default(),
                drift: 0.0,
                storage: 1 << 30,
                retry: long,
                patience: Duration::ZERO,
                flaw: None,
            }),
        };
        credentials::issue(folder.path(), 3)?;
        fs::write(folder.path().join("network.json"), serde_json::to_vec(&network)?)?;
        Ok(Self { folder, process: None, lives: 0 })
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Kills any earlier life, and starts the next through `wrapper`, a command that ends by executing its arguments.
    /// An error is what the node said.
    pub(crate) fn start(&mut self, wrapper: &[&str], store: &str) -> Result<()> {
        self.kill();
        let life = self.lives;
        self.lives += 1;
        let options = format!("--host van --credentials . --socket socket --life {life} --history {life}");
        let mut command = Command::new("env");
        command.args(wrapper).args([NODE, "supervised", "network.json", "--store", store]).args(options.split(' '));
        let pipe = Stdio::piped;
        let mut process = command.current_dir(&self.folder).stdin(pipe()).stdout(pipe()).stderr(pipe()).spawn()?;
        if BufReader::new(process.stdout.take().expect("piped")).read_line(&mut String::new())? == 0 {
            bail!(String::from_utf8(process.wait_with_output()?.stderr)?);
        }
        writeln!(process.stdin.take().expect("piped"), "{}", Clock::start().epoch())?;
        self.process = Some(process);
        Ok(())
    }

    pub(crate) fn connect(&self) -> Result<Client> {
        Ok(Client(BufReader::new(UnixStream::connect(self.path("socket"))?)))
    }

    pub(crate) fn kill(&mut self) {
        self.process.take().into_iter().for_each(|mut process| drop((process.kill(), process.wait())));
    }
}

impl Drop for Lone {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Client {
    /// Returns the first reply to a transaction of one operation.
    pub(crate) fn tx(&mut self, id: &str, op: &str) -> Result<String> {
        self.0.get_mut().write_all(format!("{{\"op\":\"tx\",\"id\":\"{id}\",\"ops\":[\"{op}\"]}}\n").as_bytes())?;
        let mut reply = String::new();
        self.0.read_line(&mut reply)?;
        Ok(reply)
    }
}
