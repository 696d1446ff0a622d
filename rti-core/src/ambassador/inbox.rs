//! What has arrived and is not yet delivered. It allocates only when it holds more than ever before.
//!
//! A sender's messages for one stamp mostly come in a row, and nothing can sort between them. So
//! only the first takes a place in the heap, and its *followers* are found in the arena: each
//! message there comes after a link, which is its length if it is a follower, and else zero.

use crate::message::Heading;
use crate::obsolete::NewestValues;
use crate::{Callback, FederateHandle, Stamp};
use serde::{Deserialize, Serialize};
use std::cmp::{Ordering, Reverse};
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

const INITIAL_BYTES: usize = 256 << 10;
const INITIAL_MESSAGES: usize = 2048;
const LINK: usize = size_of::<u64>();

/// A message in the arena.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stored {
    pub sender: FederateHandle,
    len: u32,
    at: usize,
}

impl Stored {
    #[inline]
    fn end(self) -> usize {
        self.at + self.len as usize
    }

    #[inline]
    fn bytes(self, arena: &[u8]) -> &[u8] {
        &arena[self.at..self.end()]
    }

    #[inline]
    fn follower(self, arena: &[u8]) -> Option<Self> {
        let len = u64::from_le_bytes(*arena.get(self.end()..)?.first_chunk()?) as u32;
        (len != 0).then_some(Self { len, at: self.end() + LINK, ..self })
    }

    /// This message and its followers.
    fn row(self, arena: &[u8]) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |message| message.follower(arena))
    }
}

/// Sorts by stamp, then the sender's name, then the order of sending.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamped {
    stamp: Stamp,
    /// Its sender's place in `Inbox::senders`, or [`LAST`], above the number of its arrival.
    place: u64,
    message: Stored,
}

const ARRIVAL_BITS: u32 = 48;

impl Stamped {
    fn rank(&self) -> u16 {
        (self.place >> ARRIVAL_BITS) as u16
    }

    #[inline]
    fn place(rank: u16, arrival: u64) -> u64 {
        u64::from(rank) << ARRIVAL_BITS | arrival & ((1 << ARRIVAL_BITS) - 1)
    }
}

