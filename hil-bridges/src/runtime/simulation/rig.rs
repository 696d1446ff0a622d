//! A modelled rig on two hosts: its frames, its model, its manager and its operator.

use super::oracle::{FrameState, Oracle};
use super::process::SimulatedBridge;
use super::{FORCED_VALUE, STEP, TICK};
use crate::control::{ControlEvent, OutputController};
use crate::safety::{self, Fault};
use crate::time::SECOND;
use crate::{Mapping, Nanos};
use fastrand::Rng;
use pacer_rti::control::{Command, ControlBlock, ControlReplica, Request, RequestId};

/// The second host's clock minus the first's.
const CLOCK_OFFSET: Nanos = 77 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelState {
    Healthy,
    Mute,
    SendsNan,
    Dead,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Arm {
        host: usize,
        timeout: Nanos,
    },
    Disarm {
        host: usize,
    },
    ForceOutput {
        bridge: usize,
        timeout: Nanos,
    },
    WithholdInput {
        bridge: usize,
        duration: Nanos,
    },
    Freeze {
        duration: Nanos,
    },
    Silence {
        bridge: usize,
        duration: Nanos,
    },
    OpenGate {
        bridge: usize,
        duration: Nanos,
    },
    /// The next frame, with the gate closed, follows at once.
    OpenGateForOneFrame {
        bridge: usize,
    },
    Unplug {
        bridge: usize,
        duration: Nanos,
    },
    StopProcess {
        bridge: usize,
        duration: Nanos,
    },
    KillProcess {
        bridge: usize,
        duration: Nanos,
    },
    /// As by a terminal that takes no output: the frames go on.
    BlockManager {
        duration: Nanos,
    },
    StopTimeMaster {
        duration: Nanos,
    },
    FailModel {
        state: ModelState,
        duration: Nanos,
    },
}

pub struct SimulatedRig<'a> {
    mapping: &'a Mapping,
    now: Nanos,
    blocks: [ControlBlock; 2],
    replicas: [ControlReplica; 2],
    controller: OutputController<'a>,
    bridges: Vec<SimulatedBridge<'a>>,
    pub oracle: Oracle<'a>,
    /// Each with the time at which the manager may take it.
    queued_requests: Vec<(Nanos, Request)>,
    /// The arm requests whose operators wait, each with its operator's host and timeout.
    awaited_arms: Vec<(RequestId, usize, Nanos)>,
    request_count: u64,
    manager_blocked_until: Nanos,
    master_stopped_until: Nanos,
    frozen_until: Nanos,
    model: (ModelState, Nanos),
    frames: FrameState,
    forbids_allocation: bool,
}

impl<'a> SimulatedRig<'a> {
    pub fn new(mapping: &'a Mapping, seed: u64, random: &mut Rng) -> Self {
        let (first_block, writer) = ControlBlock::new_private();
        let blocks = [first_block, ControlBlock::new_private().0];
        let host_count = random.usize(1..=2);
        let hosts = Vec::from_iter(mapping.bridges.iter().map(|_| random.usize(..host_count)));
        let bridges = hosts.iter().enumerate().map(|(index, &host)| {
            SimulatedBridge::new(mapping, index, blocks[host].clone(), CLOCK_OFFSET * host as u64)
        });
        let record_hosts = Vec::from_iter(hosts.iter().copied().enumerate());
        let mut rig = Self {
            mapping,
            now: SECOND,
            replicas: [0, 1].map(|host| {
                ControlReplica::new(blocks[host].clone(), host, 2, record_hosts.clone())
            }),
            controller: OutputController::new(mapping, &Vec::from_iter(0..hosts.len()), writer),
            bridges: bridges.collect(),
            blocks,
            oracle: Oracle::new(mapping, seed),
            queued_requests: Vec::new(),
            awaited_arms: Vec::new(),
            request_count: 0,
            manager_blocked_until: 0,
            master_stopped_until: 0,
            frozen_until: 0,
            model: (ModelState::Healthy, 0),
            frames: FrameState::default(),
            forbids_allocation: false,
        };
        for bridge in &mut rig.bridges {
            bridge.device.silent_until = SECOND + random.u64(..200) * TICK;
        }
        if random.bool() {
            rig.controller.arm_at_start(0, 1);
            rig.oracle.record_arm_request(RequestId::UNANSWERED, rig.now);
        }
        rig.run_for(TICK);
        rig
    }

