//! `pacer replay`: stands in for recorded federates.

use super::reader::{Publications, Reader, Survey};
use super::stage::{Stage, StandIn};
use super::timing::Player;
use crate::observe::{self, bad};
use crate::text::{counted, print, printable, printable_json};
use anyhow::{Context, Result};
use pacer_rti::control::{Command, Request};
use pacer_rti::manager::{Happening, Manager, MasterPlan, Order};
use pacer_rti::{
    Creation, Exception, Federate, FederatePlan, Joining, ObjectModel, Phase, Plan, Realtime, Role,
    Rti, Scale, Settings, control,
};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The type of its stand-ins. A rig that has one cannot be armed.
pub const FEDERATE_TYPE: &str = "pacer replay";

/// How long the others have to resign from a rig that replay has created.
const GRACE: Duration = Duration::from_secs(5);

/// Play a recording, standing in for all or some of its federates.
///
/// It joins the federation if that is running, and creates it otherwise. As a command in a rig
/// file, it stands in for the recorded federate with that entry's name.
#[derive(clap::Args)]
pub struct Args {
    /// The recording.
    file: PathBuf,
    /// A recorded federate to stand in for. Repeat it for each; the default is all that are absent.
    #[arg(long, value_name = "NAME")]
    federate: Vec<String>,
    /// The federation to play into. The default is the recorded one.
    #[arg(long, value_name = "NAME", env = "PACER_FEDERATION")]
    federation: Option<String>,
    /// How fast to play, or "max". The default is as recorded. A running rig keeps its own scale.
    #[arg(long)]
    scale: Option<Scale>,
    /// Start only when this federate has joined. Repeat it for each.
    #[arg(long, value_name = "NAME")]
    wait_for: Vec<String>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let survey = Survey::of(&args.file)?;
    let recorded = Vec::from_iter(survey.federates.keys().map(|name| &**name));
    if let Some(name) = args.federate.iter().find(|name| !recorded.contains(&name.as_str())) {
        return Err(bad(format_args!("the recording has no federate {name:?}, only {recorded:?}")));
    }
    let flaws = [
        (survey.is_cut_off, "was cut off; it plays up to its last whole chunk".into()),
        (survey.missed > 0, format!("has gaps, and lacks {}", counted(survey.missed, "message"))),
        (survey.has_restore, "holds a restore; it plays up to there".into()),
    ];
    for (_, flaw) in flaws.iter().filter(|flaw| flaw.0) {
        eprintln!("warning: the recording {flaw}");
    }

    let federation = args.federation.as_deref().unwrap_or(&survey.header.federation);
    let replay = Replay { args, survey: &survey, federation, stop: &*crate::signals::stop_flag()? };
    let (rti, mut stage) = (Rti::connect()?, Stage::default());
    let is_complete = match observe::join(&rti, federation, "replay") {
        Err(error) if error.exception() == Exception::FederationExecutionDoesNotExist => {
            replay.create(&rti, &mut stage)?
        }
        scout => replay.join(&rti, scout?, &mut stage)?,
    };

    if stage.skipped > 0 {
        let some = Vec::from_iter(stage.contested.iter().take(5));
        eprintln!(
            "warning: skipped {} of instances that are missing or that others own, such as {some:?}",
            counted(stage.skipped, "update")
        );
    }
    if json {
        return print(printable_json(&json!({
            "messages": stage.sent, "skipped": stage.skipped, "missed": survey.missed,
            "cut_off": survey.is_cut_off, "complete": is_complete,
        }))?);
    }
    let early = if is_complete { "" } else { ", and stopped before the recording's end" };
    print(format_args!("replayed {}{early}", counted(stage.sent, "message")))
}

struct Replay<'a> {
    args: &'a Args,
    survey: &'a Survey,
    federation: &'a str,
    stop: &'a AtomicBool,
}

