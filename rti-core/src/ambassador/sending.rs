//! Sending updates and interactions.

use super::Ambassador;
use super::loans::Outgoing;
use super::mom::report;
use super::routes::Route;
use crate::error::{error, require};
use crate::message::{Draft, Kind, Lane, Timing};
use crate::{
    Audience, Carriage, Error, LogicalTime, MAX_MESSAGE_BYTES, Medium, MessageRetractionHandle,
    ObjectInstanceHandle, RegionHandle, Result, Sending, Tally,
};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ParameterHandle};
use std::sync::Arc;

#[inline]
fn require_fit(draft: &Draft, more: usize) -> Result<()> {
    require!(
        draft.bytes.len() + more <= MAX_MESSAGE_BYTES,
        RTIinternalError,
        "a message cannot exceed {} MB",
        MAX_MESSAGE_BYTES >> 20
    );
    Ok(())
}

/// The values in a form that a report of the service can show.
#[cold]
fn copied<H>(values: impl IntoIterator<Item = (H, impl AsRef<[u8]>)>) -> Vec<(H, Vec<u8>)> {
    values.into_iter().map(|(handle, value)| (handle, value.as_ref().to_vec())).collect()
}

impl<M: Medium> Ambassador<M> {
    /// Sends new values of attributes that this federate owns.
    ///
    /// Those whose order is `TimeStamp` are sent in that order if there is a `time` and this
    /// federate regulates; it then gets a handle with which to retract them.
    #[inline]
    pub fn update_attribute_values<V: AsRef<[u8]>>(
        &mut self,
        object: ObjectInstanceHandle,
        values: impl IntoIterator<Item = (AttributeHandle, V)>,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        if self.mom.is_reporting() {
            let values = copied(values);
            return report!(
                ObjectManagement,
                self.update_attribute_values(object, values, tag, time)
            );
        }
        self.enter()?;
        let timing = self.timing(time)?;
        let can_order = self.can_order(timing);
        let mut route = self.view.route(object).filter(|route| route.epoch == self.routes.epoch);
        if route.is_none() {
            self.plan_route(object)?;
            route = self.view.route(object);
        }
        let Some(route) = route else { return Ok(None) };
        self.draft.begin(
            self.state.execution.position,
            Kind::Update,
            object.0,
            timing,
            tag,
            &route.regions,
        );
        let (mut audience, mut lane, mut is_mixed, mut is_ordered) =
            (Audience::default(), None, route.excludes, false);
        // The first leg is that of the privilege to delete.
        let mut index = 1;
        for (attribute, value) in values {
            let Some(leg) = route.leg(attribute, &mut index) else {
                return Err(self.not_owned(object, attribute));
            };
            let taken = leg.lane.taken(can_order);
            is_mixed |= *lane.get_or_insert(taken) != taken;
            is_ordered |= taken.is_ordered();
            audience = audience.union(leg.audience);
            require_fit(&self.draft, value.as_ref().len())?;
            self.draft.push(attribute.0, value.as_ref());
        }
        let ordered = timing.filter(|_| is_ordered);
        self.check_stamp(ordered)?;
        let (class, lane) = (route.class, lane.unwrap_or_default());
        if is_mixed {
            self.transmit_apart(&route.clone(), can_order)?;
        } else {
            self.transmit(&audience, lane)?;
        }
        self.mom.ledger.count(&mut self.medium, Tally::Updates, class, lane);
        Ok(self.note_sent(ordered))
    }

    #[cold]
    fn not_owned(&self, object: ObjectInstanceHandle, attribute: AttributeHandle) -> Error {
        let refusal = self.require_owned(object, &[attribute]).err();
        refusal.unwrap_or_else(|| {
            error!(AttributeNotOwned, "this federate does not own attribute {attribute}")
        })
    }

    /// Sends the draft as one message per lane and per group of recipients who get the same of it.
    fn transmit_apart(&mut self, route: &Arc<Route>, can_order: bool) -> Result<()> {
        let whole = std::mem::replace(&mut self.draft, std::mem::take(&mut self.spare_draft));
        for lane in Lane::ALL {
            let legs = whole.values().filter_map(|(attribute, value)| {
                Some((attribute, value, route.leg(attribute, &mut 0)?))
            });
            let legs = legs.filter(|(.., leg)| leg.lane.taken(can_order) == lane);
            let mut remaining =
                legs.clone().fold(Audience::default(), |all, (.., leg)| all.union(leg.audience));
            while let Some(seat) = remaining.first() {
                let mut group = remaining;
                self.draft.begin_like(&whole);
                for (attribute, value, leg) in legs.clone() {
                    if leg.excluded.contains(seat) {
                        group = group.intersection(leg.excluded);
                    } else {
                        group = group.without(leg.excluded);
                        self.draft.push(attribute.0, value);
                    }
                }
                self.transmit(&group, lane)?;
                remaining = remaining.without(group);
            }
        }
        self.spare_draft = whole;
        Ok(())
    }

    /// Sends an interaction of a class that this federate publishes. For `time` and the result,
    /// see [`Self::update_attribute_values`].
    #[inline]
    pub fn send_interaction<V: AsRef<[u8]>>(
        &mut self,
        class: InteractionClassHandle,
        values: impl IntoIterator<Item = (ParameterHandle, V)>,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        if self.mom.is_reporting() {
            let values = copied(values);
            return report!(ObjectManagement, self.send_interaction(class, values, tag, time));
        }
        self.interact(class, values, None, tag, time)
    }

