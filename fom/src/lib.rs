//! HLA object models: reading, merging and checking them, and encoding their data types.
//!
//! ```
//! use pacer_fom::{ObjectModel, Source};
//!
//! let xml = "<objectModel><dataTypes><fixedRecordDataTypes><fixedRecordData>
//!     <name>Pair</name><encoding>HLAfixedRecord</encoding>
//!     <field><name>A</name><dataType>HLAinteger16BE</dataType></field>
//!     <field><name>B</name><dataType>HLAoctet</dataType></field>
//!   </fixedRecordData></fixedRecordDataTypes></dataTypes></objectModel>";
//! let model = ObjectModel::load(&[Source::new("pair.xml", xml)])?; // or `read`, from files
//! let codec = model.codec_named("Pair")?;
//!
//! let mut bytes = codec.encode(&serde_json::json!({ "A": 1, "B": 2 }))?;
//! assert_eq!(bytes, [0, 1, 2]);
//! codec.accessor(".B")?.write(&mut bytes, 7.0)?;
//! assert_eq!(codec.decode(&bytes)?["B"], 7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod codec;
pub mod codegen;
mod error;
mod handle;
pub mod limits;
mod lookup;
mod merge;
mod model;
mod module;
mod read;
pub mod som;
mod source;
mod tables;
pub mod typed;
pub mod types;
pub mod wire;
mod write;

pub use codec::{Accessor, Builder, Codec, CodecError, ExactNumber, Input, Plain};
pub use error::{Error, ErrorKind, Warning};
pub use handle::*;
pub use lookup::{NameError, nearest};
pub use model::*;
pub use module::Module;
pub use source::Source;
pub use tables::*;

#[doc(hidden)]
pub use serde as __serde;
