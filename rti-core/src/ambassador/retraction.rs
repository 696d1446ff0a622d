//! Retracting messages.

use super::Ambassador;
use super::mom::reported;
use crate::error::{error, require};
use crate::message::Timing;
use crate::state::Action;
use crate::{Callback, FederateHandle, Medium, MessageRetractionHandle, Result, Stamp};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One sender's messages that may still be retracted: runs of serial numbers with one stamp.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Retractable(Vec<(Range<u64>, Stamp)>);

impl Retractable {
    #[inline]
    pub fn note(&mut self, timing: Timing) {
        if timing.stamp > timing.floor {
            self.insert(timing);
        }
    }

    fn insert(&mut self, Timing { stamp, serial, floor }: Timing) {
        let runs = &mut self.0;
        if let Some((serials, _)) = runs
            .last_mut()
            .filter(|run| run.1 == stamp && (run.0.start..=run.0.end).contains(&serial))
        {
            serials.end = serials.end.max(serial.saturating_add(1));
            return;
        }
        if runs.len() == runs.capacity() {
            runs.retain(|run| run.1 > floor);
            runs.reserve(runs.len().max(256));
        }
        runs.push((serial..serial.saturating_add(1), stamp));
    }

    fn stamp_of(&self, serial: u64) -> Option<Stamp> {
        self.0.iter().rfind(|run| run.0.contains(&serial)).map(|run| run.1)
    }

    fn remove(&mut self, serial: u64) -> bool {
        let Some(index) = self.0.iter().rposition(|run| run.0.contains(&serial)) else {
            return false;
        };
        let (serials, stamp) = self.0[index].clone();
        let rest = [serials.start..serial, serial + 1..serials.end]
            .into_iter()
            .filter(|rest| !rest.is_empty());
        self.0.splice(index..=index, rest.map(|rest| (rest, stamp)));
        true
    }
}

impl<M: Medium> Ambassador<M> {
    /// Takes back a message whose stamp is later than any that this federate must still honour.
    /// Queued copies vanish, and those who have had it get `RequestRetraction`.
    pub fn retract(&mut self, message: MessageRetractionHandle) -> Result<()> {
        reported!(TimeManagement, self.retract(message));
        self.enter()?;
        self.require_regulating()?;
        let serial =
            message.serial(self.me).filter(|serial| (1..=self.local.clock.serial).contains(serial));
        let serial = serial.ok_or_else(|| {
            error!(InvalidMessageRetractionHandle, "this federate has sent no message {message}")
        })?;
        let floor = self.local.clock.send_floor;
        require!(
            self.local.retractable.stamp_of(serial).is_some_and(|stamp| stamp > floor),
            MessageCanNoLongerBeRetracted,
            "it was retracted before, or its stamp is not after {}",
            self.time_type().time(floor)
        );
        self.commit(|this| {
            let deleted = this
                .state
                .deleted_by(this.me, serial)
                .map(|object| &this.state.world.objects[&object]);
            if let Some(name) = deleted.and_then(|object| object.name.as_ref()) {
                this.require_name_unused(name)
                    .map_err(|used| error!(MessageCanNoLongerBeRetracted, "{}", used.cause()))?;
            }
            Ok(Action::Retract(serial))
        })?;
        self.local.retractable.remove(serial);
        Ok(())
    }

    /// A message is being delivered while its sender can still retract it.
    #[inline(never)]
    pub(super) fn note_early_delivery(&mut self, sender: FederateHandle, timing: Timing) {
        if self.state.world.members.contains_key(&sender) {
            self.local.received_early.entry(sender).or_default().note(timing);
        }
    }

    pub(super) fn note_retraction(&mut self, by: FederateHandle, serial: u64) {
        self.inbox.retract(by, serial);
        self.return_orphaned_loans();
        if self.local.received_early.get_mut(&by).is_some_and(|received| received.remove(serial)) {
            self.tell(Callback::RequestRetraction(MessageRetractionHandle::new(by, serial)));
        }
    }
}
