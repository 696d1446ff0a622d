//! How far the other regulators are, and telling them how far this one is.
//!
//! A regulator publishes its *bound* after its messages. So a federate that reads the bounds and
//! then takes in its messages has every message below the lowest bound, its GALT.
//!
//! A regulator that waits for its next message cannot raise its bound, as it may be granted early.
//! It publishes an *offer* instead: the bound that it will have unless another message comes, and
//! how many messages it knows of. An offer that accounts for all messages counts, lowered to what
//! the earliest possible message could cause. An idle gap of any length thus takes one round.

use super::Ambassador;
use super::time::{Goal, Mode};
use crate::{Medium, Result, Stamp, Word};

const AMPLE_BYTES: usize = 256 << 10;

/// What was last read of another regulator.
#[derive(Clone, Copy)]
struct Sight {
    seat: u8,
    bound: Stamp,
    offer: Option<Offer>,
    sent: u64,
}

#[derive(Clone, Copy, PartialEq)]
struct Offer {
    bound: Stamp,
    lookahead: Stamp,
    is_available: bool,
    seen: u64,
    regulators: u64,
}

#[derive(Default)]
pub(super) struct Lookout {
    others: Vec<Sight>,
    /// Every message with a lower stamp is in the inbox, unless the regulators change.
    pub galt: Stamp,
    /// Whether messages were taken in since the request, and since the regulators changed.
    pub has_looked: bool,
    /// The one regulator on which GALT depends, if there is just one.
    pub holder: Option<u8>,
    /// Messages sent in time stamp order, and how many of them the others know of.
    pub sent: u64,
    sent_published: u64,
    offer: Option<Offer>,
    offer_version: u64,
}

impl Lookout {
    pub fn has_regulators(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn is_offering(&self) -> bool {
        self.offer.is_some()
    }

    pub fn forget(&mut self) {
        (self.galt, self.has_looked) = (Stamp::ZERO, false);
    }
}

impl<M: Medium> Ambassador<M> {
    pub(super) fn list_regulators(&mut self) {
        let regulators =
            self.state.members().filter(|member| member.is_regulating && member.handle != self.me);
        self.lookout.others.clear();
        self.lookout.others.extend(regulators.map(|member| Sight {
            seat: member.address.seat,
            bound: Stamp::ZERO,
            offer: None,
            sent: 0,
        }));
        self.lookout.forget();
    }

    #[inline]
    pub(super) fn publish_bound(&mut self) {
        self.publish_sent();
        self.medium.store(Word::Bound, self.local.clock.bound.0);
        self.withdraw_offer();
        self.medium.announce();
    }

    #[inline]
    fn publish_sent(&mut self) {
        self.lookout.sent_published = self.lookout.sent;
        self.medium.store(Word::Sent, self.lookout.sent);
    }

    #[inline]
    pub(super) fn withdraw_offer(&mut self) {
        if self.lookout.offer.take().is_some() {
            self.lookout.offer_version += 1;
            self.medium.store(Word::Offer, self.lookout.offer_version);
        }
    }

    fn publish_offer(&mut self, offer: Offer) {
        self.withdraw_offer();
        self.publish_sent();
        self.medium.store(Word::OfferBound, offer.bound.0);
        self.medium
            .store(Word::OfferLookahead, offer.lookahead.0 << 1 | u64::from(offer.is_available));
        self.medium.store(Word::OfferSeen, offer.seen);
        self.medium.store(Word::OfferRegulators, offer.regulators);
        self.lookout.offer_version += 1;
        self.medium.store(Word::Offer, self.lookout.offer_version);
        self.lookout.offer = Some(offer);
        self.medium.announce();
    }

    /// None also while it is being rewritten: its writer may be stopped, and the bound is always safe.
    fn read_offer(medium: &M, seat: u8, version: u64) -> Option<Offer> {
        let [bound, lookahead, seen, regulators] =
            [Word::OfferBound, Word::OfferLookahead, Word::OfferSeen, Word::OfferRegulators]
                .map(|word| medium.load(seat, word));
        let offer = Offer {
            bound: Stamp(bound),
            lookahead: Stamp(lookahead >> 1),
            is_available: lookahead & 1 == 1,
            seen,
            regulators,
        };
        (medium.load(seat, Word::Offer) == version).then_some(offer)
    }

    /// Whether it has nothing to do but to wait for the regulators to allow its time step.
    #[doc(hidden)]
    #[inline]
    pub fn waits_for_regulators(&self) -> bool {
        let (clock, galt) = (&self.local.clock, self.lookout.galt);
        clock.advance.is_some_and(|advance| galt <= advance.target && advance.goal == Goal::Step)
            && clock.constraint == Mode::On
            && self.inbox.is_calm()
            && self.inbox.next_stamp().is_none_or(|next| next >= galt)
    }

