//! Delivers each batch after all that led to it, whichever way they came.
//!
//! Every host counts the batches that it knows to have been sent between any two hosts, and a batch
//! starts with the counts that its receiver has not been told (after Raynal, Schiper and Toueg).
//! Between two hosts there is nothing to tell.

use super::batch::{Item, items};
use pacer_shm_transport::{Hosts, MAX_HOSTS};
use std::collections::VecDeque;

/// By sender, then receiver.
type Counts = [[u64; MAX_HOSTS]; MAX_HOSTS];

#[derive(Default)]
struct Channel {
    told: Counts,
    delivered: u64,
    /// Batches that came early.
    waiting: VecDeque<Vec<u8>>,
    is_closed: bool,
}

pub struct Causality {
    here: usize,
    sent: Counts,
    channels: Vec<Channel>,
    waiting_bytes: usize,
}

impl Causality {
    pub fn new(hosts: Hosts) -> Self {
        let channels = (0..hosts.count()).map(|_| Channel::default()).collect();
        Self { here: hosts.here(), sent: Counts::default(), channels, waiting_bytes: 0 }
    }

    /// Counts a batch. Batches that go out together are all counted first, so that whatever follows
    /// from one of them comes after all of them.
    pub fn count(&mut self, to: usize) {
        self.sent[self.here][to] += 1;
    }

    /// Starts a batch for `receiver`.
    pub fn stamp(&mut self, receiver: usize, batch: &mut Vec<u8>) {
        let (hosts, here) = (0..self.channels.len(), self.here);
        let told = &mut self.channels[receiver].told;
        for from in hosts.clone().filter(|&from| from != receiver) {
            for to in hosts.clone().filter(|&to| to != here && (from, to) != (here, receiver)) {
                let count = self.sent[from][to];
                if std::mem::replace(&mut told[from][to], count) != count {
                    Item::After { from: from as u8, to: to as u8, count }.put(batch);
                }
            }
        }
    }

    /// Whether `sender` can have [stamped](Self::stamp) a batch with a count between these hosts.
    fn is_sound(&self, sender: usize, from: usize, to: usize) -> bool {
        from.max(to) < self.channels.len()
            && ![self.here, to].contains(&from)
            && to != sender
            && (from, to) != (sender, self.here)
    }

    /// Takes in an `After` of a batch that is being delivered. False if it makes no sense.
    pub fn learn(&mut self, sender: usize, from: usize, to: usize, count: u64) -> bool {
        let is_sound = self.is_sound(sender, from, to);
        if is_sound {
            self.sent[from][to] = self.sent[from][to].max(count);
        }
        is_sound
    }

    /// A count that makes no sense holds nothing back, so that its batch is refused at once.
    fn is_due(&self, sender: usize, batch: &[u8]) -> bool {
        let mut counts = items(batch).map_while(|item| match item {
            Ok(Item::After { from, to, count }) => {
                Some((usize::from(from), usize::from(to), count))
            }
            _ => None,
        });
        counts.all(|(from, to, count)| {
            to != self.here
                || !self.is_sound(sender, from, to)
                || self.channels[from].delivered >= count
                || self.is_exhausted(from)
        })
    }

    /// Whether a batch is to be delivered now. If not, it is kept for `next`.
    pub fn admit(&mut self, from: usize, batch: &[u8]) -> bool {
        let is_due = self.channels[from].waiting.is_empty() && self.is_due(from, batch);
        if is_due {
            self.channels[from].delivered += 1;
        } else {
            self.waiting_bytes += batch.len();
            self.channels[from].waiting.push_back(batch.into());
        }
        is_due
    }

    /// A kept batch that is to be delivered now, and its sender.
    pub fn next(&mut self) -> Option<(usize, Vec<u8>)> {
        let from = (0..self.channels.len()).find(|&from| {
            self.channels[from].waiting.front().is_some_and(|batch| self.is_due(from, batch))
        })?;
        let batch = self.channels[from].waiting.pop_front()?;
        self.channels[from].delivered += 1;
        self.waiting_bytes -= batch.len();
        Some((from, batch))
    }

    pub fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    /// Nothing more will come from `host`, so nothing waits for what it may have sent.
    pub fn close(&mut self, host: usize) {
        self.channels[host].is_closed = true;
    }

    /// Closes the channel from `host`, and forgets what waits in it.
    pub fn abandon(&mut self, host: usize) {
        self.close(host);
        self.waiting_bytes -=
            self.channels[host].waiting.drain(..).map(|batch| batch.len()).sum::<usize>();
    }

    /// Whether `host` is closed, and all that came from it is delivered.
    pub fn is_exhausted(&self, host: usize) -> bool {
        self.channels[host].is_closed && self.channels[host].waiting.is_empty()
    }
}
