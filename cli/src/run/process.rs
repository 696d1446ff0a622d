//! A federate's process: a child under its [`keeper`], or one that another host tends.

use super::cast::Launch;
use super::console::Console;
use super::hosts::{Hosts, Order};
use super::{REACTION, keeper};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

/// Still this program after its file was replaced.
const THIS_PROGRAM: &str = "/proc/self/exe";

/// Dropping it kills it, with all that it has started.
pub enum Process {
    Here(Child),
    There { hosts: Hosts, host: usize, name: String },
}

impl Process {
    /// It gets a process group of its own, so that Ctrl-C reaches only `pacer run`.
    pub fn start(launch: &Launch, console: &Console) -> io::Result<Self> {
        let mut command = Command::new(THIS_PROGRAM);
        command.arg0("pacer").args(["keep", &std::process::id().to_string()]);
        command.args([&launch.last_work.as_secs().to_string(), "--"]);
        super::hosts::restore_environment(&mut command);
        command.args(&launch.words).envs(launch.env.iter().cloned()).process_group(0);
        if let Some(cwd) = &launch.cwd {
            command.current_dir(cwd);
        }
        let (stdout, stderr) = console.for_child()?;
        let stdin = launch.stdin.as_ref().map(|file| file.try_clone()).transpose()?;
        command.stdin(stdin.map_or(Stdio::null(), Stdio::from));
        command.stdout(stdout).stderr(stderr).spawn().map(Self::Here)
    }

    /// Has a deputy start the federate called `name`.
    pub fn start_on(hosts: &Hosts, host: usize, name: &str) -> Self {
        hosts.order(host, &Order::Start(name.into()));
        Self::There { hosts: hosts.clone(), host, name: name.into() }
    }

    /// How it has ended, if it ran here. A deputy tells of the others.
    pub fn status(&mut self) -> Option<ExitStatus> {
        let Self::Here(child) = self else { return None };
        child.try_wait().ok().flatten()
    }

    /// Asks it to end, even if it is stopped.
    pub fn terminate(&mut self) {
        self.signal(Order::Terminate, |id| {
            killpg(id, Signal::SIGTERM).and(killpg(id, Signal::SIGCONT))
        });
    }

    pub fn kill(&mut self) {
        self.signal(Order::Kill, |id| kill(id, keeper::KILL).and(kill(id, Signal::SIGCONT)));
    }

    /// Terminates it once it has been `awaited` beyond `patience`, and kills it a little later.
    pub fn hasten(&mut self, awaited: Duration, patience: Duration, is_terminated: &mut bool) {
        if awaited > patience + REACTION {
            self.kill();
        } else if awaited > patience && !std::mem::replace(is_terminated, true) {
            self.terminate();
        }
    }

    fn signal(&mut self, order: fn(String) -> Order, send: fn(Pid) -> nix::Result<()>) {
        let has_ended = self.status().is_some();
        match self {
            // Its id may be another's by now.
            _ if has_ended => {}
            Self::Here(child) => _ = send(Pid::from_raw(child.id() as i32)),
            Self::There { hosts, host, name } => hosts.order(*host, &order(name.clone())),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if let Self::Here(child) = self {
            _ = child.wait();
        }
    }
}

/// How a process ended, to follow its name.
pub fn describe(status: ExitStatus) -> String {
    match status.signal().and_then(|signal| Signal::try_from(signal).ok()) {
        Some(signal) => format!("was killed by {signal}"),
        None => format!("exited with status {}", status.code().unwrap_or(-1)),
    }
}
