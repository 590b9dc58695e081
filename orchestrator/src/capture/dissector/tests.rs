//! Holds the dissector's layouts to the Rust types, on frames that no run would make. tests/capture.rs has real runs.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use caravan_core::wire::{self, Frame};
use caravan_promotion::Need;
use caravan_promotion::message::{Message, Notice, Offer, Plea, Step, Update};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::DISSECTOR;

/// Takes each datagram on port 9 for a frame, which spares encrypting them.
const WITHOUT_QUIC: &str = r#"
local bare = Proto("bare", "Bare frame")
function bare.dissector(tvb, pinfo, root) pinfo.cols.info = add_message(wire.frame, root:add(caravan), tvb:raw()) end
DissectorTable.get("udp.port"):add(9, bare)
"#;

#[derive(Deserialize)]
struct Sample {
    frame: Frame,
    fields: String,
    info: String,
}

fn samples() -> Vec<Sample> {
    // By way of JSON, which writes a variant as a key.
    serde_json::from_value(serde_yaml::from_str(include_str!("samples.yaml")).unwrap()).unwrap()
}

fn encoded() -> Vec<Vec<u8>> {
    samples().iter().map(|sample| wire::encode(&sample.frame, Vec::new())).collect()
}

/// What tshark prints for these frames.
fn tshark(frames: &[Vec<u8>], options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let line =
        |frame: &Vec<u8>| format!("0000{}\n", String::from_iter(frame.iter().map(|byte| format!(" {byte:02x}"))));
    fs::write(folder.path().join("frames"), String::from_iter(frames.iter().map(line))).unwrap();
    fs::write(folder.path().join("bare.lua"), [DISSECTOR, WITHOUT_QUIC].concat()).unwrap();
    let script = format!("text2pcap -q -u 9,9 frames pcap >&2 && tshark -n -X lua_script:bare.lua -r pcap {options}");
    let output = Command::new("sh").args(["-c", &script]).current_dir(&folder).env("HOME", folder.path()).output();
    let output = output.unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !errors.contains("Lua"), "{errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A packet's visible fields, as `name=value` under the last word of each name.
fn fields(pdml: &str) -> String {
    let field = |line: &str| {
        let attribute = |name: &str| line.split_once(&format!(" {name}=\""))?.1.split('"').next();
        let name = attribute("name").filter(|name| name.starts_with("caravan.") && attribute("hide").is_none())?;
        // Wireshark's later versions spell flags out.
        let value = attribute("show")?.replace("True", "1").replace("False", "0");
        Some(format!("{}={value}", name.rsplit('.').next()?))
    };
    pdml.lines().filter_map(field).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_field_is_shown_under_its_name() {
    let shown: Vec<_> = tshark(&encoded(), "-T pdml").split("<packet>").skip(1).map(fields).collect();
    let info = tshark(&encoded(), "-T fields -e _ws.col.Info");
    assert_eq!([shown.len(), info.lines().count()], [samples().len(); 2]);
    for ((sample, shown), info) in samples().iter().zip(shown).zip(info.lines()) {
        assert_eq!((&*shown, info), (&*sample.fields, &*sample.info));
    }
}

/// serde lists them when it is given one that does not exist.
fn variants<T: DeserializeOwned>() -> BTreeSet<String> {
    let complaint = serde_json::from_str::<T>("\"?\"").err().unwrap().to_string();
    complaint.split('`').skip(3).step_by(2).map(str::to_owned).collect()
}

#[test]
fn every_variant_has_a_sample() {
    assert_eq!(Vec::from_iter(variants::<Frame>()), ["Ack", "Compact", "Token"]);
    let samples = samples();
    for (field, variants) in [
        ("compact=", variants::<Message>()),
        ("update=", variants::<Update>()),
        ("step=", variants::<Step>()),
        ("plea=", variants::<Plea>()),
        ("need=", variants::<Need>()),
        ("notice=", variants::<Notice>()),
        ("offer=", variants::<Offer>()),
    ] {
        let words = samples.iter().flat_map(|sample| sample.fields.split(' '));
        let sampled: BTreeSet<_> = words.filter_map(|word| word.strip_prefix(field)).map(str::to_owned).collect();
        assert_eq!(sampled, variants, "{field}");
    }
}

#[test]
fn a_malformed_frame_gets_a_note_that_says_why() {
    let (mut malformed, mut spoilt) = (vec![vec![3], vec![2, 4], [&[2, 0][..], &[0xff; 10]].concat()], Vec::new());
    for frame in encoded() {
        malformed.extend((1..frame.len()).map(|len| frame[..len].to_vec()));
        malformed.push([&frame[..], &[0]].concat());
        for (at, byte) in (0..frame.len()).flat_map(|at| [0, b'\n', 0xff].map(|byte| (at, byte))) {
            spoilt.push([&frame[..at], &[byte], &frame[at + 1..]].concat());
        }
    }
    let frames = [&malformed[..], &spoilt].concat();
    let rows = tshark(&frames, "-T fields -e _ws.expert.message");
    assert_eq!(rows.lines().count(), frames.len());
    for (index, (frame, note)) in frames.iter().zip(rows.lines()).enumerate() {
        // The dissector is the more lenient: it shows a text that is not UTF-8, and a host's number above 16 bits.
        let is_right = match note.strip_prefix("Malformed message: ") {
            Some(cause) => cause.contains(", at byte ") && wire::decode::<Frame>(frame).is_err(),
            None => note.is_empty() && index >= malformed.len(),
        };
        assert!(is_right, "{note:?} for {frame:?}");
    }
}
