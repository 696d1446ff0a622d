//! Checks a batch from another host, and writes it into this host's segment.

use super::batch::{Bytes, Item, items};
use super::causality::Causality;
use super::mirror::{Errand, Guest, Mirror};
use super::wire::FIRST;
use pacer_rt_clock::clock::now_ns;
use pacer_rti::mirror::{self, Board};
use pacer_shm_transport::{Address, Flags, Piece, ReaderKind, SendMode, Urgency, common_seats};
use std::sync::atomic::Ordering::Release;

const CAPACITIES: std::ops::RangeInclusive<u64> = 64 << 10..=4 << 30;
const MAX_NOTES_WORDS: u32 = 1 << 20;
/// After so many refusals in a row the first host's own appends give way, for at most this long.
const REFUSALS_BEFORE_COURTESY: u32 = 2;
const COURTESY_NS: u64 = 5_000_000;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn require(is_so: bool, otherwise: &'static str) -> Result<()> {
    if is_so { Ok(()) } else { Err(otherwise.into()) }
}

/// A ticket is the offset of an extent. Zero would match an empty seat.
fn occupant(seat: u8, ticket: u64) -> Result<Address> {
    require(ticket != 0 && ticket.is_multiple_of(1 << 16), "it names nobody")?;
    Ok(Address { seat, ticket })
}

/// What a batch has brought about.
#[derive(Default)]
pub struct Import<'a> {
    /// Whether the link has something to send in return.
    pub wants_pass: bool,
    pub farewell: Option<&'a str>,
    has_records: bool,
    /// Whom the present group is about, and its audience.
    about: Option<u8>,
    piece: Option<Piece>,
}

