//! Alignments and sizes, worked out once after merging.

use crate::handle::index;
use crate::types::*;
use crate::wire::Counter;
use crate::{DataTypeHandle, limits};

/// How the values of a data type lie in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// A value starts at a multiple of this.
    pub alignment: usize,
    /// The size of every value, if all have the same.
    pub size: Option<usize>,
    /// No value is smaller.
    pub min_size: usize,
    /// How the value is stored, if it is one number.
    pub scalar: Option<Scalar>,
    /// What a variant record pads to before its alternative.
    pub alternative_alignment: usize,
    /// A hash of the structure on the wire. Names and extensions do not change it.
    pub fingerprint: u64,
    /// The numbers, records and arrays in the default value.
    pub(crate) parts: usize,
}

/// Why values of a data type cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unusable {
    /// The type at fault: the type itself, or one that it holds.
    pub culprit: DataTypeHandle,
    /// What is wrong with the culprit, as the rest of a sentence.
    pub reason: &'static str,
}

impl Kind {
    /// The types that the definition refers to.
    pub(crate) fn references(&self) -> Vec<DataTypeHandle> {
        match self {
            Kind::Undefined | Kind::Basic { .. } | Kind::Unsupported { .. } => Vec::new(),
            Kind::Simple { representation, .. }
            | Kind::Enumerated(Enumerated { representation, .. }) => vec![*representation],
            Kind::Array(array) => vec![array.element],
            Kind::Record(fields) => fields.iter().map(|field| field.data_type).collect(),
            Kind::Variant(variant) => {
                let alternatives = variant.alternatives.iter().filter_map(|it| it.data_type);
                alternatives.chain([variant.discriminant.data_type]).collect()
            }
        }
    }
}

impl Enumerated {
    /// The representation, or its twin of the other sign if only that holds the enumerators.
    /// Modules do list 40000 under a signed 16-bit type, and mean those bits.
    fn holder(&self, declared: Scalar) -> Scalar {
        let holds = |scalar: &Scalar| {
            let (least, most) = scalar.range();
            self.enumerators.iter().all(|it| (least..=most).contains(&it.value))
        };
        let twins = [declared.number, Number::Unsigned, Number::Signed]
            .map(|number| Scalar { number, ..declared });
        twins.into_iter().find(holds).unwrap_or(declared)
    }
}

impl DataTypes {
    /// Lays every type out. Fails with a type that contains itself or nests too deeply.
    pub(crate) fn lay_out(&mut self) -> Result<(), (DataTypeHandle, String)> {
        let mut depths = vec![0; self.table.len()];
        let mut path = Vec::new();
        for handle in 1..=self.table.len() as u32 {
            self.visit(DataTypeHandle(handle), &mut path, &mut depths)?;
        }
        Ok(())
    }

    /// Lays a type out after those that it holds, and gives its depth.
    fn visit(
        &mut self,
        handle: DataTypeHandle,
        path: &mut Vec<DataTypeHandle>,
        depths: &mut [usize],
    ) -> Result<usize, (DataTypeHandle, String)> {
        if depths[index(handle.0)] > 0 {
            return Ok(depths[index(handle.0)]);
        }
        if let Some(start) = path.iter().position(|outer| *outer == handle) {
            let cycle: Vec<_> = path[start..].iter().map(|it| self[*it].name.as_str()).collect();
            return Err((handle, format!("is recursive: {} > {}", cycle.join(" > "), cycle[0])));
        }
        let too_deep =
            |it| Err((it, format!("nests deeper than the limit of {}", limits::NESTING)));
        if path.len() == limits::NESTING {
            return too_deep(path[0]);
        }
        path.push(handle);
        let mut depth = 1;
        for inner in self[handle].kind.references() {
            depth = depth.max(self.visit(inner, path, depths)? + 1);
        }
        path.pop();
        if depth > limits::NESTING {
            return too_deep(handle);
        }
        depths[index(handle.0)] = depth;
        self.get_mut(handle).layout = self.layout_of(handle);
        Ok(depth)
    }

