//! Default values, for an accessor to write into.

use super::accessor::{Step, parse};
use super::{Codec, CodecError};
use crate::DataTypeHandle;
use crate::types::*;
use crate::wire::Writer;

impl Codec {
    /// The encoding of the default value: zeros, empty arrays, and the first alternative of a
    /// variant record. An enumerated type without a 0 has its first enumerator.
    pub fn zero(&self) -> Result<Vec<u8>, CodecError> {
        self.zero_with(&[])
    }

    /// As [`Codec::zero`], with the alternatives and the elements that these paths lead through.
    pub fn zero_with(&self, paths: &[&str]) -> Result<Vec<u8>, CodecError> {
        paths.iter().try_for_each(|path| self.accessor(path).map(drop))?;
        let paths = paths.iter().map(|path| parse(path)).collect::<Result<Vec<_>, _>>()?;
        let paths: Vec<_> = paths.iter().map(Vec::as_slice).collect();
        let mut out = Vec::new();
        Writer::whole(&mut out, |writer| self.types.zero(self.handle, &paths, writer))
            .map_err(|error| error.within(&self.data_type().name))?;
        Ok(out)
    }
}

/// The rest of each path that starts with `step`.
fn after<'a>(paths: &[&'a [Step<'a>]], step: Step) -> Vec<&'a [Step<'a>]> {
    paths.iter().filter(|path| path.first() == Some(&step)).map(|path| &path[1..]).collect()
}

impl DataTypes {
    pub(super) fn zero<'a>(
        &self,
        handle: DataTypeHandle,
        paths: &[&'a [Step<'a>]],
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let layout = self.layout(handle);
        let start = writer.align(layout.alignment);
        match &self.underlying(handle).kind {
            Kind::Array(array) => self.zero_array(array, array.encoding, paths, writer)?,
            Kind::Record(fields) => {
                for (at, field) in fields.iter().enumerate() {
                    let paths = after(paths, Step::Field(&field.name));
                    match (self.counter(fields, at), &self[field.data_type].kind) {
                        (Some(counter), Kind::Array(array)) => {
                            let encoding = ArrayEncoding::Fixed(writer.counted(start, counter));
                            self.zero_array(array, encoding, &paths, writer)?;
                        }
                        _ => self.zero(field.data_type, &paths, writer)?,
                    }
                }
            }
            Kind::Variant(variant) => self.zero_variant(variant, layout, paths, writer)?,
            Kind::Enumerated(it) => writer.scalar(self.scalar(handle), it.default_value() as u64),
            _ => writer.scalar(self.scalar(handle), 0),
        }
        Ok(())
    }

    fn zero_array<'a>(
        &self,
        array: &Array,
        encoding: ArrayEncoding,
        paths: &[&'a [Step<'a>]],
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let element = self.layout(array.element);
        let reach =
            |path: &&[Step]| if let Some(Step::Index(at)) = path.first() { at + 1 } else { 0 };
        let needed = paths.iter().map(reach).max().unwrap_or(0);
        let count = match encoding {
            ArrayEncoding::Fixed(count) => count.max(needed),
            ArrayEncoding::Padding(alignment) => {
                writer.align(alignment);
                return Ok(());
            }
            _ => needed,
        };
        if count.saturating_mul(element.parts) > crate::limits::PARTS {
            return Err(crate::wire::WireError::TooManyParts.into());
        }
        writer.begin_array(encoding, element.alignment, count)?;
        (0..count)
            .try_for_each(|at| self.zero(array.element, &after(paths, Step::Index(at)), writer))?;
        if encoding == ArrayEncoding::NullTerminated {
            writer.terminate(count, element.min_size)?;
        }
        Ok(())
    }

    fn zero_variant<'a>(
        &self,
        variant: &Variant,
        layout: &Layout,
        paths: &[&'a [Step<'a>]],
        writer: &mut Writer,
    ) -> Result<(), CodecError> {
        let inward =
            paths.iter().filter(|path| **path != [Step::Field(&variant.discriminant.name)]);
        let inward: Vec<_> = inward.copied().collect();
        let choice = (0..variant.alternatives.len()).find_map(|at| {
            let inner = inward.iter().map(|path| self.through(variant, at, path));
            Some((variant.selector(at)?, inner.collect::<Option<Vec<_>>>()?))
        });
        if choice.is_none() && !inward.is_empty() {
            return Err(CodecError::new(format!(
                "no one value of {} selects all of these fields",
                variant.discriminant.name
            )));
        }
        let (value, inner) = choice.unwrap_or_default();
        writer.scalar(self.scalar(variant.discriminant.data_type), value as u64);
        let selected = variant.content(value);
        writer.alternative(
            variant.encoding,
            layout.alternative_alignment,
            selected.is_some(),
            |writer| selected.map_or(Ok(()), |(_, handle)| self.zero(handle, &inner, writer)),
        )
    }
}