impl Ord for Stamped {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |one: &Self| u128::from(one.stamp.0) << 64 | u128::from(one.place);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Stamped {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The rank of a message that follows all others with its stamp.
pub(super) const LAST: u16 = u16::MAX;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Item {
    Callback(Box<Callback<'static>>),
    Message(Stored),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Inbox {
    /// Callbacks, and messages in receive order.
    ready: VecDeque<Item>,
    /// Messages in receive order that wait for a constrained federate to advance.
    held: VecDeque<Stored>,
    ordered: BinaryHeap<Reverse<Stamped>>,
    /// How many messages follow those in `ordered`.
    followers: usize,
    /// The stamp and rank of the arena's last message, while another can follow it.
    #[serde(skip)]
    open_row: Option<(Stamp, u16)>,
    /// The members, and former members with messages in `ordered`, sorted by name.
    senders: Vec<(String, FederateHandle)>,
    arrivals: u64,
    arena: Vec<u8>,
    live_bytes: usize,
    /// Where the live messages move when the arena is full.
    #[serde(skip)]
    next_arena: Vec<u8>,
    /// The callbacks of saves and restores, which flow while all else is halted.
    #[serde(skip)]
    protocol: VecDeque<Callback<'static>>,
}

/// Makes room for `count` items, and touches it so that no frame takes the page faults.
fn prefault<T: Clone>(items: &mut Vec<T>, count: usize, filler: T) {
    let len = items.len();
    items.resize(count.max(len), filler);
    std::hint::black_box(&mut *items).truncate(len);
}

fn retain_from_back<T>(items: &mut VecDeque<T>, is_retained: impl FnMut(&T) -> bool) {
    items.make_contiguous().reverse();
    items.retain(is_retained);
    items.make_contiguous().reverse();
}

impl Inbox {
    /// Takes over all but the protocol callbacks from `content`.
    pub fn replace_content(&mut self, content: Self) {
        *self = Self { protocol: std::mem::take(&mut self.protocol), ..content };
    }

    pub fn prefault(&mut self) {
        let message = Stored { sender: FederateHandle(0), len: 0, at: 0 };
        self.rearrange_ordered(|all| {
            prefault(
                all,
                INITIAL_MESSAGES,
                Reverse(Stamped { stamp: Stamp::ZERO, place: 0, message }),
            )
        });
        let (mut ready, mut held) =
            (std::mem::take(&mut self.ready).into(), std::mem::take(&mut self.held).into());
        prefault(&mut ready, INITIAL_MESSAGES, Item::Message(message));
        prefault(&mut held, INITIAL_MESSAGES, message);
        (self.ready, self.held) = (ready.into(), held.into());
        prefault(&mut self.arena, INITIAL_BYTES, 1);
        prefault(&mut self.next_arena, self.arena.capacity(), 1);
    }

    /// A copy with the callbacks alone.
    pub fn without_messages(&self) -> Self {
        let callbacks = self.ready.iter().filter(|item| matches!(item, Item::Callback(_)));
        Self { ready: callbacks.cloned().collect(), ..Self::default() }
    }

    fn rearrange_ordered(&mut self, change: impl FnOnce(&mut Vec<Reverse<Stamped>>)) {
        let mut all = std::mem::take(&mut self.ordered).into_vec();
        change(&mut all);
        (self.ordered, self.open_row) = (all.into(), None);
    }

    /// Gives every follower a place of its own in the heap.
    fn break_rows(&mut self) {
        let mut arena = std::mem::take(&mut self.arena);
        self.rearrange_ordered(|all| {
            for index in 0..all.len() {
                let mut last = all[index].0;
                while let Some(message) = last.message.follower(&arena) {
                    arena[message.at - LINK..message.at].fill(0);
                    last = Stamped { place: last.place + 1, message, ..last };
                    all.push(Reverse(last));
                }
            }
        });
        (self.arena, self.followers) = (arena, 0);
    }

    /// How many bytes of messages it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.live_bytes
    }

    /// How many messages and callbacks it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.ready.len() + self.held.len() + self.ordered.len() + self.followers
    }

    /// Whether it holds nothing, other than messages that wait for their time.
    #[inline]
    pub fn is_calm(&self) -> bool {
        self.ready.len() | self.held.len() | self.protocol.len() == 0
    }

    /// Whether `pop_ready` would give anything.
    pub fn has_ready(&self, takes_messages: bool) -> bool {
        takes_messages && !self.held.is_empty()
            || self.ready.iter().any(|item| takes_messages || matches!(item, Item::Callback(_)))
    }

    /// How many messages wait in receive order, and how many in time stamp order.
    pub fn lengths(&self) -> (usize, usize) {
        let ready = self.ready.iter().filter(|item| matches!(item, Item::Message(_))).count();
        (ready + self.held.len(), self.ordered.len() + self.followers)
    }

    #[inline]
    fn make_room(&mut self, len: usize) {
        if self.live_bytes == 0 {
            self.arena.clear();
        }
        if self.arena.capacity() - self.arena.len() < LINK + len {
            self.compact(LINK + len);
        }
    }

    #[inline]
    fn store(&mut self, sender: FederateHandle, bytes: &[u8], follows: bool) -> Stored {
        let link = if follows { bytes.len() as u64 } else { 0 };
        self.arena.extend_from_slice(&link.to_le_bytes());
        let stored = Stored { sender, len: bytes.len() as u32, at: self.arena.len() };
        self.arena.extend_from_slice(bytes);
        self.live_bytes += bytes.len();
        stored
    }

    /// Moves the live messages to the other arena, leaving about half of it empty after `more`.
    #[cold]
    pub fn compact(&mut self, more: usize) {
        let mut next = std::mem::take(&mut self.next_arena);
        let former = std::mem::take(&mut self.arena);
        next.clear();
        // Exactly, or the two arenas would outbid each other for ever.
        next.reserve_exact(
            former.capacity().max((2 * (self.live_bytes + more)).next_power_of_two()),
        );
        self.relocate(&former, next, |message, next| next.extend_from_slice(message));
        self.next_arena = former;
    }

    /// A copy with the messages that `write` appends to an arena, in place of these.
    pub fn rewritten(&self, write: impl FnMut(&[u8], &mut Vec<u8>)) -> Self {
        let mut copy = self.clone();
        let former = std::mem::take(&mut copy.arena);
        copy.relocate(&former, Vec::new(), write);
        copy
    }

    fn relocate(
        &mut self,
        former: &[u8],
        mut next: Vec<u8>,
        mut write: impl FnMut(&[u8], &mut Vec<u8>),
    ) {
        let mut live_bytes = 0;
        let mut relocate = |first: &mut Stored| {
            for (index, message) in first.row(former).enumerate() {
                let at = next.len() + LINK;
                next.resize(at, 0);
                write(message.bytes(former), &mut next);
                let len = next.len() - at;
                live_bytes += len;
                if index == 0 {
                    (first.at, first.len) = (at, len as u32);
                } else {
                    next[at - LINK..at].copy_from_slice(&(len as u64).to_le_bytes());
                }
            }
        };
        self.rearrange_ordered(|all| {
            all.iter_mut().for_each(|stamped| relocate(&mut stamped.0.message))
        });
        self.held.iter_mut().for_each(&mut relocate);
        for item in &mut self.ready {
            if let Item::Message(message) = item {
                relocate(message);
            }
        }
        (self.live_bytes, self.arena) = (live_bytes, next);
    }

    /// All its messages, in no order.
    pub fn messages(&self) -> impl Iterator<Item = &[u8]> {
        let ready = self.ready.iter().filter_map(|item| match item {
            Item::Message(message) => Some(message),
            Item::Callback(_) => None,
        });
        let ordered = self.ordered.iter().map(|stamped| &stamped.0.message);
        let all = ready.chain(&self.held).chain(ordered);
        all.flat_map(|first| first.row(&self.arena)).map(|message| message.bytes(&self.arena))
    }

    /// Replaces `into` with a message that was popped.
    #[inline]
    pub fn release(&mut self, message: Stored, into: &mut Vec<u8>) {
        into.clear();
        into.extend_from_slice(message.bytes(&self.arena));
        self.live_bytes -= message.len as usize;
    }

    pub fn push_callback(&mut self, callback: Callback<'static>) {
        self.ready.push_back(Item::Callback(Box::new(callback)));
    }

    pub fn push_protocol(&mut self, callback: Callback<'static>) {
        self.protocol.push_back(callback);
    }

    #[inline]
    pub fn push_message(&mut self, sender: FederateHandle, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.open_row = None;
        let message = self.store(sender, bytes, false);
        self.ready.push_back(Item::Message(message));
    }

    #[inline]
    pub fn push_ordered(&mut self, sender: FederateHandle, rank: u16, stamp: Stamp, bytes: &[u8]) {
        self.make_room(bytes.len());
        let follows = self.open_row.replace((stamp, rank)) == Some((stamp, rank)) && rank != LAST;
        let message = self.store(sender, bytes, follows);
        self.arrivals += 1;
        if follows {
            self.followers += 1;
            return;
        }
        self.ordered.push(Reverse(Stamped {
            stamp,
            place: Stamped::place(rank, self.arrivals),
            message,
        }));
    }

    /// The next callback, or the next message in receive order if the federate `takes_messages`.
    #[inline]
    pub fn pop_ready(&mut self, takes_messages: bool) -> Option<Item> {
        if takes_messages && let Some(message) = self.held.pop_front() {
            return Some(Item::Message(message));
        }
        loop {
            match self.ready.pop_front()? {
                Item::Message(message) if !takes_messages => self.held.push_back(message),
                item => return Some(item),
            }
        }
    }

    #[inline]
    pub fn pop_protocol(&mut self) -> Option<Callback<'static>> {
        self.protocol.pop_front()
    }

