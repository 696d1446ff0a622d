//! From Python objects to the arguments of services.
//!
//! An argument is extracted with the GIL, and then resolved with the federate locked: that is when
//! a name becomes a handle, and a number becomes the federation's kind of time.

use crate::answers::enumeration;
use crate::handles::Handle;
use pacer_rti::*;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyFloat, PyString};

/// The federate, and the earlier argument whose attributes or parameters the later ones name.
pub struct Scope<'a> {
    pub services: &'a mut Services,
    owner: Owner,
}

enum Owner {
    None,
    Object(ObjectInstanceHandle),
    Class(ObjectClassHandle),
    Interaction(InteractionClassHandle),
}

impl<'a> Scope<'a> {
    pub fn new(services: &'a mut Services) -> Self {
        Self { services, owner: Owner::None }
    }
}

pub trait Argument {
    type Resolved;

    fn resolve(&self, scope: &mut Scope) -> Result<Self::Resolved>;
}

pub fn expected(what: &str, found: &Bound<'_, PyAny>) -> PyErr {
    match found.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {what}, not {name}")),
        Err(error) => error,
    }
}

macro_rules! extract {
    ($kind:ty $([$($generics:tt)*])?, |$object:ident| $body:expr) => {
        impl<'py, $($($generics)*)?> FromPyObject<'_, 'py> for $kind {
            type Error = PyErr;

            fn extract($object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                $body
            }
        }
    };
}

/// A handle, or the name that it stands for.
pub enum Named<H> {
    Handle(H),
    Name(PyBackedStr),
}

extract!(Named<H> [H: Handle], |object| match H::of(&object) {
    Some(handle) => Ok(Self::Handle(handle)),
    None if object.is_instance_of::<PyString>() => object.extract().map(Self::Name),
    None => Err(expected(&format!("str or {}", H::NAME), &object)),
});

macro_rules! named {
    ($($alias:ident: $handle:ty $(as $owner:ident)? = |$scope:ident, $name:ident| $find:expr;)*) => {$(
        pub type $alias = Named<$handle>;

        impl Argument for $alias {
            type Resolved = $handle;

            fn resolve(&self, $scope: &mut Scope) -> Result<$handle> {
                let handle = match self {
                    Self::Handle(handle) => *handle,
                    Self::Name($name) => $find?,
                };
                $($scope.owner = Owner::$owner(handle);)?
                Ok(handle)
            }
        }
    )*};
}

named! {
    Object: ObjectInstanceHandle as Object =
        |scope, name| scope.services.get_object_instance_handle(name);
    ObjectClass: ObjectClassHandle as Class =
        |scope, name| scope.services.get_object_class_handle(name);
    InteractionClass: InteractionClassHandle as Interaction =
        |scope, name| scope.services.get_interaction_class_handle(name);
    Dimension: DimensionHandle = |scope, name| scope.services.get_dimension_handle(name);
    Peer: FederateHandle = |scope, name| scope.services.get_federate_handle(name);
    Attribute: AttributeHandle = |scope, name| {
        let class = match scope.owner {
            Owner::Object(object) => scope.services.get_known_object_class_handle(object)?,
            Owner::Class(class) => class,
            _ => unreachable!("attributes follow their class or instance"),
        };
        scope.owner = Owner::Class(class);
        scope.services.get_attribute_handle(class, name)
    };
    Parameter: ParameterHandle = |scope, name| match scope.owner {
        Owner::Interaction(class) => scope.services.get_parameter_handle(class, name),
        _ => unreachable!("parameters follow their class"),
    };
}

/// An argument that is complete once it is extracted.
pub struct Ready<T>(pub T);

impl<T: Clone> Argument for Ready<T> {
    type Resolved = T;

    fn resolve(&self, _: &mut Scope) -> Result<T> {
        Ok(self.0.clone())
    }
}

pub type Text = Ready<String>;
pub type Flag = Ready<bool>;
pub type Tag = Ready<Vec<u8>>;
pub type Region = Ready<RegionHandle>;
pub type Retraction = Ready<MessageRetractionHandle>;
pub type Bounds = Ready<RangeBounds>;
pub type Order = Ready<OrderType>;
pub type Transportation = Ready<TransportationType>;
pub type Action = Ready<ResignAction>;
pub type Group = Ready<ServiceGroup>;

fn handle<H: Handle>(object: &Bound<'_, PyAny>) -> PyResult<Ready<H>> {
    H::of(object).map(Ready).ok_or_else(|| expected(H::NAME, object))
}

/// `variants` are in the order of the Python class's members.
fn member<T: Copy>(object: &Bound<'_, PyAny>, class: &str, variants: &[T]) -> PyResult<Ready<T>> {
    for (member, variant) in enumeration(object.py(), class)?.try_iter()?.zip(variants) {
        if member?.is(object) {
            return Ok(Ready(*variant));
        }
    }
    Err(expected(class, object))
}

