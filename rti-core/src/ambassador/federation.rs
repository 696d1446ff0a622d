//! Federation management: creating, joining, resigning, synchronization points, and a rig's notices.

use super::mom::reported;
use super::{Ambassador, NOBODY};
use crate::error::{error, require};
use crate::state::{Action, Management, State};
use crate::{FederateHandle, Medium, Member, Phase, Result, Role, TimeType};
use pacer_fom::{ObjectModel, ResignAction, Source};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const RESERVED_TOPIC_PREFIX: &str = "pacer.";

/// What a federation execution starts with.
#[derive(Clone, Debug)]
pub struct Creation {
    /// The merged FOM modules.
    pub model: Arc<ObjectModel>,
    /// The implementation of logical time.
    pub time_type: TimeType,
    /// The synchronization points that managers and bridges leave open.
    pub never_achieve: BTreeSet<String>,
}

impl Creation {
    /// A federation outside a rig.
    pub fn new(model: impl Into<Arc<ObjectModel>>, time_type: TimeType) -> Self {
        Self { model: model.into(), time_type, never_achieve: BTreeSet::new() }
    }

    /// The snapshot from which the log of a federation called `name` starts.
    pub fn snapshot(&self, name: &str) -> Vec<u8> {
        let mut state = State::new(name, self.model.clone(), self.time_type);
        state.execution.never_achieve.clone_from(&self.never_achieve);
        state.snapshot()
    }
}

/// Who joins.
#[derive(Clone, Debug, Default)]
pub struct Joining {
    /// Its name. Without one, the RTI makes one up.
    pub name: Option<String>,
    /// Its type.
    pub federate_type: String,
    /// The FOM modules that it adds.
    pub modules: Vec<Source>,
    /// What it is there for.
    pub role: Role,
    /// Its process.
    pub process: u32,
    /// See [`Member::ownership_priority`].
    pub ownership_priority: i32,
    /// If set, its time regulation holds nobody back, and all that it sends is in receive order.
    pub never_regulates: bool,
}

impl<M: Medium> Ambassador<M> {
    /// Becomes a member.
    #[doc(hidden)]
    pub fn join(&mut self, joining: &Joining) -> Result<FederateHandle> {
        require!(self.me == NOBODY, FederateAlreadyExecutionMember, "it has joined before");
        (self.role, self.may_regulate) =
            (joining.role, !joining.never_regulates && !joining.role.is_bystander());
        self.commit_after(Self::catch_up, |this| this.check_join(joining).map(Some))?;
        Ok(self.me)
    }

    fn check_join(&self, joining: &Joining) -> Result<Action> {
        self.require_running()?;
        if !joining.role.is_bystander() {
            self.require_no_save_or_restore()?;
        }
        let handle = self.state.next_handle(joining.role);
        let name = joining.name.clone().unwrap_or_else(|| format!("HLAfederate{handle}"));
        require!(
            self.state.members().all(|member| member.name != name),
            FederateNameAlreadyInUse,
            "a federate called {name:?} has already joined"
        );
        let known = self.state.model.modules();
        let is_new = |module: &&Source| !known.iter().any(|known| known.has_text_of(module));
        let modules: Vec<Source> = joining.modules.iter().filter(is_new).cloned().collect();
        let merged =
            (!modules.is_empty()).then(|| self.state.model.merged(&modules)).transpose()?;
        let resign_action =
            merged.as_ref().unwrap_or(&self.state.model).switches().automatic_resign_action;
        let member = Member {
            handle,
            name,
            federate_type: joining.federate_type.clone(),
            role: joining.role,
            address: self.medium.address(),
            process: joining.process,
            ownership_priority: joining.ownership_priority,
            is_regulating: false,
            is_constrained: false,
            automatic_resign_action: resign_action
                .unwrap_or(ResignAction::CancelThenDeleteThenDivest),
            declared: Default::default(),
            management: Management::new(
                merged.as_ref().unwrap_or(&self.state.model),
                &joining.modules,
            ),
            deleted: Vec::new(),
        };
        Ok(Action::Join(Box::new(member), modules))
    }

    fn require_running(&self) -> Result<()> {
        let name = &self.state.execution.name;
        self.ending().map_or(Ok(()), |why| {
            Err(error!(FederationExecutionDoesNotExist, "federation {name:?} is over: {why}"))
        })
    }

    /// Ends the federation, unless it has members other than observers.
    #[doc(hidden)]
    pub fn destroy(&mut self) -> Result<()> {
        self.commit_after(Self::catch_up, |this| {
            this.require_running()?;
            let members = this.state.members().filter(|member| !member.role.is_observer());
            let names: Vec<_> = members.map(|member| &member.name).collect();
            require!(names.is_empty(), FederatesCurrentlyJoined, "{names:?} are still joined");
            Ok(Some(Action::End("it was destroyed".into())))
        })
    }

    /// Why the federation is over, if it is.
    pub fn ending(&self) -> Option<&str> {
        self.state.execution.end.as_deref()
    }

