//! From the results of services, and the arguments of callbacks, to Python objects.

use pacer_rti::signals::{Quality, Value};
use pacer_rti::*;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

pub trait Answer {
    fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;
}

macro_rules! answers {
    ($($($kind:ty),+ => |$it:pat_param, $py:ident| $body:expr;)*) => {$($(
        impl Answer for $kind {
            fn answer(self, $py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
                let $it = self;
                $body
            }
        }
    )+)*};
}

answers! {
    () => |(), py| Ok(py.None().into_bound(py));
    bool, u64, f64, String, &str, &Py<PyString> => |it, py| it.into_bound_py_any(py);
    Vec<u8> => |it, py| Ok(PyBytes::new(py, &it).into_any());
    RangeBounds => |it, py| (it.lower, it.upper).into_bound_py_any(py);
    TimeType => |it, py| it.name().into_bound_py_any(py);
    Value => |value, py| match value {
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::I64(integer) => integer.into_bound_py_any(py),
        Value::U64(integer) => integer.into_bound_py_any(py),
        Value::F64(float) => float.into_bound_py_any(py),
    };
    LogicalTime => |it, py| match it {
        LogicalTime::Integer64(value) => value.into_bound_py_any(py),
        LogicalTime::Float64(value) => value.into_bound_py_any(py),
    };
    LogicalTimeInterval => |it, py| match it {
        LogicalTimeInterval::Integer64(value) => value.into_bound_py_any(py),
        LogicalTimeInterval::Float64(value) => value.into_bound_py_any(py),
    };
}

/// The Python class of an enumeration. Each member's value is the name of the Rust variant.
pub fn enumeration<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("pacer_rti.enums")?.getattr(name)
}

macro_rules! enumerations {
    ($($name:ident)*) => {
        answers! {$(
            $name => |it, py| enumeration(py, stringify!($name))?.call1((format!("{it:?}"),));
        )*}
    };
}

enumerations! {
    FailureReason OrderType Phase Quality ResignAction RestoreStatus SaveStatus
    SynchronizationPointFailureReason TransportationType
}

impl<T: Answer> Answer for Option<T> {
    fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        self.map_or_else(|| ().answer(py), |it| it.answer(py))
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        let items = self.into_iter().map(|it| it.answer(py)).collect::<PyResult<Vec<_>>>()?;
        Ok(PyList::new(py, items)?.into_any())
    }
}

impl<A: Answer, B: Answer> Answer for (A, B) {
    fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        (self.0.answer(py)?, self.1.answer(py)?).into_bound_py_any(py)
    }
}

impl<A: Answer, B: Answer, C: Answer> Answer for (A, B, C) {
    fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        (self.0.answer(py)?, self.1.answer(py)?, self.2.answer(py)?).into_bound_py_any(py)
    }
}

/// Sets of attributes reach Python as names, like the keys of values.
pub fn attribute_names(model: &ObjectModel, attributes: &[AttributeHandle]) -> Vec<String> {
    attributes.iter().filter_map(|&it| Some(model.attribute(it)?.name.clone())).collect()
}
