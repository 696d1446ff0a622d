//! Operating a rig.
//!
//! An [`Operator`] posts a [`Command`], and the manager posts its answer. Both are JSON, under the
//! reserved topics [`COMMANDS`] and [`ANSWERS`], so every federate hears of them and none can forge
//! them with `post`. What bridges act on is not posted: it is in the [`ControlBlock`].

mod block;
mod directives;
mod operator;
mod replica;
mod stop;

pub use block::{BridgeRecord, ControlBlock, DirectiveWriter, RunFlag};
pub use directives::{ArmRecord, Directives, ForceRecord, MAX_FORCES, decode_value, encode_value};
pub use operator::Operator;
pub use replica::{ControlReplica, ControlUpdate};
pub use stop::StopSwitch;

use crate::{Error, Exception, Scale};
use serde::{Deserialize, Serialize};

/// The topic of [`Request`]s.
pub const COMMANDS: &str = "pacer.command";
/// The topic of the manager's answers.
pub const ANSWERS: &str = "pacer.answer";

/// How long the bridges have to confirm an arm or a disarm.
pub const CONFIRMATION_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

/// Why something that would make time jump, or run at another speed, is refused.
pub const WHILE_ARMED: &str = "the rig is armed; `pacer ctl FEDERATION disarm` comes first";
/// Why a command that came too late is refused.
pub const EXPIRED: &str = "the command has expired, and was cancelled";

/// What an operator can ask of a rig. `Disarm` and `Stop` act on the outputs at once; the others
/// take effect on a frame boundary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Command {
    /// Halt the clock. It is answered when every critical federate has got there.
    Freeze,
    /// Go on, with the next frame one period from now.
    Resume,
    /// Run this many frames, and halt. It is answered after the last.
    Step(u64),
    /// Change the scale.
    Scale(Scale),
    /// Make the bridges' outputs safe, and end the run.
    Stop,
    /// Freeze, save under this label, and go on as before. A label that is in use is refused.
    Save(String),
    /// As `Save`, but replace any save with this label.
    Overwrite(String),
    /// Freeze, return to the save with this label, and go on as before.
    Restore(String),
    /// Let the bridges' outputs go live. Until `Disarm`, restores and other scales are refused.
    Arm,
    /// Make the bridges' outputs safe, and release all forces.
    Disarm,
    /// Put a number in the place of a signal that a bridge maps, or with "release" end that.
    Force(String, String),
}

impl Command {
    /// Whether it can make an output move, and so expires with its caller's timeout.
    pub fn can_cause_motion(&self) -> bool {
        !matches!(
            self,
            Self::Freeze | Self::Stop | Self::Disarm | Self::Save(_) | Self::Overwrite(_)
        )
    }
}

/// Tells requests apart: the operator's handle, and its count of requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestId(u32, u64);

impl RequestId {
    /// That of a command which came through the control block, and takes no answer.
    pub const UNANSWERED: Self = Self(0, 0);
}

/// A command on its way to the manager. Instants are those of the first host's `CLOCK_MONOTONIC`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// What the answer refers to.
    pub id: RequestId,
    /// What is asked.
    pub command: Command,
    /// The operator's process id.
    pub sender: u32,
    /// The [epoch](ControlBlock::epoch) in which the operator gave it.
    pub epoch: u64,
    /// When the operator gave it.
    pub issued_ns: u64,
    /// When the operator stops waiting for the answer.
    pub expiry_ns: u64,
}

impl Request {
    /// Whether it can cause motion, and its operator no longer waits for it at `now_ns`.
    pub fn is_expired(&self, now_ns: u64) -> bool {
        self.command.can_cause_motion() && now_ns >= self.expiry_ns
    }
}

/// What was done, or why not, in words for the operator.
pub type Outcome = std::result::Result<String, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub id: RequestId,
    pub outcome: Outcome,
}

pub(crate) fn refused(cause: impl std::fmt::Display) -> Error {
    Error::new(Exception::RTIinternalError, cause)
}

fn create_no_rig_error(federation: &str) -> Error {
    refused(format_args!("`pacer run` did not start {federation:?}"))
}
