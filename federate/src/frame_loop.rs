//! The time management of a time-stepped federate.

mod saves;

use crate::{
    Callback, Error, Exception, Federate, LogicalTime, Period, Phase, Result, Services, Timebase,
};
use pacer_rti_core::Medium;
use saves::Instruction;
use std::time::Duration;

/// One frame of a [`FrameLoop`]. All data stamped up to its `time` has been delivered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// Counts from 0, at the rig's start. A federate that is not critical skips frames when it is
    /// too far behind.
    pub number: u64,
    /// The federate's logical time.
    pub time: LogicalTime,
    /// The next frame's time: the stamp for what this frame sends.
    pub next_time: LogicalTime,
    /// The seconds of logical time since frame 0.
    pub elapsed_s: f64,
    /// The seconds of logical time per frame.
    pub step_s: f64,
}

/// What a wait for the next frame has brought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// The next frame.
    Frame(Frame),
    /// Nothing yet: no callback came within the timeout, or a signal ended the wait.
    Pending,
    /// The run is over.
    Ended,
}

/// Takes a federate through its frames: it regulates and is constrained, with a lookahead of one step.
///
/// Declare and register before the first call of [`next`](Self::next). In a rig, frame 0 comes only
/// when every critical federate has got that far, so nobody misses its data. A restore is
/// refused, by the federate's name, unless it has called [`declare_stateless`](Self::declare_stateless)
/// or [`declare_save_handler`](Self::declare_save_handler), or its handler reports its part of a save.
pub struct FrameLoop {
    timebase: Timebase,
    step: Period,
    end_ns: u64,
    has_enabled: bool,
    /// Whether a save covers all state of the federate.
    is_restorable: bool,
    /// What the federation has been told of `is_restorable`. It assumes true.
    is_restore_verified: bool,
    /// The last frame that was granted.
    current: Option<u64>,
}

impl FrameLoop {
    /// A loop with the step that the rig file gives this federate.
    pub fn new(federate: &mut Services) -> Result<Self> {
        let step = federate.medium().pacing.as_ref().map(|pacing| pacing.own.step);
        let cause = "this federation is not a rig, so the frame loop must be given its step";
        step.map(|step| Self::with_step(federate, step))
            .ok_or_else(|| Error::new(Exception::RTIinternalError, cause))
    }

    /// A loop with a step of its own. Outside a rig it is unpaced and never ends, and a unit of
    /// time is a microsecond for integers and a second for floats.
    pub fn with_step(federate: &mut Services, step: Period) -> Self {
        let mut timebase = Timebase::new(federate.time_type(), None, Duration::ZERO);
        let mut end_ns = u64::MAX;
        if let Some(pacing) = &mut federate.medium_mut().pacing {
            let plan = &pacing.plan;
            let last = |end_ns| {
                plan.step
                    .frame_ns(plan.step.frames_in(end_ns))
                    .saturating_sub(plan.timebase.slack_ns(plan.step))
            };
            (timebase, end_ns) = (plan.timebase, plan.end_ns.map_or(u64::MAX, last));
            pacing.own.step = step;
        }
        Self {
            timebase,
            step,
            end_ns,
            has_enabled: false,
            is_restorable: false,
            is_restore_verified: true,
            current: None,
        }
    }

