//! Finds the messages that a federate which is not critical can skip.

use crate::Stamp;
use crate::message::{Heading, Kind};
use pacer_fom::AttributeHandle;
use std::collections::BTreeMap;

/// Visits messages from the newest to the oldest, and remembers which values they replace.
#[derive(Default)]
pub(crate) struct NewestValues {
    /// By object, attribute, and whether the order is time stamp order: the highest timestamp of
    /// the final updates visited so far.
    timestamps: BTreeMap<(u64, AttributeHandle, bool), Stamp>,
}

impl NewestValues {
    /// As `visit_message`, for a message that is due in the queue of a federate with this `galt`.
    pub fn visit_queued_message(&mut self, message: &[u8], galt: Stamp) -> bool {
        let timing = Heading::of(message).ordering(message);
        self.visit_message(
            message,
            timing.is_none_or(|timing| timing.stamp <= timing.floor.max(galt)),
        )
    }

    /// Whether `message` is an update all of whose values are replaced by those visited before.
    /// It replaces older values itself if it `is_final`: due, and impossible to retract.
    fn visit_message(&mut self, message: &[u8], is_final: bool) -> bool {
        let Some(heading) = Heading::read(message).filter(|heading| heading.kind() == Kind::Update)
        else {
            return false;
        };
        let timing = heading.ordering(message);
        let timestamp = timing.map_or(Stamp::ZERO, |timing| timing.stamp);
        let (.., values) = heading.content::<AttributeHandle>(message, &[]);
        let mut is_replaced = true;
        for (attribute, _) in values {
            let key = (heading.subject(message), attribute, timing.is_some());
            if self.timestamps.get(&key).is_none_or(|&newest| newest < timestamp) {
                is_replaced = false;
                if is_final {
                    self.timestamps.insert(key, timestamp);
                }
            }
        }
        is_replaced
    }
}

/// Whether `message` is an attribute update, as opposed to an interaction.
#[doc(hidden)]
pub fn is_attribute_update(message: &[u8]) -> bool {
    Heading::read(message).is_some_and(|heading| heading.kind() == Kind::Update)
}

/// For each of one sender's `messages`, in the order of sending: whether it is an update whose
/// values later ones replace, or a best-effort interaction.
///
/// An update in time stamp order replaces others only once the sender has advanced beyond its
/// timestamp, so that the value of the present is kept beside that of the sender's next frame.
#[doc(hidden)]
pub fn find_obsolete_messages(messages: &[&[u8]]) -> Vec<bool> {
    let mut newest_values = NewestValues::default();
    // The highest floor of the later messages, and of those sent at `log_position`.
    let (mut max_floor, mut max_floor_at_position, mut log_position) =
        (Stamp::ZERO, Stamp::ZERO, 0);
    let mut obsolete_flags = vec![false; messages.len()];
    for (message, is_obsolete) in messages.iter().zip(&mut obsolete_flags).rev() {
        let Some(heading) = Heading::read(message) else { continue };
        if heading.position(message) != log_position {
            (log_position, max_floor_at_position) = (heading.position(message), Stamp::ZERO);
        }
        let timing = heading.ordering(message);
        // A retraction is a record of the log, so there was none while the position was the same.
        let is_final = timing.is_none_or(|timing| {
            timing.stamp < max_floor && timing.stamp <= timing.floor.max(max_floor_at_position)
        });
        *is_obsolete = newest_values.visit_message(message, is_final)
            || heading.kind() == Kind::Interaction && !heading.lane().is_reliable();
        if let Some(timing) = timing {
            max_floor = max_floor.max(timing.floor);
            max_floor_at_position = max_floor_at_position.max(timing.floor);
        }
    }
    obsolete_flags
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{Draft, Lane, Timing};
    use pacer_fom::{OrderType, TransportationType};

    /// A reliable message. `times` is its timestamp and its sender's floor.
    fn build_message(
        kind: Kind,
        log_position: u64,
        attributes: &[u32],
        times: Option<(u64, u64)>,
    ) -> Vec<u8> {
        let timing = times.map(|(stamp, floor)| Timing {
            stamp: Stamp(stamp),
            serial: 1,
            floor: Stamp(floor),
        });
        let mut draft = Draft::default();
        draft.begin(log_position, kind, 1, timing, &[], &[]);
        attributes.iter().for_each(|&attribute| draft.push(attribute, &[7; 8]));
        draft.set_lane(
            Lane::new(OrderType::TimeStamp, TransportationType::Reliable).taken(times.is_some()),
        );
        draft.bytes
    }

    fn find_obsolete<const N: usize>(messages: [Vec<u8>; N]) -> Vec<bool> {
        find_obsolete_messages(&messages.each_ref().map(Vec::as_slice))
    }

    #[test]
    fn update_is_obsolete_only_if_all_its_attributes_are_replaced() {
        let messages = [&[1, 2][..], &[1, 3], &[2], &[1]]
            .map(|attributes| build_message(Kind::Update, 0, attributes, None));
        assert_eq!(find_obsolete(messages), [true, false, false, false]);
    }

    #[test]
    fn reliable_interaction_is_never_obsolete() {
        let messages = [(); 2].map(|()| build_message(Kind::Interaction, 0, &[1], None));
        assert_eq!(find_obsolete(messages), [false, false]);
    }

    #[test]
    fn value_of_the_next_frame_does_not_replace_the_present_one() {
        let messages =
            [1, 2, 3].map(|time| build_message(Kind::Update, time, &[1], Some((time, time))));
        assert_eq!(find_obsolete(messages), [true, false, false]);
    }

    #[test]
    fn update_with_a_lower_timestamp_replaces_nothing() {
        let messages = [(9, 1), (2, 2), (20, 20)]
            .map(|times| build_message(Kind::Update, 0, &[1], Some(times)));
        assert_eq!(find_obsolete(messages), [false, false, false]);
    }

    #[test]
    fn update_that_may_have_been_retracted_replaces_nothing() {
        let build_messages = |last_position| {
            [(0, (1, 1)), (0, (5, 2)), (last_position, (9, 9))]
                .map(|(position, times)| build_message(Kind::Update, position, &[1], Some(times)))
        };
        assert_eq!(find_obsolete(build_messages(0)), [true, false, false]);
        assert_eq!(find_obsolete(build_messages(1)), [false, false, false]);
    }
}
