//! When a recording's events are played, and with which stamps.

use super::reader::{Reader, Survey};
use super::stage::Stage;
use crate::observe::{Event, Order, Seen};
use anyhow::{Result, bail};
use pacer_rti::signals::StaleSet;
use pacer_rti::{LogicalTime, Period, Phase, Scale, TimeType, Timebase};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);

pub struct Player<'a> {
    pub stage: &'a mut Stage,
    pub survey: &'a Survey,
    pub reader: Reader,
    pub stop: &'a AtomicBool,
}

/// The time that is `ns` after a rig's first frame. What is within rounding of a frame is on it.
fn time_at(timebase: Timebase, step: Period, ns: u64) -> LogicalTime {
    let rounding = match timebase.time_type() {
        TimeType::Integer64 => timebase.unit.frame_ns(1).saturating_sub(1),
        TimeType::Float64 => 1000.min(step.frame_ns(1) / 16),
    };
    let frame = step.frames_in(ns.saturating_add(rounding));
    if step.frame_ns(frame).abs_diff(ns) <= rounding {
        return timebase.frame_time(step, frame);
    }
    timebase.frame_time(const { Period::new(1, 1).unwrap() }, ns)
}

fn later(one: LogicalTime, other: LogicalTime) -> LogicalTime {
    if one > other { one } else { other }
}

impl Player<'_> {
    fn next(&mut self) -> Result<Option<Seen>> {
        let seen = self.reader.next(|sender| self.stage.find(sender).is_some())?;
        Ok(seen.filter(|seen| !matches!(seen.event, Event::Restore { .. })))
    }

    /// Waits until no stand-in is advancing. False if the replay must end instead.
    fn await_grants(&mut self) -> Result<bool> {
        for stand_in in &mut self.stage.cast {
            while stand_in.federate.is_time_advancing() {
                let has_come = stand_in.evoke(POLL)?;
                let is_over = stand_in.federate.phase() >= Some(Phase::PostProcessing);
                if self.stop.load(Relaxed) || is_over && !has_come {
                    return Ok(false);
                }
                if let Some(reason) = stand_in.federate.ending() {
                    bail!("the federation is over: {}", crate::text::printable(reason));
                }
            }
        }
        Ok(!self.stop.load(Relaxed))
    }

    /// With no lookahead, any recorded stamp can be sent. Gives the time from which all may send.
    fn regulate(&mut self) -> Result<Option<LogicalTime>> {
        for stand_in in &mut self.stage.cast {
            match stand_in.federate.time_type() {
                TimeType::Integer64 => stand_in.federate.enable_time_regulation(0_i64)?,
                TimeType::Float64 => stand_in.federate.enable_time_regulation(0.0)?,
            }
        }
        let is_enabled = self.await_grants()?;
        let times = self.stage.cast.iter().map(|stand_in| stand_in.federate.logical_time());
        Ok(times.reduce(later).filter(|_| is_enabled))
    }

    /// Advances all stand-ins. If `is_available`, they may still send at `time`.
    fn advance(&mut self, time: LogicalTime, is_available: bool) -> Result<bool> {
        for stand_in in &mut self.stage.cast {
            match is_available {
                true => stand_in.federate.time_advance_request_available(time)?,
                false => stand_in.federate.time_advance_request(time)?,
            }
        }
        self.await_grants()
    }

    /// In a rig, each frame sends what is stamped up to the next. False if it ended early.
    pub fn play_in_frames(&mut self, timebase: Timebase, step: Period) -> Result<bool> {
        let header = &self.survey.header;
        let mut upcoming = self.next()?;
        while let Some(seen) =
            upcoming.take_if(|seen| seen.event.message().is_none() && seen.at_ns <= header.start_ns)
        {
            self.stage.act(&seen.event, None)?;
            upcoming = self.next()?;
        }
        let Some(start) = self.regulate()? else { return Ok(false) };
        let mut frame = timebase.first_frame_from(step, start);
        let first_ns = step.frame_ns(frame);
        let shifted = |ns: u64| ns.saturating_add(first_ns).saturating_sub(header.start_ns);
        let place = |ns: u64| time_at(timebase, step, shifted(ns));
        let recorded = header.clock.map(|clock| clock.timebase);
        let is_exact = recorded == Some(timebase) && header.start_ns == first_ns;
        let stamp = |seen: &Seen| {
            let time = match &seen.event {
                Event::Post { topic, text } => StaleSet::parse_posting(topic, text)?.time?,
                event => event.message()?.stamp(header.time_type)?,
            };
            let ns = recorded.map_or(seen.at_ns, |recorded| recorded.elapsed_ns(time));
            Some(if is_exact { time } else { place(ns) })
        };

        let end = place(self.survey.end_ns);
        let mut floor = timebase.frame_time(step, frame);
        let mut is_going = self.advance(floor, true)?;
        while is_going {
            frame += 1;
            let next = timebase.frame_time(step, frame);
            while let Some(seen) = &upcoming {
                let is_ordered =
                    seen.event.message().is_some_and(|it| it.order == Order::Timestamp);
                let time = stamp(seen).map(|it| if is_ordered { later(it, floor) } else { it });
                if time.filter(|_| is_ordered).unwrap_or_else(|| place(seen.at_ns)) > next {
                    break;
                }
                self.stage.act(&seen.event, time)?;
                upcoming = self.next()?;
            }
            is_going = self.advance(next, false)?;
            if upcoming.is_none() && next >= end {
                return Ok(true);
            }
            floor = just_after(next);
        }
        Ok(false)
    }

    /// Outside a rig, events follow the wall clock and keep their stamps. False if it ended early.
    pub fn play_by_wall_clock(&mut self, scale: Scale) -> Result<bool> {
        let Some(mut now) = self.regulate()? else { return Ok(false) };
        let (header, began) = (&self.survey.header, Instant::now());
        // Those who are already further on must not get messages from their past.
        let mut delay = None;
        while let Some(Seen { at_ns, event }) = self.next()? {
            let due = match scale {
                Scale::Real(scale) => {
                    Duration::from_nanos(at_ns.saturating_sub(header.start_ns)).div_f64(scale)
                }
                _ => Duration::ZERO,
            };
            while let Some(left) = due.checked_sub(began.elapsed())
                && !self.stop.load(Relaxed)
            {
                std::thread::sleep(left.min(POLL));
                self.stage.cast.iter_mut().try_for_each(|it| it.settle())?;
            }
            let mut time = event.message().and_then(|message| message.stamp(header.time_type));
            if let Some(stamp) = time
                && event.message().is_some_and(|message| message.order == Order::Timestamp)
            {
                let stamp =
                    later(delayed(stamp, *delay.get_or_insert((stamp, later(stamp, now)))), now);
                if stamp > now && !self.advance(stamp, true)? {
                    return Ok(false);
                }
                (now, time) = (stamp, Some(stamp));
            }
            if self.stop.load(Relaxed) {
                return Ok(false);
            }
            self.stage.act(&event, time)?;
        }
        Ok(true)
    }
}

