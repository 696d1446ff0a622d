//! The manager's end of arming and forcing.

use super::arming_state::{ArmingPhase, ArmingState, is_bridge_armed};
use super::forces::{ForceTargets, is_released_by_trip};
use crate::safety::Fault;
use crate::{Mapping, NEVER, Nanos, Signal};
use pacer_rti::control::{
    ArmRecord, CONFIRMATION_TIMEOUT, DirectiveWriter, Directives, EXPIRED, ForceRecord, MAX_FORCES,
    Outcome, Request, RequestId, RunFlag,
};
use pacer_rti::signals::Value;

const CANCELLED_BY_DISARM: &str = "the command was cancelled by a later `disarm`";

/// What an [`OutputController`] has done. A `sender` is a process id.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum ControlEvent {
    /// The answer to a request to arm.
    Answer(RequestId, Outcome),
    Armed {
        sender: u32,
    },
    Disarmed {
        sender: u32,
    },
    /// A signal is forced to `value`, or released. A trip releases with no `sender`.
    Forced {
        signal: Signal,
        value: Option<Value>,
        sender: Option<u32>,
    },
}

struct ControlledBridge {
    bridge_index: usize,
    record_index: usize,
    output_targets: ForceTargets,
    seen_trip_count: u8,
    has_started: bool,
}

/// Writes a rig's arm and force records, and follows the bridges' replies.
pub struct OutputController<'a> {
    mapping: &'a Mapping,
    writer: DirectiveWriter,
    directives: Directives,
    /// Those with outputs that need arming.
    bridges: Vec<ControlledBridge>,
    last_serial: u64,
    seen_epoch: u64,
    /// The request behind the arm record, until it is answered.
    pending_request: Option<RequestId>,
    events: Vec<ControlEvent>,
}

impl<'a> OutputController<'a> {
    /// `record_indices` are those of [`get_record_indices`](super::get_record_indices).
    pub fn new(
        mapping: &'a Mapping,
        record_indices: &[usize],
        mut writer: DirectiveWriter,
    ) -> Self {
        let actuating =
            || mapping.bridges.iter().enumerate().filter(|(_, bridge)| bridge.actuates());
        let mut directives = Directives::default();
        directives.has_outputs = actuating().next().is_some();
        directives.accepts_replay = actuating().all(|(_, bridge)| bridge.accepts_replay);
        writer.write(&directives);
        let bridges = actuating().map(|(bridge_index, _)| ControlledBridge {
            bridge_index,
            record_index: record_indices[bridge_index],
            output_targets: ForceTargets::for_outputs(mapping, bridge_index),
            seen_trip_count: 0,
            has_started: false,
        });
        Self {
            mapping,
            writer,
            directives,
            bridges: bridges.collect(),
            last_serial: 0,
            seen_epoch: 0,
            pending_request: None,
            events: Vec::new(),
        }
    }

    /// Whether the outputs may be armed while a replay runs.
    pub fn accepts_replay(&self) -> bool {
        self.directives.accepts_replay
    }

    /// Whether the bridge called `name` has outputs that need arming, and its device is neither closed
    /// nor left with the safe values by the failsafe.
    pub fn is_driving_device(&self, name: &str) -> bool {
        self.bridges.iter().any(|bridge| {
            self.mapping.bridges[bridge.bridge_index].name == name
                && self.writer.block().bridge_record(bridge.record_index).load().heartbeat_deadline
                    != 0
        })
    }

    fn write_arm_record(&mut self, arm: Option<ArmRecord>) {
        self.directives.arm = arm;
        self.writer.write(&self.directives);
    }

    fn take_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Arms each bridge when the clock starts, unless a disarm has ended `epoch` by then.
    pub fn arm_at_start(&mut self, epoch: u64, sender: u32) {
        if self.bridges.is_empty() || epoch < self.writer.block().epoch() {
            return;
        }
        let serial = self.take_serial();
        self.write_arm_record(Some(ArmRecord {
            serial,
            epoch,
            sender,
            issued_ns: NEVER,
            deadline_ns: NEVER,
            is_committed: true,
        }));
        self.events.push(ControlEvent::Armed { sender });
    }

    /// Fails if a disarm has come since the request was given.
    pub fn check_epoch(&self, request: &Request) -> Result<(), String> {
        if request.epoch < self.writer.block().epoch() {
            Err(CANCELLED_BY_DISARM.into())
        } else {
            Ok(())
        }
    }

