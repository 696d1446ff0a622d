//! Discovery and ownership.

use super::{FUEL, Id, Model, POSITION, PRIVILEGE, Range, SEATS, Seen, Subject};
use pacer_fom::ResignAction;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Knowledge {
    #[default]
    None,
    Owed,
    Known,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Divest,
    Negotiate,
    Confirm,
    CancelNegotiation,
    DivestIfWanted,
    Deny,
    Acquire,
    AcquireIfAvailable,
    CancelAcquisition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    Acquired,
    Unavailable,
    Cancelled,
    Release,
    Confirm,
    Offer,
}

#[derive(Clone, Copy, Default)]
pub struct Holding {
    pub owner: Option<usize>,
    is_divesting: bool,
    is_regional: bool,
    /// For each who wants it: its place in the queue, and whether only if available.
    bids: [Option<(u32, bool)>; SEATS],
}

impl Holding {
    fn first_bidder(&self) -> Option<usize> {
        (0..SEATS).filter(|&who| self.bids[who].is_some()).min_by_key(|&who| self.bids[who])
    }
}

#[derive(Clone, Copy, Default)]
pub struct Object {
    registrar: Option<usize>,
    is_car: bool,
    pub holdings: [Holding; 3],
    pub known: [Knowledge; SEATS],
    /// The message in time stamp order that has deleted it.
    pub deletion: Option<Id>,
    pub(super) is_gone: bool,
    pub(super) last_stamp: Option<u64>,
}

impl Object {
    pub fn is_live(&self) -> bool {
        self.deletion.is_none() && !self.is_gone
    }

    pub(super) fn is_past_for(&self, who: usize) -> bool {
        self.is_gone || self.deletion.is_some() && !self.is_owner(who)
    }

    pub(super) fn vanish(&mut self) {
        self.is_gone = true;
    }

    fn is_owner(&self, who: usize) -> bool {
        self.holdings.iter().any(|holding| holding.owner == Some(who))
    }
}

impl Model {
    /// Odd federates deal in cars. The others deal in vehicles, and know cars as such.
    pub fn deals_in_cars(who: usize) -> bool {
        who % 2 == 1
    }

