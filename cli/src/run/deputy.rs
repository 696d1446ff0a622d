//! `pacer run` on any host but the first: it tends that host's processes and bridges, as ordered.

use super::cast::Actor;
use super::console::Console;
use super::control_thread::ControlThread;
use super::hosts::{Hosts, News, Order};
use super::local_bridges::LocalBridges;
use super::measuring::progress;
use super::process::Process;
use super::{Args, POLL, REACTION};
use crate::report::{Ending, Progress, Recorder, Report, Totals};
use crate::rig::Rig;
use anyhow::{Context, Result, bail};
use nix::sys::signalfd::SignalFd;
use pacer_net::link::Link;
use pacer_net::link::wire::{FIRST, Offset};
use pacer_rt_clock::realtime;
use pacer_rti::control::{ControlBlock, RunFlag};
use pacer_rti::{Callback, Federate, Figures, Joining, Role, Rti};
use std::collections::HashMap;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

/// A deputy's type in the federation. Its annex has its clock's offset and the uncertainty.
pub const FEDERATE_TYPE: &str = "pacer host";
/// Its name is this, and then its host's.
pub const NAME_PREFIX: &str = "pacer@";
const CLOCK_EVERY: Duration = Duration::from_millis(500);

struct Deputy<'a> {
    hosts: &'a Hosts,
    console: &'a Console,
    signals: &'a SignalFd,
    observer: Federate,
    recorder: &'a mut Recorder,
    block: ControlBlock,
    // Drop order: `processes` before `local_bridges`, so that safe values are sent after each bridge
    // process has been killed.
    processes: Vec<(Actor, Option<Process>)>,
    local_bridges: LocalBridges<'a>,
    /// Processes that have ended, until their devices have the safe values.
    exits: Vec<(String, ExitStatus)>,
    /// Each bridge's state in words, as the first host knows it.
    reported_states: HashMap<String, String>,
    totals: Totals,
    stops: u32,
}

pub fn run(
    rig: &Rig,
    args: &Args,
    json: bool,
    hosts: &Hosts,
    signals: &SignalFd,
) -> Result<Report> {
    let mut settings = super::settings(rig)?;
    hosts
        .tell(&News::Hello { wishes: args.wishes.clone(), folder: identity(&settings.directory)? });
    let Order::Follow { is_folder_taken } = hosts.wait_for(FIRST, signals)? else {
        bail!("the first host has not said how to begin");
    };
    let mut actors = Actor::all(rig);
    actors.retain(|actor| actor.host == hosts.0.here());
    let folder =
        is_folder_taken.then(|| Folder::within(&settings.directory, rig, hosts)).transpose()?;
    if let Some(Folder(path)) = &folder {
        settings.directory = path.clone();
        let launches = actors.iter_mut().filter_map(|actor| actor.launch.as_mut());
        launches.for_each(|launch| launch.env.push(("PACER_SHM_DIR".into(), path.into())));
    }
    settings.saves = rig.federation.saves.clone();
    let (rti, federation) =
        (Rti::connect_with(settings.clone()).with_annex(2), &rig.federation.name);
    let link = Link::follow(&rti, federation, hosts.0.clone(), rig.link_priority())?;
    let joining = Joining {
        name: Some(format!("{NAME_PREFIX}{}", hosts.name(hosts.0.here()))),
        federate_type: FEDERATE_TYPE.into(),
        role: Role::Observer,
        ..Joining::default()
    };
    let observer = rti.join_federation_execution_with(federation, joining)?;
    let mut recorder = super::start_records(rig, args, &args.wishes, settings)?;
    let (_idle_latency, refusals) = ask_for_realtime(rig)?;
    let local_bridges = LocalBridges::start(rig, &observer, &mut actors)?;
    let control_thread = ControlThread::start(rig, &observer, Some(hosts), signals)?;
    hosts.tell(&News::Ready);
    super::looser_timing(&refusals)
        .into_iter()
        .for_each(|notice| hosts.tell(&News::Notice(notice)));

    let console = Console::new(json, None)?;
    let mut deputy = Deputy {
        hosts,
        console: &console,
        signals,
        block: ControlBlock::of(&observer),
        observer,
        recorder: &mut recorder,
        processes: actors.into_iter().map(|actor| (actor, None)).collect(),
        local_bridges,
        exits: Vec::new(),
        reported_states: HashMap::new(),
        totals: Totals::default(),
        stops: 0,
    };
    let ended = deputy.serve();
    let ended = ended.inspect_err(|cause| deputy.stop_alone(cause));
    let unrecorded_count = deputy.local_bridges.events.count_unrecorded_events();
    drop(deputy);
    drop((control_thread, link, rti));
    recorder.add_unrecorded_events(unrecorded_count);
    let ended = ended.and_then(|()| {
        hosts.tell(&News::Recorded(recorder.finish_recording()));
        hosts.wait_for_final_note(FIRST, |order| match order {
            Order::End(report) => Some(report),
            _ => None,
        })
    });
    Ok(match ended {
        Ok(report) => recorder.adopt(*report, &args.limits),
        Err(cause) => {
            recorder.finish(Ending::Failed(hosts.loss_in_words(FIRST, &cause)), &args.limits)
        }
    })
}

