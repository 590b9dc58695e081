//! A summary's figures in words, a row for each topic.

use caravan_ssme::{Path, Routing, Variant};

use crate::check::{CompactsFigures, MachineFigures, Recovery, Span, SsmeFigures, Summary};
use crate::folder::{Ending, Exit, Lateness};
use crate::text::{self, count};

const FAULT_ROWS: usize = 6;

pub(crate) fn strategy(variant: Variant, routing: Routing, path: Path) -> String {
    format!("variant {variant:?}, routing {routing:?}, path {path:?}").to_lowercase()
}

pub(super) fn figures(summary: &Summary) -> Vec<(&'static str, String)> {
    let early = match summary.ending {
        Ending::Completed => "",
        Ending::Interrupted => " (interrupted)",
        Ending::NodeDied | Ending::NotReady | Ending::Broken => " (cut short)",
    };
    let hosts = count(summary.hosts, "host");
    let setup = if summary.setup_s > 0.0 { format!(", set up in {:.3} s", summary.setup_s) } else { String::new() };
    let mut rows = vec![("run", format!("{hosts} for {:.1} s{early}{setup}", summary.duration_s))];
    rows.push(("medium", format!("{} ({})", summary.medium, summary.medium_reason)));
    rows.extend(summary.machine.iter().map(|machine| ("machine", machine_figures(machine))));

    let (links, lateness) = (&summary.links, lateness(summary.links.lateness_ms));
    rows.push(("links", format!("{} at first, then {}{lateness}", links.initial, count(links.changes, "change"))));

    if let Some(ssme) = &summary.ssme {
        rows.extend(ssme_figures(ssme, links.connected_s / summary.duration_s.max(f64::MIN_POSITIVE)));
        rows.extend(fault_figures(ssme));
    }
    rows.extend(summary.compacts.iter().flat_map(compacts_figures));
    if !summary.commands.is_empty() {
        let succeeded = summary.commands.iter().filter(|command| command.exit == Some(Exit::Status(0))).count();
        let running = summary.commands.iter().filter(|command| command.started && command.exit.is_none()).count();
        let others = summary.commands.iter().filter(|command| command.exit.is_some()).count() - succeeded;
        let running = note(others as u64, "ended otherwise") + &note(running as u64, "ran to the end");
        rows.push(("commands", format!("{succeeded} of {} exited with 0{running}", summary.commands.len())));
    }
    if let Some(capture) = summary.capture {
        let over = note(capture.over_limit, "left out at `capture.limit`");
        rows.push(("capture", format!("{}, {} dropped{over}", count(capture.frames, "frame"), capture.dropped)));
    }
    rows
}

fn lateness(Lateness { p50, p99, max }: Lateness) -> String {
    if max > 0.0 { format!(", late by {p50:.2} ms (p50), {p99:.2} ms (p99), {max:.2} ms (max)") } else { String::new() }
}

fn machine_figures(machine: &MachineFigures) -> String {
    let pace =
        if machine.kept_up { "kept up".into() } else { format!("fell behind: {}", machine.lapses.join(", and ")) };
    let busy = machine.busy.map(|busy| format!("; {:.0}% busy", 100.0 * busy));
    let relayed = machine
        .relayed
        .map(|relayed| format!("; relayed {}{}", count(relayed.frames, "frame"), lateness(relayed.lateness_ms)));
    [Some(pace), busy, relayed].into_iter().flatten().collect()
}

