//! Waiting for a callback, and turning it into Python objects.

use crate::callbacks::{Event, owned};
use crate::exceptions::raise;
use crate::federate::Services;
use crate::lock::Lock;
use crate::message::{Content, Delivery, Interaction, Reflection, Removal};
use crate::values::Model;
use pacer_rti::{self as rti, Access, Callback, Evoker, ObjectInstanceHandle, ObjectModel};
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A signal that another thread takes does not end a wait, so Python looks for one this often.
pub const SIGNAL_CHECK: Duration = Duration::from_millis(100);

/// The way to the services for one wait. It notices when a joiner has extended the model.
struct Reach<'a, 'py> {
    lock: &'a Lock,
    py: Option<Python<'py>>,
    model: &'a mut Arc<Model>,
}

impl Access for Reach<'_, '_> {
    #[inline]
    fn with<T>(
        &mut self,
        action: impl FnOnce(&mut rti::Services) -> rti::Result<T>,
    ) -> rti::Result<T> {
        self.lock.with(self.py, |services| {
            let result = action(services);
            if !Arc::ptr_eq(services.object_model(), &self.model.fom) {
                *self.model = Model::new(services.object_model());
            }
            result
        })
    }
}

/// What the one caller that delivers callbacks needs.
pub struct Courier {
    evoker: Evoker,
    unpacker: Unpacker,
}

struct Unpacker {
    model: Arc<Model>,
    /// Of the instances that have been reflected.
    names: BTreeMap<ObjectInstanceHandle, Py<PyString>>,
}

impl Courier {
    pub fn new(model: &Arc<ObjectModel>) -> Self {
        let unpacker = Unpacker { model: Model::new(model), names: BTreeMap::new() };
        Self { evoker: Evoker::default(), unpacker }
    }

    /// The next callback, unless the timeout or the time between checks for signals passes first.
    /// `observe` gets it before it is converted.
    pub fn wait<'py>(
        &mut self,
        federate: &Bound<'py, Services>,
        timeout: Duration,
        observe: impl FnOnce(&Callback<'_>) -> PyResult<()>,
    ) -> PyResult<Option<Event<'py>>> {
        let (py, federate, Self { evoker, unpacker }) = (federate.py(), federate.get(), self);
        py.check_signals()?;
        let (lock, model) = (&federate.lock, &mut unpacker.model);
        let mut wait = |py: Option<Python<'_>>, timeout| {
            evoker.wait_for(&mut Reach { lock, py, model }, timeout)
        };
        let mut has_come = wait(Some(py), Duration::ZERO);
        if matches!(has_come, Ok(false)) {
            has_come = federate.while_waiting(py, || wait(None, timeout.min(SIGNAL_CHECK)));
        }
        if !has_come.map_err(raise)? {
            return Ok(None);
        }
        let event = evoker.hand_over(|callback| {
            observe(&callback)?;
            unpacker.unpack(py, federate, callback)
        });
        event.transpose()
    }
}

impl Unpacker {
    fn unpack<'py>(
        &mut self,
        py: Python<'py>,
        federate: &Services,
        callback: Callback<'_>,
    ) -> PyResult<Event<'py>> {
        let base = |delivery| PyClassInitializer::from(Delivery::from(delivery));
        Ok(match callback {
            Callback::ReflectAttributeValues { object, class, values, delivery } => {
                let name = self.name(py, federate, object)?;
                let content = Content::new(py, &self.model, values);
                let reflection = Reflection { object, class, name, content };
                Event::Reflection(Bound::new(py, base(delivery).add_subclass(reflection))?)
            }
            Callback::ReceiveInteraction { class, values, delivery } => {
                let interaction =
                    Interaction { class, content: Content::new(py, &self.model, values) };
                Event::Interaction(Bound::new(py, base(delivery).add_subclass(interaction))?)
            }
            Callback::RemoveObjectInstance { object, delivery } => {
                self.names.remove(&object);
                Event::Removal(Bound::new(py, base(delivery).add_subclass(Removal { object }))?)
            }
            other => {
                // From here on, handles may stand for other instances.
                if matches!(other, Callback::FederationRestored) {
                    self.names.clear();
                }
                Event::Other(owned(other), self.model.fom.clone())
            }
        })
    }

    fn name(
        &mut self,
        py: Python<'_>,
        federate: &Services,
        object: ObjectInstanceHandle,
    ) -> PyResult<Py<PyString>> {
        if let Some(name) = self.names.get(&object) {
            return Ok(name.clone_ref(py));
        }
        let name = federate.call(py, |it| Ok(it.get_object_instance_name(object).ok()))?;
        let name = PyString::new(py, &name.unwrap_or_default()).unbind();
        self.names.insert(object, name.clone_ref(py));
        Ok(name)
    }
}