    /// Asks the bridges to prepare for arming. [`poll`](Self::poll) gives the answer.
    pub fn begin_arming(&mut self, request: &Request, now: Nanos) {
        if self.pending_request.is_some() {
            let cause = "another `arm` is in progress";
            return self.events.push(ControlEvent::Answer(request.id, Err(cause.into())));
        }
        if let Err(cause) = self.check_epoch(request) {
            return self.events.push(ControlEvent::Answer(request.id, Err(cause)));
        }
        self.pending_request = Some(request.id);
        let serial = self.take_serial();
        self.write_arm_record(Some(ArmRecord {
            serial,
            epoch: request.epoch,
            sender: request.sender,
            issued_ns: request.issued_ns,
            deadline_ns: request.expiry_ns.min(now + CONFIRMATION_TIMEOUT.as_nanos() as Nanos),
            is_committed: false,
        }));
    }

    /// Forces a signal that a bridge maps to the number in `text`, or with "release" ends that.
    pub fn force_signal(&mut self, request: &Request, signal: &str, text: &str) -> Outcome {
        let requested: Signal = signal.parse()?;
        let mut signals = self.mapping.list_signals().enumerate();
        let (signal_id, signal) =
            signals.find(|(_, mapped)| mapped.key() == requested.key()).ok_or_else(|| {
                format!("no bridge maps {requested}; `pacer set` changes other values")
            })?;
        let value = parse_forced_value(text)?;
        self.apply_disarms();
        self.apply_trips();
        if value.is_some() {
            self.check_epoch(request)?;
        }
        let signal_id = signal_id as u32;
        self.directives.forces.retain(|force| force.signal_id != signal_id);
        if let Some(value) = value {
            if self.directives.forces.len() == MAX_FORCES {
                return Err(format!("{MAX_FORCES} signals are forced, which is the limit"));
            }
            let serial = self.take_serial();
            self.directives.forces.push(ForceRecord {
                serial,
                epoch: request.epoch,
                signal_id,
                value,
            });
        }
        self.writer.write(&self.directives);
        let sender = Some(request.sender);
        self.events.push(ControlEvent::Forced { signal: signal.clone(), value, sender });
        Ok(describe_force(signal, value))
    }

    /// Takes the commands as far as they can go at `now`, and returns what has happened.
    pub fn poll(&mut self, now: Nanos) -> Vec<ControlEvent> {
        self.apply_disarms();
        self.apply_trips();
        if let Some((id, arm)) = self.pending_request.zip(self.directives.arm) {
            let outcome = match self.check_arming(arm, now) {
                Ok(false) => None,
                Ok(true) if arm.is_committed => Some(Ok("armed".into())),
                Ok(true) => {
                    self.write_arm_record(Some(ArmRecord { is_committed: true, ..arm }));
                    self.events.push(ControlEvent::Armed { sender: arm.sender });
                    None
                }
                Err(cause) => {
                    // The operator hears of a failure, so nothing may be live.
                    self.write_arm_record(None);
                    self.events.push(ControlEvent::Disarmed { sender: arm.sender });
                    Some(Err(cause))
                }
            };
            if let Some(outcome) = outcome {
                self.pending_request = None;
                self.events.push(ControlEvent::Answer(id, outcome));
            }
        }
        std::mem::take(&mut self.events)
    }

    /// Removes the forces that disarms have released. The bridges have not waited for this.
    fn apply_disarms(&mut self) {
        let epoch = self.writer.block().epoch();
        if epoch != self.seen_epoch {
            self.seen_epoch = epoch;
            let sender = self.writer.block().disarm_sender();
            self.events.push(ControlEvent::Disarmed { sender });
            self.release_forces(Some(sender), |force| force.epoch < epoch);
        }
    }

    /// Removes the forces that a bridge ignores since its trip, or since the end of its process.
    fn apply_trips(&mut self) {
        for index in 0..self.bridges.len() {
            let bridge = &mut self.bridges[index];
            let record = self.writer.block().bridge_record(bridge.record_index).load();
            let trip_count = ArmingState::from_word(record.arming_state).trip_count;
            bridge.has_started |= record.heartbeat_deadline != 0;
            let has_ended = bridge.has_started && record.heartbeat_deadline == 0;
            if trip_count == bridge.seen_trip_count && !has_ended {
                continue;
            }
            bridge.seen_trip_count = trip_count;
            let released_forces = self.directives.forces.iter().filter(|force| {
                self.bridges[index].output_targets.contains(force.signal_id)
                    && is_released_by_trip(force)
                    && !self.is_force_in_use(force, index)
            });
            let released_serials = Vec::from_iter(released_forces.map(|force| force.serial));
            self.release_forces(None, |force| released_serials.contains(&force.serial));
        }
    }

