//! A loan, and its bytes as a writable buffer.

use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use std::ffi::c_int;

/// A buffer in shared memory for one large value. Write its encoding to `data`, and send the loan
/// as the value.
#[pyclass(module = "pacer_rti", frozen)]
pub struct Loan(Py<Memory>);

/// What every view of a loan refers to, so its reference count says whether there is one. Counting
/// exports would not: `numpy.ndarray` releases its export at once, and keeps the pointer.
#[pyclass(module = "pacer_rti._native")]
struct Memory(Option<pacer_rti::Loan>);

fn already_sent() -> PyErr {
    PyValueError::new_err("this loan has been sent")
}

impl Loan {
    pub fn new(py: Python<'_>, buffer: pacer_rti::Loan) -> PyResult<Self> {
        Py::new(py, Memory(Some(buffer))).map(Self)
    }

    pub fn with<T>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&mut pacer_rti::Loan) -> T,
    ) -> PyResult<T> {
        self.0.try_borrow_mut(py)?.0.as_mut().map(action).ok_or_else(already_sent)
    }

    /// Through a view that outlived the loan, Python could change what a recipient is reading.
    pub fn take(&self, py: Python<'_>) -> PyResult<pacer_rti::Loan> {
        // SAFETY: this loan keeps the object alive.
        if unsafe { ffi::Py_REFCNT(self.0.as_ptr()) } > 1 {
            let cause =
                "a memoryview or an array still shows this loan; release or delete it first";
            return Err(PyBufferError::new_err(cause));
        }
        self.0.try_borrow_mut(py)?.0.take().ok_or_else(already_sent)
    }
}

#[pymethods]
impl Loan {
    fn __len__(&self, py: Python<'_>) -> usize {
        self.with(py, |buffer| buffer.len()).unwrap_or(0)
    }

    /// A writable view of its bytes.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyMemoryView>> {
        PyMemoryView::from(self.0.bind(py))
    }

    /// Shortens it, for a value whose size is known only once it is written.
    fn truncate(&self, py: Python<'_>, size: usize) -> PyResult<()> {
        self.with(py, |buffer| buffer.truncate(size))
    }
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(
        mut slf: PyRefMut<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (object, buffer) = (slf.as_ptr(), slf.0.as_mut().ok_or_else(already_sent)?);
        let (bytes, len) = (buffer.as_mut_ptr().cast(), buffer.len() as ffi::Py_ssize_t);
        // SAFETY: the view holds this object, and `Loan::take` leaves the buffer to one that is held.
        if unsafe { ffi::PyBuffer_FillInfo(view, object, bytes, len, 0, flags) } != 0 {
            return Err(PyErr::fetch(slf.py()));
        }
        Ok(())
    }
}
