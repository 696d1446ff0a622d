//! The services of time management.

use super::Ambassador;
use super::mom::reported;
use crate::error::require;
use crate::state::Action;
use crate::{Callback, LogicalTime, LogicalTimeInterval, Medium, Result, Stamp, Word};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mode {
    #[default]
    Off,
    Pending,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Goal {
    /// A grant to the target.
    Step,
    /// A grant to the target, or to the next message's stamp.
    NextMessage,
    Flush,
    /// A flush whose grant is settled, and which is delivering the queue.
    Flushing,
    Regulation,
    Constraint,
}

impl Goal {
    /// The callback that says that it is reached.
    #[inline]
    pub fn answer(self, time: LogicalTime) -> Callback<'static> {
        match self {
            Self::Regulation => Callback::TimeRegulationEnabled(time),
            Self::Constraint => Callback::TimeConstrainedEnabled(time),
            _ => Callback::TimeAdvanceGrant(time),
        }
    }
}

/// A request that a callback will answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Advance {
    pub goal: Goal,
    pub target: Stamp,
    /// Whether messages with the granted time as their stamp may still come after the grant.
    pub is_available: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Clock {
    pub time: Stamp,
    pub regulation: Mode,
    pub constraint: Mode,
    pub is_asynchronous: bool,
    pub lookahead: Stamp,
    /// The lowest stamp that it may ever send from now on: what the others rely on.
    pub bound: Stamp,
    /// The lowest stamp that it may send now. Above `bound` while it may be granted early.
    pub send_floor: Stamp,
    /// No message with a lower stamp can still come.
    pub accepts: Stamp,
    /// The number of its last message in time stamp order.
    pub serial: u64,
    pub advance: Option<Advance>,
    /// The second of regulation and constraint, while both are being enabled.
    pub next_advance: Option<Advance>,
}

impl Clock {
    /// Whether messages in receive order can be delivered now.
    #[inline]
    pub fn takes_messages(&self) -> bool {
        self.constraint != Mode::On || self.is_asynchronous || self.advance.is_some()
    }

    #[inline]
    pub fn is_advancing(&self) -> bool {
        self.advance
            .is_some_and(|advance| !matches!(advance.goal, Goal::Regulation | Goal::Constraint))
    }
}

impl<M: Medium> Ambassador<M> {
    /// Whether this federate regulates time.
    #[inline]
    pub fn is_time_regulating(&self) -> bool {
        self.local.clock.regulation == Mode::On
    }

    /// Whether this federate is time-constrained.
    pub fn is_time_constrained(&self) -> bool {
        self.local.clock.constraint == Mode::On
    }

    /// Whether this federate waits for a grant, or for regulation or constraint to be enabled.
    #[inline]
    pub fn is_time_advancing(&self) -> bool {
        self.local.clock.advance.is_some()
    }

    pub(super) fn require_regulating(&self) -> Result<()> {
        require!(
            self.is_time_regulating(),
            TimeRegulationIsNotEnabled,
            "this federate does not regulate time"
        );
        Ok(())
    }

    #[inline]
    fn require_granted(&self) -> Result<()> {
        require!(
            !self.local.clock.is_advancing(),
            InTimeAdvancingState,
            "this federate's last request is not yet granted"
        );
        Ok(())
    }

    #[inline]
    fn require_regulation_settled(&self) -> Result<()> {
        require!(
            self.local.clock.regulation != Mode::Pending,
            RequestForTimeRegulationPending,
            "time regulation is being enabled; wait for its callback"
        );
        Ok(())
    }

    #[inline]
    fn require_constraint_settled(&self) -> Result<()> {
        require!(
            self.local.clock.constraint != Mode::Pending,
            RequestForTimeConstrainedPending,
            "the time constraint is being enabled; wait for its callback"
        );
        Ok(())
    }

    /// A federate that takes up time management in a running rig starts at the rig's time.
    fn start_at_present(&mut self) {
        let clock = &mut self.local.clock;
        if (clock.regulation, clock.constraint) == (Mode::Off, Mode::Off) {
            clock.time = clock.time.max(self.medium.present());
        }
    }

