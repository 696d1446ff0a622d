//! A federate's side of pacing: its deadlines, its real-time set-up and its measurements.

use crate::figures::{Count, ERA, GRANTED, SINCE, STEP, Sheet, Timed, WANTED};
use crate::realtime_check;
use crate::{FederatePlan, LogicalTime, Plan, Realtime, Scale};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::governor::{Governor, Rests};
use pacer_rt_clock::realtime;
use pacer_rt_clock::schedule::Schedule;
use pacer_rti_core::Stamp;
use pacer_shm_transport::{Notes, Port, Seats};
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;

/// With deadlines closer than this a thread hardly sleeps, which only the normal scheduler can bear.
pub const MIN_FIFO_PERIOD_NS: u64 = 200_000;

/// A federate that is not critical skips to the present once it is this much wall time, and one of
/// its steps, behind.
pub(crate) const MAX_LAG: Duration = Duration::from_millis(250);

/// The last time that the wall clock held back.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    /// None while the clock is halted before that time.
    pub deadline: Option<u64>,
    /// Whether the time master has yet to open it.
    pub is_closed: bool,
}

pub(crate) struct Pacing {
    pub plan: Arc<Plan>,
    pub own: FederatePlan,
    seats: Seats,
    seat: u8,
    notes: Notes,
    schedule: Schedule,
    version: u64,
    era: u64,
    /// Its time, and the last that it wanted, in nanoseconds since the first frame.
    time: u64,
    wanted: (Stamp, u64),
    /// When it last asked, and when it was last granted.
    requested_at: u64,
    granted_at: Option<u64>,
    pub held: Option<Held>,
    is_prepared: bool,
    governor: Option<Governor>,
}

impl Pacing {
    pub fn new(plan: Arc<Plan>, own: FederatePlan, port: &Port) -> Self {
        realtime_check::probe_permission(&plan, &own, Sheet(port.notes().words()));
        Self {
            plan,
            own,
            seats: port.seats().clone(),
            seat: port.address().seat,
            notes: port.notes(),
            schedule: Schedule::default(),
            version: 0,
            era: 0,
            time: 0,
            wanted: (Stamp::NEVER, u64::MAX),
            requested_at: 0,
            granted_at: None,
            held: None,
            is_prepared: false,
            governor: None,
        }
    }

    pub fn era(&self) -> u64 {
        self.era
    }