    /// Whether the force acts on an input, or on an armed output of another bridge than the one at
    /// `tripped_index`. Releasing it would move that.
    fn is_force_in_use(&self, force: &ForceRecord, tripped_index: usize) -> bool {
        let key = get_signal(self.mapping, force).key();
        let mut inputs = self.mapping.bridges.iter().flat_map(|bridge| &bridge.inputs);
        let is_armed_target = |(index, bridge): (usize, &ControlledBridge)| {
            index != tripped_index
                && bridge.output_targets.contains(force.signal_id)
                && is_bridge_armed(self.writer.block(), bridge.record_index)
        };
        inputs.any(|input| input.signal.key() == key)
            || self.bridges.iter().enumerate().any(is_armed_target)
    }

    fn release_forces(&mut self, sender: Option<u32>, is_released: impl Fn(&ForceRecord) -> bool) {
        let force_count = self.directives.forces.len();
        for force in self.directives.forces.extract_if(.., |force| is_released(force)) {
            let signal = get_signal(self.mapping, &force).clone();
            self.events.push(ControlEvent::Forced { signal, value: None, sender });
        }
        if self.directives.forces.len() != force_count {
            self.writer.write(&self.directives);
        }
    }

    /// Whether every bridge has completed the record's present phase, or why arming has failed.
    fn check_arming(&self, arm: ArmRecord, now: Nanos) -> Result<bool, String> {
        let block = self.writer.block();
        if block.has_flag(RunFlag::OutputsEnded) {
            return Err("the run is ending".into());
        }
        if arm.epoch < self.seen_epoch {
            return Err(CANCELLED_BY_DISARM.into());
        }
        let is_late = now >= arm.deadline_ns;
        let (mut is_complete, mut causes) = (true, Vec::new());
        for bridge in &self.bridges {
            let name = &self.mapping.bridges[bridge.bridge_index].name;
            let record = block.bridge_record(bridge.record_index).load();
            let state = ArmingState::from_word(record.arming_state);
            match (state.arm_serial == arm.serial).then_some(state.phase) {
                _ if record.heartbeat_deadline == 0 => {
                    causes.push(format!("{name} is not running"))
                }
                Some(ArmingPhase::Armed) => {}
                Some(ArmingPhase::Ready) if !arm.is_committed => {}
                Some(ArmingPhase::Failed) => {
                    let fault =
                        Fault::from_word(record.fault).describe(self.mapping, bridge.bridge_index);
                    causes.push(format!("{name} stays disarmed: {fault}"));
                }
                Some(ArmingPhase::Waiting) if is_late => {
                    causes.push(format!("{name} waits for an input that has not been heard"));
                }
                _ if is_late => causes.push(format!("{name} does not answer")),
                _ => is_complete = false,
            }
        }
        match causes.is_empty() {
            true if is_late => Err(EXPIRED.into()),
            true => Ok(is_complete),
            false => Err(causes.join("; ")),
        }
    }
}

fn get_signal<'a>(mapping: &'a Mapping, force: &ForceRecord) -> &'a Signal {
    mapping.list_signals().nth(force.signal_id as usize).expect("the id is an index of that list")
}

/// `None` for "release". An integer stays exact.
fn parse_forced_value(text: &str) -> Result<Option<Value>, String> {
    if text == "release" {
        return Ok(None);
    }
    let integer = text.parse().map(Value::I64).or_else(|_| text.parse().map(Value::U64));
    let number = integer.or_else(|_| text.parse().map(Value::F64));
    number.map(Some).map_err(|_| format!("{text:?} is neither a number nor \"release\""))
}

/// What the operator is told of a force, or with no `value` of its release.
pub fn describe_force(signal: &Signal, value: Option<Value>) -> String {
    match value {
        Some(value) => format!("{signal} is forced to {value}"),
        None => format!("{signal} is released"),
    }
}