    /// Leaves the federation. Once the federation is over, there is nothing left to do.
    pub fn resign_federation_execution(&mut self, action: ResignAction) -> Result<()> {
        reported!(FederationManagement, self.resign_federation_execution(action));
        use ResignAction::*;
        let cancels =
            matches!(action, CancelPendingOwnershipAcquisitions | CancelThenDeleteThenDivest);
        let divests = matches!(
            action,
            UnconditionallyDivestAttributes | DeleteObjectsThenDivest | CancelThenDeleteThenDivest
        );
        let resigned = self.commit_anytime(|this| {
            let objects =
                this.state.world.objects.iter().filter(|(_, object)| object.deletion.is_none());
            for (&handle, object) in objects {
                let is_bidding = object.has_bid_of(this.me);
                require!(
                    cancels || !is_bidding,
                    OwnershipAcquisitionPending,
                    "it is acquiring attributes of {}, and {action:?} does not cancel that",
                    this.describe(handle)
                );
                let is_deleted = action == DeleteObjects && this.state.may_delete(object, this.me);
                require!(
                    divests || is_deleted || !this.state.owns_any(object, this.me),
                    FederateOwnsAttributes,
                    "it owns attributes of {}, and {action:?} does not give them up",
                    this.describe(handle)
                );
            }
            Ok(Some(Action::Resign { federate: this.me, action, loss: None }))
        });
        if self.ending().is_some() { Ok(()) } else { resigned }
    }

    /// Leaves by the automatic resign action, whatever is pending.
    #[doc(hidden)]
    pub fn resign_automatically(&mut self) -> Result<()> {
        self.commit_anytime(|this| {
            let action = this.member().automatic_resign_action;
            Ok(Some(Action::Resign { federate: this.me, action, loss: None }))
        })
    }

    /// Treats `federate` as lost: it is resigned by its automatic resign action, and all are told
    /// the reason. This is not a standard service.
    pub fn expel_federate(&mut self, federate: FederateHandle, reason: &str) -> Result<()> {
        self.catch_up()?;
        self.require_member()?;
        self.record_loss(self.joined(federate)?.address, reason.into())
    }

    /// Opens a point for the federates in `set`, or for all, later joiners included, if it is empty.
    pub fn register_federation_synchronization_point(
        &mut self,
        label: &str,
        tag: &[u8],
        set: &[FederateHandle],
    ) -> Result<()> {
        reported!(
            FederationManagement,
            self.register_federation_synchronization_point(label, tag, set)
        );
        self.commit(|_| {
            Ok(Action::RegisterPoint {
                label: label.into(),
                tag: tag.into(),
                set: set.iter().copied().collect(),
            })
        })
    }

    /// Reports that this federate has reached an announced point.
    pub fn synchronization_point_achieved(
        &mut self,
        label: &str,
        successfully: bool,
    ) -> Result<()> {
        reported!(FederationManagement, self.synchronization_point_achieved(label, successfully));
        self.commit_after(Self::enter, |this| {
            let is_awaited = this
                .state
                .world
                .points
                .get(label)
                .is_some_and(|point| point.awaited.contains(&this.me));
            require!(
                is_awaited || this.role != Role::Ordinary,
                SynchronizationPointLabelNotAnnounced,
                "no point {label:?} is waiting for this federate"
            );
            Ok(is_awaited.then(|| Action::AchievePoint { label: label.into(), successfully }))
        })
    }

    /// The open synchronization points, each with the federates that it waits for.
    pub fn synchronization_points(&self) -> impl Iterator<Item = (&str, Vec<FederateHandle>)> {
        self.state
            .world
            .points
            .iter()
            .map(|(label, point)| (label.as_str(), point.awaited.iter().copied().collect()))
    }

    /// The members, this one included, as of the last service or callback.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.state.members()
    }

    /// How many records of the log this federate has applied. Members change only when it does.
    #[doc(hidden)]
    #[inline]
    pub fn log_position(&self) -> u64 {
        self.state.execution.position
    }

    /// Whether a message of `sender`, which may have resigned, waits here for its time.
    #[doc(hidden)]
    pub fn has_queued_messages_from(&self, sender: FederateHandle) -> bool {
        self.inbox.has_ordered_from(sender)
    }

    /// The rig's phase, as of the last service or callback. None outside a rig.
    pub fn phase(&self) -> Option<Phase> {
        self.state.execution.phase
    }

    /// Announces the rig's next phase. This is the manager's job.
    #[doc(hidden)]
    pub fn enter_phase(&mut self, phase: Phase) -> Result<()> {
        self.commit_anytime(|this| {
            Ok((this.phase() != Some(phase)).then_some(Action::EnterPhase(phase)))
        })
    }

    /// Posts a notice: every member gets [`Posted`](crate::Callback::Posted), and the latest text
    /// of each topic stays for those who join later. Topics that start with `pacer.` are reserved.
    /// This is not a standard service.
    pub fn post(&mut self, topic: &str, text: &str) -> Result<()> {
        require!(
            !topic.starts_with(RESERVED_TOPIC_PREFIX),
            RTIinternalError,
            "the topic {topic:?} is reserved: topics that start with {RESERVED_TOPIC_PREFIX:?} are Pacer's own"
        );
        self.post_reserved(topic, text)
    }

    /// As [`Self::post`], for Pacer's own topics.
    #[doc(hidden)]
    pub fn post_reserved(&mut self, topic: &str, text: &str) -> Result<()> {
        self.commit_anytime(|_| Ok(Some(Action::Post { topic: topic.into(), text: text.into() })))
    }

    /// The latest text of each topic, as of the last service or callback.
    pub fn postings(&self) -> &BTreeMap<String, String> {
        &self.state.execution.postings
    }
}
