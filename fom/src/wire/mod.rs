//! Reading and writing encoded values, for the codec and for generated code. Nothing here allocates,
//! except to grow the output.

mod reader;
mod writer;

use crate::types::Number;

pub use crate::types::{Scalar, VariantEncoding};
pub use reader::{Outer, Reader, Text};
pub use writer::Writer;

/// What is wrong with some bytes, or with a value that was to become bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum WireError {
    #[error("the value ends after {size} bytes, and {needed} are needed")]
    Truncated { size: usize, needed: usize },
    #[error("a count of {count} exceeds the {left} bytes that follow it")]
    Count { count: u64, left: usize },
    #[error("{extra} bytes are left over")]
    Trailing { extra: usize },
    #[error("the null-terminated array has no terminator")]
    Unterminated,
    #[error("the value has more parts than the limit")]
    TooManyParts,
    #[error("expected {expected} elements, found {found}")]
    Length { expected: usize, found: usize },
    #[error("{0:?} is not an ASCII character")]
    NotAscii(char),
    #[error("a null-terminated array cannot hold a zero")]
    InnerZero,
    #[error("the number does not fit {0}")]
    OutOfRange(Scalar),
    #[error("the discriminant selects another alternative")]
    OtherAlternative,
    #[error("a discriminant cannot be changed in place")]
    Discriminant,
}

impl Scalar {
    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        if let Ok(word) = bytes.try_into() {
            return if self.big_endian {
                u64::from_be_bytes(word)
            } else {
                u64::from_le_bytes(word)
            };
        }
        let shift = |bits, byte: &u8| bits << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, shift) } else { bytes.iter().rfold(0, shift) }
    }

    /// Reads an integer from exactly its bytes.
    pub(crate) fn integer(self, bytes: &[u8]) -> i128 {
        let (bits, unused) = (self.bits(bytes), 64 - 8 * u32::from(self.bytes));
        match self.number {
            Number::Signed => ((bits << unused) as i64 >> unused).into(),
            _ => bits.into(),
        }
    }

    /// Reads any number from exactly its bytes.
    #[inline]
    pub(crate) fn float(self, bytes: &[u8]) -> f64 {
        match (self.number, self.bytes) {
            (Number::Float, 4) => f32::from_bits(self.bits(bytes) as u32).into(),
            (Number::Float, _) => f64::from_bits(self.bits(bytes)),
            _ => self.integer(bytes) as f64,
        }
    }

    pub(crate) fn integer_bits(self, value: i128) -> Result<u64, WireError> {
        let (least, most) = self.range();
        match self.number {
            Number::Float => self.float_bits(value as f64),
            _ if (least..=most).contains(&value) => Ok(value as u64),
            _ => Err(WireError::OutOfRange(self)),
        }
    }

    /// The bits of the nearest number that the scalar holds.
    #[inline]
    pub(crate) fn float_bits(self, value: f64) -> Result<u64, WireError> {
        match (self.number, self.bytes) {
            (Number::Float, 8) => Ok(value.to_bits()),
            (Number::Float, _) if (value as f32).is_finite() == value.is_finite() => {
                Ok((value as f32).to_bits().into())
            }
            (Number::Signed | Number::Unsigned, _) if value.is_finite() => {
                self.integer_bits(value.round() as i128)
            }
            _ => Err(WireError::OutOfRange(self)),
        }
    }

    /// Writes bits into exactly the scalar's bytes.
    #[inline]
    pub(crate) fn put(self, bits: u64, bytes: &mut [u8]) {
        let unused = 64 - 8 * u32::from(self.bytes);
        let word =
            if self.big_endian { (bits << unused).to_be_bytes() } else { bits.to_le_bytes() };
        // A copy of a known size is one instruction, and of any other a call.
        match bytes.len() {
            8 => bytes.copy_from_slice(&word),
            4 => bytes.copy_from_slice(&word[..4]),
            size => bytes.copy_from_slice(&word[..size]),
        }
    }
}

/// A field that says how many elements a later lengthless array of the same record has.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// Where the field is in the record.
    pub offset: usize,
    /// How it is stored.
    pub scalar: Scalar,
    /// Whether `n` there means `(n + 1)²` elements, as the order of a spherical harmonic does.
    pub squared: bool,
}

impl Counter {
    /// The count in a record whose earlier fields are complete.
    pub(crate) fn count(self, record: &[u8]) -> usize {
        let count = self.scalar.bits(&record[self.offset..][..self.scalar.bytes.into()]) as usize;
        if self.squared { count.saturating_add(1).saturating_pow(2) } else { count }
    }
}
