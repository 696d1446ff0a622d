//! The data type tables.

mod definition;
mod layout;

use crate::DataTypeHandle;
use crate::handle::index;
use crate::model::{Origin, Table};

pub use definition::*;
pub use layout::{Layout, Unusable};

/// Every data type that the modules define or refer to. Index it with a handle of the same model.
#[derive(Clone, Debug, Default)]
pub struct DataTypes {
    pub(crate) table: Table<DataType>,
}

impl DataTypes {
    /// All of them, by handle.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &DataType> {
        self.table.values()
    }

    /// The one with this handle.
    pub fn get(&self, handle: DataTypeHandle) -> Option<&DataType> {
        self.table.get_index(index(handle.0)).map(|(_, found)| found)
    }

    pub(crate) fn find(&self, name: &str) -> Option<DataTypeHandle> {
        self.table.get(name).map(|found| found.handle)
    }

    /// The handle for a name, which stays undefined until a module defines it.
    pub(crate) fn refer(&mut self, name: &str, origin: Origin) -> DataTypeHandle {
        self.find(name).unwrap_or_else(|| {
            let handle = DataTypeHandle(self.table.len() as u32 + 1);
            let layout = Err(Unusable { culprit: handle, reason: "is not defined" });
            let new = DataType {
                handle,
                name: name.into(),
                kind: Kind::Undefined,
                layout,
                origin,
                redefinitions: 0,
            };
            self.table.insert(name.into(), new);
            handle
        })
    }

    pub(crate) fn get_mut(&mut self, handle: DataTypeHandle) -> &mut DataType {
        &mut self.table[index(handle.0)]
    }

    /// The type behind any simple types that stand for it. A character type stands for itself.
    pub fn underlying(&self, handle: DataTypeHandle) -> &DataType {
        let mut found = &self[handle];
        while let Kind::Simple { representation, .. } = found.kind
            && !found.is_character()
        {
            found = &self[representation];
        }
        found
    }

    /// Whether an array is text: its elements are characters.
    pub fn is_text(&self, array: &Array) -> bool {
        self.underlying(array.element).is_character()
            && !matches!(array.encoding, ArrayEncoding::Padding(_))
    }

    /// Whether a field is one of RPR's padding arrays, which values leave out.
    pub fn is_padding(&self, field: &Field) -> bool {
        matches!(
            self[field.data_type].kind,
            Kind::Array(Array { encoding: ArrayEncoding::Padding(_), .. })
        )
    }

    /// A definition on one line.
    pub fn describe(&self, kind: &Kind) -> String {
        let name = |handle: DataTypeHandle| &self[handle].name;
        let braces = |parts: Vec<String>| format!("{{ {} }}", parts.join(", "));
        match kind {
            Kind::Undefined => "undefined".into(),
            Kind::Basic { scalar: Some(scalar), .. } => scalar.to_string(),
            Kind::Basic { bits, .. } => format!("{bits} bits"),
            Kind::Simple { representation, units } if units.is_empty() => {
                name(*representation).clone()
            }
            Kind::Simple { representation, units } => {
                format!("{} in {units}", name(*representation))
            }
            Kind::Enumerated(Enumerated { representation, enumerators }) => {
                format!("{} with {} enumerators", name(*representation), enumerators.len())
            }
            Kind::Array(Array { element, cardinality, encoding }) => {
                format!("{} of {}, cardinality {cardinality}", encoding.name(), name(*element))
            }
            Kind::Record(fields) => {
                let field = |field: &Field| format!("{}: {}", field.name, name(field.data_type));
                format!("HLAfixedRecord {}", braces(fields.iter().map(field).collect()))
            }
            Kind::Variant(variant) => {
                let alternative = |it: &Alternative| {
                    format!("{} => {}", it.enumerators, it.data_type.map_or("NA", |it| name(it)))
                };
                let alternatives = braces(variant.alternatives.iter().map(alternative).collect());
                format!(
                    "{} on {} {alternatives}",
                    variant.encoding.name(),
                    name(variant.discriminant.data_type)
                )
            }
            Kind::Unsupported { encoding } => format!("the encoding {encoding:?}"),
        }
    }
}

impl std::ops::Index<DataTypeHandle> for DataTypes {
    type Output = DataType;

    fn index(&self, handle: DataTypeHandle) -> &DataType {
        &self.table[index(handle.0)]
    }
}
