//! Collectors that keep all that they are given until they pass a budget, and then a coarser account of it.
//!
//! Times are in microseconds.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) fn micros(seconds: f64) -> i64 {
    (seconds * 1e6).round() as i64
}

/// Rows as columns, with each time in the first replaced by the step from the last, which compresses far better.
pub(super) type Columns = Vec<Vec<i64>>;

pub(super) fn columns<const N: usize>(rows: impl IntoIterator<Item = [i64; N]>) -> Columns {
    let (mut columns, mut last) = (vec![Vec::new(); N], 0);
    for mut row in rows {
        row[0] = row[0].wrapping_sub(std::mem::replace(&mut last, row[0]));
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    columns
}

/// How much a collector may keep, of a run that has these moments of interest.
#[derive(Clone)]
pub(super) struct Budget {
    pub(super) rows: usize,
    pub(super) end: i64,
    /// In order.
    pub(super) moments: Vec<i64>,
}

impl Budget {
    /// This many hundredths of it.
    pub(super) fn share(&self, percent: usize) -> Self {
        Self { rows: (self.rows * percent / 100).max(1), ..self.clone() }
    }

    /// The next grain to try, unless that is the whole run already.
    fn coarser(&self, grain: i64) -> Option<i64> {
        (grain <= self.end).then(|| grain.saturating_mul(2).max(self.end >> 20).max(2))
    }
}

/// Values that change in steps. Once thinned, they are all right together at each multiple of the grain and at each
/// moment of interest, so that no state is shown that never was.
pub(super) struct Steps<K, V> {
    budget: Budget,
    rows: Vec<(i64, K, V)>,
    /// `None` once even one state is too much, and nothing is kept.
    grain: Option<i64>,
}

impl<K: Copy + Eq + Hash, V: Copy + Default + PartialEq> Steps<K, V> {
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, rows: Vec::new(), grain: Some(1) }
    }

    /// Every key starts at the default.
    pub(super) fn set(&mut self, t: i64, key: K, value: V) {
        self.rows.extend(self.grain.map(|_| (t, key, value)));
        if self.rows.len() > self.budget.rows {
            while let Some(grain) = self.grain.filter(|&grain| self.thin(grain) > self.budget.rows * 3 / 4) {
                self.grain = self.budget.coarser(grain);
            }
            self.rows.retain(|_| self.grain.is_some());
        }
    }

    pub(super) fn finish(mut self) -> (Vec<(i64, K, V)>, Option<i64>) {
        self.grain.filter(|&grain| grain > 1).map(|grain| self.thin(grain));
        (self.rows, self.grain)
    }

    /// Returns how many rows are left.
    fn thin(&mut self, grain: i64) -> usize {
        let Budget { end, moments, .. } = &self.budget;
        for (t, ..) in &mut self.rows {
            let moment = moments.get(moments.partition_point(|moment| moment < t)).unwrap_or(end);
            *t = t.saturating_add((grain - t.rem_euclid(grain)) % grain).min(*moment.max(t));
        }
        let (mut kept, mut values) = (Vec::new(), FxHashMap::<K, V>::default());
        for instant in self.rows.chunk_by(|one, next| one.0 == next.0) {
            let last: FxHashMap<K, V> = instant.iter().map(|&(_, key, value)| (key, value)).collect();
            let changes = instant.iter().map(|&(t, key, _)| (t, key, last[&key]));
            kept.extend(changes.filter(|&(_, key, value)| values.insert(key, value).unwrap_or_default() != value));
        }
        self.rows = kept;
        self.rows.len()
    }
}

/// Stretches of time, each of some kind in some lane. Once thinned, those that nearly touch are joined and counted.
pub(super) struct Spans {
    budget: Budget,
    /// Each has its start, its end, and how many it stands for.
    lanes: FxHashMap<(i64, u8), Vec<[i64; 3]>>,
    open: FxHashMap<(i64, u8), i64>,
    rows: usize,
    pub(super) grain: i64,
}

