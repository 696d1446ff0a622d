//! The services for saving and restoring.

use super::Ambassador;
use super::mom::reported;
use super::save_attachments::require_restorable;
use super::save_duties::Part;
use crate::error::{error, require};
use crate::state::{Action, SaveStage, SaveStep, decode};
use crate::{
    Callback, Error, FailureReason, LogicalTime, Medium, RestoreStatus, Result, Role, SaveStatus,
    Stamp, Word,
};

/// How far this federate is with a save or restore, from the callback that starts one to the
/// callback that ends it. Meanwhile most services are refused, and other callbacks wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    InstructedToSave,
    Saving,
    Saved,
    PreparedToRestore,
    Restoring,
    Restored,
}

impl Pause {
    fn is_save(self) -> bool {
        matches!(self, Self::InstructedToSave | Self::Saving | Self::Saved)
    }

    #[cold]
    pub fn refusal(self) -> Error {
        match self.is_save() {
            true => error!(SaveInProgress, "the federation is being saved"),
            false => error!(RestoreInProgress, "the federation is being restored"),
        }
    }
}

impl<M: Medium> Ambassador<M> {
    pub(super) fn require_no_save_or_restore(&self) -> Result<()> {
        match (self.state.is_saving(), &self.state.execution.restore) {
            (true, _) => Err(Pause::Saving.refusal()),
            (_, Some(_)) => Err(Pause::Restoring.refusal()),
            _ => Ok(()),
        }
    }

