//! `[[bridge]]` and `[[path]]`: their checks, and the federate that each bridge becomes.

use super::Rig;
use super::faults::{Faults, Place};
use super::keys::{Clock, Federate, OnLoss};
use pacer_fom::ObjectModel;
use pacer_hil_bridges::tables::{self, BridgeTable, Kind, PathTable, value};
use pacer_hil_bridges::{Interval, Mapping, MappingError, RigSnapshot};
use pacer_rt_clock::units::{Period, format_ns};
use std::path::Path;

/// Compiles the tables, and looks their signals up if there is a FOM.
pub fn mapping(
    (bridges, paths): (&[BridgeTable], &[PathTable]),
    clock: &Clock,
    model: Option<&ObjectModel>,
    folder: &Path,
    faults: &mut Faults<'_>,
) -> Mapping {
    let compiled = Mapping::compile(bridges, paths, clock.step.frame_ns(1), folder)
        .and_then(|mapping| model.map_or(Ok(()), |it| mapping.check(it)).map(|()| mapping));
    compiled.unwrap_or_else(|MappingError { message, span, other }| {
        let other = other.map(|other| format!("\nthe other is on line {}", faults.line(&other)));
        faults.error(span, message + &other.unwrap_or_default());
        Mapping::default()
    })
}

/// The process of a bridge.
pub fn federate(table: &BridgeTable, faults: &mut Faults<'_>) -> Federate {
    let has_driver = *table.kind.get_ref() != Kind::Custom || table.command.is_some();
    faults.require(
        has_driver,
        table.kind.span(),
        "a custom bridge needs the `command` of its driver",
    );
    let name = toml::Table::from_iter([("name".into(), table.name.get_ref().as_str().into())]);
    let mut federate: Federate = name.try_into().expect("all other keys have defaults");
    federate.command = Some(value(&table.command).unwrap_or(vec!["pacer".into(), "bridge".into()]));
    federate.host = value(&table.host);
    (federate.cpu, federate.priority) = (value(&table.cpu), value(&table.priority));
    if let Some(Interval::Of(step)) = value(&table.step) {
        federate.step = Some(step);
    }
    federate.on_loss = value(&table.on_loss).map(|on_loss| match on_loss {
        tables::OnLoss::Continue => OnLoss::Continue,
        tables::OnLoss::Restart => OnLoss::Restart,
        tables::OnLoss::Stop => OnLoss::Stop,
    });
    federate
}

/// Checks the bridges and paths against the `[[federate]]`s.
pub fn names(mapping: &Mapping, federates: &[Federate], faults: &mut Faults<'_>) {
    let is_listed = |name: &str| federates.iter().any(|federate| federate.name == name);
    for bridge in mapping.bridges.iter().filter(|bridge| is_listed(&bridge.name)) {
        faults.error(bridge.span.clone(), format!("a federate is also named {:?}", bridge.name));
    }
    let is_replay = |federate: &&Federate| {
        federate.command.as_ref().is_some_and(|command| match &command[..] {
            [program, arguments @ ..] => {
                Path::new(program).ends_with("pacer")
                    && arguments
                        .iter()
                        .find(|argument| !argument.starts_with('-'))
                        .is_some_and(|verb| verb == "replay")
            }
            [] => false,
        })
    };
    if let Some(replay) = federates.iter().find(is_replay) {
        for bridge in
            mapping.bridges.iter().filter(|bridge| bridge.actuates() && !bridge.accepts_replay)
        {
            let cause = format!(
                "federate {:?} replays a recording, which would drive this bridge's outputs with no regard \
                 for the state of the device; if that is intended, give the bridge `accept_replay = true`",
                replay.name
            );
            faults.error(bridge.span.clone(), cause);
        }
    }
    for (name, span) in mapping.paths.iter().flat_map(|path| &path.via) {
        faults.require(is_listed(name), span.clone(), format!("no federate is named {name:?}"));
    }
}

