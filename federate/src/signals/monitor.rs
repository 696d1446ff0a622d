//! The newest value of every attribute and parameter, for an observer that looks signals up by
//! name while a rig is frozen. Unlike [`Signals`](super::Signals), it allocates for each message.

use super::lookup::find_member;
use super::reading::{decode_number, has_left};
use super::{Quality, Sample, Signal, StaleSet};
use crate::{Callback, Delivery, Error, Exception, FederateHandle, InteractionClassHandle};
use crate::{LogicalTime, ObjectInstanceHandle, ObjectModel, Result, Services, Timebase};
use std::collections::{BTreeMap, BTreeSet};

/// An attribute of the named instance, or a parameter if there is none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct MemberKey {
    instance: Option<String>,
    handle: u32,
}

/// The newest value of a whole attribute or parameter.
#[derive(Clone, Debug)]
pub struct EncodedSample {
    /// The number of its attribute handle or parameter handle.
    pub handle: u32,
    /// The value in the encoding of the FOM.
    pub bytes: Vec<u8>,
    /// Its timestamp, if it was sent with one.
    pub timestamp: Option<LogicalTime>,
    /// Whether it is still current.
    pub quality: Quality,
    producer: FederateHandle,
    interaction: Option<InteractionClassHandle>,
}

#[derive(Clone)]
enum Event {
    Value(MemberKey, EncodedSample),
    Removal(String),
    StaleSet(StaleSet),
}

/// Holds the values as of one logical time, and those that were sent for a later one.
#[derive(Clone)]
pub struct SignalMonitor {
    timebase: Timebase,
    present_ns: u64,
    instance_names: BTreeMap<ObjectInstanceHandle, String>,
    samples: BTreeMap<MemberKey, EncodedSample>,
    deleted_instances: BTreeSet<String>,
    stale_sets: BTreeMap<FederateHandle, StaleSet>,
    /// Each with its time, in nanoseconds since the first frame.
    future_events: Vec<(u64, Event)>,
}

impl SignalMonitor {
    /// A monitor at the first frame of a rig with this `timebase`.
    pub fn new(timebase: Timebase) -> Self {
        Self {
            timebase,
            present_ns: 0,
            instance_names: BTreeMap::new(),
            samples: BTreeMap::new(),
            deleted_instances: BTreeSet::new(),
            stale_sets: BTreeMap::new(),
            future_events: Vec::new(),
        }
    }

    /// Handles a callback of an observer that follows all classes. Give it every one.
    pub fn observe(&mut self, services: &Services, callback: &Callback<'_>) {
        match callback {
            Callback::DiscoverObjectInstance { object, name, .. } => {
                self.instance_names.insert(*object, name.clone());
            }
            Callback::ReflectAttributeValues { object, values, delivery, .. } => {
                let instance = self.instance_names.get(object).cloned();
                for (attribute, bytes) in values.clone().filter(|_| instance.is_some()) {
                    let key = MemberKey { instance: instance.clone(), handle: attribute.0 };
                    self.schedule_value(services, key, None, bytes, delivery);
                }
            }
            Callback::ReceiveInteraction { class, values, delivery } => {
                for (parameter, bytes) in values.clone() {
                    let key = MemberKey { instance: None, handle: parameter.0 };
                    self.schedule_value(services, key, Some(*class), bytes, delivery);
                }
            }
            Callback::RemoveObjectInstance { object, delivery } => {
                let Some(name) = self.instance_names.remove(object) else { return };
                // As for a constrained federate, a removal follows the updates of its instance.
                let update_times = self.future_events.iter().filter_map(|(time_ns, event)| {
                    matches!(event, Event::Value(key, _) if key.instance.as_ref() == Some(&name))
                        .then_some(*time_ns)
                });
                let time_ns = update_times.fold(self.to_elapsed_ns(delivery.time), u64::max);
                self.schedule_event(services.object_model(), time_ns, Event::Removal(name));
            }
            Callback::Posted { topic, text } => {
                if let Some(stale_set) = StaleSet::parse_posting(topic, text) {
                    let time_ns = self.to_elapsed_ns(stale_set.time);
                    let event = Event::StaleSet(stale_set);
                    self.schedule_event(services.object_model(), time_ns, event);
                }
            }
            _ => {}
        }
    }

    /// Moves the monitor forward to `time`.
    pub fn advance_time(&mut self, model: &ObjectModel, time: LogicalTime) {
        self.present_ns = self.timebase.elapsed_ns(time);
        self.future_events.sort_by_key(|(time_ns, _)| *time_ns);
        for (time_ns, event) in std::mem::take(&mut self.future_events) {
            self.schedule_event(model, time_ns, event);
        }
    }

