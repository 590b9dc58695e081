//! Proposes a box, in floats: Newton's method on the goal, with logarithmic barriers at the constraints' low points.
//!
//! The unknowns are how far each end reaches beyond the core: end 2i is variable i's lower, and 2i + 1 its upper.

use super::surface::Surface;

/// What reaching further is worth.
#[derive(Clone, Copy)]
pub(super) enum Worth {
    /// The logarithm of the side's width, which is this much already.
    Width { weight: f64, had: f64 },
    /// Less chance that a value which moves about this far, and has this much room already, runs into the end.
    Headroom { weight: f64, swing: f64, had: f64 },
}

#[derive(Clone)]
pub(super) struct End {
    pub(super) core: f64,
    /// The furthest that it may reach. It is 0 for an end that stays.
    pub(super) room: f64,
    pub(super) worth: Worth,
}

/// A low point, which is followed as the box changes.
#[derive(Clone)]
struct Dip {
    surface: usize,
    places: Vec<f64>,
    point: Vec<f64>,
    margin: f64,
}

pub(super) struct Problem<'a> {
    surfaces: &'a [Surface],
    ends: &'a [End],
    /// What is added to each surface, so that a core on its very edge is just inside.
    graces: Vec<f64>,
}

impl Worth {
    pub(super) fn times(mut self, factor: f64) -> Self {
        let (Self::Width { weight, .. } | Self::Headroom { weight, .. }) = &mut self;
        *weight *= factor;
        self
    }
}

impl End {
    /// Its worth, with the slope and (at least) the downward curvature of that.
    fn worth(&self, reach: f64, opposite: f64) -> [f64; 3] {
        match self.worth {
            _ if self.room == 0.0 && opposite == 0.0 => [0.0; 3],
            Worth::Width { weight, had } => {
                let width = had + reach + opposite;
                [weight * width.ln() / 2.0, weight / width, weight / (width * width)]
            }
            Worth::Headroom { weight, swing, had } => {
                let risk = weight * (-(had + reach) / swing).exp();
                [-risk, risk / swing, risk / (swing * swing)]
            }
        }
    }
}

impl<'a> Problem<'a> {
    pub(super) fn new(surfaces: &'a [Surface], ends: &'a [End]) -> Self {
        let mut problem = Self { surfaces, ends, graces: vec![0.0; surfaces.len()] };
        for dip in problem.scout(&vec![0.0; ends.len()]) {
            let grace = (-dip.margin).max(0.0) + 1e-12 * surfaces[dip.surface].at(&dip.point).1 + 1e-24;
            problem.graces[dip.surface] = problem.graces[dip.surface].max(grace);
        }
        problem
    }

    pub(super) fn worth(&self, reach: &[f64]) -> f64 {
        self.ends.iter().enumerate().map(|(at, end)| end.worth(reach[at], reach[at ^ 1])[0]).sum()
    }

    /// From `reach`, with each of these weights on the barriers in turn.
    pub(super) fn solve(&self, mut reach: Vec<f64>, weights: &[f64]) -> Vec<f64> {
        for &weight in weights {
            let mut dips = self.retreat(&mut reach);
            for _ in 0..12 {
                let Some(further) = self.advance(&reach, &dips, weight) else { break };
                (reach, dips) = further;
            }
        }
        self.retreat(&mut reach);
        reach
    }

    fn sides(&self, reach: &[f64]) -> Vec<[f64; 2]> {
        let side = |at: usize| [self.ends[at].core - reach[at], self.ends[at + 1].core + reach[at + 1]];
        (0..reach.len()).step_by(2).map(side).collect()
    }

    fn follow(&self, surface: usize, mut places: Vec<f64>, sides: &[[f64; 2]]) -> Dip {
        let point = self.surfaces[surface].settle(&mut places, sides);
        Dip { surface, places, margin: self.surfaces[surface].at(&point).0 + self.graces[surface], point }
    }

    fn scout(&self, reach: &[f64]) -> Vec<Dip> {
        let (sides, mut dips) = (self.sides(reach), Vec::<Dip>::new());
        for (number, surface) in self.surfaces.iter().enumerate() {
            let first = dips.len();
            for dip in surface.starts().map(|places| self.follow(number, places, &sides)) {
                let is_same = |other: &Dip| other.places.iter().zip(&dip.places).all(|(a, b)| (a - b).abs() < 0.05);
                if !dips[first..].iter().any(is_same) {
                    dips.push(dip);
                }
            }
        }
        dips
    }

    /// How the dip's margin changes with the reach of each end that matters to it.
    fn slopes(&self, dip: &Dip) -> Vec<(usize, f64)> {
        let surface = &self.surfaces[dip.surface];
        let both = surface.variables.iter().enumerate().flat_map(|(own, &variable)| {
            let (slope, place) = (surface.slope(own, &dip.point), dip.places[own]);
            [(2 * variable, slope * (place - 1.0)), (2 * variable + 1, slope * place)]
        });
        both.filter(|&(end, slope)| slope != 0.0 && self.ends[end].room > 0.0).collect()
    }

