//! Runs a scenario with probes on its hosts, and reads back what they heard.

use std::time::Duration;

use crate::common::{Case, number};
use crate::probe::Packet;

pub(crate) struct Rig {
    case: Case,
    listeners: Vec<String>,
    /// When the run began, since the Unix epoch.
    start: f64,
}

/// A packet that arrived, with times in seconds from the start of the run.
#[derive(Clone, Debug)]
pub(crate) struct Heard {
    pub(crate) to: String,
    pub(crate) seq: u32,
    pub(crate) sent: f64,
    pub(crate) arrived: f64,
}

impl Heard {
    pub(crate) fn delay_ms(&self) -> f64 {
        (self.arrived - self.sent) * 1e3
    }
}

impl Rig {
    /// `network` is the scenario's hosts, links and events. Each job is a host and a shell command, in which `send`
    /// is the probe. The run ends `linger` seconds after the last job.
    pub(crate) fn run(medium: &str, network: &str, listeners: &[&str], jobs: &[(&str, &str)], linger: f64) -> Self {
        let listening =
            listeners.iter().map(|host| format!("  - {{ host: {host}, daemon: true, run: exec ./probe listen }}\n"));
        let working = jobs
            .iter()
            .map(|(host, job)| format!("  - {{ host: {host}, run: '{}' }}\n", job.replace("send ", "./probe send ")));
        let case = Case::new(&format!(
            "{network}\nduration: 2min\ncommands:\n{}",
            listening.chain(working).collect::<String>()
        ));
        case.write("listeners", listeners.join("\n"));
        std::os::unix::fs::symlink(std::env::current_exe().expect("this program"), case.path("probe")).expect("a link");

        let mut running = case.start(&format!("--medium {medium}"));
        let history = || std::fs::read_to_string(case.path("out/network.jsonl")).unwrap_or_default();
        crate::common::eventually("the jobs end", || {
            running.has_ended() || history().matches("command_exit").count() >= jobs.len()
        });
        std::thread::sleep(Duration::from_secs_f64(linger));
        // A kernel without netem fails here, with the reason.
        running.ctrl_c().passes();
        assert_eq!((&case.summary()["medium"], &case.summary()["medium_dropped"]), (&medium.into(), &0.into()));
        let start = number(&case.events(&["start"])[0]["unix_s"]);
        Self { case, listeners: listeners.iter().map(|&host| host.to_owned()).collect(), start }
    }

    /// What `host` heard from `from`, in order of arrival.
    pub(crate) fn heard(&self, host: &str, from: &str) -> Vec<Heard> {
        let index = self.listeners.iter().position(|listener| listener == host).expect("a listener");
        let log = self.case.read(&format!("out/hosts/{host}/command-{index}.out"));
        let packets = log.lines().map(|line| serde_json::from_str::<Packet>(line).expect("a packet"));
        let heard =
            |p: Packet| Heard { to: p.to, seq: p.seq, sent: p.sent - self.start, arrived: p.arrived - self.start };
        packets.filter(|packet| packet.from == from).map(heard).collect()
    }

    pub(crate) fn job_output(&self, host: &str, job: usize) -> String {
        self.case.read(&format!("out/hosts/{host}/command-{}.out", self.listeners.len() + job))
    }

    /// When the last change of this kind was recorded as being in force.
    pub(crate) fn time_of(&self, kind: &str) -> f64 {
        number(&self.case.events(&[kind]).last().expect("the change happened")["t"])
    }
}
