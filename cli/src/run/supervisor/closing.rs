//! The end of a run: post-processing, resigning, and the end of the processes.

use super::Supervisor;
use crate::run::player::{Player, Standing};
use crate::run::{POLL, REACTION};
use anyhow::Result;
use pacer_rti::Phase;
use pacer_rti::control::RunFlag;
use pacer_rti::manager::Manager;
use std::time::{Duration, Instant};

/// How long a federate that has reacted may go on with its last work.
const LAST_WORK: Duration = Duration::from_secs(60);

/// After a second Ctrl-C, how long the bridges have to send their safe values and close.
const CANCEL_TIMEOUT: Duration = Duration::from_millis(500);

impl Supervisor<'_> {
    /// Waits for the federates that know of the end to resign.
    pub(super) fn conclude(&mut self, manager: &mut Manager) -> Result<()> {
        self.block.set_flag(RunFlag::OutputsEnded);
        self.phase = Phase::PostProcessing;
        manager.federate_mut().enter_phase(self.phase)?;
        let start = Instant::now();
        let (mut ramping_at, mut hurried_at) = (start, None);
        loop {
            self.poll(manager)?;
            self.show_progress();
            if self.is_any_bridge_ramping() {
                ramping_at = Instant::now();
            }
            // The last values sent belong in a recording, and a host posts them when the process ends.
            let is_bridge_closing = ramping_at.elapsed() < REACTION
                && (self
                    .players
                    .iter()
                    .any(|player| player.process.is_some() && self.has_outputs(player))
                    || self.bridges.local.is_finishing());
            let is_empty = manager.federate().members().all(|member| member.role.is_bystander());
            let timeout = if is_bridge_closing || manager.is_anybody_finishing() {
                LAST_WORK
            } else {
                REACTION
            };
            let is_cancelled = self.is_hurried
                && (!is_bridge_closing
                    || hurried_at.get_or_insert_with(Instant::now).elapsed() > CANCEL_TIMEOUT);
            if is_empty && !is_bridge_closing || is_cancelled || start.elapsed() > timeout {
                break;
            }
        }
        self.phase = Phase::Resign;
        Ok(manager.federate_mut().enter_phase(self.phase)?)
    }

    fn has_outputs(&self, player: &Player) -> bool {
        self.rig.bridge(&player.actor.name).is_some_and(|bridge| bridge.actuates())
    }

    /// Whether the device of a bridge that has a process, or a failsafe, has yet to get its safe values.
    fn is_any_bridge_ramping(&self) -> bool {
        let is_ramping = |player: &Player| {
            player.process.is_some()
                && self.bridges.controller.is_driving_device(&player.actor.name)
        };
        self.players.iter().any(is_ramping) || self.bridges.local.is_finishing()
    }

    /// Ends the processes, now that the federation is over. How one ends that was still joined
    /// says nothing of the run: all it knows is that its connection is lost.
    pub(super) fn dismiss(&mut self) {
        self.phase = Phase::Resign;
        let start = Instant::now();
        let mut is_terminated = vec![false; self.players.len()];
        while self.players.iter().any(|player| player.process.is_some())
            || self.bridges.local.is_finishing()
        {
            self.take_signals();
            self.players.iter_mut().for_each(Player::tend);
            self.hear_deputies();
            for (index, is_terminated) in is_terminated.iter_mut().enumerate() {
                self.judge_exit(index);
                let player = &self.players[index];
                let has_closed_device = self.has_outputs(player)
                    && !self.bridges.controller.is_driving_device(&player.actor.name);
                let player = &mut self.players[index];
                let Some(process) = &mut player.process else { continue };
                let patience = match player.standing {
                    // Such as one that was stopped in its ramp, which the failsafe has finished.
                    Standing::Resigned if has_closed_device => 5 * REACTION,
                    Standing::Resigned => LAST_WORK,
                    Standing::Joined => REACTION,
                    Standing::Expected | Standing::Lost => Duration::ZERO,
                };
                let awaited = if self.is_hurried { Duration::MAX } else { start.elapsed() };
                process.hasten(awaited, patience, is_terminated);
            }
            self.show_progress();
            std::thread::sleep(POLL);
        }
    }
}
