//! Says whom the rig waits for, and gives up on those whose time is over.

use super::Supervisor;
use crate::rig::ClockSource;
use crate::run::hosts::Order;
use crate::run::player::Standing;
use crate::text::counted;
use anyhow::Result;
use pacer_rt_clock::master::Progress;
use pacer_rt_clock::overruns::Overrun;
use pacer_rt_clock::units::format_ns;
use pacer_rti::manager::Manager;
use pacer_rti::{FederateHandle, Phase};
use std::time::{Duration, Instant};

/// A wait is worth a line after this long.
const NOTICEABLE: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(200);

/// A federate that holds up the rig, and has not moved since `since`.
struct Holdup {
    federate: FederateHandle,
    name: String,
    progress: Progress,
    since: Instant,
    /// Whether it has been counted as an overrun.
    is_counted: bool,
}

#[derive(Default)]
pub struct Waiting {
    holdups: Vec<Holdup>,
    /// The horizon of the running clock, and since when it has been there.
    horizon: Option<(u64, Instant)>,
    /// What was last said.
    text: Option<String>,
    /// When the progress was last drawn, and the logical and wall seconds that its ratio starts at.
    drawn_at: Option<Instant>,
    marks: [(f64, f64); 2],
}

impl Waiting {
    fn update(&mut self, manager: &Manager) {
        let (federate, former) = (manager.federate(), std::mem::take(&mut self.holdups));
        let horizon = federate.schedule().horizon;
        let same = self.horizon.filter(|former| former.0 == horizon);
        let is_running = federate.phase() == Some(Phase::Running);
        self.horizon = is_running.then(|| same.unwrap_or((horizon, Instant::now())));
        for member in manager.holders() {
            let progress = federate.pace(member).progress;
            let same =
                former.iter().find(|one| (one.federate, one.progress) == (member.handle, progress));
            let since = same.map_or_else(Instant::now, |holdup| holdup.since);
            let is_counted = same.is_some_and(|holdup| holdup.is_counted);
            let name = member.name.clone();
            self.holdups.push(Holdup {
                federate: member.handle,
                name,
                progress,
                since,
                is_counted,
            });
        }
    }
}

fn time(duration: Duration) -> String {
    format_ns(duration.as_nanos() as u64)
}