macro_rules! members {
    ($($class:ident [$($variant:ident)*])*) => {$(
        extract!(Ready<$class>, |it| member(&it, stringify!($class), &[$($class::$variant),*]));
    )*};
}

members! {
    OrderType [Receive TimeStamp]
    TransportationType [Reliable BestEffort]
    ResignAction [
        UnconditionallyDivestAttributes DeleteObjects CancelPendingOwnershipAcquisitions
        DeleteObjectsThenDivest CancelThenDeleteThenDivest NoAction
    ]
    ServiceGroup [
        FederationManagement DeclarationManagement ObjectManagement OwnershipManagement
        TimeManagement DataDistributionManagement SupportServices
    ]
}

extract!(Text, |object| object.extract().map(Self));
extract!(Flag, |object| object.extract().map(Self));
extract!(Tag, |object| Ok(Self(object.extract::<Bytes>()?.as_ref().into())));
extract!(Region, |object| handle(&object));
extract!(Retraction, |object| handle(&object));
extract!(Bounds, |object| object
    .extract()
    .map(|(lower, upper)| Self(RangeBounds { lower, upper })));

/// The memory of anything with the buffer protocol.
pub enum Bytes {
    Immutable(PyBackedBytes),
    Exported(PyUntypedBuffer),
}

extract!(Bytes, |object| {
    if let Ok(bytes) = object.cast::<PyBytes>() {
        return Ok(Self::Immutable(bytes.to_owned().into()));
    }
    let buffer = PyUntypedBuffer::get(&object)?;
    if !buffer.is_c_contiguous() {
        return Err(PyValueError::new_err("the buffer is not contiguous"));
    }
    Ok(Self::Exported(buffer))
});

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Immutable(bytes) => bytes,
            Self::Exported(buffer) if buffer.len_bytes() == 0 => &[],
            // SAFETY: the export keeps these contiguous bytes in place until it is dropped. They are
            // only copied, and as with `socket.send` the caller must not change them meanwhile.
            Self::Exported(buffer) => unsafe {
                std::slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.len_bytes())
            },
        }
    }
}

/// A logical time. An `int` serves for either kind.
pub struct Time(LogicalTime);

extract!(Time, |object| Ok(Self(match object.cast::<PyFloat>() {
    Ok(float) => float.value().into(),
    Err(_) => object.extract::<i64>()?.into(),
})));

impl Argument for Time {
    type Resolved = LogicalTime;

    fn resolve(&self, scope: &mut Scope) -> Result<LogicalTime> {
        Ok(match scope.services.time_type() {
            TimeType::Float64 => self.0.as_f64().into(),
            TimeType::Integer64 => self.0,
        })
    }
}

pub struct Interval(Time);

extract!(Interval, |object| object.extract().map(Self));

impl Argument for Interval {
    type Resolved = LogicalTimeInterval;

    fn resolve(&self, scope: &mut Scope) -> Result<LogicalTimeInterval> {
        Ok(match self.0.resolve(scope)? {
            LogicalTime::Integer64(value) => value.into(),
            LogicalTime::Float64(value) => value.into(),
        })
    }
}

/// Any iterable but a `str`, whose letters nobody means.
pub struct Many<T>(pub Vec<T>);

extract!(Many<T> [T: FromPyObjectOwned<'py>], |object| {
    if object.is_instance_of::<PyString>() {
        return Err(expected("a list", &object));
    }
    let items = object.try_iter()?.map(|item| item?.extract().map_err(Into::into));
    items.collect::<PyResult<_>>().map(Self)
});

pub type Attributes = Many<Attribute>;
pub type Regions = Many<Region>;
pub type Associations = Many<(Attributes, Regions)>;

impl<T: Argument> Argument for Many<T> {
    type Resolved = Vec<T::Resolved>;

    fn resolve(&self, scope: &mut Scope) -> Result<Self::Resolved> {
        self.0.iter().map(|item| item.resolve(scope)).collect()
    }
}

impl<T: Argument> Argument for Option<T> {
    type Resolved = Option<T::Resolved>;

    fn resolve(&self, scope: &mut Scope) -> Result<Self::Resolved> {
        self.as_ref().map(|item| item.resolve(scope)).transpose()
    }
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    type Resolved = (A::Resolved, B::Resolved);

    fn resolve(&self, scope: &mut Scope) -> Result<Self::Resolved> {
        Ok((self.0.resolve(scope)?, self.1.resolve(scope)?))
    }
}

/// Resolved [`Associations`], as the services take them.
pub fn lend(pairs: &[(Vec<AttributeHandle>, Vec<RegionHandle>)]) -> Vec<AttributeRegions<'_>> {
    pairs.iter().map(|(attributes, regions)| (&attributes[..], &regions[..])).collect()
}