    /// Whether some regulator's bound still forbids the advance. Unlike a look, this leaves the
    /// rings alone.
    #[doc(hidden)]
    pub fn is_held_back(&self) -> bool {
        let mut bounds = self
            .lookout
            .others
            .iter()
            .map(|other| Stamp(self.medium.load(other.seat, Word::Bound)));
        self.local.clock.advance.is_some_and(|advance| bounds.any(|bound| bound <= advance.target))
    }

    /// Whether a step to `target` needs no look, and the queue is long enough as it is. What is left
    /// in the rings then holds up a sender that would otherwise run ahead until memory is full.
    #[inline]
    pub(super) fn has_enough_for(&self, target: Stamp) -> bool {
        self.inbox.bytes() > AMPLE_BYTES
            && self.lookout.has_looked
            && target < self.lookout.galt
            && self.local.clock.constraint == Mode::On
            && !self.medium.is_paced()
    }

    /// Takes in what an advancing federate needs to go on.
    #[inline]
    pub(super) fn look(&mut self) -> Result<()> {
        if self.local.clock.constraint == Mode::Off {
            self.drain()?
        } else {
            self.survey()?
        }
        self.lookout.has_looked = true;
        Ok(())
    }

    /// Reads the bounds, then the log, then the messages, and raises GALT.
    pub(super) fn survey(&mut self) -> Result<()> {
        let clock = &self.local.clock;
        let waiting = clock.advance.filter(|advance| advance.goal == Goal::NextMessage);
        let waiting =
            waiting.filter(|_| (clock.regulation, clock.constraint) == (Mode::On, Mode::On));
        let has_offers = loop {
            let regulators = self.state.execution.regulators_version;
            if self.lookout.others.len() > 1 {
                self.medium.prefetch();
            }
            let mut has_offers = waiting.is_some();
            for other in &mut self.lookout.others {
                other.bound = Stamp(self.medium.load(other.seat, Word::Bound));
                let version = self.medium.load(other.seat, Word::Offer);
                other.offer = if version & 1 == 1 {
                    Self::read_offer(&self.medium, other.seat, version)
                } else {
                    None
                };
                has_offers |= version & 1 == 1;
            }
            if has_offers {
                // After all offers, so that none can know of more messages than are counted here.
                self.lookout
                    .others
                    .iter_mut()
                    .for_each(|other| other.sent = self.medium.load(other.seat, Word::Sent));
            }
            self.catch_up()?;
            self.drain()?;
            if self.state.execution.regulators_version == regulators {
                break has_offers;
            }
        };
        let galt = if has_offers {
            self.lookout.holder = None;
            self.weigh_offers(waiting)
        } else {
            let lowest = self.lookout.others.iter().min_by_key(|other| other.bound);
            self.lookout.holder = lowest.map(|other| other.seat);
            lowest.map_or(Stamp::NEVER, |other| other.bound)
        };
        self.lookout.galt = self.lookout.galt.max(galt).max(self.local.clock.accepts);
        Ok(())
    }

    fn weigh_offers(&mut self, waiting: Option<super::time::Advance>) -> Stamp {
        let (time_type, regulators) = (self.time_type(), self.state.execution.regulators_version);
        let seen =
            self.lookout.others.iter().fold(0, |sum: u64, other| sum.wrapping_add(other.sent));
        let clock = &self.local.clock;
        let mut own = clock.bound;
        if let Some(advance) = waiting {
            let wakes_at = self
                .inbox
                .next_stamp()
                .map_or(advance.target, |next| next.min(advance.target))
                .max(clock.time);
            own = own.max(time_type.floor(wakes_at, clock.lookahead, advance.is_available));
            let offer = Offer {
                bound: own,
                lookahead: clock.lookahead,
                is_available: advance.is_available,
                seen,
                regulators,
            };
            if self.lookout.offer != Some(offer) {
                self.publish_offer(offer);
            }
        }
        let is_regulator = self.local.clock.regulation != Mode::Off && self.may_regulate;
        let total = seen.wrapping_add(if is_regulator { self.lookout.sent_published } else { 0 });
        let offer_of = |other: &Sight| {
            other.offer.filter(|offer| {
                offer.regulators == regulators && offer.seen == total.wrapping_sub(other.sent)
            })
        };
        let hoped_for = |other: &Sight| {
            offer_of(other).map_or(other.bound, |offer| offer.bound.max(other.bound))
        };
        let others = self.lookout.others.iter();
        let earliest = others
            .clone()
            .map(hoped_for)
            .chain(is_regulator.then_some(own))
            .min()
            .unwrap_or(Stamp::NEVER);
        let bound_of = |other: &Sight| match offer_of(other) {
            Some(offer) if earliest != Stamp::NEVER => hoped_for(other)
                .min(time_type.floor(earliest, offer.lookahead, offer.is_available))
                .max(other.bound),
            _ => hoped_for(other),
        };
        others.map(bound_of).min().unwrap_or(Stamp::NEVER)
    }
}
