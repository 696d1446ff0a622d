//! What a rig's values must satisfy, among themselves and on this host.
//!
//! Each function also resolves its table's paths against the rig file's `folder`.

use super::faults::{Faults, Place};
use super::hosts::Hosts;
use super::keys::{Clock, ClockSource, Federate, Federation, Mode, OnLoss};
use bytesize::ByteSize;
use nix::unistd::{self, Gid, Group};
use pacer_rt_clock::clock::Reference;
use pacer_rt_clock::realtime::{self, PRIORITIES};
use pacer_rt_clock::units::{Period, Scale, format_ns, is_rate};
use pacer_rti::{MIN_FIFO_PERIOD_NS, Realtime, TimeType};
use std::collections::HashSet;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

const MAX_FEDERATES: usize = 254;
const BACKLOGS: RangeInclusive<ByteSize> = ByteSize::kb(64)..=ByteSize::gib(4);

/// The variables in which a federate finds its federation's name and its own.
pub const NAME_VARIABLES: [&str; 2] = ["PACER_FEDERATION", "PACER_FEDERATE"];

/// Gives the group to share with, if any.
pub fn federation(
    federation: &mut Federation,
    folder: &Path,
    at: &Place<'_>,
    faults: &mut Faults<'_>,
) -> Option<Gid> {
    name(&federation.name, &at.key("name"), faults);
    if !federation.name.is_empty() {
        faults.take(
            &at.key("name"),
            pacer_rti::Rti::check_name(&federation.name).map_err(|error| error.cause().to_owned()),
        );
    }
    faults.require(!federation.fom.is_empty(), &at.key("fom"), "`fom` needs at least one file");
    for path in federation.fom.iter_mut().chain([&mut federation.saves]) {
        *path = folder.join(&path);
    }
    let saves = &federation.saves;
    let usable = saves.is_dir() || !saves.exists() || !at.key("saves").is_written();
    faults.require(usable, &at.key("saves"), format!("{saves:?} is no folder"));
    faults.take(&at.key("group"), group(federation.group.as_ref()?))
}

pub fn clock(
    clock: &mut Clock,
    (federation, hosts): (&Federation, &Hosts),
    folder: &Path,
    at: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    step(clock.step, federation, &at.key("step"), faults);
    start(clock, federation, &at.key("start"), faults);
    let is_here = hosts.is_here(&None);
    cpu(clock.cpu.filter(|_| is_here), &at.key("cpu"), faults);
    priority(clock.priority, &at.key("priority"), faults);

    let source = at.key("source");
    if clock.source != ClockSource::Monotonic {
        let unused = |key| format!("with {key} nothing is paced, so `source` would not be used");
        faults.require(clock.scale != Scale::Unpaced, &source, unused("scale = \"max\""));
        faults.require(clock.mode != Mode::Observe, &source, unused("mode = \"observe\""));
    }
    if let ClockSource::Ptp(path) = &mut clock.source
        && is_here
    {
        *path = folder.join(&path);
        faults.take(&source, ptp_device(path));
    }
}

pub fn federates(
    federates: &mut [Federate],
    (federation, clock, hosts): (&Federation, &Clock, &Hosts),
    folder: &Path,
    list: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    let count = federates.len();
    if count > MAX_FEDERATES {
        let cause = format!("a rig may have {MAX_FEDERATES} federates, and this one has {count}");
        return faults.error(&list.item(MAX_FEDERATES), cause);
    }
    let mut names = HashSet::new();
    for (index, federate) in federates.iter_mut().enumerate() {
        let at = list.item(index);
        name(&federate.name, &at.key("name"), faults);
        let reserved = "this is the name of `pacer run` itself; choose another";
        let is_free = federate.name != pacer_rti::manager::NAME
            && !federate.name.starts_with(crate::run::deputy::NAME_PREFIX);
        faults.require(is_free, &at.key("name"), reserved);
        let twice = format!("an earlier federate is also named {:?}", federate.name);
        faults.require(names.insert(federate.name.clone()), &at.key("name"), twice);
        if let Some(own) = federate.step {
            step(own, federation, &at.key("step"), faults);
        }
        faults.take(&at.key("host"), hosts.number(&federate.host));
        let is_here = hosts.is_here(&federate.host);
        cpu(federate.cpu.filter(|_| is_here), &at.key("cpu"), faults);
        scheduling(federate, clock, &at, faults);
        check_realtime_step(federate, clock, &at, faults);
        limits(federate, &at, faults);
        federate.som = federate.som.take().map(|som| folder.join(som));
        federate.cwd = folder.join(&federate.cwd);
        process(federate, is_here.then_some(folder), &at, faults);
    }
}

