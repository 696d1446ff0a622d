//! Advisories: telling a federate when what it sends starts or stops being wanted, and when what
//! it wants comes into or goes out of scope.

use super::Ambassador;
use super::mom::reported;
use crate::state::{AttributeSet, Audit};
use crate::{Callback, Error, Exception, FederateHandle, Medium, ObjectInstanceHandle, Result};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle, Switches};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// A federate's advisory switches. The FOM sets them at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// For `StartRegistrationForObjectClass` and `StopRegistrationForObjectClass`.
    ObjectClassRelevance,
    /// For `TurnUpdatesOnForObjectInstance` and `TurnUpdatesOffForObjectInstance`.
    AttributeRelevance,
    /// For `AttributesInScope` and `AttributesOutOfScope`.
    AttributeScope,
    /// For `TurnInteractionsOn` and `TurnInteractionsOff`.
    InteractionRelevance,
}

impl Switch {
    fn already(self, is_on: bool) -> Error {
        use Exception::*;
        let (on, off) = match self {
            Self::ObjectClassRelevance => {
                (ObjectClassRelevanceAdvisorySwitchIsOn, ObjectClassRelevanceAdvisorySwitchIsOff)
            }
            Self::AttributeRelevance => {
                (AttributeRelevanceAdvisorySwitchIsOn, AttributeRelevanceAdvisorySwitchIsOff)
            }
            Self::AttributeScope => {
                (AttributeScopeAdvisorySwitchIsOn, AttributeScopeAdvisorySwitchIsOff)
            }
            Self::InteractionRelevance => {
                (InteractionRelevanceAdvisorySwitchIsOn, InteractionRelevanceAdvisorySwitchIsOff)
            }
        };
        let (exception, position) = if is_on { (on, "on") } else { (off, "off") };
        Error::new(exception, format_args!("the {self:?} advisory switch is already {position}"))
    }
}

/// What the federate was last told about classes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Advisories {
    /// By [`Switch`].
    switches: [bool; 4],
    wanted_classes: BTreeSet<ObjectClassHandle>,
    wanted_interactions: BTreeSet<InteractionClassHandle>,
}

impl Advisories {
    pub fn new(fom: &Switches) -> Self {
        let switches = [
            fom.object_class_relevance_advisory,
            fom.attribute_relevance_advisory,
            fom.attribute_scope_advisory,
            fom.interaction_relevance_advisory,
        ];
        Self { switches, ..Self::default() }
    }
}

/// What the federate was last told about one instance.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Advice {
    in_scope: AttributeSet,
    /// With the highest rate at which each is wanted.
    wanted: BTreeMap<AttributeHandle, Option<String>>,
    /// When each attribute with an update rate is next reflected.
    #[serde(skip)]
    pub due_ns: BTreeMap<AttributeHandle, u64>,
}

impl<M: Medium> Ambassador<M> {
    /// Whether an advisory switch is on.
    pub fn is_advisory_switch_enabled(&self, switch: Switch) -> bool {
        self.local.advisories.switches[switch as usize]
    }

    /// Turns an advisory switch on. Only changes from now on are reported.
    pub fn enable_advisory_switch(&mut self, switch: Switch) -> Result<()> {
        reported!(SupportServices, self.enable_advisory_switch(switch));
        self.flip(switch, true)?;
        let told = self.inbox.ready_len();
        self.review_all_advisories();
        self.review_objects(None);
        self.inbox.truncate_ready(told);
        Ok(())
    }

    /// Turns an advisory switch off.
    pub fn disable_advisory_switch(&mut self, switch: Switch) -> Result<()> {
        reported!(SupportServices, self.disable_advisory_switch(switch));
        self.flip(switch, false)
    }

    fn flip(&mut self, switch: Switch, is_on: bool) -> Result<()> {
        self.enter()?;
        let was_on = std::mem::replace(&mut self.local.advisories.switches[switch as usize], is_on);
        if was_on == is_on { Err(switch.already(is_on)) } else { Ok(()) }
    }

    pub(super) fn review_declarations(&mut self, federate: FederateHandle, audit: Audit) {
        match audit {
            Audit::Interaction(_) => self.review_interactions(),
            Audit::Publication if federate == self.me => self.review_classes(),
            Audit::Publication => {}
            Audit::Subscription(class) => {
                self.review_classes();
                if federate == self.me
                    || self.is_advisory_switch_enabled(Switch::AttributeRelevance)
                {
                    self.review_objects(Some(class));
                }
            }
        }
    }

    pub(super) fn review_all_advisories(&mut self) {
        self.review_classes();
        self.review_interactions();
        if self.is_advisory_switch_enabled(Switch::AttributeRelevance) {
            self.review_objects(None);
        }
    }

