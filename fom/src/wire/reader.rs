//! Reading the parts of a value, with the padding between them.

use super::{Counter, Scalar, VariantEncoding, WireError};
use crate::types::ArrayEncoding;

/// The ways in which other implementations pad.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Standard,
    /// Pads after a discriminant that selects nothing.
    Pitch,
    /// As Pitch, and pads after the count of an empty array.
    Certi,
    /// Does not pad between a discriminant and its alternative.
    Portico,
}

/// A position in one encoded value.
pub struct Reader<'a> {
    bytes: &'a [u8],
    /// Padding may take it past the end.
    at: usize,
    dialect: Dialect,
}

/// The whole value, set aside while an alternative is read.
pub struct Outer<'a> {
    bytes: &'a [u8],
    /// What the alternative's positions are short of.
    pub(crate) base: usize,
    /// The alternative ends here or later.
    end: usize,
}

/// Characters as they are encoded.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub(crate) &'a [u8], pub(crate) Scalar);

impl Text<'_> {
    /// Single bytes are read as Latin-1, and pairs as UTF-16 without any byte order mark.
    pub(crate) fn characters(self) -> impl Iterator<Item = char> {
        let Text(bytes, scalar) = self;
        let units =
            bytes.chunks_exact(scalar.bytes.into()).map(move |unit| scalar.bits(unit) as u16);
        let characters = char::decode_utf16(units).map(|it| it.unwrap_or('\u{fffd}'));
        characters.skip_while(|it| *it == '\u{feff}')
    }
}

