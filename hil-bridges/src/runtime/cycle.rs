//! One cycle of a device's thread: the safety rules, sending and receiving. It reads no clock but
//! to measure a path's delay, so that a simulation can drive it.

use super::inbox::{Inbox, Inputs};
use super::outbox::Outbox;
use super::{Counts, Frame, Observer, Status};
use crate::control::RigLink;
use crate::driver::Driver;
use crate::failsafe::{OutputLog, Sender};
use crate::safety::{Arming, Command, Fault, Health, InputFault, START_UP, Safety};
use crate::time::{MILLISECOND, SECOND};
use crate::{Bridge, NEVER, Nanos};
use pacer_rti::control::RunFlag;
use std::io;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use triple_buffer::triple_buffer;

/// The longest time between two reads of the rig's control block.
const CONTROL_POLL_INTERVAL: Nanos = 5 * MILLISECOND;
/// How long the last frames may take before the failsafe must send the safe values.
const LAST_FRAMES_TIMEOUT: Nanos = SECOND;
/// A source that resigns this long, plus the bridge's timeout, before the last model does is part
/// of the run's end.
const RESIGN_WINDOW: Nanos = SECOND;

/// What ties a bridge to its rig. A bridge that runs alone has neither.
#[derive(Default)]
pub(crate) struct Attachments {
    pub rig_link: Option<RigLink>,
    pub output_log: Option<OutputLog>,
}

/// The frame thread's ends of a cycle's channels.
pub(crate) struct FrameChannels {
    pub inputs: triple_buffer::Output<Inputs>,
    pub frames: triple_buffer::Input<Frame>,
    /// Each with its time, which puts it before or after the values of a frame.
    pub commands: SyncSender<(Command, Nanos)>,
}

pub(crate) struct DeviceCycle {
    pub bridge: Bridge,
    pub safety: Safety,
    pub observer: Box<dyn Observer>,
    inbox: Inbox,
    outbox: Outbox,
    frames: triple_buffer::Output<Frame>,
    commands: Receiver<(Command, Nanos)>,
    attachments: Attachments,
    status: Status,
    /// The counts that the inbox does not keep.
    counts: Counts,
    /// For each probe, the latest origin whose delay has been reported.
    reported_origins: Vec<Nanos>,
    /// How many faults of the frames' sources have been given to `safety`.
    seen_source_fault_count: u64,
    /// When the outputs tripped for a lost source, if that was their last trip.
    source_lost_at: Option<Nanos>,
    has_been_open: bool,
    is_started: bool,
    is_silent: bool,
    /// The run is ending: outputs go safe, and the status stays as it was.
    has_ended: bool,
}

impl DeviceCycle {
    pub fn new(
        bridge: &Bridge,
        observer: Box<dyn Observer>,
        attachments: Attachments,
    ) -> (Self, FrameChannels) {
        let (frame_input, frames) = triple_buffer(&Frame::new(bridge));
        let (inbox, inputs) = Inbox::new(bridge);
        let (command_sender, commands) = sync_channel(256);
        let mut cycle = Self {
            bridge: bridge.clone(),
            safety: Safety::new(bridge),
            observer,
            inbox,
            outbox: Outbox::new(bridge),
            frames,
            commands,
            attachments,
            status: Status::default(),
            counts: Counts::default(),
            reported_origins: vec![0; bridge.probes.len()],
            seen_source_fault_count: 0,
            source_lost_at: None,
            has_been_open: false,
            is_started: false,
            is_silent: false,
            has_ended: false,
        };
        cycle.resume_from_memory(0);
        if let Some(log) =
            cycle.attachments.output_log.as_ref().filter(|log| log.sender == Sender::Bridge)
        {
            // After a restart, held outputs keep their values, and the others begin safe.
            cycle.safety.skip_ramps();
            log.store_values(cycle.safety.values());
        }
        (cycle, FrameChannels { inputs, frames: frame_input, commands: command_sender })
    }

    /// Goes on from the values and counters that any process sent the device last.
    pub fn resume_from_memory(&mut self, now: Nanos) {
        if let Some(log) = &mut self.attachments.output_log {
            self.safety.resume_from(log.memory.load_values(), now);
            self.outbox.set_sequences(log.memory.load_sequences());
            log.reset_reported();
        }
    }

