//! The time master's logic. The caller supplies the clock and the federates' progress, and publishes
//! the schedule.

mod external;
mod horizon;
mod terms;

pub use terms::{Drive, Event, OnOverrun, Order, Progress, Settings};

use crate::overruns::{Late, Ledger, Overrun};
use crate::schedule::{Schedule, Tie};
use crate::units::Scale;

const MS: u64 = 1_000_000;
/// The first frame comes this long after the start, so that sleeping federates are awake for it.
const LEAD_NS: u64 = MS;
/// An excused standstill is called a freeze once it has lasted this long.
const PAUSE_NS: u64 = 20 * MS;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Starting,
    Running,
    Frozen,
    Ended,
}

/// The time master.
pub struct Master {
    settings: Settings,
    /// How far off a frame boundary a federate's own arithmetic may land.
    slack: u64,
    state: State,
    schedule: Schedule,
    /// The frame that the horizon is on.
    horizon: u64,
    /// The frames at which the operator has halted the clock, and at which the run ends.
    halt: u64,
    end: u64,
    /// The latest frame whose data has arrived, and when that was first seen.
    arrived: (u64, u64),
    present: u64,
    steps: u64,
    ledger: Ledger,
    /// Data for frames up to this one may take any time, and whether it is doing so now.
    excused: u64,
    is_paused: bool,
    /// The latest frame that a tick has released.
    ticked: u64,
    /// The reference clock minus the monotonic one, and when that was last read.
    reference: Option<(i64, u64)>,
    has_had_runners: bool,
    /// Whether [`Order::Stop`] was given.
    is_stopping: bool,
}

fn pace(scale: Scale) -> f64 {
    match scale {
        Scale::Real(factor) => 1.0 / factor,
        Scale::Unpaced => 0.0,
    }
}

impl Master {
    /// A master that waits for [`Order::Start`]. Times within `slack` of a frame count as that frame's.
    pub fn new(settings: Settings, slack: u64) -> Self {
        let (schedule, ledger) = Default::default();
        let mut master = Self {
            settings,
            slack,
            state: State::Idle,
            schedule,
            horizon: 0,
            halt: u64::MAX,
            end: u64::MAX,
            arrived: (0, 0),
            present: 0,
            steps: 0,
            ledger,
            excused: 0,
            is_paused: false,
            ticked: 0,
            reference: None,
            has_had_runners: false,
            is_stopping: false,
        };
        master.end = settings.end.map_or(u64::MAX, |end| master.frame_at(end));
        master
    }

    /// What to publish.
    pub fn schedule(&self) -> Schedule {
        let is_observed = self.settings.drive == Drive::Federate;
        let limit = match self.settings.drive {
            Drive::Ticks => self.ticked.clamp(self.horizon, self.limit()),
            _ => self.limit(),
        };
        let [horizon, limit] =
            [self.horizon, limit].map(|frame| self.time_of(frame).saturating_add(self.slack));
        Schedule {
            is_observed,
            horizon,
            limit,
            present: self.time_of(self.present),
            ..self.schedule
        }
    }

