//! Runs `pacer` in a folder of the test's own, with a time limit.
#![allow(dead_code, reason = "each topic uses its own part")]

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::control::{Command as Order, Operator};
use pacer_rti::{Federate, Phase, Rti, Settings};
use serde_json::Value;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};

pub const PACER: &str = env!("CARGO_BIN_EXE_pacer");
/// Nothing that a test waits for takes this long, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `is_so`, or fails the test.
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "timed out: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Says what was not tested, past the capture of the test's output.
pub fn skip(test: &str, cause: &str) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "skipped in {test}: {cause}");
}

/// A `[[federate]]` that runs `pacer load` on `Probe.Payload`, with more `keys`.
pub fn load(name: &str, keys: &str) -> String {
    load_with(name, &[], keys)
}

/// As [`load`], with more arguments.
pub fn load_with(name: &str, arguments: &[&str], keys: &str) -> String {
    let command = ["pacer", "load", "--class", "Probe", "--attribute", "Payload"];
    federate(name, &[&command, arguments].concat(), keys)
}

/// A `[[federate]]` that runs `command`.
pub fn federate(name: &str, command: &[&str], keys: &str) -> String {
    format!("\n[[federate]]\nname = {name:?}\ncommand = {command:?}\n{keys}\n")
}

/// A `[[federate]]` that the test joins as.
pub fn by_hand(name: &str, keys: &str) -> String {
    format!("\n[[federate]]\nname = {name:?}\n{keys}\n")
}

/// A folder with `rig.toml` and `probe.xml`, and with shared memory of its own.
pub struct Rig {
    folder: TempDir,
    pub shm: TempDir,
}

impl Rig {
    /// The federation `test` on `probe.xml`, without real-time rights. `rest` goes on in `[clock]`.
    pub fn new(rest: &str) -> Self {
        let head = "[federation]\nname = 'test'\nfom = 'probe.xml'\n[clock]\nrealtime = 'off'\n";
        Self::with_file(&format!("{head}{rest}"))
    }

    pub fn with_file(text: &str) -> Self {
        let shm = tempfile::tempdir_in("/dev/shm").unwrap();
        let rig = Self { folder: tempfile::tempdir().unwrap(), shm };
        rig.write("rig.toml", text);
        rig.write("probe.xml", include_str!("../../cli/src/bench/probe.xml"));
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Any program, in the rig's folder and with its shared memory.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PACER_SHM_DIR", self.shm.path());
        command
    }

    /// Starts `pacer` with `arguments`.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(PACER).args(arguments))
    }

    /// Runs `pacer` with `arguments` to its end.
    pub fn pacer(&self, arguments: &[&str]) -> Outcome {
        self.spawn(arguments).finish()
    }

    /// Starts `pacer run rig.toml --json` with more arguments.
    pub fn start(&self, arguments: &[&str]) -> Running {
        self.spawn(&[&["run", "rig.toml", "--json"], arguments].concat())
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.start(arguments).finish()
    }

    /// A connection to this rig's shared memory.
    pub fn rti(&self) -> Rti {
        let directory = self.shm.path().into();
        Rti::connect_with(Settings { directory, ..Settings::from_env().unwrap() })
    }

    /// The name of the one federation, as soon as it has its manager.
    fn federation(&self) -> String {
        let mut name = None;
        eventually("the federation exists", || {
            name = self.rti().list_federation_executions().unwrap().pop().map(|one| one.0);
            name.is_some()
        });
        name.unwrap()
    }

    /// Joins the rig from this process, as soon as it exists.
    pub fn join(&self, name: &str) -> Federate {
        self.rti().join_federation_execution(name, name, &self.federation(), &[]).unwrap()
    }

    /// An operator, as soon as the clock has started.
    pub fn operator(&self) -> Operator {
        let mut operator = Operator::connect(&self.rti(), &self.federation()).unwrap();
        until(&mut operator, "the clock starts", |rig| rig.phase() >= Some(Phase::Running));
        operator
    }

    /// The files in its shared memory.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.shm).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

/// Waits until an operator sees that something is so.
pub fn until(operator: &mut Operator, what: &str, mut is_so: impl FnMut(&Federate) -> bool) {
    eventually(what, || {
        while operator.federate().evoke_callback(Duration::ZERO, |_, _| {}).unwrap() {}
        is_so(operator.federate())
    });
}

/// Has a command carried out, and returns the answer.
pub fn order(operator: &mut Operator, command: Order) -> String {
    operator.send(command, PATIENCE).unwrap()
}

/// A process, which is killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let append = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
        command.stdin(Stdio::null()).stdout(append(&stdout)).stderr(append(&stderr));
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    /// Waits until standard error has `text`.
    pub fn wait_for(&self, text: &str) {
        eventually(text, || self.stderr().contains(text));
    }

    pub fn finish(mut self) -> Outcome {
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        let stdout = fs::read_to_string(&self.stdout).unwrap();
        Outcome { code: self.child.wait().unwrap().code(), stdout, stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("its standard error:\n{}", self.stderr());
        }
    }
}

#[derive(Debug)]
pub struct Outcome {
    /// None after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Fails the test unless the exit status is `code`.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    /// Fails the test unless standard error has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// A federate's part of a run's report.
    pub fn federate(&self, name: &str) -> Value {
        let report = self.json();
        let found = report["federates"].as_array().unwrap().iter().find(|one| one["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {report}")).clone()
    }
}
