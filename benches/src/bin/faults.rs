//! The time from each kind of fault to the safe value at a device mock.
//!
//! `faults [SAMPLE_COUNT]` starts one rig for each sample, with the `pacer` that is beside this
//! program, and prints the table of docs/safety.md.

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rt_clock::clock::{now_ns, sleep_until};
use pacer_rt_clock::realtime;
use pacer_rt_clock::units::format_ns;
use pacer_rti::control::{Command, Operator};
use pacer_rti::signals::{Signals, Writer};
use pacer_rti::{Federate, FrameLoop, Rti};
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

const STEP_NS: u64 = 1_000_000;
/// The default timeout of a bridge.
const TIMEOUT_NS: u64 = 100_000_000;
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);

/// What the drive's mock asks of the model.
const SEND_ONE: u8 = 1;
const SEND_NAN: u8 = 2;
const SEND_NOTHING: u8 = 3;
/// The model writes the instant of the frame in which it began to fail to this file.
const FAULT_TIME_FILE: &str = "fault-time";

const DRIVE: usize = 0;
const SENSOR: usize = 1;

#[derive(Clone, Copy)]
enum Fault {
    Command(fn() -> Command),
    Signal(&'static str, Signal),
    OpenInterlock(usize),
    Silence(usize),
    Model(u8),
}

/// Each fault's name, and how it is detected.
const CASES: &[(&str, &str, Fault)] = &[
    ("`disarm`", "control block", Fault::Command(|| Command::Disarm)),
    ("`stop`", "control block", Fault::Command(|| Command::Stop)),
    ("`freeze`", "schedule", Fault::Command(|| Command::Freeze)),
    ("`SIGTERM` to `pacer run`", "control block", Fault::Signal("pacer", Signal::SIGTERM)),
    ("an interlock of the device opens", "its frame", Fault::OpenInterlock(DRIVE)),
    ("an interlock of another device opens", "control block", Fault::OpenInterlock(SENSOR)),
    ("the device falls silent", "timeout", Fault::Silence(DRIVE)),
    ("another device falls silent", "timeout", Fault::Silence(SENSOR)),
    ("the model sends NaN", "next frame", Fault::Model(SEND_NAN)),
    ("the model stops sending", "timeout", Fault::Model(SEND_NOTHING)),
    ("the model hangs", "timeout", Fault::Signal("model", Signal::SIGSTOP)),
    ("the model is killed", "its lock is released", Fault::Signal("model", Signal::SIGKILL)),
    ("the bridge hangs", "timeout, failsafe", Fault::Signal("drive", Signal::SIGSTOP)),
    ("the bridge is killed", "its exit, failsafe", Fault::Signal("drive", Signal::SIGKILL)),
    ("another bridge hangs", "timeout", Fault::Signal("sensor", Signal::SIGSTOP)),
    ("another bridge is killed", "its lock is released", Fault::Signal("sensor", Signal::SIGKILL)),
    ("`pacer run` hangs", "timeout", Fault::Signal("pacer", Signal::SIGSTOP)),
    ("`pacer run` is killed", "its lock is released", Fault::Signal("pacer", Signal::SIGKILL)),
];

/// Sends its bridge a request for the model and the state of a gate, once each step.
struct DeviceMock {
    socket: UdpSocket,
    bridge_address: SocketAddr,
    request: AtomicU8,
    is_gate_open: AtomicBool,
    is_silent: AtomicBool,
    sent_at: AtomicU64,
}

impl DeviceMock {
    fn new() -> Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.set_read_timeout(Some(WAIT_TIMEOUT))?;
        Ok(Self {
            socket,
            bridge_address: UdpSocket::bind("127.0.0.1:0")?.local_addr()?,
            request: SEND_ONE.into(),
            is_gate_open: false.into(),
            is_silent: false.into(),
            sent_at: 0.into(),
        })
    }

