//! The bridges on this host: their memory, their failsafe watchdogs and their events.

use super::cast::Actor;
use super::event_queue::EventQueue;
use crate::observe::{Event, has_event_observer};
use crate::rig::Rig;
use anyhow::{Context, Result};
use pacer_hil_bridges::control::get_record_indices;
use pacer_hil_bridges::driver::{BuiltIn, Link};
use pacer_hil_bridges::failsafe::{BridgeEvent, BridgeEventKind, BridgeMemory, FailsafeWatchdog};
use pacer_hil_bridges::{Bridge, Condition, send_safe};
use pacer_rti::Federate;
use pacer_rti::control::{ControlBlock, RunFlag};
use std::io;
use std::process::Stdio;

pub struct LocalBridges<'a> {
    rig: &'a Rig,
    block: ControlBlock,
    bridges: Vec<LocalBridge<'a>>,
    pub events: EventQueue,
    had_event_observer: bool,
}

struct LocalBridge<'a> {
    bridge: &'a Bridge,
    bridge_index: usize,
    memory: BridgeMemory,
    watchdog: FailsafeWatchdog,
    /// That has been reported, and ends the run. The watchdog keeps trying until then.
    has_failsafe_failed: bool,
    /// Each output's latest event, for an observer that joins later.
    output_events: Vec<Option<BridgeEvent>>,
}

impl LocalBridge<'_> {
    /// A custom driver's failsafe has the bridge's memory, but not the control block.
    fn forward_ramp_cancellation(&self, block: &ControlBlock) {
        if block.has_flag(RunFlag::RampsCancelled) {
            self.memory.set_skips_ramps(true);
        }
    }
}

impl<'a> LocalBridges<'a> {
    /// Starts a watchdog for each bridge on this host, and gives its actor the bridge's memory.
    pub fn start(rig: &'a Rig, federate: &Federate, actors: &mut [Actor]) -> Result<Self> {
        let block = ControlBlock::of(federate);
        let record_indices =
            get_record_indices(&rig.mapping, federate.plan().context("there is no plan")?);
        let snapshot = rig.create_snapshot();
        let mut bridges = Vec::new();
        for (bridge_index, bridge) in rig.mapping.bridges.iter().enumerate() {
            let actor = actors.iter_mut().find(|actor| actor.name == bridge.name);
            let is_local = rig.hosts.is_here(&rig.find_bridge_federate(bridge).host);
            let Some(launch) = actor.filter(|_| is_local).and_then(|actor| actor.launch.as_mut())
            else {
                continue;
            };
            let describe_error = || format!("cannot set up the failsafe of {}", bridge.name);
            let memory = BridgeMemory::create(bridge, &snapshot).with_context(describe_error)?;
            launch.stdin = Some(memory.file().clone());
            let watchdog = FailsafeWatchdog::start(
                bridge,
                block.clone(),
                record_indices[bridge_index],
                memory.clone(),
                rig.link_priority(),
                create_safe_value_sender(rig, bridge, memory.clone()),
            );
            let watchdog = watchdog.with_context(describe_error)?;
            let output_events = vec![None; bridge.outputs.len()];
            bridges.push(LocalBridge {
                bridge,
                bridge_index,
                memory,
                watchdog,
                has_failsafe_failed: false,
                output_events,
            });
        }
        Ok(Self { rig, block, bridges, events: EventQueue::new(), had_event_observer: false })
    }

