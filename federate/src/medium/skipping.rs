//! When a federate that is not critical counts as behind.

use super::SharedMemory;
use crate::Role;
use crate::figures::{Count, Sheet};
use crate::pacing::MAX_LAG;
use pacer_rt_clock::clock::now_ns;
use pacer_shm_transport::ReaderKind;

impl SharedMemory {
    /// What senders and the log keep for a federate.
    pub(super) fn get_reader_kind(role: Role, is_critical: bool) -> ReaderKind {
        match role {
            Role::Observer => ReaderKind::Lossy,
            Role::Recorder => ReaderKind::Recording,
            Role::Ordinary if !is_critical => ReaderKind::Skipping,
            _ => ReaderKind::Reliable,
        }
    }

    /// The messages that it has missed in the transport, or skipped in its own queue.
    #[inline]
    pub(crate) fn count_missed_messages(&self) -> u64 {
        self.port.missed().saturating_add(self.skipped_message_count)
    }

    pub(crate) fn count_skipped_frames(&self, frame_count: u64) {
        let sheet = Sheet(self.notes.words());
        sheet.set(Count::SkippedFrames, sheet.get(Count::SkippedFrames) + frame_count);
    }

    /// Once in every `MAX_LAG` while the rig is paced: how many messages were delivered so far.
    pub(super) fn poll_lag_timer(&mut self) -> Option<u64> {
        let (deadline_ns, now_ns) = (self.lag_check_deadline_ns?, now_ns());
        if now_ns < deadline_ns || !self.pacing.as_mut()?.is_rig_paced() {
            return None;
        }
        self.lag_check_deadline_ns = Some(now_ns + MAX_LAG.as_nanos() as u64);
        let sheet = Sheet(self.notes.words());
        sheet.set(Count::Missed, self.count_missed_messages());
        Some(sheet.count_received_messages())
    }
}
