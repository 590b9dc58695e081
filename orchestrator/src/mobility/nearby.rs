//! Which rectangles come near each other, at a cost in proportion to how many do.

/// A rectangle that covers more cells than this is compared with all the others instead.
const LARGE: i64 = 64;

/// The lower corner, and the upper.
pub(super) type Rectangle = [[f64; 2]; 2];

/// Reports, once each, the pairs that are within `range` along both axes. `near` may end the search.
pub(super) fn each_near_pair(
    rectangles: &[Rectangle],
    range: f64,
    mut near: impl FnMut(usize, usize) -> Option<()>,
) -> Option<()> {
    let grown: Vec<Rectangle> = rectangles.iter().map(|&[low, high]| [low, high.map(|end| end + range)]).collect();
    let mut sizes: Vec<_> = grown.iter().map(|[low, high]| (high[0] - low[0]).max(high[1] - low[1])).collect();
    let usual =
        sizes.len().checked_sub(1).map_or(range, |last| *sizes.select_nth_unstable_by(last * 9 / 10, f64::total_cmp).1);
    let cell = |corner: [f64; 2]| corner.map(|end| (end / usual).floor().clamp(-2e9, 2e9) as i32);
    let overlap = |a: usize, b: usize| {
        (0..2).all(|axis| grown[a][0][axis] <= grown[b][1][axis] && grown[b][0][axis] <= grown[a][1][axis])
    };

    let (mut cells, mut is_large) = (Vec::new(), vec![false; grown.len()]);
    let firsts: Vec<_> = grown.iter().map(|rectangle| cell(rectangle[0])).collect();
    for (at, (low, high)) in firsts.iter().zip(grown.iter().map(|rectangle| cell(rectangle[1]))).enumerate() {
        let [columns, rows] = [0, 1].map(|axis| i64::from(high[axis]) - i64::from(low[axis]) + 1);
        is_large[at] = columns.saturating_mul(rows) > LARGE;
        if !is_large[at] {
            cells.extend((low[0]..=high[0]).flat_map(|column| (low[1]..=high[1]).map(move |row| ([column, row], at))));
        }
    }
    cells.sort_unstable();
    for together in cells.chunk_by(|a, b| a.0 == b.0) {
        for (place, &(here, a)) in together.iter().enumerate() {
            // Two may share several cells, and count in the first of them.
            let counts = |&&(_, b): &&([i32; 2], usize)| {
                [0, 1].map(|axis| firsts[a][axis].max(firsts[b][axis])) == here && overlap(a, b)
            };
            together[place + 1..].iter().filter(counts).try_for_each(|&(_, b)| near(a, b))?;
        }
    }
    let large = (0..grown.len()).filter(|&at| is_large[at]);
    let pairs = large.flat_map(|a| (0..grown.len()).map(move |b| (a, b)));
    pairs.filter(|&(a, b)| (!is_large[b] || a < b) && overlap(a, b)).try_for_each(|(a, b)| near(a, b))
}
