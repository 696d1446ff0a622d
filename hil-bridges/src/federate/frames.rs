//! A bridge's frames: values pass between the federation and the device's thread.

use super::freezes::FreezeHistory;
use super::origins::Origins;
use super::status_thread::FrameStatus;
use crate::control::ForceTargets;
use crate::safety::{Command, Fault};
use crate::time::MILLISECOND;
use crate::{Bridge, Mapping, Nanos, Origin, Port, now};
use pacer_rti::control::{ControlBlock, Directives};
use pacer_rti::manager::HEARTBEAT;
use pacer_rti::signals::{Output, Quality, Signals, Update, Value};
use pacer_rti::{Callback, Federate, Frame, FrameLoop, Phase, Result, Role, Services, Timebase};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How far a clock that follows another may stray from a scale of 1.
const SCALE_TOLERANCE: f64 = 0.01;

/// The operator's forces of this bridge's inputs.
struct InputForces {
    targets: ForceTargets,
    directives: Directives,
    epoch: u64,
    values: Vec<Option<Value>>,
}

impl InputForces {
    #[inline]
    fn refresh(&mut self, block: &ControlBlock) {
        let has_new_directives = block.refresh_directives(&mut self.directives);
        let epoch = block.epoch();
        if has_new_directives || epoch != self.epoch {
            self.epoch = epoch;
            self.values.fill(None);
            for (input, value) in self.targets.resolve(self.directives.forces_in(epoch)) {
                self.values[input] = Some(value);
            }
        }
    }
}

pub(super) struct Frames<'a> {
    bridge: &'a Bridge,
    port: &'a mut Port,
    signals: Signals,
    origins: Origins,
    freezes: FreezeHistory,
    block: ControlBlock,
    input_forces: InputForces,
    timebase: Timebase,
    is_started: bool,
    is_scaled: bool,
    /// Whether the device's thread has been told of a freeze.
    is_frozen: bool,
    /// Whether the rig has frozen since the last frame, however briefly.
    has_frozen: bool,
    /// The time master's latest heartbeat in a freeze.
    master_heartbeat: Nanos,
    resumed_at: Nanos,
    last_frame_at: Nanos,
    /// Updates that came in a freeze, for the next frame.
    deferred_updates: Vec<(usize, Update)>,
    /// Whether a callback may have changed who owns what.
    is_ownership_outdated: bool,
    /// The number of members, and the sum of their handles.
    membership: (usize, u64),
    /// The time of the frame that comes next, in nanoseconds since the first.
    next_ns: u64,
}

/// Gives an output what its source has sent.
#[inline]
fn apply_update(bridge: &Bridge, port: &mut Port, output: usize, update: Update, now: Nanos) {
    match update {
        Update::Sample(sample) if sample.quality == Quality::Valid || bridge.has_depends_on => {
            port.set(output, sample.value, now)
        }
        Update::Sample(sample) if bridge.policy.display => port.set(output, sample.value, now),
        Update::Sample(_) | Update::Stale => port.clear(output),
        Update::Lost => port.withdraw(output, Fault::LostSource(output)),
        Update::Unreadable(_) => port.withdraw(output, Fault::Unreadable(output)),
    }
}

impl<'a> Frames<'a> {
    /// `federate` has joined the rig of `mapping`.
    pub fn new(
        mapping: &'a Mapping,
        bridge_index: usize,
        federate: &Federate,
        signals: Signals,
        port: &'a mut Port,
    ) -> Self {
        let bridge = &mapping.bridges[bridge_index];
        let plan = federate.plan().expect("a bridge is in a rig");
        Self {
            bridge,
            port,
            signals,
            origins: Origins::new(mapping, bridge_index, plan),
            freezes: FreezeHistory::default(),
            block: ControlBlock::of(federate),
            input_forces: InputForces {
                targets: ForceTargets::for_inputs(mapping, bridge_index),
                directives: Directives::default(),
                epoch: 0,
                values: vec![None; bridge.inputs.len()],
            },
            timebase: plan.timebase,
            is_started: false,
            is_scaled: false,
            is_frozen: false,
            has_frozen: false,
            master_heartbeat: 0,
            resumed_at: 0,
            last_frame_at: 0,
            deferred_updates: Vec::with_capacity(bridge.outputs.len()),
            is_ownership_outdated: true,
            membership: (0, 0),
            next_ns: 0,
        }
    }

