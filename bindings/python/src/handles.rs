//! One Python class for each kind of handle.

use crate::answers::Answer;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// A handle of the Rust API that has a Python class.
pub trait Handle: Copy {
    const NAME: &str;

    /// None if `object` is of another class.
    fn of(object: &Bound<'_, PyAny>) -> Option<Self>;
}

macro_rules! handles {
    ($($name:ident($integer:ty),)*) => {
        $(
            #[pyclass(module = "pacer_rti", frozen, eq, ord, hash)]
            #[derive(PartialEq, PartialOrd, Hash)]
            struct $name(pacer_rti::$name);

            #[pymethods]
            impl $name {
                #[new]
                fn new(value: $integer) -> Self {
                    Self(pacer_rti::$name(value))
                }

                fn __int__(&self) -> $integer {
                    self.0.0
                }

                fn __getnewargs__(&self) -> ($integer,) {
                    (self.0.0,)
                }

                fn __repr__(&self) -> String {
                    format!("{:?}", self.0)
                }
            }

            impl Handle for pacer_rti::$name {
                const NAME: &str = stringify!($name);

                fn of(object: &Bound<'_, PyAny>) -> Option<Self> {
                    object.cast_exact::<$name>().ok().map(|handle| handle.get().0)
                }
            }

            impl Answer for pacer_rti::$name {
                fn answer(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
                    $name(self).into_bound_py_any(py)
                }
            }
        )*

        pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_class::<$name>()?;)*
            Ok(())
        }
    };
}

handles! {
    AttributeHandle(u32),
    DimensionHandle(u32),
    FederateHandle(u32),
    InteractionClassHandle(u32),
    MessageRetractionHandle(u64),
    ObjectClassHandle(u32),
    ObjectInstanceHandle(u64),
    ParameterHandle(u32),
    RegionHandle(u64),
}