impl Mirror {
    pub fn import<'a>(
        &mut self,
        from: usize,
        batch: &'a [u8],
        causality: &mut Causality,
    ) -> Result<Import<'a>> {
        let mut import = Import::default();
        let outcome = items(batch).try_for_each(|item| match item? {
            Item::After { from: origin, to, count } => require(
                causality.learn(from, origin.into(), to.into(), count),
                "it counts the batches of no host",
            ),
            item => self.apply(from, item, &mut import),
        });
        if import.has_records {
            self.gateway.announce_records();
        }
        outcome.map(|()| import)
    }

    fn require_seat(&self, seat: u8, host: usize) -> Result<()> {
        require(
            self.hosts.of(seat) == host && !self.hosts.is_for_link(seat),
            "it names another host's seat",
        )
    }

    fn apply<'a>(&mut self, from: usize, item: Item<'a>, import: &mut Import<'a>) -> Result<()> {
        let (here, is_from_first, is_first) = (self.hosts.here(), from == FIRST, self.is_first());
        match item {
            Item::About { seat } => {
                self.require_seat(seat, from)?;
                (import.about, import.piece) = (Some(seat), None);
            }
            Item::Audience { seats, is_owed, is_urgent } => {
                let strangers = common_seats(&seats, &self.peers[here].seats.map(|word| !word));
                require(strangers.is_none(), "it names another host's seat")?;
                let urgency = Urgency { is_owed, is_urgent };
                import.piece = Some(Piece {
                    audience: seats,
                    urgency,
                    continues: false,
                    is_unfinished: false,
                });
            }
            Item::BoardWord { .. }
            | Item::Note { .. }
            | Item::Attached { .. }
            | Item::SendMode(_)
            | Item::Piece { .. }
            | Item::Missed { .. }
            | Item::Reached { .. } => self.apply_to_guest(item, import)?,
            Item::Restrain => {
                let unsettled = self
                    .guests
                    .iter()
                    .filter(|(seat, guest)| guest.is_unsettled && self.hosts.of(**seat) == from);
                unsettled.for_each(|(&seat, guest)| {
                    guest.board.write_restraints(self.gateway.seats().board(seat))
                });
            }
            Item::Settle => self.settle(from),
            Item::Credit { sender, reader, position } => {
                self.require_seat(reader, from)?;
                self.sources
                    .get(&sender)
                    .into_iter()
                    .for_each(|source| source.tap.credit(reader, position));
            }
            Item::Seated { seat, ticket, capacity, notes_words } => {
                // The first host also speaks for those who are lost.
                let host = if is_from_first && self.hosts.is_remote(seat) {
                    self.hosts.of(seat)
                } else {
                    from
                };
                self.require_seat(seat, host)?;
                self.seat(occupant(seat, ticket)?, capacity, notes_words)?;
            }
            Item::Flagged { seat, ticket, flags } => {
                self.require_seat(seat, self.hosts.of(seat))?;
                let (address, flags) = (occupant(seat, ticket)?, Flags(flags.into()));
                if let Some(guest) =
                    self.guests.get_mut(&seat).filter(|guest| guest.proxy.address() == address)
                {
                    guest.has_left |= flags.has_left();
                }
                self.gateway.seats().raise(address, flags);
            }
            Item::Vacated { seat } => {
                self.sources
                    .entry(seat)
                    .and_modify(|source| source.outlets[from].is_vacated = true);
                self.release_sources();
            }
            Item::Round(round) => {
                (self.peers[from].round_asked, import.wants_pass) = (Some(round), true)
            }
            Item::Echo(round) => {
                self.peers[from].round_echoed = round;
                self.finish_rounds();
            }
            Item::Record(Bytes(record)) if is_from_first => {
                while !self.gateway.append_record(record)? {
                    self.pass_jump()?;
                }
                (self.position, import.has_records) = (self.position + 1, true);
            }
            Item::Snapshot(Bytes(snapshot)) if is_from_first => {
                self.gateway.append_snapshot(snapshot)?;
                self.pass_jump()?;
                import.has_records = true;
            }
            Item::Schedule(schedule) if is_from_first => {
                self.schedule = schedule;
                self.publish_schedule();
            }
            Item::Reply { seat, ticket, parts } if is_from_first => {
                if self.sources.get(&seat).is_some_and(|source| source.address.ticket == ticket) {
                    self.gateway.reply(seat, parts.map(|part| part.0))?;
                }
            }
            Item::Request { position, record, snapshot } if is_first => {
                import.has_records |= self.commit(from, position, record.0, snapshot.0)?;
                import.wants_pass = true;
            }
            Item::Ticks { count, instant } if is_first => {
                mirror::add_ticks(self.gateway.seats(), count.into(), instant)
            }
            Item::Errand { seat, ticket, parts } if is_first => {
                self.require_seat(seat, from)?;
                self.errands.push(Errand {
                    address: occupant(seat, ticket)?,
                    parts: parts.map(|part| part.0.into()),
                });
            }
            Item::Farewell(cause) => import.farewell = Some(cause),
            // The mirror was made from it.
            Item::Welcome { .. } if is_from_first && self.position == 0 => {}
            _ => return Err("it has an item that is not for this host, or not now".into()),
        }
        Ok(())
    }

    #[inline]
    fn apply_to_guest(&mut self, item: Item<'_>, import: &mut Import<'_>) -> Result<()> {
        if let Item::Attached { seat, .. } | Item::Missed { seat, .. } = item {
            self.require_seat(seat, self.hosts.here())?;
        }
        // One that was expelled may still be sending.
        let Some(guest) = self.guests.get_mut(&import.about.ok_or("an item is about nobody")?)
        else {
            return Ok(());
        };
        let behind = self.offset.ns.saturating_neg();
        match item {
            Item::BoardWord { index, word } => {
                let place = guest
                    .board
                    .0
                    .get_mut(usize::from(index))
                    .ok_or("a word is beyond its board")?;
                (*place, guest.is_unsettled) = (Board::shift(index.into(), word, behind), true);
            }
            Item::Note { index, word } => {
                let place =
                    guest.notes.words().get(index as usize).ok_or("a word is beyond its notes")?;
                place.store(mirror::shift_note(index as usize, word, behind), Release);
            }
            Item::Attached { seat, ticket, kind } => {
                guest.proxy.attach(occupant(seat, ticket)?, ReaderKind::from_bits(kind.into()))
            }
            Item::SendMode(mode) => guest.proxy.set_send_mode(SendMode::from_word(mode.into())),
            Item::Piece { continues, is_unfinished, content: Bytes(content) } => {
                let piece = import.piece.ok_or("a message has no audience")?;
                require(guest.proxy.takes(content.len()), "a message is larger than its ring")?;
                guest.proxy.write(&Piece { continues, is_unfinished, ..piece }, content);
            }
            Item::Missed { seat, count } => guest.proxy.count_missed(seat, count.into()),
            Item::Reached { position } => {
                let was_owing = guest.proxy.owes_credit();
                guest.proxy.reach(position, self.gateway.waker());
                import.wants_pass |= !was_owing && guest.proxy.owes_credit();
            }
            _ => unreachable!("only these are about a guest"),
        }
        Ok(())
    }

    fn settle(&mut self, from: usize) {
        let (seats, hosts) = (self.gateway.seats().clone(), self.hosts);
        let is_due =
            |(seat, guest): &(&u8, &mut Guest)| guest.is_unsettled && hosts.of(**seat) == from;
        for (&seat, guest) in self.guests.iter_mut().filter(is_due) {
            guest.has_sent = guest.board.write_count(seats.board(seat));
        }
        for (&seat, guest) in self.guests.iter_mut().filter(is_due) {
            guest.is_unsettled = false;
            if guest.board.write(seats.board(seat)) || guest.has_sent {
                self.gateway.waker().wake_for_board(seat);
            }
        }
    }

    fn seat(&mut self, address: Address, capacity: u64, notes_words: u32) -> Result<()> {
        let is_sound = capacity.is_power_of_two()
            && CAPACITIES.contains(&capacity)
            && notes_words <= MAX_NOTES_WORDS;
        require(is_sound, "it describes no possible ring")?;
        if let Some(guest) = self.guests.get(&address.seat) {
            return require(guest.proxy.address() == address, "it gives out a seat that is taken");
        }
        let proxy = self.gateway.seat_proxy(address, capacity, notes_words as usize)?;
        if !self.peers[self.hosts.of(address.seat)].is_linked {
            self.gateway.seats().raise(address, Flags::CUT);
        }
        let (notes, board) = (proxy.notes(), Board::default());
        self.guests.insert(
            address.seat,
            Guest { proxy, notes, board, is_unsettled: false, has_sent: false, has_left: false },
        );
        Ok(())
    }

    /// Moves on to the log's next chunk. Nobody else appends records on this host.
    fn pass_jump(&mut self) -> Result<()> {
        require(
            !self.gateway.read_record(&mut self.scratch, |_| {})?,
            "this host's log has a record of its own",
        )
    }

    /// Appends another host's record, unless the log has moved on. Then its records are the answer.
    fn commit(
        &mut self,
        from: usize,
        position: u64,
        record: &[u8],
        mut snapshot: &[u8],
    ) -> Result<bool> {
        loop {
            self.read_log()?;
            require(position <= self.position, "it asks for a place beyond the end of the log")?;
            if position < self.position {
                self.peers[from].refusals += 1;
                if self.peers[from].refusals >= REFUSALS_BEFORE_COURTESY {
                    self.courtesy_until_ns = Some(now_ns() + COURTESY_NS);
                    self.gateway.ask_courtesy(true);
                }
                return Ok(false);
            }
            if !snapshot.is_empty() {
                self.gateway.append_snapshot(std::mem::take(&mut snapshot))?;
            } else if self.gateway.append_record(record)? {
                Item::Record(Bytes(record)).put(&mut self.epilogue);
                (self.position, self.peers[from].refusals, self.courtesy_until_ns) =
                    (position + 1, 0, None);
                self.gateway.ask_courtesy(false);
                return Ok(true);
            }
        }
    }
}
