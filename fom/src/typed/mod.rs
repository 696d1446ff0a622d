//! What generated code implements, and what the RTI builds typed updates and interactions on.

mod encodings;

pub use crate::types::Number;
pub use crate::wire::{Counter, Reader, Scalar, VariantEncoding, WireError, Writer};
pub use encodings::*;

use crate::{AttributeHandle, DataTypeHandle, InteractionClassHandle, NameError};
use crate::{ObjectClassHandle, ObjectModel, ParameterHandle};

/// The handles of a generated class and of its members.
pub trait Handles: Copy {
    /// `ObjectClassHandle` or `InteractionClassHandle`.
    type Class: Copy;
    /// `AttributeHandle` or `ParameterHandle`.
    type Member: Copy + PartialEq;

    /// Looks the handles up. Fails if a name is missing, or a member now has another encoding.
    fn resolve(model: &ObjectModel) -> Result<Self, NameError>;
    /// The class.
    fn class(&self) -> Self::Class;
    /// The members, in the order of the struct's fields.
    fn members(&self) -> impl Iterator<Item = Self::Member>;
}

/// The handle type of a generated class's members.
pub type Member<C> = <<C as Class>::Handles as Handles>::Member;

/// A generated struct with a field for each attribute or parameter of a class.
pub trait Class: Default {
    /// The fully qualified name of the class.
    const NAME: &str;
    /// Its handles.
    type Handles: Handles;

    /// Writes the field at this index, if there is one.
    fn write_field(&self, index: usize, writer: &mut Writer) -> Result<(), WireError>;
    /// Replaces the field at this index, if there is one.
    fn read_field(&mut self, index: usize, bytes: &[u8], spare: &mut Self)
    -> Result<(), WireError>;

    /// Replaces what `out` holds with every field.
    #[inline]
    fn encode(
        &self,
        handles: &Self::Handles,
        out: &mut Values<Member<Self>>,
    ) -> Result<(), WireError> {
        self.encode_where(handles, out, |_| true)
    }

    /// Replaces what `out` holds with the fields whose handles are `wanted`.
    #[inline]
    fn encode_where(
        &self,
        handles: &Self::Handles,
        out: &mut Values<Member<Self>>,
        mut wanted: impl FnMut(Member<Self>) -> bool,
    ) -> Result<(), WireError> {
        out.bytes.clear();
        out.members.clear();
        for (index, member) in handles.members().enumerate().filter(|(_, member)| wanted(*member)) {
            let start = out.bytes.len();
            Writer::whole(&mut out.bytes, |writer| self.write_field(index, writer))?;
            out.members.push((member, start, out.bytes.len()));
        }
        Ok(())
    }

    /// Stores a received value, and says whether the struct has a field for it.
    /// On an error the field keeps its old value.
    ///
    /// The value is decoded in `spare`. Reuse one, and decoding stops allocating.
    #[inline]
    fn apply(
        &mut self,
        handles: &Self::Handles,
        member: Member<Self>,
        bytes: &[u8],
        spare: &mut Self,
    ) -> Result<bool, WireError> {
        let Some(index) = handles.members().position(|it| it == member) else { return Ok(false) };
        self.read_field(index, bytes, spare).map(|()| true)
    }
}

/// A generated object class.
pub trait Object:
    Class<Handles: Handles<Class = ObjectClassHandle, Member = AttributeHandle>>
{
}

/// A generated interaction class.
pub trait Interaction:
    Class<Handles: Handles<Class = InteractionClassHandle, Member = ParameterHandle>>
{
}

/// Encoded attributes or parameters. Reuse one, and encoding stops allocating.
#[derive(Clone, Debug)]
pub struct Values<H> {
    bytes: Vec<u8>,
    members: Vec<(H, usize, usize)>,
}

impl<H> Default for Values<H> {
    fn default() -> Self {
        Self { bytes: Vec::new(), members: Vec::new() }
    }
}

impl<H: Copy> Values<H> {
    /// Each handle with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (H, &[u8])> + Clone {
        self.members.iter().map(|(member, start, end)| (*member, &self.bytes[*start..*end]))
    }
}

/// An attribute's handle, if its type still has the fingerprint that code was generated for.
pub fn attribute(
    model: &ObjectModel,
    class: ObjectClassHandle,
    name: &str,
    fingerprint: Option<u64>,
) -> Result<AttributeHandle, NameError> {
    let handle = model.attribute_handle(class, name)?;
    check(model, name, model.attribute(handle).and_then(|it| it.data_type), fingerprint)
        .map(|()| handle)
}

/// A parameter's handle, if its type still has the fingerprint that code was generated for.
pub fn parameter(
    model: &ObjectModel,
    class: InteractionClassHandle,
    name: &str,
    fingerprint: Option<u64>,
) -> Result<ParameterHandle, NameError> {
    let handle = model.parameter_handle(class, name)?;
    check(model, name, model.parameter(handle).and_then(|it| it.data_type), fingerprint)
        .map(|()| handle)
}

fn check(
    model: &ObjectModel,
    name: &str,
    data_type: Option<DataTypeHandle>,
    expected: Option<u64>,
) -> Result<(), NameError> {
    match (data_type.and_then(|it| model.types[it].layout.ok()), expected) {
        (Some(layout), Some(expected)) if layout.fingerprint != expected => {
            Err(NameError(format!(
                "{name} has another encoding in this FOM than in the generated code; generate the code again"
            )))
        }
        _ => Ok(()),
    }
}
