//! A restore discards the messages that observers have not read, so the manager lets them catch up.

use crate::figures::{Count, Sheet};
use crate::medium::seated;
use crate::{Federate, FederateHandle, Member, Role};
use std::time::{Duration, Instant};

/// How long a restore waits for a recorder, and for any other observer that reports its progress.
const RECORDER_TIMEOUT: Duration = Duration::from_secs(20);
const OBSERVER_TIMEOUT: Duration = Duration::from_millis(250);
/// An observer is never granted a time, so this counter is free to count its reports.
const REPORT_COUNT: Count = Count::Grants;

impl Federate {
    /// Tells a rig's manager that this observer has taken all of its deliverable messages.
    #[doc(hidden)]
    pub fn report_caught_up(&self) {
        Sheet(self.medium().port.notes().words()).bump(REPORT_COUNT);
    }

    fn read_report_count(&self, member: &Member) -> u64 {
        let notes = self.medium().port.notes_of(seated(member.address));
        notes.map_or(0, |notes| Sheet(notes.words()).get(REPORT_COUNT))
    }
}

/// The start of a wait, and each observer's count of reports at that time.
#[derive(Default)]
pub(crate) struct ObserverWait(Option<(Instant, Vec<(FederateHandle, u64)>)>);

impl ObserverWait {
    /// Returns whether each observer has caught up since the first call, or has timed out.
    pub fn poll_completion(&mut self, manager: &Federate) -> bool {
        let list_observers = || manager.members().filter(|member| member.role.is_observer());
        let (start, initial_counts) = self.0.get_or_insert_with(|| {
            let counts =
                list_observers().map(|member| (member.handle, manager.read_report_count(member)));
            (Instant::now(), counts.collect())
        });
        list_observers().all(|member| {
            let initial = initial_counts.iter().find(|(handle, _)| *handle == member.handle);
            let Some(&(_, initial_count)) = initial else { return true };
            let timeout = match member.role {
                Role::Recorder => RECORDER_TIMEOUT,
                _ if initial_count > 0 => OBSERVER_TIMEOUT,
                _ => return true,
            };
            // The first new report may describe the queue as it was before the wait.
            manager.read_report_count(member) >= initial_count.saturating_add(2)
                || start.elapsed() > timeout
        })
    }
}
