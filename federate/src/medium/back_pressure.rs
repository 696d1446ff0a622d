//! What a sender does when its ring is full.

use super::{SharedMemory, addressed, failure};
use crate::connection::MAX_BACKLOG;
use crate::figures::STEP;
use crate::pacing::Pacing;
use crate::{Error, Exception, Result};
use pacer_rt_clock::clock::now_ns;
use pacer_rti_core::{Carriage, Medium, Sending};
use pacer_shm_transport::{
    self as transport, MAX_OVERFLOW_BYTES, Port, ReaderKind, SendMode, Sentinel, Urgency,
};
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How often a blocked sender yields before it starts to sleep between attempts.
const YIELDS_WHILE_BLOCKED: u32 = 20;
/// It yields for a small part of the time that its reader needs for the backlog.
const BYTES_PER_PAUSED_NS: u64 = 128;
const MAX_PAUSE_NS: u64 = 50_000;
/// After this many attempts, a millisecond apart, a reader on the sender's own thread is an error.
const ATTEMPTS_ON_ONE_THREAD: u32 = 3000;
/// How often a blocked sender checks that its reader can still go on.
const ATTEMPTS_BETWEEN_CHECKS: u32 = 500;

thread_local! {
    /// The federates that joined on this thread, each with its segment.
    static NEIGHBOURS: RefCell<Vec<(u64, transport::Address)>> = const { RefCell::new(Vec::new()) };
}

/// Notes that the federate at `port` joins on this thread.
pub(super) fn join_thread(sentinel: &Sentinel, port: &Port) {
    let neighbour = (sentinel.segment().identity(), port.address());
    NEIGHBOURS.with_borrow_mut(|neighbours| neighbours.push(neighbour));
}

/// A power of two of at least 1 KiB, as the key `backlog` takes it.
fn format_size(bytes: u64) -> String {
    match bytes.ilog2() {
        30.. => format!("{}GiB", bytes >> 30),
        20.. => format!("{}MiB", bytes >> 20),
        _ => format!("{}KiB", bytes >> 10),
    }
}

fn format_backlog_advice(min_bytes: u64) -> String {
    let advice = "remove the backlog setting, so that the space grows as needed";
    if min_bytes > MAX_BACKLOG {
        return advice.into();
    }
    let bytes = min_bytes.next_power_of_two();
    format!("{advice}, or set backlog = \"{}\" (PACER_BACKLOG={bytes})", format_size(bytes))
}

impl SharedMemory {
    /// From now on other threads may read for this federate, so a sender can wait for it.
    pub(crate) fn leave_thread(&self) {
        let own = (self.sentinel.segment().identity(), self.port.address());
        _ = NEIGHBOURS.try_with(|all| all.borrow_mut().retain(|&other| other != own));
    }

    /// Tells the port when this federate has become paced or unpaced.
    #[inline]
    pub(super) fn update_send_mode(&mut self) {
        if self.is_paced() != self.port.send_mode().is_paced() {
            self.switch_send_mode();
        }
    }

    #[cold]
    fn switch_send_mode(&mut self) {
        self.port.set_send_mode(match (self.is_paced(), self.is_backlog_fixed) {
            (false, _) => SendMode::Unpaced,
            (true, true) => SendMode::PacedFixed,
            (true, false) => SendMode::PacedGrowing,
        });
        self.paced_since =
            (self.pacing.as_ref().map_or(0, Pacing::time_ns), self.port.sent_bytes());
    }

    #[inline]
    pub(super) fn urgency(&self, carriage: Carriage, len: usize) -> Result<Urgency> {
        let mode = self.port.send_mode();
        // A reader that could be moved past a large message would never get all its fragments.
        let is_large = len as u64 > self.port.backlog() / 2;
        if is_large && mode == SendMode::PacedFixed {
            return Err(self.refuse_large_message(len));
        }
        let is_owed = carriage.is_reliable || !mode.is_paced() || is_large;
        Ok(Urgency { is_owed, is_urgent: !carriage.is_ordered })
    }

    #[cold]
    fn refuse_large_message(&self, len: usize) -> Error {
        // A reader may take the message of one frame only while that of the next is being sent.
        let cause = format!(
            "a paced federate with a backlog of {} cannot send {len} bytes at once; {}",
            format_size(self.port.backlog()),
            format_backlog_advice(3 * len as u64),
        );
        Error::new(Exception::RTIinternalError, cause)
    }

