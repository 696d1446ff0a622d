//! Creating, finding and destroying federations.

use crate::answers::Answer;
use crate::arguments::Many;
use crate::exceptions::raise;
use pacer_rti::{Rti, Settings, TimeType};
use pyo3::prelude::*;
use std::path::PathBuf;

/// A connection to this machine's federations. The defaults come from the environment.
#[pyclass(module = "pacer_rti._native", frozen, subclass)]
pub struct Connection(pub Rti);

#[pymethods]
impl Connection {
    #[new]
    #[pyo3(signature = (*, directory=None, backlog=None, saves=None))]
    fn new(
        directory: Option<PathBuf>,
        backlog: Option<u64>,
        saves: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut settings = Settings::from_env().map_err(raise)?;
        settings.directory = directory.unwrap_or(settings.directory);
        settings.backlog = backlog.unwrap_or(settings.backlog);
        settings.saves = saves.unwrap_or(settings.saves);
        Ok(Self(Rti::connect_with(settings)))
    }

    /// Creates a federation from FOM module files. A MIM among them replaces the standard one.
    #[pyo3(signature = (name, modules, time_type="HLAfloat64Time"))]
    fn create_federation_execution(
        &self,
        py: Python<'_>,
        name: &str,
        modules: Many<PathBuf>,
        time_type: &str,
    ) -> PyResult<()> {
        let time_type = TimeType::from_name(time_type).map_err(raise)?;
        py.detach(|| self.0.create_federation_execution(name, &modules.0, time_type)).map_err(raise)
    }

    /// Destroys a federation that has no members.
    fn destroy_federation_execution(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        py.detach(|| self.0.destroy_federation_execution(name)).map_err(raise)
    }

    /// The federations that exist, each with the name of its logical time.
    fn list_federation_executions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.list_federation_executions().map_err(raise)?.answer(py)
    }
}
