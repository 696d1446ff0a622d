//! How the ownership of instance attributes moves.

use super::{Effect, Effects, Holding, State};
use crate::{Callback, FederateHandle, ObjectInstanceHandle};
use pacer_fom::AttributeHandle;
use serde::{Deserialize, Serialize};

/// A federate's wish to own an attribute.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Bid {
    pub federate: FederateHandle,
    /// Whether it lapses unless the owner is divesting.
    pub if_available: bool,
    priority: i32,
    tag: Vec<u8>,
}

/// An ownership service.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Transfer {
    /// The owner lets go at once: unconditionally, if wanted, or by confirming.
    Divest,
    Negotiate,
    CancelNegotiation,
    Deny,
    Acquire,
    AcquireIfAvailable,
    CancelAcquisition,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Acquired,
    Unavailable,
    Cancelled,
    ReleaseRequested,
    ConfirmationRequested,
    Offered,
}

/// The outcome of one service, gathered into one callback per federate and kind.
#[derive(Default)]
struct Outcome(Vec<(News, FederateHandle, Vec<u8>, Vec<AttributeHandle>)>);

impl Outcome {
    fn tell(
        &mut self,
        news: News,
        federate: FederateHandle,
        tag: &[u8],
        attribute: AttributeHandle,
    ) {
        match self.0.iter_mut().find(|told| (told.0, told.1, &*told.2) == (news, federate, tag)) {
            Some(told) => told.3.push(attribute),
            None => self.0.push((news, federate, tag.into(), vec![attribute])),
        }
    }

    fn into_effects(mut self, object: ObjectInstanceHandle) -> impl Iterator<Item = Effect> {
        self.0.sort_by_key(|told| told.0);
        self.0.into_iter().map(move |(news, federate, tag, attributes)| {
            let callback = match news {
                News::Acquired => {
                    Callback::AttributeOwnershipAcquisitionNotification { object, attributes, tag }
                }
                News::Unavailable => Callback::AttributeOwnershipUnavailable { object, attributes },
                News::Cancelled => Callback::ConfirmAttributeOwnershipAcquisitionCancellation {
                    object,
                    attributes,
                },
                News::ReleaseRequested => {
                    Callback::RequestAttributeOwnershipRelease { object, attributes, tag }
                }
                News::ConfirmationRequested => {
                    Callback::RequestDivestitureConfirmation { object, attributes }
                }
                News::Offered => return Effect::Offered { by: federate, object, attributes, tag },
            };
            Effect::Tell(federate, callback)
        })
    }
}

/// One service acting on one attribute.
struct Move<'a> {
    holding: &'a mut Holding,
    attribute: AttributeHandle,
    actor: FederateHandle,
    tag: &'a [u8],
    outcome: &'a mut Outcome,
}

impl Move<'_> {
    fn tell(&mut self, news: News, federate: FederateHandle, tag: &[u8]) {
        self.outcome.tell(news, federate, tag, self.attribute);
    }

    fn divest(&mut self) {
        let mut bids = std::mem::take(self.holding).bids;
        if bids.is_empty() {
            return self.tell(News::Offered, self.actor, self.tag);
        }
        let winner = bids.remove(0);
        (self.holding.owner, self.holding.bids) = (Some(winner.federate), bids);
        self.tell(
            News::Acquired,
            winner.federate,
            if self.tag.is_empty() { &winner.tag } else { self.tag },
        );
        self.stop_divesting();
    }

    fn negotiate(&mut self) {
        self.holding.is_divesting = true;
        match self.holding.bids.is_empty() {
            true => self.tell(News::Offered, self.actor, self.tag),
            false => self.tell(News::ConfirmationRequested, self.actor, &[]),
        }
    }

    /// The owner means to keep the attribute: some bids lapse, and it is asked about the rest.
    fn stop_divesting(&mut self) {
        self.holding.is_divesting = false;
        self.turn_down(|bid| bid.if_available);
        if let (Some(owner), Some(bid)) = (self.holding.owner, self.holding.bids.first()) {
            self.outcome.tell(News::ReleaseRequested, owner, &bid.tag, self.attribute);
        }
    }

    fn turn_down(&mut self, is_refused: impl Fn(&Bid) -> bool) {
        for bid in self.holding.bids.extract_if(.., |bid| is_refused(bid)) {
            self.outcome.tell(News::Unavailable, bid.federate, &[], self.attribute);
        }
    }

    fn acquire(&mut self, if_available: bool, priority: i32) {
        let Some(owner) = self.holding.owner else {
            self.holding.owner = Some(self.actor);
            return self.tell(News::Acquired, self.actor, self.tag);
        };
        if if_available && !self.holding.is_divesting || owner == FederateHandle::RTI {
            return self.tell(News::Unavailable, self.actor, &[]);
        }
        let bids = &mut self.holding.bids;
        let was_unwanted = bids.is_empty();
        let bid = Bid { federate: self.actor, if_available, priority, tag: self.tag.into() };
        match bids.iter_mut().find(|earlier| earlier.federate == bid.federate) {
            Some(earlier) => *earlier = bid,
            None => bids.insert(bids.partition_point(|earlier| earlier.priority >= priority), bid),
        }
        if !self.holding.is_divesting {
            self.tell(News::ReleaseRequested, owner, self.tag);
        } else if was_unwanted {
            self.tell(News::ConfirmationRequested, owner, &[]);
        }
    }

    fn cancel_acquisition(&mut self) {
        self.holding.bids.retain(|bid| bid.federate != self.actor);
        self.tell(News::Cancelled, self.actor, &[]);
    }
}

impl State {
    pub(super) fn transfer(
        &mut self,
        actor: FederateHandle,
        handle: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        step: Transfer,
        tag: &[u8],
        effects: &mut Effects,
    ) {
        let priority = self.member(actor).ownership_priority;
        let Some(object) = self.world.objects.get_mut(&handle).filter(|_| !attributes.is_empty())
        else {
            return;
        };
        let (mut outcome, mut has_new_owners) = (Outcome::default(), false);
        for &attribute in attributes {
            let holding = object.holding_mut(&self.world.sets, attribute);
            let owner = holding.owner;
            let mut one = Move { holding, attribute, actor, tag, outcome: &mut outcome };
            match step {
                Transfer::Divest => one.divest(),
                Transfer::Negotiate => one.negotiate(),
                Transfer::CancelNegotiation => one.stop_divesting(),
                Transfer::Deny => one.turn_down(|_| true),
                Transfer::Acquire => one.acquire(false, priority),
                Transfer::AcquireIfAvailable => one.acquire(true, priority),
                Transfer::CancelAcquisition => one.cancel_acquisition(),
            }
            has_new_owners |= one.holding.owner != owner;
        }
        effects.extend(outcome.into_effects(handle));
        if has_new_owners {
            effects.push(Effect::ObjectChanged(handle));
        }
    }
}
