//! Nodes with no testbed, on the files that docs/standalone.md shows, moved to loopback addresses.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::signal::{SIGINT, kill};
use nix::unistd::Pid;
use rusqlite::Connection;
use tempfile::TempDir;

const LOCK: usize = 0;
const COMPACTS: usize = 1;

/// A folder with `network.yaml` and `hosts/`, and the nodes that run there.
struct Site {
    folder: TempDir,
    nodes: BTreeMap<&'static str, Child>,
    /// While this is open, no other test has the subnet that its port stands for.
    _claim: UdpSocket,
}

impl Site {
    fn new(example: usize) -> Self {
        let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/standalone.md")).expect("the page");
        let yaml = page.split("```yaml\n").nth(example + 1).and_then(|rest| rest.split("```").next()).expect("a file");
        let claim = UdpSocket::bind("127.0.0.1:0").expect("a port");
        let port = claim.local_addr().expect("its address").port();
        let [high, low] = port.to_be_bytes();
        let yaml =
            yaml.replace("192.168.77.255", "127.255.255.255").replace("192.168.77", &format!("127.{high}.{low}"));
        let site = Self { folder: TempDir::new().expect("a folder"), nodes: BTreeMap::new(), _claim: claim };
        site.write("network.yaml", &format!("{yaml}port: {}\n", port - 1));
        site.expect("caravan-node init network.yaml hosts", 0, "is for 127.");
        site
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).expect(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).expect(file);
    }

    fn shell(&self, script: &str) -> Command {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_caravan-node")).with_file_name("");
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").expect("a PATH"));
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.folder).env("PATH", path).env_remove("RUST_LOG");
        command
    }

    #[track_caller]
    fn expect(&self, script: &str, status: i32, words: &str) {
        let output = self.shell(script).output().expect("sh");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.code() == Some(status) && said.contains(words), "{script}: {}: {said}", output.status);
    }

    fn start(&mut self, host: &'static str) {
        let log = File::create(self.path(&format!("{host}.log"))).expect("a log");
        let node = self.shell(&format!("exec caravan-node run network.yaml hosts/{host}")).stderr(log).spawn();
        self.nodes.insert(host, node.expect("sh"));
        self.await_log(host, "is up at");
    }

    fn kill(&mut self, host: &str) {
        self.nodes.remove(host).into_iter().for_each(|mut node| drop((node.kill(), node.wait())));
    }

    /// The limit is there to end a hung test, not to time anything.
    fn await_log(&self, host: &str, words: &str) {
        let (since, log) = (Instant::now(), || self.read(&format!("{host}.log")));
        while !log().contains(words) {
            assert!(since.elapsed() < Duration::from_secs(120), "{host} never said {words:?}:\n{}", log());
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        Vec::from_iter(self.nodes.keys().copied()).into_iter().for_each(|host| self.kill(host));
    }
}

#[test]
fn two_nodes_share_the_lock_across_restarts() {
    let mut site = Site::new(LOCK);
    site.start("alpha");
    site.expect("caravan-node lock --socket hosts/alpha/socket --timeout 1 true", 1, "no lock within");
    site.start("beta");
    site.write("counter", "0");
    // Without the lock, the pause would lose some of the additions.
    let count = "for host in alpha beta; do for turn in 1 2 3 4 5; do
        caravan-node lock --socket hosts/$host/socket -w 120 \\
            sh -c 'n=$(cat counter); sleep 0.05; echo $((n + 1)) >counter' &
    done; done; wait; echo total $(cat counter).";
    site.expect(count, 0, "total 10.");
    for (host, total) in [("alpha", "total 20."), ("beta", "total 30.")] {
        site.kill(host);
        site.start(host);
        site.expect(count, 0, total);
    }
    let alpha = site.nodes.get_mut("alpha").unwrap();
    kill(Pid::from_raw(alpha.id() as i32), SIGINT).unwrap();
    assert!(alpha.wait().unwrap().success());
}

#[test]
fn a_commit_made_alone_outlives_a_kill_and_reaches_the_database() {
    let mut site = Site::new(COMPACTS);
    let tx = "caravan-node tx --socket hosts/van/socket";
    site.start("van");
    site.expect(&format!("{tx} 'add stock -3' 'append bills sold three'"), 0, "final");
    site.kill("van");
    ["van", "depot", "office"].into_iter().for_each(|host| site.start(host));
    site.expect(&format!("{tx} --wait 120 'read price'"), 0, "[\"7.50\"]");
    site.expect(&format!("{tx} --wait 120 --settle 'set price 8'"), 0, "confirmed");
    let database = Connection::open(site.path("hosts/office/store.sqlite")).unwrap();
    let all = "SELECT group_concat(name || '=' || value) FROM items";
    assert_eq!(database.query_row(all, [], |row| row.get(0)), Ok("bills=1,price=8,stock=97".to_owned()));

    site.kill("van");
    site.expect("rm hosts/van/store.sqlite*; caravan-node run network.yaml hosts/van", 2, "store.sqlite: No such file");
}

