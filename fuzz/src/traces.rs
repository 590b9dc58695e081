//! In every format, any bytes are refused, or give a trace whose contacts can be solved.
#![no_main]

use caravan_core::HostId;
use caravan_testbed::mobility::trace::{Format, Settings, read};
use caravan_testbed::mobility::{Point, contacts};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    use Format::{Bonnmotion, Csv, Haggle, Netjson, Ns2, One, OneConn, Sociopatterns, SumoFcd};
    for format in [Ns2, Bonnmotion, SumoFcd, One, OneConn, Haggle, Sociopatterns, Csv, Netjson] {
        let settings = Settings { start: Some(Point::default()), ..Settings::default() };
        let Ok(trace) = read(format, || Ok(bytes), None, &settings) else { continue };
        assert!(trace.contacts.iter().all(|(_, during)| 0.0 <= during.start && during.start < during.end));
        let tracks = trace.tracks.into_iter().map(|(_, track)| track.excerpt(1.0, 90.0, 2.0));
        let tracks: Vec<_> = HostId::all(usize::MAX).zip(tracks).collect();
        for contact in contacts(&tracks, 100.0, 50.0).into_iter().flatten() {
            assert!(0.0 <= contact.during.start && contact.during.end <= 50.0);
        }
    }
});
