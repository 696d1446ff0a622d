//! Between Python values and the FOM's encodings.

use crate::arguments::Bytes;
use crate::exceptions::refuse;
use pacer_rti::fom::wire::Text;
use pacer_rti::fom::{Builder, DataTypeHandle, Input, Plain};
use pacer_rti::{AttributeHandle, Exception, ObjectModel, ParameterHandle};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use std::cell::OnceCell;
use std::sync::Arc;

/// An object model, and the Python strings that have been made for its members' names.
pub struct Model {
    pub fom: Arc<ObjectModel>,
    names: Box<[PyOnceLock<Py<PyString>>]>,
}

impl Model {
    pub fn new(fom: &Arc<ObjectModel>) -> Arc<Self> {
        let members = 0..fom.attributes().len() + fom.parameters().len();
        Arc::new(Self { fom: fom.clone(), names: members.map(|_| PyOnceLock::new()).collect() })
    }

    pub fn name(&self, py: Python<'_>, member: Member<'_>) -> &Py<PyString> {
        self.names[member.index].get_or_init(py, || PyString::intern(py, member.name).unbind())
    }
}

/// An attribute or a parameter.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    name: &'a str,
    /// Among the model's attributes and then its parameters.
    index: usize,
    data_type: Option<DataTypeHandle>,
    model: &'a ObjectModel,
}

pub trait MemberHandle: Copy {
    fn member(self, model: &ObjectModel) -> Option<Member<'_>>;
}

impl MemberHandle for AttributeHandle {
    fn member(self, model: &ObjectModel) -> Option<Member<'_>> {
        let it = model.attribute(self)?;
        Some(Member { name: &it.name, index: self.0 as usize - 1, data_type: it.data_type, model })
    }
}

impl MemberHandle for ParameterHandle {
    fn member(self, model: &ObjectModel) -> Option<Member<'_>> {
        let it = model.parameter(self)?;
        let index = model.attributes().len() + self.0 as usize - 1;
        Some(Member { name: &it.name, index, data_type: it.data_type, model })
    }
}

impl Member<'_> {
    /// Appends to `out`. False if the FOM gives it no type, so that its values are plain bytes.
    pub fn encode(self, value: &Bound<'_, PyAny>, out: &mut Vec<u8>) -> PyResult<bool> {
        let Some(data_type) = self.data_type else { return Ok(false) };
        let codec = self.model.codec(data_type);
        codec.and_then(|codec| codec.encode_into(Value::from(value.clone()), out)).map_err(
            |cause| refuse(Exception::CouldNotEncode, format_args!("{}: {cause}", self.name)),
        )?;
        Ok(true)
    }

    /// Refuses what is no encoding of its type.
    pub fn check(self, bytes: &[u8]) -> PyResult<()> {
        let Some(data_type) = self.data_type else { return Ok(()) };
        let codec = self.model.codec(data_type);
        codec.and_then(|codec| Ok(codec.validate(bytes)?)).map_err(|cause| {
            let cause = format_args!("{}: the loan holds no encoded value: {cause}", self.name);
            refuse(Exception::CouldNotEncode, cause)
        })
    }

    pub fn decode<'py>(self, encoded: &Bound<'py, PyBytes>) -> PyResult<Bound<'py, PyAny>> {
        let Some(data_type) = self.data_type else { return Ok(encoded.clone().into_any()) };
        let (py, bytes) = (encoded.py(), encoded.as_bytes());
        let codec = self.model.codec(data_type);
        codec.and_then(|codec| codec.decode_with(bytes, &mut Values(py))).map_err(|cause| {
            refuse(Exception::CouldNotDecode, format_args!("{}: {cause}", self.name))
        })?
    }
}

struct Value<'py> {
    object: Bound<'py, PyAny>,
    /// What its [`Plain`] borrows, other than the object itself.
    buffer: OnceCell<Box<Bytes>>,
    stand_in: OnceCell<Bound<'py, PyAny>>,
}

impl<'py> From<Bound<'py, PyAny>> for Value<'py> {
    fn from(object: Bound<'py, PyAny>) -> Self {
        Self { object, buffer: OnceCell::new(), stand_in: OnceCell::new() }
    }
}

