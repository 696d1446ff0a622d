//! Single numbers in a federation, read and written by name.
//!
//! [`Signals`] does the declarations, registrations, ownership and encoding for a federate that
//! thinks in numbers, such as a device bridge or an FMU. A steady frame allocates nothing.
//!
//! A [`Sample`] has a typed [`Value`] and a [`Quality`]. Signals are sent reliably and in timestamp
//! order, whatever the FOM says, and a save holds their state.
//!
//! ```
//! use pacer_rti::signals::{Signals, Writer};
//! use pacer_rti::{Federate, FrameLoop};
//!
//! # let _rig = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests/rig.rs"));
//! let mut federate = Federate::join_rig()?;
//! let (angle, command) = ("Servo/left/Angle".parse()?, "Servo/left/Command".parse()?);
//! let mut signals = Signals::new(federate.object_model(), &[angle], &[Writer::new(command)])?;
//! signals.declare(&mut federate)?;
//! let mut frames = FrameLoop::new(&mut federate)?;
//! frames.declare_stateless();
//! while let Some(frame) = frames.next(&mut federate, |rti, it| signals.observe(rti, &it))? {
//!     let command = signals.get(0).map(|angle| -0.5 * angle);
//!     signals.send(&mut federate, |_| command, &[], Some(frame.next_time))?;
//! }
//! # federate.get_object_instance_handle("left")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod lookup;
mod monitor;
mod name;
mod objects;
mod reading;
mod sample;
mod saving;
mod staleness;
mod usage;
mod value;
mod writing;

pub use lookup::{Side, SignalError};
pub use monitor::{EncodedSample, SignalMonitor};
pub use name::{Carrier, Signal};
pub use sample::{Output, Quality, Sample, Update};
pub use staleness::{STALE_TOPIC_PREFIX, StaleSet};
pub use usage::{UNWRITTEN_TOPIC, UnwrittenSignals, list_bridge_signals};
pub use value::Value;
pub use writing::Writer;

use crate::{
    Callback, Delivery, Error, InteractionClassHandle, ObjectClassHandle, ObjectInstanceHandle,
    OrderType, Services,
};
use reading::{Incoming, SampleCache};
use std::collections::BTreeMap;
use writing::Outgoing;

/// The signals that one federate reads and writes, each known by its position in its list.
pub struct Signals {
    groups: Vec<Group>,
    by_name: BTreeMap<String, usize>,
    by_object: BTreeMap<ObjectInstanceHandle, usize>,
    by_interaction: BTreeMap<InteractionClassHandle, usize>,
    cache: SampleCache,
    /// The sets that other writers have posted for times that this federate has not reached.
    pending_stale_sets: Vec<StaleSet>,
    /// Whether the stale signals among those written differ from the set that was last posted.
    is_stale_set_outdated: bool,
    /// The indices of the signals that are read in a rig, and have never had a value.
    unwritten: Vec<usize>,
    writers: Vec<Writer>,
    saturation_count: u64,
    /// What went wrong in a callback, for the next `send` to return.
    failure: Option<Error>,
}

/// What one message is about.
enum Subject {
    Instance { name: String, class: ObjectClassHandle, object: Option<ObjectInstanceHandle> },
    Interaction(InteractionClassHandle),
}

/// The attributes of an instance, or the parameters of an interaction, in the order of their handles.
struct Group {
    subject: Subject,
    incoming: Vec<Incoming>,
    outgoing: Vec<Outgoing>,
}

impl Signals {
    /// Takes note of a callback. Give it every one.
    #[inline]
    pub fn observe(&mut self, services: &mut Services, callback: &Callback<'_>) {
        match callback {
            Callback::ReflectAttributeValues { object, values, delivery, .. } => {
                if let Some(&group) = self.by_object.get(object) {
                    let values = values.clone().map(|(attribute, value)| (attribute.0, value));
                    self.receive_values(services, group, values, delivery);
                }
            }
            Callback::ReceiveInteraction { class, values, delivery } => {
                for class in services.object_model().interaction_lineage(*class) {
                    if let Some(&group) = self.by_interaction.get(&class) {
                        let values = values.clone().map(|(parameter, value)| (parameter.0, value));
                        self.receive_values(services, group, values, delivery);
                    }
                }
            }
            Callback::TimeAdvanceGrant(time) => {
                if !self.pending_stale_sets.is_empty() {
                    self.apply_due_stale_sets(services, *time, None);
                }
                if !self.unwritten.is_empty() {
                    self.update_unwritten(services);
                }
                if self.cache.checked_position != Some(services.log_position()) {
                    self.detect_resigned_sources(services, *time);
                }
            }
            _ => {
                if let Err(error) = self.follow(services, callback) {
                    self.failure.get_or_insert(error);
                }
            }
        }
    }

    #[inline]
    fn receive_values<'a>(
        &mut self,
        services: &Services,
        group_index: usize,
        values: impl Iterator<Item = (u32, &'a [u8])>,
        delivery: &Delivery<'_>,
    ) {
        if !self.pending_stale_sets.is_empty()
            && let Some(time) = delivery.time
        {
            // A message in receive order is ahead of the other writers, but not of its own sets.
            let is_ahead = delivery.received_order != OrderType::TimeStamp;
            self.apply_due_stale_sets(services, time, is_ahead.then_some(delivery.producer));
        }
        let incoming = &mut self.groups[group_index].incoming;
        self.cache.store_values(incoming, values, delivery.producer, delivery.time);
    }
}
