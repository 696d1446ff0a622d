//! The management object model, between federates of one process.

mod interactions;
mod objects;

use pacer_rti::fom::DataTypeHandle;
use pacer_rti::*;
use serde_json::{Map, Value, json};
use std::time::Duration;

const MODEL: &str = include_str!("model.xml");
const NOTHING: [(ParameterHandle, &[u8]); 0] = [];

fn handle(number: impl Into<u64>) -> Value {
    number.into().to_be_bytes().into()
}

fn time(time: i64) -> Value {
    time.to_be_bytes().into()
}

struct Federation(Rti, #[expect(dead_code, reason = "it holds the segment")] tempfile::TempDir);

impl Federation {
    fn new() -> Self {
        Self::with(&[Source::new("model.xml", MODEL)])
    }

    fn with(modules: &[Source]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (directory, saves) = (folder.path().into(), folder.path().into());
        let rti = Rti::connect_with(Settings { directory, group: None, backlog: 0, saves });
        let creation = Creation::new(ObjectModel::load(modules).unwrap(), TimeType::Integer64);
        rti.create_federation_execution_with("f", &creation).unwrap();
        Self(rti, folder)
    }

    fn join(&self, name: &str) -> Party {
        self.join_as(name, Joining::default())
    }

    fn join_as(&self, name: &str, joining: Joining) -> Party {
        let joining = Joining { name: Some(name.into()), federate_type: name.into(), ..joining };
        Party(self.0.join_federation_execution_with("f", joining).unwrap())
    }
}

struct Party(Federate);

impl std::ops::Deref for Party {
    type Target = Federate;

    fn deref(&self) -> &Federate {
        &self.0
    }
}

impl std::ops::DerefMut for Party {
    fn deref_mut(&mut self) -> &mut Federate {
        &mut self.0
    }
}

/// A callback as a name and a value: an instance or an interaction, and its decoded content.
fn digest(rti: &Services, callback: Callback<'_>) -> (String, Value) {
    let model = rti.object_model();
    let decoded = |name: &String, data_type: Option<DataTypeHandle>, bytes: &[u8]| {
        let value = data_type.map(|it| model.codec(it).unwrap().decode(bytes).unwrap());
        (name.clone(), value.into())
    };
    match callback {
        Callback::ReflectAttributeValues { object, values, .. } => {
            let values = values.map(|(it, bytes)| (model.attribute(it).unwrap(), bytes));
            let values = values.map(|(it, bytes)| decoded(&it.name, it.data_type, bytes));
            (rti.get_object_instance_name(object).unwrap(), Map::from_iter(values).into())
        }
        Callback::ReceiveInteraction { class, values, .. } => {
            let values = values.map(|(it, bytes)| (model.parameter(it).unwrap(), bytes));
            let values = values.map(|(it, bytes)| decoded(&it.name, it.data_type, bytes));
            let name = rti.get_interaction_class_name(class).unwrap().rsplit('.').next().unwrap();
            (name.into(), Map::from_iter(values).into())
        }
        Callback::DiscoverObjectInstance { name, .. } => ("discover".into(), name.into()),
        other => (format!("{other:?}").split([' ', '(']).next().unwrap().into(), Value::Null),
    }
}

impl Party {
    fn id(&self) -> Value {
        handle(self.federate_handle().0)
    }

    fn hear(&mut self) -> Vec<(String, Value)> {
        let mut heard = Vec::new();
        while self.evoke_callback(Duration::ZERO, |rti, it| heard.push(digest(rti, it))).unwrap() {}
        heard
    }

    fn hear_of(&mut self, name: &str) -> Vec<Value> {
        self.hear().into_iter().filter(|heard| heard.0 == name).map(|heard| heard.1).collect()
    }

    fn names(&mut self) -> Vec<String> {
        self.hear().into_iter().map(|heard| heard.0).collect()
    }

    fn handles(
        &mut self,
        class: &str,
        names: &[&str],
    ) -> (ObjectClassHandle, Vec<AttributeHandle>) {
        let class = self.get_object_class_handle(class).unwrap();
        (class, names.iter().map(|name| self.get_attribute_handle(class, name).unwrap()).collect())
    }

    fn watch(&mut self, class: &str, names: &[&str]) {
        let (class, attributes) = self.handles(class, names);
        self.subscribe_object_class_attributes(class, &attributes).unwrap();
    }

    /// The present values of an instance.
    fn ask(&mut self, instance: &str, names: &[&str]) -> Value {
        self.hear();
        let object = self.get_object_instance_handle(instance).unwrap();
        let class = self.get_known_object_class_handle(object).unwrap();
        let attributes = names.iter().map(|name| self.get_attribute_handle(class, name).unwrap());
        let attributes: Vec<_> = attributes.collect();
        self.request_attribute_value_update(object, &attributes, &[]).unwrap();
        self.hear_of(instance).pop().unwrap()
    }

    fn listen(&mut self, class: &str) {
        let class = self.get_interaction_class_handle(class).unwrap();
        self.subscribe_interaction_class(class).unwrap();
    }

    fn send(&mut self, class: &str, values: Value) {
        let (class, model) =
            (self.get_interaction_class_handle(class).unwrap(), self.object_model().clone());
        let values = values.as_object().unwrap().iter().map(|(name, value)| {
            let parameter = model.parameter(model.parameter_handle(class, name).unwrap()).unwrap();
            let codec = model.codec(parameter.data_type.unwrap()).unwrap();
            (parameter.handle, codec.encode(value).unwrap())
        });
        if !self.is_saving_or_restoring() {
            self.publish_interaction_class(class).unwrap();
        }
        self.send_interaction(class, values, &[], None).unwrap();
    }

    /// Sends an interaction about `target`, which then gets its turn.
    fn order(&mut self, target: &mut Party, class: &str, mut values: Value) -> Vec<String> {
        values["HLAfederate"] = target.id();
        self.send(class, values);
        target.names()
    }

    /// Registers a rover, and updates its `Speed` twice and its `Noise` once.
    fn drive(&mut self) -> ObjectInstanceHandle {
        let (class, attributes) = self.handles("Rover", &["Speed", "Noise"]);
        self.publish_object_class_attributes(class, &attributes).unwrap();
        let rover = self.register_object_instance(class).unwrap();
        for index in [0, 0, 1] {
            self.update_attribute_values(rover, [(attributes[index], [1])], &[], None).unwrap();
        }
        self.send("Honk", json!({}));
        rover
    }
}
