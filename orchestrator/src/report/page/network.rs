//! The links, and what befell the hosts.

use std::collections::BTreeSet;

use serde::Serialize;

use super::record::Record;
use super::thinning::{Budget, Columns, Spans, Steps, columns};
use super::{Index, Notes};

/// The kinds of span, in the order of `HOST_KINDS` in kinds.js. Critical sections are kind 0.
const DOWN: u8 = 1;
const PAUSED: u8 = 2;
const CORRUPTED: u8 = 3;
const COMMAND: u8 = 4;
const RADIO_OFF: u8 = 5;
const PARTITION: u8 = 6;
/// The lane of what concerns every host.
const ALL: i64 = -1;

pub(super) struct Network {
    /// For each pair, lower host first: bit 0 for frames from that host, and bit 1 for frames to it.
    links: Steps<[i64; 2], u8>,
    spans: Spans,
    /// The commands that are running, by host.
    commands: BTreeSet<(i64, usize)>,
}

#[derive(Serialize)]
pub(super) struct Data {
    links: Columns,
    spans: Columns,
}

impl Network {
    pub(super) fn new(budget: &Budget) -> Self {
        Self { links: Steps::new(budget.share(100)), spans: Spans::new(budget.share(6)), commands: BTreeSet::new() }
    }

    pub(super) fn observe(&mut self, t: i64, record: &Record<'_>, index: &Index<'_>) {
        let host = index.host(&record.host);
        let mut link = |ways: u8| {
            let (a, b) = (index.host(&record.a), index.host(&record.b));
            self.links.set(t, [a.min(b), a.max(b)], if ways == 1 && a > b { 2 } else { ways });
        };
        match record.event {
            "link_up" => link(3),
            "link_one_way" => link(1),
            "link_down" => link(0),
            "crash" => {
                [PAUSED, RADIO_OFF].into_iter().for_each(|kind| self.spans.close(t, host, kind));
                self.spans.open(t, host, DOWN);
            }
            "restart" => self.spans.close(t, host, DOWN),
            "pause" => self.spans.open(t, host, PAUSED),
            "resume" => self.spans.close(t, host, PAUSED),
            "corrupt" => {
                self.spans.open(t, host, CORRUPTED);
                self.spans.close(t, host, CORRUPTED);
            }
            "radio" if record.on => self.spans.close(t, host, RADIO_OFF),
            "radio" => self.spans.open(t, host, RADIO_OFF),
            "partition" => self.spans.open(t, ALL, PARTITION),
            "heal" => self.spans.close(t, ALL, PARTITION),
            "command_start" => {
                self.commands.insert((host, record.command));
                self.spans.open(t, host, COMMAND);
            }
            "command_exit" => {
                self.commands.remove(&(host, record.command));
                if self.commands.range((host, 0)..(host + 1, 0)).next().is_none() {
                    self.spans.close(t, host, COMMAND);
                }
            }
            _ => {}
        }
    }

    pub(super) fn finish(mut self, notes: &mut Notes) -> Data {
        let (links, grain) = self.links.finish();
        notes.sampled("Links", grain);
        let spans = self.spans.finish();
        notes.joined("faults and commands", self.spans.grain);
        Data { links: columns(links.into_iter().map(|(t, [a, b], ways)| [t, a, b, ways.into()])), spans }
    }
}
