//! A callback on its way to the federate.

use super::delivery::{Admitted, Found};
use crate::message::{Heading, Kind};
use crate::{Callback, Delivery, MessageRetractionHandle, ObjectInstanceHandle, Stamp, TimeType};
use pacer_fom::{AttributeHandle, InteractionClassHandle, ObjectClassHandle, OrderType};

/// Holds a callback and its bytes, so that services can be called while it is handled.
pub struct Parcel<B> {
    pub(super) bytes: Vec<u8>,
    /// The message's loaned value.
    pub(super) borrowed: Option<B>,
    pub(super) found: Found,
    pub(super) admitted: Admitted,
    pub(super) callback: Option<Box<Callback<'static>>>,
    pub(super) time_type: TimeType,
    /// The federate's time.
    pub(super) time: Stamp,
}

impl<B> Default for Parcel<B> {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            borrowed: None,
            found: Found::Nothing,
            admitted: Admitted { sender: super::NOBODY, class: 0, order: OrderType::Receive },
            callback: None,
            time_type: TimeType::Integer64,
            time: Stamp::ZERO,
        }
    }
}

impl<B: AsRef<[u8]>> Parcel<B> {
    /// Whether it holds an update, an interaction or a removal.
    #[inline(always)]
    pub fn holds_message(&self) -> bool {
        self.found == Found::Message
    }

    /// Takes out the callback that was last fetched.
    #[inline(always)]
    pub fn open(&mut self) -> Option<Callback<'_>> {
        let found = std::mem::take(&mut self.found);
        let callback = if found == Found::Callback { self.callback.take() } else { None };
        self.show(found, callback)
    }

    /// Gives a loaned value back to its sender, now that its callback is handled.
    #[inline(always)]
    pub fn close(&mut self) {
        if self.borrowed.is_some() {
            self.borrowed = None;
        }
    }

    #[inline(always)]
    pub(super) fn show(
        &self,
        found: Found,
        callback: Option<Box<Callback<'static>>>,
    ) -> Option<Callback<'_>> {
        match found {
            Found::Message => {
                let loaned = self.borrowed.as_ref().map_or(&[][..], B::as_ref);
                Some(unpack(self.time_type, self.admitted, &self.bytes, loaned))
            }
            Found::Grant(goal) => Some(goal.answer(self.time_type.time(self.time))),
            Found::Callback => callback.map(|callback| *callback),
            Found::Again | Found::Nothing => None,
        }
    }
}

#[inline(always)]
fn unpack<'a>(
    time_type: TimeType,
    Admitted { sender, class, order }: Admitted,
    bytes: &'a [u8],
    loaned: &'a [u8],
) -> Callback<'a> {
    let heading = Heading::of(bytes);
    let (tag, regions, values) = heading.content::<AttributeHandle>(bytes, loaned);
    let delivery = Delivery {
        tag,
        time: heading.timing(bytes).map(|timing| time_type.time(timing.stamp)),
        sent_order: heading.lane().order(),
        received_order: order,
        transportation: heading.lane().transportation(),
        retraction: heading
            .ordering(bytes)
            .map(|timing| MessageRetractionHandle::new(sender, timing.serial)),
        producer: sender,
        regions,
    };
    let object = ObjectInstanceHandle(heading.subject(bytes));
    match heading.kind() {
        Kind::Update => Callback::ReflectAttributeValues {
            object,
            class: ObjectClassHandle(class),
            values,
            delivery,
        },
        Kind::Interaction => Callback::ReceiveInteraction {
            class: InteractionClassHandle(class),
            values: heading.content(bytes, loaned).2,
            delivery,
        },
        Kind::Removal => Callback::RemoveObjectInstance { object, delivery },
    }
}
