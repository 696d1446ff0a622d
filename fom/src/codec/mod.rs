//! Encoding and decoding by a data type that is known only at run time.

mod accessor;
mod decode;
mod encode;
mod json;
mod zero;

pub use accessor::{Accessor, ExactNumber};
pub use decode::Builder;
pub use encode::{Input, Plain};

use crate::error::printable;
use crate::types::{DataType, DataTypes, Layout, Scalar};
use crate::wire::WireError;
use crate::{DataTypeHandle, NameError, ObjectModel};
use std::{fmt, sync::Arc};

/// Why a value could not be encoded or decoded, or a path not followed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{cause}", if path.is_empty() { "" } else { ": " })]
pub struct CodecError {
    path: String,
    cause: String,
}

impl CodecError {
    fn new(cause: impl fmt::Display) -> Self {
        Self { path: String::new(), cause: printable(&cause.to_string()) }
    }

    /// Puts the error inside a field, an element or a type.
    fn within(mut self, step: impl fmt::Display) -> Self {
        self.path.insert_str(0, &step.to_string());
        self
    }
}

impl From<WireError> for CodecError {
    fn from(cause: WireError) -> Self {
        Self::new(cause)
    }
}

impl From<NameError> for CodecError {
    fn from(cause: NameError) -> Self {
        Self::new(cause)
    }
}

/// The encoding of one data type. It is cheap to clone, and does not borrow the model.
#[derive(Clone)]
pub struct Codec {
    types: Arc<DataTypes>,
    handle: DataTypeHandle,
}

impl ObjectModel {
    /// The codec of a data type. Fails if it, or a type in it, is undefined or cannot be encoded.
    pub fn codec(&self, handle: DataTypeHandle) -> Result<Codec, CodecError> {
        let unknown = || CodecError::new(format!("no data type has the handle {handle}"));
        let wanted = self.types.get(handle).ok_or_else(unknown)?;
        let Err(unusable) = wanted.layout else {
            return Ok(Codec { types: self.types.clone(), handle });
        };
        let culprit = &self.types[unusable.culprit];
        let place = self.place(culprit.origin);
        let error =
            CodecError::new(format!("data type {} {} ({place})", culprit.name, unusable.reason));
        Err(if culprit.handle == handle { error } else { error.within(&wanted.name) })
    }

    /// The codec of the data type with this name.
    pub fn codec_named(&self, name: &str) -> Result<Codec, CodecError> {
        self.codec(self.data_type_handle(name)?)
    }
}

impl Codec {
    /// The type that it encodes.
    pub fn data_type(&self) -> &DataType {
        &self.types[self.handle]
    }

    /// How its values lie in bytes.
    pub fn layout(&self) -> &Layout {
        self.types.layout(self.handle)
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Codec").field(&self.data_type().name).finish()
    }
}

impl DataTypes {
    /// The layout of a type that has one, as every type inside a [`Codec`] does.
    pub(crate) fn layout(&self, handle: DataTypeHandle) -> &Layout {
        self[handle].layout.as_ref().expect("the type was checked to be usable")
    }

    /// How a basic, enumerated or character type, or a discriminant, is stored.
    pub(crate) fn scalar(&self, handle: DataTypeHandle) -> Scalar {
        self.layout(handle).scalar.expect("the type was checked to be a number")
    }
}
