//! A rig's bridges and paths, checked and compiled.

use crate::driver::Link;
use crate::layout::Layout;
use crate::safety::{Policy, Rule};
use crate::tables::Publish;
use crate::{Nanos, Signal, Span};
use std::ops::Range;

/// All the bridges and paths of a rig.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    /// In the order of the file.
    pub bridges: Vec<Bridge>,
    /// In the order of the file.
    pub paths: Vec<Path>,
}

impl Mapping {
    /// The paths that end at a bridge, each with its position.
    pub fn paths_to(&self, bridge: usize) -> impl Iterator<Item = (usize, &Path)> {
        self.paths.iter().enumerate().filter(move |it| it.1.to.iter().any(|to| to.bridge == bridge))
    }
}

/// One device, and what its frames mean.
#[derive(Clone, Debug)]
pub struct Bridge {
    /// Unique among the rig's bridges.
    pub name: String,
    /// Where the name is written.
    pub span: Span,
    /// How the device is reached.
    pub link: Link,
    /// The step, the timeout and how outputs are armed.
    pub policy: Policy,
    /// How long a frame may wait for new input.
    pub wait: Nanos,
    /// Whether the rig starts without the device.
    pub optional: bool,
    /// Whether the outputs may be armed while `pacer replay` is joined.
    pub accepts_replay: bool,
    /// The bridges whose devices must be heard for the outputs to be live, by their index.
    pub dependencies: Vec<usize>,
    /// Whether the rig file lists those. If not, a signal that its source marks as stale disarms too.
    pub has_depends_on: bool,
    /// The content of its DBC file.
    pub dbc_file: Option<std::sync::Arc<[u8]>>,
    /// The paths that end here.
    pub probes: Vec<Probe>,
    /// An input's index is its position here.
    pub inputs: Vec<Input>,
    /// An output's index is its position here. Several outputs may share a signal.
    pub outputs: Vec<Output>,
    /// The frames that the device sends.
    pub incoming: Vec<Message>,
    /// The frames that the device is sent.
    pub outgoing: Vec<Message>,
}

impl Bridge {
    /// Whether the bridge has outputs that need arming.
    pub fn actuates(&self) -> bool {
        !self.policy.display && !self.outputs.is_empty()
    }
}

/// A number that comes from the device.
#[derive(Clone, Debug)]
pub struct Input {
    /// Where it goes in the federation.
    pub signal: Signal,
    /// Where the signal is written.
    pub span: Span,
    /// When it is sent to the federation.
    pub send: Publish,
    /// Whether the attribute is taken over from its owner.
    pub acquire: bool,
    /// The value that it must have for outputs to be armed.
    pub interlock: Option<f64>,
    /// Whether outputs stay safe until it has been heard: it is an interlock, or starts a path.
    pub required: bool,
    /// Its frame, in [`Bridge::incoming`].
    pub message: usize,
}

/// A number that goes to the device.
#[derive(Clone, Debug)]
pub struct Output {
    /// Where it comes from in the federation.
    pub signal: Signal,
    /// Where the signal is written.
    pub span: Span,
    /// Its limits and safe value.
    pub rule: Rule,
}

/// One kind of frame, in one direction.
#[derive(Clone, Debug)]
pub struct Message {
    /// What errors call it.
    pub name: String,
    /// The id that the driver knows it by; 0 where frames have no id outside their bytes.
    pub id: u32,
    /// Its own period, if it does not follow the bridge's step.
    pub step: Option<Nanos>,
    /// The age at which its values are stale.
    pub timeout: Nanos,
    /// The indices of its inputs or outputs.
    pub signals: Range<usize>,
    /// Where they are in the frame.
    pub layout: Layout,
}

/// A way from a device input to a device output.
#[derive(Clone, Debug)]
pub struct Path {
    /// What reports call it.
    pub name: String,
    /// The input.
    pub from: PathEnd,
    /// The federates in between, in order, and where each is written.
    pub via: Vec<(String, Span)>,
    /// Every output that carries the `to` signal.
    pub to: Vec<PathEnd>,
    /// The longest delay that the rig allows.
    pub max_delay: Option<Nanos>,
}

/// The end of a path, where its delay is measured.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The position in [`Mapping::paths`].
    pub path: usize,
    /// The index of the output.
    pub output: usize,
}

/// An input or output of one of a rig's bridges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathEnd {
    /// The position in [`Mapping::bridges`].
    pub bridge: usize,
    /// The index of the input or output.
    pub index: usize,
}