fn scheduling(federate: &Federate, clock: &Clock, at: &Place<'_>, faults: &mut Faults<'_>) {
    let Some(own) = federate.priority else { return };
    priority(own, &at.key("priority"), faults);
    if own >= clock.priority {
        let master = clock.priority;
        let cause = format!("this federate can delay the time master, whose priority is {master}");
        faults.warn(&at.key("priority"), cause);
    }
}

/// With `realtime = "require"`, refuses a federate that would be left to the normal scheduler.
fn check_realtime_step(
    federate: &Federate,
    clock: &Clock,
    table: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    let period_ns = match clock.scale {
        Scale::Real(scale) => federate.step.unwrap_or(clock.step).frame_ns(1) as f64 / scale,
        _ => 0.0,
    };
    if clock.realtime == Realtime::Require && period_ns < MIN_FIFO_PERIOD_NS as f64 {
        let cause = format!(
            "the rig has realtime = \"require\", but {} would not get SCHED_FIFO, which needs \
             paced frames at least {} apart; use a longer step, a lower scale, or \"try\"",
            federate.name,
            format_ns(MIN_FIFO_PERIOD_NS)
        );
        faults.error(&table.key("step"), cause);
    }
}

fn limits(federate: &Federate, at: &Place<'_>, faults: &mut Faults<'_>) {
    for (key, time) in [("join_timeout", federate.join_timeout), ("timeout", federate.timeout)] {
        let cause = format!("`{key}` must be more than zero");
        faults.require(time.is_none_or(|time| !time.is_zero()), &at.key(key), cause);
    }
    let fits = federate.backlog.is_none_or(|size| BACKLOGS.contains(&size));
    faults.require(fits, &at.key("backlog"), "`backlog` must be from \"64KB\" to \"4GiB\"");
}

/// Without a `folder` it runs on another host, where its files are looked for.
fn process(
    federate: &mut Federate,
    folder: Option<&Path>,
    at: &Place<'_>,
    faults: &mut Faults<'_>,
) {
    let Some(command) = &federate.command else {
        // Not errors: leaving out the command is how a federate gets to run in a debugger.
        let restart = (federate.on_loss == Some(OnLoss::Restart)).then_some("on_loss");
        let written = ["env", "cwd"].into_iter().filter(|key| at.key(key).is_written());
        for key in written.chain(restart) {
            faults.warn(&at.key(key), format!("`{key}` has no effect without a `command`"));
        }
        return;
    };
    let (cwd, is_elsewhere) = (&federate.cwd, folder.is_none());
    faults.require(
        is_elsewhere || cwd.is_dir(),
        &at.key("cwd"),
        format!("there is no folder {cwd:?}"),
    );
    for (variable, value) in &federate.env {
        let at = at.key("env").key(variable);
        let valid =
            !variable.is_empty() && !variable.contains(['=', '\0']) && !value.contains('\0');
        faults.require(valid, &at, format!("{variable:?} cannot be passed in an environment"));
        let free = !NAME_VARIABLES.contains(&variable.as_str());
        faults.require(free, &at, format!("Pacer sets {variable} itself, from `name`"));
    }
    let at = at.key("command");
    let passable = !command.iter().any(|word| word.contains('\0'));
    faults.require(passable, &at, "a command cannot contain a NUL character");
    let Some(folder) = folder else { return };
    let search = federate.env.get("PATH").map(OsString::from).or(std::env::var_os("PATH"));
    let found = program(command.first().map_or("", String::as_str), search, folder);
    federate.program = faults.take(&at.item(0), found).unwrap_or_default();
}

