//! Any bytes are refused, or give a scenario that has a timeline.
#![no_main]

use caravan_testbed::scenario::Scenario;
use caravan_testbed::timeline::Timeline;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A trace would have the fuzzer open whatever path it made up.
    if bytes.windows(5).any(|word| word == b"trace") {
        return;
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("room for it");
    if let Ok(Ok(timeline)) = Scenario::load(file.path(), &[]).as_ref().map(Timeline::of) {
        assert!(timeline.entries().is_sorted_by_key(|entry| entry.at));
    }
});
