//! Disarming and stopping a rig without joining it.

use super::block::{ControlBlock, RunFlag};
use super::{CONFIRMATION_TIMEOUT, refused};
use crate::connection::{read_label, refusal};
use crate::{Plan, Result, Rti};
use pacer_shm_transport::Segment;
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Disarms or stops a rig through its [`ControlBlock`]. The command takes effect even if the
/// manager is blocked, every slot is taken or shared memory is full.
pub struct StopSwitch {
    block: ControlBlock,
    /// The names of the rig's federates, by record index.
    names: Vec<String>,
}

/// Polls until `is_done`, and returns false after `timeout`.
fn wait_until(timeout: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() >= timeout {
            return false;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    true
}

impl StopSwitch {
    /// Opens the rig whose federation is called `federation`.
    pub fn open(rti: &Rti, federation: &str) -> Result<Self> {
        let segment =
            Segment::open(&rti.scope, federation).map_err(|error| refusal(federation, error))?;
        let plan = read_label(&segment).map_err(|error| refusal(federation, error))?.plan;
        let plan = plan.ok_or_else(|| super::create_no_rig_error(federation))?;
        Ok(Self::new(ControlBlock::of_segment(&segment), &plan))
    }

    pub(super) fn new(block: ControlBlock, plan: &Plan) -> Self {
        Self { block, names: plan.federates.keys().cloned().collect() }
    }

    /// Disarms, and waits until each bridge has confirmed that or is not running.
    pub fn disarm(&self, timeout: Duration) -> Result<String> {
        let epoch = self.block.disarm();
        let find_unconfirmed_bridge = || {
            let mut records =
                (0..self.names.len()).map(|index| self.block.bridge_record(index).load());
            records
                .position(|record| record.heartbeat_deadline != 0 && record.applied_epoch < epoch)
        };
        wait_until(timeout.min(CONFIRMATION_TIMEOUT), || find_unconfirmed_bridge().is_none());
        match find_unconfirmed_bridge() {
            Some(index) => Err(refused(format_args!(
                "{} does not answer; the command to disarm stays in force",
                self.names[index]
            ))),
            None if self.block.read_directives().has_outputs => Ok("disarmed".into()),
            None => Ok("this rig has no outputs that need arming".into()),
        }
    }

    /// Makes the outputs safe for good, and waits until the manager has begun to end the run.
    pub fn stop(&self, timeout: Duration) -> Result<String> {
        self.block.set_flag(RunFlag::OutputsEnded);
        self.block.set_flag(RunFlag::StopRequested);
        if wait_until(timeout, || self.block.has_flag(RunFlag::StopAcknowledged)) {
            Ok("stopping".into())
        } else {
            Err(refused(format_args!(
                "the rig has not answered within {timeout:?}; the command to stop stays in force"
            )))
        }
    }
}