    fn layout_of(&self, handle: DataTypeHandle) -> Result<Layout, Unusable> {
        let unusable = |reason| Err(Unusable { culprit: handle, reason });
        let is_integer = |it: Layout| it.scalar.is_some_and(|it| it.number != Number::Float);
        let layout = match &self[handle].kind {
            Kind::Undefined => return unusable("is not defined"),
            Kind::Unsupported { .. } => return unusable("has an encoding that is not supported"),
            Kind::Basic { scalar: None, .. } => {
                return unusable("is not 8, 16, 32 or 64 bits long");
            }
            Kind::Basic { scalar: Some(scalar), .. } => {
                let size = usize::from(scalar.bytes);
                Layout { scalar: Some(*scalar), ..Layout::new(size, size, true, 1) }
            }
            Kind::Simple { representation, .. } => {
                let layout = self[*representation].layout?;
                if self[handle].is_character() && !is_integer(layout) {
                    return unusable("is not represented by an integer");
                }
                layout
            }
            Kind::Enumerated(enumerated) => match self[enumerated.representation].layout? {
                layout if is_integer(layout) => {
                    Layout { scalar: layout.scalar.map(|it| enumerated.holder(it)), ..layout }
                }
                _ => return unusable("is not represented by an integer"),
            },
            Kind::Array(array) => {
                let element = self[array.element].layout?;
                if array.encoding == ArrayEncoding::NullTerminated && !is_integer(element) {
                    return unusable("is null-terminated, and its elements are not integers");
                }
                Layout::array(element, array.encoding)
            }
            Kind::Record(fields) => {
                let mut record = Layout::new(1, 0, true, 1);
                for field in fields {
                    record.append(self[field.data_type].layout?);
                }
                record
            }
            Kind::Variant(variant) => {
                let discriminant = self[variant.discriminant.data_type].layout?;
                if !is_integer(discriminant) {
                    return unusable("has a discriminant that is not an integer");
                }
                let (mut inner, mut parts) = (1, 0);
                for alternative in variant.alternatives.iter().filter_map(|it| it.data_type) {
                    let layout = self[alternative].layout?;
                    (inner, parts) = (inner.max(layout.alignment), parts.max(layout.parts));
                }
                let (inner, outer) = match variant.encoding {
                    VariantEncoding::Plain => (inner, inner),
                    VariantEncoding::Extended => (inner, inner.max(4)),
                    VariantEncoding::Extendable => (8, 8),
                };
                let alignment = outer.max(discriminant.alignment);
                let layout = Layout::new(alignment, discriminant.min_size, false, parts + 2);
                Layout { alternative_alignment: inner, ..layout }
            }
        };
        if layout.min_size > limits::BYTES || layout.parts > limits::PARTS {
            return unusable("exceeds the limit on the size of a value");
        }
        Ok(Layout { fingerprint: self.fingerprint(&self[handle].kind), ..layout })
    }

