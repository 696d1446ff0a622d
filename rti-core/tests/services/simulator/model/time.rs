//! Time management, straight from its definitions.

use super::{Member, Model, SEATS};
use pacer_rti_core::{LogicalTime, LogicalTimeInterval, Stamp, TimeType};

/// Times are ranks, so that "strictly after" is "plus one" for both types.
#[derive(Clone, Copy)]
pub struct Scale(pub TimeType);

impl Scale {
    /// `time` plus a number of units, which for floats are tenths, so that sums are rounded.
    pub fn add(self, time: u64, units: u64) -> u64 {
        match self.0 {
            TimeType::Integer64 => time + units,
            TimeType::Float64 => (f64::from_bits(time) + units as f64 / 10.0).to_bits(),
        }
    }

    fn floor(self, time: u64, lookahead: u64, is_available: bool) -> u64 {
        if lookahead > 0 { self.add(time, lookahead) } else { beyond(time, is_available) }
    }

    pub fn time(self, rank: u64) -> LogicalTime {
        self.0.time(Stamp(rank))
    }

    pub fn rank(self, time: LogicalTime) -> u64 {
        self.0.stamp(time).unwrap().0
    }

    pub fn interval(self, units: u64) -> LogicalTimeInterval {
        match self.time(self.add(0, units)) {
            LogicalTime::Integer64(value) => value.into(),
            LogicalTime::Float64(value) => value.into(),
        }
    }
}

fn beyond(time: u64, is_available: bool) -> u64 {
    time + u64::from(!is_available)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Off,
    Pending,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Step,
    NextMessage,
    Flush,
    /// A request for the next message that a removal without a stamp may have ended.
    Woken,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub kind: Kind,
    pub target: u64,
    pub is_available: bool,
}

impl Member {
    pub fn is_waiting(&self) -> bool {
        self.request.is_some()
            || self.regulation == Mode::Pending
            || self.constraint == Mode::Pending
    }

    /// The time of its next grant, if nothing else comes.
    fn wakes_at(&self, request: Request) -> u64 {
        let next = self.queue().map(|letter| letter.1).min().filter(|_| request.kind != Kind::Step);
        next.map_or(request.target, |next| next.min(request.target))
    }
}

impl Model {
    /// The lowest stamp that `who` may send now.
    pub fn floor(&self, who: usize) -> u64 {
        self.bound(who, self.member(who).request.map_or(0, |request| request.target))
    }

    /// What `who` can be relied on for, if its request is granted at `time`.
    fn bound(&self, who: usize, time: u64) -> u64 {
        let me = self.member(who);
        let floor = |request: Request| self.scale.floor(time, me.lookahead, request.is_available);
        me.request.map_or(0, floor).max(me.promise)
    }

    pub(super) fn promise(&mut self, who: usize, time: u64, is_available: bool) {
        let floor = self.scale.floor(time, self.member(who).lookahead, is_available);
        self.member_mut(who).promise = floor.max(self.member(who).promise);
    }

    /// Starts each regulator at its best bound, and lowers those that can be woken until all agree.
    pub fn galt(&self, who: usize) -> u64 {
        let mut bounds = [u64::MAX; SEATS];
        let lowest = |bounds: &[u64; SEATS], but| {
            (0..SEATS).filter(|&other| other != but).map(|other| bounds[other]).min().unwrap()
        };
        loop {
            let before = bounds;
            for one in self.joined().filter(|&one| self.member(one).regulation == Mode::On) {
                let member = self.member(one);
                let time = member.request.map_or(0, |request| {
                    match request.kind == Kind::Step || member.constraint == Mode::Off {
                        true => request.target,
                        false => member.wakes_at(request).min(lowest(&bounds, one)),
                    }
                });
                bounds[one] = self.bound(one, time);
            }
            if bounds == before {
                return lowest(&bounds, who);
            }
        }
    }

    pub(super) fn request(&mut self, who: usize, request: Request) {
        (self.member_mut(who).request, self.member_mut(who).flushed) = (Some(request), None);
        self.mark_queued(who);
    }