    #[inline]
    pub fn has_protocol(&self) -> bool {
        !self.protocol.is_empty()
    }

    pub fn protocol(&self) -> impl Iterator<Item = &Callback<'static>> {
        self.protocol.iter()
    }

    #[inline]
    pub fn next_stamp(&self) -> Option<Stamp> {
        self.ordered.peek().map(|stamped| stamped.0.stamp)
    }

    #[inline]
    pub fn pop_ordered(&mut self) -> Option<(Stamp, Stored)> {
        let mut first = self.ordered.peek_mut()?;
        let Stamped { stamp, message, .. } = first.0;
        if let Some(follower) = message.follower(&self.arena) {
            (first.0.message, self.followers) = (follower, self.followers - 1);
        } else {
            PeekMut::pop(first);
            self.open_row = None;
        }
        Some((stamp, message))
    }

    /// Lets the messages that wait for their time be delivered in receive order.
    pub fn give_up_order(&mut self) {
        self.give_up_order_until(Stamp::NEVER);
    }

    /// As `give_up_order`, for the timestamps up to `max_timestamp`.
    pub fn give_up_order_until(&mut self, max_timestamp: Stamp) {
        self.break_rows();
        while self.next_stamp().is_some_and(|next| next <= max_timestamp)
            && let Some((_, message)) = self.pop_ordered()
        {
            self.ready.push_back(Item::Message(message));
        }
    }

