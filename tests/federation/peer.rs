//! A federate that sends numbered values, checks those that it gets, and lists its callbacks.

use crate::site::{FEDERATION, PATIENCE, Site};
use pacer_rti::{
    AttributeHandle, Callback, Federate, Joining, LogicalTime, ObjectClassHandle,
    ObjectInstanceHandle, Result, Rti,
};
use pacer_rti_core::Medium;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Discover,
    Value(u64),
    Remove,
    Grant(i64),
    Lost(String),
    Announced,
    Synchronized,
    Saving,
    Saved,
    NotSaved,
    Restored,
    Disconnected(String),
}

impl Event {
    pub fn of(callback: Callback<'_>) -> Option<Self> {
        Some(match callback {
            Callback::DiscoverObjectInstance { .. } => Self::Discover,
            Callback::ReflectAttributeValues { mut values, .. } => {
                Self::Value(number_in(values.next().unwrap().1))
            }
            Callback::RemoveObjectInstance { .. } => Self::Remove,
            Callback::TimeAdvanceGrant(time) => Self::Grant(time.as_i64()),
            Callback::FederateLost { name, .. } => Self::Lost(name),
            Callback::AnnounceSynchronizationPoint { .. } => Self::Announced,
            Callback::FederationSynchronized { .. } => Self::Synchronized,
            Callback::InitiateFederateSave { .. } => Self::Saving,
            Callback::FederationSaved => Self::Saved,
            Callback::FederationNotSaved { .. } => Self::NotSaved,
            Callback::FederationRestored => Self::Restored,
            Callback::ConnectionLost { reason } => Self::Disconnected(reason),
            _ => return None,
        })
    }
}

/// `len` bytes, at least 16, in which any change, shift or cut shows.
pub fn value(number: u64, len: usize) -> Vec<u8> {
    let pattern: Vec<u8> =
        (0..61).map(|at| (number as u8).wrapping_mul(7).wrapping_add(at)).collect();
    let mut bytes = pattern.repeat(len.div_ceil(pattern.len()));
    bytes.truncate(len);
    bytes[..16].copy_from_slice([number, len as u64].map(u64::to_le_bytes).as_flattened());
    bytes
}

pub fn number_in(bytes: &[u8]) -> u64 {
    let number = u64::from_le_bytes(*bytes.first_chunk().unwrap());
    assert!(bytes == value(number, bytes.len()), "value {number} is torn");
    number
}

pub fn joining(name: &str) -> Joining {
    Joining { name: Some(name.into()), federate_type: name.into(), ..Joining::default() }
}

pub struct Peer {
    pub rti: Federate,
    pub class: ObjectClassHandle,
    pub reliable: AttributeHandle,
    pub best_effort: AttributeHandle,
    pub object: ObjectInstanceHandle,
}

impl Peer {
    pub fn new(rti: &Rti, federation: &str, joining: Joining) -> Result<Self> {
        let mut rti = rti.join_federation_execution_with(federation, joining)?;
        let class = rti.get_object_class_handle("Probe")?;
        let reliable = rti.get_attribute_handle(class, "Reliable")?;
        let best_effort = rti.get_attribute_handle(class, "BestEffort")?;
        Ok(Self { rti, class, reliable, best_effort, object: ObjectInstanceHandle(0) })
    }

    pub fn join(site: &Site, name: &str) -> Self {
        Self::new(&site.rti(), FEDERATION, joining(name)).unwrap()
    }

    /// Publishes, and registers its object.
    pub fn sending(mut self) -> Self {
        let attributes = [self.reliable, self.best_effort];
        self.rti.publish_object_class_attributes(self.class, &attributes).unwrap();
        self.object = self.rti.register_object_instance(self.class).unwrap();
        self
    }

    pub fn receiving(mut self) -> Self {
        let attributes = [self.reliable, self.best_effort];
        self.rti.subscribe_object_class_attributes(self.class, &attributes).unwrap();
        self.synchronize();
        self
    }

    /// The tests' pipes overtake the links, so this waits for those.
    pub fn synchronize(&self) {
        self.rti.medium().fence_everywhere();
    }

    /// Regulates with a lookahead of 1.
    pub fn regulating(mut self) -> Self {
        self.rti.enable_time_regulation(1).unwrap();
        self.settled()
    }

    pub fn constrained(mut self) -> Self {
        self.rti.enable_time_constrained().unwrap();
        self.settled()
    }

    fn settled(mut self) -> Self {
        while self.rti.is_time_advancing() {
            assert!(self.rti.evoke_callback(PATIENCE, |_, _| {}).unwrap());
        }
        self
    }

    pub fn try_send(&mut self, number: u64, len: usize, time: Option<LogicalTime>) -> Result<()> {
        let values = [(self.reliable, value(number, len))];
        self.rti.update_attribute_values(self.object, values, &[], time).map(drop)
    }

    pub fn send(&mut self, number: u64, len: usize) {
        self.try_send(number, len, None).unwrap();
    }

    pub fn send_at(&mut self, number: u64, time: i64) {
        self.try_send(number, 16, Some(time.into())).unwrap();
    }

    fn next_within(&mut self, timeout: Duration) -> Option<Event> {
        let mut event = None;
        while event.is_none()
            && self.rti.evoke_callback(timeout, |_, callback| event = Event::of(callback)).unwrap()
        {
        }
        event
    }

    #[track_caller]
    pub fn next(&mut self) -> Event {
        self.next_within(PATIENCE).expect("no callback came")
    }

    /// The events that need no waiting, apart from discoveries.
    pub fn pending(&mut self) -> Vec<Event> {
        self.synchronize();
        let events = std::iter::from_fn(|| self.next_within(Duration::ZERO));
        events.filter(|event| *event != Event::Discover).collect()
    }

    /// The events before `last`, apart from discoveries.
    #[track_caller]
    pub fn until(&mut self, last: Event) -> Vec<Event> {
        let mut events = Vec::new();
        loop {
            match self.next() {
                event if event == last => return events,
                Event::Discover => {}
                event => events.push(event),
            }
        }
    }

    /// The events before the grant of `time`.
    #[track_caller]
    pub fn advance(&mut self, time: i64) -> Vec<Event> {
        self.rti.time_advance_request(time).unwrap();
        self.until(Event::Grant(time))
    }
}

pub fn values(numbers: impl IntoIterator<Item = u64>) -> Vec<Event> {
    numbers.into_iter().map(Event::Value).collect()
}

pub fn lost(name: &str) -> Event {
    Event::Lost(name.into())
}