impl From<Text<'_>> for String {
    fn from(text: Text) -> Self {
        text.characters().collect()
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, dialect: Dialect::Standard }
    }

    /// Reads all of `bytes` as one value, which zeros may pad to a multiple of its alignment.
    ///
    /// Bytes that fail are tried with the padding of other RTIs, and must then fit exactly.
    #[inline]
    pub fn whole<T>(
        bytes: &'a [u8],
        alignment: usize,
        mut read: impl FnMut(&mut Self) -> Result<T, WireError>,
    ) -> Result<T, WireError> {
        let mut attempt = |dialect, alignment| {
            let mut reader = Self { bytes, at: 0, dialect };
            let value = read(&mut reader)?;
            let rest = reader.rest();
            if bytes.len() > reader.at.next_multiple_of(alignment) || rest.iter().any(|it| *it != 0)
            {
                return Err(WireError::Trailing { extra: rest.len() });
            }
            Ok(value)
        };
        attempt(Dialect::Standard, alignment).or_else(|error| {
            let others = [Dialect::Pitch, Dialect::Certi, Dialect::Portico];
            others.into_iter().find_map(|dialect| attempt(dialect, 1).ok()).ok_or(error)
        })
    }

    /// A reader at the start of the same value, which expects the same padding.
    pub(crate) fn to_start(&self) -> Self {
        Self { bytes: self.bytes, at: 0, dialect: self.dialect }
    }

    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Skips padding, and gives the new position.
    #[inline]
    pub fn align(&mut self, alignment: usize) -> usize {
        self.at = (self.at + alignment - 1) & !(alignment - 1);
        self.at
    }

    /// The next `size` bytes after any padding.
    #[inline]
    pub fn take(&mut self, alignment: usize, size: usize) -> Result<&'a [u8], WireError> {
        let start = self.align(alignment);
        self.at = start.saturating_add(size);
        match self.bytes.get(start..self.at) {
            Some(bytes) => Ok(bytes),
            None if size == 0 => Ok(&[]),
            None => Err(WireError::Truncated { size: self.bytes.len(), needed: self.at }),
        }
    }

    pub(crate) fn scalar(&mut self, scalar: Scalar) -> Result<&'a [u8], WireError> {
        self.take(scalar.bytes.into(), scalar.bytes.into())
    }

    fn length(&mut self) -> Result<usize, WireError> {
        Ok(self.take(4, 4)?.iter().fold(0, |length, byte| length << 8 | usize::from(*byte)))
    }

    /// Refuses a count before anything is allocated for it.
    fn checked(&self, count: usize, min_size: usize) -> Result<usize, WireError> {
        let left = self.rest().len();
        if count.saturating_mul(min_size.max(1)) > left {
            return Err(WireError::Count { count: count as u64, left });
        }
        Ok(count)
    }

    /// The count of a variable array whose elements have this alignment and least size.
    pub fn count(&mut self, alignment: usize, min_size: usize) -> Result<usize, WireError> {
        self.align(alignment);
        let count = self.length()?;
        if self.dialect == Dialect::Certi {
            self.align(alignment);
        }
        self.checked(count, min_size)
    }

    /// The count that a field gives in the record that began at `start`.
    pub fn counted(
        &self,
        start: usize,
        counter: Counter,
        min_size: usize,
    ) -> Result<usize, WireError> {
        self.checked(counter.count(&self.bytes[start..]), min_size)
    }

    /// Reads elements until the value ends.
    pub fn until_end(
        &mut self,
        alignment: usize,
        mut element: impl FnMut(&mut Self) -> Result<(), WireError>,
    ) -> Result<(), WireError> {
        let mut last = None;
        while self.at.next_multiple_of(alignment) < self.bytes.len() && last != Some(self.at) {
            last = Some(self.at);
            element(self)?;
        }
        Ok(())
    }

    /// Reads a part that counts its alignment from its own start.
    pub fn rebased<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, WireError>,
    ) -> Result<T, WireError> {
        let mut inner = Self { bytes: self.rest(), at: 0, dialect: self.dialect };
        let value = read(&mut inner)?;
        self.at += inner.at;
        Ok(value)
    }

    /// The elements of an array of numbers that are `size` bytes each, without count or terminator.
    pub fn numbers(&mut self, encoding: ArrayEncoding, size: usize) -> Result<&'a [u8], WireError> {
        let count = match encoding {
            ArrayEncoding::Fixed(count) => count,
            ArrayEncoding::Variable => self.count(size, size)?,
            ArrayEncoding::Lengthless | ArrayEncoding::Unpadded => {
                self.align(size);
                self.rest().len() / size
            }
            ArrayEncoding::NullTerminated => {
                self.align(size);
                let mut elements = self.rest().chunks_exact(size);
                let count = elements.position(|it| it.iter().all(|byte| *byte == 0));
                let count = count.ok_or(WireError::Unterminated)?;
                return Ok(&self.take(size, (count + 1) * size)?[..count * size]);
            }
            ArrayEncoding::Padding(alignment) => return self.take(alignment, 0),
        };
        let unpadded = count == 0 && encoding == ArrayEncoding::Variable;
        self.take(if unpadded { 1 } else { size }, count * size)
    }

    /// An array of characters. Zeros fill a fixed one.
    pub fn text(
        &mut self,
        encoding: ArrayEncoding,
        character: Scalar,
    ) -> Result<Text<'a>, WireError> {
        let size = character.bytes.into();
        let mut bytes = self.numbers(encoding, size)?;
        if let ArrayEncoding::Fixed(_) = encoding {
            let used = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
            bytes = &bytes[..used.next_multiple_of(size)];
        }
        Ok(Text(bytes, character))
    }

    /// Goes from a discriminant to its alternative, which holds something if it is `present`.
    pub fn enter(
        &mut self,
        encoding: VariantEncoding,
        alignment: usize,
        present: bool,
    ) -> Result<Outer<'a>, WireError> {
        let mut outer = Outer { bytes: self.bytes, base: 0, end: 0 };
        let padding = self.at.next_multiple_of(alignment) - self.at;
        if encoding != VariantEncoding::Plain {
            let length = self.length()?;
            outer.end = self.align(alignment) + self.checked(length, 1)?;
            self.bytes = &self.bytes[..outer.end.min(self.bytes.len())];
        } else if self.dialect == Dialect::Portico {
            // Zeros here may be the padding of a value that was cut short, so they stay padding.
            if present && self.rest().iter().take(padding).any(|byte| *byte != 0) {
                (outer.base, self.bytes, self.at) = (self.at, self.rest(), 0);
            } else if present {
                self.at += padding;
            }
        } else if present || self.dialect != Dialect::Standard {
            self.at += padding;
        }
        Ok(outer)
    }

    /// Goes past an alternative, also past one that the model does not know.
    pub fn leave(&mut self, outer: Outer<'a>) {
        self.at = outer.end.max(outer.base + self.at);
        self.bytes = outer.bytes;
    }
}
