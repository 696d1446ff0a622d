//! Large values that stay where their sender wrote them.
//!
//! A loaned value is the last of its message, and the medium carries it apart. While such a
//! message waits in the inbox, a key stands in place of the value's length.

use super::Ambassador;
use super::inbox::Inbox;
use crate::error::require;
use crate::message::{Heading, Kind};
use crate::{
    LogicalTime, MAX_MESSAGE_BYTES, Medium, MessageRetractionHandle, ObjectInstanceHandle, Result,
};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ParameterHandle};
use std::borrow::Cow;
use std::collections::VecDeque;

/// The loan that is being sent, and which value of which message it is.
pub(super) struct Outgoing<L> {
    pub loan: L,
    pub place: (Kind, u64, u32),
}

/// The loaned values of the messages that have arrived and are not yet delivered.
pub(super) struct Borrowings<B> {
    values: VecDeque<(u32, B)>,
    last_key: u32,
}

impl<B> Borrowings<B> {
    pub fn new() -> Self {
        Self { values: VecDeque::with_capacity(64), last_key: 0 }
    }

    /// Takes out the value that belongs to `message`, if it has one.
    #[cold]
    pub fn take(&mut self, message: &[u8]) -> Option<B> {
        let key = Heading::of(message).loan_key(message)?;
        let index = self.values.iter().position(|entry| entry.0 == key)?;
        self.values.remove(index).map(|entry| entry.1)
    }
}

/// A value, or the gap for a loan.
struct Filling<V>(Option<V>);

impl<V: AsRef<[u8]>> AsRef<[u8]> for Filling<V> {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], V::as_ref)
    }
}

fn with_gap<H, V>(
    values: impl IntoIterator<Item = (H, V)>,
    gap: H,
) -> impl Iterator<Item = (H, Filling<V>)> {
    let values = values.into_iter().map(|(handle, value)| (handle, Filling(Some(value))));
    values.chain([(gap, Filling(None))])
}

impl<M: Medium> Ambassador<M> {
    /// Sets aside `count` buffers of `bytes` each in shared memory, for [`Self::loan`].
    pub fn reserve_loans(&mut self, count: usize, bytes: usize) -> Result<()> {
        self.require_member()?;
        require!(
            bytes <= MAX_MESSAGE_BYTES,
            RTIinternalError,
            "a loaned buffer cannot exceed {} MB",
            MAX_MESSAGE_BYTES >> 20
        );
        self.medium.reserve_loans(count, bytes)
    }

    /// A buffer of `len` bytes to write a value into, which recipients then read without a copy.
    /// It never waits: None if recipients have yet to be given, or are reading, all that are large
    /// enough.
    pub fn loan(&mut self, len: usize) -> Result<Option<M::Loan>> {
        self.catch_up()?;
        self.require_member()?;
        self.medium.loan(len)
    }

    /// As [`Self::update_attribute_values`], with one more value that was written into a
    /// [loan](Self::loan).
    pub fn update_attribute_values_with_loan<V: AsRef<[u8]>>(
        &mut self,
        object: ObjectInstanceHandle,
        values: impl IntoIterator<Item = (AttributeHandle, V)>,
        (attribute, loan): (AttributeHandle, M::Loan),
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        self.outgoing = Some(Outgoing { loan, place: (Kind::Update, object.0, attribute.0) });
        let sent = self.update_attribute_values(object, with_gap(values, attribute), tag, time);
        self.outgoing = None;
        sent
    }

    /// As [`Self::send_interaction`], with one more value that was written into a
    /// [loan](Self::loan).
    pub fn send_interaction_with_loan<V: AsRef<[u8]>>(
        &mut self,
        class: InteractionClassHandle,
        values: impl IntoIterator<Item = (ParameterHandle, V)>,
        (parameter, loan): (ParameterHandle, M::Loan),
        tag: &[u8],
        time: Option<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        require!(!self.mom.is_order(class), RTIinternalError, "the MOM takes no loaned values");
        let place = (Kind::Interaction, class.0.into(), parameter.0);
        self.outgoing = Some(Outgoing { loan, place });
        let sent = self.send_interaction(class, with_gap(values, parameter), tag, time);
        self.outgoing = None;
        sent
    }

    /// Keeps the loaned value of a message that has just come from `seat`, unless the medium has
    /// copied it into the message.
    #[cold]
    pub(super) fn take_in_loan(&mut self, seat: u8, message: &mut [u8]) -> Result<()> {
        let heading = Heading::of(message);
        let Some(value) = self.medium.take_borrowed(seat) else {
            heading.close_loan(message, None);
            return Ok(());
        };
        let borrowings = &mut self.borrowings;
        borrowings.last_key = borrowings.last_key.wrapping_add(1);
        let key = heading.open_loan(message, value.as_ref().len(), borrowings.last_key);
        borrowings.values.push_back((key.ok_or_else(super::intake::damaged)?, value));
        Ok(())
    }

    /// Gives back the values whose messages have been dropped from the inbox.
    pub(super) fn return_orphaned_loans(&mut self) {
        if !self.borrowings.values.is_empty() {
            let keys = self.inbox.messages().filter_map(|bytes| Heading::of(bytes).loan_key(bytes));
            let keys: std::collections::BTreeSet<u32> = keys.collect();
            self.borrowings.values.retain(|entry| keys.contains(&entry.0));
        }
    }

    /// Copies what is still borrowed, since a former member may never evoke its callbacks.
    pub(super) fn return_all_loans(&mut self) {
        if let Cow::Owned(inbox) = self.whole_inbox() {
            self.inbox = inbox;
            self.borrowings.values.clear();
        }
    }

    /// The inbox as a save holds it: with the loaned values in their messages.
    pub(super) fn whole_inbox(&self) -> Cow<'_, Inbox> {
        if self.borrowings.values.is_empty() {
            return Cow::Borrowed(&self.inbox);
        }
        Cow::Owned(self.inbox.rewritten(|message, arena| {
            let (heading, start) = (Heading::of(message), arena.len());
            arena.extend_from_slice(message);
            let key = heading.loan_key(message);
            if let Some((_, value)) = self.borrowings.values.iter().find(|e| Some(e.0) == key) {
                heading.close_loan(&mut arena[start..], Some(value.as_ref().len()));
                arena.extend_from_slice(value.as_ref());
            }
        }))
    }
}
