//! The limits past which a file or a value is refused.

/// Bytes in one module, and in one encoded value.
pub const BYTES: usize = 64 << 20;
/// Levels of nesting: of XML elements, of `.fed` lists, and of data types.
pub const NESTING: usize = 100;
/// Elements and XML attributes in one module, prose apart.
pub const ELEMENTS: usize = 4_000_000;
/// Bytes in one name, and in a fully qualified class name.
pub const NAME: usize = 4096;
/// Attributes, parameters and their dimensions, counted again in each class that inherits them.
pub const MEMBERS: usize = 16_000_000;
/// Numbers, records and arrays that even the smallest value of a data type holds.
pub const PARTS: usize = 16 << 20;
/// Further definitions of one data type that differ from the first.
pub const REDEFINITIONS: usize = 256;
/// Warnings that a model keeps.
pub const WARNINGS: usize = 1000;
