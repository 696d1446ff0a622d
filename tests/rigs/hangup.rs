//! Commands whose terminal is closed.

use crate::harness::{PACER, Rig, Running, eventually, load, order};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::Signal;
use pacer_rti::control::Command;
use std::fs;
use std::os::fd::OwnedFd;
use std::process::Child;

const MCAP_MAGIC: &[u8] = b"\x89MCAP0\r\n";

/// `pacer` as the session leader of a pseudo-terminal.
struct TerminalSession {
    child: Child,
    master: Option<OwnedFd>,
}

impl TerminalSession {
    fn start(rig: &Rig, arguments: &[&str]) -> Self {
        let size = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        let pair = openpty(&size, None).unwrap();
        for end in [&pair.master, &pair.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        let clone_slave = || pair.slave.try_clone().unwrap();
        let mut command = rig.command("env");
        command
            .args(["--default-signal=HUP", "TERM=xterm", "setsid", "--ctty", PACER])
            .args(arguments);
        command.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave());
        Self { child: command.spawn().unwrap(), master: Some(pair.master) }
    }

    /// Closes the terminal, and returns the exit status.
    fn close_terminal(mut self) -> Option<i32> {
        self.master = None;
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    fn wait_for_hangup_handler(&self) {
        eventually("SIGHUP has a handler", || {
            let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
            let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            u64::from_str_radix(mask.trim(), 16).unwrap() & 1 == 1
        });
    }
}

impl Drop for TerminalSession {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn a_run_whose_terminal_closes_completes_its_report_and_recording() {
    let rig = Rig::new(&format!("step = '10ms'{}", load("a", "")));
    let run = TerminalSession::start(
        &rig,
        &["run", "rig.toml", "--report", "out", "--record", "run.mcap"],
    );
    order(&mut rig.operator(), Command::Step(3));
    assert_eq!(run.close_terminal(), Some(0));
    assert!(rig.path("out/report.html").exists());
    assert_eq!(rig.pacer(&["report", "out", "--json"]).exits(0).json()["ending"], "stopped");
    assert!(fs::read(rig.path("run.mcap")).unwrap().ends_with(MCAP_MAGIC));
}

#[test]
fn observers_end_cleanly_when_their_terminal_closes() {
    let rig = Rig::new(&format!("step = '10ms'{}", load("a", "")));
    let run = rig.start(&[]);
    let mut operator = rig.operator();
    for arguments in [&["record", "test", "part.mcap"][..], &["watch", "test"], &["top", "test"]] {
        let observer = TerminalSession::start(&rig, arguments);
        observer.wait_for_hangup_handler();
        assert_eq!(observer.close_terminal(), Some(0), "{arguments:?}");
    }
    assert!(fs::read(rig.path("part.mcap")).unwrap().ends_with(MCAP_MAGIC));
    order(&mut operator, Command::Stop);
    run.finish().exits(0);
}

#[test]
fn a_run_under_nohup_ignores_sighup() {
    let rig = Rig::new(&format!("step = '10ms'{}", load("a", "")));
    let run = Running::start(rig.command("nohup").args([PACER, "run", "rig.toml"]));
    let mut operator = rig.operator();
    run.signal(Signal::SIGHUP);
    order(&mut operator, Command::Step(20));
    order(&mut operator, Command::Stop);
    assert!(!run.finish().exits(0).stderr.contains("stopping"));
}