    /// Runs until the rig ends or the process is interrupted.
    pub fn run(&mut self, federate: &mut Federate, status: &FrameStatus) -> Result<()> {
        self.signals.declare(federate)?;
        let mut frames = FrameLoop::new(federate)?;
        let poll_interval =
            Duration::from_nanos((self.bridge.policy.timeout / 4).min(20 * MILLISECOND));
        while !status.is_interrupted.load(Relaxed) && !frames.poll(federate)? {
            let (mut frame, mut is_data) = (Ok(None), false);
            federate.evoke_callback(poll_interval, |services, callback| {
                frame = frames.observe(services, callback, |services, callback| {
                    is_data = self.observe(services, &callback);
                });
            })?;
            match frame? {
                Some(frame) => {
                    self.run_frame(federate, &frame)?;
                    status.saturation_count.store(self.signals.saturation_count(), Relaxed);
                }
                None if is_data => {}
                None => self.check_freeze(federate),
            }
            if self.is_ownership_outdated {
                self.is_ownership_outdated = !status.try_set_unowned(self.signals.unowned());
            }
        }
        Ok(())
    }

    /// Returns whether the callback carries values.
    #[inline]
    fn observe(&mut self, services: &mut Services, callback: &Callback<'_>) -> bool {
        self.signals.observe(services, callback);
        match callback {
            Callback::ReflectAttributeValues { delivery, .. }
            | Callback::ReceiveInteraction { delivery, .. } => {
                self.origins.received(delivery.time, delivery.tag);
                return true;
            }
            Callback::TimeAdvanceGrant(_) => return false,
            Callback::PhaseChanged(Phase::Frozen) => self.has_frozen = true,
            Callback::FederationRestoreBegun => {
                if self.block.is_armed() {
                    self.block.disarm();
                }
                self.next_ns = 0;
                self.origins.clear();
                self.deferred_updates.clear();
            }
            Callback::FederationRestored => self.signals.repeat_updates(),
            _ => {}
        }
        self.is_ownership_outdated = true;
        false
    }

    #[inline]
    fn run_frame(&mut self, federate: &mut Federate, frame: &Frame) -> Result<()> {
        let frame_at = now();
        if std::mem::take(&mut self.has_frozen) {
            self.freezes.add_freeze(self.last_frame_at + self.bridge.policy.step..frame_at);
        }
        if std::mem::take(&mut self.is_frozen) {
            self.port.control().send(Command::Resume);
            self.resumed_at = now();
        }
        self.last_frame_at = frame_at;
        self.next_ns = self.timebase.elapsed_ns(frame.next_time);
        self.check_federation(federate);
        // A device that is waited for answers this frame's outputs.
        if self.bridge.wait > 0 {
            self.send_outputs(frame);
            self.send_inputs(federate, frame)
        } else {
            self.send_inputs(federate, frame).map(|()| self.send_outputs(frame))
        }
    }

    #[inline]
    fn send_inputs(&mut self, federate: &mut Federate, frame: &Frame) -> Result<()> {
        self.input_forces.refresh(&self.block);
        let (inputs, now) = (self.port.sample(), now());
        let arrival = |input| Some(inputs.fresh(input, now)?.received);
        let tag = self.origins.sent(frame.next_time, arrival);
        let get_output =
            |input: usize| match (self.input_forces.values[input], inputs.fresh(input, now)) {
                (Some(forced), _) if forced.to_f64().is_nan() => Output::Withheld,
                (Some(forced), _) => Output::Valid(forced),
                (None, Some(reading)) => Output::Valid(reading.value),
                // An optional device that has never been there makes no model stale.
                (None, None) if self.bridge.optional && !inputs.was_heard(input) => {
                    Output::Unchanged
                }
                (None, None) => Output::Withheld,
            };
        self.signals.send_outputs(federate, get_output, tag, Some(frame.next_time))
    }