impl Supervisor<'_> {
    pub(super) fn watch(&mut self, manager: &mut Manager) -> Result<()> {
        self.waiting.update(manager);
        let text = self.wait_in_words();
        if let Some(text) = text.as_ref().filter(|_| text != self.waiting.text) {
            self.console.say(text);
        }
        self.waiting.text = text;
        self.show_progress();
        let max_lag = self.rig.clock.max_lag;
        if let Some(index) =
            self.waiting.holdups.iter().position(|one| one.since.elapsed() > max_lag)
        {
            self.count_hang(manager, index);
        }
        if !self.is_over() {
            self.give_up_on_absent(manager);
            if !manager.is_excused() {
                self.give_up_on_hung(manager)?;
            }
        }
        Ok(())
    }

    /// A federate reports an overrun when it finishes the frame. One that is stuck may never do so.
    fn count_hang(&mut self, manager: &Manager, index: usize) {
        let (schedule, step) = (manager.federate().schedule(), self.rig.clock.step);
        let has_deadlines = self.phase == Phase::Running
            && schedule.is_started
            && schedule.tie.is_paced()
            && !manager.is_excused();
        if let Some(counted) = self.waiting.holdups.iter().find(|holdup| holdup.is_counted) {
            return self.measuring.prolong(counted.since.elapsed().as_nanos() as u64);
        }
        if !has_deadlines {
            return;
        }
        let holdup = &mut self.waiting.holdups[index];
        holdup.is_counted = true;
        let (culprit, late_ns) = (holdup.federate.0, holdup.since.elapsed().as_nanos() as u64);
        self.overrun(Overrun { frame: step.frames_in(schedule.present) + 1, late_ns, culprit });
        self.measuring.hang(culprit, step.frames_in(schedule.horizon) + 1);
    }

    fn wait_in_words(&self) -> Option<String> {
        let (names, what): (Vec<&str>, _) = if self.phase == Phase::Preliminaries {
            let absent = self.players.iter().filter(|player| {
                player.standing == Standing::Expected && player.since.elapsed() > NOTICEABLE
            });
            (absent.map(|player| &*player.actor.name).collect(), " to join")
        } else {
            let holdups =
                self.waiting.holdups.iter().filter(|one| one.since.elapsed() > NOTICEABLE);
            let what =
                if self.phase == Phase::Populating { " to ask for a time advance" } else { "" };
            (holdups.map(|holdup| &*holdup.name).collect(), what)
        };
        if !names.is_empty() {
            return Some(format!("waiting for {}{what}", names.join(", ")));
        }
        // A slow clock has no tick for a step at a time.
        let patience = NOTICEABLE + Duration::from_nanos(self.rig.clock.step.frame_ns(2));
        let is_still = self.waiting.horizon.is_some_and(|(_, since)| since.elapsed() > patience);
        (is_still && self.rig.clock.source == ClockSource::Ticks && self.waiting.holdups.is_empty())
            .then(|| "waiting for a tick, as the clock's `source` is \"ticks\"".into())
    }

    fn give_up_on_absent(&mut self, manager: &Manager) {
        let overdue = self.players.iter().find_map(|player| {
            let limit =
                player.actor.join_timeout.filter(|&limit| player.since.elapsed() > limit)?;
            (player.standing == Standing::Expected).then(|| (player.actor.name.clone(), limit))
        });
        let Some((name, limit)) = overdue else { return };
        let mut cause = format!("did not join within {}", time(limit));
        let strangers = manager.federate().members().filter(|member| {
            !member.role.is_bystander()
                && self.players.iter().all(|one| one.actor.name != member.name)
        });
        let strangers = Vec::from_iter(strangers.map(|member| &member.name));
        if !strangers.is_empty() {
            cause += &format!("; the rig file does not list {strangers:?}, which did");
        }
        match self.phase < Phase::Running {
            true => self.fail(format!("{name} {cause}")),
            false => self.lose(&name, &format!("it {cause}")),
        }
    }

    fn give_up_on_hung(&mut self, manager: &mut Manager) -> Result<()> {
        let is_starting = self.phase < Phase::Running;
        let overdue = self.waiting.holdups.iter().filter_map(|holdup| {
            let actor = &self.players.iter().find(|one| one.actor.name == holdup.name)?.actor;
            let limit = if is_starting { actor.join_timeout } else { actor.timeout };
            Some((holdup, limit.filter(|&limit| holdup.since.elapsed() > limit)?))
        });
        let overdue = Vec::from_iter(overdue);
        let Some(&(holdup, limit)) = overdue.first() else { return Ok(()) };
        if is_starting {
            let names = Vec::from_iter(overdue.iter().map(|(holdup, _)| &*holdup.name)).join(", ");
            self.fail(format!(
                "{names} did not ask for a time advance within {}; \
                 a federate that never does needs `critical = false`",
                time(limit)
            ));
            return Ok(());
        }
        let reason = format!("it held up the rig for more than {}", time(limit));
        let hung = holdup.federate;
        if let Some(index) = self.waiting.holdups.iter().position(|one| one.federate == hung) {
            self.count_hang(manager, index);
        }
        match manager.federate_mut().expel_federate(hung, &reason) {
            // It may have left just now.
            Err(error) if !manager.federate().is_joined() => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub(super) fn show_progress(&mut self) {
        let (waiting, totals) = (&mut self.waiting, self.measuring.totals);
        if waiting.drawn_at.is_some_and(|at| at.elapsed() < REDRAW) {
            return;
        }
        waiting.drawn_at = Some(Instant::now());
        // The ratio is that of the last seconds, so that it shows a change.
        let now = (totals.logical_s, totals.wall_s);
        if now.1 - waiting.marks[1].1 > 2.0 && now.0 > waiting.marks[1].0 {
            waiting.marks = [waiting.marks[1], now];
        }
        let ratio = (now.0 - waiting.marks[0].0) / (now.1 - waiting.marks[0].1).max(1e-9);
        let state = match self.phase {
            Phase::Preliminaries => "preliminaries".into(),
            Phase::Populating => "populating".into(),
            Phase::Running => format!("running at {ratio:.2}x"),
            Phase::Frozen => {
                waiting.marks = [now; 2];
                "frozen".into()
            }
            Phase::PostProcessing => "post-processing".into(),
            Phase::Resign => "waiting for the processes to end".into(),
        };
        let wait = waiting.text.as_ref().filter(|_| self.phase < Phase::PostProcessing);
        let line = format!(
            "{}  {:.3} s  {state}  {}  {}  {}",
            self.rig.federation.name,
            totals.logical_s,
            counted(totals.steps, "step"),
            counted(totals.overruns, "overrun"),
            wait.map_or("", String::as_str),
        );
        self.console.show_progress(&line);
        self.hosts.inspect(|hosts| hosts.order_all(&Order::Progress { line, totals }));
    }
}
