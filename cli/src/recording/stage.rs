//! The stand-ins for recorded federates, and how they act out events.

use super::reader::Publications;
use crate::observe::{Event, Message};
use anyhow::{Context, Result};
use pacer_rti::signals::StaleSet;
use pacer_rti::{
    AttributeHandle, Callback, Exception, Federate, InteractionClassHandle, LogicalTime,
    ObjectInstanceHandle, OrderType, Services, TransportationType,
};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

type Lane = (OrderType, TransportationType);

/// A federate that has joined under a recorded one's name.
pub struct StandIn {
    pub name: Arc<str>,
    pub federate: Federate,
    /// How it sends each interaction class that it has published.
    interactions: HashMap<InteractionClassHandle, Lane>,
    /// How it sends attributes, where that is not as the FOM says.
    attributes: HashMap<ObjectInstanceHandle, HashMap<AttributeHandle, Lane>>,
}

impl StandIn {
    pub fn new(name: Arc<str>, mut federate: Federate, published: &Publications) -> Result<Self> {
        let privilege = federate.object_model().privilege_to_delete();
        for (class, names) in published {
            let class = federate.get_object_class_handle(class)?;
            let attributes = names.iter().map(|name| federate.get_attribute_handle(class, name));
            let attributes: Vec<_> = attributes.chain([Ok(privilege)]).collect::<Result<_, _>>()?;
            federate.publish_object_class_attributes(class, &attributes)?;
            // So that it discovers the others' instances, whose attributes it may have to acquire.
            federate.subscribe_object_class_attributes_with(class, &[privilege], false, None)?;
        }
        Ok(Self { name, federate, interactions: HashMap::new(), attributes: HashMap::new() })
    }

    /// Takes one callback. It gives up any attribute that it is asked for.
    pub fn evoke(&mut self, timeout: Duration) -> Result<bool> {
        let mut answered = Ok(());
        let has_come =
            self.federate.evoke_callback(timeout, |services, callback| match callback {
                Callback::RequestAttributeOwnershipRelease { object, mut attributes, .. } => {
                    attributes.retain(|&it| owns(services, object, it));
                    if !attributes.is_empty() {
                        let divested =
                            services.attribute_ownership_divestiture_if_wanted(object, &attributes);
                        answered = divested.map(drop);
                    }
                }
                Callback::AttributeOwnershipAcquisitionNotification { object, .. }
                | Callback::RemoveObjectInstance { object, .. } => {
                    _ = self.attributes.remove(&object)
                }
                Callback::InitiateFederateSave { .. } => services.mark_save_unrestorable(format!(
                    "federate {:?} replays a recording, which cannot be rewound",
                    self.name
                )),
                _ => {}
            })?;
        Ok(answered.map(|()| has_come)?)
    }

    /// Takes all callbacks that wait.
    pub fn settle(&mut self) -> Result<()> {
        while self.evoke(Duration::ZERO)? {}
        Ok(())
    }

    fn interact(&mut self, message: &Message, time: Option<LogicalTime>) -> Result<()> {
        let (federate, lane) = (&mut self.federate, message.lane());
        let class = federate.get_interaction_class_handle(&message.class)?;
        let values = values(message, |name| federate.get_parameter_handle(class, name))?;
        if self.interactions.insert(class, lane) != Some(lane) {
            federate.publish_interaction_class(class)?;
            federate.change_interaction_order_type(class, lane.0)?;
            federate.request_interaction_transportation_type_change(class, lane.1)?;
            self.settle()?;
        }
        self.federate.send_interaction(class, values, &message.tag, time)?;
        Ok(())
    }

    /// Makes owned attributes travel as they did in the recording.
    fn route(
        &mut self,
        object: ObjectInstanceHandle,
        all: &[AttributeHandle],
        lane: Lane,
    ) -> Result<()> {
        let (model, changed) = (self.federate.object_model(), self.attributes.get(&object));
        let current = |attribute: &AttributeHandle| {
            let by_fom = || model.attribute(*attribute).map(|it| (it.order, it.transportation));
            changed.and_then(|changed| changed.get(attribute).copied()).or_else(by_fom)
        };
        let wrong = Vec::from_iter(all.iter().copied().filter(|it| current(it) != Some(lane)));
        if !wrong.is_empty() {
            self.federate.change_attribute_order_type(object, &wrong, lane.0)?;
            self.federate.request_attribute_transportation_type_change(object, &wrong, lane.1)?;
            self.settle()?;
            self.attributes.entry(object).or_default().extend(wrong.iter().map(|&it| (it, lane)));
        }
        Ok(())
    }
}

