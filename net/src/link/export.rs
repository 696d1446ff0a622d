//! A pass over this host's segment, which gathers the next batch for each host.
//!
//! It reads the boards, the log and the rings in the order in which a federate does, so that a bound
//! never crosses ahead of the records and messages that came before it.

use super::batch::{Bytes, Item};
use super::mirror::Mirror;
use super::source::{Source, linked};
use super::wire::FIRST;
use pacer_rt_clock::schedule::Schedule;
use pacer_rti::mirror::{self, Depth};
use pacer_shm_transport::{Address, Flags, Result, fence};
use std::sync::atomic::Ordering::SeqCst;

/// How often a pass reads the boards again because the log has moved, before it leaves them unsettled.
const ATTEMPTS: usize = 8;
/// How often counters cross, and one federate's histograms. The clock offset is renewed as often.
const FIGURES_NS: u64 = 10_000_000;

/// What a pass leaves to do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rest {
    /// Another pass, at once.
    None,
    /// Some sender needs credit as soon as a reader gets on, of which nobody tells the link.
    Short,
    Long,
}

impl Mirror {
    /// With `is_last`, it also gathers all figures.
    pub fn pass(
        &mut self,
        now_ns: u64,
        is_last: bool,
        is_congested: impl Fn(usize) -> bool,
    ) -> Result<Rest> {
        // Pairs with the fence between a federate's store to its board and its look at the log.
        fence(SeqCst);
        let round = self.gateway.round_asked();
        let (mut flagged, mut has_news, mut is_exact) = (Vec::new(), false, false);
        let (mut has_records, mut schedule) = (!self.epilogue.is_empty(), self.schedule);
        for _ in 0..ATTEMPTS {
            self.read_boards();
            let is_ahead = if self.is_first() {
                schedule = Schedule::read(self.gateway.seats().common_board()).0;
                self.read_log()?
            } else {
                self.take_request()?
            };
            let is_new = self.gateway.take_news();
            if is_new {
                self.take_news(&mut flagged)?;
            }
            (has_records, has_news) = (has_records | is_ahead, has_news | is_new);
            is_exact = !is_ahead && !is_new;
            if is_exact {
                break;
            }
        }
        if !is_exact {
            // The last records may rely on restraints that are newer than the last look.
            self.read_boards();
        }
        self.put_schedule(schedule);
        let is_time = now_ns >= self.figures_at_ns;
        if is_time {
            self.figures_at_ns = now_ns + FIGURES_NS;
        }
        if is_time
            || is_last
            || round != self.round_sent
            || self.peers.iter().any(|peer| peer.round_asked.is_some())
        {
            self.deepen_notes(is_last);
        }
        for source in self.sources.values_mut() {
            self.is_unsettled |= source.put_words(self.offset.ns, &mut self.prologue);
            source.put_messages(&mut self.peers, has_news, &is_congested, &mut self.scratch)?;
        }
        if self.is_unsettled && (has_records || !is_exact) {
            Item::Restrain.put(&mut self.prologue);
        }
        if is_exact && std::mem::take(&mut self.is_unsettled) {
            Item::Settle.put(&mut self.epilogue);
        }
        for (Address { seat, ticket }, flags) in flagged {
            Item::Flagged { seat, ticket, flags: flags.0 as u8 }.put(&mut self.epilogue);
        }
        if is_exact {
            self.put_rounds(round);
        }
        if has_news || is_time {
            self.vacate();
        }
        self.put_ticks();
        if self.courtesy_until_ns.take_if(|until| now_ns >= *until).is_some() {
            self.gateway.ask_courtesy(false);
        }
        Ok(self.put_credit().min(if is_exact { Rest::Long } else { Rest::None }))
    }

    /// A start or a resumption comes after the declarations that were made for it. Any other change
    /// comes before the records that tell of it.
    fn put_schedule(&mut self, schedule: Schedule) {
        let former = std::mem::replace(&mut self.schedule, schedule);
        let was_halted =
            !former.is_started || former.era != schedule.era || former.horizon >= former.limit;
        if former != schedule {
            Item::Schedule(schedule).put(if was_halted {
                &mut self.epilogue
            } else {
                &mut self.prologue
            });
        }
    }

    fn read_boards(&mut self) {
        let seats = self.gateway.seats();
        self.sources.iter_mut().for_each(|(&seat, source)| source.board.read(seats.board(seat)));
        self.sources
            .iter_mut()
            .for_each(|(&seat, source)| source.board.read_count(seats.board(seat)));
    }

