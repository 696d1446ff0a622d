//! One expected federate's comings and goings.

use super::cast::Actor;
use super::console::Console;
use super::hosts::Hosts;
use super::process::Process;
use anyhow::{Context, Result};
use pacer_net::link::wire::FIRST;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// A lost federate's process has this long to say why and exit.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// It is not restarted after failing this often in a row, each time sooner than `SETTLED`.
pub const MAX_FAILURES: u32 = 5;
const SETTLED: Duration = Duration::from_secs(10);
const FIRST_BACK_OFF: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Expected,
    Joined,
    Resigned,
    Lost,
}

pub struct Player {
    pub actor: Actor,
    pub standing: Standing,
    pub process: Option<Process>,
    /// When it was last started or lost.
    pub since: Instant,
    pub restart_at: Option<Instant>,
    /// How its process ended, and when that was seen, until the federation knows of that too.
    pub exit: Option<(ExitStatus, Instant)>,
    /// Whether it has been in the rig while the clock ran.
    pub has_run: bool,
    failures: u32,
    started_at: Instant,
}

impl Player {
    pub fn new(actor: Actor) -> Self {
        let (standing, since) = (Standing::Expected, Instant::now());
        let (process, restart_at, exit, failures) = Default::default();
        Self {
            actor,
            standing,
            process,
            since,
            restart_at,
            exit,
            has_run: false,
            failures,
            started_at: since,
        }
    }

    pub fn start(&mut self, console: &Console, hosts: Option<&Hosts>) -> Result<()> {
        (self.standing, self.restart_at, self.since) = (Standing::Expected, None, Instant::now());
        self.started_at = self.since;
        let Actor { name, host, launch, .. } = &self.actor;
        let process = launch.as_ref().map(|launch| match hosts.filter(|_| *host != FIRST) {
            Some(hosts) => Ok(Process::start_on(hosts, *host, name)),
            None => Process::start(launch, console),
        });
        self.process =
            process.transpose().with_context(|| format!("cannot start {}", self.actor.name))?;
        Ok(())
    }

    /// Notes the end of its process, and brings that about if it is lost.
    pub fn tend(&mut self) {
        let Some(process) = &mut self.process else { return };
        if let Some(status) = process.status() {
            self.ended(status);
        } else if self.standing == Standing::Lost && self.since.elapsed() > LAST_WORDS {
            process.kill();
        }
    }

    pub fn ended(&mut self, status: ExitStatus) {
        (self.process, self.exit) = (None, Some((status, Instant::now())));
    }

    /// Plans its restart, unless it keeps failing by itself.
    pub fn plan_restart(&mut self, was_killed: bool) -> bool {
        let is_fresh = was_killed || self.started_at.elapsed() > SETTLED;
        self.failures = if is_fresh { 0 } else { self.failures + 1 };
        self.restart_at = (self.failures < MAX_FAILURES)
            .then(|| Instant::now() + FIRST_BACK_OFF * (1 << self.failures));
        self.restart_at.is_some()
    }

    /// Whether it is in the rig, or may yet come.
    pub fn is_in_play(&self) -> bool {
        matches!(self.standing, Standing::Expected | Standing::Joined)
            || self.actor.on_loss == crate::rig::OnLoss::Restart
                && (self.process.is_some() || self.exit.is_some() || self.restart_at.is_some())
    }
}
