//! Exact rational numbers, written as decimals wherever they can be.

use std::str::FromStr;
use std::{fmt, iter, ops};

use dashu_base::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use serde::{Deserialize, Serialize};

/// The longest text that is read, and the largest exponent in it.
const LONGEST: usize = 2000;
const MOST_EXPONENT: i32 = 300;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Number(RBig);

impl Number {
    pub const ZERO: Self = Self(RBig::ZERO);
    pub const ONE: Self = Self(RBig::ONE);

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        *self.0.numerator() < IBig::ZERO
    }

    pub fn is_positive(&self) -> bool {
        *self.0.numerator() > IBig::ZERO
    }

    pub fn is_whole(&self) -> bool {
        self.0.denominator().is_one()
    }

    pub fn is_decimal(&self) -> bool {
        self.places().1.is_one()
    }

    pub fn to_f64(&self) -> f64 {
        self.0.to_f64_fast()
    }

    /// Exactly the float, or 0 for one that is not finite.
    pub fn from_f64(float: f64) -> Self {
        Self(float.try_into().unwrap_or_default())
    }

    pub fn power_of_ten(exponent: i32) -> Self {
        let power = RBig::from(UBig::from(10_u8).pow(exponent.unsigned_abs() as usize));
        Self(if exponent < 0 { RBig::ONE / power } else { power })
    }

    /// The greatest multiple of `step` that is no greater.
    pub fn floor_to(&self, step: &Self) -> Self {
        Self((&self.0 / &step.0).floor() * &step.0)
    }

    pub(crate) fn round_to(&self, step: &Self) -> Self {
        Self((&self.0 / &step.0).round() * &step.0)
    }

    pub(crate) fn power_of_two(exponent: usize) -> Self {
        Self((UBig::ONE << exponent).into())
    }

    /// The number with the smallest denominator that is strictly between the two.
    pub(crate) fn simplest_between(low: Self, high: Self) -> Self {
        Self(RBig::simplest_in(low.0, high.0))
    }

    /// Those of its numerator or its denominator, whichever has more.
    pub(crate) fn bits(&self) -> usize {
        self.0.numerator().unsigned_abs().bit_len().max(self.0.denominator().bit_len())
    }

    /// The least whole number that makes all of these whole, when they are multiplied by it.
    pub(crate) fn common_denominator<'a>(numbers: impl IntoIterator<Item = &'a Self>) -> Self {
        let lcm = |lcm: UBig, number: &Self| number.0.denominator() / (&lcm).gcd(number.0.denominator()) * lcm;
        Self(numbers.into_iter().fold(UBig::ONE, lcm).into())
    }

    /// The least whole number that makes a decimal of this one.
    pub(crate) fn decimalizer(&self) -> Self {
        Self(self.places().1.into())
    }

    /// The decimal places that the denominator's twos and fives call for, and the rest of the denominator.
    fn places(&self) -> (usize, UBig) {
        let twos = self.0.denominator().trailing_zeros().unwrap_or(0);
        let (mut rest, mut fives) = (self.0.denominator() >> twos, 0);
        while &rest % 5_u8 == 0 {
            (rest, fives) = (rest / 5_u8, fives + 1);
        }
        (twos.max(fives), rest)
    }
}

fn decimal(text: &str) -> Option<Number> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse().ok().filter(|exponent| (-MOST_EXPONENT..=MOST_EXPONENT).contains(exponent))?;
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(digits);
    let (whole, places) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = Some([whole, places].concat()).filter(|all| all.bytes().all(|byte| byte.is_ascii_digit()))?;
    let size = Number(all.parse::<UBig>().ok()?.into()) * Number::power_of_ten(exponent - places.len() as i32);
    Some(if digits.starts_with('-') { -size } else { size })
}

impl FromStr for Number {
    type Err = String;

    /// A decimal such as `-1.5` or `2e-3`, or a fraction such as `6/13`.
    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("a number has at most {LONGEST} digits"));
        }
        let number = match text.split_once('/') {
            None => decimal(text.trim()),
            Some((above, below)) => {
                let below = decimal(below.trim()).filter(|below| !below.is_zero());
                decimal(above.trim()).zip(below).map(|(above, below)| above / below)
            }
        };
        number.ok_or_else(|| format!("`{text}` is not a number such as 3, -1.05 or 2e-3"))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (above, below, (places, rest)) = (self.0.numerator(), self.0.denominator(), self.places());
        if self.is_whole() {
            return write!(f, "{above}");
        } else if !rest.is_one() {
            return write!(f, "{above}/{below}");
        }
        let digits = (above.unsigned_abs() * UBig::from(10_u8).pow(places) / below).to_string();
        let digits = format!("{digits:0>width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{}{whole}.{fraction}", if self.is_negative() { "-" } else { "" })
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for Number {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Number> for String {
    fn from(number: Number) -> Self {
        number.to_string()
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self(whole.into())
    }
}

macro_rules! operator {
    ($($trait:ident $method:ident),*) => {$(
        operator!($trait $method: Number, Number, [], []);
        operator!($trait $method: Number, &Number, [], [&]);
        operator!($trait $method: &Number, Number, [&], []);
        operator!($trait $method: &Number, &Number, [&], [&]);
    )*};
    ($trait:ident $method:ident: $left:ty, $right:ty, [$($l:tt)?], [$($r:tt)?]) => {
        impl ops::$trait<$right> for $left {
            type Output = Number;

            fn $method(self, other: $right) -> Number {
                Number(ops::$trait::$method($($l)? self.0, $($r)? other.0))
            }
        }
    };
}

operator!(Add add, Sub sub, Mul mul, Div div);

impl ops::AddAssign<&Self> for Number {
    fn add_assign(&mut self, other: &Self) {
        self.0 += &other.0;
    }
}

impl ops::SubAssign<&Self> for Number {
    fn sub_assign(&mut self, other: &Self) {
        self.0 -= &other.0;
    }
}

impl ops::Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<N: std::borrow::Borrow<Self>> iter::Sum<N> for Number {
    fn sum<I: Iterator<Item = N>>(numbers: I) -> Self {
        numbers.fold(Self::ZERO, |sum, number| sum + number.borrow())
    }
}
