//! The standard's exceptions as Python classes.

use pacer_rti::{Error, Exception};
use pyo3::exceptions::{PyException, PyLookupError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};

pyo3::create_exception!(pacer_rti, RTIError, PyException, "A service was refused or has failed.");

/// In the order of [`Exception::ALL`].
static CLASSES: PyOnceLock<Vec<Py<PyType>>> = PyOnceLock::new();

fn define(py: Python<'_>, exception: Exception) -> PyResult<Py<PyType>> {
    let mut bases = vec![py.get_type::<RTIError>()];
    bases.extend(match exception {
        Exception::CouldNotEncode => {
            vec![py.get_type::<PyTypeError>(), py.get_type::<PyValueError>()]
        }
        Exception::CouldNotDecode => vec![py.get_type::<PyValueError>()],
        Exception::NameNotFound => vec![py.get_type::<PyLookupError>()],
        _ => Vec::new(),
    });
    let members = PyDict::new(py);
    members.set_item("__module__", "pacer_rti")?;
    let definition = (exception.name(), PyTuple::new(py, bases)?, members);
    Ok(py.get_type::<PyType>().call1(definition)?.cast_into()?.unbind())
}

fn classes(py: Python<'_>) -> PyResult<&Vec<Py<PyType>>> {
    CLASSES.get_or_try_init(py, || Exception::ALL.iter().map(|&it| define(py, it)).collect())
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("RTIError", module.py().get_type::<RTIError>())?;
    let mut named = Exception::ALL.iter().zip(classes(module.py())?);
    named.try_for_each(|(exception, class)| module.add(exception.name(), class))
}

/// The Python exception for an error.
#[cold]
pub fn raise<E: Into<Error>>(error: E) -> PyErr {
    let error = error.into();
    if let Some(raised) = crate::lock::interruption(&error) {
        return raised;
    }
    Python::attach(|py| match classes(py) {
        Ok(classes) => {
            let class = classes[error.exception() as usize].bind(py).clone();
            PyErr::from_type(class, error.cause().to_owned())
        }
        Err(failure) => failure,
    })
}

#[cold]
pub fn refuse(exception: Exception, cause: impl std::fmt::Display) -> PyErr {
    raise(Error::new(exception, cause))
}
