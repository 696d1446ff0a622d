//! Arming, forcing and interlocks across a rig, through its [`ControlBlock`].
//!
//! The manager's [`OutputController`] writes the arm and force records. Each bridge's device thread
//! has a `RigLink`, which applies them, publishes the state of its own inputs and checks those of
//! the others. Nothing here does I/O or reads a clock.

mod arming_state;
mod controller;
mod dependencies;
mod forces;
mod input_state;
mod rig_link;

pub(crate) use arming_state::is_bridge_armed;
pub use controller::{ControlEvent, OutputController, describe_force};
pub(crate) use forces::ForceTargets;
pub(crate) use input_state::{InputCheck, InputGroup};
pub(crate) use rig_link::RigLink;

use crate::Mapping;
use pacer_rti::Plan;
use pacer_rti::control::ControlBlock;

/// The index of each bridge's record in the control block, in the order of the mapping.
///
/// # Panics
/// If `plan` does not list a bridge.
pub fn get_record_indices(mapping: &Mapping, plan: &Plan) -> Vec<usize> {
    let indices =
        mapping.bridges.iter().map(|bridge| ControlBlock::get_record_index(plan, &bridge.name));
    indices.collect::<Option<_>>().expect("each bridge is a federate of its rig")
}
