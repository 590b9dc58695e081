//! The meaning of each trace format, and files as people really save them.

mod common;

use std::io::Write;

use common::{Case, Outcome};
use flate2::write::GzEncoder;

/// With a range of 100 m, b passes a from 5 to 25 s.
const CSV: &str = "time,id,x,y\n0,a,0.5,0\n0,b,-149.5,0\n30,a,0.5,0\n30,b,150.5,0\n";
const PASSING: &str = "5 a b up, 25 a b down";

fn plan(format: &str, settings: &str, file: impl AsRef<[u8]>) -> Outcome {
    let case =
        Case::new(&format!("radio: {{ range: 100 }}\nmobility:\n  trace: {{ file: t, format: {format}, {settings} }}"));
    case.write("t", file);
    case.caravan(if format == "netjson" { "plan s.yaml --events --set duration=1s" } else { "plan s.yaml --events" })
}

fn tidy(outcome: Outcome) -> String {
    let event = |line: &str| {
        line.split_once(',').map(|(time, rest)| {
            format!("{} {}", (time.parse::<f64>().unwrap_or(-1.0) * 1e3).round() / 1e3, rest.replace(',', " "))
        })
    };
    outcome.expect(0, "").stdout.lines().skip(1).filter_map(event).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn events(format: &str, settings: &str, file: impl AsRef<[u8]>) -> String {
    tidy(plan(format, settings, file))
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes every write")
}

fn fcd(steps: &[(u32, &str)]) -> String {
    let steps = steps.iter().map(|(time, things)| format!("<timestep time=\"{time}.00\">{things}</timestep>\n"));
    format!("<?xml version=\"1.0\"?>\n<!-- <?xml ?> -->\n<fcd-export>\n{}</fcd-export>\n", steps.collect::<String>())
}

#[test]
fn one_movement_in_every_format_however_its_lines_are_saved() {
    let vehicles = |x| format!(r#"<vehicle id="0" x="0.5" y="0"/><vehicle y="0" x="{x}" id="1"/>"#);
    let ns2 = "$node_(0) set X_ 0.5\n$node_(0) set Y_ 0\n$node_(1) set X_ -149.5\n$node_(1) set Y_ 0
$ns_ at 0 \"$node_(1) setdest 150.5 0 10\"\n$ns_ at 30 \"$node_(0) setdest 0 0 0\"\n";
    for (format, clean) in [
        ("ns2", ns2.to_owned()),
        ("bonnmotion", "# two hosts\n0 0.5 0\n0 -149.5 0 30 150.5 0\n".into()),
        ("bonnmotion", "#3D\n0 0.5 0 7\n0 -149.5 0 7 30 150.5 0 7\n".into()),
        ("sumo-fcd", fcd(&[(100, &vehicles("-149.5")), (130, &vehicles("150.5"))])),
        ("one", "100 130 -200 200 0 9\n100 0 0.5 0\n100 1 -149.5 0\n130 1 150.5 0\n".into()),
        ("one-conn", "5.0 CONN p0 1 up\n6 C M1 0 1 100\n7 CONN 1 0 UP\n25 CONN 0 1 down\n".into()),
        ("haggle", "1 0 12 25.0 1 0\n0 1 5 12 1 0\n0 1 1 1 2 0\n".into()),
        ("csv", CSV.replace(",a,", ",0,").replace(",b,", ",1,").replace(',', ";")),
    ] {
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            clean.clone(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            clean.replace('\n', "  \n\n ").replace(' ', " \t"),
            clean.replace(".5", ",5").replace(".00", ",00").replace("5.0", "5,0"),
        ];
        for file in texts.map(String::into_bytes).into_iter().chain([gzipped(clean.as_bytes()), utf16]) {
            assert_eq!(
                events(format, "", &file),
                "5 0 1 up, 25 0 1 down",
                "{format}: {}",
                String::from_utf8_lossy(&file)
            );
        }
    }
}

#[test]
fn a_table_as_spreadsheets_and_loggers_save_it() {
    let dated = |header: &str, first: &str, second: &str| {
        CSV.replace("time", header).replace("\n0,", &format!("\n{first},")).replace("\n30,", &format!("\n{second},"))
    };
    for file in [
        CSV.replace(',', "\t"),
        CSV.replace(',', "   "),
        CSV.replace(',', " , ").to_uppercase().replace('A', "a").replace('B', "b"),
        format!("Field day, by time\nsep=,\n,,,\n{CSV},,,\n{}", CSV.lines().next().unwrap()),
        "# Time (ms),\"Device ID\",Y [km],X [km],note\n30000,b,0,0.1505,\"a, b\"\n0,b,0,-0.1495,\n9,b,,,no fix\n0,a,0,0.0005\n0,a,0,0.0005".into(),
        "id,vehicle_id,t,x,y\n1,a,0,0.5,0\n2,b,0,\"-149.5\",0\n3,b,30,150.5,0\n".into(),
        dated("timestamp", "1700000000000", "1700000030000"),
        dated("timestamp", "1700000000000000", "1700000030000000"),
        dated("BaseDateTime", "20240304100050", "20240304100120"),
        dated("Time (minutes)", "7", "7.5"),
        dated("timestamp", "2026-03-29T01:59:50+01:00", "2026-03-29 01:00:20.000Z"),
        dated("time", "01/02/2026 11:59:50 AM", "01/02/2026 12:00:20 PM"),
        dated("time", "12/31/2026 23:59:50", "1/1/2027 0:00:20"),
        dated("date,time", "31.12.26,23:59:50", "1 Jan 2027,00:00:20"),
    ] {
        assert_eq!(events("csv", "", &file), PASSING, "{file}");
    }
    assert_eq!(events("csv", "columns: { time: 1, host: 2, x: 3, y: 4 }", CSV.split_once('\n').unwrap().1), PASSING);
    assert_eq!(events("csv", "columns: { host: Wer }", CSV.replace("id", "wer")), PASSING);
    assert_eq!(
        events("csv", "", CSV.replace(",a,", ",007,").replace(",b,", ",Zoë B,")),
        "5 007 Zoë B up, 25 007 Zoë B down"
    );
    plan("csv", "", format!("A title\n{CSV}1,b,,\n"))
        .expect(0, "above the header, which were left out: 1")
        .expect(0, "no position, which were left out: 1");
}

#[test]
fn what_is_ambiguous_names_the_setting_that_settles_it() {
    let dates = "t,id,x,y\n01/02/2026 23:59:50,a,0,0\n01/02/2026 23:59:50,b,-150,0\n02/02/2026 00:00:20,b,150,0\n";
    let twelve = "0 0 0 0 0 0 0 0 0 30 0 0\n0 0 0 0 0 0 0 0 0 30 0 0\n".replace("30 0 0", "30 30 0");
    for (format, file, words, setting, expected) in [
        ("csv", dates.to_owned(), "set `dates: day_first` or", "dates: day_first", PASSING),
        (
            "csv",
            format!("{CSV}30,b,0,0\n"),
            "t:6: host `b` is in two places at once, here and on line 5; set `repeats",
            "repeats: first",
            PASSING,
        ),
        (
            "csv",
            "t,id,node,x,y\n0,a,n,0,0\n0,b,n,-150,0\n30,b,n,150,0".into(),
            "`node` or `id`; say which, with `columns",
            "columns: { host: id }",
            PASSING,
        ),
        (
            "csv",
            "t,car,bus,x,y\n0,a,n,0,0\n0,b,n,-150,0\n30,b,n,150,0".into(),
            "any of `car`, `bus`",
            "columns: { host: car }",
            PASSING,
        ),
        (
            "csv",
            "t;id;x;y\n0;a;0;0\n0;b;-150,000;0\n30;b;150,000;0".into(),
            "set `decimal: comma`",
            "decimal: comma",
            PASSING,
        ),
        (
            "csv",
            "t,id,x,y\n0,a,9,0\n0,b,9,0\n20,b,9.002,0".into(),
            "set `geo: true`",
            "geo: true",
            "0 a b up, 8.983 a b down",
        ),
        (
            "csv",
            "id,bike,t,x,y\n1,a,0,0,0\n2,b,0,-150,0\n3,b,30,150,0".into(),
            "may only number the rows",
            "columns: { host: bike }",
            PASSING,
        ),
        (
            "csv",
            CSV.replace('\n', ",1.1.2026\n").replacen("1.1.2026", "date", 1),
            "set `columns: { date: none }`",
            "columns: { date: none }",
            PASSING,
        ),
        ("bonnmotion", twelve, "set `dimensions: 2`", "dimensions: 2", "0 0 1 up"),
    ] {
        plan(format, "", &file).expect(2, words);
        assert_eq!(events(format, setting, &file), expected, "{setting}");
    }
}

#[test]
fn what_is_wrong_is_refused_by_line() {
    for (format, file, words) in [
        ("csv", format!("{CSV}\r\n\r\n31,b,east,0\r\n"), "t:8: `east` is not a coordinate"),
        ("csv", format!("{CSV}31,b,1,5,0"), "t:6: it has 5 fields, and the header 4; between commas"),
        ("csv", format!("{CSV}12:00,b,1,5"), "t:6: `12:00` is not the same kind of time"),
        ("csv", format!("{CSV}31,,1,5"), "t:6: the host is missing"),
        ("csv", CSV.replace("x,y", "lat,lon"), "t:3: `-149.5` is not a latitude"),
        ("csv", CSV.replace("x,", "x (rods),"), "is the x by its name"),
        ("csv", "date,id,x,y\n45355.4,a,0,0".into(), "t:2: `45355.4` may be seconds, or a spreadsheet's days"),
        ("csv", String::new(), "it is empty"),
        ("bonnmotion", "0 1 2\n5 1 2 4 1 2 9".into(), "t:2: expected `t x y`"),
        ("one", "0 0 1 1\n".into(), "t:1: expected the header"),
        ("one-conn", "1 CONN 0 1 up\n2 CONN 0 1".into(), "t:2: expected `TIME CONN"),
        ("haggle", "1 2 9 5".into(), "t:1: it ends before it begins"),
        ("sociopatterns", "1 2 9 15 1 0".into(), "t:1: expected `TIME I J`"),
        ("sumo-fcd", fcd(&[(0, ""), (1, "<vehicle id=\"a\" x=\"1\"/>")]), "t:5: the coordinate is missing"),
        ("sumo-fcd", fcd(&[(0, "")]).replace("</fcd-export>", ""), "cut short"),
        ("netjson", "{\n\"links\": [{ \"source\": 1 }] }".into(), "t:2: missing field `target`"),
    ] {
        plan(format, "", file).expect(2, words);
    }
    plan("csv", "", gzipped((CSV.to_owned() + &(" ".repeat(999) + "\n").repeat(60_000)).as_bytes()))
        .expect(2, "at most 200-fold");
    plan("csv", "", &gzipped(CSV.as_bytes())[..40]).expect(2, "t:");
}

#[test]
fn hosts_come_and_go() {
    let (a, both) = (r#"<vehicle id="a" x="0" y="0"/>"#, r#"<vehicle id="a" x="0" y="0"><person id="a"/></vehicle>"#);
    let file = fcd(&[(0, a), (1, both), (2, both), (3, a), (4, both), (5, both)]);
    assert_eq!(events("sumo-fcd", "", file), "1 a person a up, 2 a person a down, 4 a person a up");
    let rows = "t,id,x,y\n0,a,0,0\n1,b,0,0\n2,b,0,0\n8,b,0,0\n9,b,0,0\n10,c,999,0\n";
    let expected = ["1 a b up, 9 a b down", "1 a b up, 2 a b down, 8 a b up, 9 a b down", "0 a b up"];
    assert_eq!(["", "gap: 5s", "rest: true"].map(|setting| events("csv", setting, rows)), expected);

    let case = Case::new(
        "duration: 9s\nmobility: { trace: { file: t, activity: more, format: ns2, start: { x: 0, y: 0 } } }\nssme:",
    );
    case.write("t", "$node_(0) set X_ 1\n$node_(1) set X_ 2");
    case.write("more", "$ns_ at 2.0 \"$g(1) start\"; # SUMO-ID: x\n$ns_ at 7.0 \"$g(1) stop\"; # SUMO-ID: x");
    case.sim("");
    std::fs::remove_file(case.path("more")).unwrap();
    assert_eq!(tidy(case.caravan("plan out/scenario.yaml --events")), "2 0 1 up, 7 0 1 down");
}

#[test]
fn degrees_become_true_distances_and_a_station_can_be_placed_in_them() {
    // Along the equator 0.001° is 111.319 m. At 60° north it is 55.8 m.
    let case = Case::new(
        "radio: { range: 111.319 }\nmobility:\n  trace: { file: t, format: csv }\n  paths: { mast: [{ lat: 60, lon: 10 }] }",
    );
    case.write("t", "id,t,lon,lat\na,0,179.999,0\nb,0,179.999,0\nb,30,-179.998,0\nc,0,10,60\nc,30,10.003,60");
    assert_eq!(tidy(case.caravan("plan s.yaml --events")), "0 a b up, 0 c mast up, 10 a b down, 19.95 c mast down");
    let step = |x| format!(r#"<vehicle id="a" x="0" y="0"/><vehicle id="b" x="{x}" y="0"/>"#);
    let file = fcd(&[(0, &step(0.0)), (20, &step(0.002))]).replace("<?xml ?>", r#"<fcd-output.geo value="true"/>"#);
    assert_eq!(events("sumo-fcd", "", file), "0 a b up, 8.983 a b down");
}

#[test]
fn contact_lists_and_graphs() {
    assert_eq!(
        events("sociopatterns", "", "t,i,j\n1040,7,5\n1020,5,7\n1100,5,9\n1100,9,9"),
        "0 5 7 up, 40 5 7 down, 80 5 9 up, 100 5 9 down"
    );
    assert_eq!(
        events("haggle", "pad: 60s", "1 2 10 10\n2 1 70 100\n1 3 300 300"),
        "10 1 2 up, 160 1 2 down, 300 1 3 up"
    );
    plan("haggle", "", "1 2 10 10\n1 2 20 30")
        .expect(0, "contacts that take no time, and were left out (`pad` lengthens them): 1");
    assert_eq!(
        events("one-conn", "", "1109000001 CONN car1 bus1 up\n1109000003 CONN bus1 car1 down"),
        "0 bus1 car1 up, 2 bus1 car1 down"
    );
    let graph = r#"{"nodes": [{"id": 8}, {"id": "8"}], "links": [{"source": "8", "target": 9, "type": "wifi"}, {"source": 8, "target": 10}]}"#;
    assert_eq!(
        [events("netjson", "", graph), events("netjson", "types: wifi", graph)],
        ["0 8 9 up, 0 8 10 up", "0 8 9 up"]
    );
}

#[test]
fn a_window_a_subset_and_a_speed_up() {
    let rows = format!("{CSV}0,c,0,0\n2,c,0,0\n");
    assert_eq!(events("csv", "only: [a, b]", &rows), PASSING);
    assert_eq!(events("csv", "from: 15s, speedup: 5", &rows), "0 a b up, 2 a b down");
    plan("csv", "from: 3s, until: 9s", &rows).expect(0, "not there in the window, and were left out: 1");
    assert_eq!(
        events("haggle", "from: 10s, until: 50s, speedup: 10, only: 1..3", "1 2 0 20\n1 3 30 90\n1 10 0 90"),
        "0 1 2 up, 1 1 2 down, 2 1 3 up"
    );
    plan("csv", "from: 1h", CSV).expect(2, "the trace is only 30 s long");
}

#[test]
fn names_from_a_file_become_no_path_or_shell_word() {
    let case = Case::new(
        "duration: 1s\nmobility: { trace: { file: t, format: csv } }\ncommands: [{ host: all, run: 'echo $CARAVAN_HOST' }]",
    );
    case.write("t", "t,id,x,y\n0,../../up,0,0\n0,$(touch pwned),0,0\n0,<b>=1,0,0\n0,a/b,0,0\n0,a_b,0,0\n");
    case.run("").passes().expect(0, "hosts that were renamed");
    let mut folders: Vec<_> =
        std::fs::read_dir(case.path("out/hosts")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    folders.sort();
    assert_eq!(folders, ["a_b", "a_b_2", "h.._.._up", "h__touch pwned_", "h_b__1"]);
    assert!(!case.path("pwned").exists());
}

#[test]
fn a_trace_needs_no_scenario_and_a_hopeless_one_gets_a_suggestion_that_works() {
    let case = Case::new("");
    let stay = |car: u32| format!("{},car{car},{},0\n{},car{car},{1},0\n", 10 * car, 100 * car, 10 * car + 35);
    case.write("cars.csv", format!("t,id,x,y\n{}", (0..8).map(stay).collect::<String>()));
    let warned = case.caravan("sim cars.csv --format csv --out first").expect(3, "and p0, car0, is not always there");
    let options = warned.stderr.split_once("stay connected: ").unwrap().1;
    case.caravan(&format!("sim cars.csv --format csv --out second {options}")).passes();
    let planned = case.caravan(&format!("plan cars.csv --format csv {options}")).expect(0, "100.0% of the time");
    assert!(!planned.stderr.contains("warning"));
    case.write("two.json", r#"{"links": [{"source": 1, "target": 2}]}"#);
    case.caravan("run two.json --format netjson --out third --set duration=2s").passes();
}
