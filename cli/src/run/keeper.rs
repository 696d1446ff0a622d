//! `pacer keep`: stands between `pacer run` and one of its federates, and ends as that does.
//!
//! It adopts whatever the federate leaves behind, also in other sessions, and kills all of that when
//! the federate or `pacer run` is gone.

use anyhow::{Context, Result};
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, kill, killpg, raise};
use nix::sys::wait::{WaitPidFlag, WaitStatus, wait, waitpid};
use nix::unistd::{Pid, getpgrp, getppid};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

/// Tells a keeper to kill its federate.
pub const KILL: Signal = Signal::SIGUSR1;
/// An orphaned federate has this long to put its devices in a safe state, and as long again after
/// `SIGTERM`.
const GRACE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The process of `pacer run`.
    parent: i32,
    /// The seconds that the federate may take after `SIGTERM`, beyond the usual.
    last_work_s: u64,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    SigSet::all().thread_block()?;
    prctl::set_name(c"pacer-keep")?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGCHLD)?;
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    // SAFETY: the closure only makes two system calls, and this process has no other thread.
    unsafe {
        command.pre_exec(|| {
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            Ok(SigSet::empty().thread_set_mask()?)
        })
    };
    let child = command.spawn().with_context(|| format!("cannot start {:?}", args.command[0]))?;
    let status = attend(Pid::from_raw(child.id() as i32), args)?;
    kill_descendants();
    match status {
        WaitStatus::Exited(_, code) => std::process::exit(code),
        WaitStatus::Signaled(_, signal, _) => {
            setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
            // SAFETY: no handler is installed, only the default action.
            _ = unsafe { nix::sys::signal::signal(signal, nix::sys::signal::SigHandler::SigDfl) };
            raise(signal)?;
            Ok(SigSet::from(signal).thread_unblock()?)
        }
        _ => unreachable!("only ends are waited for"),
    }
}

/// Waits until `federate` has ended.
fn attend(federate: Pid, args: &Args) -> Result<WaitStatus> {
    let (mut orphaned_at, mut is_warned) = (None, false);
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG))? {
            WaitStatus::StillAlive => {}
            status if status.pid() == Some(federate) => return Ok(status),
            _ => continue,
        }
        if getppid().as_raw() == args.parent {
            if SigSet::from_iter([Signal::SIGCHLD, KILL]).wait()? == KILL {
                kill(federate, Signal::SIGKILL)?;
            }
            continue;
        }
        let waited = orphaned_at.get_or_insert_with(Instant::now).elapsed();
        if waited > 2 * GRACE + Duration::from_secs(args.last_work_s) {
            kill(federate, Signal::SIGKILL)?;
        } else if waited > GRACE && !std::mem::replace(&mut is_warned, true) {
            killpg(getpgrp(), Signal::SIGTERM)?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Each that dies hands its own children to this process, so it goes on until none is left.
fn kill_descendants() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok() {
        let killed = children().filter(|&child| kill(child, Signal::SIGKILL).is_ok()).count();
        if killed == 0 {
            return;
        }
        (0..killed).for_each(|_| _ = wait());
    }
}

fn children() -> impl Iterator<Item = Pid> {
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| {
        let entry = entry.ok()?;
        let process = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name, in brackets, is followed by the state and the parent.
        let stat = String::from_utf8_lossy(&stat);
        let parent: u32 = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        (parent == std::process::id()).then_some(Pid::from_raw(process))
    })
}
