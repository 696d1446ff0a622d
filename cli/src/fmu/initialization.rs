//! Exchanges values between FMUs in Initialization Mode, before they join.
//!
//! An FMU takes part as an observer, so it holds nobody up, and by postings, which reach every host
//! and stay for those who come later. It waits for the final values of its sources, and then posts
//! its own. The members of a loop first iterate in lockstep, each from the others' values of the
//! iteration before. So no result depends on the order of joining, or on that of the rig file.

use super::convergence::{Convergence, Progress};
use super::coupling::{Connection, Coupling};
use super::unit::Unit;
use anyhow::{Context, Result, ensure};
use pacer_rti::signals::{Quality, Signal, Signals, Value, Writer};
use pacer_rti::{Federate, Phase, Rti};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// How long a restarted FMU waits for the present values of its sources.
const RESTART_TIMEOUT: Duration = Duration::from_secs(1);

/// A [`Value`] that passes through JSON exactly, even if it is not finite.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum PostedValue {
    Bool(bool),
    I64(i64),
    U64(u64),
    F64Bits(u64),
}

impl From<Value> for PostedValue {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(flag) => Self::Bool(flag),
            Value::I64(integer) => Self::I64(integer),
            Value::U64(integer) => Self::U64(integer),
            Value::F64(float) => Self::F64Bits(float.to_bits()),
        }
    }
}

