//! `pacer run`: the manager federate of a rig, and the parent of its processes.
//!
//! | file | job |
//! |---|---|
//! | `cast` | whom the rig expects, and how each is started |
//! | `supervisor` | follows the run, and decides on losses and on its end |
//! | `player` | one expected federate's comings and goings |
//! | `process`, `keeper` | a child process that leaves nothing behind |
//! | `bridges`, `local_bridges` | arm the bridges, and run their failsafe watchdogs |
//! | `control_thread` | carries a stop or a disarm to the bridges, whatever else blocks |
//! | `event_queue` | posts events for recordings |
//! | `hosts`, `deputy` | what the hosts of a rig tell each other, and the part of all but the first |
//! | `linger` | keeps Zenoh's sockets from holding up the link |
//! | `measuring` | feeds the report |
//! | `console` | notices and live progress |

pub mod bridges;
mod cast;
mod console;
mod control_thread;
pub mod deputy;
mod event_queue;
mod hosts;
pub mod keeper;
#[cfg(feature = "zenoh")]
mod linger;
mod local_bridges;
mod measuring;
mod player;
mod process;
mod supervisor;

use crate::exit::BadInput;
use crate::recording::record::Recording;
use crate::report::{
    Ending, HashedFile, Limits, Recorder, Report, Setup, hash_rig_files, parse_note,
};
use crate::rig::{ClockSource, Mode, Rig};
use anyhow::{Result, anyhow, bail, ensure};
use cast::Actor;
use console::Console;
use control_thread::ControlThread;
use hosts::{Abandoned, Hosts, News, Order};
use local_bridges::LocalBridges;
use measuring::Measuring;
use nix::sys::signal::Signal;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use pacer_net::link::Link;
use pacer_net::link::wire::FIRST;
use pacer_rt_clock::clock::Reference;
use pacer_rt_clock::realtime::Refused;
use pacer_rt_clock::units::parse_duration;
use pacer_rti::control::ControlBlock;
use pacer_rti::manager::{Drive, Manager, MasterPlan};
use pacer_rti::{Creation, Plan, Rti, Settings, Timebase};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;
use supervisor::Supervisor;

const POLL: Duration = Duration::from_millis(5);
/// How long a federate has to react to each of post-processing, the federation's end and `SIGTERM`.
const REACTION: Duration = Duration::from_secs(1);
const STOPPING: &str = "stopping; Ctrl-C again ends the federates at once";

/// Run a rig: start its federates, pace them, and report their timing.
#[derive(Clone, clap::Args)]
pub struct Args {
    /// The rig file.
    rig: PathBuf,
    /// Of the rig's hosts, start the part of this one.
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    wishes: Wishes,
    /// Write histogram logs and an HTML page to this folder.
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Record the run in this MCAP file.
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Replace the recording if it exists.
    #[arg(long, requires = "record")]
    overwrite: bool,
    /// For the pytest fixture, which must see the first frame: print a line once the federation
    /// exists, read one before starting anybody, and end with the parent.
    #[arg(long, hide = true)]
    held: bool,
    #[command(flatten)]
    limits: Limits,
}

/// The options that count for the whole run, on whichever host they are given.
#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub struct Wishes {
    /// End after this much logical time, such as 5s [default: when the federates leave, or on Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    length: Option<Duration>,
    /// Arm the outputs of the bridges when the clock starts.
    #[arg(long)]
    arm: bool,
    /// Leave about this much logical time at the start out of the percentiles.
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    warm_up: Option<Duration>,
    /// Put a note in the report, such as serial=A1234. May be repeated.
    #[arg(long = "note", value_name = "KEY=VALUE", value_parser = parse_note)]
    notes: Vec<(String, String)>,
    /// Each host's files, as they were at the start.
    #[arg(skip)]
    files: Vec<HashedFile>,
}

impl Wishes {
    fn end_ns(&self) -> Option<u64> {
        self.length.map(|length| u64::try_from(length.as_nanos()).unwrap_or(u64::MAX))
    }

    fn check(&self, rig: &Rig) -> Result<()> {
        let step = rig.clock.step;
        ensure!(
            self.end_ns().is_none_or(|end_ns| step.frames_in(end_ns) > 0),
            BadInput(format!("--for is shorter than one step, {step}"))
        );
        ensure!(
            self.warm_up.zip(self.length).is_none_or(|(warm_up, length)| warm_up < length),
            BadInput("--warm-up leaves nothing of --for to measure".into())
        );
        if self.arm {
            bridges::check_scale(rig, rig.clock.scale).map_err(BadInput)?;
        }
        Ok(())
    }