/// Links are not followed: a virtual environment's `python` works only under its own path.
fn program(name: &str, search: Option<OsString>, folder: &Path) -> Result<PathBuf, String> {
    if name == "pacer" {
        return std::env::current_exe().map_err(|error| format!("cannot find pacer: {error}"));
    }
    let beside = folder.join(name);
    let search = search.iter().flat_map(std::env::split_paths).map(|entry| folder.join(entry));
    let search = std::env::join_paths(search).ok();
    which::which_in(name, search, folder).map_err(|_| {
        match (name.contains('/'), beside.is_file()) {
            _ if name.is_empty() => {
                "`command` needs a program; omit it to start this yourself".into()
            }
            (true, true) => {
                format!("{beside:?} is not executable; chmod +x it, or name its interpreter")
            }
            (false, true) => {
                format!("program {name:?} is not on the PATH; did you mean \"./{name}\"?")
            }
            _ if name.contains(' ') => {
                format!("program {name:?} not found; write each argument as a string of its own")
            }
            (true, false) => format!("program {beside:?} not found"),
            (false, false) => format!("program {name:?} not found on the PATH"),
        }
    })
}

pub fn name(name: &str, at: &Place<'_>, faults: &mut Faults<'_>) {
    let plain = !name.trim().is_empty() && !name.contains(char::is_control);
    faults.require(plain, at, "a name must not be empty or contain control characters");
}

fn step(step: Period, federation: &Federation, at: &Place<'_>, faults: &mut Faults<'_>) {
    let unit = federation.unit();
    let integer = federation.time == TimeType::Integer64;
    if step.numerator() < step.denominator() {
        faults.error(at, "a step must be at least 1ns");
    } else if integer && step < unit {
        faults.error(at, format!("a step of {step} is shorter than the `unit` of time, {unit}"));
    } else if integer && !step.is_multiple_of(unit) && !at.text().is_some_and(is_rate) {
        let cause = format!(
            "a step of {step} is no whole number of the `unit` of time, {unit}; \
             choose a finer unit, or write a rate such as \"120Hz\""
        );
        faults.error(at, cause);
    }
}

fn start(clock: &Clock, federation: &Federation, at: &Place<'_>, faults: &mut Faults<'_>) {
    let Some(start) = Period::new(clock.start.as_nanos() as u64, 1) else { return };
    let unit = federation.unit();
    match federation.time {
        TimeType::Integer64 if !start.is_multiple_of(unit) => {
            faults.error(at, format!("`start` is no whole number of the `unit` of time, {unit}"));
        }
        TimeType::Integer64 => {
            // Half of the range is left for the run.
            let fits = start.as_secs_f64() / unit.as_secs_f64() < i64::MAX as f64 / 2.0;
            faults.require(fits, at, format!("`start` is too late for integer64 time in {unit}"));
        }
        TimeType::Float64 => {
            let apart = start.as_secs_f64() * f64::EPSILON * 4.0 < clock.step.as_secs_f64();
            faults.require(apart, at, "float64 time cannot tell steps apart at this `start`");
        }
    }
}

/// Tries it on a thread of its own, since only the kernel knows what the cpuset allows.
fn cpu(cpu: Option<usize>, at: &Place<'_>, faults: &mut Faults<'_>) {
    if let Some(cpu) = cpu {
        let pinned = std::thread::spawn(move || realtime::pin(cpu)).join();
        faults.take(at, pinned.expect("pinning does not panic"));
    }
}

fn priority(priority: u8, at: &Place<'_>, faults: &mut Faults<'_>) {
    faults.require(PRIORITIES.contains(&priority), at, "a priority must be from 1 to 99");
}

fn group(name: &str) -> Result<Gid, String> {
    let named = Group::from_name(name).ok().flatten().map(|group| group.gid);
    let gid = named.or(name.parse().ok().map(Gid::from_raw));
    let gid = gid.ok_or_else(|| format!("this host has no group {name:?}"))?;
    let member = gid == unistd::getegid() || unistd::getgroups().unwrap_or_default().contains(&gid);
    if member || unistd::geteuid().is_root() {
        return Ok(gid);
    }
    Err(format!("you are not in the group {name:?}; after joining it, log in again"))
}

/// Checks the name first, as merely opening some other device can reset it.
fn ptp_device(path: &Path) -> Result<Reference, String> {
    let device = path.canonicalize().map_err(|error| format!("cannot open {path:?}: {error}"))?;
    if !device.starts_with("/dev") || !device.to_string_lossy().contains("/ptp") {
        return Err(format!("{path:?} is no PTP device, such as \"/dev/ptp0\""));
    }
    Reference::ptp(device).map_err(|error| error.to_string())
}