    /// How many steps are complete.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    fn limit(&self) -> u64 {
        if self.is_paused { self.horizon } else { self.halt.min(self.end).max(self.horizon) }
    }

    /// Whether grants wait for their deadlines.
    fn is_pacing(&self) -> bool {
        self.schedule.tie.is_paced() && self.settings.drive != Drive::Federate
    }

    fn time_of(&self, frame: u64) -> u64 {
        self.settings.step.frame_ns(frame)
    }

    /// The latest frame at or before `time`.
    fn frame_at(&self, time: u64) -> u64 {
        self.settings.step.frames_in(time.saturating_add(self.slack))
    }

    /// The latest frame that needs no more of a runner's data. One with a longer step has all of
    /// that step for its work, while the frames in between go on.
    fn arrival(&self, runner: &Progress) -> Option<u64> {
        let before_due = runner.next_due()?.saturating_sub(3 * self.slack + 2);
        Some(self.frame_at(before_due.max(runner.wanted?)))
    }

    fn deadline(&self, frame: u64) -> u64 {
        self.schedule.tie_for(self.time_of(frame)).instant(self.time_of(frame))
    }

    /// Ties the horizon to the instant `wall0`. Times up to there keep their deadlines.
    fn rebase(&mut self, wall0: u64) {
        let t0 = self.time_of(self.horizon).saturating_add(self.slack);
        if t0 > self.schedule.tie.t0 {
            self.schedule.earlier = self.schedule.tie;
        }
        let (pace, wall0) = (pace(self.settings.scale), self.aligned(wall0));
        self.schedule.tie =
            Tie { t0, wall0: wall0 + (self.slack as f64 * pace).ceil() as u64, pace };
    }

    /// Takes an order at the instant `now`.
    pub fn obey(&mut self, order: Order, now: u64) {
        let is_halted = self.horizon >= self.halt;
        match order {
            _ if self.state == State::Ended => {}
            Order::Start if self.state == State::Idle => self.state = State::Starting,
            Order::Start => {}
            Order::Freeze => self.halt = self.horizon,
            Order::Resume => self.halt = u64::MAX,
            Order::Step(frames) => self.halt = self.horizon.saturating_add(frames),
            Order::Scale(scale) => self.settings.scale = scale,
            Order::Stop => (self.end, self.is_stopping) = (self.horizon, true),
            Order::Excuse(true) => self.excused = u64::MAX,
            Order::Excuse(false) => self.excused = self.excused.min(self.horizon + 1),
            Order::Restart(era) => {
                (self.excused, self.is_paused) = (0, false);
                (self.state, self.ledger) = (State::Starting, Ledger::default());
                (self.schedule.is_started, self.schedule.era) = (false, era);
            }
        }
        if self.schedule.is_started
            && (matches!(order, Order::Scale(_)) || is_halted && self.horizon < self.halt)
        {
            self.rebase(now.max(self.deadline(self.horizon)));
        }
    }

    /// Takes a runner's report. Read the runners' progress before their reports.
    pub fn report(&mut self, late: Late) {
        let frame = self.frame_at(late.time);
        let is_on_frame = late.time <= self.time_of(frame).saturating_add(self.slack);
        self.ledger.report(frame + u64::from(!is_on_frame), late);
    }

    /// Takes the blame, as the runner `own`, if a tick that was `due` comes only `now`: nobody was
    /// granted the frame after the horizon meanwhile, so the data for the next cannot be in time.
    pub fn own_up(&mut self, own: u32, (due, now): (u64, u64), runners: &[Progress]) {
        let arrived = runners.iter().filter_map(|runner| self.arrival(runner)).min();
        let Some(frame) = arrived.filter(|&it| it > self.horizon).map(|it| it + 1) else { return };
        let is_held = self.state == State::Running
            && self.settings.drive == Drive::Clock
            && self.horizon < self.limit();
        if is_held && self.is_pacing() && (due..now).contains(&self.deadline(frame)) {
            self.report(Late {
                runner: own,
                time: self.time_of(frame),
                at: now,
                is_overworked: true,
            });
        }
    }

    /// Moves the horizon as far as the data allows. Returns when to call again.
    pub fn tick(&mut self, now: u64, runners: &[Progress], mut on_event: impl FnMut(Event)) -> u64 {
        if !self.schedule.is_started
            && self.state != State::Ended
            && !self.try_start(now, runners, &mut on_event)
        {
            return now + MS;
        }
        let arrived = runners.iter().filter_map(|runner| self.arrival(runner)).min();
        // Unpaced, nothing but the runners' work moves time, so it stands still when they are gone.
        self.has_had_runners |= !runners.is_empty();
        let is_idle = arrived.is_none() && self.has_had_runners && !self.is_pacing();
        let arrived = arrived.unwrap_or(if is_idle { self.present } else { u64::MAX });
        let progress = arrived.min(self.horizon).saturating_sub(self.arrived.0);
        if progress > 0 {
            self.arrived = (arrived.min(self.horizon), now);
        }
        self.settle_overruns(arrived, &mut on_event);
        self.pause_if_excused(now, arrived);
        self.open(now, arrived, progress);

        let is_through = |runner: &Progress| {
            runner
                .wanted
                .is_none_or(|wanted| wanted > self.time_of(self.horizon).saturating_add(self.slack))
                || self.frame_at(runner.granted) >= self.horizon
        };
        // From a restore until `Order::Restart`, no runner shows progress. That is not the run's end.
        let is_end_deferred =
            is_idle && !runners.is_empty() && self.horizon >= self.end && !self.is_stopping;
        let is_at_rest = self.horizon == self.limit()
            && !is_end_deferred
            && (!self.is_pacing() || now >= self.deadline(self.horizon))
            && runners.iter().all(is_through);
        let state = match self.state {
            _ if is_at_rest && self.horizon >= self.end => State::Ended,
            State::Ended => State::Ended,
            _ if is_at_rest || self.is_paused && now - self.arrived.1 > PAUSE_NS => State::Frozen,
            State::Frozen
                if self.horizon == self.limit()
                    && progress == 0
                    && self.present == self.horizon =>
            {
                State::Frozen
            }
            _ => State::Running,
        };
        let begun = match self.is_pacing() {
            true => self.settings.step.frames_in(self.schedule.tie.time_at(now)),
            false => u64::MAX,
        };
        let present = if is_at_rest && !is_idle {
            self.horizon
        } else {
            begun.min(arrived).min(self.horizon).max(self.present)
        };
        self.steps += present - std::mem::replace(&mut self.present, present);
        if std::mem::replace(&mut self.state, state) != state {
            on_event(match state {
                State::Ended => Event::Ended,
                State::Frozen => Event::Frozen,
                _ => Event::Running,
            });
        }
        self.next_tick(now, arrived)
    }

    fn try_start(
        &mut self,
        now: u64,
        runners: &[Progress],
        on_event: &mut impl FnMut(Event),
    ) -> bool {
        if self.state == State::Idle || runners.iter().any(|runner| runner.wanted.is_none()) {
            // After a restore the horizon is still the former one, which may have reached the end.
            if self.end == 0 || self.is_stopping && self.end <= self.horizon {
                self.state = State::Ended;
                on_event(Event::Ended);
            }
            return false;
        }
        let is_halted = self.horizon >= self.halt;
        let latest = runners.iter().map(|runner| runner.granted).max().unwrap_or_default();
        let frame =
            self.frame_at(runners.iter().filter_map(|runner| runner.wanted).fold(latest, u64::min));
        (self.horizon, self.present, self.arrived) = (frame, frame, (frame, now));
        self.ticked = frame;
        if is_halted {
            self.halt = frame;
        }
        let wall0 = if is_halted { now } else { self.aligned(now + LEAD_NS) };
        let tie = Tie { t0: self.time_of(frame), wall0, pace: pace(self.settings.scale) };
        self.schedule = Schedule { is_started: true, tie, earlier: tie, ..self.schedule };
        true
    }

    fn settle_overruns(&mut self, arrived: u64, on_event: &mut impl FnMut(Event)) {
        let Settings { drive, on_overrun, max_lag, .. } = self.settings;
        // A pacing federate asks for each time only once that has come.
        let allowed = if drive == Drive::Federate { self.step_wall_ns() as u64 } else { 0 };
        while let Some(overrun) = self.ledger.settle(arrived, |late| {
            let tie = Some(self.schedule.tie_for(late.time)).filter(|tie| tie.is_paced())?;
            late.at.checked_sub(tie.instant(late.time)).filter(|&late_ns| late_ns > allowed)
        }) {
            let is_excused = overrun.frame <= self.excused;
            if !is_excused {
                on_event(Event::Overrun(overrun));
            }
            match on_overrun {
                _ if is_excused => _ = self.slip(overrun),
                OnOverrun::Stop => self.end = self.horizon,
                OnOverrun::CatchUp if u128::from(overrun.late_ns) <= max_lag.as_nanos() => {}
                _ if self.slip(overrun) => on_event(Event::Slip(overrun.late_ns)),
                _ => {}
            }
        }
    }

    /// Gives up the time that `overrun` has lost. False if that was already done.
    fn slip(&mut self, overrun: Overrun) -> bool {
        if self.settings.drive == Drive::Ticks {
            return std::mem::replace(&mut self.ticked, self.horizon) > self.horizon;
        }
        // Frames before the last rebase were late by a schedule that has already moved.
        let is_new = self.time_of(overrun.frame) > self.schedule.tie.t0;
        if is_new {
            self.rebase(self.deadline(self.horizon).saturating_add(overrun.late_ns));
        }
        is_new
    }

    /// Halts while excused data is overdue. The frames that are open by then lose their deadlines.
    fn pause_if_excused(&mut self, now: u64, arrived: u64) {
        let is_overdue = arrived < self.horizon && now >= self.deadline(self.horizon);
        let is_paused = is_overdue && (self.is_paused || arrived < self.excused);
        if std::mem::replace(&mut self.is_paused, is_paused) != is_paused {
            self.rebase(now);
            self.schedule.earlier = Tie { wall0: now, pace: 0.0, ..self.schedule.tie };
        }
    }

    fn step_wall_ns(&self) -> f64 {
        self.settings.step.as_secs_f64() * 1e9 * self.schedule.tie.pace
    }
}