    /// Draws in the ends that are to blame, until every dip has a margin.
    fn retreat(&self, reach: &mut [f64]) -> Vec<Dip> {
        for round in 0..60 {
            let dips = self.scout(reach);
            let mut blamed = vec![false; reach.len()];
            for dip in dips.iter().filter(|dip| dip.margin <= 0.0 || dip.margin.is_nan()) {
                let harmful: Vec<_> = self.slopes(dip).into_iter().filter(|(_, slope)| *slope < 0.0).collect();
                if harmful.is_empty() || round > 30 {
                    blamed.fill(true);
                }
                harmful.into_iter().for_each(|(end, _)| blamed[end] = true);
            }
            if !blamed.contains(&true) {
                return dips;
            }
            let factor = 0.8_f64.powi(round * round + 1).max(0.01);
            reach.iter_mut().zip(blamed).filter(|(_, blamed)| *blamed).for_each(|(reach, _)| *reach *= factor);
        }
        reach.fill(0.0);
        Vec::new()
    }

    /// Not a number if the box is outside any barrier.
    fn merit(&self, reach: &[f64], dips: &[Dip], weight: f64) -> f64 {
        let free = self.ends.iter().zip(reach).filter(|(end, _)| end.room > 0.0);
        let gaps = free.map(|(end, reach)| reach * (end.room - reach)).chain(dips.iter().map(|dip| dip.margin));
        self.worth(reach) + weight * gaps.map(f64::ln).sum::<f64>()
    }

    /// One step of Newton's method, if it is worth taking.
    fn advance(&self, reach: &[f64], dips: &[Dip], weight: f64) -> Option<(Vec<f64>, Vec<Dip>)> {
        let own = self.ends.iter().enumerate().map(|(at, end)| {
            let ([_, slope, curvature], near, far) =
                (end.worth(reach[at], reach[at ^ 1]), 1.0 / reach[at], 1.0 / (end.room - reach[at]));
            if end.room == 0.0 {
                (0.0, 1.0)
            } else {
                (slope + weight * (near - far), curvature + weight * (near * near + far * far))
            }
        });
        let (mut gradient, diagonal): (Vec<_>, Vec<_>) = own.unzip();
        let mut rows: Vec<_> = dips.iter().map(|dip| self.slopes(dip)).collect();
        for (row, dip) in rows.iter_mut().zip(dips) {
            for (end, slope) in row {
                gradient[*end] += weight * *slope / dip.margin;
                *slope *= weight.sqrt() / dip.margin;
            }
        }
        let step = conjugate_gradients(&diagonal, &rows, &gradient);
        let gain = Some(dot(&step, &gradient)).filter(|&gain| gain > 0.1 * weight)?;

        // An end stops short of its own bounds, and holds no other back.
        let merit = self.merit(reach, dips, weight);
        (0..20).map(|halvings| 0.5_f64.powi(halvings)).find_map(|share| {
            let moved = |(at, end): (usize, &End)| {
                (reach[at] + share * step[at]).max(reach[at] / 10.0).min(end.room - (end.room - reach[at]) / 10.0)
            };
            let further: Vec<_> = self.ends.iter().enumerate().map(moved).collect();
            let sides = self.sides(&further);
            let followed: Vec<_> =
                dips.iter().map(|dip| self.follow(dip.surface, dip.places.clone(), &sides)).collect();
            let is_clear = followed.iter().zip(dips).all(|(after, before)| after.margin > before.margin / 20.0);
            (is_clear && self.merit(&further, &followed, weight) > merit + 0.01 * share * gain)
                .then_some((further, followed))
        })
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Solves (D + RᵀR) x = b, in about as many rounds as R has rows.
fn conjugate_gradients(diagonal: &[f64], rows: &[Vec<(usize, f64)>], b: &[f64]) -> Vec<f64> {
    let over_diagonal = |v: &[f64]| v.iter().zip(diagonal).map(|(v, d)| v / d).collect::<Vec<_>>();
    let (mut x, mut residual, mut direction) = (vec![0.0; b.len()], b.to_vec(), over_diagonal(b));
    let mut size = dot(&residual, &direction);
    let small = size * 1e-14;
    for _ in 0..rows.len().min(b.len()) + 3 {
        let mut image: Vec<_> = direction.iter().zip(diagonal).map(|(v, d)| v * d).collect();
        for row in rows {
            let along: f64 = row.iter().map(|&(at, entry)| entry * direction[at]).sum();
            row.iter().for_each(|&(at, entry)| image[at] += entry * along);
        }
        let length = size / dot(&direction, &image);
        if size <= small || !length.is_finite() {
            break;
        }
        x.iter_mut().zip(&direction).for_each(|(x, direction)| *x += length * direction);
        residual.iter_mut().zip(&image).for_each(|(residual, image)| *residual -= length * image);
        let next = over_diagonal(&residual);
        let before = std::mem::replace(&mut size, dot(&residual, &next));
        direction.iter_mut().zip(next).for_each(|(direction, next)| *direction = next + size / before * *direction);
    }
    x
}