    /// Why a paced sender expels `reader`, which is `lag_bytes` behind.
    fn describe_expulsion(&self, reader: transport::Address, lag_bytes: u64) -> String {
        let is_skipping = self.port.get_peer_kind(reader.seat) == ReaderKind::Skipping;
        let Some(pacing) = self.pacing.as_ref().filter(|_| self.is_backlog_fixed && !is_skipping)
        else {
            return format!(
                "the messages that it had not read exceeded their share of the free shared memory, or {}; \
                 free or enlarge /dev/shm (in Docker: --shm-size), or make it read more often",
                format_size(MAX_OVERFLOW_BYTES)
            );
        };
        // A reader that meets its deadlines reads once in each of its steps.
        let step_ns = pacing.own.step.frame_ns(1);
        let reader_step_ns = self.port.seats().board(reader.seat)[STEP].load(Relaxed);
        let (start_ns, start_bytes) = self.paced_since;
        let elapsed_ns = pacing.time_ns().saturating_sub(start_ns) + step_ns;
        let bytes_per_ns = (self.port.sent_bytes() - start_bytes) as f64 / elapsed_ns as f64;
        let bytes_per_read = bytes_per_ns * (reader_step_ns as f64 + step_ns as f64);
        format!(
            "it fell further behind than a sender's backlog of {}; for that sender, {}",
            format_size(self.port.backlog()),
            format_backlog_advice(lag_bytes.max(bytes_per_read as u64).saturating_mul(2)),
        )
    }

    #[inline]
    pub(super) fn outcome(
        &mut self,
        blocking: Option<(transport::Address, u64)>,
        progress: usize,
    ) -> Result<Sending> {
        let Some((laggard, needed)) = blocking else {
            self.blocked_attempts = 0;
            return Ok(Sending::Done);
        };
        self.obstacle(laggard, needed, progress)
    }

    /// A sender with deadlines never waits for a reader. Any other does.
    #[cold]
    fn obstacle(
        &mut self,
        laggard: transport::Address,
        needed: u64,
        progress: usize,
    ) -> Result<Sending> {
        if self.port.send_mode().is_paced() {
            let reason = self.describe_expulsion(laggard, needed);
            return Ok(Sending::Outruns(Box::new((addressed(laggard), reason))));
        }
        // A federate that does not advance time has no deadlines, but still keeps up with a paced rig.
        if self.port.send_mode() == SendMode::Unpaced
            && self.port.get_peer_kind(laggard.seat) == ReaderKind::Skipping
            && self.pacing.as_mut().is_some_and(Pacing::is_rig_paced)
        {
            self.port.set_send_mode(SendMode::UnpacedSkipping);
            return Ok(Sending::Blocked);
        }
        let blocked_by = (laggard.ticket, needed, progress);
        if std::mem::replace(&mut self.blocked_by, blocked_by) != blocked_by {
            self.blocked_attempts = 0;
        }
        self.blocked_attempts = self.blocked_attempts.saturating_add(1);
        if self.blocked_attempts.is_multiple_of(ATTEMPTS_BETWEEN_CHECKS) {
            self.port.rouse(laggard).map_err(failure)?;
        }
        if self.blocked_attempts < YIELDS_WHILE_BLOCKED {
            // A sender at its reader's heels would take the cache lines that the reader needs.
            let until = now_ns() + (self.port.backlog() / BYTES_PER_PAUSED_NS).min(MAX_PAUSE_NS);
            (self.pauser)(&|| {
                while now_ns() < until {
                    std::thread::yield_now();
                }
            })?;
        } else if self.blocked_attempts < ATTEMPTS_ON_ONE_THREAD
            || !NEIGHBOURS
                .with_borrow(|all| all.contains(&(self.sentinel.segment().identity(), laggard)))
        {
            let micros = u64::from(self.blocked_attempts / 4).min(1000);
            (self.pauser)(&|| std::thread::sleep(Duration::from_micros(micros)))?;
        } else {
            self.blocked_attempts = 0;
            let cause = format!(
                "the backlog of {} is full, and its reader joined on this same thread; evoke the reader's callbacks between sends, or drive it from another thread",
                format_size(self.port.backlog())
            );
            return Err(Error::new(Exception::RTIinternalError, cause));
        }
        Ok(Sending::Blocked)
    }
}
