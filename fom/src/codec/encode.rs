//! From values of the caller's own kind to bytes.

use super::{Codec, CodecError};
use crate::types::*;
use crate::wire::Writer;
use crate::{DataTypeHandle, NameError};
use std::borrow::Cow;

/// A value of the caller's own kind, such as a Python object, that shows one level at a time.
pub trait Input: Sized {
    /// The outermost level.
    fn plain(&self) -> Plain<'_, Self>;
}

/// One level of an [`Input`].
pub enum Plain<'a, I> {
    /// For `HLAboolean` and types like it.
    Boolean(bool),
    /// For any number, enumerator or character.
    Integer(i128),
    /// For a float, or for an integer if it is whole.
    Float(f64),
    /// For an enumerator, a character or an array of characters.
    Text(Cow<'a, str>),
    /// For an array of octets.
    Bytes(Cow<'a, [u8]>),
    /// For any array.
    List(Vec<I>),
    /// For a fixed or variant record.
    Record(Vec<(Cow<'a, str>, I)>),
    /// Something that no type takes, by the name that an error should give it.
    Other(Cow<'a, str>),
}

impl<I> Plain<'_, I> {
    fn unexpected(&self, expected: &str) -> CodecError {
        let found = match self {
            Self::Boolean(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => value.to_string(),
            Self::Text(text) => format!("{text:.40?}"),
            Self::Bytes(_) => "bytes".into(),
            Self::List(_) => "a list".into(),
            Self::Record(_) => "an object".into(),
            Self::Other(name) => name.to_string(),
        };
        CodecError::new(format!("expected {expected}, found {found}"))
    }
}

impl Codec {
    /// Appends the encoding of a value to `out`, or on an error nothing.
    pub fn encode_into(&self, value: impl Input, out: &mut Vec<u8>) -> Result<(), CodecError> {
        Writer::whole(out, |writer| self.types.encode(self.handle, &value, writer))
            .map_err(|error| error.within(&self.data_type().name))
    }

    /// The encoding of a value, such as a `&serde_json::Value`.
    pub fn encode(&self, value: impl Input) -> Result<Vec<u8>, CodecError> {
        let mut out = Vec::with_capacity(self.layout().min_size);
        self.encode_into(value, &mut out).map(|()| out)
    }
}

impl Field {
    /// Whether a value may leave the field out, because it only fills space.
    pub(super) fn is_filler(&self) -> bool {
        self.name.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("padding"))
    }
}

/// The value under `name`, which is likely to be the one at `hint`.
fn entry<'a, I>(entries: &'a [(Cow<str>, I)], name: &str, hint: usize) -> Option<&'a I> {
    entries
        .get(hint)
        .into_iter()
        .chain(entries)
        .find(|(key, _)| key == name)
        .map(|(_, value)| value)
}

fn refuse_unknown<'a, I>(
    entries: &[(Cow<str>, I)],
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), NameError> {
    let mut in_order = known.clone();
    let mut is_known =
        |key: &str| in_order.next() == Some(key) || known.clone().any(|name| name == key);
    match entries.iter().find(|(key, _)| !is_known(key)) {
        Some((key, _)) => Err(NameError::unknown("the record", "field", key, known)),
        None => Ok(()),
    }
}

impl DataTypes {
    fn encode<I: Input>(
        &self,
        handle: DataTypeHandle,
        value: &I,
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let layout = self.layout(handle);
        let start = writer.align(layout.alignment);
        match (&self.underlying(handle).kind, value.plain()) {
            (Kind::Array(array), plain) => self.encode_array(array, array.encoding, plain, writer),
            (Kind::Record(fields), Plain::Record(entries)) => {
                self.encode_record(fields, &entries, start, writer)
            }
            (Kind::Variant(variant), Plain::Record(entries)) => {
                self.encode_variant(variant, layout, &entries, writer)
            }
            (Kind::Record(_) | Kind::Variant(_), other) => Err(other.unexpected("an object")),
            (_, plain) => {
                self.bits(handle, plain).map(|bits| writer.scalar(self.scalar(handle), bits))
            }
        }
    }

    fn bits<I>(&self, handle: DataTypeHandle, plain: Plain<I>) -> Result<u64, CodecError> {
        let (data_type, scalar) = (self.underlying(handle), self.scalar(handle));
        let is_float = scalar.number == Number::Float;
        let bits = match (&data_type.kind, &plain) {
            (_, Plain::Integer(value)) => scalar.integer_bits(*value),
            // Above 2^53 a float no longer says which integer was meant.
            (_, Plain::Float(value))
                if is_float || (value.fract() == 0.0 && value.abs() <= 2f64.powi(53)) =>
            {
                scalar.float_bits(*value)
            }
            (_, Plain::Text(text))
                if is_float && matches!(&**text, "NaN" | "Infinity" | "-Infinity") =>
            {
                scalar.float_bits(text.parse().unwrap_or(f64::NAN))
            }
            (Kind::Enumerated(it), Plain::Boolean(value)) if it.is_boolean() => Ok((*value).into()),
            (Kind::Enumerated(it), Plain::Text(name)) => {
                let known = it.enumerators.iter().map(|it| &*it.name);
                let unknown = || NameError::unknown(&data_type.name, "enumerator", name, known);
                scalar.integer_bits(it.value(name).ok_or_else(unknown)?)
            }
            (Kind::Enumerated(_), _) => return Err(plain.unexpected("an enumerator")),
            (Kind::Simple { .. }, Plain::Text(text))
                if text.chars().count() == 1 && (scalar.bytes > 1 || text.is_ascii()) =>
            {
                scalar.integer_bits(text.chars().map(|it| i128::from(u32::from(it))).sum())
            }
            (Kind::Simple { .. }, _) => {
                return Err(plain.unexpected(&format!("one {}", data_type.name)));
            }
            _ => return Err(plain.unexpected(if is_float { "a number" } else { "an integer" })),
        };
        Ok(bits?)
    }

