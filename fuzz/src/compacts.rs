//! Each tier survives any sequence of messages from the others and of requests from applications.
#![no_main]

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use caravan_core::wire;
use caravan_promotion::api::{Client, Request};
use caravan_promotion::{Config, Input, Op, Stored, Tier};
use caravan_testbed::scenario::Scenario;

const HOSTS: [&str; 4] = ["s", "t", "a", "b"];
const SCENARIO: &str = "
duration: 1s
hosts: [s, t, a, b]
compacts:
  server: s
  stations: t
  storage: 4kB
  items:
    l: { kind: lease, value: 1, term: 100ms }
    c: { kind: callback, value: 1 }
    o: { kind: checkout, value: 1 }
    e: { kind: escrow, value: 9 }
    r: { kind: records }
    x: { kind: variable, host: a, value: 0 }
    y: { kind: variable, host: b, value: 0 }
    u: { kind: variable, host: a, value: 0 }
    v: { kind: variable, host: b, value: 0 }
  constraints: [x*y < 4, u + v < 9, x + u > -5]
ssme:
";

static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, SCENARIO).expect("room for it");
    Scenario::load(file.path(), &[]).expect("a valid scenario").tiers().expect("it has compacts").config.clone()
});

fn transaction(id: u8, bytes: &[u8]) -> Option<Request> {
    let ops: Vec<Op> = str::from_utf8(bytes).ok()?.split(';').map(|op| op.parse().ok()).collect::<Option<_>>()?;
    ops.iter().for_each(|op| assert_eq!(op.to_string().parse().as_ref(), Ok(op)));
    Some(Request::Tx { id: id.to_string(), ops, wait_s: None })
}

libfuzzer_sys::fuzz_target!(|steps: Vec<(u8, u8, &[u8])>| {
    for host in &HOSTS[..3] {
        let mut now = Duration::ZERO;
        let mut tier = Tier::recover(host, CONFIG.clone(), &Stored::default(), now, 0).expect("nothing is stored");
        for &(kind, wait, bytes) in &steps {
            now += Duration::from_millis(wait.into());
            let (peer, request) = (HOSTS[usize::from(kind >> 6)], |request| Input::Request(Client(1), request));
            let board = wire::decode(bytes).ok().filter(|_| *host == "a");
            let input = match kind % 8 {
                0 | 1 => wire::decode(bytes).ok().map(|message| Input::Message(peer, message)),
                2 => serde_json::from_slice(bytes).ok().map(request),
                3 => transaction(wait, bytes).map(request),
                4 => Some(Input::Neighbour(peer, wait % 4 > 0)),
                5 => Some(Input::Written),
                6 => board.as_ref().map(Input::Turn),
                _ => None,
            };
            tier.handle(now, input.unwrap_or(Input::Timer));
        }
    }
});