    /// Passes one request on. The others are for the same position, so they have lost already.
    fn take_request(&mut self) -> Result<bool> {
        if self.requested == Some(self.position) {
            return Ok(false);
        }
        // In turn, so that none starves.
        let turn = (self.position % self.sources.len().max(1) as u64) as usize;
        let mut sources = self.sources.iter().skip(turn).chain(self.sources.iter().take(turn));
        // No record may follow the word of its writer's death.
        let asks = |(seat, source): &(&u8, &Source)| {
            !source.flags.has_died() && self.gateway.has_request(**seat)
        };
        let Some((&seat, _)) = sources.find(asks) else {
            return Ok(false);
        };
        let [record, snapshot] = self.gateway.read_desk(seat)?;
        let (position, record, snapshot) = (self.position, Bytes(&record), Bytes(&snapshot));
        Item::Request { position, record, snapshot }.put(&mut self.peers[FIRST].requests);
        self.requested = Some(position);
        // It may be resigning, and its figures must be final by then.
        self.sources.entry(seat).and_modify(|source| source.depth = Depth::All);
        Ok(true)
    }

    /// Looks for new occupants, raised flags and errands.
    fn take_news(&mut self, flagged: &mut Vec<(Address, Flags)>) -> Result<()> {
        for (address @ Address { seat, ticket }, flags) in Vec::from_iter(self.gateway.locals()) {
            if !self.sources.contains_key(&seat) {
                let tap = match self.gateway.tap(address) {
                    Ok(tap) => tap,
                    // It had gone before the link came, and its ring is being released.
                    Err(_) if flags.has_left() => {
                        self.gateway.release(address);
                        continue;
                    }
                    Err(error) => return Err(error),
                };
                self.sources.insert(
                    seat,
                    Source::new(address, tap, self.hosts.count(), &mut self.prologue),
                );
            }
            let source = self.sources.get_mut(&seat).expect("it was just inserted");
            if std::mem::replace(&mut source.flags, flags) != flags {
                source.depth = Depth::All;
                flagged.push((address, flags));
            }
            if self.gateway.take_errand(seat) {
                let parts = self.gateway.read_desk(seat)?;
                let parts = [Bytes(&parts[0]), Bytes(&parts[1])];
                Item::Errand { seat, ticket, parts }.put(&mut self.peers[FIRST].late);
            }
        }
        for guest in self.guests.values_mut() {
            let flags = self.gateway.seats().flags(guest.proxy.address());
            // Any other flag comes from its own host, or with the loss of that.
            if flags.has_left() && !std::mem::replace(&mut guest.has_left, true) {
                flagged.push((guest.proxy.address(), Flags::LEFT));
            }
        }
        Ok(())
    }

    fn deepen_notes(&mut self, is_last: bool) {
        self.figures_turn = (self.figures_turn + 1) % self.sources.len().max(1);
        for (index, source) in self.sources.values_mut().enumerate() {
            let depth =
                if is_last || index == self.figures_turn { Depth::All } else { Depth::Counters };
            source.depth = source.depth.max(depth);
        }
    }

    fn put_rounds(&mut self, round: u64) {
        if std::mem::replace(&mut self.round_sent, round) != round {
            Item::Round(round).put(&mut self.epilogue);
            self.finish_rounds();
        }
        for (_, peer) in linked(&mut self.peers) {
            peer.round_asked
                .take()
                .into_iter()
                .for_each(|round| Item::Echo(round).put(&mut peer.late));
        }
    }

    fn vacate(&mut self) {
        for (seat, _) in
            self.guests.extract_if(.., |_, guest| guest.has_left && guest.proxy.try_vacate())
        {
            Item::Vacated { seat }.put(&mut self.peers[self.hosts.of(seat)].late);
        }
        self.release_sources();
    }

    fn put_ticks(&mut self) {
        let (ticks, instant) = mirror::ticks(self.gateway.seats());
        let count = ticks.wrapping_sub(std::mem::replace(&mut self.ticks_sent, ticks)) as u32;
        if count > 0 && !self.is_first() {
            let instant = instant.saturating_add_signed(self.offset.ns);
            Item::Ticks { count, instant }.put(&mut self.peers[FIRST].late);
        }
    }

    fn put_credit(&mut self) -> Rest {
        let mut rest = Rest::Long;
        for (&sender, guest) in
            self.guests.iter_mut().filter(|(_, guest)| guest.proxy.owes_credit())
        {
            let late = &mut self.peers[self.hosts.of(sender)].late;
            guest.proxy.give_credit(self.gateway.waker(), |reader, position| {
                Item::Credit { sender, reader, position }.put(late);
            });
            rest = if guest.proxy.owes_credit() { Rest::Short } else { rest };
        }
        rest
    }
}