#[test]
fn keys_are_private_and_never_overwritten() {
    let site = Site::new(LOCK);
    site.expect("umask 0; caravan-node init network.yaml open", 0, "open/beta is for");
    for file in ["open", "open/alpha", "open/alpha/host-0.pem", "open/alpha/beacon.key"] {
        assert_eq!(site.path(file).metadata().unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    assert!(!site.path("open/alpha/host-1.pem").exists());
    let key = site.read("hosts/alpha/host-0.pem");
    site.expect("caravan-node init network.yaml hosts", 2, "hosts exists, and keys are never overwritten");
    assert_eq!(site.read("hosts/alpha/host-0.pem"), key);
    fs::set_permissions(site.path("hosts/alpha/host-0.pem"), Permissions::from_mode(0o644)).unwrap();
    site.expect("caravan-node run network.yaml hosts/alpha", 2, "host-0.pem: other users have access");
}

#[test]
fn a_node_that_cannot_start_or_meet_says_why() {
    let mut site = Site::new(LOCK);
    site.expect("caravan-node run network.yaml hosts", 2, "hosts is not one host's folder");
    let run_with =
        |edit: &str| format!("sed '{edit}' network.yaml >other.yaml; caravan-node run other.yaml hosts/alpha");
    site.expect(&run_with("s/{}/{ members: [beta, alpha] }/"), 2, "other.yaml: ssme.members: it has changed");
    site.expect(&run_with("s/beta/gamma/"), 2, "other.yaml: hosts: it has changed");
    site.start("alpha");
    site.expect("caravan-node run network.yaml hosts/alpha", 2, "Is this host running already?");

    site.expect("caravan-node init network.yaml second; rm -r hosts/beta; mv second/beta hosts", 0, "");
    site.expect("cp -rp hosts/beta torn; : >torn/beacon.key; caravan-node run network.yaml torn", 2, "it is damaged");
    site.start("beta");
    site.await_log("alpha", "not signed with this network's key");
}

#[test]
fn a_holder_from_before_the_machine_rebooted_is_not_waited_for() {
    let mut site = Site::new(LOCK);
    site.write("network.yaml", &site.read("network.yaml").replace("{}", "{ hold_limit: 1h }"));
    site.write("hosts/beta/socket.hold", r#"{"until":{"secs":4000000000,"nanos":0},"group":null,"boot":"earlier"}"#);
    ["alpha", "beta"].into_iter().for_each(|host| site.start(host));
    site.expect("caravan-node lock --socket hosts/alpha/socket --timeout 120 echo mine", 0, "mine");
}

#[test]
fn a_wrong_file_is_refused_with_its_place_and_cause() {
    let site = Site::new(COMPACTS);
    for (old, new, words) in [
        ("broadcast:", "brodcast:", "unknown field `brodcast`"),
        ("  van: 127.", "  van: 327.", "hosts.van: invalid IPv4 address syntax at line 4"),
        ("  van:", "  depot:", "duplicate entry with key \"depot\""),
        ("  van:", "  ../van:", "hosts: `../van` is no name"),
        (".3\n", ".2\n", "is also `hosts.depot`"),
        ("127.255.255.255", "0.0.0.0", "broadcast: give that of the radios' subnet"),
        ("port:", "port: 65535 #", "port: must be from 1 to 65534"),
        ("port:", "node: { ack: 5 } #", "node.ack: `5` is not a time"),
        ("port:", "node: { expiry: 1ms } #", "node.expiry: must be at least two beacons"),
        ("port:", "ssme: { members: [van] } #", "ssme.members: a token needs at least two hosts"),
        ("port:", "ssme: { members: [van, van] } #", "ssme.members: `van` is listed twice"),
        ("port:", "ssme: { g: .nan } #", "ssme.g: must be from"),
        ("server: office", "server: ofice", "compacts.server: `ofice` is not in `hosts`"),
        ("[depot]", "[office]", "compacts.stations: the server cannot also be a station"),
        ("[depot]", "[depot, van]", "compacts: no host is left to be mobile"),
        ("value: 100", "value: -1", "compacts.items.stock.value: must be a whole number"),
        (", value: 100", "", "compacts.items.stock: missing key `value`"),
        ("kind: records", "kind: variable", "compacts.items.bills.kind: unknown variant `variable`"),
        ("kind: records", "kind: records, term: 1s", "compacts.items.bills.term: only a lease has one"),
    ] {
        site.write("wrong.yaml", &site.read("network.yaml").replace(old, new));
        site.expect("caravan-node init wrong.yaml wrong", 2, words);
        assert!(!site.path("wrong").exists());
    }
}
