//! What a module says about one data type.

use super::{Layout, Unusable};
use crate::DataTypeHandle;
use crate::model::Origin;
use std::fmt;

/// A data type or a basic data representation.
#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    /// Its handle.
    pub handle: DataTypeHandle,
    /// Its name.
    pub name: String,
    /// Its definition.
    pub kind: Kind,
    /// How its values lie in bytes, or why they cannot be encoded.
    pub layout: Result<Layout, Unusable>,
    pub(crate) origin: Origin,
    pub(crate) redefinitions: usize,
}

impl DataType {
    /// Whether it is one of the two standard character types, whose arrays are text.
    pub fn is_character(&self) -> bool {
        matches!(self.name.as_str(), "HLAASCIIchar" | "HLAunicodeChar")
            && matches!(self.kind, Kind::Simple { .. })
    }
}

/// The definition of a data type.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Some module refers to it, and none defines it.
    Undefined,
    /// A basic data representation.
    Basic {
        /// Its size.
        bits: u32,
        /// The number that it holds, if it has the size of one.
        scalar: Option<Scalar>,
    },
    /// A simple type, or a reference type of HLA 4.
    Simple {
        /// The type that encodes it.
        representation: DataTypeHandle,
        /// Its units, or nothing.
        units: Box<str>,
    },
    /// An enumerated type.
    Enumerated(Enumerated),
    /// An array.
    Array(Array),
    /// A fixed record.
    Record(Vec<Field>),
    /// A variant record.
    Variant(Variant),
    /// An array or record with an encoding that is neither the standard's nor RPR's.
    Unsupported {
        /// The encoding, as written.
        encoding: Box<str>,
    },
}

/// How one number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// The kind of number.
    pub number: Number,
    /// 1, 2, 4 or 8.
    pub bytes: u8,
    /// The byte order. A single byte counts as big-endian.
    pub big_endian: bool,
}

/// A kind of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// A two's complement integer.
    Signed,
    /// An unsigned integer, or plain octets.
    Unsigned,
    /// IEEE 754 binary floating point.
    Float,
}

impl Scalar {
    /// The Rust type that holds it, such as `u16`.
    pub fn rust_type(self) -> String {
        let letter = match self.number {
            Number::Signed => 'i',
            Number::Unsigned => 'u',
            Number::Float => 'f',
        };
        format!("{letter}{}", self.bytes * 8)
    }

    /// The least and the greatest value of an integer.
    pub fn range(self) -> (i128, i128) {
        let span = 1i128 << (self.bytes * 8);
        if self.number == Number::Signed { (-span / 2, span / 2 - 1) } else { (0, span - 1) }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match (self.bytes, self.big_endian) {
            (1, _) => "",
            (_, true) => " big-endian",
            (_, false) => " little-endian",
        };
        write!(f, "{}{order}", self.rust_type())
    }
}

/// An enumerated type.
#[derive(Clone, Debug, PartialEq)]
pub struct Enumerated {
    /// The type that encodes it.
    pub representation: DataTypeHandle,
    /// In the order written. An enumerator with several values appears once for each.
    pub enumerators: Vec<Enumerator>,
}

impl Enumerated {
    /// Whether it is false at 0 and true at 1, as `HLAboolean` and `RPRboolean` are.
    pub fn is_boolean(&self) -> bool {
        let says = |value, words: [&str; 2]| {
            self.name(value)
                .is_some_and(|name| words.iter().any(|it| it.eq_ignore_ascii_case(name)))
        };
        self.enumerators.len() == 2
            && says(0, ["HLAfalse", "false"])
            && says(1, ["HLAtrue", "true"])
    }

    /// 0 if that is an enumerator, or else the first one.
    pub fn default_value(&self) -> i128 {
        self.enumerators.first().filter(|_| self.name(0).is_none()).map_or(0, |it| it.value)
    }

    /// The value of the enumerator with this name.
    pub fn value(&self, name: &str) -> Option<i128> {
        self.enumerators.iter().find(|it| *it.name == *name).map(|it| it.value)
    }