    fn format_bridge(&self, name: &str) -> String {
        format!(
            "[[bridge]]\nname = '{name}'\nkind = 'udp'\nlisten = '{}'\n\
             input = [{{ signal = 'Servo/{name}/Angle', at = 0, type = 'u8' }},
                      {{ signal = 'Servo/{name}/Target', at = 1, type = 'bool', interlock = 1 }}]\n",
            self.bridge_address
        )
    }

    fn send_frame(&self) {
        if !self.is_silent.load(SeqCst) {
            let frame = [self.request.load(SeqCst), u8::from(!self.is_gate_open.load(SeqCst))];
            self.sent_at.store(now_ns(), SeqCst);
            _ = self.socket.send_to(&frame, self.bridge_address);
        }
    }

    /// Returns when the next command with this value arrived.
    fn wait_for_command(&self, expected: u8) -> Result<u64> {
        let (mut command, deadline) = ([0], now_ns() + WAIT_TIMEOUT.as_nanos() as u64);
        while self.socket.recv(&mut command).is_err() || command[0] != expected {
            ensure!(now_ns() < deadline, "the device did not get the command {expected}");
        }
        Ok(now_ns())
    }
}

/// `pacer run`, which is ended when this is dropped.
struct Run {
    child: Child,
    stopped_process: Option<Pid>,
}

impl Drop for Run {
    fn drop(&mut self) {
        _ = self.stopped_process.map(|process| kill(process, Signal::SIGCONT));
        _ = kill(Pid::from_raw(self.child.id() as i32), Signal::SIGTERM);
        _ = self.child.wait();
    }
}

/// A real device would not wait for this machine's cores.
fn raise_priority() {
    _ = realtime::tighten_timer_slack();
    _ = realtime::set_fifo(realtime::MASTER_PRIORITY + 1);
}

fn run_model() -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let [request, command] = ["Servo/drive/Angle", "Servo/drive/Command"]
        .map(|name| name.parse().expect("it is a signal"));
    let mut signals = Signals::new(federate.object_model(), &[request], &[Writer::new(command)])?;
    signals.declare(&mut federate)?;
    let mut frames = FrameLoop::new(&mut federate)?;
    let mut has_failed = false;
    while let Some(frame) =
        frames.next(&mut federate, |services, callback| signals.observe(services, &callback))?
    {
        let value = match signals.get(0).map(|request| request as u8) {
            Some(SEND_NAN) => Some(f64::NAN),
            Some(SEND_NOTHING) => None,
            _ => Some(1.0),
        };
        let frame_at = now_ns();
        signals.send(&mut federate, |_| value, &[], Some(frame.next_time))?;
        if value != Some(1.0) && !has_failed {
            has_failed = true;
            std::fs::write(FAULT_TIME_FILE, frame_at.to_string())?;
        }
    }
    Ok(())
}

fn start_rig(directory: &Path, federation: &str, devices: &[DeviceMock; 2]) -> Result<Run> {
    let program = std::env::current_exe()?;
    let rig = format!(
        "[federation]\nname = '{federation}'\nfom = 'servo.xml'\n[clock]\nstep = '1ms'\n\
         [[federate]]\nname = 'model'\ncommand = [{program:?}, 'model']\n{}{}send_to = '{}'\n\
         output = [{{ signal = 'Servo/drive/Command', at = 0, type = 'u8', safe = 0 }}]",
        devices[SENSOR].format_bridge("sensor"),
        devices[DRIVE].format_bridge("drive"),
        devices[DRIVE].socket.local_addr()?,
    );
    std::fs::write(directory.join("rig.toml"), rig)?;
    std::fs::write(directory.join("servo.xml"), include_str!("../../../configs/servo.xml"))?;
    let mut command = std::process::Command::new(program.with_file_name("pacer"));
    command.args(["run", "rig.toml", "--arm"]).current_dir(directory);
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    Ok(Run {
        child: child.context("cannot start pacer; build it with the same profile")?,
        stopped_process: None,
    })
}