fn ssme_figures(ssme: &SsmeFigures, connected: f64) -> Vec<(&'static str, String)> {
    let traffic = &ssme.traffic;
    let instant = if ssme.hold_s == 0.0 { " (with no `ssme.hold`, only those for a lock take time)" } else { "" };
    let excused = note(ssme.overlaps_excused, "excused by faults");
    let served = ssme.per_host.iter().filter(|service| service.entries > 0).count();
    let each = traffic.hops_per_phase.zip(traffic.bytes_per_phase);
    let each =
        each.map(|(hops, bytes)| format!(", of {hops:.1} hops and {:.1} kB each", bytes / 1e3)).unwrap_or_default();
    let mut rows = vec![
        ("ssME", strategy(ssme.variant, ssme.routing, ssme.path)),
        ("safety", format!("{} in {} entries{instant}{excused}", count(ssme.overlaps, "overlap"), ssme.entries)),
        (
            "liveness",
            format!(
                "{served} of {} served; connected {:.0}% of the time",
                count(ssme.per_host.len(), "host"),
                100.0 * connected
            ),
        ),
        ("phases", format!("{}{each}; {} in all", traffic.phases, count(traffic.hops, "hop"))),
    ];
    if let Some(friendly) = traffic.lrv_friendly {
        let lengths =
            traffic.rounds.as_ref().map(|rounds| format!("{:.1} long on average, {} at most", rounds.mean, rounds.max));
        let (lengths, not) = (lengths.unwrap_or("none was finished".into()), if friendly { "" } else { "not " });
        rows.push(("rounds", format!("{lengths}: {not}LRV-friendly for RL_est = {}", traffic.rl_est)));
    }
    rows
}

fn compacts_figures(figures: &CompactsFigures) -> [(&'static str, String); 4] {
    let CompactsFigures { attempts, commits, local_commits, oracle_commits, refused, redone, pending, .. } = *figures;
    let rest = [(refused, "refused"), (redone, "to be redone"), (pending, "pending"), (figures.unanswered, "cut off")]
        .map(|(number, what)| note(number, what));
    let item = |(name, value): (&String, &String)| format!("{name} = {}", text::excerpt(value));
    [
        (
            "commits",
            format!(
                "{commits} of {attempts}, {local_commits} with no message (an oracle: {oracle_commits}){}",
                rest.concat()
            ),
        ),
        ("messages", format!("{} by radio; {}", figures.messages, count(figures.hand_offs, "hand-off"))),
        ("database", text::list(figures.items.iter().map(item))),
        (
            "integrity",
            format!("{}, {}", count(figures.violations, "violation"), count(figures.lost_commits, "lost commit")),
        ),
    ]
}

fn fault_figures(ssme: &SsmeFigures) -> Vec<(&'static str, String)> {
    let figures = &ssme.stabilization;
    if figures.faults == 0 {
        return Vec::new();
    }
    let span =
        |span: Span| format!("{:.3} s, {} and {}", span.seconds, count(span.phases, "phase"), count(span.hops, "hop"));
    let describe = |recovery: &Recovery| {
        let hosts =
            if recovery.hosts.len() > 3 { count(recovery.hosts.len(), "host") } else { text::list(&recovery.hosts) };
        let converged = match recovery.converged {
            None => "not converged; ".to_owned(),
            Some(taken) if taken == Span::default() => String::new(),
            Some(taken) => format!("converged in {}; ", span(taken)),
        };
        let served =
            recovery.served_s.map_or("not all served since".into(), |time| format!("all served within {time:.3} s"));
        ("", format!("{:.3} s, {}: {converged}{served}", recovery.t, format!("{} {hosts}", recovery.fault).trim_end()))
    };
    let phases = figures.bound_phases.map(|phases| format!("{phases} phases; ")).unwrap_or_default();
    let mut rows = vec![(
        "faults",
        format!("{}; bound on convergence: {phases}Theorem 9's is {:.0} s", figures.faults, figures.bound_s),
    )];
    if figures.faults <= FAULT_ROWS {
        rows.extend(figures.recoveries.iter().map(describe));
    } else {
        let slowest = figures.slowest.map(|slowest| format!("convergence took at most {}", span(slowest)));
        rows.push(("", slowest.unwrap_or("ssME had not converged from them all".into())));
    }
    rows
}

/// A remark on how many of something there were, if there were any.
fn note(number: u64, what: &str) -> String {
    if number == 0 { String::new() } else { format!("; {number} {what}") }
}