    /// Whether the other of the bridge and its failsafe is now the one to send to the device.
    pub fn is_superseded(&self) -> bool {
        self.attachments.output_log.as_ref().is_some_and(OutputLog::is_superseded)
    }

    pub fn is_failsafe(&self) -> bool {
        self.attachments.output_log.as_ref().is_some_and(|log| log.sender == Sender::Failsafe)
    }

    pub fn has_been_open(&self) -> bool {
        self.has_been_open
    }

    pub fn open_link(&mut self) {
        self.status.link_error = None;
        self.has_been_open = true;
        if let Some(log) = &self.attachments.output_log {
            log.memory.set_device_opened();
        }
        self.outbox.restart();
    }

    /// The device cannot be opened, or with `was_open` has been lost.
    pub fn fail_link(&mut self, error: &io::Error, was_open: bool) {
        self.status.link_error = Some(error.to_string().into());
        if was_open {
            self.counts.link_losses += u64::from(!self.has_ended);
            self.inbox.lose_link();
        }
    }

    /// Runs the safety rules. With `is_closing`, the outputs go safe whatever else holds.
    pub fn evaluate(&mut self, now: Nanos, is_closing: bool) {
        self.synchronize_with_failsafe(now);
        self.apply_commands(now, is_closing);
        // Before the update, in which `rearm = "auto"` could revive a force.
        self.count_new_trip(now, true);
        let health = self.check_health(now);
        let is_new_frame = self.frames.update();
        let frame = self.frames.output_buffer();
        frame.source_faults.report_new_faults(
            &mut self.seen_source_fault_count,
            |output, fault| {
                self.safety.report_source_fault(output, fault);
            },
        );
        if self.safety.update(now, &frame.demands, frame.at, health) {
            self.outbox.hurry();
        }
        if let Some(log) = &self.attachments.output_log {
            if is_new_frame {
                log.memory.set_logical_ns(frame.logical_ns);
            }
            if self.status.link_error.is_some() {
                log.store_values(self.safety.values());
            }
        }
        if is_new_frame {
            self.outbox.frame_ended();
            let summary = self.safety.summary();
            self.counts.live_frames += u64::from(summary.is_live);
            self.counts.saturated += u64::from(summary.is_saturated);
            self.counts.rate_limited += u64::from(summary.is_rate_limited);
        }
        self.count_new_trip(now, true);
        let is_ready = health == Health::Good || self.bridge.optional && !self.has_been_heard();
        self.publish_outputs(is_ready, now + self.bridge.policy.timeout);
    }

    /// Whether the device has been there. If an optional one has not, arming does not wait for it.
    fn has_been_heard(&self) -> bool {
        self.has_been_open() && (self.bridge.incoming.is_empty() || self.status.counts.received > 0)
    }

    fn synchronize_with_failsafe(&mut self, now: Nanos) {
        let Some(log) = &self.attachments.output_log else { return };
        match log.sender {
            Sender::Bridge if log.memory.is_taken_over() => {
                log.memory.set_taken_over(false);
                log.memory.set_skips_ramps(false);
                let has_tripped = log.memory.take_failsafe_trip();
                self.resume_from_memory(now);
                if has_tripped {
                    // Before any disarm that has come since. The watchdog has written the event.
                    self.safety.command(Command::Trip(Fault::Stalled), now);
                    self.count_new_trip(now, false);
                } else if self.safety.arming() != Arming::Armed {
                    // Not a trip, but it refuses an `arm` that was given before now.
                    self.safety.command(Command::Trip(Fault::Stalled), now);
                }
            }
            Sender::Failsafe if log.memory.skips_ramps() => self.safety.skip_ramps(),
            Sender::Bridge | Sender::Failsafe => {}
        }
    }

    fn apply_commands(&mut self, now: Nanos, is_closing: bool) {
        let rig_link = self.attachments.rig_link.as_ref();
        if !self.has_ended && rig_link.is_some_and(|link| link.has_flag(RunFlag::OutputsEnded)) {
            self.has_ended = true;
            let window = RESIGN_WINDOW + self.bridge.policy.timeout;
            if rig_link.is_some_and(|link| link.has_flag(RunFlag::ModelsResigned))
                && self.source_lost_at.is_some_and(|lost_at| now < lost_at + window)
            {
                self.counts.expected_trips += 1;
            }
        }
        self.has_ended |= is_closing;
        if self.has_ended {
            // Before the commands, so that the faults which the end causes are no trips.
            self.safety.command(Command::Disarm, now);
            if rig_link.is_some_and(|link| link.has_flag(RunFlag::RampsCancelled)) {
                self.safety.skip_ramps();
            }
        }
        for (command, at) in self.commands.try_iter() {
            self.is_started |= command == Command::Start;
            if !self.has_ended {
                self.safety.command(command, at);
            }
        }
        if let Some(link) = &mut self.attachments.rig_link {
            link.apply_directives(
                &self.bridge,
                &mut self.safety,
                self.is_started && !self.has_ended,
                now,
            );
        }
    }