    fn add(&mut self, other: &Self) {
        self.length = self.length.into_iter().chain(other.length).min();
        (self.arm, self.warm_up) = (self.arm || other.arm, self.warm_up.max(other.warm_up));
        self.notes.extend_from_slice(&other.notes);
        self.files.extend_from_slice(&other.files);
    }

    /// Starts the report of a run of `rig` with these options.
    fn start_recorder(&self, rig: &Rig, directory: Option<&Path>) -> Result<Recorder> {
        let mut setup = Setup { files: self.files.clone(), ..Setup::of(rig) };
        setup.notes.extend(self.notes.iter().cloned());
        let mut recorder = Recorder::start(setup, directory)?;
        recorder.list(rig);
        if self.arm {
            recorder.expect_arming();
        }
        Ok(recorder)
    }
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let rig = Rig::load(&args.rig, args.host.as_deref())?;
    let here = hosts::check_support(&rig)?;
    rig.warnings.iter().for_each(|warning| eprintln!("{warning}\n"));
    args.wishes.check(&rig)?;
    let files = hash_rig_files(&rig, args.host.as_deref().filter(|_| rig.hosts.are_several()));
    let args = &Args { wishes: Wishes { files, ..args.wishes.clone() }, ..args.clone() };

    let stops = crate::signals::block_stops()?;
    let signals = SignalFd::with_flags(&stops, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    let hosts = rig.hosts.are_several().then(|| Hosts::connect(&rig, here, &signals)).transpose();
    let run = hosts.and_then(|hosts| {
        let run = match &hosts {
            Some(hosts) if here != FIRST => deputy::run(&rig, args, json, hosts, &signals),
            _ => lead(&rig, args, json, hosts.as_ref(), &signals),
        };
        let cause = run.as_ref().err().map_or("it has left".into(), |error| format!("{error:#}"));
        hosts.inspect(|hosts| hosts.0.close(&cause));
        run
    });
    let report = match run {
        Err(error) if error.is::<Abandoned>() => {
            let recorder = args.wishes.start_recorder(&rig, args.report.as_deref())?;
            recorder.finish(Ending::Stopped, &args.limits)
        }
        run => run?,
    };
    if json || report.totals.steps > 0 {
        report.print(json)?;
    }
    if let Some(folder) = &args.report {
        eprintln!("Report: {}", folder.join("report.html").display());
    }
    if let Some(recording) = &report.recording {
        eprintln!("{recording}");
    }
    report.outcome()
}

/// The run on the only host, or on the first.
fn lead(
    rig: &Rig,
    args: &Args,
    json: bool,
    hosts: Option<&Hosts>,
    signals: &SignalFd,
) -> Result<Report> {
    let (mut wishes, mut folders) = (args.wishes.clone(), Vec::new());
    if let Some(hosts) = hosts {
        folders.push(deputy::identity(&settings(rig)?.directory)?);
        for host in hosts.deputies() {
            let News::Hello { wishes: theirs, folder } = hosts.wait_for(host, signals)? else {
                bail!("a host has not said hello");
            };
            wishes.add(&theirs);
            folders.push(folder);
        }
        wishes.check(rig)?;
    }
    let mut actors = Actor::all(rig);
    let manager = manager(rig, &actors, wishes.end_ns())?;
    let link = |hosts: &Hosts| -> Result<Link> {
        let rti = Rti::connect_with(settings(rig)?);
        let link = Link::lead(&rti, &rig.federation.name, hosts.0.clone(), rig.link_priority())?;
        for host in hosts.deputies() {
            hosts.order(
                host,
                &Order::Follow { is_folder_taken: folders[..host].contains(&folders[host]) },
            );
        }
        hosts.deputies().try_for_each(|host| hosts.wait_for::<News>(host, signals).map(drop))?;
        Ok(link)
    };
    let link = hosts.map(link).transpose()?;
    let control_thread = ControlThread::start(rig, manager.federate(), hosts, signals)?;
    if args.held {
        nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?;
        println!();
        std::io::stdin().read_line(&mut String::new())?;
    }
    let (rti, federation) = (settings(rig)?, Some(rig.federation.name.clone()));
    let serve = rig.serve.clone().map(|serve| pacer_net::Config { rti, federation, ..serve });
    let _server = serve.map(crate::serve::start).transpose()?;
    let mut recorder = start_records(rig, args, &wishes, settings(rig)?)?;
    let console = Console::new(json, hosts.cloned())?;
    if let Some(notice) = looser_timing(manager.refusals()) {
        console.say_here(&format!("notice: {notice}"));
        recorder.notice(notice);
    }
    if hosts.is_some() && wishes.arm && rig.actuates() {
        console.say("the outputs on all hosts will be armed when the clock starts");
    }

    let mut measuring = Measuring::new(recorder, rig.clock.step, wishes.warm_up);
    let local_bridges = LocalBridges::start(rig, manager.federate(), &mut actors)?;
    let bridges = bridges::Bridges::new(rig, &console, &manager, local_bridges, wishes.arm);
    let block = ControlBlock::of(manager.federate());
    let ending =
        Supervisor::new((rig, hosts), actors, &console, &mut measuring, signals, bridges, block)
            .run(manager);
    drop(control_thread);
    hosts.inspect(|hosts| hosts.order_all(&Order::FinishRecording));
    drop(link);
    hosts.inspect(|hosts| collect_remote_recordings(hosts, &mut measuring.recorder));
    let report = measuring.recorder.finish(ending, &args.limits);
    hosts.inspect(|hosts| hosts.order_all(&Order::End(report.clone().into())));
    Ok(report)
}

/// Waits for each deputy's answer to [`Order::FinishRecording`].
fn collect_remote_recordings(hosts: &Hosts, recorder: &mut Recorder) {
    for host in hosts.deputies() {
        let select_result = |news| match news {
            News::Recorded(result) => Some(result),
            _ => None,
        };
        match hosts.wait_for_final_note(host, select_result) {
            Ok(result) => recorder.add_remote_recording(host, result),
            Err(cause) => recorder.lose_host(host, &cause),
        }
    }
}

/// Starts the recording first, so that one that is refused leaves an earlier report alone.
fn start_records(rig: &Rig, args: &Args, wishes: &Wishes, settings: Settings) -> Result<Recorder> {
    let rti = Rti::connect_with(settings);
    let start = |file| Recording::start(&rti, &rig.federation.name, file, args.overwrite);
    let recording = args.record.as_deref().map(start).transpose()?;
    let mut recorder = wishes.start_recorder(rig, args.report.as_deref())?;
    if let Some(recording) = recording {
        recorder.attach_recording(recording);
    }
    Ok(recorder)
}

fn looser_timing(refusals: &[Refused]) -> Option<String> {
    let each = Vec::from_iter(refusals.iter().map(ToString::to_string));
    (!each.is_empty()).then(|| format!("timing will be looser. {}.", each.join(". ")))
}

fn settings(rig: &Rig) -> pacer_rti::Result<Settings> {
    let settings = Settings::from_env()?;
    Ok(Settings { group: rig.group.map(|group| group.as_raw()).or(settings.group), ..settings })
}

fn manager(rig: &Rig, actors: &[Actor], end_ns: Option<u64>) -> Result<Manager> {
    let (federation, clock) = (&rig.federation, &rig.clock);
    let creation = Creation {
        never_achieve: federation.never_achieve.iter().cloned().collect(),
        ..Creation::new(rig.model.clone(), federation.time)
    };
    let listed = actors.iter().map(|actor| (actor.name.clone(), actor.plan.clone()));
    let plan = Plan {
        timebase: Timebase::new(federation.time, Some(federation.unit()), clock.start),
        step: clock.step,
        scale: clock.scale,
        end_ns,
        realtime: clock.realtime,
        saves: federation.saves.clone(),
        federates: listed.collect(),
    };
    let master = MasterPlan {
        on_overrun: clock.on_overrun,
        max_lag: clock.max_lag,
        cpu: clock.cpu,
        priority: clock.priority,
        drive: match (clock.mode, &clock.source) {
            (Mode::Observe, _) => Drive::Federate,
            (_, ClockSource::Ticks) => Drive::Ticks,
            _ => Drive::Clock,
        },
        reference: match &clock.source {
            ClockSource::Tai => Some(Reference::tai()),
            ClockSource::Ptp(device) => Some(Reference::ptp(device)?),
            ClockSource::Monotonic | ClockSource::Ticks => None,
        },
        pause_on: clock.pause_on.clone(),
    };
    let mut rti = Rti::connect_with(settings(rig)?);
    if rig.hosts.are_several() {
        rti = rti.with_hosts(rig.hosts.list.iter().map(|host| &host.name));
    }
    Manager::create(rti, &federation.name, &creation, plan, master)
        .map_err(|error| anyhow!("{}", error.cause()))
}