    fn begin_enabling(&mut self, goal: Goal, target: Stamp) {
        let clock = &mut self.local.clock;
        let slot =
            if clock.advance.is_some() { &mut clock.next_advance } else { &mut clock.advance };
        *slot = Some(Advance { goal, target, is_available: true });
        self.show_time_settings();
        self.lookout.has_looked = false;
    }

    /// Starts to send in time stamp order, and to hold the constrained back. The callback gives the
    /// earliest time from which that cannot reach into anybody's past.
    pub fn enable_time_regulation(
        &mut self,
        lookahead: impl Into<LogicalTimeInterval>,
    ) -> Result<()> {
        let lookahead = lookahead.into();
        reported!(TimeManagement, self.enable_time_regulation(lookahead));
        self.enter()?;
        let time_type = self.time_type();
        let lookahead = time_type.lookahead(lookahead)?;
        require!(
            !self.is_time_regulating(),
            TimeRegulationAlreadyEnabled,
            "this federate already regulates time"
        );
        self.require_regulation_settled()?;
        self.require_granted()?;
        let earliest = if self.may_regulate { self.become_regulator()? } else { Stamp::ZERO };
        self.start_at_present();
        let clock = &mut self.local.clock;
        let mut start = clock.time.max(time_type.difference(earliest, lookahead));
        while time_type.floor(start, lookahead, true) < earliest.min(time_type.last()) {
            start = start.next(); // The subtraction was rounded down.
        }
        if clock.constraint == Mode::Off {
            clock.time = start;
        }
        (clock.regulation, clock.lookahead, clock.bound) = (Mode::Pending, lookahead, earliest);
        self.raise_bound(start, true);
        self.begin_enabling(Goal::Regulation, start);
        Ok(())
    }

    /// Joins the regulators with a bound that blocks everybody, and returns the lowest stamp that
    /// all the constrained can still receive. Either they see the record before they go further,
    /// or this sees how far they go: see `secure`.
    fn become_regulator(&mut self) -> Result<Stamp> {
        self.medium.store(Word::Bound, 0);
        self.commit(|_| Ok(Action::SetRegulating(true)))?;
        self.medium.fence_everywhere();
        let constrained =
            self.others().filter(|other| other.is_constrained && !other.role.is_bystander());
        Ok(constrained
            .map(|other| Stamp(self.medium.load(other.address.seat, Word::Accepts)))
            .max()
            .unwrap_or_default())
    }

    /// Stops holding the constrained back. Later messages are sent in receive order.
    pub fn disable_time_regulation(&mut self) -> Result<()> {
        reported!(TimeManagement, self.disable_time_regulation());
        self.commit(|this| this.require_regulating().map(|()| Action::SetRegulating(false)))?;
        let clock = &mut self.local.clock;
        (clock.regulation, clock.bound, clock.send_floor) = (Mode::Off, Stamp::ZERO, Stamp::ZERO);
        self.local.retractable = Default::default();
        self.withdraw_offer();
        Ok(())
    }

    /// Starts to receive in time stamp order. The callback comes once no regulator can send into
    /// this federate's past.
    pub fn enable_time_constrained(&mut self) -> Result<()> {
        reported!(TimeManagement, self.enable_time_constrained());
        self.commit(|this| {
            require!(
                !this.is_time_constrained(),
                TimeConstrainedAlreadyEnabled,
                "this federate is already time-constrained"
            );
            this.require_constraint_settled()?;
            this.require_granted()?;
            Ok(Action::SetConstrained(true))
        })?;
        self.start_at_present();
        self.local.clock.constraint = Mode::Pending;
        self.lookout.forget();
        self.begin_enabling(Goal::Constraint, self.local.clock.time);
        Ok(())
    }

