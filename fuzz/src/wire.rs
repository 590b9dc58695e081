//! A host survives any sequence of messages from its neighbours.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use caravan_core::{Config, Host, HostId, Input, wire};
use caravan_testbed::scenario::Scenario;

static CONFIGS: LazyLock<Vec<Config>> = LazyLock::new(|| {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, "{ duration: 1s, hosts: 3, ssme: { hold: 1ms } }").expect("room for it");
    let config = |variant| Scenario::load(file.path(), &[format!("ssme.variant={variant}")]).ok()?.protocols;
    ["paper", "tickets"].map(|variant| config(variant).expect("a valid scenario").config).into()
});

libfuzzer_sys::fuzz_target!(|steps: Vec<(u8, u8, &[u8])>| {
    for (config, id) in CONFIGS.iter().flat_map(|config| [(config, 0), (config, 1)]) {
        let mut now = Duration::ZERO;
        let (mut host, _) = Host::boot(HostId(id), config, None, now, 0);
        for &(kind, wait, bytes) in &steps {
            now += Duration::from_millis(wait.into());
            let (peer, beacon) = (HostId(2), wire::decode(bytes));
            let input = match (kind % 5, &beacon, wire::decode(bytes)) {
                (0, Ok(beacon), _) => Input::Beacon(beacon),
                (1, _, Ok(frame)) => Input::Frame(peer, frame),
                (2, ..) => Input::Connected(peer),
                (3, ..) => Input::Corrupt,
                _ => Input::Timer,
            };
            host.handle(now, input);
        }
    }
});
