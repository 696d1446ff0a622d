//! The time master, with model federates on a virtual clock.

use pacer_rt_clock::master::{Drive, Event, Master, OnOverrun, Order, Progress, Settings};
use pacer_rt_clock::overruns::Late;
use pacer_rt_clock::units::{Period, Scale};
use std::collections::BTreeMap;
use std::time::Duration;

const MS: u64 = 1_000_000;
const S: u64 = 1000 * MS;

/// A time-stepped federate with a lookahead of one step.
struct Runner {
    step: Period,
    work: u64,
    /// Frames whose work takes another time.
    exceptions: BTreeMap<u64, u64>,
    /// The frame that it has asked for or works on, and until when it works.
    frame: u64,
    busy_until: Option<u64>,
    /// The instant of each grant.
    grants: Vec<u64>,
}

impl Runner {
    fn time(&self, ahead: u64) -> u64 {
        self.step.frame_ns(self.frame + ahead)
    }

    fn progress(&self) -> Progress {
        let granted = self.frame.saturating_sub(self.busy_until.is_none().into());
        let (granted, step) = (self.step.frame_ns(granted), self.step.frame_ns(1));
        Progress { wanted: Some(self.time(0)), granted, step }
    }
}

struct Rig {
    master: Master,
    runners: Vec<Runner>,
    now: u64,
    next_tick: u64,
    events: Vec<Event>,
}

fn settings(step: &str) -> Settings {
    Settings {
        step: step.parse().unwrap(),
        scale: Scale::Real(1.0),
        on_overrun: OnOverrun::CatchUp,
        max_lag: Duration::from_millis(100),
        end: None,
        drive: Drive::Clock,
    }
}

impl Rig {
    /// Each runner has a step, and a time that its work takes.
    fn new(settings: Settings, runners: &[(&str, u64)]) -> Self {
        let runner = |&(step, work): &(&str, u64)| {
            let (exceptions, frame, busy_until, grants) = Default::default();
            Runner { step: step.parse().unwrap(), work, exceptions, frame, busy_until, grants }
        };
        let (master, runners) = (Master::new(settings, 1000), runners.iter().map(runner).collect());
        let mut rig = Self { master, runners, now: 5 * S, next_tick: 0, events: Vec::new() };
        rig.order(Order::Start);
        rig
    }

    fn order(&mut self, order: Order) {
        self.master.obey(order, self.now);
        self.next_tick = self.now;
    }

    /// When a runner next acts, as far as is known now.
    fn due(&self, runner: &Runner) -> Option<u64> {
        let (schedule, time) = (self.master.schedule(), runner.time(0));
        let is_safe = self.runners.iter().all(|other| other.time(1) > time);
        let is_open = schedule.is_started && time <= schedule.horizon && is_safe;
        let tie = schedule.tie_for(time);
        let deadline = if tie.is_paced() && !schedule.is_observed { tie.instant(time) } else { 0 };
        runner.busy_until.or(is_open.then_some(deadline))
    }

    fn act(&mut self, index: usize) {
        let (runner, schedule) = (&mut self.runners[index], self.master.schedule());
        let work = runner.exceptions.get(&runner.frame).copied().unwrap_or(runner.work);
        if runner.busy_until.take().is_none() {
            runner.grants.push(self.now);
            runner.busy_until = Some(self.now + work);
            return;
        }
        runner.frame += 1;
        let (time, tie) = (runner.time(0), schedule.tie_for(runner.time(0)));
        if tie.is_paced() && time <= schedule.limit && self.now > tie.instant(time) {
            let (at, is_overworked) = (self.now, work > runner.step.frame_ns(1));
            self.master.report(Late { runner: index as u32, time, at, is_overworked });
        }
    }

    fn run(&mut self, span: u64) {
        let end = self.now + span;
        loop {
            let dues = self.runners.iter().enumerate();
            let first = dues.filter_map(|(index, runner)| Some((self.due(runner)?, index))).min();
            let first = first.filter(|first| first.0 <= self.next_tick);
            self.now = first.map_or(self.next_tick, |first| first.0).clamp(self.now, end);
            match first {
                _ if self.now == end => return,
                Some((_, index)) => self.act(index),
                None => {
                    let progress = Vec::from_iter(self.runners.iter().map(Runner::progress));
                    self.next_tick =
                        self.master.tick(self.now, &progress, |event| self.events.push(event));
                }
            }
        }
    }

    fn grants(&self) -> &[u64] {
        &self.runners[0].grants
    }

    /// The frame and the culprit of each.
    fn overruns(&self) -> Vec<(u64, u32)> {
        let overrun = |event: &Event| match event {
            Event::Overrun(overrun) => Some((overrun.frame, overrun.culprit)),
            _ => None,
        };
        self.events.iter().filter_map(overrun).collect()
    }

    fn slips(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Slip(_))).count()
    }

    fn shortest_gap(&self) -> u64 {
        self.grants().windows(2).map(|pair| pair[1] - pair[0]).min().unwrap()
    }
}

