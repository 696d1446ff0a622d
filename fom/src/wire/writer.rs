//! Writing the parts of a value, with the padding between them.

use super::{Counter, Scalar, VariantEncoding, WireError};
use crate::types::ArrayEncoding;

/// The end of one value that is being appended to a buffer.
pub struct Writer<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> Writer<'a> {
    /// Appends one value, or on an error nothing.
    #[inline]
    pub fn whole<E>(
        out: &'a mut Vec<u8>,
        write: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut writer = Self { start: out.len(), out };
        write(&mut writer).inspect_err(|_| writer.out.truncate(writer.start))
    }

    /// Pads with zeros, and gives the new position.
    #[inline]
    pub fn align(&mut self, alignment: usize) -> usize {
        let padding = self.start.wrapping_sub(self.out.len()) & (alignment - 1);
        if padding > 0 {
            self.out.resize(self.out.len() + padding, 0);
        }
        self.out.len() - self.start
    }

    /// Appends bytes after any padding.
    #[inline]
    pub fn bytes(&mut self, alignment: usize, bytes: &[u8]) {
        self.align(alignment);
        self.out.extend_from_slice(bytes);
    }

    /// Appends zeros after any padding, for the caller to fill.
    #[inline]
    pub fn space(&mut self, alignment: usize, size: usize) -> &mut [u8] {
        let at = self.start + self.align(alignment);
        self.out.resize(at + size, 0);
        &mut self.out[at..]
    }

    pub(crate) fn scalar(&mut self, scalar: Scalar, bits: u64) {
        scalar.put(bits, self.space(scalar.bytes.into(), scalar.bytes.into()));
    }

    /// Writes what comes before the `count` elements of an array, which have this alignment.
    pub fn begin_array(
        &mut self,
        encoding: ArrayEncoding,
        alignment: usize,
        count: usize,
    ) -> Result<(), WireError> {
        self.align(alignment);
        match encoding {
            ArrayEncoding::Fixed(expected) => expect(expected, count)?,
            ArrayEncoding::Variable => self.bytes(4, &length(count)?),
            _ => {}
        }
        Ok(())
    }

    /// Writes a part that counts its alignment from its own start.
    pub fn rebased<T>(&mut self, write: impl FnOnce(&mut Writer) -> T) -> T {
        write(&mut Writer { start: self.out.len(), out: self.out })
    }

    /// Ends a null-terminated array of `count` numbers that are `size` bytes each.
    pub fn terminate(&mut self, count: usize, size: usize) -> Result<(), WireError> {
        let mut elements = self.out.rchunks_exact(size).take(count);
        if elements.any(|it| it.iter().all(|byte| *byte == 0)) {
            return Err(WireError::InnerZero);
        }
        self.space(size, size);
        Ok(())
    }

    pub(crate) fn counted(&self, start: usize, counter: Counter) -> usize {
        counter.count(&self.out[self.start + start..])
    }

    /// Checks an array's length against the field that counts it in the record that began at `start`.
    pub fn check_count(
        &self,
        start: usize,
        counter: Counter,
        found: usize,
    ) -> Result<(), WireError> {
        expect(self.counted(start, counter), found)
    }

    /// Writes an array of characters. Zeros fill a fixed one.
    pub fn text(
        &mut self,
        encoding: ArrayEncoding,
        character: Scalar,
        text: &str,
    ) -> Result<(), WireError> {
        let size = usize::from(character.bytes);
        if let Some(wide) = text.chars().find(|it| size == 1 && !it.is_ascii()) {
            return Err(WireError::NotAscii(wide));
        }
        let used = text.encode_utf16().count();
        let count = if let ArrayEncoding::Fixed(count) = encoding { count.max(used) } else { used };
        self.begin_array(encoding, size, count)?;
        for (bytes, unit) in
            self.space(size, count * size).chunks_exact_mut(size).zip(text.encode_utf16())
        {
            character.put(unit.into(), bytes);
        }
        if encoding == ArrayEncoding::NullTerminated { self.terminate(count, size) } else { Ok(()) }
    }

    /// Writes what follows a discriminant. The alternative holds something if it is `present`.
    pub fn alternative<E: From<WireError>>(
        &mut self,
        encoding: VariantEncoding,
        alignment: usize,
        present: bool,
        write: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if encoding == VariantEncoding::Plain {
            self.align(if present { alignment } else { 1 });
            return write(self);
        }
        self.space(4, 4);
        let length_at = self.out.len() - 4;
        let from = self.start + self.align(alignment);
        write(self)?;
        let length = length(self.out.len() - from)?;
        self.out[length_at..][..4].copy_from_slice(&length);
        Ok(())
    }
}

fn expect(expected: usize, found: usize) -> Result<(), WireError> {
    if expected == found { Ok(()) } else { Err(WireError::Length { expected, found }) }
}

fn length(length: usize) -> Result<[u8; 4], WireError> {
    i32::try_from(length).map(i32::to_be_bytes).map_err(|_| WireError::TooManyParts)
}
