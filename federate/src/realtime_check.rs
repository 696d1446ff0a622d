//! `realtime = "require"`: the clock starts only if each listed federate can get `SCHED_FIFO`.

use crate::figures::{Count, Sheet};
use crate::{Error, Exception, FederatePlan, Member, Plan, Realtime, Result};
use pacer_rt_clock::realtime;
use pacer_shm_transport::Notes;

/// The values of [`Count::RealtimeCheck`], which is 0 until the check is complete.
const PERMITTED: u64 = 1;
const REFUSED: u64 = 2;

/// The highest priority among a federate's threads: its watchdog's, and a bridge's device thread's.
fn get_highest_priority(priority: u8) -> u8 {
    priority.saturating_add(1).min(*realtime::PRIORITIES.end())
}

/// Tries `SCHED_FIFO` on a temporary thread before the federate joins, and records the result.
pub(crate) fn probe_permission(plan: &Plan, federate_plan: &FederatePlan, sheet: Sheet<'_>) {
    if let Some(priority) = federate_plan.priority.filter(|_| plan.realtime == Realtime::Require) {
        let set_policy = move || realtime::set_fifo(get_highest_priority(priority)).is_ok();
        let thread = std::thread::Builder::new().spawn(set_policy);
        record_result(sheet, thread.is_ok_and(|thread| thread.join().unwrap_or(false)));
    }
}

/// Records whether the federate got, or can get, the real-time set-up of its plan.
pub(crate) fn record_result(sheet: Sheet<'_>, is_permitted: bool) {
    sheet.set(Count::RealtimeCheck, if is_permitted { PERMITTED } else { REFUSED });
}

/// Returns whether every result is known, as one from another host comes later than its join.
///
/// # Errors
/// If `plan` requires real time, and a federate that it lists was refused.
pub(crate) fn verify_members(plan: &Plan, members: &[(Member, Notes)]) -> Result<bool> {
    let mut is_complete = true;
    for (member, notes) in members.iter().filter(|_| plan.realtime == Realtime::Require) {
        let Some(priority) = plan.federates.get(&member.name).and_then(|listed| listed.priority)
        else {
            continue;
        };
        match Sheet(notes.words()).get(Count::RealtimeCheck) {
            PERMITTED => {}
            REFUSED => {
                let (name, priority) = (&member.name, get_highest_priority(priority));
                let cause = format!(
                    "the rig has realtime = \"require\", but {name} cannot get SCHED_FIFO priority \
                     {priority} and locked memory; raise RLIMIT_RTPRIO and RLIMIT_MEMLOCK for its \
                     process, or grant it CAP_SYS_NICE and CAP_IPC_LOCK"
                );
                return Err(Error::new(Exception::RTIinternalError, cause));
            }
            _ => is_complete = false,
        }
    }
    Ok(is_complete)
}
