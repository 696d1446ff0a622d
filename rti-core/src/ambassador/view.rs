//! What this federate knows: the instances that it has discovered, and what it wants of them.
//!
//! The view trails the shared state. An instance stays in it until its removal is delivered, so
//! that the updates which were sent before are still reflected.

use super::advisories::Advice;
use super::routes::Route;
use crate::message::Heading;
use crate::state::{Audit, Declarations, Object};
use crate::{ObjectInstanceHandle, Stamp};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle, ObjectModel};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;

const UNNAMED: &str = "HLAobject";

pub(super) fn instance_name(object: ObjectInstanceHandle, name: Option<&str>) -> String {
    if let Some(name) = name {
        return name.into();
    }
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(object.0);
    String::with_capacity(UNNAMED.len() + digits.len()) + UNNAMED + digits
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Known {
    pub class: ObjectClassHandle,
    pub registered: ObjectClassHandle,
    pub was_updated: bool,
    pub was_reflected: bool,
    /// Whether the federate has had the callback that discovers it.
    pub is_announced: bool,
    pub name: Option<Arc<str>>,
    /// The latest stamp of an update that was queued for it.
    pub last_stamp: Option<Stamp>,
    pub advice: Option<Box<Advice>>,
    /// The instance as it was when it was deleted for a later time, if this federate owns some of
    /// it. Its updates count until then, and the shared state may forget it sooner.
    pub doomed: Option<Box<Object>>,
    #[serde(skip)]
    pub route: Option<Arc<Route>>,
}

/// Handles count up, so leaving their low bits alone keeps neighbours together in the table. The
/// table also wants good top bits.
#[derive(Default)]
struct Neighbourly(u64);

impl Hasher for Neighbourly {
    #[inline]
    fn finish(&self) -> u64 {
        self.0 ^ (self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) & 0xFE << 56)
    }

    #[inline]
    fn write_u64(&mut self, handle: u64) {
        self.0 = handle;
    }

    fn write(&mut self, _: &[u8]) {
        unreachable!("only handles are hashed");
    }
}

/// This federate's subscription to one object class, in a form that is quick to ask.
#[derive(Clone, Default)]
pub(super) struct Interest {
    /// By attribute handle.
    is_wanted: Vec<bool>,
    /// The least time between best-effort updates, for the attributes that have a rate.
    pub periods_ns: BTreeMap<AttributeHandle, u64>,
}

impl Interest {
    /// As `Heading::retain`, for a best-effort update of `known`: it also strikes out the values
    /// that come sooner than their update rate allows.
    #[cold]
    pub fn thin(
        &self,
        known: &mut Known,
        now_ns: u64,
        heading: Heading,
        bytes: &mut [u8],
    ) -> Option<usize> {
        let due_ns = &mut known.advice.get_or_insert_default().due_ns;
        heading.retain(bytes, |attribute| {
            let Some(&period) = self.periods_ns.get(&AttributeHandle(attribute)) else {
                return self.wants(attribute);
            };
            let due = due_ns.entry(AttributeHandle(attribute)).or_default();
            let is_due = now_ns >= *due;
            if is_due {
                *due = now_ns.saturating_add(period);
            }
            is_due
        })
    }

    #[inline]
    pub fn wants(&self, attribute: u32) -> bool {
        self.is_wanted.get(attribute as usize) == Some(&true)
    }
}

#[derive(Default)]
pub(super) struct View {
    known: HashMap<ObjectInstanceHandle, Known, BuildHasherDefault<Neighbourly>>,
    /// By class handle.
    interests: Vec<Interest>,
    interactions: Vec<bool>,
}

fn set<T: Default>(table: &mut Vec<T>, handle: u32, value: T) {
    table.resize_with(table.len().max(handle as usize + 1), T::default);
    table[handle as usize] = value;
}

impl View {
    #[inline]
    pub fn get(&self, object: ObjectInstanceHandle) -> Option<&Known> {
        self.known.get(&object)
    }

    #[inline]
    pub fn get_mut(&mut self, object: ObjectInstanceHandle) -> Option<&mut Known> {
        self.known.get_mut(&object)
    }

    #[inline]
    pub fn announced(&self, object: ObjectInstanceHandle) -> Option<&Known> {
        self.get(object).filter(|known| known.is_announced)
    }

    #[inline]
    pub fn route(&self, object: ObjectInstanceHandle) -> Option<&Arc<Route>> {
        self.get(object)?.route.as_ref()
    }

    /// An announced instance, and the subscription at its known class.
    #[inline]
    pub fn with_interest(
        &mut self,
        object: ObjectInstanceHandle,
    ) -> Option<(&mut Known, &Interest)> {
        let known = self.known.get_mut(&object).filter(|known| known.is_announced)?;
        let interest = self.interests.get(known.class.0 as usize)?;
        Some((known, interest))
    }

    #[inline]
    pub fn wants_interaction(&self, class: InteractionClassHandle) -> bool {
        self.interactions.get(class.0 as usize) == Some(&true)
    }

    pub fn note_subscription(
        &mut self,
        audit: Audit,
        declared: &Declarations,
        model: &ObjectModel,
    ) {
        match audit {
            Audit::Publication => {}
            Audit::Interaction(class) => {
                let is_wanted = declared.subscribed_interactions.contains_key(&class);
                set(&mut self.interactions, class.0, is_wanted);
            }
            Audit::Subscription(class) => {
                let mut interest = Interest::default();
                let subscriptions = declared.subscribed.get(&class).into_iter().flatten();
                for (&attribute, subscription) in subscriptions {
                    set(&mut interest.is_wanted, attribute.0, true);
                    let rate = subscription.rate.as_ref().and_then(|rate| model.update_rate(rate));
                    let period = rate.filter(|&hertz| hertz > 0.0).map(|hertz| 1e9 / hertz);
                    interest.periods_ns.extend(period.map(|ns| (attribute, ns as u64)));
                }
                set(&mut self.interests, class.0, interest);
            }
        }
    }

    pub fn list_handles(&self) -> impl Iterator<Item = ObjectInstanceHandle> {
        self.known.keys().copied()
    }

    pub fn insert(&mut self, object: ObjectInstanceHandle, known: Known) {
        self.known.insert(object, known);
    }

    pub fn remove(&mut self, object: ObjectInstanceHandle) -> Option<Known> {
        self.known.remove(&object)
    }

    /// The announced instance called `name`. `current` has that name in the shared state.
    pub fn find(
        &self,
        name: &str,
        current: Option<ObjectInstanceHandle>,
    ) -> Option<ObjectInstanceHandle> {
        let numbered = name
            .strip_prefix(UNNAMED)
            .and_then(|number| number.parse().ok())
            .map(ObjectInstanceHandle);
        let is_it = |&object: &_| {
            self.announced(object)
                .is_some_and(|known| instance_name(object, known.name.as_deref()) == name)
        };
        let named = self.known.iter().filter(|(_, known)| known.name.as_deref() == Some(name));
        current
            .or(numbered)
            .filter(is_it)
            .or_else(|| named.map(|(&object, _)| object).filter(is_it).min())
    }

    pub fn save(&self) -> BTreeMap<ObjectInstanceHandle, Known> {
        self.known.iter().map(|(&object, known)| (object, known.clone())).collect()
    }

    pub fn restore(known: BTreeMap<ObjectInstanceHandle, Known>) -> Self {
        Self { known: known.into_iter().collect(), ..Self::default() }
    }
}
