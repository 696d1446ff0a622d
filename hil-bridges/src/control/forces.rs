//! Finds the inputs and outputs that a force record means.

use crate::{Mapping, Signal};
use pacer_rti::control::ForceRecord;
use pacer_rti::signals::Value;
use std::collections::HashMap;

impl Mapping {
    /// Every input and output of the rig, bridge by bridge. A signal's id is the index of its
    /// first occurrence.
    pub(super) fn list_signals(&self) -> impl Iterator<Item = &Signal> {
        self.bridges.iter().flat_map(|bridge| {
            let inputs = bridge.inputs.iter().map(|input| &input.signal);
            inputs.chain(bridge.outputs.iter().map(|output| &output.signal))
        })
    }
}

/// The inputs or the outputs of one bridge, by their signals' ids.
pub(crate) struct ForceTargets(HashMap<u32, Vec<usize>>);

impl ForceTargets {
    pub fn for_inputs(mapping: &Mapping, bridge_index: usize) -> Self {
        Self::new(mapping, mapping.bridges[bridge_index].inputs.iter().map(|input| &input.signal))
    }

    pub fn for_outputs(mapping: &Mapping, bridge_index: usize) -> Self {
        Self::new(
            mapping,
            mapping.bridges[bridge_index].outputs.iter().map(|output| &output.signal),
        )
    }

    fn new<'a>(mapping: &'a Mapping, signals: impl Iterator<Item = &'a Signal>) -> Self {
        let mut ids = HashMap::new();
        for (id, signal) in mapping.list_signals().enumerate() {
            ids.entry(signal.key()).or_insert(id as u32);
        }
        let mut targets = HashMap::<_, Vec<_>>::new();
        for (index, signal) in signals.enumerate() {
            targets.entry(ids[&signal.key()]).or_default().push(index);
        }
        Self(targets)
    }

    pub fn contains(&self, signal_id: u32) -> bool {
        self.0.contains_key(&signal_id)
    }

    /// The index and the value of each target of `forces`.
    pub fn resolve<'a>(
        &self,
        forces: impl Iterator<Item = &'a ForceRecord>,
    ) -> impl Iterator<Item = (usize, Value)> {
        forces.flat_map(|force| {
            let indices = self.0.get(&force.signal_id).into_iter().flatten();
            indices.map(|index| (*index, force.value))
        })
    }
}

/// Whether a trip of its bridge releases this force of an output. A forced NaN cannot cause motion.
pub(super) fn is_released_by_trip(force: &ForceRecord) -> bool {
    force.value.to_f64().is_finite()
}
