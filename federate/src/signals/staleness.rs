//! Tells readers which signals are stale.
//!
//! A writer posts the set of its stale attributes and interactions whenever that set changes,
//! before it sends the values with the same timestamp. So updates carry only values, a steady frame
//! costs nothing, and a federate that joins later finds the set among the postings. A constrained
//! reader applies a set at its timestamp. A signal that leaves the set is valid from its next value.

use super::usage::post_json;
use super::{Quality, Signals, Subject};
use crate::{AttributeHandle, FederateHandle, InteractionClassHandle, LogicalTime, ObjectModel};
use crate::{Result, Services};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The topic of a writer's [`StaleSet`] is this prefix and its federate handle.
pub const STALE_TOPIC_PREFIX: &str = "pacer/stale/";

/// The signals of one writer that are stale from `time` on. It is posted as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleSet {
    /// The writer's name.
    pub federate: String,
    /// `None` if the writer does not send in timestamp order.
    pub time: Option<LogicalTime>,
    /// Attribute names, by the name of their instance.
    attributes: BTreeMap<String, BTreeSet<String>>,
    /// The names of interaction classes.
    interactions: BTreeSet<String>,
    pub(super) producer: FederateHandle,
    /// How many restores the federation had had. A restore leaves postings unchanged.
    restore_count: u64,
}

impl StaleSet {
    /// The set in a posting, if it holds one.
    pub fn parse_posting(topic: &str, text: &str) -> Option<Self> {
        topic.starts_with(STALE_TOPIC_PREFIX).then(|| serde_json::from_str(text).ok())?
    }

    /// Posts it as the set of the federate with these `services`, from `time` on.
    pub fn post_as(&mut self, services: &mut Services, time: Option<LogicalTime>) -> Result<()> {
        self.producer = services.federate_handle();
        self.federate = services.get_federate_name(self.producer)?.into();
        self.restore_count = services.restores().0;
        self.time = time.filter(|_| services.is_time_regulating());
        post_json(services, &format_topic(services), self)
    }

    fn is_due(&self, services: &Services, time: LogicalTime) -> bool {
        let to_key = |time| services.time_type().stamp(time).ok();
        self.time.and_then(to_key) <= to_key(time)
    }

    pub(super) fn has_attribute(&self, model: &ObjectModel, instance: &str, handle: u32) -> bool {
        let candidates =
            self.attributes.get(instance).zip(model.attribute(AttributeHandle(handle)));
        candidates.is_some_and(|(names, attribute)| names.contains(&*attribute.name))
    }

    /// Whether it has `class`, or a class that is promoted to it.
    pub(super) fn has_interaction(
        &self,
        model: &ObjectModel,
        class: InteractionClassHandle,
    ) -> bool {
        let listed = self.interactions.iter();
        listed
            .filter_map(|name| model.interaction_class_handle(name).ok())
            .any(|sent| model.interaction_lineage(sent).any(|base| base == class))
    }

    fn contains(&self, model: &ObjectModel, subject: &Subject, handle: u32) -> bool {
        match subject {
            Subject::Instance { name, .. } => self.has_attribute(model, name, handle),
            Subject::Interaction(class) => self.has_interaction(model, *class),
        }
    }
}

fn format_topic(services: &Services) -> String {
    format!("{STALE_TOPIC_PREFIX}{}", services.federate_handle().0)
}

impl Signals {
    /// Posts which of the written signals are stale from `time` on.
    #[cold]
    pub(super) fn post_stale_set(
        &mut self,
        services: &mut Services,
        time: Option<LogicalTime>,
    ) -> Result<()> {
        let mut stale_set = StaleSet {
            federate: String::new(),
            time,
            attributes: BTreeMap::new(),
            interactions: BTreeSet::new(),
            producer: services.federate_handle(),
            restore_count: 0,
        };
        for group in &self.groups {
            for member in group.outgoing.iter().filter(|member| member.is_stale) {
                match &group.subject {
                    Subject::Instance { name, class, .. } => {
                        let attribute =
                            services.get_attribute_name(*class, AttributeHandle(member.handle))?;
                        stale_set
                            .attributes
                            .entry(name.clone())
                            .or_default()
                            .insert(attribute.into())
                    }
                    Subject::Interaction(class) => {
                        let name = services.get_interaction_class_name(*class)?;
                        stale_set.interactions.insert(name.into())
                    }
                };
            }
        }
        stale_set.post_as(services, time)?;
        // This federate reads its own values at once, and so their quality too.
        self.apply_stale_set(services, &stale_set);
        self.is_stale_set_outdated = false;
        Ok(())
    }

    /// Takes in the sets that were posted before this federate declared its signals.
    pub(super) fn load_stale_sets(&mut self, services: &Services) {
        self.is_stale_set_outdated |= services.postings().contains_key(&format_topic(services));
        let postings = services.postings().iter();
        for stale_set in postings.filter_map(|(topic, text)| StaleSet::parse_posting(topic, text)) {
            let is_joined = services.members().any(|member| member.handle == stale_set.producer);
            if is_joined && stale_set.restore_count == services.restores().0 {
                self.schedule_stale_set(services, stale_set);
            }
        }
    }

    pub(super) fn handle_posting(&mut self, services: &Services, topic: &str, text: &str) {
        if let Some(stale_set) = StaleSet::parse_posting(topic, text) {
            self.schedule_stale_set(services, stale_set);
        }
    }

    fn schedule_stale_set(&mut self, services: &Services, stale_set: StaleSet) {
        if stale_set.producer == services.federate_handle() || self.cache.states.is_empty() {
            return;
        }
        if services.is_time_constrained() && !stale_set.is_due(services, services.logical_time()) {
            self.pending_stale_sets.push(stale_set);
        } else {
            self.pending_stale_sets.retain(|earlier| earlier.producer != stale_set.producer);
            self.apply_stale_set(services, &stale_set);
        }
    }

    /// Applies the pending sets whose timestamp is at most `time`, in the order of their posting:
    /// those of `producer`, or of all writers if it is `None`.
    #[cold]
    pub(super) fn apply_due_stale_sets(
        &mut self,
        services: &Services,
        time: LogicalTime,
        producer: Option<FederateHandle>,
    ) {
        let mut pending = std::mem::take(&mut self.pending_stale_sets);
        let is_selected = |stale_set: &mut StaleSet| {
            producer.is_none_or(|producer| producer == stale_set.producer)
                && stale_set.is_due(services, time)
        };
        for stale_set in pending.extract_if(.., is_selected) {
            self.apply_stale_set(services, &stale_set);
        }
        self.pending_stale_sets = pending;
    }

    fn apply_stale_set(&mut self, services: &Services, stale_set: &StaleSet) {
        let producer = stale_set.producer;
        for group in &mut self.groups {
            for member in &mut group.incoming {
                if !stale_set.contains(services.object_model(), &group.subject, member.handle) {
                    member.stale_producers.retain(|&former| former != producer);
                } else if !member.stale_producers.contains(&producer) {
                    member.stale_producers.push(producer);
                    self.cache.set_producer(member, producer);
                    self.cache.degrade_quality(member, Quality::Stale);
                }
            }
        }
    }
}
