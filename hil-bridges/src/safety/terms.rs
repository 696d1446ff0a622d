//! What the safety rules are told, and what they report.

use super::Fault;
use crate::Nanos;
use crate::tables::{OnFreeze, Rearm, SafeValue};
use pacer_rti::signals::Value;

/// What holds for all the outputs of a bridge.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The time between two frames.
    pub step: Nanos,
    /// How long the frames may stop.
    pub timeout: Nanos,
    /// Whether outputs arm themselves when a fault ends.
    pub rearm: Rearm,
    /// What they send during a freeze.
    pub on_freeze: OnFreeze,
    /// A display needs no arming, and holds its last values.
    pub display: bool,
}

/// What holds for one output, in federation units.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The least and greatest values sent.
    pub limits: (f64, f64),
    /// What is sent when the output is not live.
    pub safe: SafeValue,
    /// What is sent first; NaN to send nothing until there is a value.
    pub initial: f64,
    /// The fastest change per second into and out of the safe value.
    pub ramp: Option<f64>,
    /// The fastest change per second of a live value.
    pub max_rate: Option<f64>,
    /// The age at which a value is stale.
    pub timeout: Nanos,
}

/// The newest value that the federation has for an output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// In federation units.
    pub value: Value,
    /// When it arrived; 0 if none has, or its source has marked it as stale.
    pub at: Nanos,
}

/// The state of the devices that outputs depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// Outputs may be live.
    Good,
    /// Outputs stay safe until an input is heard. That becomes this fault so long after arming.
    Unheard(Fault, Nanos),
    /// Outputs must be safe.
    Failed(Fault),
}

impl Health {
    /// The worse of the two, or `self` if they are of one kind.
    pub fn combine(self, other: Self) -> Self {
        match (self, other) {
            (Self::Good, _) | (Self::Unheard(..), Self::Failed(_)) => other,
            _ => self,
        }
    }
}

/// A command from the operator or the federation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// `Prepare` and `Commit` in one.
    Arm,
    /// Checks for faults, and keeps the outputs safe. It is refused if there has been a fault since
    /// `issued_at`.
    Prepare {
        /// When the operator gave the command.
        issued_at: Nanos,
    },
    /// Lets each prepared output go live with its first fresh value.
    Commit,
    /// Makes outputs safe until the next `Arm`, whatever `rearm` says.
    Disarm,
    /// The federation's clock has started.
    Start,
    /// The federation is frozen. With `on_freeze = "hold"` this must be repeated within each
    /// timeout, so that a time master that dies in a freeze leaves nothing held.
    Freeze,
    /// The federation runs again.
    Resume,
    /// Raises a fault that lasts until `Inhibit(None)`.
    Inhibit(Option<Fault>),
    /// Raises a fault that is over at once.
    Trip(Fault),
}

/// Whether outputs may follow the federation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arming {
    /// Never armed, or disarmed by the operator.
    #[default]
    Disarmed,
    /// Safe, and waiting for [`Command::Commit`].
    Prepared,
    /// This fault came before [`Command::Commit`], so the outputs were never armed.
    Refused(Fault),
    /// Each output is live from its first fresh value.
    Armed,
    /// Disarmed by this fault.
    Tripped(Fault),
}

impl Arming {
    /// The fault that keeps the outputs disarmed.
    pub fn fault(self) -> Option<Fault> {
        match self {
            Self::Refused(fault) | Self::Tripped(fault) => Some(fault),
            Self::Disarmed | Self::Prepared | Self::Armed => None,
        }
    }
}

/// Why an output has its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputState {
    /// It is its signal's value.
    Live,
    /// It is the operator's forced value, within its limits.
    Forced,
    /// Its signal is beyond one of its limits.
    Saturated,
    /// `max_rate` keeps it behind its signal.
    RateLimited,
    /// It is on its ramp, into or out of the safe value.
    Ramping,
    /// It has its safe value.
    Safe,
    /// It keeps its last value.
    Held,
}

impl OutputState {
    /// All states, by their number.
    pub const ALL: [Self; 7] = [
        Self::Live,
        Self::Forced,
        Self::Saturated,
        Self::RateLimited,
        Self::Ramping,
        Self::Safe,
        Self::Held,
    ];

    /// What recordings call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Forced => "forced",
            Self::Saturated => "saturated",
            Self::RateLimited => "rate-limited",
            Self::Ramping => "ramping",
            Self::Safe => "safe",
            Self::Held => "held",
        }
    }
}

/// What is true of at least one output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputSummary {
    /// It follows its signal or a force, even if it has not reached that value.
    pub is_live: bool,
    /// Its signal or force is beyond one of its limits.
    pub is_saturated: bool,
    /// It is on its ramp to the safe value.
    pub is_ramping_to_safe: bool,
    /// `max_rate` limits it.
    pub is_rate_limited: bool,
}
