//! What one real node, on loopback, gives to peers that do and do not belong. The test plays its other hosts.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use caravan_core::wire::{self, Beacon, Frame, Heard};
use caravan_core::{Config, HostId, Ssme, Timing};
use caravan_node::clock::Clock;
use caravan_node::credentials::{self, Credentials, server_name};
use caravan_node::{Address, Network, tls};
use caravan_ssme::{Params, ProcessorId, Routing, Token, Variant};
use quinn::{Connection, Endpoint};
use ring::hmac;
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

/// The node under test. Hosts 0 and 1 dial it.
const NODE: HostId = HostId(2);

struct Node {
    process: Child,
    folder: TempDir,
    network: Network,
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn free_port(last_octet: u16) -> Result<SocketAddr> {
    Ok(UdpSocket::bind(format!("127.0.0.{last_octet}:0"))?.local_addr()?)
}

fn keys() -> Result<TempDir> {
    let folder = TempDir::new()?;
    credentials::issue(folder.path(), 3)?;
    Ok(folder)
}

impl Node {
    fn start() -> Result<Self> {
        let long = Duration::from_secs(600);
        let host = |id: u16| Ok(Address { name: format!("h{id}"), quic: free_port(id + 1)? });
        let network = Network {
            hosts: (0..3).map(host).collect::<Result<_>>()?,
            beacons: free_port(9)?,
            initial_rtt: Duration::from_millis(10),
            hold_limit: long,
            tolerance: None,
            compacts: None,
            protocols: Config {
                hosts: 3,
                timing: Timing { beacon: long, expiry: long, ack: long },
                ssme: Some(Ssme {
                    members: HostId::all(3).collect(),
                    params: Params {
                        variant: Variant::Paper,
                        routing: Routing::Lrv,
                        path: caravan_ssme::Path::Paper,
                        n: 3,
                        rl_est: 12,
                        d: long,
                        g: 1.0,
                        warmup: long,
                        timeout: long,
                        max_timeout: long,
                        guard: true,
                    },
                    hold: Duration::ZERO,
                }),
            },
        };
        let folder = keys()?;
        fs::write(folder.path().join("network.json"), serde_json::to_vec(&network)?)?;
        let mut process = Command::new(env!("CARGO_BIN_EXE_caravan-node"))
            .args(
                "supervised network.json --host h2 --credentials . --history history.jsonl --socket socket".split(' '),
            )
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        BufReader::new(process.stdout.take().expect("piped")).read_line(&mut String::new())?;
        writeln!(process.stdin.take().expect("piped"), "{}", Clock::start().epoch())?;
        Ok(Self { process, folder, network })
    }

    /// Sends a beacon from host `from`, signed with the key in `keys`.
    fn beacon(&self, from: u16, keys: &Path) -> Result<()> {
        let hears = vec![Heard { host: NODE, connected: false }];
        let mut bytes = wire::encode(&Beacon { from: HostId(from), clock: 0, hears }, vec![]);
        let key = hmac::Key::new(hmac::HMAC_SHA256, &fs::read(keys.join("beacon.key"))?);
        bytes.extend_from_slice(hmac::sign(&key, &bytes).as_ref());
        UdpSocket::bind("127.0.0.1:0")?.send_to(&bytes, self.network.beacons)?;
        Ok(())
    }

    /// Dials from host 0's address, with the certificate that `keys` holds for `holder`.
    async fn dial(&self, keys: &Path, holder: u16) -> Result<Connection> {
        let (client, _) = tls::configure(&Credentials::load(keys, HostId(holder))?, self.network.initial_rtt, None)?;
        let endpoint = Endpoint::client(free_port(1)?)?;
        Ok(endpoint.connect_with(client, self.network.hosts[NODE.index()].quic, &server_name(NODE))?.await?)
    }

    /// Sends the bytes on a new connection, and returns the node's first frame.
    async fn exchange(&self, keys: &Path, holder: u16, bytes: &[u8]) -> Result<Frame> {
        let connection = self.dial(keys, holder).await?;
        let mut sending = connection.open_uni().await?;
        sending.write_all(bytes).await?;
        let mut receiving = connection.accept_uni().await?;
        let mut reply = vec![0; receiving.read_u32().await? as usize];
        receiving.read_exact(&mut reply).await?;
        Ok(wire::decode(&reply)?)
    }

    fn history(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join("history.jsonl"))?)
    }

    /// Shows that the node is unharmed, and that the same steps with the right keys do get an answer.
    async fn assert_serves_a_real_host(&self) -> Result<()> {
        assert!(!self.history()?.contains("token"));
        self.beacon(0, self.folder.path())?;
        assert_eq!(self.exchange(self.folder.path(), 0, &token_frame()).await?, Frame::Ack { seq: 5 });
        assert!(self.history()?.contains("cs_enter"));
        Ok(())
    }
}

fn prefixed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

/// A token that admits the node.
fn token_frame() -> Vec<u8> {
    let token = Box::new(Token::generate(1, 1, [0, 2, 1].map(ProcessorId).to_vec()));
    prefixed(&wire::encode(&Frame::Token { seq: 5, expires: None, token, board: Default::default() }, vec![]))
}

#[tokio::test]
async fn a_certificate_from_another_authority_gets_nothing() -> Result<()> {
    let (node, foreign) = (Node::start()?, keys()?);
    node.beacon(0, node.folder.path())?;
    // The stranger trusts the node, so that it is the node that has to refuse.
    fs::copy(node.folder.path().join("authority.pem"), foreign.path().join("authority.pem"))?;
    assert!(node.exchange(foreign.path(), 0, &token_frame()).await.is_err());
    assert!(!node.history()?.contains("neighbour_up"));
    node.assert_serves_a_real_host().await
}

#[tokio::test]
async fn another_hosts_certificate_gets_nothing() -> Result<()> {
    let node = Node::start()?;
    node.beacon(0, node.folder.path())?;
    assert!(node.exchange(node.folder.path(), 1, &token_frame()).await.is_err());
    node.assert_serves_a_real_host().await
}

#[tokio::test]
async fn beacons_without_the_networks_key_are_not_heard() -> Result<()> {
    let node = Node::start()?;
    node.beacon(0, keys()?.path())?;
    node.beacon(900, node.folder.path())?;
    for port in [node.network.beacons, node.network.hosts[NODE.index()].quic] {
        for garbage in [&[][..], &[0xff; 7], &[0xc3; 1300]] {
            UdpSocket::bind("127.0.0.1:0")?.send_to(garbage, port)?;
        }
    }
    node.dial(node.folder.path(), 0).await?.closed().await;
    assert!(!node.history()?.contains("neighbour_up"));
    node.assert_serves_a_real_host().await
}

#[tokio::test]
async fn a_malformed_frame_ends_its_connection_and_nothing_else() -> Result<()> {
    let node = Node::start()?;
    node.beacon(0, node.folder.path())?;
    let cut_short = prefixed(&token_frame()[4..20]);
    for bytes in [prefixed(&[]), prefixed(&[9, 9, 9]), prefixed(&[1, 5, 0]), cut_short, vec![0xff; 64]] {
        assert!(node.exchange(node.folder.path(), 0, &bytes).await.is_err(), "{bytes:?}");
    }
    node.assert_serves_a_real_host().await
}