    /// Commits a step of the save or restore that this federate was told of, unless that has ended.
    fn report(&mut self, step: impl Fn() -> SaveStep, then: Pause) -> Result<()> {
        self.commit_anytime(|this| {
            let is_end = |callback: &Callback<'_>| {
                matches!(
                    callback,
                    Callback::FederationNotSaved { .. } | Callback::FederationNotRestored { .. }
                )
            };
            Ok((!this.inbox.protocol().any(is_end)).then(|| Action::Save(step())))
        })?;
        self.pause = Some(then);
        Ok(())
    }

    /// Refuses unless this federate is at `stage`.
    fn require_stage(&self, stage: Pause, otherwise: impl FnOnce() -> Error) -> Result<()> {
        self.require_member()?;
        match self.pause {
            Some(pause) if pause == stage => Ok(()),
            Some(pause) if pause.is_save() != stage.is_save() => Err(pause.refusal()),
            _ => Err(otherwise()),
        }
    }

    fn failure(&self) -> String {
        format!("federate {:?} did not complete it", self.member().name)
    }

    /// Asks for a save as soon as all constrained federates advance, or once they reach `time`.
    /// It replaces a request that has not begun.
    pub fn request_federation_save(
        &mut self,
        label: &str,
        time: Option<LogicalTime>,
    ) -> Result<()> {
        reported!(FederationManagement, self.request_federation_save(label, time));
        let stamp = time.map(|time| self.time_type().stamp(time)).transpose()?;
        self.medium.fence_everywhere();
        self.commit(|this| {
            this.require_no_save_or_restore()?;
            if let Some((time, stamp)) = time.zip(stamp) {
                let constrained = this.state.participants().filter(|member| member.is_constrained);
                let passed = constrained
                    .map(|member| Stamp(this.medium.load(member.address.seat, Word::Accepts)))
                    .max();
                require!(
                    stamp >= this.local.clock.time
                        && passed.is_none_or(|passed| passed <= stamp.next()),
                    LogicalTimeAlreadyPassed,
                    "a federate has already passed {time}"
                );
            }
            Ok(Action::Save(SaveStep::Request { label: label.into(), time: stamp }))
        })
    }

    /// Reports that this federate has begun to save its own state.
    pub fn federate_save_begun(&mut self) -> Result<()> {
        reported!(FederationManagement, self.federate_save_begun());
        self.require_stage(Pause::InstructedToSave, || {
            error!(SaveNotInitiated, "this federate was not told to save, or has already begun")
        })?;
        self.report(|| SaveStep::Begun, Pause::Saving)
    }

    fn require_saving(&self) -> Result<()> {
        self.require_stage(Pause::Saving, || {
            error!(FederateHasNotBegunSave, "this federate is not saving")
        })
    }

    /// Reports that this federate has saved its own state.
    pub fn federate_save_complete(&mut self) -> Result<()> {
        reported!(FederationManagement, self.federate_save_complete());
        self.require_saving()?;
        self.report(|| SaveStep::Complete, Pause::Saved)
    }

    /// Reports that this federate could not save, which fails the whole save.
    pub fn federate_save_not_complete(&mut self) -> Result<()> {
        reported!(FederationManagement, self.federate_save_not_complete());
        self.require_saving()?;
        let cause = self.failure();
        self.report(
            || SaveStep::Fail(FailureReason::FederateReportedFailure, cause.clone()),
            Pause::Saved,
        )
    }

    /// Fails the save that is requested or under way. Once its file is being written, it is too late.
    pub fn abort_federation_save(&mut self) -> Result<()> {
        reported!(FederationManagement, self.abort_federation_save());
        self.commit_anytime(|this| {
            let stage = this.state.execution.save.as_ref().map(|save| &save.stage);
            require!(
                stage.is_some() || this.pause.is_some_and(Pause::is_save),
                SaveNotInProgress,
                "there is no save to abort"
            );
            let cause = format!("federate {:?} aborted it", this.member().name);
            Ok(stage
                .filter(|stage| !matches!(stage, SaveStage::Writing(_)))
                .map(|_| Action::Save(SaveStep::Fail(FailureReason::Aborted, cause))))
        })
    }

    /// Asks, for a callback, how far each federate is with the save.
    pub fn query_federation_save_status(&mut self) -> Result<()> {
        reported!(FederationManagement, self.query_federation_save_status());
        self.refresh()?;
        self.pause.filter(|pause| !pause.is_save()).map_or(Ok(()), |pause| Err(pause.refusal()))?;
        let status = |federate| match self.state.execution.save.as_ref().map(|save| &save.stage) {
            None | Some(SaveStage::Requested { .. }) => SaveStatus::NoSaveInProgress,
            Some(SaveStage::Saving(begun)) if !begun.contains_key(&federate) => {
                SaveStatus::FederateInstructedToSave
            }
            Some(SaveStage::Saving(begun)) if !begun[&federate] => SaveStatus::FederateSaving,
            Some(_) => SaveStatus::FederateWaitingForFederationToSave,
        };
        let all = self
            .state
            .participants()
            .map(|member| (member.handle, status(member.handle)))
            .collect();
        self.tell(Callback::FederationSaveStatusResponse(all));
        Ok(())
    }

    /// Asks for the federation to return to a save. That needs as many federates of each type as
    /// were saved. A restore that fails changes nothing.
    pub fn request_federation_restore(&mut self, label: &str) -> Result<()> {
        reported!(FederationManagement, self.request_federation_restore(label));
        self.enter()?;
        let content = self.medium.read_save(label);
        let content = match content.and_then(|bytes| require_restorable(&bytes).map(|()| bytes)) {
            Ok(content) => content,
            Err(cause) => {
                self.tell(Callback::RequestFederationRestoreFailed { label: label.into(), cause });
                return Ok(());
            }
        };
        self.commit(|this| {
            this.require_no_save_or_restore()?;
            require!(
                this.state.execution.save.is_none(),
                SaveInProgress,
                "a save is requested; let it finish, or abort it"
            );
            Ok(Action::Save(SaveStep::RequestRestore {
                label: label.into(),
                content: content.clone(),
            }))
        })
    }

    fn require_restoring(&self) -> Result<()> {
        self.require_stage(Pause::Restoring, || {
            error!(
                RestoreNotRequested,
                "this federate was not told to restore, or has already reported"
            )
        })
    }

    /// Reports that this federate has restored its own state.
    pub fn federate_restore_complete(&mut self) -> Result<()> {
        reported!(FederationManagement, self.federate_restore_complete());
        self.require_restoring()?;
        self.refresh()?;
        let restore = self.state.execution.restore.as_ref();
        let part =
            restore.and_then(|restore| restore.saved.locals.get(restore.successors.get(&self.me)?));
        match decode::<Part>(part.map_or(&[], |it| it), "this federate's part of the save") {
            Ok((saved, ..)) => {
                // The others may read these words before this federate has learned the outcome, so
                // they must be safe for both.
                self.withdraw_offer();
                self.medium.store(Word::Bound, self.local.clock.bound.min(saved.clock.bound).0);
                self.medium
                    .store(Word::Accepts, self.local.clock.accepts.max(saved.clock.accepts).0);
                self.report(|| SaveStep::RestoreComplete, Pause::Restored)
            }
            Err(error) => self.report(
                || SaveStep::FailRestore(FailureReason::RtiUnable, error.cause().into()),
                Pause::Restored,
            ),
        }
    }

    /// Reports that this federate could not restore, which fails the whole restore.
    pub fn federate_restore_not_complete(&mut self) -> Result<()> {
        reported!(FederationManagement, self.federate_restore_not_complete());
        self.require_restoring()?;
        self.fail_restore(self.failure())
    }

    /// As [`federate_restore_not_complete`](Self::federate_restore_not_complete), with the `cause`
    /// that the federation is told.
    #[doc(hidden)]
    pub fn fail_restore(&mut self, cause: String) -> Result<()> {
        self.require_restoring()?;
        self.report(
            || SaveStep::FailRestore(FailureReason::FederateReportedFailure, cause.clone()),
            Pause::Restored,
        )
    }

    /// Records whether this federate is known to handle a restore. If it is not, a restore
    /// instructs it first, so that its refusal comes before the others load their state.
    #[doc(hidden)]
    #[cold]
    pub fn set_restore_verified(&mut self, is_verified: bool) -> Result<()> {
        // The RTI reports for the other roles.
        let is_ordinary = self.role == Role::Ordinary;
        self.commit_anytime(|_| {
            Ok(is_ordinary.then_some(Action::Save(SaveStep::SetRestoreVerified(is_verified))))
        })
    }

    /// Fails the restore that is under way.
    pub fn abort_federation_restore(&mut self) -> Result<()> {
        reported!(FederationManagement, self.abort_federation_restore());
        self.commit_anytime(|this| {
            let is_under_way = this.state.execution.restore.is_some();
            require!(
                is_under_way || this.pause.is_some_and(|pause| !pause.is_save()),
                RestoreNotInProgress,
                "there is no restore to abort"
            );
            let cause = format!("federate {:?} aborted it", this.member().name);
            Ok(is_under_way
                .then_some(Action::Save(SaveStep::FailRestore(FailureReason::Aborted, cause))))
        })
    }

    /// Asks, for a callback, how far each federate is with the restore.
    pub fn query_federation_restore_status(&mut self) -> Result<()> {
        reported!(FederationManagement, self.query_federation_restore_status());
        self.refresh()?;
        self.pause.filter(|pause| pause.is_save()).map_or(Ok(()), |pause| Err(pause.refusal()))?;
        let status = |federate| match &self.state.execution.restore {
            None => (federate, federate, RestoreStatus::NoRestoreInProgress),
            Some(restore) if restore.complete.contains(&federate) => (
                federate,
                restore.successors[&federate],
                RestoreStatus::FederateWaitingForFederationToRestore,
            ),
            Some(restore) => {
                (federate, restore.successors[&federate], RestoreStatus::FederateRestoring)
            }
        };
        let all = self.state.participants().map(|member| status(member.handle)).collect();
        self.tell(Callback::FederationRestoreStatusResponse(all));
        Ok(())
    }

    /// Reports success for whatever part of a save or restore this federate has left unanswered.
    /// This is for federates with no state of their own, and is not a standard service.
    #[inline(never)]
    pub fn complete_save_or_restore(&mut self) -> Result<()> {
        if self.pause == Some(Pause::InstructedToSave) {
            self.federate_save_begun()?;
        }
        match self.pause {
            Some(Pause::Saving) => self.federate_save_complete(),
            Some(Pause::Restoring) => self.federate_restore_complete(),
            _ => Ok(()),
        }
    }

    /// Whether this federate was instructed to save or to restore, and has reported nothing yet.
    #[doc(hidden)]
    pub fn is_save_or_restore_unanswered(&self) -> bool {
        matches!(self.pause, Some(Pause::InstructedToSave | Pause::Restoring))
    }

    /// The members for which a save or restore waits, other than for them to reach its time.
    pub fn members_yet_to_save_or_restore(&self) -> impl Iterator<Item = &crate::Member> {
        let execution = &self.state.execution;
        self.state.participants().filter(|member| match (&execution.save, &execution.restore) {
            (Some(save), _) => match &save.stage {
                SaveStage::Requested { ready } => {
                    save.time.is_none() && member.is_constrained && !ready.contains(&member.handle)
                }
                SaveStage::Saving(begun) => begun.get(&member.handle) != Some(&true),
                SaveStage::Collecting(parts) => !parts.contains_key(&member.handle),
                SaveStage::Writing(_) => false,
            },
            (None, Some(restore)) => {
                !restore.complete.contains(&member.handle)
                    && !restore.uninstructed.contains(&member.handle)
            }
            (None, None) => false,
        })
    }

    /// Whether this federate is between the callbacks that start and end a save or a restore.
    #[inline]
    pub fn is_saving_or_restoring(&self) -> bool {
        self.pause.is_some()
    }
}
