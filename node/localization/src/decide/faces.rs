//! A quadratic's least value on a box, exactly.
//!
//! It is taken at a stationary point of some face on which the quadratic is strictly convex, corners included. So each
//! variable in turn is put at one end, at the other, or at its best value for those that follow.

use super::Effort;
use crate::{Number, Polynomial, Span};

/// Past this, no effort would do, and the recursion is kept short.
const MOST_VARIABLES: usize = 32;

/// The upper triangle of a symmetric A, such that the quadratic is zᵀAz, where z is the variables and then 1.
type Form = Vec<Vec<Number>>;

enum Choice {
    End(Number),
    /// The variable's value is minus these, times what follows it in z.
    Stationary(Vec<Number>),
}

struct Walk<'a> {
    sides: &'a [Span],
    effort: &'a mut Effort,
    choices: Vec<Choice>,
    best: Option<(Number, Vec<Number>)>,
}

/// The value, and where it is taken.
pub(super) fn least(quadratic: &Polynomial, sides: &[Span], effort: &mut Effort) -> Option<(Number, Vec<Number>)> {
    let n = Some(sides.len()).filter(|&n| n <= MOST_VARIABLES && 8 << n <= effort.0)?;
    let mut form: Form = (0..=n).map(|row| vec![Number::ZERO; n + 1 - row]).collect();
    for (monomial, coefficient) in quadratic.terms() {
        let [row, column] = [0, 1].map(|place| monomial.get(place).copied().unwrap_or(n));
        form[row][column - row] = coefficient / Number::from(if row == column { 1 } else { 2 });
    }
    let mut walk = Walk { sides, effort, choices: Vec::new(), best: None };
    walk.descend(&form)?;
    walk.best
}

impl Walk<'_> {
    fn descend(&mut self, form: &[Vec<Number>]) -> Option<()> {
        self.effort.spend(form.len() * form.len())?;
        let ((square, mixed), rest) = (form[0].split_first()?, &form[1..]);
        let Some((linear, crossed)) = mixed.split_last() else {
            if self.best.as_ref().is_none_or(|(best, _)| square < best) {
                self.best = self.point().map(|point| (square.clone(), point)).or(self.best.take());
            }
            return Some(());
        };

        let Span(low, high) = &self.sides[self.choices.len()];
        for end in [low, high] {
            let mut next = rest.to_vec();
            let gains = crossed.iter().map(|entry| entry * end).chain([(square * end + linear + linear) * end]);
            next.iter_mut().filter_map(|row| row.last_mut()).zip(gains).for_each(|(entry, gain)| *entry += &gain);
            self.choose(Choice::End(end.clone()), &next)?;
        }
        if square.is_positive() {
            let (mut next, ratios) = (rest.to_vec(), mixed.iter().map(|entry| entry / square).collect::<Vec<_>>());
            for (at, row) in next.iter_mut().enumerate().filter(|(at, _)| !mixed[*at].is_zero()) {
                row.iter_mut().zip(&ratios[at..]).for_each(|(entry, ratio)| *entry -= &(&mixed[at] * ratio));
            }
            self.choose(Choice::Stationary(ratios), &next)?;
        }
        Some(())
    }

    fn choose(&mut self, choice: Choice, next: &[Vec<Number>]) -> Option<()> {
        self.choices.push(choice);
        self.descend(next)?;
        self.choices.pop().map(drop)
    }

    /// The point that the choices come to, if it is in the box.
    fn point(&self) -> Option<Vec<Number>> {
        let mut z = vec![Number::ONE; self.choices.len() + 1];
        for (at, choice) in self.choices.iter().enumerate().rev() {
            let number = match choice {
                Choice::End(end) => end.clone(),
                Choice::Stationary(ratios) => -ratios.iter().zip(&z[at + 1..]).map(|(a, b)| a * b).sum::<Number>(),
            };
            z[at] = Some(number).filter(|number| self.sides[at].contains(number))?;
        }
        z.pop().map(|_| z)
    }
}
