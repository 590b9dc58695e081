//! What some seeds say of a figure's mean, with 95% confidence.

/// The 97.5th percentile of the normal distribution, and of Student's with 1 to 5 degrees of freedom.
const Z: f64 = 1.959964;
const STUDENT: [f64; 5] = [12.7062, 4.302653, 3.182446, 2.776445, 2.570582];

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub(super) runs: usize,
    pub(super) mean: f64,
    /// One run gives none.
    pub(super) interval: Option<[f64; 2]>,
    pub(super) median: f64,
    pub(super) most: f64,
    pub(super) total: f64,
}

impl Estimate {
    /// The interval is Wilson's for a `share` of ones among zeros, and else Student's.
    pub(super) fn of(mut values: Vec<f64>, share: bool) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (runs, most, total) = (values.len(), *values.last()?, values.iter().sum::<f64>());
        let (n, median) = (runs as f64, values[(runs - 1) / 2].midpoint(values[runs / 2]));
        let mean = total / n;
        let interval = if share {
            let half = Z * (mean * (1.0 - mean) / n + Z * Z / (4.0 * n * n)).sqrt();
            Some([-half, half].map(|half| ((mean + Z * Z / (2.0 * n) + half) / (1.0 + Z * Z / n)).clamp(0.0, 1.0)))
        } else {
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0);
            (runs > 1).then(|| student(runs - 1) * (variance / n).sqrt()).map(|half| [mean - half, mean + half])
        };
        Some(Self { runs, mean, interval, median, most, total })
    }
}

/// Past the table, Fisher's expansion is right to four digits.
fn student(freedom: usize) -> f64 {
    let terms = [
        Z,
        (Z.powi(3) + Z) / 4.0,
        (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
        (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
        (79.0 * Z.powi(9) + 776.0 * Z.powi(7) + 1482.0 * Z.powi(5) - 1920.0 * Z.powi(3) - 945.0 * Z) / 92160.0,
    ];
    STUDENT
        .get(freedom - 1)
        .copied()
        .unwrap_or_else(|| terms.iter().rfold(0.0, |sum, term| sum / freedom as f64 + term))
}

/// To four digits, but with every digit of a whole part.
pub(super) fn rounded(number: f64) -> String {
    let places = (3.0 - number.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{number:.places$}");
    let text = if places > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if text == "-0" { "0" } else { text }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_those_of_the_tables() {
        assert_eq!(
            [1, 5, 6, 9, 30, 1000].map(|df| rounded(student(df))),
            ["12.71", "2.571", "2.447", "2.262", "2.042", "1.962"]
        );
        let interval =
            |values: &[f64], share| Estimate::of(values.to_vec(), share)?.interval.map(|ends| ends.map(rounded));
        assert_eq!(interval(&[1.0, 2.0, 3.0, 4.0, 5.0], false), Some(["1.037".into(), "4.963".into()]));
        assert_eq!(interval(&[1.0; 10], true), Some(["0.7225".into(), "1".into()]));
        assert_eq!(interval(&[0.0, 1.0].repeat(5), true), Some(["0.2366".into(), "0.7634".into()]));
        assert_eq!([interval(&[7.0], false), interval(&[], false)], [None, None]);
    }

    #[test]
    fn rounding() {
        assert_eq!([0.0, -1e-20, 100.0, 1234567.8, 0.012345678].map(rounded), ["0", "0", "100", "1234568", "0.01235"]);
    }
}