impl Spans {
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, lanes: FxHashMap::default(), open: FxHashMap::default(), rows: 0, grain: 0 }
    }

    pub(super) fn open(&mut self, t: i64, lane: i64, kind: u8) {
        self.open.entry((lane, kind)).or_insert(t);
    }

    /// Does nothing unless one is open.
    pub(super) fn close(&mut self, t: i64, lane: i64, kind: u8) {
        let Some(start) = self.open.remove(&(lane, kind)) else { return };
        let (spans, span) = (self.lanes.entry((lane, kind)).or_default(), [start, t, 1]);
        if !spans.last_mut().is_some_and(|last| join(last, span, self.grain)) {
            spans.push(span);
            self.rows += 1;
        }
        while let Some(grain) = self.budget.coarser(self.grain).filter(|_| self.rows > self.budget.rows) {
            self.lanes.values_mut().for_each(|spans| spans.dedup_by(|next, last| join(last, *next, grain)));
            (self.rows, self.grain) = (self.lanes.values().map(Vec::len).sum(), grain);
        }
    }

    /// The columns are the start, the length, the lane, the kind and the count.
    pub(super) fn finish(&mut self) -> Columns {
        let mut open: Vec<_> = self.open.iter().map(|(&(lane, kind), &start)| (lane, kind, start)).collect();
        open.sort_unstable();
        open.into_iter().for_each(|(lane, kind, start)| self.close(self.budget.end.max(start), lane, kind));
        let rows = self.lanes.iter().flat_map(|(&(lane, kind), spans)| {
            spans.iter().map(move |&[start, end, count]| [start, end.saturating_sub(start), lane, kind.into(), count])
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable();
        columns(rows)
    }
}

/// Says whether it did.
fn join(last: &mut [i64; 3], [start, end, count]: [i64; 3], grain: i64) -> bool {
    let is_near = grain > 0 && start.saturating_sub(last[1]) < grain;
    if is_near {
        *last = [last[0], end, last[2] + count];
    }
    is_near
}

/// Chooses among a known number of events: runs of them that are evenly spread, and all that are near a moment of
/// interest. Those that it keeps are exact.
pub(super) struct Sampler {
    /// It keeps one run in so many.
    pub(super) every: u64,
    seen: u64,
    moments: Vec<i64>,
    radius: i64,
    /// How many more may be kept for being near.
    spare: usize,
}

impl Sampler {
    /// Enough for a token's trail.
    const RUN: u64 = 16;
    /// About how many are kept on each side of a moment.
    const NEAR: i64 = 200;

    pub(super) fn new(budget: Budget, events: u64) -> Self {
        let radius = (budget.end / events.max(1) as i64 + 1).saturating_mul(Self::NEAR);
        let every = events.div_ceil(budget.rows as u64).max(1);
        Self { every, seen: 0, moments: budget.moments, radius, spare: budget.rows / 2 }
    }

    pub(super) fn keeps(&mut self, t: i64) -> bool {
        self.seen += 1;
        if ((self.seen - 1) / Self::RUN).is_multiple_of(self.every) {
            return true;
        }
        let next = self.moments.get(self.moments.partition_point(|moment| moment.saturating_add(self.radius) < t));
        let is_near = self.spare > 0 && next.is_some_and(|moment| moment.saturating_sub(self.radius) <= t);
        self.spare -= usize::from(is_near);
        is_near
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn state(rows: &[(i64, u8, u8)], t: i64) -> [u8; 4] {
        rows.iter().take_while(|row| row.0 <= t).fold([0; 4], |mut state, &(_, key, value)| {
            state[usize::from(key)] = value;
            state
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn thinned_steps_show_only_states_that_were(
            mut rows in prop::collection::vec((0..1000_i64, 0..4_u8, 0..3_u8), 0..400),
            moment in 0..1000_i64,
        ) {
            rows.sort_by_key(|row| row.0);
            let mut steps = Steps::new(Budget { rows: 40, end: 1000, moments: vec![moment] });
            rows.iter().for_each(|&(t, key, value)| steps.set(t, key, value));
            let (kept, grain) = steps.finish();
            prop_assert!(kept.len() <= 40);
            let exact = (0..1000).step_by(grain.expect("four keys fit") as usize).chain([moment, 1000]);
            for t in exact.chain(kept.iter().map(|row| row.0)) {
                prop_assert_eq!(state(&kept, t), state(&rows, t), "at {}", t);
            }
        }

        #[test]
        fn joined_spans_keep_the_count_and_cover_them_all(gaps in prop::collection::vec((1..50_i64, 0..3_i64), 0..300)) {
            let (mut spans, mut t, mut given) = (Spans::new(Budget { rows: 20, end: 20_000, moments: vec![] }), 0, vec![]);
            for (gap, lane) in gaps {
                t += gap + 5;
                spans.open(t - 5, lane, 0);
                spans.close(t, lane, 0);
                given.push((t, lane));
            }
            let counts = spans.finish().remove(4);
            prop_assert!(counts.len() <= 20 && counts.iter().sum::<i64>() == given.len() as i64);
            for (t, lane) in given {
                prop_assert!(spans.lanes[&(lane, 0)].iter().any(|span| span[0] <= t - 5 && t <= span[1]));
            }
        }
    }
}