    fn queue_request(
        &mut self,
        command: Command,
        host: usize,
        delay: Nanos,
        timeout: Nanos,
    ) -> RequestId {
        self.request_count += 1;
        let id = serde_json::from_value(serde_json::json!([1, self.request_count])).unwrap();
        let request = Request {
            id,
            command,
            sender: 1,
            epoch: self.blocks[host].epoch(),
            issued_ns: self.now,
            expiry_ns: self.now.saturating_add(timeout - timeout / 10),
        };
        self.queued_requests.push((self.now + delay, request));
        id
    }

    fn disarm(&mut self, host: usize) {
        self.blocks[host].disarm();
        self.oracle.record_disarm(self.now);
    }

    pub fn apply_action(&mut self, action: Action) {
        let now = self.now;
        self.oracle.log.push(format!("{} ms: {action:?}", now / TICK));
        match action {
            Action::Arm { host, timeout } => {
                let id = self.queue_request(Command::Arm, host, 0, timeout);
                self.awaited_arms.push((id, host, now + timeout));
                self.oracle.record_arm_request(id, now);
            }
            Action::Disarm { host } => self.disarm(host),
            Action::ForceOutput { bridge, timeout } => {
                let command =
                    Command::Force(format!("S/b{bridge}/Direct"), FORCED_VALUE.to_string());
                self.queue_request(command, 0, 0, timeout);
            }
            Action::WithholdInput { bridge, duration } => {
                for (value, delay) in [("nan", 0), ("release", duration)] {
                    self.queue_request(
                        Command::Force(format!("S/b{bridge}/In"), value.into()),
                        0,
                        delay,
                        Nanos::MAX,
                    );
                }
            }
            Action::Freeze { duration } => self.frozen_until = now + duration,
            Action::Silence { bridge, duration } => {
                self.bridges[bridge].device.silent_until = now + duration
            }
            Action::OpenGate { bridge, duration } => {
                self.bridges[bridge].device.gate_open_until = now + duration
            }
            Action::OpenGateForOneFrame { bridge } => {
                self.bridges[bridge].device.input_queue.extend([0, 1])
            }
            Action::Unplug { bridge, duration } => {
                // A device is opened again only after 100 ms.
                self.bridges[bridge].device.unplugged_until = now + duration + 100 * TICK
            }
            Action::StopProcess { bridge, duration } => {
                self.bridges[bridge].stopped_until = now + duration
            }
            Action::KillProcess { bridge, duration } => {
                self.bridges[bridge].kill(now + duration + 50 * TICK)
            }
            Action::BlockManager { duration } => self.manager_blocked_until = now + duration,
            Action::StopTimeMaster { duration } => self.master_stopped_until = now + duration,
            Action::FailModel { state, duration } => self.model = (state, now + duration),
        }
    }

    pub fn run_for(&mut self, duration: Nanos) {
        for _ in 0..duration / TICK {
            self.now += TICK;
            for bridge in &mut self.bridges {
                let device = &mut bridge.device;
                device.now = self.now;
                let has_inputs = self.now.is_multiple_of(STEP) && self.now >= device.silent_until;
                if has_inputs && device.is_plugged_in() {
                    device.input_queue.push(u8::from(self.now >= device.gate_open_until));
                }
            }
            if self.now.is_multiple_of(STEP) {
                self.run_frame();
            }
            self.run_manager();
            self.exchange_updates();
            for bridge in &mut self.bridges {
                if self.forbids_allocation {
                    bridge.device.received.reserve(16);
                    assert_no_alloc::assert_no_alloc(|| bridge.run_threads());
                } else {
                    bridge.run_threads();
                }
                bridge.discard_events();
            }
            self.oracle.check_tick(self.now, &mut self.bridges, self.frames);
            for (id, host, _) in
                Vec::from_iter(self.awaited_arms.extract_if(.., |arm| self.now >= arm.2))
            {
                self.oracle.record_arm_failure(id, self.now);
                self.disarm(host);
            }
        }
    }

