//! The RTI's own part in a save or a restore, in one federate.

use super::grants::Step;
use super::inbox::Inbox;
use super::save_attachments::Attachments;
use super::saves::Pause;
use super::time::{Advance, Goal};
use super::view::{Known, View};
use super::{Ambassador, Local};
use crate::state::{Action, SaveStage, SaveStep, decode, encode};
use crate::{Callback, FailureReason, Medium, ObjectInstanceHandle, Result, Role, Stamp, Word};
use std::collections::BTreeMap;

/// One federate's part of a save.
pub(super) type Part = (Local, BTreeMap<ObjectInstanceHandle, Known>, Inbox);

impl<M: Medium> Ambassador<M> {
    pub(super) fn follow_save_protocol(&mut self, callback: &Callback<'_>) -> Result<()> {
        self.pause = match callback {
            _ if self.role.is_bystander() => return Ok(()),
            Callback::InitiateFederateSave { .. } => {
                self.local.attachments = Attachments::default();
                Some(Pause::InstructedToSave)
            }
            Callback::FederationRestoreBegun => Some(Pause::PreparedToRestore),
            Callback::InitiateFederateRestore { .. } => Some(Pause::Restoring),
            Callback::FederationSaved
            | Callback::FederationNotSaved { .. }
            | Callback::FederationRestored => None,
            Callback::FederationNotRestored { .. } => {
                self.publish_clock();
                None
            }
            _ => return Ok(()),
        };
        if self.role == Role::Bridge { self.complete_save_or_restore() } else { Ok(()) }
    }

    fn publish_clock(&mut self) {
        self.medium.store(Word::Accepts, self.local.clock.accepts.0);
        self.publish_bound();
    }

    /// Keeps an advance to `time` from passing a requested save. None if the save is later.
    ///
    /// One that enables regulation or constraint stops too, as it may be waiting for the others.
    #[cold]
    pub(super) fn stop_for_save(&mut self, advance: Advance, time: Stamp) -> Result<Option<Step>> {
        let save = self.state.execution.save.as_ref().filter(|_| !self.role.is_bystander());
        let Some(save) = save else { return Ok(None) };
        let SaveStage::Requested { ready } = &save.stage else { return Ok(Some(Step::Wait)) };
        if ready.contains(&self.me) {
            return Ok(Some(Step::Wait));
        }
        if let Some(save_time) = save.time {
            if time < save_time || time == save_time && advance.is_available {
                return Ok(None);
            }
            if !self.medium.is_due(save_time) {
                return Ok(Some(Step::Wait));
            }
            if let Some(step) = self.secure(save_time.next(), save_time.next())? {
                return Ok(Some(step));
            }
            if self.inbox.next_stamp().is_some_and(|next| next <= save_time) {
                return Ok(Some(Step::Deliver));
            }
            if advance.goal == Goal::Flush {
                // The others cannot reach the save while this one's bound stays where it was.
                self.raise_bound(save_time.next(), true);
            }
        }
        self.append(Action::Save(SaveStep::Ready))?;
        Ok(Some(Step::Again))
    }

    /// Does what the save needs of the RTI in this federate, if anything.
    pub(super) fn serve_save(&mut self) -> Result<()> {
        let is_missing =
            |this: &Self| match this.state.execution.save.as_ref().map(|save| &save.stage) {
                Some(SaveStage::Collecting(parts)) => {
                    !this.role.is_bystander() && !parts.contains_key(&this.me)
                }
                _ => false,
            };
        if is_missing(self) {
            self.drain()?;
            self.inbox.compact(0);
            let mut part = encode(&(&self.local, self.view.save(), self.whole_inbox()));
            self.local.attachments.append_to_part(&mut part);
            self.commit_anytime(|this| {
                Ok(is_missing(this).then(|| Action::Save(SaveStep::Contribute(part.clone()))))
            })?;
        }
        let save = self
            .state
            .execution
            .save
            .as_ref()
            .filter(|_| self.state.save_writer() == Some(self.me));
        let Some((save, SaveStage::Writing(parts))) = save.map(|save| (save, &save.stage)) else {
            return Ok(());
        };
        let written = self.medium.write_save(&save.label, &self.state.save_content(parts));
        let verdict = || {
            written.clone().map_or_else(
                |cause| SaveStep::Fail(FailureReason::RtiUnable, cause),
                |()| SaveStep::Written,
            )
        };
        self.commit_anytime(|this| Ok(this.state.is_saving().then(|| Action::Save(verdict()))))
    }

    /// Becomes the federate that was saved as `part`. A bystander has none, and starts afresh.
    #[inline(never)]
    pub(super) fn adopt(&mut self, part: Option<Vec<u8>>) -> Result<()> {
        let attachments = part.as_deref().and_then(Attachments::decode_from_part);
        let (local, known, inbox): Part = match part {
            Some(part) => decode(&part, "this federate's part of the save")?,
            None => {
                let (unordered, ordered) = self.inbox.lengths();
                self.discarded += (unordered + ordered) as u64;
                let mut local = self.local.clone();
                (local.clock.time, local.clock.accepts) = (Stamp::ZERO, Stamp::ZERO);
                (local, BTreeMap::new(), self.inbox.without_messages())
            }
        };
        (self.local, self.view) = (local, View::restore(known));
        self.local.attachments = attachments.unwrap_or_default();
        self.inbox.replace_content(inbox);
        self.return_orphaned_loans();
        if M::PREFAULTS {
            self.inbox.prefault();
        }
        self.take_stock();
        self.publish_clock();
        if let Some(advance) = self.local.clock.advance.filter(|_| self.local.clock.is_advancing())
        {
            self.medium.requested(advance.target, self.inbox.len());
        }
        Ok(())
    }
}
