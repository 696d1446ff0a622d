//! From callbacks to events: handles become names, and bytes become values.

use super::{Event, Message, Order, Transportation, class_name, number};
use pacer_fom::{Codec, DataTypeHandle, ObjectModel};
use pacer_rti::{
    Callback, Delivery, FederateHandle, ObjectClassHandle, ObjectInstanceHandle, OrderType,
    Services, TransportationType,
};
use serde_json::Map;
use std::collections::HashMap;
use std::sync::Arc;

/// Larger values, such as images, are given in hex alone.
const MAX_DECODED_BYTES: usize = 64 << 10;

/// Remembers names, since a federate or an instance may be gone before its last message is delivered.
pub struct Names {
    federates: HashMap<FederateHandle, Arc<str>>,
    /// Each instance's name and class.
    objects: HashMap<ObjectInstanceHandle, (Arc<str>, Arc<str>)>,
    keeps_bytes: bool,
}

fn object_class(model: &ObjectModel, class: ObjectClassHandle) -> Arc<str> {
    model.object_class(class).map_or("", |class| class_name(&class.name)).into()
}

/// Whether `topic` carries start-up data that only Pacer's own federates read.
fn is_hidden_topic(topic: &str) -> bool {
    topic == pacer_rti::signals::UNWRITTEN_TOPIC || topic.starts_with("pacer/fmu/")
}

impl Names {
    /// With `keeps_bytes`, messages have the bytes of all their values.
    pub fn new(services: &Services, keeps_bytes: bool) -> Self {
        let mut names = Self { federates: HashMap::new(), objects: HashMap::new(), keeps_bytes };
        names.list_members(services);
        names
    }

    /// The codec of an attribute or a parameter, if the FOM gives it a type that has one.
    pub fn codec(model: &ObjectModel, data_type: Option<DataTypeHandle>) -> Option<Codec> {
        model.codec(data_type?).ok()
    }

    /// Learns the names of those who are joined. A restore can change their handles.
    pub fn list_members(&mut self, services: &Services) {
        let members = services.members().map(|member| (member.handle, member.name.as_str().into()));
        self.federates.extend(members.chain([(FederateHandle::RTI, "HLArti".into())]));
    }

    fn federate(&self, federate: FederateHandle) -> Arc<str> {
        let unknown = || format!("HLAfederate{federate}").into();
        self.federates.get(&federate).cloned().unwrap_or_else(unknown)
    }

    /// The event for a callback, if it is of interest.
    pub fn event(&mut self, services: &Services, callback: Callback<'_>) -> Option<Event> {
        let model = services.object_model();
        Some(match callback {
            Callback::ReflectAttributeValues { object, values, delivery, .. } => {
                let mut message = self.about(object, &delivery)?;
                for (attribute, bytes) in values {
                    let attribute = model.attribute(attribute)?;
                    let codec = Self::codec(model, attribute.data_type);
                    self.add(&mut message, &attribute.name, codec, bytes);
                }
                Event::Update(message)
            }
            Callback::ReceiveInteraction { class, values, delivery } => {
                let class = class_name(&model.interaction_class(class)?.name);
                let mut message = self.message(class.into(), &delivery);
                for (parameter, bytes) in values {
                    let parameter = model.parameter(parameter)?;
                    let codec = Self::codec(model, parameter.data_type);
                    self.add(&mut message, &parameter.name, codec, bytes);
                }
                Event::Interaction(message)
            }
            Callback::RemoveObjectInstance { object, delivery } => {
                let message = self.about(object, &delivery)?;
                self.objects.remove(&object);
                Event::Remove(message)
            }
            Callback::DiscoverObjectInstance { object: handle, class, name, producer } => {
                let (object, class) = (Arc::<str>::from(name), object_class(model, class));
                self.objects.insert(handle, (object.clone(), class.clone()));
                Event::Discover {
                    federate: self.federate(producer),
                    class,
                    object,
                    handle: handle.0,
                }
            }
            Callback::FederateJoined { federate, name } => {
                self.federates.insert(federate, name.as_str().into());
                (!federate.is_bystander()).then(|| Event::Join { federate: name.into() })?
            }
            Callback::FederateResigned { federate, name } if !federate.is_bystander() => {
                Event::Resign { federate: name.into() }
            }
            Callback::FederateLost { name, reason, .. } => {
                Event::Lost { federate: name.into(), reason }
            }
            Callback::Posted { topic, .. } if is_hidden_topic(&topic) => return None,
            Callback::Posted { topic, text } => Event::Post { topic, text },
            Callback::PhaseChanged(phase) => Event::Phase { phase },
            Callback::AnnounceSynchronizationPoint { label, .. } => Event::Announce { label },
            Callback::FederationSynchronized { label, .. } => Event::Synchronized { label },
            Callback::ConnectionLost { reason } => Event::End { reason },
            _ => return None,
        })
    }

    fn about(&self, object: ObjectInstanceHandle, delivery: &Delivery<'_>) -> Option<Message> {
        let (name, class) = self.objects.get(&object)?.clone();
        Some(Message {
            object: Some(name),
            handle: Some(object.0),
            ..self.message(class, delivery)
        })
    }

    fn message(&self, class: Arc<str>, delivery: &Delivery<'_>) -> Message {
        Message {
            federate: self.federate(delivery.producer),
            class,
            object: None,
            handle: None,
            time: delivery.time.and_then(number),
            order: match delivery.sent_order {
                OrderType::Receive => Order::Receive,
                OrderType::TimeStamp => Order::Timestamp,
            },
            transportation: match delivery.transportation {
                TransportationType::Reliable => Transportation::Reliable,
                TransportationType::BestEffort => Transportation::BestEffort,
            },
            tag: delivery.tag.into(),
            values: Map::new(),
            bytes: Map::new(),
            errors: Map::new(),
        }
    }

    fn add(&self, message: &mut Message, name: &str, codec: Option<Codec>, bytes: &[u8]) {
        let value = codec.filter(|_| bytes.len() <= MAX_DECODED_BYTES).map(|it| it.decode(bytes));
        if self.keeps_bytes || !matches!(value, Some(Ok(_))) {
            message.bytes.insert(name.into(), hex::encode(bytes).into());
        }
        match value {
            Some(Ok(value)) => message.values.insert(name.into(), value),
            Some(Err(cause)) => message.errors.insert(name.into(), cause.to_string().into()),
            None => None,
        };
    }
}