    fn fingerprint(&self, kind: &Kind) -> u64 {
        let of = |it: DataTypeHandle| self[it].layout.map_or(0, |it| it.fingerprint);
        // FNV-1a over words, because generated code stores the result.
        let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x100_0000_01b3);
        let text = |text: &str| text.bytes().map(u64::from).fold(0xcbf2_9ce4_8422_2325, mix);
        match kind {
            Kind::Basic { scalar: Some(it), .. } => {
                [it.number as u64, it.bytes.into(), it.big_endian.into()].into_iter().fold(1, mix)
            }
            Kind::Array(array) => {
                let count =
                    if let ArrayEncoding::Fixed(count) = array.encoding { count } else { 0 };
                mix(mix(text(array.encoding.name()), count as u64), of(array.element))
            }
            Kind::Record(fields) => fields.iter().map(|it| of(it.data_type)).fold(2, mix),
            Kind::Variant(it) if it.encoding == VariantEncoding::Extendable => {
                mix(3, of(it.discriminant.data_type))
            }
            Kind::Variant(it) => {
                kind.references().into_iter().map(of).fold(text(it.encoding.name()), mix)
            }
            _ => kind.references().into_iter().map(of).sum(),
        }
    }

    /// Where each field of a record starts, as long as that is the same in all values.
    pub fn offsets(&self, fields: &[Field]) -> impl Iterator<Item = Option<usize>> {
        fields.iter().scan(Some(0usize), |end, field| {
            let layout = self[field.data_type].layout.ok();
            let start = end.zip(layout).map(|(end, it)| end.next_multiple_of(it.alignment));
            *end = start.zip(layout.and_then(|it| it.size)).map(|(start, size)| start + size);
            Some(start)
        })
    }

    /// Where the alternatives of a variant record start.
    pub fn alternative_offset(&self, handle: DataTypeHandle) -> Option<usize> {
        let (Kind::Variant(variant), Ok(layout)) = (&self[handle].kind, self[handle].layout) else {
            return None;
        };
        let header = match variant.encoding {
            VariantEncoding::Plain => layout.min_size,
            _ => layout.min_size.next_multiple_of(4) + 4,
        };
        Some(header.next_multiple_of(layout.alternative_alignment))
    }

    /// How the lengthless array at `fields[at]` is counted, if an earlier field counts it.
    ///
    /// RPR says so only in prose, so the fields are known by name.
    pub(crate) fn counter(&self, fields: &[Field], at: usize) -> Option<Counter> {
        let (name, squared) = match &*fields[at].name {
            "EntityAppearance" => ("NumberOfAppearanceRecords", false),
            "Coefficients" => ("Order", true),
            _ => return None,
        };
        let Kind::Array(Array { encoding: ArrayEncoding::Lengthless, .. }) =
            self[fields[at].data_type].kind
        else {
            return None;
        };
        let (field, offset) =
            fields[..at].iter().zip(self.offsets(fields)).find(|(it, _)| &*it.name == name)?;
        Some(Counter {
            offset: offset?,
            scalar: self[field.data_type].layout.ok()?.scalar?,
            squared,
        })
    }
}

impl Layout {
    fn new(alignment: usize, min_size: usize, fixed: bool, parts: usize) -> Self {
        let size = fixed.then_some(min_size);
        Self {
            alignment,
            size,
            min_size,
            scalar: None,
            alternative_alignment: 1,
            fingerprint: 0,
            parts,
        }
    }

    /// The least distance from one element of an array to the next.
    pub fn stride(&self) -> usize {
        self.min_size.next_multiple_of(self.alignment)
    }

    fn array(element: Self, encoding: ArrayEncoding) -> Self {
        match encoding {
            ArrayEncoding::Fixed(0) => Self::new(element.alignment, 0, true, 1),
            ArrayEncoding::Fixed(count) => {
                let size =
                    element.stride().saturating_mul(count - 1).saturating_add(element.min_size);
                let parts = element.parts.saturating_mul(count).saturating_add(1);
                Self::new(element.alignment, size, element.size.is_some(), parts)
            }
            ArrayEncoding::Variable => Self::new(element.alignment.max(4), 4, false, 1),
            ArrayEncoding::Lengthless | ArrayEncoding::Unpadded => {
                Self::new(element.alignment, 0, false, 1)
            }
            ArrayEncoding::NullTerminated => {
                Self::new(element.alignment, element.min_size, false, 1)
            }
            ArrayEncoding::Padding(_) => Self::new(1, 0, false, 1),
        }
    }

    fn append(&mut self, field: Self) {
        self.alignment = self.alignment.max(field.alignment);
        self.min_size = self.min_size.next_multiple_of(field.alignment) + field.min_size;
        self.size = self.size.and(field.size).and(Some(self.min_size));
        self.parts += field.parts;
    }
}
