//! Posts a run's events for recordings and `pacer watch`.

use crate::observe::{EVENTS_TOPIC, Event, has_event_observer, has_recorder};
use pacer_rti::Federate;
use std::time::{Duration, Instant};

/// Every federate applies each posting, so events are posted in batches at this interval.
const POST_INTERVAL: Duration = Duration::from_millis(100);
const MAX_EVENTS_PER_POST: usize = 256;

pub struct EventQueue {
    events: Vec<Event>,
    posted_at: Instant,
    /// The events that could not be posted, until a gap for them has been.
    missed_count: u64,
    /// Whether a recorder was joined at the last post.
    is_recorded: bool,
}

impl EventQueue {
    pub fn new() -> Self {
        Self { events: Vec::new(), posted_at: Instant::now(), missed_count: 0, is_recorded: false }
    }

    pub fn push(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Whether it is time to [`post`](Self::post).
    pub fn is_due(&self) -> bool {
        self.posted_at.elapsed() >= POST_INTERVAL
    }

    /// Posts the events, or drops them if nobody reads them. Those that cannot be posted, as when
    /// shared memory is full, become a gap in the next batch.
    pub fn post(&mut self, federate: &mut Federate) {
        self.posted_at = Instant::now();
        if !federate.is_joined() {
            return self.events.clear();
        }
        self.is_recorded = has_recorder(federate);
        if !has_event_observer(federate) {
            self.missed_count = 0;
            return self.events.clear();
        }
        self.post_batches(|text| {
            federate.post_reserved(EVENTS_TOPIC, text).is_ok() || federate.ending().is_some()
        });
    }

    /// `try_post` returns false if its batch is lost.
    fn post_batches(&mut self, mut try_post: impl FnMut(&str) -> bool) {
        let missed = std::mem::take(&mut self.missed_count);
        let gap = (missed > 0).then_some(Event::Gap { missed });
        let events = Vec::from_iter(gap.into_iter().chain(self.events.drain(..)));
        for batch in events.chunks(MAX_EVENTS_PER_POST) {
            if !try_post(&serde_json::to_string(batch).expect("an event is plain data")) {
                let count_events =
                    |event: &Event| if let Event::Gap { missed } = event { *missed } else { 1 };
                self.missed_count += batch.iter().map(count_events).sum::<u64>();
            }
        }
    }

    /// How many events a recorder has missed without getting a gap for them.
    pub fn count_unrecorded_events(&self) -> u64 {
        if self.is_recorded { self.missed_count } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_batches_are_counted_until_their_gap_is_posted() {
        let mut queue = EventQueue { is_recorded: true, ..EventQueue::new() };
        for expected_count in [1, 2] {
            queue.push(Event::Arm { sender: "test".into(), logical_s: 0.0 });
            queue.post_batches(|_| false);
            assert_eq!(queue.count_unrecorded_events(), expected_count);
        }
        let mut batches = Vec::new();
        queue.post_batches(|text| {
            batches.push(text.to_owned());
            true
        });
        assert_eq!(batches, [r#"[{"event":"gap","missed":2}]"#]);
        assert_eq!(queue.count_unrecorded_events(), 0);
    }
}