    #[inline]
    fn send_outputs(&mut self, frame: &Frame) {
        let (output_count, now) = (self.bridge.outputs.len(), now());
        for (output, update) in self.deferred_updates.drain(..) {
            apply_update(self.bridge, self.port, output, update, now);
        }
        for (output, update) in
            self.signals.take_updates().filter(|(index, _)| *index < output_count)
        {
            apply_update(self.bridge, self.port, output, update, now);
        }
        for (index, probe) in self.bridge.probes.iter().enumerate() {
            let timestamp = self.signals.time(probe.output).unwrap_or(frame.time);
            if let Some(received_at) = self.origins.of(probe.path, timestamp) {
                let frozen_ns = self.freezes.measure_frozen_time(received_at);
                self.port.set_origin(index, Origin { received_at, frozen_ns });
            }
        }
        self.port.set_logical_ns(self.timebase.elapsed_ns(frame.time));
        self.port.commit();
    }

    /// Between frames: tells a freeze from a stall.
    fn check_freeze(&mut self, federate: &mut Federate) {
        if !federate.is_joined() {
            return;
        }
        self.check_federation(federate);
        let (schedule, now) = (federate.schedule(), now());
        // The outputs of a single step need time to reach the device.
        let is_settled = now >= self.resumed_at + self.bridge.policy.step / 2;
        if schedule.is_started && schedule.limit < self.next_ns && is_settled {
            let manager = federate.members().find(|member| member.role == Role::Manager);
            let heartbeat = manager.map_or(0, |manager| federate.pace(manager).since_ns);
            // From another host it is older when it comes, and counts only once.
            let is_new = heartbeat != self.master_heartbeat;
            self.master_heartbeat = heartbeat;
            let is_remote = manager.is_some_and(|manager| !federate.is_local(manager));
            let transit = if is_remote && is_new { self.bridge.policy.timeout / 4 } else { 0 };
            let is_master_alive = now < heartbeat + 2 * HEARTBEAT.as_nanos() as Nanos + transit;
            if !self.is_frozen || is_master_alive {
                self.port.control().send(Command::Freeze);
            }
            self.is_frozen = true;
            self.has_frozen = true;
            if federate.phase() < Some(Phase::PostProcessing) {
                self.withdraw_lost_sources();
            }
        }
    }

    /// In a freeze, values wait for the next frame, but the loss of a source does not.
    fn withdraw_lost_sources(&mut self) {
        let output_count = self.bridge.outputs.len();
        for (output, update) in
            self.signals.take_updates().filter(|(index, _)| *index < output_count)
        {
            self.deferred_updates.retain(|deferred| deferred.0 != output);
            if let Update::Sample(_) | Update::Stale = update {
                self.deferred_updates.push((output, update));
            } else {
                apply_update(self.bridge, self.port, output, update, 0);
                self.port.commit();
            }
        }
    }

    /// Tells the device's thread what it cannot see: the clock's start and scale, and lost sources.
    #[inline]
    fn check_federation(&mut self, federate: &Federate) {
        self.detect_resigned_sources(federate);
        self.origins.offset = federate.clock_offset().unwrap_or_default().0;
        let schedule = federate.schedule();
        let is_scaled = schedule.is_started && (schedule.tie.pace - 1.0).abs() > SCALE_TOLERANCE;
        if is_scaled != self.is_scaled {
            self.is_scaled = is_scaled;
            self.port.control().send(Command::Inhibit(is_scaled.then_some(Fault::ScaledClock)));
        }
        if schedule.is_started && !self.is_started {
            self.is_started = true;
            self.port.control().send(Command::Start);
        }
    }

    /// No callback tells a bridge of a resignation, and in a freeze no grant does either.
    #[inline]
    fn detect_resigned_sources(&mut self, federate: &Federate) {
        let handles = federate.members().map(|member| u64::from(member.handle.0));
        let membership = handles.fold((0, 0), |(count, sum), handle| (count + 1, sum + handle));
        if membership != self.membership && federate.phase() < Some(Phase::PostProcessing) {
            self.signals
                .lose_sources(|source| federate.members().all(|member| member.handle != source));
        }
        self.membership = membership;
    }
}
