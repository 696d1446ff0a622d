//! Synchronization points.

use super::{Effect, Effects, State};
use crate::{Callback, FederateHandle, Role, SynchronizationPointFailureReason};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Point {
    tag: Vec<u8>,
    /// Whether it takes in those who join while it is open.
    is_for_all: bool,
    /// Those to whom it was announced.
    pub told: BTreeSet<FederateHandle>,
    pub awaited: BTreeSet<FederateHandle>,
    failed: BTreeSet<FederateHandle>,
}

impl State {
    pub(super) fn register_point(
        &mut self,
        actor: FederateHandle,
        label: String,
        tag: Vec<u8>,
        set: BTreeSet<FederateHandle>,
        effects: &mut Effects,
    ) {
        let failure = if self.world.points.contains_key(&label) {
            Some(SynchronizationPointFailureReason::LabelNotUnique)
        } else if !set.iter().all(|federate| self.world.members.contains_key(federate)) {
            Some(SynchronizationPointFailureReason::SetMemberNotJoined)
        } else {
            None
        };
        if let Some(reason) = failure {
            return effects.push(Effect::Tell(
                actor,
                Callback::SynchronizationPointRegistrationFailed { label, reason },
            ));
        }
        effects.push(Effect::Tell(
            actor,
            Callback::SynchronizationPointRegistrationSucceeded { label: label.clone() },
        ));
        let [told, awaited, failed] = Default::default();
        self.world.points.insert(
            label.clone(),
            Point { tag, is_for_all: set.is_empty(), told, awaited, failed },
        );
        for federate in self.world.members.keys().copied().collect::<Vec<_>>() {
            self.announce(&label, federate, set.contains(&federate), effects);
        }
        self.conclude_points(effects);
    }

    fn announce(
        &mut self,
        label: &str,
        federate: FederateHandle,
        is_listed: bool,
        effects: &mut Effects,
    ) {
        let role = self.member(federate).role;
        let point = self.world.points.get_mut(label).expect("only open points are announced");
        let is_included = is_listed || point.is_for_all;
        let holds_it_up = match role {
            Role::Ordinary => true,
            Role::Bridge | Role::Manager => self.execution.never_achieve.contains(label),
            Role::Observer | Role::Recorder => false,
        };
        if is_included && holds_it_up {
            point.awaited.insert(federate);
        }
        if is_included || role.is_bystander() {
            point.told.insert(federate);
            let (label, tag) = (label.into(), point.tag.clone());
            effects.push(Effect::Tell(
                federate,
                Callback::AnnounceSynchronizationPoint { label, tag },
            ));
        }
    }

    pub(super) fn achieve_point(
        &mut self,
        actor: FederateHandle,
        label: &str,
        successfully: bool,
        effects: &mut Effects,
    ) {
        let point = self.world.points.get_mut(label).expect("only open points are achieved");
        if point.awaited.remove(&actor) && !successfully {
            point.failed.insert(actor);
        }
        self.conclude_points(effects);
    }

    pub(super) fn include_in_points(&mut self, federate: FederateHandle, effects: &mut Effects) {
        for label in self.world.points.keys().cloned().collect::<Vec<_>>() {
            self.announce(&label, federate, false, effects);
        }
    }

    pub(super) fn exclude_from_points(&mut self, federate: FederateHandle, effects: &mut Effects) {
        for point in self.world.points.values_mut() {
            point.told.remove(&federate);
            point.awaited.remove(&federate);
        }
        self.conclude_points(effects);
    }

    fn conclude_points(&mut self, effects: &mut Effects) {
        for (label, point) in self.world.points.extract_if(.., |_, point| point.awaited.is_empty())
        {
            let done = Callback::FederationSynchronized {
                label,
                failed: point.failed.into_iter().collect(),
            };
            effects.extend(
                point.told.into_iter().map(|federate| Effect::Tell(federate, done.clone())),
            );
        }
    }
}