#[test]
fn a_hundred_thousand_frames_end_on_the_formulas_instant() {
    for (step, scale) in [("1ms", 1.0), ("120Hz", 1.0), ("1ms", 10.0), ("10ms", 1000.0)] {
        let period: Period = step.parse().unwrap();
        let (end, wall) = (period.frame_ns(100_000), period.frame_ns(100_000) as f64 / scale);
        let settings = Settings { end: Some(end), scale: Scale::Real(scale), ..settings(step) };
        let mut rig = Rig::new(settings, &[(step, 1000)]);
        rig.run(wall as u64 + S);
        assert_eq!((rig.master.steps(), rig.grants().len()), (100_000, 100_001));
        assert!((rig.grants()[100_000] - rig.grants()[0]).abs_diff(wall as u64) <= 1);
        assert_eq!(rig.events, [Event::Running, Event::Ended], "{step} at {scale}");
    }
}

#[test]
fn each_rate_keeps_its_own_deadlines_while_a_slower_one_works() {
    let mut rig =
        Rig::new(settings("1ms"), &[("1kHz", MS / 2), ("120Hz", 5 * MS), ("60Hz", 12 * MS)]);
    rig.run(10 * S);
    let start = rig.grants()[0];
    for runner in &rig.runners {
        assert!(runner.grants.len() as u64 >= runner.step.frames_in(9 * S));
        for (frame, grant) in (0..).zip(&runner.grants) {
            assert_eq!(
                grant - start,
                runner.step.frame_ns(frame),
                "frame {frame} at {}",
                runner.step
            );
        }
    }
    assert_eq!(rig.overruns(), []);
}

#[test]
fn no_burst_follows_a_freeze() {
    let mut rig = Rig::new(settings("10ms"), &[("10ms", MS)]);
    rig.run(S);
    rig.order(Order::Freeze);
    rig.run(10 * S);
    let (frozen, resumed_at) = (rig.grants().len(), rig.now);
    assert!(frozen <= 102);
    rig.order(Order::Resume);
    rig.run(S);
    assert_eq!((rig.grants()[frozen] - resumed_at, rig.shortest_gap()), (10 * MS, 10 * MS));
    assert_eq!(rig.events, [Event::Running, Event::Frozen, Event::Running]);
}

#[test]
fn a_restore_in_a_freeze_stays_frozen_and_no_burst_follows() {
    let mut rig = Rig::new(settings("10ms"), &[("10ms", MS)]);
    rig.run(S);
    rig.order(Order::Freeze);
    rig.run(S);
    (rig.runners[0].frame, rig.runners[0].grants) = (21, Vec::new());
    rig.order(Order::Restart(1));
    rig.run(10 * S);
    assert_eq!(rig.master.schedule().present, 200 * MS);
    assert!(!rig.events[1..].contains(&Event::Running));
    let resumed_at = rig.now;
    rig.order(Order::Resume);
    rig.run(S);
    assert_eq!((rig.grants()[0] - resumed_at, rig.shortest_gap()), (10 * MS, 10 * MS));
}

#[test]
fn a_step_order_runs_exactly_that_many_frames() {
    for scale in [Scale::Real(1.0), Scale::Real(100.0), Scale::Unpaced] {
        let mut rig = Rig::new(Settings { scale, ..settings("1ms") }, &[("1ms", 5000)]);
        rig.run(20 * MS);
        rig.order(Order::Freeze);
        rig.run(S);
        let before = (rig.master.steps(), rig.grants().len());
        rig.order(Order::Step(7));
        rig.run(S);
        assert_eq!((rig.master.steps(), rig.grants().len()), (before.0 + 7, before.1 + 7));
        assert_eq!(rig.events.last(), Some(&Event::Frozen));
    }
}

#[test]
fn a_new_scale_holds_from_a_frame_boundary() {
    let mut rig = Rig::new(settings("10ms"), &[("10ms", MS)]);
    rig.run(S);
    rig.order(Order::Scale(Scale::Real(2.0)));
    rig.run(S);
    let mut gaps = Vec::from_iter(rig.grants().windows(2).map(|pair| pair[1] - pair[0]));
    gaps.dedup();
    assert_eq!(gaps, [10 * MS, 5 * MS]);
}

fn stumbling(on_overrun: OnOverrun, work: u64) -> Rig {
    let mut rig = Rig::new(Settings { on_overrun, ..settings("10ms") }, &[("10ms", MS); 2]);
    rig.runners[1].exceptions.insert(5, work);
    rig.run(2 * S);
    rig
}

#[test]
fn catching_up_returns_to_the_schedule_and_blames_the_first_cause() {
    let rig = stumbling(OnOverrun::CatchUp, 35 * MS);
    assert_eq!((rig.overruns(), rig.slips()), (vec![(6, 1), (7, 1), (8, 1)], 0));
    assert_eq!(rig.grants()[100] - rig.grants()[0], S);
}

