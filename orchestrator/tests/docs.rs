//! The manual: its YAML is read, its commands are run, and its links lead somewhere.

mod common;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use common::{CARAVAN, Case, Outcome, UNTIMED, in_repository};
use serde_yaml::Value;

/// These have tests of their own, in live.rs and node/tests/standalone.rs.
const TESTED_ELSEWHERE: [&str; 2] = ["docs/live.md", "docs/standalone.md"];
/// Commands that start so need a build, a screen, a VM, a cluster or a container. Scripts try most of them.
const BEYOND_THIS_TEST: [&str; 8] =
    ["cargo ", "wireshark ", "vagrant ", "job=$(sbatch", "sbatch ", "docker ", "podman ", "sudo "];

struct Block {
    language: String,
    text: String,
    /// The file's name, if the sentence before ends with one and a colon.
    file: Option<String>,
}

fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(in_repository("docs")).expect("docs/").flatten();
    let names = docs.map(|file| format!("docs/{}", file.file_name().display())).filter(|name| name.ends_with(".md"));
    let read = |name: String| (name.clone(), fs::read_to_string(in_repository(&name)).expect("a page"));
    names.chain(["README.md".into(), "CHANGELOG.md".into()]).map(read).collect()
}

fn blocks(page: &str) -> Vec<Block> {
    let parts: Vec<_> = page.split("```").collect();
    let block = |&[before, fenced]: &[&str; 2]| {
        let (language, text) = fenced.split_once('\n').expect("a fence ends its line");
        let file = before.trim_end().strip_suffix("`:").and_then(|rest| rest.rsplit('`').next());
        Block { language: language.to_owned(), text: text.to_owned(), file: file.map(str::to_owned) }
    };
    parts.as_chunks().0.iter().map(block).collect()
}

/// A folder with what the pages take for granted, and a `caravan` that a busy machine cannot fail.
fn desk() -> Case {
    let case = Case::new("");
    symlink(in_repository("topologies"), case.path("topologies")).expect("a link");
    let log =
        "bus,time,lat,lon\n4716,0,53.41,-2.98\n4720,0,53.411,-2.98\n4716,END,53.41,-2.98\n4720,END,53.411,-2.98\n";
    case.write("buses.csv", log.replace("END", "240"));
    case.write("buses.csv.gz", log.replace("END", "4000"));
    case.write("caravan", format!("#!/bin/sh\n[ $1 != run ] || set -- \"$@\" {UNTIMED}\nexec {CARAVAN:?} \"$@\"\n"));
    fs::set_permissions(case.path("caravan"), fs::Permissions::from_mode(0o755)).expect("its own file");
    case
}

fn shell(case: &Case, line: &str) -> Outcome {
    let script = format!("PATH=$PWD:$PATH HOME=$PWD\n{line}");
    case.command("bash", "-eo pipefail -c").arg(script).output().expect("bash starts").into()
}

#[test]
fn the_yaml_is_sound() {
    let mut scenarios = 0;
    for (name, page) in pages().into_iter().filter(|(name, _)| !TESTED_ELSEWHERE.contains(&name.as_str())) {
        for Block { text, .. } in blocks(&page).into_iter().filter(|block| block.language == "yaml") {
            let (case, yaml) = (desk(), serde_yaml::from_str::<Value>(&text).expect(&text));
            let has = |key: &str| yaml.get(key).is_some();
            let (command, rest) = match () {
                // A workflow, and a sweep, which the next test runs.
                () if has("jobs") || has("scenario") => continue,
                () if has("constraints") => ("localize", ""),
                () if has("hosts") || has("mobility") => ("plan", ""),
                () if has("columns") => ("plan", "mobility:\n trace:\n  file: taxis.csv\n  format: csv\n  "),
                () => ("plan", "duration: 10s\nhosts: [a, b, c, mast]\n"),
            };
            case.write(
                "taxis.csv",
                "taxi,day,at,north,east\na,2026-05-04,08:00:00,53,-2\na,2026-05-04,08:01:00,53,-2\n",
            );
            case.write("s.yaml", format!("{rest}{text}"));
            let outcome = case.caravan(&format!("{command} s.yaml"));
            assert!(matches!(outcome.status, 0 | 1), "{name}:\n{text}\n{}", outcome.stderr);
            scenarios += 1;
        }
    }
    assert!(scenarios >= 15);
}

#[test]
fn the_commands_work_in_order() {
    let follow = |name: &str, page: &str| {
        let (case, mut commands) = (desk(), 0);
        if page.contains("DIR/capture") {
            shell(&case, "caravan run topologies/field-team.yaml --set duration=3s --out DIR || true");
        }
        for Block { language, text, file } in blocks(page) {
            file.iter().filter(|_| language != "sh").for_each(|file| case.write(file, &text));
            let joined = text.replace("\\\n", "");
            let lines = joined.lines().filter(|line| language == "sh" || line.starts_with("$ "));
            for line in lines.filter(|line| !BEYOND_THIS_TEST.iter().any(|start| line.starts_with(start))) {
                let line = line.trim_start_matches("$ ");
                let outcome = if line.starts_with("caravan-node") { on_a_host(line) } else { shell(&case, line) };
                let status = line.split_once("# exits with ").map_or(0, |(_, status)| status.parse().unwrap());
                assert_eq!(outcome.status, status, "{name}: {line}\n{}{}", outcome.stdout, outcome.stderr);
                commands += 1;
            }
        }
        commands
    };
    let mut pages = pages();
    pages.retain(|(name, _)| !TESTED_ELSEWHERE.contains(&name.as_str()));
    let commands: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = pages.iter().map(|(name, page)| scope.spawn(|| follow(name, page))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert!(commands >= 25, "{commands}");
}

fn on_a_host(line: &str) -> Outcome {
    let ssme = if line.contains(" lock ") { "ssme: { members: [depot, van] }," } else { "" };
    let case = Case::new(&format!(
        "{{ duration: 2min, until: commands_end, hosts: [office, depot, van], links: [[depot, van]], {ssme}
        compacts: {{ server: office, stations: depot, items: {{ stock: {{ kind: escrow, value: 9 }}, bills: {{ kind: records }} }} }},
        commands: [{{ host: van, run: {line:?} }}] }}"
    ));
    case.write("counter", "0\n");
    case.run("")
}

#[test]
fn the_links_lead_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (name, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, fragment) = target.split_once('#').unwrap_or((target, ""));
            let path = if file.is_empty() { in_repository(&name) } else { in_repository(&name).with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == fragment);
            assert!(
                path.exists() && (fragment.is_empty() || fs::read_to_string(path).is_ok_and(has_heading)),
                "{name}: {target}"
            );
        }
    }
}
