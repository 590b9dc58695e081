//! Quantities as scenarios write them: a number and its unit.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::mobility::FARTHEST;

pub const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// A time from the start of the run, or a length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Time(pub Duration);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Metres(pub f64);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Percent(pub(super) f64);

/// Metres a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Speed(pub(super) f64);

/// Bits a second, or no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Rate(pub(super) Option<u64>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bytes(pub u64);

pub(super) trait Quantity: Sized {
    /// Completes "expected …".
    const EXPECTED: &'static str;

    fn parse(text: &str) -> Option<Self>;
}

/// The number at the start of `text`, scaled by the unit after it. Zero needs no unit.
fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || matches!(c, '%' | '/'));
    let (value, unit) = (number.trim().parse::<f64>().ok()? + 0.0, &text[number.len()..]);
    let scale = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|&(_, scale)| scale);
    scale.or((value == 0.0 && unit.is_empty()).then_some(1.0)).map(|scale| value * scale)
}

impl Quantity for Time {
    const EXPECTED: &'static str = "a time with its unit, such as 500us, 2ms, 1.5s or 10min, from 0 to a year";

    fn parse(text: &str) -> Option<Self> {
        let units = [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
        let simple = scaled(text, &units).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        // Lower case, because humantime would read `2M` as two months.
        simple
            .or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
            .filter(|&time| time <= LONGEST)
            .map(Self)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Debug is exact, and picks the unit.
        if self.0.is_zero() { f.pad("0s") } else { f.pad(&format!("{:?}", self.0).replace('µ', "u")) }
    }
}

impl Quantity for Metres {
    const EXPECTED: &'static str = "a distance, such as 250, 250m or 1.5km, of at most a million kilometres";

    fn parse(text: &str) -> Option<Self> {
        scaled(text, &[("", 1.0), ("m", 1.0), ("km", 1e3), ("cm", 1e-2)]).filter(|m| m.abs() <= FARTHEST).map(Self)
    }
}

impl fmt::Display for Metres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.0)
    }
}

impl Quantity for Speed {
    const EXPECTED: &'static str = "a speed, such as 1.5, 1.5m/s or 50km/h, of at most 1e6 m/s";

    fn parse(text: &str) -> Option<Self> {
        scaled(text, &[("", 1.0), ("m/s", 1.0), ("km/h", 1.0 / 3.6)])
            .filter(|speed| (0.0..=1e6).contains(speed))
            .map(Self)
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m/s", self.0)
    }
}

impl Quantity for Percent {
    const EXPECTED: &'static str = "a percentage from 0% to 100%, with its % sign";

    fn parse(text: &str) -> Option<Self> {
        scaled(text, &[("%", 1.0)]).filter(|percent| (0.0..=100.0).contains(percent)).map(Self)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

const RATE_UNITS: [(&str, f64); 4] = [("gbit", 1e9), ("mbit", 1e6), ("kbit", 1e3), ("bit", 1.0)];

impl Quantity for Rate {
    const EXPECTED: &'static str = "a rate in bits a second, from 1kbit to 1000gbit, such as 20mbit; or unlimited";

    fn parse(text: &str) -> Option<Self> {
        if text == "unlimited" {
            return Some(Self(None));
        }
        // `Mbps` is megabits to everyone but tc; `MBps` is not.
        let bits = scaled(&text.replace("bps", "bit").replace("bit/s", "bit"), &RATE_UNITS)?;
        (1e3..=1e12).contains(&bits).then(|| Self(Some(bits.round() as u64)))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(bits) => write_whole(f, bits, &RATE_UNITS),
            None => f.write_str("unlimited"),
        }
    }
}

const BYTE_UNITS: [(&str, f64); 7] =
    [("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0), ("GiB", 1073741824.0), ("MiB", 1048576.0), ("KiB", 1024.0)];

impl Quantity for Bytes {
    const EXPECTED: &'static str = "a size with its unit, such as 200MB or 2GB, of at least 1kB";

    fn parse(text: &str) -> Option<Self> {
        scaled(text, &BYTE_UNITS).filter(|bytes| (1e3..=1e15).contains(bytes)).map(|bytes| Self(bytes.round() as u64))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_whole(f, self.0, &BYTE_UNITS)
    }
}

/// Writes `amount` in the first unit of which it is a whole number.
fn write_whole(f: &mut fmt::Formatter<'_>, amount: u64, units: &[(&str, f64)]) -> fmt::Result {
    let (unit, scale) = units.iter().find(|&&(_, scale)| amount.is_multiple_of(scale as u64)).ok_or(fmt::Error)?;
    write!(f, "{}{unit}", amount / *scale as u64)
}

struct QuantityVisitor<Q>(PhantomData<Q>);

impl<Q: Quantity> Visitor<'_> for QuantityVisitor<Q> {
    type Value = Q;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Q::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Q, E> {
        Q::parse(text.trim()).ok_or_else(|| E::custom(format_args!("found `{text}`, expected {}", Q::EXPECTED)))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Q, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Q, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Q, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! as_text {
    ($($quantity:ty),*) => {$(
        impl Serialize for $quantity {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $quantity {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(QuantityVisitor(PhantomData))
            }
        }
    )*};
}

as_text!(Time, Metres, Speed, Percent, Rate, Bytes);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times() {
        let micros = |text| Time::parse(text).map(|time| time.0.as_micros());
        assert_eq!(["0", "500us", "2 ms", "1.5s", "2M"].map(micros), [0, 500, 2000, 1_500_000, 120_000_000].map(Some));
        assert_eq!(micros("1min 30s"), Some(90_000_000));
        assert_eq!(["2", "-1s", "1,5s", "NaNs", "infs", "2 years", "s", ""].map(micros), [None; 8]);
    }

    #[test]
    fn other_quantities() {
        assert_eq!(["-20", "1.5km", "1e3"].map(Metres::parse), [-20.0, 1500.0, 1000.0].map(|m| Some(Metres(m))));
        assert_eq!(["0.05", "101%", "NaN%"].map(Percent::parse), [None; 3]);
        assert_eq!(["20mbit", "20 Mbit/s", "20Mbps"].map(Rate::parse), [Some(Rate(Some(20_000_000))); 3]);
        assert_eq!(["20", "0", "20MBps", "20mb"].map(Rate::parse), [None; 4]);
    }

    #[test]
    fn what_is_written_reads_back_the_same() {
        fn same<Q: Quantity + fmt::Display + fmt::Debug + PartialEq>(quantity: Q) {
            assert_eq!(Q::parse(&quantity.to_string()), Some(quantity));
        }
        [0, 1, 1500, 2_000_001, 59_968_597_813].into_iter().for_each(|nanos| same(Time(Duration::from_nanos(nanos))));
        [None, Some(1001), Some(5_500_000)].into_iter().for_each(|bits| same(Rate(bits)));
        same(Bytes(1 << 30));
        same(Percent(0.07));
        same(Metres(-0.1));
    }
}
