//! From bytes to values of the caller's own kind.

use super::{Codec, CodecError};
use crate::types::*;
use crate::wire::{Reader, Text, WireError};
use crate::{DataTypeHandle, limits};

/// Makes the caller's own values, such as Python objects, from the parts that are decoded.
pub trait Builder {
    /// Any value. A builder that can fail makes this a `Result`.
    type Value;
    /// A record that is not complete yet.
    type Record;

    /// An integer, or a value that an enumerated type has no name for.
    fn integer(&mut self, value: i128) -> Self::Value;
    /// A 64-bit float.
    fn float(&mut self, value: f64) -> Self::Value;
    /// A 32-bit float.
    fn float32(&mut self, value: f32) -> Self::Value {
        self.float(value.into())
    }
    /// An enumerator.
    fn enumerator(&mut self, name: &str) -> Self::Value;
    /// An enumerator of `HLAboolean` or a type like it.
    fn boolean(&mut self, _value: bool, name: &str) -> Self::Value {
        self.enumerator(name)
    }
    /// A character or an array of them. `String::from` converts it.
    fn text(&mut self, text: Text) -> Self::Value;
    /// An array of octets.
    fn bytes(&mut self, bytes: &[u8]) -> Self::Value;
    /// Any other array.
    fn list(&mut self, elements: Vec<Self::Value>) -> Self::Value;
    /// Starts a fixed or variant record.
    fn record(&mut self) -> Self::Record;
    /// Adds a field, a discriminant or an alternative.
    fn field(&mut self, record: &mut Self::Record, name: &str, value: Self::Value);
    /// Completes a record.
    fn finish(&mut self, record: Self::Record) -> Self::Value;
}

impl Codec {
    /// Decodes one whole value with a builder.
    pub fn decode_with<B: Builder>(
        &self,
        bytes: &[u8],
        builder: &mut B,
    ) -> Result<B::Value, CodecError> {
        let read = |reader: &mut Reader| {
            Decoder::new(&self.types, builder, bytes.len()).value(self.handle, reader)
        };
        Reader::whole(bytes, self.layout().alignment, read)
            .map_err(|cause| CodecError::new(cause).within(&self.data_type().name))
    }

    /// Checks, without allocating, that the bytes are one whole value.
    pub fn validate(&self, bytes: &[u8]) -> Result<(), WireError> {
        let read = |reader: &mut Reader| {
            Decoder::new(&self.types, &mut Skip, bytes.len()).value(self.handle, reader)
        };
        Reader::whole(bytes, self.layout().alignment, read)
    }
}

/// Builds nothing, so decoding with it only moves the reader.
pub(super) struct Skip;

impl Builder for Skip {
    type Value = ();
    type Record = ();

    fn integer(&mut self, _: i128) {}
    fn float(&mut self, _: f64) {}
    fn enumerator(&mut self, _: &str) {}
    fn text(&mut self, _: Text) {}
    fn bytes(&mut self, _: &[u8]) {}
    fn list(&mut self, _: Vec<()>) {}
    fn record(&mut self) {}
    fn field(&mut self, (): &mut (), _: &str, (): ()) {}
    fn finish(&mut self, (): ()) {}
}

pub(super) struct Decoder<'a, B> {
    types: &'a DataTypes,
    builder: &'a mut B,
    /// The parts that may still be made. Empty records cost memory that no byte pays for.
    room: usize,
}

impl<'a, B: Builder> Decoder<'a, B> {
    pub fn new(types: &'a DataTypes, builder: &'a mut B, size: usize) -> Self {
        Self {
            types,
            builder,
            room: limits::PARTS.min(65_536 + size.saturating_mul(limits::NESTING)),
        }
    }

    fn spend(&mut self, parts: usize) -> Result<(), WireError> {
        self.room = self.room.checked_sub(parts).ok_or(WireError::TooManyParts)?;
        Ok(())
    }

    pub fn value(
        &mut self,
        handle: DataTypeHandle,
        reader: &mut Reader,
    ) -> Result<B::Value, WireError> {
        self.spend(1)?;
        let data_type = self.types.underlying(handle);
        let layout = self.types.layout(handle);
        let start = reader.align(layout.alignment);
        match &data_type.kind {
            Kind::Array(array) => self.array(array, array.encoding, reader),
            Kind::Record(fields) => {
                let mut record = self.builder.record();
                for (at, field) in fields.iter().enumerate() {
                    let value = self.field(fields, at, start, reader)?;
                    if !self.types.is_padding(field) {
                        self.builder.field(&mut record, &field.name, value);
                    }
                }
                Ok(self.builder.finish(record))
            }
            Kind::Variant(variant) => self.variant(variant, layout, reader),
            _ => Ok(self.number(data_type, reader.scalar(self.types.scalar(handle))?)),
        }
    }