    fn encode_array<I: Input>(
        &self,
        array: &Array,
        encoding: ArrayEncoding,
        plain: Plain<I>,
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let element = self.layout(array.element);
        if let ArrayEncoding::Padding(alignment) = encoding {
            writer.align(alignment);
            return Ok(());
        }
        let count = match plain {
            Plain::Text(text) if self.is_text(array) => {
                return Ok(writer.text(encoding, self.scalar(array.element), &text)?);
            }
            Plain::Bytes(bytes) if element.scalar.is_some_and(|it| it.bytes == 1) => {
                writer.begin_array(encoding, 1, bytes.len())?;
                writer.bytes(1, &bytes);
                bytes.len()
            }
            Plain::List(values) => {
                writer.begin_array(encoding, element.alignment, values.len())?;
                for (at, value) in values.iter().enumerate() {
                    let write = |writer: &mut Writer| self.encode(array.element, value, writer);
                    let written = if encoding == ArrayEncoding::Unpadded {
                        writer.rebased(write)
                    } else {
                        write(writer)
                    };
                    written.map_err(|error| error.within(format_args!("[{at}]")))?;
                }
                values.len()
            }
            other => {
                return Err(other.unexpected(if self.is_text(array) {
                    "a string"
                } else {
                    "a list"
                }));
            }
        };
        if encoding == ArrayEncoding::NullTerminated {
            writer.terminate(count, element.min_size)?;
        }
        Ok(())
    }

    fn encode_record<I: Input>(
        &self,
        fields: &[Field],
        entries: &[(Cow<str>, I)],
        start: usize,
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        refuse_unknown(entries, fields.iter().map(|it| &*it.name))?;
        for (at, field) in fields.iter().enumerate() {
            let written = match (
                entry(entries, &field.name, at),
                self.counter(fields, at),
                &self[field.data_type].kind,
            ) {
                (Some(value), Some(counter), Kind::Array(array)) => {
                    let encoding = ArrayEncoding::Fixed(writer.counted(start, counter));
                    self.encode_array(array, encoding, value.plain(), writer)
                }
                (Some(value), ..) => self.encode(field.data_type, value, writer),
                (None, ..) if field.is_filler() || self.is_padding(field) => {
                    self.zero(field.data_type, &[], writer)
                }
                (None, ..) => Err(CodecError::new("this field is missing")),
            };
            written.map_err(|error| error.within(format_args!(".{}", field.name)))?;
        }
        Ok(())
    }

    fn encode_variant<I: Input>(
        &self,
        variant: &Variant,
        layout: &Layout,
        entries: &[(Cow<str>, I)],
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let Field { name: key, data_type } = &variant.discriminant;
        let scalar = self.scalar(*data_type);
        refuse_unknown(
            entries,
            [&**key].into_iter().chain(variant.alternatives.iter().map(|it| &*it.name)),
        )?;
        let bits = match entry(entries, key, 0) {
            Some(value) => self.bits(*data_type, value.plain()),
            // An alternative that only one value selects implies it.
            None => {
                match variant.alternatives.iter().find(|it| entry(entries, &it.name, 0).is_some()) {
                    Some(only) if only.values.len() == 1 => {
                        Ok(scalar.integer_bits(only.values[0])?)
                    }
                    _ => Err(CodecError::new("this field is missing")),
                }
            }
        };
        let bits = bits.map_err(|error| error.within(format_args!(".{key}")))?;
        let bytes = writer.space(layout.alignment, scalar.bytes.into());
        scalar.put(bits, bytes);
        let selected = variant.content(scalar.integer(bytes));
        let expected = selected.map(|(name, _)| name);
        if let Some((other, _)) =
            entries.iter().find(|(name, _)| **name != **key && Some(&**name) != expected)
        {
            return Err(CodecError::new(format!(
                "{key} selects {}, not {other}",
                expected.unwrap_or("no alternative")
            )));
        }
        writer.alternative(
            variant.encoding,
            layout.alternative_alignment,
            selected.is_some(),
            |writer| {
                let Some((name, handle)) = selected else { return Ok(()) };
                let value =
                    entry(entries, name, 1).ok_or_else(|| CodecError::new("this field is missing"));
                value
                    .and_then(|it| self.encode(handle, it, writer))
                    .map_err(|error| error.within(format_args!(".{name}")))
            },
        )
    }
}
