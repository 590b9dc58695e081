//! `caravan plan`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use caravan_core::Ssme;
use caravan_ssme::Variant;
use clap::Args;

use super::Input;
use crate::link::Change;
use crate::report::{row, strategy};
use crate::scenario::{Metres, Scenario, Tiers, Time};
use crate::text::{self, count};
use crate::timeline::{Lengths, Survey, Timeline};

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
        let survey = (!self.events).then(|| self.input.survey(&scenario, &timeline));
        super::print(|out| match survey {
            Some(survey) => describe(out, &scenario, &timeline, survey),
            None => events(out, &scenario, &timeline),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Hosts' names can hold nothing that CSV would quote or a spreadsheet would compute.
fn events(out: &mut dyn Write, scenario: &Scenario, timeline: &Timeline) -> io::Result<()> {
    writeln!(out, "time,a,b,change")?;
    for (at, pair, change) in timeline.link_changes() {
        let ([first, second], change) = match (pair.ends(), change) {
            (ends, Change::Up(_)) => (ends, "up"),
            (ends, Change::Down) => (ends, "down"),
            ([a, b], Change::OneWay(from, _)) => (if from == a { [a, b] } else { [b, a] }, "one_way"),
            (_, Change::Reshape(_)) => continue,
        };
        let (a, b) = (scenario.hosts.name(first), scenario.hosts.name(second));
        writeln!(out, "{}.{:09},{a},{b},{change}", at.as_secs(), at.subsec_nanos())?;
    }
    Ok(())
}

fn describe(out: &mut dyn Write, scenario: &Scenario, timeline: &Timeline, survey: Survey) -> io::Result<()> {
    let hosts = &scenario.hosts;
    let seconds = scenario.duration.as_secs_f64();
    let mut rows = vec![
        ("duration", Time(scenario.duration).to_string()),
        ("hosts", format!("{}: {}", hosts.count(), text::list(hosts.names()))),
    ];
    if !scenario.tracks.is_empty() {
        let ranges = || scenario.tracks.iter().map(|(host, _)| scenario.radios.ranges[host.index()]);
        let [least, most] = [ranges().fold(f64::INFINITY, f64::min), ranges().fold(0.0, f64::max)].map(Metres);
        let range = if least == most { most.to_string() } else { format!("{least} to {most}") };
        let passing = scenario.tracks.iter().filter(|(_, track)| track.presence(seconds)[1]).count();
        let passing = if passing > 0 { format!(", {passing} of which come or go") } else { String::new() };
        rows.push((
            "mobility",
            format!("{} with positions{passing}; range {range}", count(scenario.tracks.len(), "host")),
        ));
    }
    let Survey { ups, downs, reshapes, .. } = survey;
    let rate = (ups + downs + reshapes) as f64 / seconds;
    let reshapes = if reshapes > 0 { format!(", {}", count(reshapes, "reshape")) } else { String::new() };
    rows.push((
        "links",
        format!(
            "{} initial; then {}, {}{reshapes}: {rate:.2} changes a second",
            timeline.initial().len(),
            count(ups, "up"),
            count(downs, "down")
        ),
    ));
    rows.push(("shaping", shaping(timeline)));
    rows.push(("neighbours", format!("{:.1} on average, {} at most", survey.mean_degree, survey.most_neighbours)));
    for (label, lengths) in [("contacts", survey.contacts), ("gaps", survey.gaps)] {
        let text = |Lengths { count, mean, median }| {
            format!("{count} whole, lasting {mean:.2} s on average, {median:.2} s at the median")
        };
        rows.extend(lengths.map(|lengths| (label, text(lengths))));
    }
    let (share, longest) =
        (100.0 * survey.connected.div_duration_f64(scenario.duration), survey.longest_partition.as_secs_f64());
    let who =
        if scenario.ssme().is_some_and(|ssme| ssme.members.len() < hosts.count()) { "ssME's members, " } else { "" };
    rows.push(("connected", format!("{who}{share:.1}% of the time; the longest partition is {longest:.2} s")));
    if !survey.isolated.is_empty() {
        rows.push((
            "isolated",
            format!("{} never linked", text::list(survey.isolated.iter().map(|&host| hosts.name(host)))),
        ));
    }
    if survey.faults > 0 {
        rows.push(("faults", survey.faults.to_string()));
    }
    if let Some(timing) = scenario.protocols.as_ref().map(|protocols| protocols.config.timing) {
        let [beacon, expiry, ack] = [timing.beacon, timing.expiry, timing.ack].map(Time);
        rows.push(("nodes", format!("beacon {beacon}, expiry {expiry}, ack {ack}")));
    }
    rows.extend(scenario.ssme().into_iter().flat_map(|ssme| ssme_rows(ssme, hosts.name(ssme.members[0]))));
    rows.extend(scenario.tiers().into_iter().flat_map(compacts_rows));
    if !scenario.commands.is_empty() {
        rows.push(("commands", scenario.commands.len().to_string()));
    }
    rows.into_iter().try_for_each(|(label, text)| writeln!(out, "{}", row(label, text)))
}

fn ssme_rows(Ssme { params, hold, .. }: &Ssme, p0: &str) -> Vec<(&'static str, String)> {
    let [hold, d, timeout, warmup] = [*hold, params.d, params.timeout, params.warmup].map(Time);
    let mut rows = vec![
        ("ssME", format!("{}; p0 is {p0}", strategy(params.variant, params.routing, params.path))),
        ("", format!("N {}, RL_est {}, Max_ts {}, d {d}, g {}/s", params.n, params.rl_est, params.max_ts(), params.g)),
        ("", format!("hold {hold}, timeout {timeout}, warmup {warmup}")),
    ];
    if params.variant == Variant::Paper {
        let (max_tid, bound) = (params.max_tid(), params.convergence_bound());
        rows.push(("", format!("Max_tid {max_tid}; converges within {bound:.0} s (Theorem 9)")));
    }
    rows
}

fn compacts_rows(Tiers { config, scripts, .. }: &Tiers) -> [(&'static str, String); 3] {
    let (stations, mobiles) = (count(config.stations.len(), "station"), count(config.mobiles.len(), "mobile host"));
    let items = config.items.iter().filter(|(_, item)| item.value().is_some());
    let items = items.map(|(name, item)| format!("{name} ({})", item.kind().name()));
    let requests = count(scripts.values().map(|script| script.len()).sum::<usize>(), "request");
    [
        ("compacts", format!("server {}, {stations}, {mobiles}; retry {}", config.server, Time(config.retry))),
        ("items", text::list(items)),
        ("script", requests),
    ]
}

/// The worst of each quality, over all links at all times.
fn shaping(timeline: &Timeline) -> String {
    if !timeline.is_shaped() {
        return "none: links are ideal".to_owned();
    }
    let shapes = || timeline.link_changes().filter_map(|(.., change)| change.shape());
    let delay = Time(shapes().map(|shape| shape.delay + shape.jitter).max().unwrap_or_default());
    let loss = 100.0 * shapes().map(|shape| shape.loss).fold(0.0, f64::max);
    let rate = shapes().filter_map(|shape| shape.rate).min().map(|bits| format!(", {} kbit/s", bits as f64 / 1e3));
    format!("at worst a delay of {delay}, {loss:.1}% loss{}", rate.unwrap_or_default())
}