    /// Whether a message of `sender` waits for its time.
    pub fn has_ordered_from(&self, sender: FederateHandle) -> bool {
        self.ordered.iter().any(|stamped| stamped.0.message.sender == sender)
    }

    /// Drops the updates whose values later ones replace, and returns their number. It ignores the
    /// timestamps above `max_timestamp`, and keeps the first `protected_count` messages in `ready`.
    pub fn remove_replaced_updates(
        &mut self,
        max_timestamp: Stamp,
        galt: Stamp,
        protected_count: usize,
    ) -> u64 {
        let (mut newest_values, former_len) = (NewestValues::default(), self.len());
        let mut is_needed = |message: &Stored, arena: &[u8]| {
            let is_replaced = newest_values.visit_queued_message(message.bytes(arena), galt);
            self.live_bytes -= if is_replaced { message.len as usize } else { 0 };
            !is_replaced
        };
        // Each queue is visited from its last message to its first.
        let mut rows = std::mem::take(&mut self.ordered).into_vec();
        rows.sort_unstable();
        let due_rows = rows.split_off(rows.partition_point(|row| row.0.stamp > max_timestamp));
        let mut row_messages = Vec::new();
        for Reverse(first) in due_rows {
            row_messages.extend(first.message.row(&self.arena));
            self.followers -= row_messages.len() - 1;
            while let Some(message) = row_messages.pop() {
                self.arena[message.at - LINK..message.at].fill(0);
                if is_needed(&message, &self.arena) {
                    let place = first.place + row_messages.len() as u64;
                    rows.push(Reverse(Stamped { place, message, ..first }));
                }
            }
        }
        (self.ordered, self.open_row) = (rows.into(), None);
        let mut message_index =
            self.ready.iter().filter(|item| matches!(item, Item::Message(_))).count();
        retain_from_back(&mut self.ready, |item| {
            let Item::Message(message) = item else { return true };
            message_index -= 1;
            message_index < protected_count || is_needed(message, &self.arena)
        });
        retain_from_back(&mut self.held, |message| is_needed(message, &self.arena));
        (former_len - self.len()) as u64
    }

    pub fn ready_len(&self) -> usize {
        self.ready.len()
    }

    /// Drops the callbacks that were pushed since `ready_len` was `len`.
    pub fn truncate_ready(&mut self, len: usize) {
        self.ready.truncate(len);
    }

    /// Drops what `sender` sent in time stamp order as its message `serial`.
    pub fn retract(&mut self, sender: FederateHandle, serial: u64) {
        self.break_rows();
        let mut keep = |message: &Stored| {
            let bytes = message.bytes(&self.arena);
            let is_retracted = message.sender == sender
                && Heading::of(bytes).ordering(bytes).is_some_and(|timing| timing.serial == serial);
            self.live_bytes -= if is_retracted { message.len as usize } else { 0 };
            !is_retracted
        };
        self.ordered.retain(|stamped| keep(&stamped.0.message));
        self.held.retain(&mut keep);
        self.ready
            .retain(|item| if let Item::Message(message) = item { keep(message) } else { true });
    }

    /// Ranks the senders anew, now that these are the members.
    pub fn rank_senders<'a>(&mut self, members: impl Iterator<Item = (&'a str, FederateHandle)>) {
        let former = std::mem::take(&mut self.senders);
        let mut is_queued = vec![false; former.len()];
        self.ordered
            .iter()
            .filter(|stamped| stamped.0.rank() != LAST)
            .for_each(|stamped| is_queued[stamped.0.rank() as usize] = true);
        let queued = former
            .iter()
            .zip(is_queued)
            .filter(|(_, is_queued)| *is_queued)
            .map(|(sender, _)| sender.clone());
        let mut senders: Vec<_> =
            members.map(|(name, handle)| (name.to_owned(), handle)).chain(queued).collect();
        senders.sort();
        senders.dedup();
        let ranks: Vec<u16> = former
            .iter()
            .map(|sender| senders.partition_point(|other| other < sender) as u16)
            .collect();
        self.rearrange_ordered(|all| {
            all.iter_mut().filter(|stamped| stamped.0.rank() != LAST).for_each(|stamped| {
                stamped.0.place = Stamped::place(ranks[stamped.0.rank() as usize], stamped.0.place)
            })
        });
        self.senders = senders;
    }

    pub fn rank(&self, sender: FederateHandle) -> u16 {
        self.senders.iter().position(|known| known.1 == sender).map_or(LAST, |rank| rank as u16)
    }
}