/// Asks for what the time master asks for on the first host, as the link's threads need it here.
fn ask_for_realtime(rig: &Rig) -> Result<(Option<realtime::IdleLatency>, Vec<realtime::Refused>)> {
    let Some(priority) = rig.link_priority() else { return Ok(Default::default()) };
    let fifo = std::thread::spawn(move || realtime::set_fifo(priority)).join();
    let fifo = fifo.expect("asking does not panic");
    let mut refusals =
        Vec::from_iter([fifo, realtime::lock_memory()].into_iter().filter_map(Result::err));
    if let Some(refused) =
        refusals.first().filter(|_| rig.clock.realtime == pacer_rti::Realtime::Require)
    {
        bail!("{refused}");
    }
    let idle_latency = realtime::IdleLatency::hold().map_err(|refused| refusals.push(refused)).ok();
    Ok((idle_latency, refusals))
}

impl Deputy<'_> {
    /// Returns when the federation has ended. An error says why the first host is lost.
    fn serve(&mut self) -> Result<(), String> {
        let mut clock_due = Instant::now();
        loop {
            if clock_due <= Instant::now() {
                clock_due = Instant::now() + CLOCK_EVERY;
                self.publish_clock();
            }
            while let Some(order) = self.hosts.next(FIRST)? {
                match order {
                    Order::FinishRecording => return Ok(()),
                    order => self.obey(order),
                }
            }
            self.poll();
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Start(name) => {
                let Some((actor, process)) = self.processes.iter_mut().find(|it| it.0.name == name)
                else {
                    return;
                };
                match actor.launch.as_ref().map(|it| Process::start(it, self.console)).transpose() {
                    Ok(started) => *process = started,
                    Err(cause) => {
                        self.hosts.tell(&News::Fault(format!("cannot start {name}: {cause}")));
                        self.hosts.tell(&News::Exited(name, 127 << 8));
                    }
                }
            }
            Order::Terminate(name) => self.running(Some(&name)).for_each(Process::terminate),
            Order::Kill(name) => self.running(Some(&name)).for_each(Process::kill),
            Order::Say(text) => self.console.say(&text),
            Order::Progress { line, totals } => {
                self.totals = totals;
                self.console.show_progress(&line);
            }
            Order::Follow { .. } | Order::FinishRecording | Order::End(_) => {}
        }
    }

    /// The process with this name, or all.
    fn running(&mut self, name: Option<&str>) -> impl Iterator<Item = &mut Process> {
        let named =
            self.processes.iter_mut().filter(move |it| name.is_none_or(|name| it.0.name == name));
        named.filter_map(|(_, process)| process.as_mut())
    }

    /// Takes in what has happened on this host, and passes it on.
    fn poll(&mut self) {
        while crate::signals::take_stop_request(self.signals, self.stops > 0) {
            self.stops += 1;
            self.block.set_flag(RunFlag::OutputsEnded);
            self.hosts.tell(&News::Stop { is_hurried: self.stops > 1 });
            match self.stops {
                1 => self.console.say(super::STOPPING),
                _ => {
                    self.block.set_flag(RunFlag::RampsCancelled);
                    self.running(None).for_each(Process::kill);
                }
            }
        }
        self.exits.extend(self.processes.iter_mut().filter_map(|(actor, process)| {
            let status = process.as_mut()?.status()?;
            *process = None;
            Some((actor.name.clone(), status))
        }));
        self.listen();
        self.report_bridge_states();
        for failure in self.local_bridges.take_final_failures() {
            self.hosts.tell(&News::Fault(failure));
        }
        self.local_bridges.post_events(&mut self.observer, false);
        for (name, status) in std::mem::take(&mut self.exits) {
            let Some(result) = self.local_bridges.poll_finish(&name) else {
                self.exits.push((name, status));
                continue;
            };
            if let Err(error) = result {
                if self.hosts.0.loss(FIRST).is_some() {
                    self.console.say(&format!("{error:#}"));
                }
                self.hosts.tell(&News::Fault(format!("{error:#}")));
            }
            // Before the first host hears of the exit, and may end the federation.
            self.local_bridges.post_events(&mut self.observer, true);
            self.reported_states.remove(&name);
            self.hosts.tell(&News::Exited(name, status.into_raw()));
        }
    }

    fn listen(&mut self) {
        let mut patience = POLL;
        let mut hear = |callback: Callback<'_>| match callback {
            Callback::FederateLost { name, .. }
                if name != pacer_rti::manager::NAME && !name.starts_with(NAME_PREFIX) =>
            {
                self.recorder.lose(&name)
            }
            _ => {}
        };
        while self.observer.is_joined()
            && let Ok(true) =
                self.observer.evoke_callback(std::mem::take(&mut patience), |_, it| hear(it))
        {
        }
        std::thread::sleep(patience);
    }

    fn report_bridge_states(&mut self) {
        for (name, condition) in self.local_bridges.read_conditions(&self.observer) {
            let state = condition.to_string();
            if self.reported_states.insert(name.into(), state.clone()) != Some(state) {
                self.hosts.tell(&News::Bridge(name.into(), condition.into()));
            }
        }
    }

    fn publish_clock(&mut self) {
        let Offset { ns: offset_ns, uncertainty_ns } = self.hosts.0.offset();
        self.hosts.tell(&News::Clock { offset_ns, uncertainty_ns });
        self.recorder.clock(self.hosts.0.here(), offset_ns, uncertainty_ns);
        let own = self.observer.members().find(|it| it.handle == self.observer.federate_handle());
        let Some(annex) = own.and_then(|member| self.observer.annex(member)) else { return };
        for (word, value) in annex.words().iter().zip([offset_ns as u64, uncertainty_ns]) {
            word.store(value, Relaxed);
        }
    }

    /// Ends this host's part, as `pacer run` would on being killed. The link has told the federates.
    fn stop_alone(&mut self, cause: &str) {
        self.block.set_flag(RunFlag::OutputsEnded);
        self.console.say(&format!("{}; stopping", self.hosts.loss_in_words(FIRST, cause)));
        self.recorder.lose_host(FIRST, cause);
        let observer = &self.observer;
        let members = observer.members().filter(|member| !member.role.is_bystander());
        let federates = members.map(|member| {
            let annex = observer.annex(member);
            let words = annex.iter().flat_map(|it| it.words()).map(|word| word.load(Acquire));
            let figures = Figures { annex: words.collect(), ..observer.figures(member) };
            progress(observer, member, figures)
        });
        self.recorder.sample(Progress { totals: self.totals, federates: federates.collect() });

        let (start, mut is_terminated) = (Instant::now(), vec![false; self.processes.len()]);
        while self.running(None).next().is_some() || !self.exits.is_empty() {
            for ((actor, process), is_terminated) in
                self.processes.iter_mut().zip(&mut is_terminated)
            {
                let Some((launch, process)) = actor.launch.as_ref().zip(process.as_mut()) else {
                    continue;
                };
                process.hasten(start.elapsed(), REACTION + launch.last_work, is_terminated);
            }
            self.poll();
        }
    }
}

/// What tells a folder from any other, on any machine.
pub fn identity(folder: &Path) -> Result<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let metadata = folder.metadata().with_context(|| format!("cannot use {folder:?}"))?;
    Ok(format!("{} {} {}", boot.trim(), metadata.dev(), metadata.ino()))
}

/// Shared memory for a host that is on one machine with an earlier host, as in a trial.
struct Folder(PathBuf);

impl Folder {
    /// It is named after the address, which only one host has, so that one left by a kill is reused.
    fn within(parent: &Path, rig: &Rig, hosts: &Hosts) -> Result<Self> {
        let (user, address) = (nix::unistd::geteuid(), rig.hosts.list[hosts.0.here()].address);
        let path = parent.join(format!("pacer-u{user}-{address}"));
        let made = std::fs::DirBuilder::new().mode(0o700).create(&path);
        let is_own =
            path.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user.as_raw());
        made.or_else(|error| if is_own { Ok(()) } else { Err(error) })
            .with_context(|| format!("cannot make {path:?}"))?;
        eprintln!(
            "notice: an earlier host has {parent:?}, so this one's $PACER_SHM_DIR is {path:?}"
        );
        Ok(Self(path))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}