    fn live(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.is_live())
    }

    pub(super) fn register(&mut self, who: usize) {
        self.objects.push(Object {
            registrar: Some(who),
            is_car: Self::deals_in_cars(who),
            holdings: [Holding { owner: Some(who), ..Holding::default() }; 3],
            ..Object::default()
        });
    }

    pub(super) fn update_range(&self, object: usize, attribute: usize) -> Option<Range> {
        let holding = self.objects[object].holdings[attribute];
        self.member(holding.owner.filter(|_| holding.is_regional)?).range
    }

    pub(super) fn discover(&mut self) {
        for index in 0..self.objects.len() {
            for who in self.joined() {
                let object = &self.objects[index];
                if !object.is_live() || object.known[who] != Knowledge::None {
                    continue;
                }
                let is_reached = |attribute| {
                    self.member(who).is_reached(attribute, self.update_range(index, attribute))
                };
                let is_seen = (object.is_car || !Self::deals_in_cars(who))
                    && (is_reached(POSITION) || is_reached(FUEL));
                if object.is_owner(who) && object.registrar == Some(who) {
                    self.objects[index].known[who] = Knowledge::Known;
                } else if is_seen || object.is_owner(who) {
                    self.objects[index].known[who] = Knowledge::Owed;
                    self.member_mut(who).owed.push(Seen::Discover(index));
                }
            }
        }
    }

    pub(super) fn delete(&mut self, who: usize, object: usize, deletion: Option<Id>) {
        self.forget(who, object);
        let object = &mut self.objects[object];
        (object.deletion, object.is_gone) = (deletion, deletion.is_none());
        object.holdings.iter_mut().for_each(|holding| holding.bids = [None; SEATS]);
    }

    pub(super) fn associate(&mut self, who: usize, object: usize, is_on: bool) {
        let object = &mut self.objects[object];
        if object.is_live() && object.holdings[POSITION].owner == Some(who) {
            object.holdings[POSITION].is_regional = is_on;
        }
    }

    pub(super) fn is_bidding(&self, who: usize) -> bool {
        self.live().flat_map(|object| &object.holdings).any(|holding| holding.bids[who].is_some())
    }

    pub(super) fn may_resign(&self, who: usize, action: ResignAction) -> bool {
        action == ResignAction::CancelThenDeleteThenDivest
            || !self.is_bidding(who)
                && (action != ResignAction::NoAction
                    || !self.live().any(|object| object.is_owner(who)))
    }

    fn divest_all(&mut self, who: usize, object: usize) {
        for attribute in [POSITION, FUEL, PRIVILEGE] {
            if self.objects[object].holdings[attribute].owner == Some(who) {
                self.divest(who, object, attribute);
            }
        }
    }

    pub(super) fn publish(&mut self, who: usize, is_on: bool) {
        self.member_mut(who).is_publishing = is_on;
        for object in (0..self.objects.len()).filter(|_| !is_on) {
            if self.objects[object].is_live() {
                self.divest_all(who, object);
            }
        }
    }

    pub(super) fn abandon(&mut self, who: usize, action: ResignAction) {
        for index in 0..self.objects.len() {
            let object = &mut self.objects[index];
            object.holdings.iter_mut().for_each(|holding| holding.bids[who] = None);
            object.registrar.take_if(|registrar| *registrar == who);
            let may_delete = object.is_live() && object.holdings[PRIVILEGE].owner == Some(who);
            if may_delete && action == ResignAction::CancelThenDeleteThenDivest {
                self.send((who as u8, 0), Subject::Removal(index), None, false);
            }
            self.divest_all(who, index);
            self.objects[index].known[who] = Knowledge::None;
        }
    }

    pub(super) fn may_transfer(
        &self,
        who: usize,
        object: usize,
        attribute: usize,
        step: Step,
    ) -> bool {
        let object = &self.objects[object];
        let holding =
            if object.is_live() { object.holdings[attribute] } else { Holding::default() };
        let owns = holding.owner == Some(who);
        let is_asking = holding.bids[who].is_some_and(|(_, if_available)| !if_available);
        let may_ask = !owns && self.member(who).is_publishing;
        object.known[who] == Knowledge::Known
            && match step {
                Step::Divest | Step::DivestIfWanted | Step::Deny => owns,
                Step::Negotiate => owns && !holding.is_divesting,
                Step::Confirm => owns && holding.is_divesting && holding.first_bidder().is_some(),
                Step::CancelNegotiation => owns && holding.is_divesting,
                Step::Acquire => may_ask,
                Step::AcquireIfAvailable => may_ask && !is_asking,
                Step::CancelAcquisition => is_asking,
            }
    }

    fn tell(&mut self, who: usize, news: News, object: usize, attribute: usize) {
        self.member_mut(who).owed.push(Seen::Ownership(news, object, attribute));
    }

    fn offer(&mut self, by: usize, object: usize, attribute: usize) {
        for who in self.joined().filter(|&who| who != by) {
            let found = &self.objects[object];
            if found.is_live()
                && found.known[who] != Knowledge::None
                && self.member(who).is_publishing
            {
                self.tell(who, News::Offer, object, attribute);
            }
        }
    }

    fn divest(&mut self, who: usize, object: usize, attribute: usize) {
        let holding = &mut self.objects[object].holdings[attribute];
        *holding =
            Holding { owner: holding.first_bidder(), bids: holding.bids, ..Holding::default() };
        let Some(winner) = holding.owner else { return self.offer(who, object, attribute) };
        holding.bids[winner] = None;
        self.tell(winner, News::Acquired, object, attribute);
        self.keep(winner, object, attribute, false);
    }

    /// The owner keeps the attribute for now. It turns down `all`, or those who ask if available.
    fn keep(&mut self, owner: usize, object: usize, attribute: usize, all: bool) {
        for who in 0..SEATS {
            let bid = &mut self.objects[object].holdings[attribute].bids[who];
            if bid.take_if(|&mut (_, if_available)| all || if_available).is_some() {
                self.tell(who, News::Unavailable, object, attribute);
            }
        }
        if self.objects[object].holdings[attribute].first_bidder().is_some() {
            self.tell(owner, News::Release, object, attribute);
        }
    }

    pub(super) fn transfer(&mut self, who: usize, object: usize, attribute: usize, step: Step) {
        if !self.objects[object].is_live() {
            return;
        }
        let holding = &mut self.objects[object].holdings[attribute];
        let is_wanted = holding.first_bidder().is_some();
        let (told, news) = match (step, holding.owner) {
            (Step::DivestIfWanted, _) if !is_wanted => return,
            (Step::Divest | Step::Confirm | Step::DivestIfWanted, _) => {
                return self.divest(who, object, attribute);
            }
            (Step::Negotiate, _) => {
                holding.is_divesting = true;
                if !is_wanted {
                    return self.offer(who, object, attribute);
                }
                (who, News::Confirm)
            }
            (Step::CancelNegotiation, _) => {
                holding.is_divesting = false;
                return self.keep(who, object, attribute, false);
            }
            (Step::Deny, _) => return self.keep(who, object, attribute, true),
            (Step::CancelAcquisition, _) => {
                holding.bids[who] = None;
                (who, News::Cancelled)
            }
            (_, None) => {
                holding.owner = Some(who);
                (who, News::Acquired)
            }
            (Step::AcquireIfAvailable, _) if !holding.is_divesting => (who, News::Unavailable),
            (_, Some(owner)) => {
                let last = holding.bids.iter().flatten().map(|bid| bid.0).max().unwrap_or(0);
                let place = holding.bids[who].map_or(last + 1, |bid| bid.0);
                holding.bids[who] = Some((place, step == Step::AcquireIfAvailable));
                match (holding.is_divesting, is_wanted) {
                    (false, _) => (owner, News::Release),
                    (true, false) => (owner, News::Confirm),
                    (true, true) => return,
                }
            }
        };
        self.tell(told, news, object, attribute);
    }
}
