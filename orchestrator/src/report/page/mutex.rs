//! ssME: the token's hops, the critical sections, and the phases.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::record::Record;
use super::thinning::{Budget, Columns, Sampler, Spans, columns};
use super::{Index, Notes};
use crate::check::SsmeFigures;

pub(super) struct Mutex {
    sampler: Sampler,
    end: i64,
    /// The time, the sender and the receiver.
    hops: Vec<[i64; 3]>,
    /// The time, the length and the host; and the place there of each host that is inside.
    entries: Vec<[i64; 3]>,
    inside: FxHashMap<i64, usize>,
    /// Every entry, if the sampler leaves some out.
    service: Option<Spans>,
    /// For each group of phases: its end, its hops, and its phases. The last is still open.
    phases: Vec<[i64; 3]>,
    group: i64,
}

#[derive(Serialize)]
pub(super) struct Data {
    hops: Columns,
    entries: Columns,
    service: Option<Columns>,
    phases: Columns,
}

impl Mutex {
    pub(super) fn new(budget: &Budget, figures: &SsmeFigures) -> Self {
        let sampler = Sampler::new(budget.share(40), figures.traffic.hops + figures.entries);
        Self {
            service: (sampler.every > 1).then(|| Spans::new(budget.share(5))),
            sampler,
            end: budget.end,
            hops: Vec::new(),
            entries: Vec::new(),
            inside: FxHashMap::default(),
            phases: vec![[0; 3]],
            group: figures.traffic.phases.div_ceil(budget.share(2).rows as u64).max(1) as i64,
        }
    }

    pub(super) fn observe(&mut self, t: i64, record: &Record<'_>, index: &Index<'_>) {
        let (host, phases) = (index.host(&record.host), self.phases.last_mut().expect("one is always open"));
        match record.event {
            "token_sent" => {
                phases[1] += 1;
                self.hops.extend(self.sampler.keeps(t).then(|| [t, host, index.host(&record.to)]));
            }
            "phase" => {
                (phases[0], phases[2]) = (t, phases[2] + 1);
                if phases[2] == self.group {
                    self.phases.push([0; 3]);
                }
            }
            "cs_enter" => {
                self.leave(t, host);
                self.service.iter_mut().for_each(|service| service.open(t, host, 0));
                if self.sampler.keeps(t) {
                    self.inside.insert(host, self.entries.len());
                    self.entries.push([t, self.end.saturating_sub(t).max(0), host]);
                }
            }
            "cs_exit" | "crash" => self.leave(t, host),
            _ => {}
        }
    }

    fn leave(&mut self, t: i64, host: i64) {
        self.service.iter_mut().for_each(|service| service.close(t, host, 0));
        if let Some(at) = self.inside.remove(&host) {
            self.entries[at][1] = t.saturating_sub(self.entries[at][0]);
        }
    }

    pub(super) fn finish(mut self, notes: &mut Notes) -> Data {
        self.phases.pop();
        if self.sampler.every > 1 {
            let every = self.sampler.every;
            notes.add(format!("One in {every} of the hops and entries is drawn, and all that are near a finding."));
        }
        if self.group > 1 {
            notes.add(format!("Hops per phase are means of {} phases.", self.group));
        }
        let service = self.service.as_mut().map(Spans::finish);
        notes.joined("critical sections", self.service.map_or(0, |service| service.grain));
        Data { hops: columns(self.hops), entries: columns(self.entries), service, phases: columns(self.phases) }
    }
}