    /// Sends an interaction to the subscribers whose regions overlap one of `regions`.
    pub fn send_interaction_with_regions<V: AsRef<[u8]>>(
        &mut self,
        class: InteractionClassHandle,
        values: impl IntoIterator<Item = (ParameterHandle, V)>,
        regions: &[RegionHandle],
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        if self.mom.is_reporting() {
            let values = copied(values);
            return report!(
                DataDistributionManagement,
                self.send_interaction_with_regions(class, values, regions, tag, time)
            );
        }
        self.interact(class, values, Some(regions), tag, time)
    }

    #[inline]
    fn interact<V: AsRef<[u8]>>(
        &mut self,
        class: InteractionClassHandle,
        values: impl IntoIterator<Item = (ParameterHandle, V)>,
        regions: Option<&[RegionHandle]>,
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        if let Err(refusal) = self.enter() {
            return self.give_order_despite(refusal, class, copied(values)).map(|()| None);
        }
        let timing = self.timing(time)?;
        let (lane, audience) = match self.routes.interaction(class, regions) {
            Some(route) => (route.lane, route.audience),
            None => self.plan_interaction(class, regions)?,
        };
        let lane = lane.taken(self.can_order(timing));
        let ordered = timing.filter(|_| lane.is_ordered());
        self.check_stamp(ordered)?;
        self.draft.begin(
            self.state.execution.position,
            Kind::Interaction,
            class.0.into(),
            timing,
            tag,
            regions.unwrap_or_default(),
        );
        for (parameter, value) in values {
            self.require_parameter(class, parameter)?;
            require_fit(&self.draft, value.as_ref().len())?;
            self.draft.push(parameter.0, value.as_ref());
        }
        self.transmit(&audience, lane)?;
        self.mom.ledger.count(&mut self.medium, Tally::InteractionsSent, class.0, lane);
        let retraction = self.note_sent(ordered);
        if self.mom.is_order(class) {
            self.give_order(class);
        }
        Ok(retraction)
    }

    #[inline]
    fn transmit(&mut self, audience: &Audience, lane: Lane) -> Result<()> {
        require_fit(&self.draft, 0)?;
        if audience.is_empty() {
            return Ok(());
        }
        self.draft.set_lane(lane);
        let carriage = Carriage { is_reliable: lane.is_reliable(), is_ordered: lane.is_ordered() };
        if self.outgoing.is_some() && self.transmit_with_loan(audience, carriage)? {
            return Ok(());
        }
        self.persist(|medium, message, progress| medium.send(audience, message, carriage, progress))
    }

    /// False if the draft is not the message that the loan is for.
    #[inline(never)]
    fn transmit_with_loan(&mut self, audience: &Audience, carriage: Carriage) -> Result<bool> {
        let is_for_draft = |outgoing: &mut Outgoing<M::Loan>| {
            self.draft.promise_loan(outgoing.place, outgoing.loan.as_ref().len())
        };
        let Some(outgoing) = self.outgoing.take_if(is_for_draft) else { return Ok(false) };
        require_fit(&self.draft, outgoing.loan.as_ref().len())?;
        self.persist(|medium, message, progress| {
            medium.send_with_loan(audience, (message, &outgoing.loan), carriage, progress)
        })?;
        // Another group of recipients may follow.
        self.outgoing = Some(outgoing);
        Ok(true)
    }

    /// Tries to `send` the draft until it is on its way.
    #[inline(always)]
    fn persist(
        &mut self,
        send: impl Fn(&mut M, &[u8], &mut usize) -> Result<Sending>,
    ) -> Result<()> {
        let mut progress = 0;
        loop {
            match send(&mut self.medium, &self.draft.bytes, &mut progress)? {
                Sending::Done => return Ok(()),
                obstacle => self.overcome(obstacle)?,
            }
        }
    }

    /// A blocked sender keeps taking in its own messages, so that two cannot block each other.
    #[cold]
    fn overcome(&mut self, obstacle: Sending) -> Result<()> {
        self.catch_up()?;
        if let Sending::Outruns(laggard) = obstacle {
            self.expel(laggard.0, laggard.1)?;
        }
        self.drain()?;
        self.require_member()
    }

    #[inline]
    pub(super) fn timing(&self, time: Option<LogicalTime>) -> Result<Option<Timing>> {
        let Some(time) = time else { return Ok(None) };
        let clock = &self.local.clock;
        Ok(Some(Timing {
            stamp: self.time_type().stamp(time)?,
            serial: clock.serial + 1,
            floor: clock.bound,
        }))
    }

    #[inline]
    pub(super) fn can_order(&self, timing: Option<Timing>) -> bool {
        timing.is_some() && self.is_time_regulating() && self.may_regulate
    }

    /// Refuses to send in time stamp order into what may be somebody's past.
    #[inline]
    pub(super) fn check_stamp(&self, ordered: Option<Timing>) -> Result<()> {
        let Some(Timing { stamp, .. }) = ordered else { return Ok(()) };
        let floor = self.local.clock.send_floor;
        let time = |stamp| self.time_type().time(stamp);
        require!(
            stamp >= floor,
            InvalidLogicalTime,
            "{} is before {}, the earliest that this federate's time and lookahead allow",
            time(stamp),
            time(floor)
        );
        Ok(())
    }

    #[inline]
    pub(super) fn note_sent(&mut self, ordered: Option<Timing>) -> Option<MessageRetractionHandle> {
        let timing = ordered?;
        self.local.clock.serial = timing.serial;
        self.lookout.sent += 1;
        self.local.retractable.note(timing);
        Some(MessageRetractionHandle::new(self.me, timing.serial))
    }
}