    /// Stops waiting for the regulators. What is queued is delivered in receive order.
    pub fn disable_time_constrained(&mut self) -> Result<()> {
        reported!(TimeManagement, self.disable_time_constrained());
        self.commit(|this| {
            require!(
                this.is_time_constrained(),
                TimeConstrainedIsNotEnabled,
                "this federate is not time-constrained"
            );
            Ok(Action::SetConstrained(false))
        })?;
        let clock = &mut self.local.clock;
        (clock.constraint, clock.accepts) = (Mode::Off, Stamp::ZERO);
        self.medium.store(Word::Accepts, 0);
        self.inbox.give_up_order();
        if let Some(advance) = self.local.clock.advance.filter(|_| self.local.clock.is_advancing())
        {
            self.raise_bound(advance.target, advance.is_available);
        }
        Ok(())
    }

    /// Asks for `time`. All messages up to and at it are delivered before the grant.
    #[inline]
    pub fn time_advance_request(&mut self, time: impl Into<LogicalTime>) -> Result<()> {
        let time = time.into();
        reported!(TimeManagement, self.time_advance_request(time));
        self.request(Goal::Step, time, false)
    }

    /// Asks for `time`. Messages at exactly that time may still come after the grant.
    pub fn time_advance_request_available(&mut self, time: impl Into<LogicalTime>) -> Result<()> {
        let time = time.into();
        reported!(TimeManagement, self.time_advance_request_available(time));
        self.request(Goal::Step, time, true)
    }

    /// Asks for the stamp of the next message, or for `time` if that is earlier.
    pub fn next_message_request(&mut self, time: impl Into<LogicalTime>) -> Result<()> {
        let time = time.into();
        reported!(TimeManagement, self.next_message_request(time));
        self.request(Goal::NextMessage, time, false)
    }

    /// As [`Self::next_message_request`], but messages at the granted time may still come.
    pub fn next_message_request_available(&mut self, time: impl Into<LogicalTime>) -> Result<()> {
        let time = time.into();
        reported!(TimeManagement, self.next_message_request_available(time));
        self.request(Goal::NextMessage, time, true)
    }

    /// Asks for every queued message, whatever its stamp, and for as much of `time` as is safe.
    pub fn flush_queue_request(&mut self, time: impl Into<LogicalTime>) -> Result<()> {
        let time = time.into();
        reported!(TimeManagement, self.flush_queue_request(time));
        self.request(Goal::Flush, time, true)
    }

    #[inline]
    fn request(&mut self, goal: Goal, time: LogicalTime, is_available: bool) -> Result<()> {
        self.enter()?;
        let target = self.time_type().stamp(time)?;
        if self.is_time_advancing() {
            self.require_granted()?;
            self.require_regulation_settled()?;
            self.require_constraint_settled()?;
        }
        require!(
            target >= self.local.clock.time,
            LogicalTimeAlreadyPassed,
            "{time} is before this federate's time, {}",
            self.time_type().time(self.local.clock.time)
        );
        if !self.may_regulate {
            self.skip_before_request(goal, target)?;
        }
        self.local.clock.advance = Some(Advance { goal, target, is_available });
        self.lookout.has_looked = goal == Goal::Step && self.has_enough_for(target);
        self.medium.requesting();
        if goal == Goal::Step || !self.is_time_constrained() {
            self.raise_bound(target, is_available);
        } else if self.is_time_regulating() {
            let floor = self.time_type().floor(target, self.local.clock.lookahead, is_available);
            self.local.clock.send_floor = self.local.clock.bound.max(floor);
        }
        self.show_time();
        self.medium.requested(target, self.inbox.len());
        if goal == Goal::NextMessage { self.look() } else { Ok(()) }
    }

    /// Promises to send nothing that a regulator at `time` could not.
    #[inline]
    pub(super) fn raise_bound(&mut self, time: Stamp, is_available: bool) {
        let clock = &mut self.local.clock;
        if clock.regulation == Mode::Off {
            return;
        }
        let floor = self.state.execution.time_type.floor(time, clock.lookahead, is_available);
        clock.send_floor = clock.bound.max(floor);
        if std::mem::replace(&mut clock.bound, clock.send_floor) != clock.send_floor
            || clock.regulation == Mode::Pending
        {
            self.publish_bound();
        }
    }

