//! Reflections, interactions and removals. Their values are decoded when they are first read.

use crate::answers::Answer;
use crate::values::{MemberHandle, Model};
use pacer_rti as rti;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// How a reflection, an interaction or a removal came.
#[pyclass(module = "pacer_rti", frozen, subclass)]
#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    tag: Vec<u8>,
    time: Option<rti::LogicalTime>,
    sent_order: rti::OrderType,
    received_order: rti::OrderType,
    transportation: rti::TransportationType,
    retraction: Option<rti::MessageRetractionHandle>,
    producer: rti::FederateHandle,
    regions: Vec<rti::RegionHandle>,
}

impl From<rti::Delivery<'_>> for Delivery {
    fn from(delivery: rti::Delivery<'_>) -> Self {
        Self {
            tag: delivery.tag.into(),
            time: delivery.time,
            sent_order: delivery.sent_order,
            received_order: delivery.received_order,
            transportation: delivery.transportation,
            retraction: delivery.retraction,
            producer: delivery.producer,
            regions: delivery.regions.iter().collect(),
        }
    }
}

/// Read-only properties, each an [`Answer`].
macro_rules! properties {
    ($class:ident, |$it:ident| { $($(#[$doc:meta])* $name:ident: $value:expr,)* }) => {
        #[pymethods]
        impl $class {$(
            $(#[$doc])*
            #[getter]
            fn $name<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                let $it = self;
                $crate::answers::Answer::answer($value, py)
            }
        )*}
    };
}

pub(crate) use properties;

properties!(Delivery, |it| {
    /// The sender's tag.
    tag: it.tag.clone(),
    /// The time stamp, if the sender gave one.
    time: it.time,
    sent_order: it.sent_order,
    received_order: it.received_order,
    transportation: it.transportation,
    /// Its handle, if it was sent in time stamp order.
    retraction: it.retraction,
    producer: it.producer,
    regions: it.regions.clone(),
});

pub struct Content<H> {
    model: Arc<Model>,
    pub encoded: Vec<(H, Py<PyBytes>)>,
    decoded: OnceLock<Py<PyDict>>,
}

impl<H> Content<H> {
    pub fn new<'a>(
        py: Python<'_>,
        model: &Arc<Model>,
        values: impl Iterator<Item = (H, &'a [u8])>,
    ) -> Self {
        let encoded = values.map(|(handle, bytes)| (handle, PyBytes::new(py, bytes).unbind()));
        Self { model: model.clone(), encoded: encoded.collect(), decoded: OnceLock::new() }
    }
}

impl<H: MemberHandle + Answer> Content<H> {
    fn values(&self, py: Python<'_>) -> PyResult<&Py<PyDict>> {
        if let Some(values) = self.decoded.get() {
            return Ok(values);
        }
        let values = PyDict::new(py);
        for (handle, bytes) in &self.encoded {
            if let Some(member) = handle.member(&self.model.fom) {
                values.set_item(self.model.name(py, member), member.decode(bytes.bind(py))?)?;
            }
        }
        Ok(self.decoded.get_or_init(|| values.unbind()))
    }

    fn raw<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let values = PyDict::new(py);
        for (handle, bytes) in &self.encoded {
            values.set_item(handle.answer(py)?, bytes)?;
        }
        Ok(values)
    }
}

/// New values of an instance's attributes.
#[pyclass(module = "pacer_rti", frozen, extends = Delivery)]
pub struct Reflection {
    pub object: rti::ObjectInstanceHandle,
    pub class: rti::ObjectClassHandle,
    pub name: Py<PyString>,
    pub content: Content<rti::AttributeHandle>,
}

properties!(Reflection, |it| {
    object: it.object,
    /// The class by which this federate knows the instance.
    object_class: it.class,
    /// The instance's name.
    name: &it.name,
});

/// An interaction that was received.
#[pyclass(module = "pacer_rti", frozen, extends = Delivery)]
pub struct Interaction {
    pub class: rti::InteractionClassHandle,
    pub content: Content<rti::ParameterHandle>,
}

properties!(Interaction, |it| {
    interaction_class: it.class,
    /// The last part of the class's name.
    name: it.content.model.fom.interaction_class(it.class).and_then(|it| it.name.rsplit('.').next()),
});

macro_rules! with_content {
    ($($class:ident)*) => {$(
        #[pymethods]
        impl $class {
            /// The decoded values, by name.
            #[getter]
            fn values(&self, py: Python<'_>) -> PyResult<&Py<PyDict>> {
                self.content.values(py)
            }

            /// The encoded values, by handle.
            #[getter]
            fn raw<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
                self.content.raw(py)
            }

            fn __repr__(slf: &Bound<'_, Self>) -> PyResult<String> {
                let values = slf.getattr("values").or_else(|_| slf.getattr("raw"))?;
                Ok(format!("<{} {:?} {values:?}>", stringify!($class), slf.getattr("name")?))
            }
        }
    )*};
}

with_content!(Reflection Interaction);

/// The removal of an instance.
#[pyclass(module = "pacer_rti", frozen, extends = Delivery)]
pub struct Removal {
    pub object: rti::ObjectInstanceHandle,
}

properties!(Removal, |it| {
    object: it.object,
});
