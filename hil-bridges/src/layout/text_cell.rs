//! The form that a column of text has in a frame.

use pacer_rti::signals::Value;

pub const TEXT_CELL_SIZE: usize = 16;

/// A number as its nearest float, and what a 64-bit integer differs from that by. In a frame, both
/// are little-endian.
#[derive(Clone, Copy)]
pub struct TextCell {
    pub nearest: f64,
    remainder: i64,
}

impl TextCell {
    /// `integer` must fit an `i64` or a `u64`.
    pub fn from_integer(integer: i128) -> Self {
        let nearest = integer as f64;
        Self { nearest, remainder: (integer - nearest as i128) as i64 }
    }

    pub fn parse_number(text: &str) -> Option<Self> {
        // `Serial.print(x, 2)` and `%f` write an integer with a fraction of zeros.
        let zero_fraction =
            text.split_once('.').filter(|(_, digits)| digits.bytes().all(|digit| digit == b'0'));
        match zero_fraction.map_or(text, |(whole, _)| whole).parse::<i128>() {
            Ok(integer) if (i64::MIN.into()..=u64::MAX.into()).contains(&integer) => {
                Some(Self::from_integer(integer))
            }
            _ => Some(Self { nearest: text.parse().ok()?, remainder: 0 }),
        }
    }

    pub fn from_bytes(bytes: &[u8; TEXT_CELL_SIZE]) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self { nearest: f64::from_bits(bits as u64), remainder: (bits >> 64) as i64 }
    }

    pub fn to_bytes(self) -> [u8; TEXT_CELL_SIZE] {
        (u128::from(self.remainder as u64) << 64 | u128::from(self.nearest.to_bits())).to_le_bytes()
    }

    /// The number, if it is an integer that no float equals.
    pub fn to_large_integer(self) -> Option<i128> {
        (self.remainder != 0).then(|| (self.nearest as i128).saturating_add(self.remainder.into()))
    }

    pub fn to_value(self) -> Value {
        match self.to_large_integer() {
            Some(integer) => i64::try_from(integer).map_or(Value::U64(integer as u64), Value::I64),
            None => Value::F64(self.nearest),
        }
    }
}
