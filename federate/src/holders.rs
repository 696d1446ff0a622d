//! Who holds up a rig.

use crate::{Federate, Member, Pace, Phase};
use pacer_rt_clock::clock::now_ns;
use pacer_rti_core::{Medium, Stamp, Word};

impl Federate {
    /// Whether the clock waits for `member`: the rig lists it as critical, or it regulates.
    pub fn is_critical(&self, member: &Member) -> bool {
        let listed = self.plan().and_then(|plan| plan.federates.get(&member.name));
        member.is_regulating || listed.is_some_and(|listed| listed.is_critical)
    }

    /// The federates without which the rig cannot go on at this instant: those that have yet to ask
    /// for their first advance, or else those that are furthest behind and overdue. In an unpaced
    /// rig somebody always is. In a save or restore, they are those that have not done their part.
    pub fn holders(&self) -> Vec<&Member> {
        let saving = Vec::from_iter(self.members_yet_to_save_or_restore());
        if !saving.is_empty() {
            return saving;
        }
        if !matches!(self.phase(), Some(Phase::Populating | Phase::Running)) {
            return Vec::new();
        }
        let schedule = self.schedule();
        let critical = self.members().filter(|member| self.is_critical(member));
        let paces = Vec::from_iter(critical.map(|member| (member, self.pace(member))));
        if !schedule.is_started {
            let silent = paces.iter().filter(|(_, pace)| pace.progress.wanted.is_none());
            return silent.map(|(member, _)| *member).collect();
        }
        let due = |pace: &Pace| match pace.is_waiting() {
            true => pace.progress.wanted,
            false => pace.progress.next_due(),
        };
        let now = now_ns();
        let is_overdue =
            |&time: &u64| time <= schedule.horizon && schedule.tie_for(time).instant(time) < now;
        let Some(first) = paces.iter().filter_map(|(_, pace)| due(pace)).min().filter(is_overdue)
        else {
            return Vec::new();
        };
        let behind = || paces.iter().filter(|(_, pace)| due(pace) == Some(first));
        let working = behind().filter(|(_, pace)| !pace.is_waiting());
        let mut holders = Vec::from_iter(working.map(|(member, _)| *member));
        if holders.is_empty() {
            holders = self.lowest_regulators(first);
        }
        if holders.is_empty() {
            holders.extend(behind().map(|(member, _)| *member));
        }
        holders
    }

    /// The regulators that keep a grant from reaching `time`, and wait for no other.
    fn lowest_regulators(&self, time: u64) -> Vec<&Member> {
        let Some(timebase) = self.plan().map(|plan| plan.timebase) else { return Vec::new() };
        let word = |member: &Member, word| self.medium().load(member.address.seat, word);
        let regulators = || self.members().filter(|member| member.is_regulating);
        let sent = regulators().fold(0_u64, |sum, one| sum.wrapping_add(word(one, Word::Sent)));
        // One that waits for its next message has done its part if it knows of all that were sent.
        let bound = |member: &Member| {
            let is_abreast = word(member, Word::Offer) & 1 == 1
                && word(member, Word::OfferSeen) == sent.wrapping_sub(word(member, Word::Sent));
            let stamp = word(member, if is_abreast { Word::OfferBound } else { Word::Bound });
            timebase.elapsed_ns(timebase.time_type().time(Stamp(stamp)))
        };
        let bounds = Vec::from_iter(regulators().map(|member| (member, bound(member))));
        let lowest = bounds.iter().map(|one| one.1).min().filter(|&lowest| lowest <= time);
        bounds.into_iter().filter(|one| Some(one.1) == lowest).map(|one| one.0).collect()
    }
}
