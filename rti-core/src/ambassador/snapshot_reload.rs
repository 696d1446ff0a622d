//! How an observer goes on after the part of the log that it had not read was released.

use super::{Ambassador, NOBODY};
use crate::state::State;
use crate::{Callback, FederateHandle, Medium, Member, Result};

/// The members of `state` that `other` does not have. A restore changes handles, but no address.
fn list_members_not_in<'a>(state: &'a State, other: &'a State) -> impl Iterator<Item = &'a Member> {
    state.members().filter(|member| other.members().all(|other| other.address != member.address))
}

impl<M: Medium> Ambassador<M> {
    /// Replaces the replica with `snapshot`, and queues callbacks for the net changes.
    #[cold]
    #[inline(never)]
    pub(super) fn reload_snapshot(&mut self, snapshot: &[u8]) -> Result<()> {
        if self.has_left() {
            return Ok(());
        }
        let reloaded = State::from_snapshot(snapshot, &self.medium)?;
        // So that the drain also takes the messages that were sent after the skipped records.
        self.state.execution.position = reloaded.execution.position;
        self.drain()?;
        let former = std::mem::replace(&mut self.state, reloaded);
        let departed = Vec::from_iter(list_members_not_in(&former, &self.state).cloned());
        let joined = Vec::from_iter(list_members_not_in(&self.state, &former).cloned());
        departed.iter().for_each(|member| self.medium.part(member.address));
        joined.iter().try_for_each(|member| self.medium.meet(member))?;
        if self.me == NOBODY {
            return Ok(());
        }
        let address = self.medium.address();
        let Some(handle) = self
            .state
            .members()
            .find(|member| member.address == address)
            .map(|member| member.handle)
        else {
            self.state = former;
            self.disconnect("this federate was expelled".into());
            return Ok(());
        };
        self.me = handle;
        for Member { handle: federate, name, .. } in joined {
            self.tell(Callback::FederateJoined { federate, name });
        }
        if self.state.execution.restores == former.execution.restores {
            self.remove_deleted_objects()?;
            self.take_stock();
        } else {
            self.adopt(None)?;
        }
        self.review_mom();
        for Member { handle: federate, name, .. } in departed {
            self.tell(Callback::FederateResigned { federate, name });
        }
        self.report_execution_changes(&former);
        Ok(())
    }

    fn remove_deleted_objects(&mut self) -> Result<()> {
        let is_deleted = |&object: &_| self.state.object(object).is_none();
        let mut deleted = Vec::from_iter(self.view.list_handles().filter(is_deleted));
        deleted.sort_unstable();
        deleted.into_iter().try_for_each(|object| {
            self.note_deletion(FederateHandle::RTI, object, &[], None, false)
        })
    }

    fn report_execution_changes(&mut self, former: &State) {
        let execution = self.state.execution.clone();
        for (topic, text) in execution.postings {
            if former.execution.postings.get(&topic) != Some(&text) {
                self.tell(Callback::Posted { topic, text });
            }
        }
        if let Some(phase) = execution.phase.filter(|&phase| Some(phase) != former.execution.phase)
        {
            self.tell(Callback::PhaseChanged(phase));
        }
        if let Some(reason) = execution.end {
            self.disconnect(reason);
        }
    }
}