    fn run_frame(&mut self) {
        if self.now < self.master_stopped_until {
            return;
        }
        if self.now < self.frozen_until {
            self.frames.is_frozen = true;
            self.frames.confirmed_at = self.now;
            return self
                .bridges
                .iter_mut()
                .for_each(|bridge| bridge.send_command(safety::Command::Freeze));
        }
        // Bridges are critical federates, so the frames wait for one that is stopped.
        if self.bridges.iter().any(SimulatedBridge::is_stopped) {
            return;
        }
        if std::mem::take(&mut self.frames.is_frozen) {
            self.frames.value_sent_at = self.now;
            self.bridges.iter_mut().for_each(|bridge| bridge.send_command(safety::Command::Resume));
        }
        let state = if self.now < self.model.1 { self.model.0 } else { ModelState::Healthy };
        let value = match state {
            ModelState::Healthy => Some(50.0 + (self.now / STEP * 37 % 51) as f64),
            ModelState::SendsNan => Some(f64::NAN),
            ModelState::Mute | ModelState::Dead => None,
        };
        self.frames.confirmed_at = self.now;
        if value.is_some() {
            self.frames.value_sent_at = self.now;
        }
        if matches!(state, ModelState::SendsNan | ModelState::Dead) {
            self.frames.model_failed_at = Some(self.now);
        }
        for bridge in &mut self.bridges {
            if state == ModelState::Dead {
                bridge.send_command(safety::Command::Trip(Fault::LostSource(0)));
            }
            bridge.commit_frame(value, state == ModelState::Dead);
        }
    }

    fn run_manager(&mut self) {
        if self.now < self.manager_blocked_until.max(self.master_stopped_until) {
            return;
        }
        for (_, request) in
            Vec::from_iter(self.queued_requests.extract_if(.., |queued| self.now >= queued.0))
        {
            match &request.command {
                _ if request.is_expired(self.now) => {}
                Command::Force(signal, value) => {
                    if self.controller.force_signal(&request, signal, value).is_ok() {
                        self.oracle.record_force(signal, value, request.issued_ns, self.now);
                    }
                }
                _ => self.controller.begin_arming(&request, self.now),
            }
        }
        for event in self.controller.poll(self.now) {
            self.oracle.log.push(format!("{} ms: {event:?}", self.now / TICK));
            match event {
                ControlEvent::Answer(id, outcome) => {
                    self.awaited_arms.retain(|arm| arm.0 != id);
                    if outcome.is_err() {
                        self.oracle.record_arm_failure(id, self.now);
                    }
                }
                ControlEvent::Forced { signal, value: None, .. } => {
                    self.oracle.record_release(&signal.to_string())
                }
                _ => {}
            }
        }
    }

    fn exchange_updates(&mut self) {
        let offsets = [0, -CLOCK_OFFSET.cast_signed()];
        for (sender, receiver) in [(0, 1), (1, 0)] {
            if let Some(update) = self.replicas[sender].collect_update(offsets[sender]) {
                self.replicas[receiver].apply_update(sender, update, offsets[receiver]);
            }
        }
    }

    /// With all faults over, arming works, and neither a freeze nor a blocked manager trips anything
    /// or makes a device's thread allocate.
    pub fn assert_healthy_rig_stays_live(&mut self) {
        self.apply_action(Action::Disarm { host: 0 });
        self.run_for(2 * STEP);
        self.apply_action(Action::Arm { host: 1, timeout: SECOND });
        self.run_for(20 * STEP);
        let trip_counts = Vec::from_iter(self.bridges.iter().map(SimulatedBridge::trip_count));
        self.apply_action(Action::BlockManager { duration: 300 * TICK });
        self.apply_action(Action::Freeze { duration: 200 * TICK });
        self.forbids_allocation = true;
        self.run_for(400 * TICK);
        for (index, bridge) in self.bridges.iter().enumerate() {
            let is_live = self.oracle.is_live(index) || !self.mapping.bridges[index].actuates();
            self.oracle.require(
                is_live && bridge.trip_count() == trip_counts[index],
                index,
                "a healthy rig is not live",
            );
        }
    }
}
