//! Joining, resigning and ending.

use super::{Declarations, Effect, Effects, State};
use crate::{Address, Callback, FederateHandle, ObjectInstanceHandle, Result};
use pacer_fom::{ResignAction, Source};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Bystanders get handles from here up, so that they leave the others' handles as they would be.
const FIRST_BYSTANDER: u32 = 1 << 30;

impl FederateHandle {
    /// Whether it belongs or belonged to a [bystander](Role::is_bystander).
    pub fn is_bystander(self) -> bool {
        self.0 >= FIRST_BYSTANDER && self != Self::RTI
    }
}

/// What a member is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A federate as the standard knows it.
    #[default]
    Ordinary,
    /// A federate that never holds up a synchronization point, a save or a restore: the RTI
    /// answers for it.
    Bridge,
    /// A bystander that paces the federation, which ends if it is lost.
    Manager,
    /// A bystander for which nobody keeps messages, and which keeps no federation from ending.
    Observer,
    /// An observer for which senders keep messages. An unpaced sender waits for it. A paced sender
    /// never does, and drops its messages only when there is no more shared memory for them.
    Recorder,
}

impl Role {
    /// Whether synchronization points, saves and restores go on without it. It is told of them.
    pub fn is_bystander(self) -> bool {
        self == Self::Manager || self.is_observer()
    }

    /// Whether it is an [`Observer`](Self::Observer) or a [`Recorder`](Self::Recorder).
    #[inline]
    pub fn is_observer(self) -> bool {
        matches!(self, Self::Observer | Self::Recorder)
    }
}

/// Where a rig is in its life cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The expected federates are joining.
    Preliminaries,
    /// All have joined. They declare, register, and ask for their first advance.
    Populating,
    /// The clock runs.
    Running,
    /// The clock is halted on a frame boundary.
    Frozen,
    /// The last frame is over. Federates finish their work and resign.
    PostProcessing,
    /// Whoever is still joined must resign now.
    Resign,
}

/// A joined federate.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its handle.
    pub handle: FederateHandle,
    /// Its name, unique in the federation.
    pub name: String,
    /// Its type, by which a restore matches it.
    pub federate_type: String,
    /// What it is there for.
    pub role: Role,
    /// Where it is reached.
    pub address: Address,
    /// Its process, as its own PID namespace numbers it.
    pub process: u32,
    /// Of several that want an attribute, the one with the highest priority gets it.
    pub ownership_priority: i32,
    /// Whether it holds back the constrained.
    pub is_regulating: bool,
    /// Whether it is, or has asked to be, time-constrained.
    pub is_constrained: bool,
    /// What happens to its objects if it is lost.
    pub automatic_resign_action: ResignAction,
    pub(crate) declared: Declarations,
    pub(crate) management: super::Management,
    /// The objects that it has deleted, and could still bring back by a retraction.
    pub(crate) deleted: Vec<ObjectInstanceHandle>,
}

impl State {
    pub fn member(&self, federate: FederateHandle) -> &Member {
        &self.world.members[&federate]
    }

    pub(super) fn member_mut(&mut self, federate: FederateHandle) -> &mut Member {
        self.world.members.get_mut(&federate).expect("only members act")
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.world.members.values()
    }

    /// The members that are not bystanders.
    pub fn participants(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| !member.role.is_bystander())
    }

    /// The handle that the next member with this role gets.
    pub fn next_handle(&self, role: Role) -> FederateHandle {
        let bystander = FIRST_BYSTANDER + self.execution.bystanders;
        FederateHandle(if role.is_bystander() { bystander } else { self.world.last_federate + 1 })
    }

    pub(super) fn join(
        &mut self,
        member: Member,
        modules: &[Source],
        effects: &mut Effects,
    ) -> Result<()> {
        if !modules.is_empty() {
            self.model = Arc::new(self.model.merged(modules)?.packed());
            let members: Vec<_> = self.world.members.keys().copied().collect();
            members.into_iter().for_each(|member| self.follow(member, effects));
        }
        match member.role.is_bystander() {
            true => self.execution.bystanders += 1,
            false => self.world.last_federate += 1,
        }
        let (federate, name) = (member.handle, member.name.clone());
        self.world.members.insert(federate, member);
        effects.push(Effect::Joined(federate));
        effects.push(Effect::TellBystanders(Callback::FederateJoined { federate, name }));
        self.match_mom_objects(effects);
        self.include_in_points(federate, effects);
        Ok(())
    }

    pub(super) fn resign(
        &mut self,
        federate: FederateHandle,
        action: ResignAction,
        loss: Option<String>,
        effects: &mut Effects,
    ) {
        self.abandon_objects(federate, action, effects);
        self.world.regions.retain(|_, region| region.creator != federate);
        self.world.region_index.remove_all_of(federate);
        self.set_regulating(federate, false, effects);
        let member = self.world.members.remove(&federate).expect("only members resign");
        let (name, role) = (member.name.clone(), member.role);
        effects.push(Effect::Left(Box::new(member), loss.clone()));
        effects.push(match loss.clone().filter(|_| !role.is_observer()) {
            Some(reason) => {
                Effect::TellAll(Callback::FederateLost { federate, name: name.clone(), reason })
            }
            None => {
                Effect::TellBystanders(Callback::FederateResigned { federate, name: name.clone() })
            }
        });
        self.match_mom_objects(effects);
        self.exclude_from_points(federate, effects);
        if !role.is_bystander() {
            self.exclude_from_saves(&name, effects);
            if self.participants().next().is_none() {
                self.delete_orphans(federate, effects);
            }
        }
        if role == Role::Manager {
            let lost = |reason| format!("the time master is lost: {reason}");
            self.end(loss.map_or_else(|| "the rig has stopped".into(), lost));
        }
    }

    pub(super) fn end(&mut self, reason: String) {
        self.execution.end.get_or_insert(reason);
    }

    pub(super) fn set_regulating(
        &mut self,
        federate: FederateHandle,
        is_on: bool,
        effects: &mut Effects,
    ) {
        if std::mem::replace(&mut self.member_mut(federate).is_regulating, is_on) != is_on {
            self.execution.regulators_version += 1;
            effects.push(Effect::RegulatorsChanged);
        }
    }
}
