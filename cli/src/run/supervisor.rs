//! Follows a run from the first process's start to the last one's end.

mod closing;
mod deputies;
mod waiting;

use super::bridges::Bridges;
use super::cast::Actor;
use super::console::Console;
use super::hosts::Hosts;
use super::measuring::Measuring;
use super::player::{MAX_FAILURES, Player, Standing};
use super::process::describe;
use super::{POLL, STOPPING};
use crate::report::Ending;
use crate::rig::{OnLoss, Rig};
use anyhow::Result;
use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;
use pacer_rt_clock::units::format_ns;
use pacer_rti::control::{Command, ControlBlock, Outcome, Request, RunFlag};
use pacer_rti::manager::{Happening, Manager, OnOverrun, Order};
use pacer_rti::{Callback, Phase};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};
use waiting::Waiting;

/// The federation learns of a death within this time. One that stays joined beyond it has left a
/// part of itself running elsewhere.
const DEATH_NOTICE: Duration = Duration::from_secs(2);
/// A stopping rig waits this long, and two frames, for its last frame.
const LAST_FRAME: Duration = Duration::from_secs(2);

pub struct Supervisor<'a> {
    rig: &'a Rig,
    // Drop order: `players` before `bridges`, so that safe values are sent after each bridge process
    // has been killed.
    players: Vec<Player>,
    bridges: Bridges<'a>,
    block: ControlBlock,
    console: &'a Console,
    measuring: &'a mut Measuring,
    signals: &'a SignalFd,
    hosts: Option<&'a Hosts>,
    lost_hosts: Vec<usize>,
    waiting: Waiting,
    phase: Phase,
    /// Why the run is being ended, and since when.
    ending: Option<(Ending, Instant)>,
    /// Whether the user has asked for the end twice, and so does not want to wait for anybody.
    is_hurried: bool,
    was_signalled: bool,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        (rig, hosts): (&'a Rig, Option<&'a Hosts>),
        actors: Vec<Actor>,
        console: &'a Console,
        measuring: &'a mut Measuring,
        signals: &'a SignalFd,
        bridges: Bridges<'a>,
        block: ControlBlock,
    ) -> Self {
        let (players, phase) =
            (actors.into_iter().map(Player::new).collect(), Phase::Preliminaries);
        let (lost_hosts, waiting, ending, is_hurried, was_signalled) = Default::default();
        Self {
            rig,
            players,
            bridges,
            block,
            console,
            measuring,
            signals,
            hosts,
            lost_hosts,
            waiting,
            phase,
            ending,
            is_hurried,
            was_signalled,
        }
    }

    pub fn run(mut self, mut manager: Manager) -> Ending {
        if let Err(error) = self.follow(&mut manager).and_then(|()| self.conclude(&mut manager)) {
            self.fail(format!("{error:#}"));
        }
        self.measuring.finish(&mut manager);
        self.bridges.local.post_events(manager.federate_mut(), true);
        let unrecorded_count = self.bridges.local.events.count_unrecorded_events();
        self.measuring.recorder.add_unrecorded_events(unrecorded_count);
        drop(manager);
        self.dismiss();
        self.ending.map_or(Ending::Completed, |(ending, _)| ending)
    }

    /// Runs until the last frame is over, or is given up.
    fn follow(&mut self, manager: &mut Manager) -> Result<()> {
        for player in &mut self.players {
            player.start(self.console, self.hosts)?;
        }
        // No callback tells of the manager itself, or of one that was started by hand before it.
        for member in manager.federate().members() {
            self.measuring.meet(member.handle, &member.name);
            self.player(&member.name).into_iter().for_each(|it| it.standing = Standing::Joined);
        }
        let mut is_stop_ordered = false;
        while self.phase < Phase::PostProcessing {
            self.poll(manager)?;
            self.watch(manager)?;
            if self.is_deserted(manager) && self.ending.is_none() {
                self.block.set_flag(RunFlag::ModelsResigned);
                self.end(Ending::Completed);
            }
            let Some((_, since)) = self.ending else { continue };
            if !std::mem::replace(&mut is_stop_ordered, true) {
                manager.order(Order::Stop);
            }
            let frame_s =
                self.rig.clock.step.as_secs_f64() * manager.federate().schedule().tie.pace;
            if self.is_hurried
                || since.elapsed() > LAST_FRAME + Duration::from_secs_f64(2.0 * frame_s)
            {
                break;
            }
        }
        let (federate, step) = (manager.federate(), self.rig.clock.step);
        let (present, end) =
            (federate.schedule().present, federate.plan().and_then(|plan| plan.end_ns));
        if let Some(end) = end.filter(|end| present >= end.saturating_add(step.frame_ns(1))) {
            let [present, end] = [present, end].map(format_ns);
            self.fail(format!("the rig was restored to {present}, which is beyond --for {end}"));
        }
        Ok(())
    }

    /// Takes in what has happened to the federation and the processes.
    fn poll(&mut self, manager: &mut Manager) -> Result<()> {
        self.take_signals();
        // First the processes, so that whatever one did before its end is known along with that.
        self.players.iter_mut().for_each(Player::tend);
        self.hear_deputies();
        let mut requests = Vec::new();
        manager.poll(POLL, |_, happening| match happening {
            Happening::Callback(callback) => self.hear(callback),
            Happening::Overrun(overrun) => self.overrun(overrun),
            Happening::Slip(_) => self.measuring.slip(),
            Happening::Request(request) => requests.push(request),
        })?;
        self.phase = manager.federate().phase().unwrap_or(self.phase);
        for player in &mut self.players {
            player.has_run |= player.standing == Standing::Joined && self.phase >= Phase::Running;
        }
        for request in requests {
            let id = request.id;
            self.command(manager, request).map_or(Ok(()), |it| manager.answer(id, it))?;
        }
        for notice in self.bridges.update(manager)? {
            self.console.say(&notice);
            self.measuring.recorder.notice(notice);
        }
        for failure in self.bridges.local.take_final_failures() {
            self.fail(failure);
        }
        for index in 0..self.players.len() {
            self.judge_exit(index);
            self.restart_if_due(index)?;
        }
        self.measuring.update(manager);
        Ok(())
    }

    fn take_signals(&mut self) {
        while crate::signals::take_stop_request(self.signals, self.is_over()) {
            // The first one cuts no ramp short, even if the run is ending for another reason.
            let was_signalled = std::mem::replace(&mut self.was_signalled, true);
            self.is_hurried |= was_signalled;
            if !self.is_hurried {
                self.console.say_here(STOPPING);
            }
            self.end(Ending::Stopped);
        }
        if self.is_hurried {
            self.block.set_flag(RunFlag::RampsCancelled);
        }
    }

    /// Carries out a command that is not the manager's own. `None` if the answer comes later.
    fn command(&mut self, manager: &mut Manager, request: Request) -> Option<Outcome> {
        Some(match request.command {
            Command::Arm => self.bridges.arm(manager, &request)?,
            Command::Force(ref signal, ref value) => self.bridges.force(&request, signal, value),
            Command::Stop => {
                self.end(Ending::Stopped);
                Ok("stopping".into())
            }
            other => Err(format!("this rig cannot do {other:?}")),
        })
    }

    fn player(&mut self, name: &str) -> Option<&mut Player> {
        self.players.iter_mut().find(|player| player.actor.name == name)
    }

    fn hear(&mut self, callback: Callback<'_>) {
        let (name, standing) = match callback {
            Callback::FederateJoined { federate, name } => {
                self.measuring.meet(federate, &name);
                (name, Standing::Joined)
            }
            Callback::FederateResigned { name, .. } => (name, Standing::Resigned),
            Callback::Posted { topic, text } => {
                return self.measuring.handle_posting(&topic, &text);
            }
            Callback::FederateLost { name, reason, .. } => return self.lose(&name, &reason),
            _ => return,
        };
        self.player(&name).into_iter().for_each(|player| player.standing = standing);
    }

    fn overrun(&mut self, overrun: pacer_rt_clock::overruns::Overrun) {
        let overrun = self.measuring.overrun(overrun);
        if self.rig.clock.on_overrun == OnOverrun::Stop {
            let (culprit, late) = (&overrun.culprit, format_ns(overrun.late_ns));
            let cause = format!("{culprit} overran step {} by {late}", overrun.step);
            self.fail(cause);
        }
    }

    /// Every loss comes here once: a death, an expulsion, or a process that fails.
    fn lose(&mut self, name: &str, reason: &str) {
        self.measuring.recorder.lose(name);
        let text = format!("{name} is lost: {reason}");
        self.console.say(&text);
        let Some(player) = self.player(name) else { return };
        let is_starting = !player.has_run;
        (player.standing, player.since) = (Standing::Lost, Instant::now());
        match player.actor.on_loss {
            OnLoss::Stop => self.fail(text),
            OnLoss::Continue if is_starting => self.fail(format!("{name} failed before the start")),
            OnLoss::Continue | OnLoss::Restart => {}
        }
    }

    /// Draws the consequences of a process's end, once the federation has heard of it.
    fn judge_exit(&mut self, index: usize) {
        let is_over = self.is_over();
        let Player { actor, exit, .. } = &self.players[index];
        if exit.is_some() {
            self.bridges.reset_condition(&actor.name);
            let Some(result) = self.bridges.local.poll_finish(&actor.name) else { return };
            if let Err(error) = result {
                self.console.say(&format!("{error:#}"));
                self.fail(format!("{error:#}"));
            }
        }
        let player = &mut self.players[index];
        let is_known = player.standing != Standing::Joined;
        let exit = player.exit.take_if(|(_, at)| is_known || at.elapsed() > DEATH_NOTICE);
        let Some((status, _)) = exit else { return };
        let (name, how) = (player.actor.name.clone(), describe(status));
        match player.standing {
            Standing::Expected if is_over => {}
            Standing::Expected if self.phase < Phase::Running => {
                self.fail(format!("{name} {how} before it joined"))
            }
            Standing::Expected => self.lose(&name, &format!("it {how} before it joined again")),
            Standing::Resigned if !status.success() => self.lose(&name, &format!("it {how}")),
            Standing::Resigned if is_over => {}
            Standing::Resigned | Standing::Lost => self.console.say(&format!("{name} {how}")),
            Standing::Joined => {}
        }
        let is_over = self.is_over();
        let player = &mut self.players[index];
        let is_wanted =
            player.standing == Standing::Lost && player.actor.on_loss == OnLoss::Restart;
        let was_killed = status.signal() == Some(Signal::SIGKILL as i32);
        if is_wanted && !is_over && !player.plan_restart(was_killed) {
            self.console
                .say(&format!("{name} has failed {MAX_FAILURES} times in a row; giving up"));
        }
    }

    fn restart_if_due(&mut self, index: usize) -> Result<()> {
        let is_over = self.is_over();
        let player = &mut self.players[index];
        if !is_over && player.restart_at.is_some_and(|at| at <= Instant::now()) {
            self.console.say(&format!("restarting {}", player.actor.name));
            player.start(self.console, self.hosts)?;
        }
        Ok(())
    }

    /// Whether all have left that the run is for. A rig that lists nobody runs until it is stopped.
    fn is_deserted(&self, manager: &Manager) -> bool {
        let are_all_helpers = self.players.iter().all(|player| player.actor.is_helper);
        let mut leads = self.players.iter().filter(|one| are_all_helpers || !one.actor.is_helper);
        let is_listed = |name: &str| self.players.iter().any(|player| player.actor.name == name);
        !self.players.is_empty()
            && !leads.any(Player::is_in_play)
            && manager.federate().members().all(|one| !one.is_regulating || is_listed(&one.name))
    }

    fn is_over(&self) -> bool {
        self.ending.is_some() || self.phase >= Phase::PostProcessing
    }

    fn end(&mut self, ending: Ending) {
        self.block.set_flag(RunFlag::OutputsEnded);
        self.ending.get_or_insert((ending, Instant::now()));
    }

    /// Ends the run as failed. The first cause is the one that is reported.
    fn fail(&mut self, cause: String) {
        match &mut self.ending {
            Some((Ending::Failed(_), _)) => {}
            Some((ending, _)) => *ending = Ending::Failed(cause),
            None => self.end(Ending::Failed(cause)),
        }
    }
}