    fn review_classes(&mut self) {
        if !self.is_advisory_switch_enabled(Switch::ObjectClassRelevance) {
            return;
        }
        let published = self.member().declared.published.iter().map(|(&class, &set)| {
            let subscriptions = self.others().flat_map(|other| {
                self.state
                    .model
                    .object_lineage(class)
                    .filter_map(|class| other.declared.subscribed.get(&class))
            });
            let mut subscriptions = subscriptions.flatten();
            (
                class,
                subscriptions.any(|(attribute, one)| {
                    one.is_active && self.state.world.sets[set].contains(attribute)
                }),
            )
        });
        let now = published.collect();
        for (class, is_wanted) in changes(&mut self.local.advisories.wanted_classes, now) {
            self.tell(if is_wanted {
                Callback::StartRegistrationForObjectClass(class)
            } else {
                Callback::StopRegistrationForObjectClass(class)
            });
        }
    }

    fn review_interactions(&mut self) {
        if !self.is_advisory_switch_enabled(Switch::InteractionRelevance) {
            return;
        }
        let published = self.member().declared.published_interactions.keys().map(|&class| {
            let mut subscriptions =
                self.others().flat_map(|other| self.state.interaction_subscriptions(other, class));
            (class, subscriptions.any(|one| one.is_active))
        });
        let now = published.collect();
        for (class, is_wanted) in changes(&mut self.local.advisories.wanted_interactions, now) {
            self.tell(if is_wanted {
                Callback::TurnInteractionsOn(class)
            } else {
                Callback::TurnInteractionsOff(class)
            });
        }
    }

    #[inline]
    pub(super) fn review_object_advisories(&mut self, object: ObjectInstanceHandle) {
        if self.is_advisory_switch_enabled(Switch::AttributeScope) {
            self.review_scope(object);
        }
        if self.is_advisory_switch_enabled(Switch::AttributeRelevance) {
            self.review_demand(object);
        }
    }

    fn review_scope(&mut self, object: ObjectInstanceHandle) {
        let (Some(found), Some(known)) = (self.state.object(object), self.view.get_mut(object))
        else {
            return;
        };
        let subscribed =
            self.state.member(self.me).declared.subscribed.get(&known.class).into_iter().flatten();
        let now = subscribed
            .map(|(&attribute, subscription)| {
                (attribute, self.state.owner(found, attribute), subscription)
            })
            .filter(|&(_, owner, _)| owner != Some(self.me))
            .map(|(attribute, owner, subscription)| {
                (
                    attribute,
                    owner.is_some() && self.state.update_reaches(found, attribute, subscription),
                )
            })
            .collect();
        let changed = changes(&mut known.advice.get_or_insert_default().in_scope, now);
        for is_in in [true, false] {
            let attributes: Vec<_> =
                changed.iter().filter(|change| change.1 == is_in).map(|change| change.0).collect();
            if !attributes.is_empty() {
                self.tell(if is_in {
                    Callback::AttributesInScope { object, attributes }
                } else {
                    Callback::AttributesOutOfScope { object, attributes }
                });
            }
        }
    }

    fn review_demand(&mut self, object: ObjectInstanceHandle) {
        let (Some(found), Some(known)) = (self.state.object(object), self.view.get_mut(object))
        else {
            return;
        };
        let before = known
            .advice
            .as_mut()
            .map(|advice| std::mem::take(&mut advice.wanted))
            .unwrap_or_default();
        let (mut on, mut off) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for attribute in self.state.owned_by(found, self.me) {
            match self.state.demand(found, attribute).map(|rate| rate.map(String::from)) {
                Some(rate) => {
                    if before.get(&attribute) != Some(&rate) {
                        on.entry(rate.clone()).or_default().push(attribute);
                    }
                    known.advice.get_or_insert_default().wanted.insert(attribute, rate);
                }
                None => off.extend(before.contains_key(&attribute).then_some(attribute)),
            }
        }
        for (rate, attributes) in on {
            self.tell(Callback::TurnUpdatesOnForObjectInstance { object, attributes, rate });
        }
        if !off.is_empty() {
            self.tell(Callback::TurnUpdatesOffForObjectInstance { object, attributes: off });
        }
    }
}

/// Makes `told` the items that hold `now`, and returns those that changed. An item that `now` does
/// not mention is no longer the federate's concern, and is dropped without a word.
fn changes<T: Ord + Copy>(told: &mut BTreeSet<T>, mut now: Vec<(T, bool)>) -> Vec<(T, bool)> {
    let before =
        std::mem::replace(told, now.iter().filter(|item| item.1).map(|item| item.0).collect());
    now.retain(|(item, holds)| before.contains(item) != *holds);
    now
}