    /// After a restore, takes over the values of `saved`, a clone from the time of the save.
    /// Without one, no signal has a value until it is sent again.
    pub fn restore_values(&mut self, saved: Option<&Self>) {
        let instance_names = std::mem::take(&mut self.instance_names);
        *self = saved.cloned().unwrap_or_else(|| Self::new(self.timebase));
        self.instance_names = instance_names;
    }

    fn to_elapsed_ns(&self, time: Option<LogicalTime>) -> u64 {
        time.map_or(0, |time| self.timebase.elapsed_ns(time))
    }

    fn schedule_value(
        &mut self,
        services: &Services,
        key: MemberKey,
        interaction: Option<InteractionClassHandle>,
        bytes: &[u8],
        delivery: &Delivery<'_>,
    ) {
        let (timestamp, producer, quality) = (delivery.time, delivery.producer, Quality::Valid);
        let sample = EncodedSample {
            handle: key.handle,
            bytes: bytes.into(),
            timestamp,
            quality,
            producer,
            interaction,
        };
        let time_ns = self.to_elapsed_ns(timestamp);
        self.schedule_event(services.object_model(), time_ns, Event::Value(key, sample));
    }

    fn schedule_event(&mut self, model: &ObjectModel, time_ns: u64, event: Event) {
        if time_ns > self.present_ns {
            return self.future_events.push((time_ns, event));
        }
        match event {
            Event::Value(key, mut sample) => {
                if let Some(stale_set) = self.stale_sets.get(&sample.producer) {
                    apply_stale_set(model, stale_set, &key, &mut sample);
                }
                if let Some(name) = &key.instance {
                    self.deleted_instances.remove(name);
                }
                self.samples.insert(key, sample);
            }
            Event::Removal(name) => {
                self.samples.retain(|key, _| key.instance.as_ref() != Some(&name));
                self.deleted_instances.insert(name);
            }
            Event::StaleSet(stale_set) => {
                for (key, sample) in &mut self.samples {
                    apply_stale_set(model, &stale_set, key, sample);
                }
                self.stale_sets.insert(stale_set.producer, stale_set);
            }
        }
    }

    /// Whether the instance of `signal` was deleted.
    pub fn is_deleted(&self, signal: &Signal) -> bool {
        signal.instance.as_ref().is_some_and(|name| self.deleted_instances.contains(name))
    }

    /// The attribute or parameter that holds `signal`. `None` if it has no value yet, or
    /// its instance was deleted.
    pub fn read_encoded(
        &self,
        services: &Services,
        signal: &Signal,
    ) -> Result<Option<EncodedSample>> {
        let member = find_member(services.object_model(), signal)
            .map_err(|cause| Error::new(Exception::NameNotFound, cause))?;
        let key = MemberKey { instance: signal.instance.clone(), handle: member.handle };
        let Some(mut sample) = self.samples.get(&key).cloned() else { return Ok(None) };
        if has_left(services, sample.producer) {
            sample.quality = Quality::Lost;
        }
        Ok(Some(sample))
    }

    /// As [`read_encoded`](Self::read_encoded), for the number that `signal` names.
    pub fn read_sample(&self, services: &Services, signal: &Signal) -> Result<Option<Sample>> {
        let Some(sample) = self.read_encoded(services, signal)? else {
            return Ok(None);
        };
        let decode = || -> std::result::Result<_, Box<dyn std::error::Error>> {
            let data_type = find_member(services.object_model(), signal)?
                .data_type
                .ok_or("the FOM gives it no data type")?;
            let accessor = services.object_model().codec(data_type)?.accessor(&signal.path)?;
            Ok(decode_number(&accessor, accessor.is_boolean(), &sample.bytes)?)
        };
        let value = decode().map_err(|cause| {
            Error::new(Exception::CouldNotDecode, format_args!("{signal}: {cause}"))
        })?;
        Ok(Some(Sample { value, timestamp: sample.timestamp, quality: sample.quality }))
    }
}

fn apply_stale_set(
    model: &ObjectModel,
    stale_set: &StaleSet,
    key: &MemberKey,
    sample: &mut EncodedSample,
) {
    let is_listed = match (&key.instance, sample.interaction) {
        (Some(instance), _) => stale_set.has_attribute(model, instance, key.handle),
        (None, class) => class.is_some_and(|class| stale_set.has_interaction(model, class)),
    };
    if is_listed && sample.producer == stale_set.producer {
        sample.quality = Quality::Stale;
    }
}
