//! Steps, durations and speeds as people write them.

use crate::fraction::{Fraction, OUT_OF_RANGE, decimal, exact, gcd, multiply, reduce};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;

/// Text that is no period, duration or scale. The message says what would be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} {cause}")]
pub struct ParseError {
    text: String,
    cause: String,
}

impl ParseError {
    fn new(text: &str, cause: &str) -> Self {
        Self { text: text.to_owned(), cause: cause.to_owned() }
    }
}

/// A length of time above zero, as an exact fraction of nanoseconds.
///
/// Written as a time (`1ms`, `250us`, `0.5 ms`) or as a rate (`120Hz`, `60000/1001Hz`).
///
/// ```
/// let step: pacer_rt_clock::units::Period = "120Hz".parse()?;
/// assert_eq!(step.frame_ns(1), 8_333_333);
/// assert_eq!(step.frame_ns(120), 1_000_000_000); // nothing drifts
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Period {
    numerator: u64,
    denominator: u64,
}

impl Period {
    /// `numerator_ns / denominator` nanoseconds, or `None` if either is zero.
    pub const fn new(numerator_ns: u64, denominator: u64) -> Option<Self> {
        if numerator_ns == 0 || denominator == 0 {
            return None;
        }
        let common = gcd(numerator_ns as u128, denominator as u128) as u64;
        Some(Self { numerator: numerator_ns / common, denominator: denominator / common })
    }

    /// The numerator in lowest terms, in nanoseconds.
    pub const fn numerator(self) -> u64 {
        self.numerator
    }

    /// The denominator in lowest terms.
    pub const fn denominator(self) -> u64 {
        self.denominator
    }

    /// The length in seconds, rounded.
    pub fn as_secs_f64(self) -> f64 {
        self.numerator as f64 / (self.denominator as f64 * SECOND as f64)
    }

    /// When frame `n` starts: `round(n * period)` nanoseconds, or `u64::MAX` if that is more.
    #[inline]
    pub fn frame_ns(self, n: u64) -> u64 {
        if self.denominator == 1 {
            return n.saturating_mul(self.numerator);
        }
        let denominator = u128::from(self.denominator);
        let ns = (u128::from(n) * u128::from(self.numerator) + denominator / 2) / denominator;
        u64::try_from(ns).unwrap_or(u64::MAX)
    }

    /// The latest frame that starts at or before `ns`.
    pub fn frames_in(self, ns: u64) -> u64 {
        let whole = u128::from(ns) * u128::from(self.denominator()) / u128::from(self.numerator());
        let frame = u64::try_from(whole).unwrap_or(u64::MAX);
        // Rounding can put the next frame's start at `ns` too.
        if ns < u64::MAX && self.frame_ns(frame.saturating_add(1)) <= ns {
            frame + 1
        } else {
            frame
        }
    }

    /// Whether this is a whole number of `unit`s.
    pub fn is_multiple_of(self, unit: Self) -> bool {
        let (this, unit) = self.over_common_denominator(unit);
        this.is_multiple_of(unit)
    }

    fn over_common_denominator(self, other: Self) -> (u128, u128) {
        (
            u128::from(self.numerator) * u128::from(other.denominator),
            u128::from(other.numerator) * u128::from(self.denominator),
        )
    }
}

impl Ord for Period {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let (this, other) = self.over_common_denominator(*other);
        this.cmp(&other)
    }
}

impl PartialOrd for Period {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Period {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (numerator, denominator) = nanoseconds(text)?;
        match (u64::try_from(numerator), u64::try_from(denominator)) {
            (Ok(numerator), Ok(denominator)) => Self::new(numerator, denominator)
                .ok_or_else(|| ParseError::new(text, "must be more than zero")),
            _ => Err(ParseError::new(text, OUT_OF_RANGE)),
        }
    }
}

/// Exact: the text parses back to the same period.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ns, parts) = (u128::from(self.numerator), u128::from(self.denominator));
        let (size, unit) = unit_for(self.numerator / self.denominator);
        let (cycles, seconds) = reduce(parts * u128::from(SECOND), ns);
        let text = decimal(ns, parts * u128::from(size))
            .map(|number| format!("{number}{unit}"))
            .or_else(|| decimal(cycles, seconds).map(|number| format!("{number}Hz")))
            .unwrap_or_else(|| format!("{cycles}/{seconds}Hz"));
        f.pad(&text)
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Parsed(Self::from_str))
    }
}