fn owns(services: &mut Services, object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool {
    services.is_attribute_owned_by_federate(object, attribute).unwrap_or(false)
}

/// The recorded bytes of a message, under this federation's handles.
fn values<H>(
    message: &Message,
    mut handle: impl FnMut(&str) -> pacer_rti::Result<H>,
) -> Result<Vec<(H, Vec<u8>)>> {
    let values = message.bytes.iter().map(|(name, hex)| {
        let bytes = hex.as_str().and_then(|hex| hex::decode(hex).ok());
        Ok((handle(name)?, bytes.with_context(|| format!("the bytes of {name:?} are damaged"))?))
    });
    values.collect()
}

#[derive(Default)]
pub struct Stage {
    pub cast: Vec<StandIn>,
    /// The instances that stand-ins have registered, by their handles in the recording.
    objects: HashMap<u64, ObjectInstanceHandle>,
    /// Those whose name is still taken, each with its registrar, class and name.
    postponed: HashMap<u64, (usize, Arc<str>, Arc<str>)>,
    pub sent: u64,
    /// Updates that could not be sent, since a live federate has the instance or an attribute.
    pub skipped: u64,
    /// The instances that those were for.
    pub contested: HashSet<Arc<str>>,
}

impl Stage {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.cast.iter().position(|stand_in| *stand_in.name == *name)
    }

    /// Acts out an event, if it is a stand-in's. A message or a set of stale signals gets the
    /// timestamp `time`.
    pub fn act(&mut self, event: &Event, time: Option<LogicalTime>) -> Result<()> {
        match event {
            Event::Discover { federate, class, object, handle } => {
                if let Some(actor) = self.find(federate) {
                    self.postponed.insert(*handle, (actor, class.clone(), object.clone()));
                    self.register(*handle)?;
                }
            }
            Event::Interaction(message) => {
                if let Some(actor) = self.find(&message.federate) {
                    self.cast[actor].interact(message, time)?;
                    self.sent += 1;
                }
            }
            Event::Update(message) => {
                if let Some(actor) = self.find(&message.federate) {
                    if self.update(actor, message, time)? {
                        self.sent += 1;
                    } else {
                        self.skipped += 1;
                        self.contested.extend(message.object.clone());
                    }
                }
            }
            Event::Remove(message) => {
                if let Some(actor) = self.find(&message.federate) {
                    self.remove(actor, message, time)?;
                }
            }
            Event::Post { topic, text } => {
                if let Some(mut stale_set) = StaleSet::parse_posting(topic, text)
                    && let Some(actor) = self.find(&stale_set.federate)
                {
                    stale_set.post_as(&mut self.cast[actor].federate, time)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A recorder that is behind discovers an instance before the removal of one with that name.
    fn register(&mut self, recorded: u64) -> Result<()> {
        let Some((actor, class, name)) = self.postponed.get(&recorded) else { return Ok(()) };
        let federate = &mut self.cast[*actor].federate;
        let class = federate.get_object_class_handle(class)?;
        // Only the RTI gives names that start so.
        let name = Some(&**name).filter(|name| !name.starts_with("HLA"));
        name.map(|name| federate.reserve_object_instance_name(name)).transpose()?;
        use Exception::{
            ObjectInstanceNameInUse as InUse, ObjectInstanceNameNotReserved as Reserved,
        };
        match federate.register_object_instance_with_regions(class, &[], name) {
            Err(error) if matches!(error.exception(), InUse | Reserved) => {}
            registered => {
                self.objects.insert(recorded, registered?);
                name.map(|name| federate.release_object_instance_name(name)).transpose()?;
                self.postponed.remove(&recorded);
            }
        }
        Ok(())
    }

    /// The instance that a message is about: a stand-in's, or else a live one with its name.
    fn instance(&self, actor: usize, message: &Message) -> Option<ObjectInstanceHandle> {
        let name = message.object.as_ref().filter(|name| !name.starts_with("HLA"));
        let live = || self.cast[actor].federate.get_object_instance_handle(name?).ok();
        self.objects.get(&message.handle?).copied().or_else(live)
    }

    /// Gets `attributes` for a stand-in, from the others or from live federates that answer.
    fn acquire(
        &mut self,
        actor: usize,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
    ) -> Result<bool> {
        let lacking = |federate: &mut Federate| {
            Vec::from_iter(attributes.iter().copied().filter(|&it| !owns(federate, object, it)))
        };
        if lacking(&mut self.cast[actor].federate).is_empty() {
            return Ok(true);
        }
        self.cast[actor].settle()?;
        let federate = &mut self.cast[actor].federate;
        let wanted = lacking(federate);
        if !wanted.is_empty()
            && federate.attribute_ownership_acquisition(object, &wanted, &[]).is_err()
        {
            return Ok(false);
        }
        self.cast.iter_mut().try_for_each(StandIn::settle)?;
        self.cast[actor].settle()?;
        Ok(lacking(&mut self.cast[actor].federate).is_empty())
    }

    fn update(
        &mut self,
        actor: usize,
        message: &Message,
        time: Option<LogicalTime>,
    ) -> Result<bool> {
        let Some(object) = self.instance(actor, message) else { return Ok(false) };
        let federate = &mut self.cast[actor].federate;
        let class = federate.get_object_class_handle(&message.class)?;
        let values = values(message, |name| federate.get_attribute_handle(class, name))?;
        let attributes = Vec::from_iter(values.iter().map(|value| value.0));
        if !self.acquire(actor, object, &attributes)? {
            return Ok(false);
        }
        let stand_in = &mut self.cast[actor];
        stand_in.route(object, &attributes, message.lane())?;
        stand_in.federate.update_attribute_values(object, values, &message.tag, time)?;
        Ok(true)
    }

    fn remove(&mut self, actor: usize, message: &Message, time: Option<LogicalTime>) -> Result<()> {
        let recorded = message.handle.unwrap_or_default();
        self.postponed.remove(&recorded);
        let Some(object) = self.objects.remove(&recorded) else { return Ok(()) };
        let privilege = [self.cast[actor].federate.object_model().privilege_to_delete()];
        if self.acquire(actor, object, &privilege)? {
            let stand_in = &mut self.cast[actor];
            stand_in.federate.change_attribute_order_type(object, &privilege, message.lane().0)?;
            stand_in.federate.delete_object_instance(object, &message.tag, time)?;
            stand_in.attributes.remove(&object);
        }
        let heirs = self.postponed.iter().filter(|(_, it)| Some(&it.2) == message.object.as_ref());
        heirs.map(|(&recorded, _)| recorded).min().map_or(Ok(()), |heir| self.register(heir))
    }
}