    fn sheet(&self) -> Sheet<'_> {
        Sheet(self.notes.words())
    }

    fn publish(&self, index: usize, value: u64) {
        self.seats.board(self.seat)[index].store(value, Release);
    }

    fn elapsed_ns(&self, time: Stamp) -> u64 {
        let timebase = &self.plan.timebase;
        if time == self.wanted.0 {
            self.wanted.1
        } else {
            timebase.elapsed_ns(timebase.time_type().time(time))
        }
    }

    /// The schedule, if the clock has started since the last restore.
    #[inline]
    fn schedule(&mut self) -> Option<&Schedule> {
        if Schedule::version(self.seats.common_board()) != self.version {
            (self.schedule, self.version) = Schedule::read(self.seats.common_board());
        }
        Some(&self.schedule).filter(|schedule| schedule.is_started && schedule.era == self.era)
    }

    /// The deadline of `time`, unless the clock is halted before it or is unpaced.
    fn paced_deadline(&mut self, time: u64) -> Option<u64> {
        let tie = self.schedule().filter(|schedule| time <= schedule.limit)?.tie_for(time);
        tie.is_paced().then(|| tie.instant(time))
    }

    /// Whether this federate has deadlines to meet.
    #[inline]
    pub fn is_paced(&self) -> bool {
        self.granted_at.is_some() && self.schedule.tie.is_paced()
    }

    /// Whether the rig's clock has started and follows the wall clock.
    pub fn is_rig_paced(&mut self) -> bool {
        self.schedule().is_some_and(|schedule| schedule.tie.is_paced())
    }

    /// The time of this federate's latest frame that has begun, if it is not critical and `time` is
    /// more than [`MAX_LAG`] and one step behind the present.
    pub fn get_skip_target(&mut self, time: Stamp) -> Option<Stamp> {
        if self.own.is_critical {
            return None;
        }
        let Schedule { present, tie, .. } = *self.schedule()?;
        let lag_ns =
            present.checked_sub(self.elapsed_ns(time))?.checked_sub(self.own.step.frame_ns(1))?;
        if lag_ns as f64 * tie.pace <= MAX_LAG.as_nanos() as f64 {
            return None;
        }
        // The grant at the end of the run starts no frame.
        let present =
            present.min(self.plan.end_ns.map_or(u64::MAX, |end_ns| end_ns.saturating_sub(1)));
        let (timebase, step) = (&self.plan.timebase, self.own.step);
        timebase.time_type().stamp(timebase.frame_time(step, step.frames_in(present))).ok()
    }

    /// The logical time of its last grant, in nanoseconds since the first frame.
    pub fn time_ns(&self) -> u64 {
        self.time
    }

    /// The wall time between its frames.
    pub fn period_ns(&self) -> u64 {
        (self.own.step.frame_ns(1) as f64 * self.schedule.tie.pace) as u64
    }

    pub fn rests(&self) -> Option<Rests> {
        self.governor.as_ref().map(Governor::rests)
    }

    /// Sets the calling thread up for real time, as far as that is allowed. The manager has already
    /// told the user what is not.
    pub fn prepare(&mut self) {
        if std::mem::replace(&mut self.is_prepared, true) {
            return;
        }
        _ = realtime::tighten_timer_slack();
        _ = self.own.cpu.map(realtime::pin);
        let Scale::Real(scale) = self.plan.scale else { return };
        if let Some(priority) = self.own.priority.filter(|_| self.plan.realtime != Realtime::Off) {
            if self.own.step.frame_ns(1) as f64 / scale >= MIN_FIFO_PERIOD_NS as f64 {
                self.governor = Governor::start(priority).ok();
            }
            let is_locked = realtime::lock_memory().is_ok();
            realtime_check::record_result(self.sheet(), is_locked && self.governor.is_some());
            self.sheet().set(Count::IsFifo, self.governor.is_some().into());
        }
    }

    /// The latest frame that has begun.
    pub fn present(&self) -> LogicalTime {
        let (schedule, _) = Schedule::read(self.seats.common_board());
        self.plan.timebase.frame_time(self.plan.step, self.plan.step.frames_in(schedule.present))
    }

    pub fn is_near(&mut self, time: Stamp) -> bool {
        let time = self.elapsed_ns(time);
        self.schedule().is_some_and(|schedule| time <= schedule.horizon)
    }

    fn want(&mut self, time: Stamp) -> u64 {
        self.wanted = (time, self.elapsed_ns(time));
        self.publish(WANTED, self.wanted.1.saturating_add(1));
        self.wanted.1
    }

    pub fn is_due(&mut self, time: Stamp) -> bool {
        let time = if time == self.wanted.0 { self.wanted.1 } else { self.want(time) };
        let is_closed = self.schedule().is_none_or(|schedule| time > schedule.horizon);
        let deadline = self.paced_deadline(time).filter(|_| !self.schedule.is_observed);
        let is_due = !is_closed && deadline.is_none_or(|deadline| now_ns() >= deadline);
        self.held = (!is_due).then_some(Held { deadline, is_closed });
        is_due
    }

    pub fn requested(&mut self, stamp: Stamp) {
        self.prepare();
        let (now, time) = (now_ns(), self.elapsed_ns(stamp));
        let deadline = self.paced_deadline(time).filter(|_| time > self.time);
        let sheet = self.sheet();
        if let Some(compute) = self.granted_at.map(|granted_at| now - granted_at) {
            sheet.histogram(Timed::Compute).record(compute);
            if let Some(deadline) = deadline {
                sheet.histogram(Timed::Margin).record(deadline.saturating_sub(now));
                if now > deadline {
                    let allowed =
                        deadline.saturating_sub(self.schedule.tie_for(time).instant(self.time));
                    sheet.report_late(time, now, compute > allowed);
                }
            }
        }
        self.requested_at = now;
        self.publish(SINCE, now);
        self.want(stamp);
    }

    pub fn granted(&mut self, stamp: Stamp) {
        let (now, time) = (now_ns(), self.elapsed_ns(stamp));
        if time > self.time {
            if let Some(deadline) = self.paced_deadline(time) {
                self.sheet().histogram(Timed::Lateness).record(now.saturating_sub(deadline));
            }
            self.sheet().histogram(Timed::Wait).record(now - self.requested_at);
            self.sheet().bump(Count::Grants);
        }
        (self.time, self.granted_at, self.held) = (time, Some(now), None);
        self.publish(GRANTED, time);
        self.publish(SINCE, now);
    }

    /// Tells the manager that this federate knows of the run's end, and will resign by itself.
    pub fn finish(&self) {
        self.sheet().set(Count::IsFinishing, 1);
    }

    pub fn placed(&mut self, stamp: Stamp, era: u64) {
        (self.time, self.era, self.granted_at) = (self.elapsed_ns(stamp), era, None);
        self.wanted = (Stamp::NEVER, u64::MAX);
        self.publish(STEP, self.own.step.frame_ns(1));
        for (index, value) in [(WANTED, 0), (GRANTED, self.time), (SINCE, now_ns()), (ERA, era)] {
            self.publish(index, value);
        }
    }
}