impl From<PostedValue> for Value {
    fn from(value: PostedValue) -> Self {
        match value {
            PostedValue::Bool(flag) => Self::Bool(flag),
            PostedValue::I64(integer) => Self::I64(integer),
            PostedValue::U64(integer) => Self::U64(integer),
            PostedValue::F64Bits(bits) => Self::F64(f64::from_bits(bits)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    Iteration(usize),
    /// After Initialization Mode.
    Final,
}

impl Stage {
    /// Two topics suffice for the iterations, as no member gets two ahead of another.
    fn format_topic(self, fmu_name: &str) -> String {
        match self {
            Self::Iteration(number) => format!("pacer/fmu/{}/{fmu_name}", number % 2),
            Self::Final => format!("pacer/fmu/final/{fmu_name}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Posting {
    stage: Stage,
    /// By output index. In an iteration, `None` is a value that is unreadable or fits no signal.
    outputs: BTreeMap<usize, Option<PostedValue>>,
}

impl Posting {
    fn get_output(&self, output_index: usize) -> Option<Value> {
        self.outputs.get(&output_index)?.map(Value::from)
    }
}

struct Exchange<'a> {
    name: &'a str,
    unit: &'a mut Unit,
    observer: Federate,
    input_signals: &'a [Signal],
    /// Converts each output as its signal's data type does.
    output_signals: Signals,
    connected_outputs: BTreeSet<usize>,
}

/// Takes `unit` out of Initialization Mode, with the inputs that other FMUs feed already set.
pub fn initialize_unit(
    unit: &mut Unit,
    name: &str,
    couplings: &[Coupling],
    input_signals: &[Signal],
    writers: &[Writer],
) -> Result<()> {
    let (mut connections, mut connected_outputs, mut loop_members) =
        (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for coupling in couplings {
        match coupling {
            Coupling::InitialInput(connection) => connections.push(connection),
            Coupling::InitialOutput(index) => _ = connected_outputs.insert(*index),
            Coupling::LoopMember(member) => _ = loop_members.insert(member.as_str()),
            Coupling::ExternalDependency(_) | Coupling::LoopDependency(_) => {}
        }
    }
    if connections.is_empty() && connected_outputs.is_empty() {
        return unit.exit_initialization_mode();
    }
    let federation = std::env::var("PACER_FEDERATION").context("$PACER_FEDERATION is not set")?;
    let observer = crate::observe::join(&Rti::connect()?, &federation, "fmu")?;
    let output_signals = Signals::new(observer.object_model(), &[], writers)?;
    let mut exchange =
        Exchange { name, unit, observer, input_signals, output_signals, connected_outputs };
    if exchange.find_posting(name, Stage::Final).is_some() {
        // The FMU was restarted, and the other members of its loop no longer iterate.
        loop_members.clear();
    }
    let (loop_connections, external_connections): (Vec<_>, Vec<_>) =
        connections.iter().partition(|connection| loop_members.contains(&*connection.source));
    exchange.receive_final_values(&external_connections)?;
    if exchange.observer.phase() >= Some(Phase::Running) {
        exchange.receive_present_values(&connections)?;
    }
    if !loop_members.is_empty() {
        exchange.iterate_loop(&loop_members, &loop_connections)?;
    }
    exchange.unit.set_inputs()?;
    exchange.unit.exit_initialization_mode()?;
    exchange.post_outputs(Stage::Final)
}

impl Exchange<'_> {
    fn find_posting(&self, fmu_name: &str, stage: Stage) -> Option<Posting> {
        let text = self.observer.postings().get(&stage.format_topic(fmu_name))?;
        serde_json::from_str(text).ok().filter(|posting: &Posting| posting.stage == stage)
    }

    /// Waits for a posting of each FMU. `pacer run` ends the rig if one fails or does not join.
    fn wait_for_postings<'n>(
        &mut self,
        fmu_names: &BTreeSet<&'n str>,
        stage: Stage,
    ) -> Result<BTreeMap<&'n str, Posting>> {
        let mut postings = BTreeMap::new();
        for &fmu_name in fmu_names {
            let posting = loop {
                if let Some(posting) = self.find_posting(fmu_name, stage) {
                    break posting;
                }
                ensure!(
                    self.observer.is_joined()
                        && self.observer.phase() < Some(Phase::PostProcessing),
                    "the rig has ended before the FMU {fmu_name:?} was initialized"
                );
                self.observer.evoke_callback(Duration::MAX, |_, _| {})?;
            };
            postings.insert(fmu_name, posting);
        }
        Ok(postings)
    }

    fn post_outputs(&mut self, stage: Stage) -> Result<()> {
        let mut outputs = BTreeMap::new();
        for &index in &self.connected_outputs {
            let value = match stage {
                Stage::Final => Some(self.unit.outputs.get_value(index)),
                Stage::Iteration(_) => self.unit.read_output_in_initialization(index)?,
            };
            // A final value that does not fit its signal fails the FMU when it is sent.
            let value =
                value.and_then(|value| self.output_signals.convert_written(index, value).ok());
            outputs.insert(index, value.map(PostedValue::from));
        }
        let text = serde_json::to_string(&Posting { stage, outputs })?;
        Ok(self.observer.post(&stage.format_topic(self.name), &text)?)
    }

    fn put_input(&mut self, input_index: usize, value: Value) -> Result<()> {
        let signal = &self.input_signals[input_index];
        self.unit.inputs.put_value(input_index, value).with_context(|| signal.to_string())
    }

    fn receive_final_values(&mut self, connections: &[&Connection]) -> Result<()> {
        let sources = connections.iter().map(|connection| connection.source.as_str()).collect();
        let postings = self.wait_for_postings(&sources, Stage::Final)?;
        for connection in connections {
            if let Some(value) = postings[&*connection.source].get_output(connection.output_index) {
                self.put_input(connection.input_index, value)?;
            }
        }
        Ok(())
    }

    /// An input whose source sends nothing within the timeout keeps that source's initial value.
    fn receive_present_values(&mut self, connections: &[&Connection]) -> Result<()> {
        let mut signals = Signals::new(self.observer.object_model(), self.input_signals, &[])?;
        signals.declare(&mut self.observer)?;
        let deadline = Instant::now() + RESTART_TIMEOUT;
        let is_missing = |signals: &Signals, connection: &Connection| {
            connection.source != self.name && signals.sample(connection.input_index).is_none()
        };
        while connections.iter().any(|connection| is_missing(&signals, connection))
            && let Some(timeout) = deadline.checked_duration_since(Instant::now())
        {
            self.observer.evoke_callback(timeout, |services, callback| {
                signals.observe(services, &callback)
            })?;
        }
        for input_index in 0..self.input_signals.len() {
            if let Some(sample) = signals.sample(input_index)
                && sample.quality != Quality::Lost
            {
                self.put_input(input_index, sample.value)?;
            }
        }
        Ok(())
    }

    /// If the loop does not converge, the inputs in `connections` get their start values back.
    fn iterate_loop(
        &mut self,
        members: &BTreeSet<&str>,
        connections: &[&Connection],
    ) -> Result<()> {
        let get_input =
            |connection: &&Connection| self.unit.inputs.get_value(connection.input_index);
        let start_values = Vec::from_iter(connections.iter().map(get_input));
        let mut convergence = Convergence::default();
        for number in 0.. {
            self.unit.set_inputs()?;
            self.post_outputs(Stage::Iteration(number))?;
            let postings = self.wait_for_postings(members, Stage::Iteration(number))?;
            let values = postings.values().flat_map(|posting| posting.outputs.values());
            match convergence.add_iteration(values.map(|value| value.map(Value::from)).collect()) {
                Progress::Continuing => {}
                Progress::Converged => return Ok(()),
                Progress::Failed => break,
            }
            for connection in connections {
                if let Some(value) =
                    postings[&*connection.source].get_output(connection.output_index)
                {
                    // An intermediate value need not fit. A final one is checked in the first frame.
                    _ = self.put_input(connection.input_index, value);
                }
            }
        }
        if members.first() == Some(&self.name) {
            eprintln!(
                "notice: the initial values in the algebraic loop of the FMUs {members:?} do not \
                 converge, so the loop's inputs are initialized with their start values"
            );
        }
        std::iter::zip(connections, start_values)
            .try_for_each(|(connection, value)| self.put_input(connection.input_index, value))
    }
}