impl Input for Value<'_> {
    fn plain(&self) -> Plain<'_, Self> {
        Self::built_in(&self.object)
            .or_else(|| self.foreign())
            .unwrap_or_else(|| Plain::Other(format!("{:.60}", format!("{:?}", self.object)).into()))
    }
}

impl<'py> Value<'py> {
    fn built_in<'a>(value: &'a Bound<'py, PyAny>) -> Option<Plain<'a, Self>> {
        Some(if let Ok(float) = value.cast_exact::<PyFloat>() {
            Plain::Float(float.value())
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            Plain::Bytes(bytes.as_bytes().into())
        } else if let Ok(boolean) = value.cast::<PyBool>() {
            Plain::Boolean(boolean.is_true())
        } else if value.is_instance_of::<PyInt>() {
            let small = value.extract::<i64>().map(i128::from);
            Plain::Integer(small.or_else(|_| value.extract()).ok()?)
        } else if let Ok(text) = value.cast::<PyString>() {
            Plain::Text(text.to_str().ok()?.into())
        } else if let Ok(dict) = value.cast::<PyDict>() {
            let entry = |(key, value): (Bound<'py, PyAny>, _)| {
                Some((key.extract::<String>().ok()?.into(), Self::from(value)))
            };
            Plain::Record(dict.iter().map(entry).collect::<Option<_>>()?)
        } else if let Ok(list) = value.cast::<PyList>() {
            Plain::List(list.iter().map(Self::from).collect())
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            Plain::List(tuple.iter().map(Self::from).collect())
        } else {
            Plain::Float(value.cast::<PyFloat>().ok()?.value())
        })
    }

    /// Other mappings, buffers of octets, and the arrays and scalars of `array` and NumPy.
    fn foreign(&self) -> Option<Plain<'_, Self>> {
        let (py, value) = (self.object.py(), &self.object);
        if let Ok(Bytes::Exported(buffer)) = value.extract()
            && buffer.format() == c"B"
            && buffer.dimensions() == 1
        {
            let bytes: &Bytes = self.buffer.get_or_init(|| Bytes::Exported(buffer).into());
            return Some(Plain::Bytes(bytes.as_ref().into()));
        }
        let simpler = match value.cast::<PyMapping>() {
            Ok(mapping) => py.get_type::<PyDict>().call1((mapping,)).ok()?,
            Err(_) => value.call_method0(intern!(py, "tolist")).ok()?,
        };
        Self::built_in(self.stand_in.get_or_init(|| simpler))
    }
}

struct Values<'py>(Python<'py>);

impl<'py> Builder for Values<'py> {
    type Value = PyResult<Bound<'py, PyAny>>;
    type Record = PyResult<Bound<'py, PyDict>>;

    fn integer(&mut self, value: i128) -> Self::Value {
        match i64::try_from(value) {
            Ok(small) => small.into_bound_py_any(self.0),
            Err(_) => value.into_bound_py_any(self.0),
        }
    }

    fn float(&mut self, value: f64) -> Self::Value {
        value.into_bound_py_any(self.0)
    }

    fn enumerator(&mut self, name: &str) -> Self::Value {
        name.into_bound_py_any(self.0)
    }

    fn boolean(&mut self, value: bool, _: &str) -> Self::Value {
        value.into_bound_py_any(self.0)
    }

    fn text(&mut self, text: Text) -> Self::Value {
        String::from(text).into_bound_py_any(self.0)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Self::Value {
        Ok(PyBytes::new(self.0, bytes).into_any())
    }

    fn list(&mut self, elements: Vec<Self::Value>) -> Self::Value {
        elements.into_iter().collect::<PyResult<Vec<_>>>()?.into_bound_py_any(self.0)
    }

    fn record(&mut self) -> Self::Record {
        Ok(PyDict::new(self.0))
    }

    fn field(&mut self, record: &mut Self::Record, name: &str, value: Self::Value) {
        if let Ok(dict) = record
            && let Err(error) = value.and_then(|value| dict.set_item(name, value))
        {
            *record = Err(error);
        }
    }

    fn finish(&mut self, record: Self::Record) -> Self::Value {
        record.map(Bound::into_any)
    }
}
