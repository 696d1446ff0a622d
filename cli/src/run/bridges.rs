//! A run's bridges, on all hosts: the operator's commands to them, and their state.

use super::console::Console;
use super::local_bridges::LocalBridges;
use crate::observe::Event;
use crate::recording::replay;
use crate::rig::Rig;
use crate::text::printable;
use anyhow::{Result, anyhow};
use pacer_hil_bridges::control::{
    ControlEvent, OutputController, describe_force, get_record_indices,
};
use pacer_hil_bridges::driver::BuiltIn;
use pacer_hil_bridges::{Condition, now};
use pacer_rti::control::{Outcome, Request};
use pacer_rti::manager::Manager;
use pacer_rti::{Phase, Scale};
use std::collections::HashMap;

pub struct Bridges<'a> {
    rig: &'a Rig,
    console: &'a Console,
    pub controller: OutputController<'a>,
    pub local: LocalBridges<'a>,
    /// Each bridge's state in words, as last shown.
    shown_states: HashMap<String, String>,
    /// The latest conditions that have yet to be shown.
    new_conditions: HashMap<String, Condition>,
    /// The epoch and the sender of a command to arm when the clock starts, until all have joined.
    arm_at_start: Option<(u64, u32)>,
}

/// `pacer bridge`: the process of a bridge with one of Pacer's own drivers.
pub fn serve() -> Result<()> {
    let name = std::env::var("PACER_FEDERATE").unwrap_or("bridge".into());
    pacer_hil_bridges::serve(BuiltIn)
        .map_err(|error| anyhow!(printable(&format!("{name}: {error}"))))
}

/// Why the rig cannot be armed at `scale`, if it cannot.
pub fn check_scale(rig: &Rig, scale: Scale) -> Result<(), String> {
    if rig.actuates() && scale != Scale::Real(1.0) {
        return Err(format!("arming needs a scale of 1, and it is {scale}"));
    }
    Ok(())
}

impl<'a> Bridges<'a> {
    pub fn new(
        rig: &'a Rig,
        console: &'a Console,
        manager: &Manager,
        local: LocalBridges<'a>,
        arms_at_start: bool,
    ) -> Self {
        let plan = manager.federate().plan().expect("a manager is in a rig");
        let record_indices = get_record_indices(&rig.mapping, plan);
        Self {
            rig,
            console,
            controller: OutputController::new(
                &rig.mapping,
                &record_indices,
                manager.create_directive_writer(),
            ),
            local,
            shown_states: HashMap::new(),
            new_conditions: HashMap::new(),
            arm_at_start: arms_at_start.then_some((0, std::process::id())),
        }
    }

    /// Takes the condition of a bridge, from its host.
    pub fn set_condition(&mut self, name: &str, condition: Condition) {
        self.new_conditions.insert(name.into(), condition);
    }

    /// The process called `name` has ended, so a restarted one's state is shown afresh.
    pub fn reset_condition(&mut self, name: &str) {
        self.shown_states.remove(name);
        self.new_conditions.remove(name);
    }

    /// Takes the commands further, and shows what has become of the bridges. Returns notices for
    /// the report.
    pub fn update(&mut self, manager: &mut Manager) -> Result<Vec<String>> {
        let phase = manager.federate().phase();
        if phase >= Some(Phase::Running) && phase < Some(Phase::PostProcessing) {
            self.show_conditions(manager);
        }
        if let Some((epoch, sender)) =
            self.arm_at_start.take_if(|_| phase >= Some(Phase::Populating))
        {
            self.check_arming(manager).map_err(|cause| anyhow!("cannot arm: {cause}"))?;
            self.controller.arm_at_start(epoch, sender);
        }
        let logical_s = manager.federate().schedule().present as f64 / 1e9;
        let describe_sender = |process_id: u32| format!("process {process_id}");
        let mut notices = Vec::new();
        for event in self.controller.poll(now()) {
            let event = match event {
                ControlEvent::Answer(id, outcome) => {
                    manager.answer(id, outcome)?;
                    continue;
                }
                ControlEvent::Armed { sender } => {
                    Event::Arm { sender: describe_sender(sender), logical_s }
                }
                ControlEvent::Disarmed { sender } => {
                    Event::Disarm { sender: describe_sender(sender), logical_s }
                }
                ControlEvent::Forced { signal, value, sender } => {
                    notices
                        .push(format!("at {logical_s:.3} s, {}", describe_force(&signal, value)));
                    Event::Force {
                        signal: signal.to_string(),
                        // JSON has no NaN and no infinity.
                        value: match value {
                            Some(value) if !value.to_f64().is_finite() => value.to_string().into(),
                            value => serde_json::json!(value),
                        },
                        sender: sender.map_or("a trip".into(), describe_sender),
                        logical_s,
                    }
                }
            };
            self.local.events.push(event);
        }
        self.local.post_events(manager.federate_mut(), false);
        Ok(notices)
    }

    fn show_conditions(&mut self, manager: &Manager) {
        for (name, condition) in self.local.read_conditions(manager.federate()) {
            self.set_condition(name, condition);
        }
        for name in self.rig.mapping.bridges.iter().map(|bridge| &bridge.name) {
            let Some(state) =
                self.new_conditions.remove(name).map(|condition| condition.to_string())
            else {
                continue;
            };
            let is_notable = match self.shown_states.get(name) {
                Some(shown_state) => *shown_state != state,
                None => !matches!(&*state, "up" | "silent"),
            };
            if is_notable {
                self.console.say(&format!("{name}: {state}"));
            }
            self.shown_states.insert(name.clone(), state);
        }
    }

    /// Begins to arm. The answer is `None` if it must wait for the bridges.
    pub fn arm(&mut self, manager: &Manager, request: &Request) -> Option<Outcome> {
        if !self.rig.actuates() {
            return Some(Ok("this rig has no outputs that need arming".into()));
        }
        if let Err(cause) = self.check_arming(manager).and(self.controller.check_epoch(request)) {
            return Some(Err(cause));
        }
        if manager.federate().phase() < Some(Phase::Running) {
            self.arm_at_start = Some((request.epoch, request.sender));
            return Some(Ok("the outputs will be armed when the clock starts".into()));
        }
        self.controller.begin_arming(request, now());
        None
    }

    /// Why the rig cannot be armed, if it cannot.
    fn check_arming(&self, manager: &Manager) -> Result<(), String> {
        let (federate, tie) = (manager.federate(), manager.federate().schedule().tie);
        let scale = match federate.phase() {
            phase if phase < Some(Phase::Running) => self.rig.clock.scale,
            // A clock that follows another strays a little.
            _ if tie.is_paced() => Scale::Real((100.0 / tie.pace).round() / 100.0),
            _ => Scale::Unpaced,
        };
        check_scale(self.rig, scale)?;
        let is_replaying =
            federate.members().any(|member| member.federate_type == replay::FEDERATE_TYPE);
        if is_replaying && !self.controller.accepts_replay() {
            return Err(
                "a replay is running, and not every bridge with outputs has `accept_replay = true`"
                    .into(),
            );
        }
        Ok(())
    }

    /// Puts `value` in the place of a signal that a bridge maps, or with "release" ends that.
    pub fn force(&mut self, request: &Request, signal: &str, value: &str) -> Outcome {
        self.controller.force_signal(request, signal, value)
    }
}
