//! How the FMUs of a rig feed each other. `pacer run` derives it, and passes each FMU its part.

use pacer_fom::ObjectModel;
use pacer_rti::signals::Signal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The signals of one FMU, in the order of its `--inputs` and `--outputs`.
pub struct Endpoints {
    pub name: String,
    pub is_critical: bool,
    pub inputs: Vec<Signal>,
    pub outputs: Vec<Signal>,
}

/// An output of the FMU `source` that feeds an input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Connection {
    pub source: String,
    pub output_index: usize,
    pub input_index: usize,
}

/// One fact about an FMU's coupling. Each is one argument, as the length of those is limited.
#[derive(Clone, Serialize, Deserialize)]
pub enum Coupling {
    /// An input that is set before the FMU leaves Initialization Mode.
    InitialInput(Connection),
    /// The index of an output that is an `InitialInput` of some FMU.
    InitialOutput(usize),
    /// An FMU with which it is initialized in a loop. It is one of them itself.
    LoopMember(String),
    /// A signal that enters its loop at another FMU. Like an input, it makes the outputs stale by
    /// being stale or lost.
    ExternalDependency(String),
    /// A signal within its loop, which makes them stale only by being lost. Otherwise staleness
    /// would circulate in the loop after its cause has gone.
    LoopDependency(String),
}

impl Coupling {
    pub fn to_argument(&self) -> String {
        serde_json::to_string(self).expect("a coupling is plain data")
    }

    pub fn parse_argument(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

struct Edge {
    source_index: usize,
    target_index: usize,
    connection: Connection,
}

/// The connections between the FMUs of a rig.
pub struct Graph<'a> {
    fmus: &'a [Endpoints],
    edges: Vec<Edge>,
    /// For each FMU, those from which it can be reached. An FMU in a loop is among its own.
    ancestors: Vec<BTreeSet<usize>>,
    /// The same over the edges that carry initial values.
    initial_ancestors: Vec<BTreeSet<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(fmus: &'a [Endpoints], model: &ObjectModel) -> Self {
        let mut edges = Vec::new();
        for (target_index, target) in fmus.iter().enumerate() {
            for (input_index, input) in target.inputs.iter().enumerate() {
                edges.extend(fmus.iter().enumerate().find_map(|(source_index, source)| {
                    let is_source = |output| is_received_as(model, output, input);
                    let output_index = source.outputs.iter().position(is_source)?;
                    let connection =
                        Connection { source: source.name.clone(), output_index, input_index };
                    Some(Edge { source_index, target_index, connection })
                }));
            }
        }
        let ancestors = find_ancestors(fmus.len(), edges.iter());
        let initial_edges = edges.iter().filter(|edge| edge.is_initial(fmus));
        let initial_ancestors = find_ancestors(fmus.len(), initial_edges);
        Self { fmus, edges, ancestors, initial_ancestors }
    }

    /// The FMUs whose initialization the one at `fmu_index` waits for, directly or not.
    pub fn initial_ancestors(&self, fmu_index: usize) -> &BTreeSet<usize> {
        &self.initial_ancestors[fmu_index]
    }

    pub fn list_couplings(&self, fmu_index: usize) -> Vec<Coupling> {
        let mut couplings = Vec::new();
        for edge in self.edges.iter().filter(|edge| edge.is_initial(self.fmus)) {
            if edge.target_index == fmu_index {
                couplings.push(Coupling::InitialInput(edge.connection.clone()));
            }
            if edge.source_index == fmu_index {
                couplings.push(Coupling::InitialOutput(edge.connection.output_index));
            }
        }
        for member_index in find_loop(&self.initial_ancestors, fmu_index) {
            couplings.push(Coupling::LoopMember(self.fmus[member_index].name.clone()));
        }
        let members = find_loop(&self.ancestors, fmu_index);
        for &member_index in &members {
            let edges = self.edges.iter().filter(|edge| {
                edge.target_index == member_index && members.contains(&edge.source_index)
            });
            let loop_inputs = BTreeSet::from_iter(edges.map(|edge| edge.connection.input_index));
            for (input_index, signal) in self.fmus[member_index].inputs.iter().enumerate() {
                if loop_inputs.contains(&input_index) {
                    couplings.push(Coupling::LoopDependency(signal.to_string()));
                } else if member_index != fmu_index {
                    couplings.push(Coupling::ExternalDependency(signal.to_string()));
                }
            }
        }
        couplings
    }
}

impl Edge {
    /// A critical FMU never waits for one that is not.
    fn is_initial(&self, fmus: &[Endpoints]) -> bool {
        fmus[self.source_index].is_critical || !fmus[self.target_index].is_critical
    }
}

/// Whether a reader of `input` gets the values that are sent as `output`.
fn is_received_as(model: &ObjectModel, output: &Signal, input: &Signal) -> bool {
    let is_class_received = || {
        let [sent, subscribed] =
            [output, input].map(|signal| model.interaction_class_handle(&signal.class).ok());
        sent.is_some_and(|sent| {
            model.interaction_lineage(sent).any(|base| Some(base) == subscribed)
        })
    };
    (&output.instance, &output.member, &output.path)
        == (&input.instance, &input.member, &input.path)
        && (input.instance.is_some() || is_class_received())
}

fn find_ancestors<'a>(
    fmu_count: usize,
    edges: impl Iterator<Item = &'a Edge>,
) -> Vec<BTreeSet<usize>> {
    let mut sources = vec![BTreeSet::new(); fmu_count];
    for edge in edges {
        sources[edge.target_index].insert(edge.source_index);
    }
    let search = |start_index| {
        let (mut ancestors, mut pending) = (BTreeSet::new(), vec![start_index]);
        while let Some(index) = pending.pop() {
            let direct_sources: &BTreeSet<usize> = &sources[index];
            pending.extend(direct_sources.iter().filter(|&&source| ancestors.insert(source)));
        }
        ancestors
    };
    (0..fmu_count).map(search).collect()
}

/// The strongly connected component of an FMU, or nothing if it is in no loop.
fn find_loop(ancestors: &[BTreeSet<usize>], fmu_index: usize) -> BTreeSet<usize> {
    let is_descendant = |&other_index: &usize| ancestors[other_index].contains(&fmu_index);
    ancestors[fmu_index].iter().copied().filter(is_descendant).collect()
}
