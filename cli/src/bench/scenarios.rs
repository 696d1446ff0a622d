//! The timed loops. Every federate runs the same one, and the first one's figures count.

use super::worker::Worker;
use anyhow::{Result, ensure};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::histogram::Distribution;
use pacer_rti::{FrameLoop, LogicalTime};
use serde_json::{Value, json};
use std::time::Duration;

/// A sender in time stamp order advances after so many updates.
const UPDATES_PER_ADVANCE: u64 = 100;
/// A fan-out's burst has at most so many updates and bytes, so that it never waits for room.
const BURST_UPDATES: u64 = 1000;
const BURST_BYTES: u64 = 1 << 20;
/// Long enough for a subscriber to fall asleep.
const LULL: Duration = Duration::from_micros(200);

fn per_second(count: u64, start: u64) -> u64 {
    (count as f64 * 1e9 / (now_ns() - start) as f64) as u64
}

impl Worker {
    pub fn pingpong<const IS_STAMPED: bool>(&mut self) -> Result<Value> {
        let mut trips = Distribution::default();
        self.repeat(self.count, |it, number| {
            let time = IS_STAMPED.then(|| (2 * number as i64 - i64::from(it.is_first)).into());
            if !it.is_first {
                it.receive::<IS_STAMPED>(number)?;
                return it.send(time);
            }
            let start = now_ns();
            it.send(time)?;
            it.receive::<IS_STAMPED>(number)?;
            trips.record((now_ns() - start) / 2);
            Ok(())
        })?;
        if IS_STAMPED {
            // Or the other's last grant would never come.
            self.federate.disable_time_regulation()?;
        }
        let summary = trips.summary();
        Ok(json!({
            "one_way_p50_ns": summary.p50,
            "one_way_p99_ns": summary.p99,
            "one_way_p999_ns": summary.p999,
            "one_way_mean_ns": trips.mean() as u64,
        }))
    }

    #[inline]
    fn receive<const IS_STAMPED: bool>(&mut self, number: u64) -> Result<()> {
        if !IS_STAMPED {
            return self.until(|tally| tally.reflected == number);
        }
        self.federate.next_message_request(i64::MAX / 2)?;
        self.await_grant(number, number)
    }

    #[inline]
    fn await_grant(&mut self, number: u64, reflections: u64) -> Result<()> {
        self.until(|tally| tally.answers == number)?;
        ensure!(self.tally.reflected == reflections, "a grant came before its step's data");
        Ok(())
    }

    pub fn throughput(&mut self, is_stamped: bool) -> Result<Value> {
        let (start, count) = (now_ns(), self.count);
        let due = |step: u64| count.min(step * UPDATES_PER_ADVANCE);
        let done = match (self.is_first, is_stamped) {
            (true, false) => self.repeat(count, |it, _| it.send(None))?,
            (false, false) => {
                self.until(|tally| tally.reflected == count || tally.is_last)?;
                self.tally.reflected
            }
            (is_sender, true) => {
                due(self.repeat(count.div_ceil(UPDATES_PER_ADVANCE), |it, step| {
                    if is_sender {
                        (due(step - 1)..due(step))
                            .try_for_each(|_| it.send(Some((step as i64).into())))?;
                    }
                    it.federate.time_advance_request(step as i64)?;
                    it.await_grant(step, if is_sender { 0 } else { due(step) })
                })?)
            }
        };
        self.meet()?;
        Ok(json!({ "updates_per_s": per_second(done, start) }))
    }

    /// Each burst finds the subscribers asleep. Its first update wakes them, and is timed apart.
    pub fn fanout(&mut self, update_bytes: u64) -> Result<Value> {
        let updates = (BURST_BYTES / update_bytes).clamp(1, BURST_UPDATES);
        let (mut wake_ups, mut bursts) = (Distribution::default(), Distribution::default());
        for burst in 1..=self.count {
            if self.is_first {
                std::thread::sleep(LULL * (self.others as u32 + 4));
                let start = now_ns();
                self.send(None)?;
                let woken = now_ns();
                (0..updates).try_for_each(|_| self.send(None))?;
                bursts.record(now_ns() - woken);
                wake_ups.record(woken - start);
            } else {
                self.until(|tally| tally.reflected == burst * (updates + 1))?;
            }
            self.meet()?;
        }
        let each = |ns: f64| (ns * 10.0 / updates as f64).round() / 10.0;
        Ok(json!({
            "send_p50_ns": each(bursts.percentile(50.0) as f64),
            "send_mean_ns": each(bursts.mean()),
            "wake_up_p50_ns": wake_ups.percentile(50.0),
            "wake_up_p99_ns": wake_ups.percentile(99.0),
        }))
    }

    #[inline]
    fn send_all(&mut self, time: LogicalTime) -> Result<()> {
        (0..self.objects.len()).try_for_each(|_| self.send(Some(time)))
    }

    #[inline]
    fn step(&mut self, number: u64) -> Result<()> {
        self.send_all((number as i64).into())?;
        self.federate.time_advance_request(number as i64)?;
        self.await_grant(number, number * self.others * self.objects.len() as u64)
    }

    /// In the first step each federate maps the others' rings, so that one is timed apart.
    pub fn lockstep(&mut self) -> Result<Value> {
        let began = now_ns();
        self.step(1)?;
        self.meet()?;
        let start = now_ns();
        let steps = self.repeat(self.count, |it, number| it.step(number + 1))?;
        Ok(json!({ "steps_per_s": per_second(steps, start), "first_step_ns": start - began }))
    }

    pub fn paced(&mut self) -> Result<()> {
        let each_step = self.others * self.objects.len() as u64;
        let mut frames = FrameLoop::new(&mut self.federate)?;
        while let Some(frame) =
            frames.next(&mut self.federate, |_, callback| self.tally.note(callback))?
        {
            self.await_grant(self.tally.answers, frame.number * each_step)?;
            self.send_all(frame.next_time)?;
        }
        Ok(())
    }
}
