//! When an advancing federate gets its next message, and when its grant.

use super::Ambassador;
use super::time::{Advance, Goal, Mode};
use crate::{Medium, Result, Stamp, Word};

pub(super) enum Step {
    /// The first message in time stamp order can be delivered.
    Deliver,
    /// The request is fulfilled.
    Grant(Goal),
    /// Something has changed, so start over.
    Again,
    Wait,
}

/// What can give a federate its next callback, besides the log and messages in receive order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Awaiting {
    /// Whether a message in time stamp order can.
    pub ordered_messages: bool,
    /// Whether another regulator's time can.
    pub time: bool,
    /// The seat of the only regulator whose time can, if there is just one.
    pub holder: Option<u8>,
}

/// The lowest stamp that may still come after a grant to `time`.
#[inline]
fn beyond(time: Stamp, is_available: bool) -> Stamp {
    if is_available { time } else { time.next() }
}

impl<M: Medium> Ambassador<M> {
    /// What to wait for, after `next_callback` has found nothing.
    #[doc(hidden)]
    pub fn awaiting(&self) -> Awaiting {
        let clock = &self.local.clock;
        let advance = clock.advance.filter(|_| clock.constraint != Mode::Off);
        Awaiting {
            ordered_messages: clock.constraint != Mode::On
                || advance.is_some_and(|advance| advance.is_available),
            time: advance.is_some_and(|advance| self.lookout.galt <= advance.target)
                || self.lookout.is_offering(),
            holder: self.lookout.holder,
        }
    }

    /// Whether, by what is already known, the pending advance has a message or its grant to deliver.
    pub(super) fn can_advance(&mut self) -> bool {
        let clock = &self.local.clock;
        let Some(Advance { target, is_available, .. }) = clock.advance else { return false };
        let time = self.inbox.next_stamp().map_or(target, |next| next.min(target));
        (clock.constraint == Mode::Off || beyond(time, is_available) <= self.lookout.galt)
            && self.medium.is_due(time)
    }

    /// Whether the next message belongs to a step that is already secured: most do.
    #[inline]
    pub(super) fn is_next_cleared(&self) -> bool {
        let clock = &self.local.clock;
        let (Some(advance), Some(next)) = (clock.advance, self.inbox.next_stamp()) else {
            return false;
        };
        advance.goal == Goal::Step
            && next <= advance.target
            && next < clock.accepts
            && self.state.execution.save.is_none()
    }

    pub(super) fn step(&mut self) -> Result<Step> {
        let (clock, next) = (&self.local.clock, self.inbox.next_stamp());
        let Some(advance @ Advance { goal, target, is_available }) =
            clock.advance.filter(|_| self.lookout.has_looked)
        else {
            return Ok(Step::Wait);
        };
        let is_free = clock.constraint == Mode::Off
            || (goal, clock.constraint) == (Goal::Regulation, Mode::Pending);
        let time = match goal {
            _ if is_free => target,
            Goal::Flushing if next.is_some() => return Ok(Step::Deliver),
            Goal::Flushing => return Ok(self.grant(advance, target)),
            Goal::NextMessage => next.map_or(target, |next| next.min(target)),
            Goal::Flush => next.map_or(target, |next| next.min(target)).min(self.lookout.galt),
            _ => target,
        }
        .max(clock.time);
        if !is_free
            && self.state.execution.save.is_some()
            && let Some(step) = self.stop_for_save(advance, time)?
        {
            return Ok(step);
        }
        let is_due = if self.local.clock.is_advancing() {
            self.medium.is_due(time)
        } else {
            time <= self.medium.present() || self.medium.is_due(time)
        };
        if is_free {
            return Ok(if is_due { self.grant(advance, time) } else { Step::Wait });
        }
        if let Some(stamp) =
            next.filter(|&next| next <= time && !matches!(goal, Goal::Flush | Goal::Constraint))
        {
            // A time-stepped federate can take its messages ahead of the deadline. For an
            // event-driven one the message is the event.
            let may_come = is_due || goal != Goal::NextMessage && self.medium.is_near(stamp);
            let needed = beyond(stamp, is_available);
            let is_whole = is_due && !self.role.is_bystander();
            let all =
                if is_whole { beyond(time, is_available).min(self.lookout.galt) } else { needed };
            return Ok(if may_come {
                self.secure(needed, all)?.unwrap_or(Step::Deliver)
            } else {
                Step::Wait
            });
        }
        // A bystander holds no newcomer back, so for it there is no end of time.
        if !is_due || self.role.is_bystander() && time >= self.time_type().last() {
            return Ok(Step::Wait);
        }
        let needed = beyond(time, is_available);
        if let Some(step) = self.secure(needed, needed)? {
            return Ok(step);
        }
        if goal == Goal::Flush {
            self.local.clock.advance =
                Some(Advance { goal: Goal::Flushing, target: time, is_available });
            return Ok(Step::Again);
        }
        Ok(self.grant(advance, time))
    }

    /// Makes sure that no stamp below `needed` can still come; None once that is so. It may as
    /// well make sure of `all`.
    ///
    /// GALT covers the regulators that there are. For one that is just starting, this publishes
    /// what it is about to rely on before it looks at the log: see `become_regulator`.
    #[inline]
    pub(super) fn secure(&mut self, needed: Stamp, all: Stamp) -> Result<Option<Step>> {
        if needed <= self.local.clock.accepts {
            return Ok(None);
        }
        if needed > self.lookout.galt {
            return Ok(Some(Step::Wait));
        }
        let level = needed.max(all);
        self.medium.store(Word::Accepts, level.0);
        self.medium.fence();
        let has_news = self.medium.has_news();
        if has_news {
            self.take_news()?;
        }
        if level <= self.lookout.galt {
            self.local.clock.accepts = level;
        }
        Ok(has_news.then_some(Step::Again))
    }

    /// A message with this stamp is being delivered, which settles a request for the next message.
    #[inline]
    pub(super) fn note_delivery_at(&mut self, stamp: Stamp) {
        let clock = &mut self.local.clock;
        if let Some(advance) =
            clock.advance.as_mut().filter(|advance| advance.goal == Goal::NextMessage)
        {
            (advance.goal, advance.target) = (Goal::Step, stamp.max(clock.time));
            let Advance { target, is_available, .. } = *advance;
            self.raise_bound(target, is_available);
        }
    }

    #[inline]
    fn grant(&mut self, advance: Advance, time: Stamp) -> Step {
        let clock = &mut self.local.clock;
        (clock.time, clock.advance) = (time, clock.next_advance.take());
        self.show_time();
        let clock = &mut self.local.clock;
        match advance.goal {
            Goal::Regulation => clock.regulation = Mode::On,
            Goal::Constraint => clock.constraint = Mode::On,
            goal => {
                self.raise_bound(time, advance.is_available);
                self.withdraw_offer();
                self.medium.granted(time);
                return Step::Grant(goal);
            }
        }
        self.lookout.has_looked = false;
        self.medium.placed(time, self.state.execution.restores);
        Step::Grant(advance.goal)
    }
}
