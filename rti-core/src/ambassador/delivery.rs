//! Handing callbacks out.

use super::grants::Step;
use super::inbox::Item;
use super::intake::damaged;
use super::parcel::Parcel;
use super::time::{Goal, Mode};
use super::{Ambassador, Chore};
use crate::message::{Heading, Kind};
use crate::{Callback, FederateHandle, Medium, ObjectInstanceHandle, Result, Tally};
use pacer_fom::{InteractionClassHandle, OrderType, ParameterHandle};

/// A message in the parcel that the federate is to get.
#[derive(Clone, Copy)]
pub(super) struct Admitted {
    pub sender: FederateHandle,
    /// The known object class, or the interaction class that it is promoted to.
    pub class: u32,
    pub order: OrderType,
}

/// What an attempt to find the next callback has brought. The parcel has the rest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Found {
    Message,
    Grant(Goal),
    Callback,
    /// Something has changed, so try again.
    Again,
    #[default]
    Nothing,
}

impl<M: Medium> Ambassador<M> {
    /// The next callback, if there is one now.
    #[inline]
    pub fn next_callback<'p>(
        &mut self,
        parcel: &'p mut Parcel<M::Borrowed>,
    ) -> Result<Option<Callback<'p>>> {
        parcel.close();
        self.fetch_callback(parcel)?;
        Ok(parcel.open())
    }

    /// Puts the next callback in `parcel`, if there is one now. A callback is large, so one that
    /// is made only where it is handled saves copying it.
    #[doc(hidden)]
    #[inline]
    pub fn fetch_callback(&mut self, parcel: &mut Parcel<M::Borrowed>) -> Result<bool> {
        let found = self.find(parcel)?;
        parcel.found = found;
        (parcel.time_type, parcel.time) = (self.time_type(), self.local.clock.time);
        Ok(found != Found::Nothing)
    }

    #[inline(always)]
    fn find(&mut self, parcel: &mut Parcel<M::Borrowed>) -> Result<Found> {
        let mut has_looked = false;
        loop {
            self.catch_up()?;
            let is_calm = self.inbox.is_calm()
                & self.chores.is_empty()
                & self.are_callbacks_enabled
                & self.pause.is_none()
                & self.refusal.is_none()
                & !self.mom.is_attended;
            let queued = if is_calm { None } else { self.find_queued(parcel)? };
            let found = match queued {
                Some(found) => found,
                None if self.local.clock.advance.is_some() => {
                    self.find_in_order(parcel, &mut has_looked)?
                }
                None if std::mem::replace(&mut has_looked, true) => Found::Nothing,
                None => self.find_arriving(parcel)?,
            };
            if found != Found::Again {
                return Ok(found);
            }
        }
    }

    /// As `find`, while the MOM has work for this federate.
    #[cold]
    fn find_attended(&mut self, parcel: &mut Parcel<M::Borrowed>) -> Result<Found> {
        self.reflect_periodic_values();
        self.show_figures();
        let found = self.attend(|this| this.find(parcel))?;
        (parcel.time_type, parcel.time) = (self.time_type(), self.local.clock.time);
        parcel
            .show(found, parcel.callback.clone())
            .inspect(|callback| self.attend_callback(callback));
        Ok(found)
    }

    /// What comes before any message in time stamp order, and before any that is still to arrive.
    #[inline(never)]
    fn find_queued(&mut self, parcel: &mut Parcel<M::Borrowed>) -> Result<Option<Found>> {
        if self.mom.is_attended {
            return self.find_attended(parcel).map(Some);
        }
        self.do_chores()?;
        if self.are_callbacks_enabled {
            let takes_messages = self.local.clock.takes_messages();
            let ready =
                if self.pause.is_none() { self.inbox.pop_ready(takes_messages) } else { None };
            match ready.or_else(|| Some(Item::Callback(Box::new(self.inbox.pop_protocol()?)))) {
                Some(Item::Callback(callback)) => {
                    self.hand_out(&callback)?;
                    parcel.callback = Some(callback);
                    return Ok(Some(Found::Callback));
                }
                Some(Item::Message(message)) => {
                    self.inbox.release(message, &mut parcel.bytes);
                    let is_admitted = self.admit(message.sender, OrderType::Receive, parcel)?;
                    return Ok(Some(if is_admitted { Found::Message } else { Found::Again }));
                }
                None if self.pause.is_none() && self.refusal.is_none() => return Ok(None),
                None => {}
            }
        }
        self.require_member()?;
        self.drain().map(|()| Some(Found::Nothing))
    }

    /// The next step of an advance. It looks at the other federates once before it gives up.
    #[inline]
    fn find_in_order(
        &mut self,
        parcel: &mut Parcel<M::Borrowed>,
        has_looked: &mut bool,
    ) -> Result<Found> {
        Ok(match if self.is_next_cleared() { Step::Deliver } else { self.step()? } {
            Step::Deliver => {
                let Some((stamp, message)) = self.inbox.pop_ordered() else {
                    return Ok(Found::Again);
                };
                self.inbox.release(message, &mut parcel.bytes);
                if !self.admit(message.sender, OrderType::TimeStamp, parcel)? {
                    return Ok(Found::Again);
                }
                self.note_delivery_at(stamp);
                Found::Message
            }
            Step::Grant(goal) => Found::Grant(goal),
            Step::Again => Found::Again,
            // A change of regulators spoils the look, and nobody would wake it for another.
            Step::Wait if std::mem::replace(has_looked, true) && self.lookout.has_looked => {
                Found::Nothing
            }
            Step::Wait => self.look().map(|()| Found::Again)?,
        })
    }

    /// With nothing queued and nothing to hold back, a message goes straight to the federate.
    #[inline(always)]
    fn find_arriving(&mut self, parcel: &mut Parcel<M::Borrowed>) -> Result<Found> {
        if self.local.clock.constraint != Mode::On {
            match self.receive_from_anybody(&mut parcel.bytes)? {
                Some(sender) => {
                    if self.admit(sender, OrderType::Receive, parcel)? {
                        return Ok(Found::Message);
                    }
                }
                None if self.medium.has_news() => self.catch_up()?,
                None => return Ok(Found::Nothing),
            }
        }
        self.drain().map(|()| Found::Again)
    }

    /// Whether more callbacks seem to be waiting: the result of the standard's evoke services.
    #[inline]
    pub fn has_pending_callbacks(&mut self) -> Result<bool> {
        let has_queued = |this: &Self| {
            this.inbox.has_protocol()
                || this.pause.is_none() && this.inbox.has_ready(this.local.clock.takes_messages())
        };
        if !has_queued(self) {
            self.catch_up()?;
            let is_flowing = self.pause.is_none() && self.refusal.is_none();
            if !is_flowing || self.local.clock.constraint != Mode::Off {
                self.drain()?;
            } else if self.look_ahead()? {
                return Ok(self.are_callbacks_enabled);
            }
        }
        Ok(self.are_callbacks_enabled
            && (has_queued(self) || self.pause.is_none() && self.can_advance()))
    }

    /// Strikes out of a message what the federate does not want. False if nothing is left.
    #[inline(always)]
    fn admit(
        &mut self,
        sender: FederateHandle,
        order: OrderType,
        parcel: &mut Parcel<M::Borrowed>,
    ) -> Result<bool> {
        let bytes = &mut parcel.bytes[..];
        let heading = Heading::of(bytes);
        let class = match heading.kind() {
            Kind::Update => self.admit_update(heading, bytes)?,
            Kind::Interaction => self.admit_interaction(heading, bytes)?,
            Kind::Removal => self.admit_removal(ObjectInstanceHandle(heading.subject(bytes))),
        };
        if heading.has_loan() {
            parcel.borrowed = self.borrowings.take(bytes).filter(|_| class.is_some());
        }
        let Some(class) = class else { return Ok(false) };
        parcel.admitted = Admitted { sender, class, order: OrderType::Receive };
        let Some(timing) = heading.ordering(bytes) else { return Ok(true) };
        // A removal from before the constraint may have waited behind its instance's updates.
        let is_past = heading.kind() == Kind::Removal && timing.stamp < self.local.clock.time;
        let order = if is_past { OrderType::Receive } else { order };
        if timing.stamp > timing.floor
            && (order == OrderType::Receive || timing.stamp >= self.local.clock.accepts)
        {
            self.note_early_delivery(sender, timing);
        }
        parcel.admitted.order = order;
        Ok(true)
    }

    #[inline(always)]
    fn admit_update(&mut self, heading: Heading, bytes: &mut [u8]) -> Result<Option<u32>> {
        let object = ObjectInstanceHandle(heading.subject(bytes));
        let Some((known, interest)) = self.view.with_interest(object) else { return Ok(None) };
        let left = if heading.lane().is_reliable() || interest.periods_ns.is_empty() {
            heading.retain(bytes, |attribute| interest.wants(attribute))
        } else {
            interest.thin(known, self.medium.now_ns(), heading, bytes)
        };
        if left.ok_or_else(damaged)? == 0 {
            return Ok(None);
        }
        self.mom.ledger.count_reflection(&mut self.medium, known, heading.lane());
        Ok(Some(known.class.0))
    }

    fn admit_interaction(&mut self, heading: Heading, bytes: &mut [u8]) -> Result<Option<u32>> {
        let sent = InteractionClassHandle(heading.subject(bytes) as u32);
        let Some(class) = self
            .state
            .model
            .interaction_lineage(sent)
            .find(|&class| self.view.wants_interaction(class))
        else {
            return Ok(None);
        };
        let parameters = &self.interaction_class(class)?.parameters;
        heading
            .retain(bytes, |parameter| {
                parameters.binary_search(&ParameterHandle(parameter)).is_ok()
            })
            .ok_or_else(damaged)?;
        self.mom.ledger.count(
            &mut self.medium,
            Tally::InteractionsReceived,
            sent.0,
            heading.lane(),
        );
        Ok(Some(class.0))
    }

    #[cold]
    fn admit_removal(&mut self, object: ObjectInstanceHandle) -> Option<u32> {
        self.view.announced(object)?;
        self.medium.tally(Tally::Removals);
        self.view.remove(object).map(|known| known.class.0)
    }

    /// Makes the changes that come with a callback's delivery.
    fn hand_out(&mut self, callback: &Callback<'static>) -> Result<()> {
        match callback {
            Callback::DiscoverObjectInstance { object, .. } => {
                self.medium.tally(Tally::Discoveries);
                self.view.get_mut(*object).into_iter().for_each(|known| known.is_announced = true)
            }
            Callback::ConnectionLost { .. } => self.pause = None,
            _ if self.refusal.is_some() => {}
            Callback::ConfirmAttributeTransportationTypeChange {
                object,
                attributes,
                transportation,
            } => {
                self.confirm_attribute_transportation(*object, attributes, *transportation)?;
            }
            Callback::ConfirmInteractionTransportationTypeChange { class, transportation } => {
                self.confirm_interaction_transportation(*class, *transportation)?;
            }
            other => self.follow_save_protocol(other)?,
        }
        Ok(())
    }

    fn do_chores(&mut self) -> Result<()> {
        while !self.chores.is_empty() {
            for chore in std::mem::take(&mut self.chores) {
                let done = match chore {
                    Chore::AutoProvide(object) => self.auto_provide(object),
                    Chore::Obey(order) => {
                        self.obey(&order);
                        Ok(())
                    }
                    Chore::Save => self.serve_save(),
                };
                // If it is no longer a member, the federate is about to hear why.
                done.or_else(|error| if self.refusal.is_some() { Ok(()) } else { Err(error) })?;
            }
        }
        Ok(())
    }

    /// How many restores the federation has had, and how many messages that were waiting for this
    /// bystander they have discarded.
    pub fn restores(&self) -> (u64, u64) {
        (self.state.execution.restores, self.discarded)
    }

    /// How many messages and callbacks wait for this federate.
    pub fn queued(&self) -> usize {
        self.inbox.len()
    }

    /// How many messages wait for this federate in receive order, and how many in time stamp order.
    pub fn queue_lengths(&self) -> (usize, usize) {
        self.inbox.lengths()
    }
}
