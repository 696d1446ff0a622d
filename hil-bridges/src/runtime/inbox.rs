//! Turns a device's frames into the newest value of each input.

use super::{Counts, Status};
use crate::control::{InputCheck, InputGroup};
use crate::driver::{Driver, Link, Sink};
use crate::layout::{CounterTracker, Reject};
use crate::safety::{Fault, Health, InputFault, START_UP};
use crate::{Bridge, Message, NEVER, Nanos};
use pacer_rti::signals::Value;
use std::io;
use std::sync::Arc;

/// An input's newest value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// In federation units.
    pub value: Value,
    /// When its frame was received.
    pub received: Nanos,
}

#[derive(Clone, Copy, Debug, Default)]
struct Arrival {
    /// 0 if the message has never been heard.
    at: Nanos,
    stale_at: Nanos,
}

/// The newest value of each input.
#[derive(Clone, Debug)]
pub struct Inputs {
    values: Vec<Value>,
    arrivals: Vec<Arrival>,
    message_of: Arc<[usize]>,
    /// Counts the times that they have changed.
    pub(super) number: u64,
}

impl Inputs {
    /// Whether the input has ever come.
    pub fn was_heard(&self, input: usize) -> bool {
        self.arrivals[self.message_of[input]].at != 0
    }

    /// The input's value, unless it has never been heard, is stale at `now`, or its link went down.
    #[inline]
    pub fn fresh(&self, input: usize, now: Nanos) -> Option<Reading> {
        let arrival = self.arrivals[self.message_of[input]];
        (now < arrival.stale_at)
            .then(|| Reading { value: self.values[input], received: arrival.at })
    }
}

struct Expected {
    index: usize,
    message: Message,
    /// Its interlock inputs, and the values that they must have.
    interlocks: Vec<(usize, f64)>,
    required: bool,
    counter: CounterTracker,
}

impl Expected {
    /// Adds this message's state to `check`.
    fn check_arrival(
        &self,
        arrival: Arrival,
        now: Nanos,
        is_link_up: bool,
        check: &mut InputCheck,
    ) {
        if arrival.at == 0 {
            check.unheard_message = check.unheard_message.or(self.required.then_some(self.index));
        } else if now < arrival.stale_at {
            if arrival.stale_at < check.stale_at {
                check.stale_at = arrival.stale_at;
                check.next_stale_message = self.index;
            }
        } else if self.required || self.message.timeout != NEVER || !is_link_up {
            check.fault = check.fault.or(Some(InputFault::Stale(self.index)));
        }
    }

    fn open_interlock(&self, values: &[Value]) -> Option<usize> {
        self.interlocks
            .iter()
            .find(|(input, closed)| values[*input].to_f64() != *closed)
            .map(|it| it.0)
    }
}

pub(super) struct Inbox {
    /// Sorted by id.
    expected: Vec<Expected>,
    inputs: Inputs,
    published: triple_buffer::Input<Inputs>,
    scratch: Vec<Value>,
    /// On a bus, frames that match no message are for others.
    shared_bus: bool,
    now: Nanos,
    counts: Counts,
    last_reject: Option<Reject>,
    /// A fault that may be over by the time that the safety rules look.
    latched: Option<Fault>,
    /// An interlock that was open in a frame since the last [`Self::check_inputs`].
    opened_interlock: Option<usize>,
    timeout: Nanos,
    unacknowledged_until: Nanos,
}

impl Inbox {
    pub fn new(bridge: &Bridge) -> (Self, triple_buffer::Output<Inputs>) {
        let inputs = Inputs {
            values: vec![Value::default(); bridge.inputs.len()],
            arrivals: vec![Arrival::default(); bridge.incoming.len()],
            message_of: bridge.inputs.iter().map(|input| input.message).collect(),
            number: 0,
        };
        let expect = |(index, message): (usize, &Message)| {
            let own = message.signals.clone().map(|index| (index, &bridge.inputs[index]));
            Expected {
                index,
                message: message.clone(),
                interlocks: own
                    .clone()
                    .filter_map(|(index, it)| Some((index, it.interlock?)))
                    .collect(),
                required: own.clone().any(|(_, input)| input.required),
                counter: CounterTracker::new(message),
            }
        };
        let mut expected: Vec<_> = bridge.incoming.iter().enumerate().map(expect).collect();
        expected.sort_by_key(|it| it.message.id);
        let (published, reader) = triple_buffer::triple_buffer(&inputs);
        let inbox = Self {
            expected,
            scratch: inputs.values.clone(),
            inputs,
            published,
            shared_bus: matches!(bridge.link, Link::Can { .. }),
            now: 0,
            counts: Counts::default(),
            last_reject: None,
            latched: None,
            opened_interlock: None,
            timeout: bridge.policy.timeout,
            unacknowledged_until: 0,
        };
        (inbox, reader)
    }

    /// Reads from the device, and returns whether the frame has new inputs to see.
    pub fn receive(&mut self, driver: &mut dyn Driver, now: Nanos) -> io::Result<bool> {
        let before = self.counts.received;
        self.now = now;
        driver.receive(self.now, self)?;
        let news = self.counts.received > before;
        if news {
            self.publish();
        }
        Ok(news)
    }

    fn publish(&mut self) {
        let next = self.published.input_buffer_mut();
        next.values.copy_from_slice(&self.inputs.values);
        next.arrivals.copy_from_slice(&self.inputs.arrivals);
        self.inputs.number += 1;
        next.number = self.inputs.number;
        self.published.publish();
    }

    pub fn lose_link(&mut self) {
        self.inputs.arrivals.iter_mut().for_each(|arrival| arrival.stale_at = 0);
        self.expected.iter_mut().for_each(|expected| expected.counter.reset());
        self.publish();
    }