    /// Waits for the next frame, and gives `handler` every callback until then. None when the run is over.
    pub fn next(
        &mut self,
        federate: &mut Federate,
        mut handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<Option<Frame>> {
        loop {
            match self.next_within(federate, Duration::MAX, &mut handler)? {
                Next::Frame(frame) => return Ok(Some(frame)),
                Next::Pending => {}
                Next::Ended => return Ok(None),
            }
        }
    }

    /// As [`next`](Self::next), but gives up when `timeout` passes without a callback.
    pub fn next_within(
        &mut self,
        federate: &mut Federate,
        timeout: Duration,
        mut handler: impl FnMut(&mut Services, Callback<'_>),
    ) -> Result<Next> {
        loop {
            if self.poll(federate)? {
                return Ok(Next::Ended);
            }
            let mut frame = Ok(None);
            let has_come = federate.evoke_callback(timeout, |services, callback| {
                frame = self.observe(services, callback, &mut handler)
            })?;
            match frame? {
                Some(frame) => return Ok(Next::Frame(frame)),
                None if has_come => {}
                None => return Ok(Next::Pending),
            }
        }
    }

    /// For those who evoke callbacks themselves: call this before each. It asks for the next frame
    /// if that is due, and returns true when the run is over.
    pub fn poll(&mut self, federate: &mut Services) -> Result<bool> {
        if federate.phase() >= Some(Phase::PostProcessing) && self.is_over(federate) {
            federate.medium().pacing.iter().for_each(|pacing| pacing.finish());
            return Ok(true);
        }
        if federate.is_time_advancing()
            || federate.is_saving_or_restoring()
            || !federate.is_joined()
        {
            return Ok(false);
        }
        let requested = self.announce_restorability(federate).and_then(|()| {
            if std::mem::replace(&mut self.has_enabled, true) {
                self.request(federate)
            } else {
                self.enable(federate)
            }
        });
        // If the federation has ended, a callback is about to say why.
        requested.or_else(|error| if federate.is_joined() { Err(error) } else { Ok(()) })?;
        Ok(false)
    }

    /// A federate that is behind still gets the frames that the others had.
    fn is_over(&self, federate: &mut Services) -> bool {
        let next = federate.time_type().stamp(self.time_of(self.next_number(federate)));
        federate.phase() == Some(Phase::Resign)
            || !federate.is_joined()
            || !next.is_ok_and(|next| federate.medium_mut().is_near(next))
    }

    fn enable(&mut self, federate: &mut Services) -> Result<()> {
        // Before it regulates, so that nobody waits for this.
        federate.medium_mut().pacing.iter_mut().for_each(|pacing| pacing.prepare());
        let (regulates, is_constrained) =
            (federate.is_time_regulating(), federate.is_time_constrained());
        if !regulates {
            federate.enable_time_regulation(self.timebase.lookahead(self.step))?;
        }
        if !is_constrained {
            federate.enable_time_constrained()?;
        }
        if regulates && is_constrained { self.request(federate) } else { Ok(()) }
    }

    fn time_of(&self, number: u64) -> LogicalTime {
        self.timebase.frame_time(self.step, number)
    }

    fn next_number(&self, federate: &Services) -> u64 {
        self.current.map_or_else(
            || self.timebase.first_frame_from(self.step, federate.logical_time()),
            |current| current + 1,
        )
    }

    fn request(&mut self, federate: &mut Services) -> Result<()> {
        if federate.medium().pacing.as_ref().is_some_and(|pacing| !pacing.own.is_critical) {
            self.skip_late_frames(federate)?;
        }
        federate.time_advance_request(self.time_of(self.next_number(federate)))
    }

    /// If it is too far behind, makes the latest frame that has begun the next one.
    #[inline(never)]
    fn skip_late_frames(&mut self, federate: &mut Services) -> Result<()> {
        let (next_number, time_type) = (self.next_number(federate), federate.time_type());
        let next_time = time_type.stamp(self.time_of(next_number))?;
        let Some(present) = federate.medium_mut().get_skip_target(next_time) else { return Ok(()) };
        let number = self.timebase.first_frame_from(self.step, time_type.time(present));
        if number > next_number {
            federate.skip_replaced_updates(present)?;
            federate.medium().count_skipped_frames(number - next_number);
            self.current = Some(number - 1);
        }
        Ok(())
    }

    /// For those who evoke callbacks themselves: give each to this, which passes it on to `handler`.
    /// Returns the frame, if that was its grant.
    pub fn observe(
        &mut self,
        federate: &mut Services,
        callback: Callback<'_>,
        handler: impl FnOnce(&mut Services, Callback<'_>),
    ) -> Result<Option<Frame>> {
        let granted = match callback {
            Callback::TimeAdvanceGrant(time) => Some(time),
            Callback::FederationRestored => {
                (self.current, self.has_enabled) = (None, federate.is_time_constrained());
                None
            }
            _ => None,
        };
        let number = granted.map(|_| self.next_number(federate));
        let instruction = Instruction::from_callback(&callback);
        handler(federate, callback);
        if federate.is_saving_or_restoring() && federate.is_joined() {
            self.report_outcome(federate, instruction)?;
        }
        let Some((time, number)) = granted.zip(number) else { return Ok(None) };
        self.current = Some(number);
        // The grant at the end of the run completes the last frame, and starts none.
        let elapsed_ns = self.step.frame_ns(number);
        let (elapsed_s, step_s) = (elapsed_ns as f64 / 1e9, self.step.as_secs_f64());
        Ok((elapsed_ns < self.end_ns).then(|| Frame {
            number,
            time,
            next_time: self.time_of(number + 1),
            elapsed_s,
            step_s,
        }))
    }
}