impl Replay<'_> {
    /// The recorded federates to stand in for, unless they `are_live`.
    fn roles(&self, is_live: impl Fn(&str) -> bool) -> Vec<Arc<str>> {
        let is_chosen = |name: &str| match &self.args.federate[..] {
            [] => !is_live(name) && !self.args.wait_for.iter().any(|awaited| awaited == name),
            chosen => chosen.iter().any(|chosen| chosen == name),
        };
        self.survey.federates.keys().filter(|name| is_chosen(name)).cloned().collect()
    }

    fn join(&self, rti: &Rti, scout: Federate, stage: &mut Stage) -> Result<bool> {
        let block = control::ControlBlock::of(&scout);
        anyhow::ensure!(
            !block.is_armed() || block.read_directives().accepts_replay,
            control::WHILE_ARMED
        );
        let plan = scout.plan();
        if plan.is_some() && self.args.scale.is_some() {
            return Err(bad("a running rig has its own scale: see its rig file, or pacer ctl"));
        }
        let recorded = self.survey.header.time_type;
        if plan.is_none() && scout.time_type() != recorded {
            return Err(bad(format_args!("the federation's time is not {}", recorded.name())));
        }
        let is_listed = |name: &str| plan.is_some_and(|plan| plan.federates.contains_key(name));
        let is_live = |name: &str| is_listed(name) || scout.members().any(|it| it.name == name);
        let entry = std::env::var("PACER_FEDERATE").ok().filter(|name| is_listed(name));
        let entry = entry.map(Arc::<str>::from);
        let is_itself = |name: &Arc<str>| {
            self.args.federate.is_empty() && self.survey.federates.contains_key(name)
        };
        let mut roles = match entry.clone().filter(is_itself) {
            Some(name) => vec![name],
            None => self.roles(is_live),
        };
        if roles.is_empty() {
            return Err(bad("every recorded federate is in the federation already"));
        }
        // The rig waits for its entry, whether that has a part or not.
        roles.extend(entry.filter(|entry| !roles.contains(entry)));
        drop(scout);
        self.play(rti, &roles, stage)
    }

    fn create(&self, rti: &Rti, stage: &mut Stage) -> Result<bool> {
        let header = &self.survey.header;
        let model = ObjectModel::load(&self.survey.modules).map_err(bad)?;
        let (creation, roles) = (Creation::new(model, header.time_type), self.roles(|_| false));
        if roles.is_empty() {
            return Err(bad("the recording has no federate to stand in for"));
        }
        let Some(clock) = header.clock else {
            rti.create_federation_execution_with(self.federation, &creation)?;
            return self.play(rti, &roles, stage);
        };
        let listed = roles.iter().map(ToString::to_string).chain(self.args.wait_for.clone());
        let frames = clock.step.frames_in(
            (self.survey.end_ns - header.start_ns).saturating_add(clock.step.frame_ns(1) / 2),
        );
        let plan = Plan {
            timebase: clock.timebase,
            step: clock.step,
            scale: self.args.scale.unwrap_or(clock.scale),
            end_ns: Some(clock.step.frame_ns(frames.max(1))),
            realtime: Realtime::Off,
            saves: Settings::from_env()?.saves,
            federates: listed.map(|name| (name, FederatePlan::new(clock.step))).collect(),
        };
        let manager = Manager::create(
            Rti::connect()?,
            self.federation,
            &creation,
            plan,
            MasterPlan::default(),
        )?;
        let has_played = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let conductor = scope.spawn(|| conduct(manager, &has_played, self.stop));
            let played = self.play(rti, &roles, stage);
            has_played.store(true, Relaxed);
            conductor.join().expect("the manager does not panic").and(played)
        })
    }

    /// Joins as each of `roles`, plays, and resigns.
    fn play(&self, rti: &Rti, roles: &[Arc<str>], stage: &mut Stage) -> Result<bool> {
        let played = self.cast(rti, roles, stage).and_then(|()| {
            let plan = stage.cast[0].federate.plan().map(|plan| (plan.timebase, plan.step));
            let reader = Reader::open(&self.args.file)?;
            let mut player = Player { stage, survey: self.survey, reader, stop: self.stop };
            match plan {
                Some((timebase, step)) => player.play_in_frames(timebase, step),
                None => player.play_by_wall_clock(self.args.scale.unwrap_or(Scale::Real(1.0))),
            }
        });
        stage.cast.clear();
        played
    }

    fn cast(&self, rti: &Rti, roles: &[Arc<str>], stage: &mut Stage) -> Result<()> {
        let nothing = Publications::new();
        for name in roles {
            let joining = Joining {
                name: Some(name.to_string()),
                federate_type: FEDERATE_TYPE.into(),
                modules: self.survey.modules.clone(),
                role: Role::Bridge,
                ..Joining::default()
            };
            let published = self.survey.federates.get(name).unwrap_or(&nothing);
            let stand_in = rti.join_federation_execution_with(self.federation, joining);
            let stand_in = stand_in
                .map_err(Into::into)
                .and_then(|it| StandIn::new(name.clone(), it, published));
            stage.cast.push(stand_in.with_context(|| format!("cannot stand in for {name:?}"))?);
        }
        for awaited in &self.args.wait_for {
            eprintln!("waiting for {} to join", printable(awaited));
            let first = &mut stage.cast[0];
            while first.federate.get_federate_handle(awaited).is_err() && !self.stop.load(Relaxed) {
                first.evoke(Duration::from_millis(10))?;
            }
        }
        Ok(())
    }
}

/// Runs the clock until the replay is over and the others have left.
fn conduct(mut manager: Manager, has_played: &AtomicBool, stop: &AtomicBool) -> Result<()> {
    let mut played_at = None;
    loop {
        let mut requests = Vec::new();
        manager.poll(Duration::from_millis(5), |_, happening| {
            if let Happening::Request(request) = happening {
                requests.push(request);
            }
        })?;
        for Request { id, command, .. } in requests {
            let is_stop = command == Command::Stop;
            stop.fetch_or(is_stop, Relaxed);
            let refusal = || format!("a replay cannot do {command:?}");
            manager.answer(id, is_stop.then(|| "stopping".into()).ok_or_else(refusal))?;
        }
        if !has_played.load(Relaxed) {
            continue;
        }
        if played_at.is_none() && stop.load(Relaxed) {
            manager.order(Order::Stop);
        }
        let waited = played_at.get_or_insert_with(Instant::now).elapsed();
        if waited > GRACE || manager.federate().members().all(|member| member.role.is_bystander()) {
            return Ok(());
        }
        if waited > GRACE / 2 {
            manager.federate_mut().enter_phase(Phase::Resign)?;
        }
    }
}