    /// Checks that no stamp below `needed` can come, or waits undelivered, and relies on that.
    fn pass(&mut self, who: usize, needed: u64) {
        let galt = self.galt(who);
        assert!(needed <= galt, "no early grant: {who} relies on {needed} with GALT {galt}");
        let me = self.member_mut(who);
        me.accepts = me.accepts.max(needed);
        let left = me.queue().find(|letter| letter.1 < needed);
        assert!(left.is_none(), "data before the grant: {who} passes {needed} without {left:?}");
    }

    /// A message is being delivered in time stamp order.
    pub(super) fn deliver_at(&mut self, who: usize, stamp: u64) {
        let me = self.member_mut(who);
        assert!(
            stamp >= me.accepts,
            "nothing in the past: {who} accepts {}, got {stamp}",
            me.accepts
        );
        let Some(request) = &mut me.request else {
            assert_eq!(me.regulation, Mode::Pending, "only while advancing: {who} got {stamp}");
            return self.pass(who, stamp);
        };
        if request.kind != Kind::Flush {
            assert!(stamp <= request.target, "nothing beyond the request: {who} got {stamp}");
            if request.kind != Kind::Step {
                (request.kind, request.target) = (Kind::Step, stamp);
            }
            let (needed, galt) = (beyond(stamp, request.is_available), self.galt(who));
            assert!(needed <= galt, "no early delivery: {who} got {stamp} with GALT {galt}");
            return self.pass(who, stamp);
        }
        me.flushed = Some(me.flushed.map_or(stamp, |lowest| lowest.min(stamp)));
    }

    pub(super) fn grant(&mut self, who: usize, time: u64) {
        let me = self.member(who);
        let request = me.request.expect("the right grant: there was no request");
        let is_right = match request.kind {
            Kind::Step | Kind::NextMessage => time == request.target,
            Kind::Flush | Kind::Woken => {
                (me.time..=request.target).contains(&time)
                    && me.flushed.is_none_or(|lowest| time <= lowest)
            }
        };
        assert!(is_right, "the right grant: {who} got {time} for {request:?}");
        if me.constraint == Mode::On {
            let is_due = |stamp| stamp <= time || request.kind == Kind::Flush;
            let left = me.queue().find(|&(_, stamp, was_queued)| was_queued && is_due(stamp));
            assert!(left.is_none(), "data before the grant: {who} got {time} without {left:?}");
            self.pass(who, beyond(time, request.is_available));
        }
        self.promise(who, time, request.is_available);
        (self.member_mut(who).time, self.member_mut(who).request) = (time, None);
    }

    pub(super) fn start_regulating(&mut self, who: usize, time: u64) {
        let me = self.member_mut(who);
        assert!(
            me.regulation == Mode::Pending && time >= me.time,
            "the right grant: {who} at {time}"
        );
        (me.regulation, me.time, me.promise) = (Mode::On, time, 0);
        self.promise(who, time, true);
        if self.member(who).constraint == Mode::On {
            self.pass(who, time);
        }
        for other in self.joined().filter(|&other| other != who) {
            let (promise, accepts) = (self.member(who).promise, self.member(other).accepts);
            assert!(promise >= accepts, "nothing in the past: {who} starts behind {other}");
        }
    }

    pub(super) fn start_constraint(&mut self, who: usize, time: u64) {
        let me = self.member_mut(who);
        assert!(
            me.constraint == Mode::Pending && time == me.time,
            "the right grant: {who} at {time}"
        );
        me.constraint = Mode::On;
        self.pass(who, time);
    }

    pub(super) fn check_must_wait(&self, who: usize) {
        // Where a regulator starts is the RTI's choice, which only its callback tells.
        if self.joined().any(|one| self.member(one).regulation == Mode::Pending) {
            return;
        }
        let me = self.member(who);
        let needed = match me.request {
            Some(request) if me.constraint == Mode::Off || request.kind == Kind::Flush => 0,
            Some(request) => beyond(me.wakes_at(request), request.is_available),
            None if me.constraint == Mode::Pending => me.time,
            None => return,
        };
        let galt = self.galt(who);
        assert!(needed > galt, "time advances: {who} needs {needed}, and waits with GALT {galt}");
    }
}
