//! Exact fractions, to and from decimal text.

pub const OUT_OF_RANGE: &str = "is too large or has too many digits";

/// A numerator and a denominator above zero, in lowest terms.
pub type Fraction = (u128, u128);

/// Reads `12`, `0.5` or `1e-3` without the rounding of floating point.
pub fn exact(number: &str) -> Result<Fraction, &'static str> {
    const NO_NUMBER: &str = "needs a number that is not negative, written like 250 or 0.5";
    let (mantissa, exponent) = number.trim().split_once(['e', 'E']).unwrap_or((number.trim(), "0"));
    let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{decimals}");
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return Err(NO_NUMBER);
    }
    let digits: u128 = digits.parse().map_err(|_| OUT_OF_RANGE)?;
    let exponent = i64::from(exponent.parse::<i16>().or(Err(NO_NUMBER))?) - decimals.len() as i64;
    let power = 10_u128.checked_pow(exponent.unsigned_abs() as u32).ok_or(OUT_OF_RANGE)?;
    multiply((digits, 1), if exponent < 0 { (1, power) } else { (power, 1) }).ok_or(OUT_OF_RANGE)
}

pub fn multiply(a: Fraction, b: Fraction) -> Option<Fraction> {
    let (x, y) = (reduce(a.0, b.1), reduce(b.0, a.1));
    Some(reduce(x.0.checked_mul(y.0)?, x.1.checked_mul(y.1)?))
}

pub fn reduce(numerator: u128, denominator: u128) -> Fraction {
    let common = gcd(numerator, denominator);
    (numerator / common, denominator / common)
}

pub const fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The fraction as a decimal number, if nine places hold it exactly.
pub fn decimal(numerator: u128, denominator: u128) -> Option<String> {
    const PLACES: u128 = 1_000_000_000;
    let (scaled, rest) = multiply((numerator, denominator), (PLACES, 1))?;
    let text = format!("{}.{:09}", scaled / PLACES, scaled % PLACES);
    (rest == 1).then(|| text.trim_end_matches('0').trim_end_matches('.').to_owned())
}
