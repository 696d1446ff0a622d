//! Decides when each outgoing frame is sent. It keeps no frames: each is built as it leaves.

use crate::driver::{Driver, Link, Sink};
use crate::layout::Reject;
use crate::time::{MILLISECOND, SECOND};
use crate::{Bridge, Message, NEVER, Nanos, now};
use pacer_rt_clock::clock::sleep_until;
use pacer_rti::signals::Value;
use std::io;

/// How often the last frames are sent: one may be lost, and one may repeat a counter's value.
const LAST_ROUNDS: usize = 3;

#[derive(Clone, Copy, Default)]
struct Schedule {
    /// The message's own period; `None` if it follows the federation's frames.
    period: Option<Nanos>,
    due: Nanos,
    /// Frames that are catching up come too close together to send them all.
    not_before: Nanos,
    after_frame: bool,
    /// The message that keeps this one's counter.
    counted_by: usize,
    sequence: u64,
}

pub(super) struct Outbox {
    schedules: Vec<Schedule>,
    step: Nanos,
    /// The message to try first, so that none starves on a busy link.
    turn: usize,
    /// Since when the device has taken nothing, and when to try it next.
    blocked: Option<(Nanos, Nanos)>,
    buffer: Vec<u8>,
    pub sent: u64,
}

impl Outbox {
    pub fn new(bridge: &Bridge) -> Self {
        let messages = &bridge.outgoing;
        let schedule = |(index, message): (usize, &Message)| Schedule {
            period: message.step.filter(|period| *period != bridge.policy.step),
            // The pages of a multiplexed frame share its counter.
            counted_by: match bridge.link {
                Link::Can { .. } => {
                    messages.iter().position(|it| it.id == message.id).unwrap_or(index)
                }
                _ => index,
            },
            ..Schedule::default()
        };
        Self {
            schedules: messages.iter().enumerate().map(schedule).collect(),
            step: bridge.policy.step,
            turn: 0,
            blocked: None,
            buffer: vec![0; messages.iter().map(|it| it.layout.length()).max().unwrap_or(0)],
            sent: 0,
        }
    }

    /// Starts afresh on a link that has just opened.
    pub fn restart(&mut self) {
        self.blocked = None;
        self.hurry();
    }

    /// Makes every message due at once.
    pub fn hurry(&mut self) {
        self.schedules.iter_mut().for_each(|schedule| schedule.due = 0);
    }

    pub fn frame_ended(&mut self) {
        for schedule in self.schedules.iter_mut().filter(|it| it.period.is_none()) {
            (schedule.due, schedule.after_frame) = (schedule.due.min(schedule.not_before), true);
        }
    }

    pub fn deadline(&self) -> Nanos {
        let next = self.schedules.iter().map(|schedule| schedule.due).min().unwrap_or(NEVER);
        self.blocked.map_or(next, |(_, retry)| retry)
    }

    /// Continues each message's rolling counter from another process's.
    pub fn set_sequences(&mut self, sequences: impl IntoIterator<Item = u64>) {
        self.schedules.iter_mut().for_each(|schedule| schedule.sequence = 0);
        for (index, sequence) in sequences.into_iter().enumerate() {
            let counter_index = self.schedules[index].counted_by;
            let shared = &mut self.schedules[counter_index].sequence;
            *shared = sequence.max(*shared);
        }
    }

    /// Sends the messages that are due, and gives `on_sent` the index and the next sequence number
    /// of each.
    pub fn send(
        &mut self,
        now: Nanos,
        bridge: &Bridge,
        driver: &mut dyn Driver,
        values: &[Value],
        mut on_sent: impl FnMut(usize, u64),
    ) -> io::Result<()> {
        if self.schedules.iter().all(|schedule| schedule.due > now) {
            return Ok(());
        }
        if !driver.is_ready()? {
            return self.block(now, bridge);
        }
        let (first, count) = (self.turn, self.schedules.len());
        for index in (first..count).chain(0..first) {
            let (message, schedule) = (&bridge.outgoing[index], self.schedules[index]);
            if schedule.due > now {
                continue;
            }
            let sequence = &mut self.schedules[schedule.counted_by].sequence;
            let values = &values[message.signals.clone()];
            if let Some(frame) = message.layout.pack(values, *sequence, &mut self.buffer) {
                if !driver.send(message.id, frame)? {
                    self.turn = index;
                    return self.block(now, bridge);
                }
                *sequence += 1;
                self.sent += 1;
                on_sent(index, *sequence);
            }
            self.blocked = None;
            self.schedules[index].advance(now, self.step);
        }
        Ok(())
    }

    fn block(&mut self, now: Nanos, bridge: &Bridge) -> io::Result<()> {
        let since = self.blocked.map_or(now, |(since, _)| since);
        self.blocked = Some((since, now + (self.step / 8).clamp(50_000, MILLISECOND)));
        if now - since > bridge.policy.timeout {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "the device takes no frames"));
        }
        Ok(())
    }

    /// Sends every message a few times, and waits for them to leave. No round begins once it `is_cancelled`.
    pub fn send_last(
        &mut self,
        bridge: &Bridge,
        driver: &mut dyn Driver,
        values: &[Value],
        is_cancelled: impl Fn() -> bool,
        mut on_sent: impl FnMut(usize, u64),
    ) -> io::Result<()> {
        for round in 0..LAST_ROUNDS {
            if round > 0 {
                sleep_until(now() + self.step.min(10 * MILLISECOND));
            }
            if is_cancelled() {
                break;
            }
            self.restart();
            let give_up = now() + bridge.policy.timeout.max(SECOND);
            loop {
                if self.schedules.iter().any(|schedule| schedule.due == 0) {
                    self.send(now(), bridge, driver, values, &mut on_sent)?;
                } else if driver.is_drained()? {
                    break;
                } else if now() > give_up {
                    let unconfirmed = "the device did not take its safe values";
                    return Err(io::Error::new(io::ErrorKind::TimedOut, unconfirmed));
                } else {
                    sleep_until(driver.deadline().min(now() + MILLISECOND));
                    driver.receive(now(), &mut NullSink)?;
                }
                if let Some((_, retry)) = self.blocked {
                    sleep_until(retry);
                }
            }
        }
        Ok(())
    }
}

impl Schedule {
    fn advance(&mut self, now: Nanos, step: Nanos) {
        self.due = match self.period {
            // Keeps to its own grid unless it has fallen behind, and then does not catch up.
            Some(period) if now < self.due + period / 2 => self.due + period,
            Some(period) => now + period,
            None if std::mem::take(&mut self.after_frame) => {
                self.not_before = now + step / 2;
                // The next frame should send it; this is for when none comes.
                now + 2 * step
            }
            None => now + step,
        };
    }
}

/// Takes no notice of inputs.
struct NullSink;

impl Sink for NullSink {
    fn frame(&mut self, _: u32, _: &[u8]) {}
    fn reject(&mut self, _: Reject) {}
    fn unacknowledged(&mut self) {}
}
