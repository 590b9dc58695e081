//! Any bytes are refused, or give a trace whose contacts can be solved.
#![no_main]

use caravan_core::HostId;
use caravan_testbed::mobility::{Point, contacts, ns2};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(trace) = ns2::read(bytes, Some(Point::default())) {
        let tracks = trace.tracks.into_iter().map(|(_, track)| track);
        let tracks: Vec<_> = HostId::all(usize::MAX).zip(tracks).collect();
        for contact in contacts(&tracks, 100.0, 50.0).into_iter().flatten() {
            assert!(0.0 <= contact.during.start && contact.during.end <= 50.0);
        }
    }
});