/// `time`, moved on as far as from `from` to `to`.
fn delayed(time: LogicalTime, (from, to): (LogicalTime, LogicalTime)) -> LogicalTime {
    match time {
        LogicalTime::Integer64(time) => time.saturating_add(to.as_i64() - from.as_i64()).into(),
        LogicalTime::Float64(time) => (time + (to.as_f64() - from.as_f64())).into(),
    }
}

fn just_after(time: LogicalTime) -> LogicalTime {
    match time {
        LogicalTime::Integer64(time) => time.saturating_add(1).into(),
        LogicalTime::Float64(time) => time.next_up().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_that_are_moved_stay_on_frames_and_events_between_them_do_not() {
        let step: Period = "120Hz".parse().unwrap();
        for time_type in [TimeType::Integer64, TimeType::Float64] {
            let timebase = Timebase::new(time_type, None, Duration::ZERO);
            for (frame, shift) in (0..50).flat_map(|frame| [1, 2, 1000].map(|it| (frame, it))) {
                let ns =
                    timebase.elapsed_ns(timebase.frame_time(step, frame)) + step.frame_ns(shift);
                let expected = timebase.frame_time(step, frame + shift);
                assert_eq!(time_at(timebase, step, ns), expected);
                assert!(time_at(timebase, step, ns + 5000) > expected);
            }
        }
    }
}
