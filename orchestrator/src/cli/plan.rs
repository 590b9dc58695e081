//! `caravan plan`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Input;
use crate::report::row;
use crate::scenario::{Scenario, Time};
use crate::text::{self, count};
use crate::timeline::{Change, Survey, Timeline};

#[derive(Args)]
pub(super) struct Plan {
    #[command(flatten)]
    input: Input,
    /// Print every link that comes up or goes down, as CSV: time,a,b,change
    #[arg(long)]
    events: bool,
}

impl Plan {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let (scenario, timeline) = self.input.load()?;
        super::print(|out| if self.events { events } else { describe }(out, &scenario, &timeline))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Hosts' names can hold nothing that CSV would quote or a spreadsheet would compute.
fn events(out: &mut dyn Write, scenario: &Scenario, timeline: &Timeline) -> io::Result<()> {
    writeln!(out, "time,a,b,change")?;
    for (at, pair, change) in timeline.link_changes() {
        let [a, b] = pair.ends().map(|host| scenario.hosts.name(host));
        let change = match change {
            Change::Up(_) => "up",
            Change::Down => "down",
            Change::Reshape(_) => continue,
        };
        writeln!(out, "{}.{:09},{a},{b},{change}", at.as_secs(), at.subsec_nanos())?;
    }
    Ok(())
}

fn describe(out: &mut dyn Write, scenario: &Scenario, timeline: &Timeline) -> io::Result<()> {
    let hosts = &scenario.hosts;
    let survey = Survey::of(timeline, hosts.count(), scenario.duration);
    let mut rows = vec![
        ("duration", Time(scenario.duration).to_string()),
        ("hosts", format!("{}: {}", hosts.count(), text::list(hosts.names()))),
    ];
    if !scenario.tracks.is_empty() {
        rows.push((
            "mobility",
            format!("{} with positions; range {}", count(scenario.tracks.len(), "host"), scenario.range),
        ));
    }
    let Survey { ups, downs, reshapes, .. } = survey;
    let reshapes = if reshapes > 0 { format!(", {}", count(reshapes, "reshape")) } else { String::new() };
    rows.push((
        "links",
        format!("{} initial; then {}, {}{reshapes}", timeline.initial.len(), count(ups, "up"), count(downs, "down")),
    ));
    rows.push((
        "shaping",
        if timeline.is_shaped() { "delay, loss or a rate" } else { "none: links are ideal" }.to_owned(),
    ));
    rows.push(("neighbours", format!("{:.1} on average, {} at most", survey.mean_degree, survey.most_neighbours)));
    if !survey.isolated.is_empty() {
        rows.push((
            "isolated",
            format!("{} never linked", text::list(survey.isolated.iter().map(|&host| hosts.name(host)))),
        ));
    }
    if let Some(protocols) = &scenario.protocols {
        let (params, hold) = (&protocols.config.ssme, Time(protocols.config.hold));
        let (d, timeout) = (Time(params.d), Time(params.timeout));
        rows.push((
            "ssME",
            format!(
                "N {}, hold {hold}, d {d}, g {}/s, RL_est {}, timeout {timeout}",
                params.n, params.g, params.rl_est
            ),
        ));
        rows.push(("", format!("Max_ts {}, Max_tid {}", params.max_ts(), params.max_tid())));
    }
    if !scenario.commands.is_empty() {
        rows.push(("commands", scenario.commands.len().to_string()));
    }
    rows.into_iter().try_for_each(|(label, text)| writeln!(out, "{}", row(label, text)))
}
