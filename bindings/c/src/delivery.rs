//! The ways in which callbacks come: evoked, immediate, and in a frame loop.

use crate::connection::{Rti, not_connected};
use crate::courier::Courier;
use crate::results::FromRust;
use crate::status::{Failure, Result, Status, guard};
use crate::types::Time;
use pacer_rti::{Exception, Next};
use std::time::{Duration, Instant};

/// One frame. All data stamped up to its `time` has been delivered.
#[repr(C)]
pub struct Frame {
    /// Counts from 0, at the rig's start.
    pub number: u64,
    pub time: Time,
    /// The next frame's time: the stamp for what this frame sends.
    pub next_time: Time,
    /// The seconds of logical time since frame 0.
    pub elapsed_s: f64,
    /// The seconds of logical time per frame.
    pub step_s: f64,
}

impl FromRust<pacer_rti::Frame> for Frame {
    fn from_rust(frame: pacer_rti::Frame) -> Self {
        let pacer_rti::Frame { number, time, next_time, elapsed_s, step_s, .. } = frame;
        Self { number, time: time.into(), next_time: next_time.into(), elapsed_s, step_s }
    }
}

impl Rti {
    fn with_courier<T>(self, action: impl FnOnce(&mut Courier) -> Result<T>) -> Result<T> {
        self.require_outside_callbacks()?;
        let mut guard = self.slot().courier.lock();
        let courier = guard.value().as_deref_mut().filter(|courier| courier.serves(self));
        action(courier.ok_or_else(not_connected)?)
    }

    /// The thread of the immediate model.
    pub fn deliver_until_closed(self) {
        loop {
            match self.with_courier(|courier| courier.deliver_within(Duration::MAX)) {
                Ok(_) => {}
                Err(failure) if failure.is(Exception::NotConnected) => return,
                // There is no caller to tell.
                Err(failure) => {
                    eprintln!("pacer: callbacks cannot be delivered: {}", failure.cause());
                    std::thread::sleep(Duration::from_secs(1));
                }
            }
        }
    }

    /// The frame of both evoke services. `deliver` returns false if it found nothing to deliver.
    ///
    /// # Safety
    /// `has_more` is null or valid.
    #[inline(never)]
    unsafe fn evoke(
        self,
        min_seconds: f64,
        has_more: *mut bool,
        deliver: impl FnOnce(&mut Courier) -> Result<bool>,
    ) -> Status {
        guard(|| {
            let may_have_more = if self.is_immediate() {
                self.require_outside_callbacks()?;
                std::thread::sleep(duration(min_seconds));
                false
            } else {
                self.with_courier(deliver)?
            };
            // SAFETY: the caller answers for the pointer.
            unsafe { self.tell(may_have_more, has_more) }
        })
    }

    /// # Safety
    /// `has_more` is null or valid.
    #[inline(always)]
    unsafe fn tell(self, may_have_more: bool, has_more: *mut bool) -> Result<()> {
        if !has_more.is_null() {
            let answer = may_have_more && self.has_pending_callbacks()?;
            // SAFETY: the caller answers for a pointer that is not null.
            unsafe { has_more.write(answer) };
        }
        Ok(())
    }

    #[inline(never)]
    fn has_pending_callbacks(self) -> Result<bool> {
        let mut guard = self.slot().connection.lock();
        let connection = self.find(guard.value()).ok_or_else(not_connected)?;
        let has_listing = connection.has_listing();
        match &mut connection.federate {
            Some(federate) if !has_listing => Ok(federate.has_pending_callbacks()?),
            _ => Ok(has_listing),
        }
    }
}

/// Less than zero, and what is not a number, count as zero.
fn duration(seconds: f64) -> Duration {
    match seconds {
        1e9.. => Duration::MAX,
        _ if seconds > 0.0 => Duration::from_nanos((seconds * 1e9) as u64),
        _ => Duration::ZERO,
    }
}

/// Waits up to `seconds` for one callback, and delivers it. A signal ends the wait. `has_more`,
/// unless it is NULL, gets whether more are waiting. With PACER_IMMEDIATE this only sleeps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_evoke_callback(
    rti: Rti,
    seconds: f64,
    has_more: *mut bool,
) -> Status {
    if !rti.is_immediate()
        && let Some(mut owned) = rti.slot().courier.lock_as_owner()
        && let Some(courier) = owned.value().as_deref_mut().filter(|it| it.serves(rti))
    {
        // SAFETY: the caller answers for its pointers.
        return guard(|| unsafe { rti.tell(courier.deliver(|| duration(seconds))?, has_more) });
    }
    // SAFETY: as above.
    unsafe { rti.evoke(seconds, has_more, |courier| courier.deliver_within(duration(seconds))) }
}

/// Delivers callbacks for `min_seconds`, and then until none is left or `max_seconds` have passed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_evoke_multiple_callbacks(
    rti: Rti,
    min_seconds: f64,
    max_seconds: f64,
    has_more: *mut bool,
) -> Status {
    let (min, max) = (duration(min_seconds), duration(max_seconds));
    let deliver = |courier: &mut Courier| {
        let (start, mut elapsed) = (Instant::now(), Duration::ZERO);
        while courier.deliver_within(min.saturating_sub(elapsed))? {
            elapsed = start.elapsed();
            if elapsed >= max.max(min) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    // SAFETY: the caller answers for its pointers.
    unsafe { rti.evoke(min_seconds, has_more, deliver) }
}

/// Waits for the next frame, and delivers every callback until then. When the run is over, it
/// returns PACER_RUN_ENDED. It makes the federate regulating and constrained, with a lookahead of
/// one step, so declare and register before the first call. A save or a restore is reported
/// complete when the handler returns, unless the handler has reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_next_frame(rti: Rti, frame: *mut Frame) -> Status {
    // SAFETY: the caller answers for its pointers.
    unsafe { pacer_next_frame_within(rti, f64::INFINITY, frame) }
}

/// As pacer_next_frame, but returns PACER_FRAME_PENDING when `seconds` pass without a callback, or
/// a signal ends the wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_next_frame_within(
    rti: Rti,
    seconds: f64,
    frame: *mut Frame,
) -> Status {
    let mut outcome = Status::OK;
    let status = guard(|| {
        checked!(; frame);
        if rti.is_immediate() {
            rti.require_outside_callbacks()?;
            let cause = "the frame loop needs PACER_EVOKED";
            return Err(Failure::new(Exception::UnsupportedCallbackModel, cause));
        }
        match rti.with_courier(|courier| courier.next_frame(duration(seconds)))? {
            Next::Frame(next) => frame.put(next),
            Next::Pending => outcome = Status::FRAME_PENDING,
            Next::Ended => outcome = Status::RUN_ENDED,
        }
        Ok(())
    });
    if status == Status::OK { outcome } else { status }
}
