//! The messages that a frame loop has taken for its next frame, in a save. They have left the
//! RTI's queue, and the program has not seen them yet.

use crate::message::{Content, Delivery, Interaction, Reflection};
use crate::values::{MemberHandle, Model};
use pacer_rti::{self as rti, AttributeHandle, ParameterHandle};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The key in the save. It ends with the version of the format.
const KEY: &str = "python frame messages 1";

#[derive(Serialize, Deserialize)]
struct SavedMessage<S, H> {
    subject: S,
    delivery: Delivery,
    values: Vec<(H, Vec<u8>)>,
}

impl<S, H: MemberHandle> SavedMessage<S, H> {
    fn new(py: Python<'_>, subject: S, delivery: &Delivery, content: &Content<H>) -> Self {
        let values = content.encoded.iter();
        let values = values.map(|(handle, bytes)| (*handle, bytes.as_bytes(py).to_vec()));
        Self { subject, delivery: delivery.clone(), values: values.collect() }
    }

    fn create_content(&self, py: Python<'_>, model: &Arc<Model>) -> Content<H> {
        Content::new(py, model, self.values.iter().map(|(handle, bytes)| (*handle, &bytes[..])))
    }
}

#[derive(Serialize, Deserialize)]
struct SavedInstance {
    object: rti::ObjectInstanceHandle,
    class: rti::ObjectClassHandle,
    name: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SavedMessages {
    reflections: Vec<SavedMessage<SavedInstance, AttributeHandle>>,
    interactions: Vec<SavedMessage<rti::InteractionClassHandle, ParameterHandle>>,
}

impl SavedMessages {
    pub fn new(
        py: Python<'_>,
        reflections: &[Py<Reflection>],
        interactions: &[Py<Interaction>],
    ) -> Self {
        let mut saved = Self::default();
        for reflection in reflections {
            let Reflection { object, class, name, content } = reflection.get();
            let instance = SavedInstance { object: *object, class: *class, name: name.to_string() };
            let delivery = reflection.bind(py).as_super().get();
            saved.reflections.push(SavedMessage::new(py, instance, delivery, content));
        }
        for interaction in interactions {
            let Interaction { class, content } = interaction.get();
            let delivery = interaction.bind(py).as_super().get();
            saved.interactions.push(SavedMessage::new(py, *class, delivery, content));
        }
        saved
    }

    /// Attaches them to the save that has just been initiated.
    pub fn attach_to_save(&self, services: &mut rti::Services) {
        let bytes = postcard::to_stdvec(self).expect("messages are serializable");
        services.attach_to_save(KEY.into(), bytes);
    }

    /// Those in the save that has just been restored.
    pub fn load_restored(services: &rti::Services) -> Self {
        let bytes = services.restored_attachment(KEY);
        bytes.and_then(|bytes| postcard::from_bytes(bytes).ok()).unwrap_or_default()
    }

    pub fn create_reflections(
        &self,
        py: Python<'_>,
        model: &Arc<Model>,
    ) -> PyResult<Vec<Py<Reflection>>> {
        let create_reflection = |saved: &SavedMessage<SavedInstance, _>| {
            let SavedInstance { object, class, ref name } = saved.subject;
            let (name, content) =
                (PyString::new(py, name).unbind(), saved.create_content(py, model));
            let base = PyClassInitializer::from(saved.delivery.clone());
            Py::new(py, base.add_subclass(Reflection { object, class, name, content }))
        };
        self.reflections.iter().map(create_reflection).collect()
    }

    pub fn create_interactions(
        &self,
        py: Python<'_>,
        model: &Arc<Model>,
    ) -> PyResult<Vec<Py<Interaction>>> {
        let create_interaction = |saved: &SavedMessage<_, _>| {
            let (class, content) = (saved.subject, saved.create_content(py, model));
            let base = PyClassInitializer::from(saved.delivery.clone());
            Py::new(py, base.add_subclass(Interaction { class, content }))
        };
        self.interactions.iter().map(create_interaction).collect()
    }
}