/// Reads a time such as `5s`, `100 ms`, `30min` or `0`, to the nearest nanosecond.
pub fn parse_duration(text: &str) -> Result<Duration, ParseError> {
    if text.trim() == "0" {
        return Ok(Duration::ZERO);
    }
    if is_rate(text) {
        return Err(ParseError::new(text, "is a rate; write a time, such as \"100ms\""));
    }
    let (ns, parts) = nanoseconds(text)?;
    u64::try_from(ns.saturating_add(parts / 2) / parts)
        .map(Duration::from_nanos)
        .map_err(|_| ParseError::new(text, OUT_OF_RANGE))
}

/// Whether `text` gives a period as a rate (`120Hz`) and not as a time.
pub fn is_rate(text: &str) -> bool {
    text.trim_end().to_ascii_lowercase().ends_with("hz")
}

/// Nanoseconds for people, to three digits: `870 ns`, `12.3 µs`, `1.00 ms`.
pub fn format_ns(ns: u64) -> String {
    if ns < 1000 {
        return format!("{ns} ns");
    }
    let (size, unit) = match ns {
        ..999_500 => (1e3, "µs"),
        999_500..999_500_000 => (1e6, "ms"),
        _ => (1e9, "s"),
    };
    let value = ns as f64 / size;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// How fast logical time runs against the wall clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// This many logical seconds per wall second, within [`Scale::RANGE`].
    Real(f64),
    /// As fast as the federates can go. Written `max`.
    Unpaced,
}

impl Scale {
    /// The factors that a paced federation may run at.
    pub const RANGE: RangeInclusive<f64> = 0.01..=1000.0;
}

impl Default for Scale {
    fn default() -> Self {
        Self::Real(1.0)
    }
}

impl FromStr for Scale {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.trim().eq_ignore_ascii_case("max") {
            return Ok(Self::Unpaced);
        }
        let number = text.trim().trim_end_matches(['x', '×']);
        let factor = number.parse().ok().filter(|factor| Self::RANGE.contains(factor));
        factor.map(Self::Real).ok_or_else(|| {
            ParseError::new(text, "is no scale; write a number from 0.01 to 1000, or \"max\"")
        })
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(factor) => f.pad(&format!("{factor}x")),
            Self::Unpaced => f.pad("max"),
        }
    }
}

impl Serialize for Scale {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Real(factor) => serializer.serialize_f64(*factor),
            Self::Unpaced => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Scale {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Parsed(Self::from_str))
    }
}

/// Deserializes a string or a bare number through a parser of this module, so that `step = 1` is
/// told that it lacks a unit.
pub struct Parsed<T>(pub fn(&str) -> Result<T, ParseError>);

impl<T> de::Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

fn nanoseconds(text: &str) -> Result<Fraction, ParseError> {
    let fail = |cause| ParseError::new(text, cause);
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let size = match &text.trim()[number.len()..] {
        "ps" => (1, 1000),
        "ns" => (1, 1),
        // The micro sign and the Greek letter.
        "us" | "\u{b5}s" | "\u{3bc}s" => (1000, 1),
        "ms" | "kHz" | "khz" | "KHz" => (1_000_000, 1),
        "s" | "sec" | "Hz" | "hz" | "HZ" => (SECOND, 1),
        "MHz" => (1000, 1),
        "min" => (60 * SECOND, 1),
        "m" => {
            let cause = format!("has an ambiguous unit; write \"{number}ms\" or \"{number}min\"");
            return Err(ParseError::new(text, &cause));
        }
        "h" => (3600 * SECOND, 1),
        "d" => (86_400 * SECOND, 1),
        _ => return Err(fail("needs a unit: ns, us, ms, s, min, h or d, or Hz or kHz for a rate")),
    };
    let (above, below) = number.split_once('/').unwrap_or((number, "1"));
    let (mut above, mut below) = (exact(above).map_err(fail)?, exact(below).map_err(fail)?);
    if is_rate(text) {
        std::mem::swap(&mut above, &mut below);
    }
    if below.0 == 0 {
        return Err(fail("must be more than zero"));
    }
    multiply(above, (below.1, below.0))
        .and_then(|count| multiply(count, (size.0.into(), size.1)))
        .ok_or_else(|| fail(OUT_OF_RANGE))
}

fn unit_for(ns: u64) -> (u64, &'static str) {
    let units = [(SECOND, "s"), (1_000_000, "ms"), (1000, "us")];
    units.into_iter().find(|(size, _)| ns >= *size).unwrap_or((1, "ns"))
}
