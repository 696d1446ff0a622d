//! What a federate counts about itself, and shows to the others.
//!
//! Its counts, time and lookahead cost a few stores, and are always kept. Whatever needs the clock
//! or a look at the queues is kept only while somebody subscribes to `HLAfederate`.

use super::super::Ambassador;
use super::super::time::Mode;
use super::super::view::Known;
use crate::message::Lane;
use crate::state::{Action, MomNews, MomStep, TimeStatus};
use crate::{Gauge, Medium, Member, Stamp, Tally, Word};
use pacer_fom::{ObjectModel, TransportationType};

/// Counting a longer queue takes a while, so that is done only every `RECOUNT_NS`.
const SHORT_QUEUE: usize = 64;
const RECOUNT_NS: u64 = 10_000_000;

/// The counts of one class: two, by transportation, for each of the first tallies.
const ROW: usize = 16;

/// The tallies by class and transportation, since this federate joined.
#[derive(Default)]
pub(in super::super) struct Ledger(Vec<u64>);

impl Ledger {
    pub(super) fn fit(&mut self, model: &ObjectModel) {
        let classes = model.object_classes().len().max(model.interaction_classes().len());
        self.0.resize((classes + 1) * ROW, 0);
    }

    #[inline(always)]
    pub fn count(&mut self, medium: &mut impl Medium, tally: Tally, class: u32, lane: Lane) {
        let at = class as usize * ROW + tally as usize * 2 + usize::from(!lane.is_reliable());
        if let Some(count) = self.0.get_mut(at) {
            *count += 1;
        }
        medium.tally(tally);
    }

    #[inline(always)]
    pub fn count_reflection(&mut self, medium: &mut impl Medium, known: &mut Known, lane: Lane) {
        self.count(medium, Tally::Reflections, known.registered.0, lane);
        if !known.was_reflected {
            known.was_reflected = true;
            self.count(medium, Tally::InstancesReflected, known.registered.0, Lane::default());
        }
    }

    /// The classes with a count, and their counts.
    pub(super) fn counts(
        &self,
        tally: Tally,
        transportation: TransportationType,
    ) -> impl Iterator<Item = (u32, u64)> {
        let rows = self.0.chunks(ROW);
        let counts = rows.map(move |row| row[tally as usize * 2 + transportation as usize]);
        (0..).zip(counts).filter(|count| count.1 > 0)
    }
}

/// What a watched federate has last shown.
#[derive(Default)]
pub(super) struct Showing {
    pub told: Option<TimeStatus>,
    /// Since when it is advancing, and for how long it was before that.
    advancing_since_ns: Option<u64>,
    advancing_ns: u64,
    recount_at_ns: u64,
}

impl<M: Medium> Ambassador<M> {
    /// Shows this federate's time, and whether it is advancing.
    #[inline]
    pub(in super::super) fn show_time(&mut self) {
        let clock = &self.local.clock;
        self.medium.show(Gauge::Time, clock.time.0 << 1 | u64::from(clock.is_advancing()));
    }

    /// Shows what only the rarer services of time management change.
    pub(in super::super) fn show_time_settings(&mut self) {
        self.show_time();
        let clock = &self.local.clock;
        let word = clock.lookahead.0 << 1 | u64::from(clock.is_asynchronous);
        self.medium.show(Gauge::Lookahead, word);
    }

    /// Shows the rest, if anybody watches.
    #[inline(never)]
    pub(in super::super) fn show_figures(&mut self) {
        if !self.mom.duties.is_watched {
            return;
        }
        let (now, clock, showing) =
            (self.medium.now_ns(), &self.local.clock, &mut self.mom.showing);
        let status = TimeStatus {
            is_advancing: clock.is_advancing(),
            is_asynchronous: clock.is_asynchronous,
        };
        if status.is_advancing != showing.advancing_since_ns.is_some() {
            showing.advancing_ns += showing.advancing_since_ns.map_or(0, |since| now - since);
            showing.advancing_since_ns = status.is_advancing.then_some(now);
            // One word, so that a reader cannot count a stretch twice.
            let word = match showing.advancing_since_ns {
                Some(since) => since.saturating_sub(showing.advancing_ns) << 1 | 1,
                None => showing.advancing_ns << 1,
            };
            self.medium.show(Gauge::Advancing, word);
        }
        if self.inbox.len() <= SHORT_QUEUE || now >= showing.recount_at_ns {
            showing.recount_at_ns = now + RECOUNT_NS;
            let (in_receive_order, in_stamp_order) = self.inbox.lengths();
            self.medium.show(Gauge::ReceiveQueue, in_receive_order as u64);
            self.medium.show(Gauge::OrderedQueue, in_stamp_order as u64);
        }
        self.medium.show(Gauge::NextStamp, self.inbox.next_stamp().map_or(0, |next| next.next().0));
        if self.mom.duties.tells_time_status && showing.told.replace(status) != Some(status) {
            self.tell_mom(|this| Some(MomNews::Time(this.me, status)));
        }
    }

    /// Commits news for the MOM's subscribers. If that fails, so does the next service.
    pub(super) fn tell_mom(&mut self, news: impl Fn(&Self) -> Option<MomNews>) {
        _ = self.commit_anytime(|this| Ok(news(this).map(MomStep::Tell).map(Action::Mom)));
    }

    pub(super) fn gauge_of(&self, member: &Member, gauge: Gauge) -> u64 {
        self.medium.gauge(member.address.seat, gauge)
    }

    pub(super) fn time_of(&self, member: &Member) -> Stamp {
        Stamp(self.gauge_of(member, Gauge::Time) >> 1)
    }

    pub(super) fn lookahead_of(&self, member: &Member) -> Option<Stamp> {
        member.is_regulating.then(|| Stamp(self.gauge_of(member, Gauge::Lookahead) >> 1))
    }

    pub(super) fn time_status_of(&self, member: &Member) -> TimeStatus {
        TimeStatus {
            is_advancing: self.gauge_of(member, Gauge::Time) & 1 == 1,
            is_asynchronous: self.gauge_of(member, Gauge::Lookahead) & 1 == 1,
        }
    }

    /// For how long `member` has been advancing while it was watched.
    pub(super) fn advancing_ns_of(&self, member: &Member, now_ns: u64) -> u64 {
        let word = self.gauge_of(member, Gauge::Advancing);
        if word & 1 == 1 { now_ns.saturating_sub(word >> 1) } else { word >> 1 }
    }

    /// The lowest bound of the other regulators, or what `member` has made sure of beyond that.
    pub(super) fn galt_of(&self, member: &Member) -> Option<Stamp> {
        let word = |one: &Member, word| Stamp(self.medium.load(one.address.seat, word));
        let others = self.state.members().filter(|other| other.handle != member.handle);
        let bounds = others.filter(|other| other.is_regulating).map(|one| word(one, Word::Bound));
        let is_own_and_current =
            member.handle == self.me && self.local.clock.constraint == Mode::On;
        let known =
            if is_own_and_current { self.lookout.galt } else { word(member, Word::Accepts) };
        bounds.min().map(|lowest| lowest.max(known))
    }

    pub(super) fn lits_of(&self, member: &Member) -> Option<Stamp> {
        let next = self.gauge_of(member, Gauge::NextStamp).checked_sub(1).map(Stamp);
        self.galt_of(member).into_iter().chain(next).min()
    }
}