    /// The name of the enumerator with this value.
    pub fn name(&self, value: i128) -> Option<&str> {
        self.enumerators.iter().find(|it| it.value == value).map(|it| &*it.name)
    }
}

/// A named value.
#[derive(Clone, Debug, PartialEq)]
pub struct Enumerator {
    /// Its name.
    pub name: Box<str>,
    /// Its value.
    pub value: i128,
}

/// An array type.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The type of its elements.
    pub element: DataTypeHandle,
    /// The cardinality, as written.
    pub cardinality: Box<str>,
    /// How its length is told.
    pub encoding: ArrayEncoding,
}

/// How an array's length is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayEncoding {
    /// Always this many elements: the product of the dimensions.
    Fixed(usize),
    /// A count comes first.
    Variable,
    /// It runs to the end of the value, unless an earlier field counts it.
    Lengthless,
    /// As `Lengthless`, and no padding comes between the elements (drafts of RPR 2).
    Unpadded,
    /// A zero element ends it.
    NullTerminated,
    /// Zero bytes up to the next multiple of this many.
    Padding(usize),
}

impl ArrayEncoding {
    /// Its name in a module.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed(_) => "HLAfixedArray",
            Self::Variable => "HLAvariableArray",
            Self::Lengthless => "RPRlengthlessArray",
            Self::Unpadded => "UnpaddedLengthlessVarArray",
            Self::NullTerminated => "RPRnullTerminatedArray",
            Self::Padding(4) => "RPRpaddingTo32Array",
            Self::Padding(_) => "RPRpaddingTo64Array",
        }
    }
}

/// A field of a fixed record, or a discriminant.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name.
    pub name: Box<str>,
    /// Its type.
    pub data_type: DataTypeHandle,
}

/// A variant record type.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// The field that selects the alternative.
    pub discriminant: Field,
    /// In the order written.
    pub alternatives: Vec<Alternative>,
    /// Whether a length comes before the alternative.
    pub encoding: VariantEncoding,
}

impl Variant {
    /// The name and type of what follows a value of the discriminant, if anything does.
    pub fn content(&self, value: i128) -> Option<(&str, DataTypeHandle)> {
        let alternative = &self.alternatives[self.select(value)?];
        Some((&alternative.name, alternative.data_type?))
    }

    /// A value of the discriminant that selects an alternative.
    pub fn selector(&self, alternative: usize) -> Option<i128> {
        let own = &self.alternatives[alternative];
        let unlisted = (0..256).filter(|_| own.is_other());
        own.values
            .iter()
            .copied()
            .chain(unlisted)
            .find(|value| self.select(*value) == Some(alternative))
    }

    /// The index of the alternative that a value of the discriminant selects.
    pub fn select(&self, value: i128) -> Option<usize> {
        let listed = self.alternatives.iter().position(|it| it.values.contains(&value));
        listed.or_else(|| self.alternatives.iter().position(Alternative::is_other))
    }
}

/// What lies between a discriminant and its alternative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariantEncoding {
    /// Padding.
    Plain,
    /// A length, and padding to 8 bytes (HLA 4).
    Extendable,
    /// A length (RPR).
    Extended,
}

impl VariantEncoding {
    /// Its name in a module.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "HLAvariantRecord",
            Self::Extendable => "HLAextendableVariantRecord",
            Self::Extended => "RPRextendedVariantRecord",
        }
    }
}

/// An alternative of a variant record.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    /// The enumerators and ranges that select it, as written, or `HLAother`.
    pub enumerators: Box<str>,
    /// The values of those enumerators.
    pub values: Vec<i128>,
    /// Its name.
    pub name: Box<str>,
    /// Its type, unless it holds nothing.
    pub data_type: Option<DataTypeHandle>,
}

impl Alternative {
    /// Whether it stands for every value that no other alternative lists.
    pub fn is_other(&self) -> bool {
        &*self.enumerators == "HLAother"
    }
}