#[test]
fn a_slip_moves_the_schedule_once_and_the_overrun_still_counts() {
    for (on_overrun, work) in [(OnOverrun::Slip, 35 * MS), (OnOverrun::CatchUp, 500 * MS)] {
        let rig = stumbling(on_overrun, work);
        assert_eq!((rig.overruns(), rig.slips()), (vec![(6, 1)], 1));
        assert_eq!(rig.grants()[100] - rig.grants()[0], S + work - 10 * MS);
    }
}

#[test]
fn an_overrun_can_end_the_run() {
    let rig = stumbling(OnOverrun::Stop, 35 * MS);
    assert_eq!((rig.master.steps(), rig.events.last()), (6, Some(&Event::Ended)));
}

#[test]
fn an_excused_standstill_is_a_freeze() {
    let mut rig =
        Rig::new(Settings { on_overrun: OnOverrun::Stop, ..settings("1ms") }, &[("1ms", 1000)]);
    rig.runners[0].exceptions.insert(20, 10 * S);
    rig.order(Order::Excuse(true));
    rig.run(S);
    rig.order(Order::Excuse(false));
    rig.run(10 * S);
    assert_eq!(rig.events, [Event::Running, Event::Frozen, Event::Running]);
    assert!(rig.grants().len() > 900 && rig.shortest_gap() == MS);
}

#[test]
fn frames_are_on_the_references_grid_and_follow_its_drift_but_not_its_jumps() {
    let mut rig = Rig::new(settings("10ms"), &[("10ms", MS)]);
    let mut offset = 1_600_000_000 * S as i64 + 1_234_567;
    for reading in 0..200 {
        // 100 parts per million fast, and set back by an hour on the way.
        offset += 10_000 - if reading == 100 { 3600 * S as i64 } else { 0 };
        rig.master.steer(rig.now, offset);
        rig.run(100 * MS);
        let shown = rig.grants().last().unwrap().saturating_add_signed(offset);
        assert!(shown % (10 * MS) <= 10_000, "{shown} at reading {reading}");
    }
    assert_eq!((rig.grants().len(), rig.overruns()), (2000, vec![]));
}

#[test]
fn each_tick_releases_one_frame_unless_the_clock_is_halted() {
    let mut rig = Rig::new(Settings { drive: Drive::Ticks, ..settings("10ms") }, &[("10ms", MS)]);
    let tick = |rig: &mut Rig, gap| {
        rig.run(gap);
        let (before, at) = (rig.grants().len(), rig.now);
        rig.master.pulse(1, at);
        rig.run(MS / 5);
        rig.grants().len() - before
    };
    assert_eq!([10 * MS, 3 * MS, S, 10 * MS].map(|gap| tick(&mut rig, gap)), [1; 4]);
    rig.order(Order::Freeze);
    assert_eq!([10 * MS; 3].map(|gap| tick(&mut rig, gap)), [0; 3]);
    rig.order(Order::Resume);
    assert_eq!(tick(&mut rig, S), 1);
    assert_eq!((rig.master.steps(), rig.overruns()), (5, vec![]));
}

#[test]
fn an_observed_rig_goes_at_its_own_pace() {
    for work in [2 * MS, 10 * MS] {
        let settings = Settings { drive: Drive::Federate, end: Some(S), ..settings("10ms") };
        let mut rig = Rig::new(settings, &[("10ms", work)]);
        rig.run(101 * work + 5 * MS);
        assert_eq!((rig.master.steps(), &*rig.events), (100, &[Event::Running, Event::Ended][..]));
    }
}

#[test]
fn an_unpaced_rig_counts_no_steps_after_its_runners_have_gone() {
    let settings = Settings { scale: Scale::Unpaced, end: Some(1000 * S), ..settings("1ms") };
    let mut rig = Rig::new(settings, &[("1ms", 10_000)]);
    rig.run(100 * MS);
    let steps = rig.master.steps();
    rig.runners.clear();
    rig.run(S);
    rig.order(Order::Stop);
    rig.run(S);
    assert!(steps > 5000);
    assert_eq!((rig.master.steps(), rig.events.last()), (steps, Some(&Event::Ended)));
}

#[test]
fn an_unpaced_run_does_not_end_between_a_restore_and_its_restart() {
    for (order, has_ended) in [(Order::Restart(1), false), (Order::Stop, true)] {
        let settings = Settings { scale: Scale::Unpaced, end: Some(5 * MS), ..settings("1ms") };
        let (mut master, mut events) = (Master::new(settings, 1000), Vec::new());
        let advancing = [Progress { wanted: Some(2 * MS), granted: MS, step: MS }];
        master.obey(Order::Start, S);
        master.tick(S, &advancing, |event| events.push(event));
        // A restored runner shows no progress until the master has the new era.
        master.tick(S + MS, &[Progress::default()], |event| events.push(event));
        assert!(!events.contains(&Event::Ended), "{events:?}");
        master.obey(order, S + 2 * MS);
        master.tick(S + 2 * MS, &[Progress::default()], |event| events.push(event));
        assert_eq!(events.contains(&Event::Ended), has_ended, "{events:?}");
    }
}