    fn check_health(&mut self, now: Nanos) -> Health {
        let own_health = match self.status.link_error {
            None => self.inbox.health(now),
            Some(_) if self.has_been_open() => Health::Failed(Fault::LinkDown),
            Some(_) => Health::Unheard(Fault::LinkDown, START_UP),
        };
        self.publish_inputs(now);
        let rig_link = self.attachments.rig_link.as_mut();
        rig_link.map_or(own_health, |link| own_health.combine(link.check_dependencies(now)))
    }

    fn publish_inputs(&mut self, now: Nanos) {
        if let Some(link) = &mut self.attachments.rig_link {
            let checks = self.inbox.check_inputs(now, self.status.link_error.is_none());
            link.publish_inputs(checks, now + self.bridge.policy.timeout);
        }
    }

    fn publish_outputs(&self, is_ready: bool, heartbeat_deadline: Nanos) {
        if let Some(link) = self.attachments.rig_link.as_ref().filter(|_| self.bridge.actuates()) {
            link.publish_outputs(&self.safety, is_ready, heartbeat_deadline);
        }
    }

    #[inline]
    fn count_new_trip(&mut self, now: Nanos, needs_event: bool) {
        if self.safety.trip_count() != self.counts.trips
            && let Some(fault) = self.safety.last_trip()
        {
            self.record_trip(fault, now, needs_event);
        }
    }

    #[cold]
    fn record_trip(&mut self, fault: Fault, now: Nanos, needs_event: bool) {
        let is_expected = match fault {
            Fault::Dependency(_, InputFault::Forced(_)) => true,
            Fault::NotANumber(output) => self.safety.is_forced(output),
            Fault::LinkDown | Fault::SilentDevice(_) => {
                self.bridge.optional && !self.has_been_heard()
            }
            _ => false,
        };
        self.counts.trips = self.safety.trip_count();
        self.counts.expected_trips += u64::from(is_expected);
        self.source_lost_at = matches!(fault, Fault::LostSource(_)).then_some(now);
        if let Some(link) = &mut self.attachments.rig_link {
            link.release_output_forces(&mut self.safety);
        }
        if let Some(log) = self.attachments.output_log.as_ref().filter(|_| needs_event) {
            log.record_trip(fault, now);
        }
    }

    /// Sends the messages that are due.
    pub fn send_frames(&mut self, driver: &mut dyn Driver, now: Nanos) -> io::Result<()> {
        if self.is_superseded() {
            // This process was stopped after `evaluate`, so its values are out of date.
            return Ok(());
        }
        let Self { bridge, safety, observer, attachments, reported_origins, .. } = self;
        let origins = &self.frames.output_buffer().origins;
        self.outbox.send(now, bridge, driver, safety.values(), |message_index, next_sequence| {
            let outputs = &bridge.outgoing[message_index].signals;
            for (index, probe) in bridge.probes.iter().enumerate() {
                let origin = origins[index];
                let is_new = origin.received_at > reported_origins[index];
                if is_new && outputs.contains(&probe.output) && safety.is_tracking(probe.output) {
                    reported_origins[index] = origin.received_at;
                    observer.delay(
                        index,
                        crate::now().saturating_sub(origin.received_at + origin.frozen_ns),
                    );
                }
            }
            if let Some(log) = &mut attachments.output_log {
                log.record_message(bridge, message_index, next_sequence, safety, now);
            }
        })
    }