    pub fn health(&mut self, now: Nanos) -> Health {
        let unacknowledged = (now < self.unacknowledged_until).then_some(Fault::Unacknowledged);
        let (mut failed, mut starting) = (self.latched.take().or(unacknowledged), None);
        for expected in &self.expected {
            let arrival = self.inputs.arrivals[expected.index];
            let silent = Some(Fault::SilentDevice(expected.index));
            if arrival.at == 0 {
                starting = starting.or(silent.filter(|_| expected.required));
            } else if now < arrival.stale_at {
                failed =
                    failed.or(expected.open_interlock(&self.inputs.values).map(Fault::Interlock));
            } else if expected.required || expected.message.timeout != NEVER {
                failed = failed.or(silent);
            }
        }
        let health =
            failed.map(Health::Failed).or(starting.map(|fault| Health::Unheard(fault, START_UP)));
        let unheard = self.find_unheard_message().map(|expected| {
            Health::Unheard(Fault::SilentDevice(expected.index), expected.message.timeout)
        });
        health.or(unheard).unwrap_or(Health::Good)
    }

    /// If the device should be sending and never has, the message that is due first.
    fn find_unheard_message(&self) -> Option<&Expected> {
        if self.counts.received > 0 {
            return None;
        }
        let periodic = self.expected.iter().filter(|expected| expected.message.timeout != NEVER);
        periodic.min_by_key(|expected| expected.message.timeout)
    }

    /// The state of each [`InputGroup`], for the outputs that depend on it.
    pub fn check_inputs(&mut self, now: Nanos, is_link_up: bool) -> [InputCheck; 2] {
        let mut checks = [InputCheck::default(); 2];
        let [device, interlocks] =
            [InputGroup::Device, InputGroup::Interlocks].map(|group| group as usize);
        checks[device].unheard_message = self.find_unheard_message().map(|expected| expected.index);
        checks[interlocks].fault = self.opened_interlock.take().map(InputFault::Open);
        for expected in &self.expected {
            let arrival = self.inputs.arrivals[expected.index];
            expected.check_arrival(arrival, now, is_link_up, &mut checks[device]);
            if !expected.interlocks.is_empty() {
                let check = &mut checks[interlocks];
                expected.check_arrival(arrival, now, is_link_up, check);
                let open = expected.open_interlock(&self.inputs.values).filter(|_| arrival.at != 0);
                check.fault = check.fault.or(open.map(InputFault::Open));
            }
        }
        checks
    }

    /// Whether the device has stopped sending a periodic message, or acknowledging commands.
    pub fn has_fallen_silent(&self, now: Nanos) -> bool {
        now < self.unacknowledged_until
            || self.expected.iter().any(|expected| {
                let arrival = self.inputs.arrivals[expected.index];
                // A lost link sets `stale_at` to 0, and is counted as that.
                (1..=now).contains(&arrival.stale_at)
            })
    }

    /// When [`Self::health`], which was last asked at `checked`, may next be worse.
    pub fn deadline(&self, checked: Nanos) -> Nanos {
        let expiries = self.inputs.arrivals.iter().map(|arrival| arrival.stale_at);
        let next = expiries.filter(|expiry| *expiry > checked).min().unwrap_or(NEVER);
        if self.latched.is_some() { 0 } else { next }
    }

    /// Puts what it knows of the device in `status`. `other_counts` has the rest of the counts.
    pub fn report(&self, status: &mut Status, other_counts: Counts, time: Nanos) {
        let Counts { received, bad, missed, interlock_open, saturated, .. } = self.counts;
        let saturated = saturated + other_counts.saturated;
        status.counts = Counts { received, bad, missed, interlock_open, saturated, ..other_counts };
        let arrivals = &self.inputs.arrivals;
        status.is_silent = time < self.unacknowledged_until
            || self.expected.iter().any(|expected| {
                expected.message.timeout != NEVER && time >= arrivals[expected.index].stale_at
            });
        status.last_reject = self.last_reject;
    }
}

impl Sink for Inbox {
    fn frame(&mut self, id: u32, frame: &[u8]) {
        let first = self.expected.partition_point(|it| it.message.id < id);
        let (mut taken, mut why) = (false, Reject::Unknown);
        // A multiplexed frame belongs to several messages.
        for expected in self.expected[first..].iter_mut().take_while(|it| it.message.id == id) {
            let signals = expected.message.signals.clone();
            let values = &mut self.scratch[..signals.len()];
            let checked = expected.message.layout.unpack(frame, values).and_then(|is_saturated| {
                Ok((is_saturated, expected.counter.check_frame(frame, self.now)?))
            });
            match checked {
                Ok((is_saturated, missed)) => {
                    taken = true;
                    self.counts.saturated += u64::from(is_saturated);
                    self.counts.missed += missed;
                    self.inputs.values[signals].copy_from_slice(values);
                    let stale_at = self.now.saturating_add(expected.message.timeout);
                    self.inputs.arrivals[expected.index] = Arrival { at: self.now, stale_at };
                    let open = expected.open_interlock(&self.inputs.values);
                    self.counts.interlock_open += u64::from(open.is_some());
                    self.opened_interlock = self.opened_interlock.or(open);
                    self.latched = self.latched.or(open.map(Fault::Interlock));
                }
                Err(Reject::Unknown) => {}
                Err(reject) => why = reject,
            }
        }
        if taken {
            self.counts.received += 1;
        } else if why != Reject::Unknown || !self.shared_bus {
            self.reject(why);
        }
    }

    fn reject(&mut self, why: Reject) {
        self.counts.bad += 1;
        self.last_reject = Some(why);
    }

    fn unacknowledged(&mut self) {
        self.latched = self.latched.or(Some(Fault::Unacknowledged));
        self.unacknowledged_until = self.now + self.timeout;
    }
}
