//! Publications and subscriptions.

use super::{AttributeSet, Audit, Effect, Effects, Member, Object, RegionSet, State, Transfer};
use crate::{FederateHandle, RegionHandle};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle, TransportationType};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A federate's interest in one class attribute or one interaction class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Subscription {
    /// Whether it uses the default region, which covers everything.
    pub is_everywhere: bool,
    pub regions: RegionSet,
    pub is_active: bool,
    pub rate: Option<String>,
}

impl Subscription {
    /// One with `regions`, or with the default region.
    pub fn new(regions: Option<RegionSet>, is_active: bool, rate: Option<&str>) -> Self {
        let rate = rate.map(Into::into);
        Self {
            is_everywhere: regions.is_none(),
            regions: regions.unwrap_or_default(),
            is_active,
            rate,
        }
    }
}

/// Adds `change` to the subscription under `key`, or takes it away. True if it gained or lost
/// regions, and nothing else.
fn amend<K: Ord + Copy>(
    all: &mut BTreeMap<K, Subscription>,
    key: K,
    change: Subscription,
    is_added: bool,
) -> bool {
    let outline = |one: &Subscription| {
        (one.is_everywhere, one.regions.is_empty(), one.is_active, one.rate.clone())
    };
    let subscription = all.entry(key).or_default();
    let before = outline(subscription);
    if is_added {
        subscription.is_everywhere |= change.is_everywhere;
        subscription.regions.extend(change.regions);
        (subscription.is_active, subscription.rate) = (change.is_active, change.rate);
    } else {
        subscription.is_everywhere &= !change.is_everywhere;
        change.regions.iter().for_each(|region| _ = subscription.regions.remove(region));
    }
    let is_alike = outline(subscription) == before;
    if !subscription.is_everywhere && subscription.regions.is_empty() {
        all.remove(&key);
    }
    is_alike
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Declarations {
    /// Indices into `World::sets`.
    pub published: BTreeMap<ObjectClassHandle, usize>,
    pub subscribed: BTreeMap<ObjectClassHandle, BTreeMap<AttributeHandle, Subscription>>,
    /// With the transportation that the publisher has chosen, if any.
    pub published_interactions: BTreeMap<InteractionClassHandle, Option<TransportationType>>,
    pub subscribed_interactions: BTreeMap<InteractionClassHandle, Subscription>,
    pub followed: super::Followed,
}

impl Declarations {
    pub fn subscribes_with(&self, region: RegionHandle) -> bool {
        let attributes = self.subscribed.values().flat_map(BTreeMap::values);
        attributes
            .chain(self.subscribed_interactions.values())
            .any(|one| one.regions.contains(&region))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Declaration {
    /// The whole publication of a class from now on. What it leaves out is divested from `objects`.
    Attributes {
        class: ObjectClassHandle,
        published: AttributeSet,
        objects: Vec<crate::ObjectInstanceHandle>,
    },
    AttributeInterest {
        class: ObjectClassHandle,
        changes: Vec<(AttributeHandle, Subscription)>,
        is_added: bool,
    },
    Interaction {
        class: InteractionClassHandle,
        is_published: bool,
        transportation: Option<TransportationType>,
    },
    InteractionInterest {
        class: InteractionClassHandle,
        change: Subscription,
        is_added: bool,
    },
}

impl State {
    /// The subscriptions of `member` to an attribute at `class` or above.
    pub fn attribute_subscriptions<'a>(
        &'a self,
        member: &'a Member,
        class: ObjectClassHandle,
        attribute: AttributeHandle,
    ) -> impl Iterator<Item = &'a Subscription> {
        self.model
            .object_lineage(class)
            .filter_map(move |class| member.declared.subscribed.get(&class)?.get(&attribute))
    }

    /// The subscriptions of `member` to an interaction class or one above it.
    pub fn interaction_subscriptions<'a>(
        &'a self,
        member: &'a Member,
        class: InteractionClassHandle,
    ) -> impl Iterator<Item = &'a Subscription> {
        self.model
            .interaction_lineage(class)
            .filter_map(|class| member.declared.subscribed_interactions.get(&class))
    }

    /// If anybody but its owner actively wants an instance attribute, the name of the highest rate
    /// at which it is wanted, or None for the full rate.
    pub fn demand(&self, object: &Object, attribute: AttributeHandle) -> Option<Option<&str>> {
        let owner = self.owner(object, attribute);
        let hertz = |rate: &Option<&str>| {
            rate.and_then(|rate| self.model.update_rate(rate)).unwrap_or(f64::INFINITY)
        };
        self.members()
            .filter(|member| Some(member.handle) != owner)
            .flat_map(|member| self.attribute_subscriptions(member, object.class, attribute))
            .filter(|subscription| {
                subscription.is_active && self.update_reaches(object, attribute, subscription)
            })
            .map(|subscription| subscription.rate.as_deref())
            .max_by(|one, other| hertz(one).total_cmp(&hertz(other)))
    }

    pub fn published(
        &self,
        federate: FederateHandle,
        class: ObjectClassHandle,
    ) -> Option<&AttributeSet> {
        self.member(federate).declared.published.get(&class).map(|&index| &self.world.sets[index])
    }

    pub(super) fn intern(&mut self, set: AttributeSet) -> usize {
        let sets = &mut self.world.sets;
        sets.iter().position(|known| *known == set).unwrap_or_else(|| {
            sets.push(set);
            sets.len() - 1
        })
    }

    pub(super) fn declare(
        &mut self,
        actor: FederateHandle,
        declaration: Declaration,
        effects: &mut Effects,
    ) {
        let audit = match declaration {
            Declaration::Attributes { class, published, objects } => {
                for object in objects {
                    let mut owned = self.owned_by(&self.world.objects[&object], actor);
                    owned.retain(|attribute| !published.contains(attribute));
                    self.transfer(actor, object, &owned, Transfer::Divest, &[], effects);
                }
                let index = (!published.is_empty()).then(|| self.intern(published));
                let all = &mut self.member_mut(actor).declared.published;
                match index {
                    Some(index) => all.insert(class, index),
                    None => all.remove(&class),
                };
                Audit::Publication
            }
            Declaration::AttributeInterest { class, changes, is_added } => {
                let swept = self
                    .extents(changes.iter().flat_map(|change| &change.1.regions))
                    .cloned()
                    .collect();
                let all = &mut self.member_mut(actor).declared.subscribed;
                let of_class = all.entry(class).or_default();
                let mut is_alike = true;
                for (attribute, change) in changes {
                    is_alike &= amend(of_class, attribute, change, is_added);
                }
                if of_class.is_empty() {
                    all.remove(&class);
                }
                if is_alike {
                    return effects.push(Effect::SubscriptionsMoved(swept));
                }
                Audit::Subscription(class)
            }
            Declaration::Interaction { class, is_published, transportation } => {
                let all = &mut self.member_mut(actor).declared.published_interactions;
                if is_published {
                    let chosen = all.entry(class).or_default();
                    *chosen = transportation.or(*chosen);
                } else {
                    all.remove(&class);
                }
                Audit::Interaction(class)
            }
            Declaration::InteractionInterest { class, change, is_added } => {
                amend(
                    &mut self.member_mut(actor).declared.subscribed_interactions,
                    class,
                    change,
                    is_added,
                );
                Audit::Interaction(class)
            }
        };
        effects.push(Effect::Declared(actor, audit));
    }
}
