//! `caravan doctor`: finds out what works by trying it.

use std::process::ExitCode;

use anyhow::Result;
use console::style;
use nix::sys::resource::{Resource, getrlimit};

use crate::testbed::{self, Sandbox, medium};

pub(super) fn execute() -> Result<ExitCode> {
    let sandbox = match Sandbox::enter() {
        Ok(sandbox) => sandbox,
        Err(error) => {
            let lines =
                [finding("namespaces", &Err(error.to_string())), "\nThis machine cannot run a testbed yet.".into()];
            return conclude(&lines, false);
        }
    };
    let tried = |outcome: Result<(), testbed::Error>| outcome.map_err(|error| error.to_string());
    let hosts = tried(testbed::probe_hosts(&sandbox));
    let switching = tried(medium::probe_switching(&sandbox));
    let shaping = tried(medium::probe_shaping(&sandbox));
    let packets = tried(medium::probe_packet_sockets(&sandbox));
    let files = getrlimit(Resource::RLIMIT_NOFILE)?.1;

    let conclusion = match (&hosts, &switching, &shaping) {
        (Err(_), ..) => "This machine cannot run a testbed yet.",
        (_, Ok(()), Ok(())) => "Every scenario can run, on the kernel medium.",
        (_, Ok(()), Err(_)) => "Every scenario can run: ideal links on the kernel medium, shaped ones on the relay.",
        (_, Err(_), _) => "Every scenario can run, on the relay medium.",
    };
    let lines = [
        finding(if sandbox.rootless { "namespaces, as an ordinary user" } else { "namespaces, as root" }, &Ok(())),
        finding("hosts with a veth each", &hosts),
        finding("kernel medium, ideal links", &switching),
        finding("kernel medium, shaped links (netem)", &shaping),
        finding("relay medium and capture", &packets),
        finding(
            &format!("open files for about {} hosts (ulimit -Hn)", files / testbed::FILES_PER_HOST as u64),
            &Ok(()),
        ),
        finding("Wireshark or tshark, to read captures", &wireshark()),
        format!("\n{conclusion}"),
    ];
    conclude(&lines, hosts.is_ok())
}

fn wireshark() -> Result<(), String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .any(|folder| ["wireshark", "tshark"].iter().any(|name| folder.join(name).exists()));
    found.then_some(()).ok_or_else(|| "Install it: sudo apt install wireshark".to_owned())
}

fn finding(subject: &str, outcome: &Result<(), String>) -> String {
    match outcome {
        Ok(()) => format!("{}  {subject}", style("yes").green()),
        Err(why) => format!("{}   {subject}\n       {}", style("no").red(), why.replace('\n', "\n       ")),
    }
}

fn conclude(lines: &[String], usable: bool) -> Result<ExitCode> {
    super::print(|out| writeln!(out, "{}", lines.join("\n")))?;
    Ok(if usable { ExitCode::SUCCESS } else { ExitCode::from(super::REFUSED) })
}