    /// Sends every message a few times, and waits by the wall clock for them to leave.
    pub fn send_last_frames(&mut self, driver: &mut dyn Driver, now: Nanos) -> io::Result<()> {
        self.publish_outputs(false, now + self.bridge.policy.timeout + LAST_FRAMES_TIMEOUT);
        let log = self.attachments.output_log.as_ref();
        let failsafe_memory = log.filter(|_| self.is_failsafe()).map(|log| log.memory.clone());
        let is_cancelled =
            || failsafe_memory.as_ref().is_some_and(|memory| !memory.is_taken_over());
        let Self { bridge, safety, attachments, .. } = self;
        self.outbox.send_last(
            bridge,
            driver,
            safety.values(),
            is_cancelled,
            |message_index, next_sequence| {
                if let Some(log) = &mut attachments.output_log {
                    log.record_message(bridge, message_index, next_sequence, safety, now);
                }
            },
        )
    }

    /// Reads from the device, and returns whether the frame has new inputs to see.
    pub fn receive_frames(&mut self, driver: &mut dyn Driver, now: Nanos) -> io::Result<bool> {
        let has_new_inputs = self.inbox.receive(driver, now)?;
        self.publish_inputs(now);
        Ok(has_new_inputs)
    }

    /// Tells the rig that the device has its safe values and is closed.
    pub fn publish_closed(&self) {
        if let Some(link) = &self.attachments.rig_link {
            link.publish_closed();
        }
    }

    /// Brings the status up to date. Call it after receiving, so that data which queued up while this
    /// process was stalled does not count as a silence of the device.
    pub fn update_status(&mut self, now: Nanos) -> &Status {
        self.counts.sent = self.outbox.sent;
        if !self.has_ended {
            let is_silent = self.is_started && self.inbox.has_fallen_silent(now);
            self.counts.silences += u64::from(is_silent && !self.is_silent);
            self.is_silent = is_silent;
            self.status.arming = self.safety.arming();
            self.status.last_fault = self.safety.last_trip();
        }
        let was_silent = self.status.is_silent;
        self.inbox.report(&mut self.status, self.counts, now);
        self.status.has_ended = self.has_ended;
        if self.has_ended {
            self.status.is_silent = was_silent;
        }
        &self.status
    }

    /// When the next cycle is due, if the one at `now` was the last.
    pub fn get_deadline(&self, now: Nanos) -> Nanos {
        let heartbeat = now + self.bridge.policy.timeout / 4;
        let rig_link = self.attachments.rig_link.as_ref();
        let control =
            rig_link.map_or(NEVER, |link| link.deadline().min(now + CONTROL_POLL_INTERVAL));
        let deadline = heartbeat.min(control).min(self.safety.deadline());
        match self.status.link_error {
            Some(_) => deadline,
            None => deadline.min(self.outbox.deadline()).min(self.inbox.deadline(now)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RigSnapshot;
    use crate::failsafe::BridgeMemory;

    #[test]
    fn a_takeover_refuses_an_arm_that_was_given_before_it_ended() {
        let text = "[clock]\nstep = '5ms'\n[[bridge]]\nname = 'b'\nkind = 'custom'\n\
                    output = [{ signal = 'S/a/X', at = 0, type = 'u8', safe = 0 }]";
        let snapshot = RigSnapshot { text: text.into(), ..RigSnapshot::default() };
        let bridge = snapshot.compile().unwrap().bridges.remove(0);
        let memory = BridgeMemory::create(&bridge, &snapshot).unwrap();
        let output_log = Some(OutputLog::new(&bridge, memory.clone(), Sender::Bridge));
        let (mut cycle, _channels) =
            DeviceCycle::new(&bridge, Box::new(()), Attachments { rig_link: None, output_log });
        cycle.open_link();
        cycle.safety.command(Command::Prepare { issued_at: SECOND }, SECOND);
        cycle.evaluate(SECOND, false);
        assert_eq!(cycle.safety.arming(), Arming::Prepared);

        memory.set_taken_over(true);
        cycle.evaluate(3 * SECOND, false);
        assert_eq!(cycle.safety.arming(), Arming::Refused(Fault::Stalled));
        cycle.safety.command(Command::Prepare { issued_at: 2 * SECOND }, 4 * SECOND);
        assert_eq!(cycle.safety.arming(), Arming::Refused(Fault::Stalled));
        cycle.safety.command(Command::Prepare { issued_at: 4 * SECOND }, 4 * SECOND);
        assert_eq!(cycle.safety.arming(), Arming::Prepared);
        assert_eq!(cycle.safety.trip_count(), 0);
    }
}