/// Injects the fault, and returns the instant just before that.
fn inject_fault(
    fault: Fault,
    devices: &[DeviceMock; 2],
    operator: &mut Operator,
    run: &mut Run,
) -> Result<u64> {
    let injected_at = now_ns();
    match fault {
        Fault::Command(create_command) => _ = operator.send(create_command(), WAIT_TIMEOUT)?,
        Fault::Signal(name, signal) => {
            let member = operator.federate().members().find(|member| member.name == name);
            let process =
                Pid::from_raw(member.context("the process is not joined")?.process as i32);
            run.stopped_process = (signal == Signal::SIGSTOP).then_some(process);
            kill(process, signal)?;
        }
        Fault::OpenInterlock(device) => {
            devices[device].is_gate_open.store(true, SeqCst);
            devices[device].send_frame();
        }
        Fault::Silence(device) => devices[device].is_silent.store(true, SeqCst),
        Fault::Model(request) => devices[DRIVE].request.store(request, SeqCst),
    }
    Ok(injected_at)
}

/// The nanoseconds from the fault to the safe value. `phase_ns` moves the fault within a frame.
fn measure_reaction(fault: Fault, phase_ns: u64, devices: &[DeviceMock; 2]) -> Result<u64> {
    let directory = tempfile::tempdir_in("/dev/shm")?;
    let federation = format!("faults-{}-{}", std::process::id(), now_ns());
    let mut run = start_rig(directory.path(), &federation, devices)?;
    devices[DRIVE].wait_for_command(1)?;
    let mut operator = Operator::connect(&Rti::connect()?, &federation)?;
    let (injected_at, safe_at) = std::thread::scope(|scope| {
        let receiver = scope.spawn(|| {
            raise_priority();
            devices[DRIVE].wait_for_command(0)
        });
        sleep_until(now_ns() + 50 * STEP_NS + phase_ns);
        (
            inject_fault(fault, devices, &mut operator, &mut run),
            receiver.join().expect("it cannot panic"),
        )
    });
    let (injected_at, safe_at) = (injected_at?, safe_at?);
    drop((operator, run));
    let fault_at = match fault {
        Fault::Silence(device) => devices[device].sent_at.load(SeqCst),
        Fault::Model(_) => {
            std::fs::read_to_string(directory.path().join(FAULT_TIME_FILE))?.parse()?
        }
        _ => injected_at,
    };
    safe_at.checked_sub(fault_at).context("the outputs tripped before the fault")
}

fn measure_with_new_devices(fault: Fault, phase_ns: u64) -> Result<u64> {
    let (devices, is_over) = ([DeviceMock::new()?, DeviceMock::new()?], AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            raise_priority();
            while !is_over.load(SeqCst) {
                devices.iter().for_each(DeviceMock::send_frame);
                sleep_until(now_ns() + STEP_NS);
            }
        });
        let reaction_ns = measure_reaction(fault, phase_ns, &devices);
        is_over.store(true, SeqCst);
        reaction_ns
    })
}

fn main() -> Result<()> {
    let sample_count: u64 = match std::env::args().nth(1).as_deref() {
        Some("model") => return run_model(),
        count => count.unwrap_or("20").parse().context("usage: faults [SAMPLE_COUNT]")?,
    };
    ensure!(sample_count > 0, "SAMPLE_COUNT must be at least 1");
    println!(
        "| Failure | Detection | Median | Worst | Worst / (timeout + frame) |\n|---|---|---|---|---|"
    );
    for &(name, detection, fault) in CASES {
        let samples = (0..sample_count)
            .map(|index| measure_with_new_devices(fault, 5 * STEP_NS * index / sample_count));
        let mut samples = samples.collect::<Result<Vec<_>>>().context(name)?;
        samples.sort_unstable();
        let (median, worst) = (samples[samples.len() / 2], samples[samples.len() - 1]);
        let ratio = worst as f64 / (TIMEOUT_NS + STEP_NS) as f64;
        println!(
            "| {name} | {detection} | {} | {} | {ratio:.3} |",
            format_ns(median),
            format_ns(worst)
        );
    }
    Ok(())
}