    /// One field of the record that began at `start`.
    pub fn field(
        &mut self,
        fields: &[Field],
        at: usize,
        start: usize,
        reader: &mut Reader,
    ) -> Result<B::Value, WireError> {
        let handle = fields[at].data_type;
        match (self.types.counter(fields, at), &self.types[handle].kind) {
            (Some(counter), Kind::Array(array)) => {
                let element = self.types.layout(array.element);
                reader.align(element.alignment);
                let count = reader.counted(start, counter, element.min_size)?;
                self.array(array, ArrayEncoding::Fixed(count), reader)
            }
            _ => self.value(handle, reader),
        }
    }

    fn number(&mut self, data_type: &DataType, bytes: &[u8]) -> B::Value {
        let scalar = self.types.scalar(data_type.handle);
        match (&data_type.kind, scalar.number) {
            (Kind::Simple { .. }, _) => self.builder.text(Text(bytes, scalar)),
            (Kind::Enumerated(enumerated), _) => {
                let value = scalar.integer(bytes);
                match enumerated.name(value) {
                    Some(name) if enumerated.is_boolean() => self.builder.boolean(value == 1, name),
                    Some(name) => self.builder.enumerator(name),
                    None => self.builder.integer(value),
                }
            }
            (_, Number::Float) if scalar.bytes == 4 => {
                self.builder.float32(scalar.float(bytes) as f32)
            }
            (_, Number::Float) => self.builder.float(scalar.float(bytes)),
            _ => self.builder.integer(scalar.integer(bytes)),
        }
    }

    fn array(
        &mut self,
        array: &Array,
        encoding: ArrayEncoding,
        reader: &mut Reader,
    ) -> Result<B::Value, WireError> {
        let (element, layout) =
            (self.types.underlying(array.element), self.types.layout(array.element));
        if let Some(scalar) = layout.scalar {
            if self.types.is_text(array) {
                return Ok(self.builder.text(reader.text(encoding, scalar)?));
            }
            let bytes = reader.numbers(encoding, layout.min_size)?;
            if scalar.bytes == 1
                && scalar.number == Number::Unsigned
                && matches!(element.kind, Kind::Basic { .. })
            {
                return Ok(self.builder.bytes(bytes));
            }
            self.spend(bytes.len() / layout.min_size)?;
            let numbers =
                bytes.chunks_exact(layout.min_size).map(|it| self.number(element, it)).collect();
            return Ok(self.builder.list(numbers));
        }
        let mut elements = Vec::new();
        let mut next =
            |reader: &mut Reader| self.value(array.element, reader).map(|it| elements.push(it));
        match encoding {
            ArrayEncoding::Fixed(count) => (0..count).try_for_each(|_| next(reader))?,
            ArrayEncoding::Variable => (0..reader.count(layout.alignment, layout.min_size)?)
                .try_for_each(|_| next(reader))?,
            ArrayEncoding::Padding(alignment) => _ = reader.align(alignment),
            ArrayEncoding::Unpadded => reader.until_end(1, |reader| reader.rebased(&mut next))?,
            _ => reader.until_end(layout.alignment, next)?,
        }
        Ok(self.builder.list(elements))
    }

    fn variant(
        &mut self,
        variant: &Variant,
        layout: &Layout,
        reader: &mut Reader,
    ) -> Result<B::Value, WireError> {
        let scalar = self.types.scalar(variant.discriminant.data_type);
        let bytes = reader.scalar(scalar)?;
        let discriminant =
            self.number(self.types.underlying(variant.discriminant.data_type), bytes);
        let mut record = self.builder.record();
        self.builder.field(&mut record, &variant.discriminant.name, discriminant);
        let selected = variant.content(scalar.integer(bytes));
        let outer =
            reader.enter(variant.encoding, layout.alternative_alignment, selected.is_some())?;
        if let Some((name, handle)) = selected {
            let value = self.value(handle, reader)?;
            self.builder.field(&mut record, name, value);
        }
        reader.leave(outer);
        Ok(self.builder.finish(record))
    }
}