/// Warns of paths whose delay cannot be measured, or cannot be kept.
pub fn lengths(
    mapping: &Mapping,
    steps: (&[Federate], &Clock),
    list: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    for (index, path) in mapping.paths.iter().enumerate() {
        let (at, longest) = (list.item(index), longest_ns(mapping, steps, path));
        let from = &mapping.bridges[path.from.bridge].inputs[path.from.index].signal;
        let to = &mapping.bridges[path.to[0].bridge].outputs[path.to[0].index].signal;
        if path.via.is_empty() && from.key() != to.key() {
            let cause = "name the federates in between with `via`, or their frames are not counted";
            faults.warn(&at.key("to"), cause);
        }
        if path.max_delay.is_some_and(|most| most < longest) {
            let cause = format!("the steps on this path alone take up to {}", format_ns(longest));
            faults.warn(&at.key("max_delay"), cause);
        }
    }
}

impl Rig {
    /// The bridge called `name`.
    pub fn bridge(&self, name: &str) -> Option<&pacer_hil_bridges::Bridge> {
        self.mapping.bridges.iter().find(|bridge| bridge.name == name)
    }

    /// The federate that runs one of this rig's bridges.
    pub fn find_bridge_federate(&self, bridge: &pacer_hil_bridges::Bridge) -> &Federate {
        let federate = self.federates.iter().find(|federate| federate.name == bridge.name);
        federate.expect("each bridge has a federate")
    }

    /// The files that the bridges compile their mapping from, as they were loaded.
    pub fn create_snapshot(&self) -> RigSnapshot {
        RigSnapshot {
            text: self.text.clone(),
            directory: self.path.parent().unwrap_or(&self.path).into(),
            dbc_files: self.mapping.bridges.iter().map(|bridge| bridge.dbc_file.clone()).collect(),
        }
    }

    /// Whether any bridge has outputs that need arming.
    pub fn actuates(&self) -> bool {
        self.mapping.bridges.iter().any(|bridge| bridge.actuates())
    }

    /// [`longest_ns`] in the rig's frames, to a hundredth.
    pub fn frames(&self, path: &pacer_hil_bridges::Path) -> f64 {
        (longest_ns(&self.mapping, (&self.federates, &self.clock), path) as f64
            / 1e7
            / self.clock.step.as_secs_f64())
        .round()
            / 100.0
    }
}

/// The longest that the steps alone can delay a path: its input waits for a frame, each
/// federate's result is stamped for its next, and one with another step may wait for its own.
fn longest_ns(
    mapping: &Mapping,
    (federates, clock): (&[Federate], &Clock),
    path: &pacer_hil_bridges::Path,
) -> u64 {
    let step = |name: &String| {
        let federate = federates.iter().find(|federate| federate.name == *name);
        federate.and_then(|federate| federate.step).unwrap_or(clock.step)
    };
    let wait = |sender: Period, receiver: Period| match receiver {
        _ if sender.is_multiple_of(receiver) => 0,
        _ if receiver.is_multiple_of(sender) => receiver.frame_ns(1) - sender.frame_ns(1),
        _ => receiver.frame_ns(1),
    };
    let source = &mapping.bridges[path.from.bridge];
    let mut last = step(&source.name);
    let mut total = last.frame_ns(2);
    for next in path.via.iter().map(|(name, _)| step(name)) {
        total += wait(std::mem::replace(&mut last, next), next) + next.frame_ns(1);
    }
    let ends = path.to.iter().map(|end| {
        let sink = &mapping.bridges[end.bridge];
        // A bridge hears its own inputs in the frame that samples them.
        if end.bridge == path.from.bridge && path.via.is_empty() && sink.wait == 0 {
            return last.frame_ns(1);
        }
        let message = sink.outgoing.iter().find(|it| it.signals.contains(&end.index));
        let own_step = message.and_then(|it| it.step).filter(|it| *it != sink.policy.step);
        total + wait(last, step(&sink.name)) + own_step.unwrap_or(0)
    });
    ends.max().unwrap_or(total)
}