    /// Lets messages in receive order be delivered while a constrained federate is not advancing.
    pub fn enable_asynchronous_delivery(&mut self) -> Result<()> {
        reported!(TimeManagement, self.enable_asynchronous_delivery());
        self.enter()?;
        require!(
            !self.local.clock.is_asynchronous,
            AsynchronousDeliveryAlreadyEnabled,
            "it is already enabled"
        );
        self.local.clock.is_asynchronous = true;
        self.show_time_settings();
        Ok(())
    }

    /// Undoes [`Self::enable_asynchronous_delivery`].
    pub fn disable_asynchronous_delivery(&mut self) -> Result<()> {
        reported!(TimeManagement, self.disable_asynchronous_delivery());
        self.enter()?;
        require!(
            self.local.clock.is_asynchronous,
            AsynchronousDeliveryAlreadyDisabled,
            "it is already disabled"
        );
        self.local.clock.is_asynchronous = false;
        self.show_time_settings();
        Ok(())
    }

    /// The greatest available logical time: the lowest stamp that another regulator may still send.
    /// None if there is no other regulator.
    pub fn query_galt(&mut self) -> Result<Option<LogicalTime>> {
        reported!(TimeManagement, self.query_galt());
        Ok(self.galt()?.map(|galt| self.time_type().time(galt)))
    }

    /// The lowest stamp that a member may still send, if it regulates. This is not a standard service.
    pub fn earliest_stamp_of(&self, member: &crate::Member) -> Option<LogicalTime> {
        let bound = || Stamp(self.medium.load(member.address.seat, Word::Bound));
        member.is_regulating.then(|| self.time_type().time(bound()))
    }

    /// The least incoming time stamp: the lowest that this federate may still receive in order.
    pub fn query_lits(&mut self) -> Result<Option<LogicalTime>> {
        reported!(TimeManagement, self.query_lits());
        let lits = self.galt()?.into_iter().chain(self.inbox.next_stamp()).min();
        Ok(lits.map(|lits| self.time_type().time(lits)))
    }

    fn galt(&mut self) -> Result<Option<Stamp>> {
        self.enter()?;
        self.survey()?;
        Ok(self.lookout.has_regulators().then_some(self.lookout.galt))
    }

    /// This federate's logical time.
    pub fn query_logical_time(&mut self) -> Result<LogicalTime> {
        reported!(TimeManagement, self.query_logical_time());
        self.enter()?;
        Ok(self.logical_time())
    }

    /// This federate's logical time, also while services are refused.
    #[inline]
    pub fn logical_time(&self) -> LogicalTime {
        self.time_type().time(self.local.clock.time)
    }

    /// Changes the lookahead. An increase counts at once, a decrease as time advances.
    pub fn modify_lookahead(&mut self, lookahead: impl Into<LogicalTimeInterval>) -> Result<()> {
        let lookahead = lookahead.into();
        reported!(TimeManagement, self.modify_lookahead(lookahead));
        self.enter()?;
        let lookahead = self.time_type().lookahead(lookahead)?;
        self.require_regulating()?;
        self.require_granted()?;
        self.local.clock.lookahead = lookahead;
        self.show_time_settings();
        self.raise_bound(self.local.clock.time, true);
        Ok(())
    }

    /// The lookahead in effect, which after a decrease is more than was asked for.
    pub fn query_lookahead(&mut self) -> Result<LogicalTimeInterval> {
        reported!(TimeManagement, self.query_lookahead());
        self.enter()?;
        self.require_regulating()?;
        let (time_type, clock) = (self.time_type(), &self.local.clock);
        let time = clock.advance.map_or(clock.time, |advance| advance.target);
        let is_shrinking = clock.bound > time_type.floor(time, clock.lookahead, false);
        Ok(time_type.interval(if is_shrinking {
            time_type.difference(clock.bound, time)
        } else {
            clock.lookahead
        }))
    }
}