    /// The condition of each that is joined and has published one.
    pub fn read_conditions(&self, federate: &Federate) -> Vec<(&'a str, Condition)> {
        let read_condition = |local: &LocalBridge<'a>| {
            let member = federate.members().find(|member| member.name == local.bridge.name)?;
            Some((local.bridge.name.as_str(), Condition::of(federate, member)?))
        };
        self.bridges.iter().filter_map(read_condition).collect()
    }

    /// Queues the bridges' new events, and posts the queue if that is due or `is_last`.
    pub fn post_events(&mut self, federate: &mut Federate, is_last: bool) {
        let has_event_observer = has_event_observer(federate);
        for local in &mut self.bridges {
            local.forward_ramp_cancellation(&self.block);
            let mut events = local.memory.take_events();
            let new_event_count = events.len();
            if has_event_observer && !self.had_event_observer {
                events.splice(0..0, local.output_events.iter().flatten().copied());
            }
            for event in &events[events.len() - new_event_count..] {
                if let BridgeEventKind::Output { output, .. } = event.kind {
                    local.output_events[output] = Some(*event);
                }
            }
            for event in events.into_iter().filter(|_| has_event_observer) {
                self.events.push(convert_event(self.rig, local.bridge_index, event));
            }
        }
        self.had_event_observer = has_event_observer;
        if is_last || self.events.is_due() {
            self.events.post(federate);
        }
    }

    /// The process called `name` has ended. If it was a bridge that had not closed its device, the
    /// device gets its safe values. This does not wait: call it until it gives a result.
    pub fn poll_finish(&mut self, name: &str) -> Option<Result<()>> {
        let Some(local) = self.bridges.iter_mut().find(|local| local.bridge.name == name) else {
            return Some(Ok(()));
        };
        local.forward_ramp_cancellation(&self.block);
        if local.has_failsafe_failed {
            return Some(Ok(()));
        }
        let result = local.watchdog.poll_finish()?;
        local.has_failsafe_failed = result.is_err();
        Some(result.with_context(|| format!("{name} may not have its safe values")))
    }

    /// Once the run is ending: a failure for each bridge that tripped by not responding, and has not
    /// run since to count that.
    pub fn take_final_failures(&self) -> Vec<String> {
        let has_ended = self.block.has_flag(RunFlag::OutputsEnded);
        let failed =
            self.bridges.iter().filter(|local| has_ended && local.memory.take_failsafe_trip());
        failed
            .map(|local| {
                format!("bridge {} stopped responding while it was armed", local.bridge.name)
            })
            .collect()
    }

    /// Whether a device is being sent its safe values for a process that has ended.
    pub fn is_finishing(&self) -> bool {
        self.bridges.iter().any(|local| local.watchdog.is_finishing())
    }
}

fn convert_event(rig: &Rig, bridge_index: usize, event: BridgeEvent) -> Event {
    let bridge = &rig.mapping.bridges[bridge_index];
    let logical_s = event.logical_ns as f64 / 1e9;
    match event.kind {
        BridgeEventKind::Output { output, state, sent } => Event::Output {
            bridge: bridge.name.clone(),
            signal: bridge.outputs[output].signal.to_string(),
            state: state.name().into(),
            sent: serde_json::json!(sent)
                .as_number()
                .cloned()
                .or(serde_json::Number::from_f64(sent.to_f64())),
            logical_s,
        },
        BridgeEventKind::Trip(fault) => Event::Trip {
            bridge: bridge.name.clone(),
            cause: fault.describe(&rig.mapping, bridge_index),
            logical_s,
        },
        BridgeEventKind::Gap(missed) => Event::Gap { missed },
    }
}

/// What sends a device its safe values. Only a custom bridge's own program has its driver.
fn create_safe_value_sender(
    rig: &Rig,
    bridge: &Bridge,
    memory: BridgeMemory,
) -> impl FnMut() -> io::Result<()> + Send + use<> {
    let is_custom = matches!(bridge.link, Link::Custom { .. });
    let mut program = rig.command(rig.find_bridge_federate(bridge)).filter(|_| is_custom);
    let bridge = bridge.clone();
    move || {
        let Some(program) = &mut program else {
            return send_safe(&bridge, &mut BuiltIn, Some(&memory));
        };
        // Neither Ctrl-C nor a terminal that takes no output may stop it.
        program.env("PACER_SEND_SAFE", "1").stdin(memory.file().try_clone()?).stdout(Stdio::null());
        let output = std::os::unix::process::CommandExt::process_group(program, 0).output()?;
        if output.status.success() {
            return Ok(());
        }
        let message = String::from_utf8_lossy(&output.stderr);
        Err(io::Error::other(format!("its program: {}: {}", output.status, message.trim())))
    }
}
