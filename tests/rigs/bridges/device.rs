//! A device on a loopback socket, and a rig around it.

use crate::harness::{Outcome, Rig, Running, eventually, federate};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// The controller's command saturates at this, as the device's angle is far from its target.
pub const LIVE: f32 = 1.0;
pub const SAFE: f32 = -0.25;
pub const ANGLE: &str = "{ signal = 'Servo/left/Angle', at = 0, type = 'f32' }";
pub const GATE: &str = "{ signal = 'Servo/gate/Angle', at = 4, type = 'u8', interlock = 1 }";
pub const COMMAND: &str =
    "signal = 'Servo/left/Command', at = 0, type = 'f32', max = 1, safe = -0.25";

/// The timeout of the bridges, which a busy machine keeps, and the step of their rigs.
const BRIDGE_TIMEOUT: Duration = Duration::from_secs(2);
const STEP: Duration = Duration::from_millis(10);
/// The commands that frames may add when they catch up by `max_lag`, and a few on their way.
const CATCH_UP_COMMAND_COUNT: usize = 15;
/// How long a busy machine may keep a process from running.
const SCHEDULING_MARGIN: Duration = Duration::from_secs(6);

/// A loopback address that no other test or program uses.
pub fn own_address() -> SocketAddr {
    static PORTS: AtomicU8 = AtomicU8::new(0);
    let host = Ipv4Addr::from(0x7F80_0000 | std::process::id());
    (host, 20_000 + u16::from(PORTS.fetch_add(1, Relaxed))).into()
}

#[derive(Default)]
pub struct State {
    /// Every command so far.
    pub commands: Vec<f32>,
    /// The whole frames that they came in.
    pub frames: Vec<Vec<u8>>,
    pub is_silent: bool,
    pub is_gate_open: bool,
    /// Frames to send once, ahead of the usual ones.
    pub extra: Vec<Vec<u8>>,
}

pub struct Device {
    state: Arc<Mutex<State>>,
    socket: UdpSocket,
    own: SocketAddr,
    pub bridge: SocketAddr,
}

fn receive_commands(socket: &UdpSocket, state: &mut State) {
    let mut bytes = [0; 64];
    while let Ok(length) = socket.recv(&mut bytes) {
        state.commands.push(f32::from_le_bytes(*bytes.first_chunk().unwrap()));
        state.frames.push(bytes[..length].to_vec());
    }
}

pub fn frame(is_gate_open: bool) -> Vec<u8> {
    [&(-10_f32).to_le_bytes()[..], &[u8::from(!is_gate_open)]].concat()
}

impl Device {
    pub fn new() -> Self {
        let (own, bridge, state) = (own_address(), own_address(), Arc::<Mutex<State>>::default());
        let (socket, shared) = (UdpSocket::bind(own).unwrap(), Arc::downgrade(&state));
        socket.set_nonblocking(true).unwrap();
        let own_socket = socket.try_clone().unwrap();
        std::thread::spawn(move || {
            while let Some(state) = shared.upgrade() {
                let mut state = state.lock().unwrap();
                receive_commands(&socket, &mut state);
                let usual = (!state.is_silent).then(|| frame(state.is_gate_open));
                for frame in state.extra.drain(..).chain(usual) {
                    socket.send_to(&frame, bridge).unwrap();
                }
                drop(state);
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        Self { state, socket: own_socket, own, bridge }
    }

    /// With all commands that have arrived.
    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap();
        receive_commands(&self.socket, &mut state);
        state
    }

    /// Injects a fault, and fails unless the device gets [`SAFE`] within the bridge's timeout. That
    /// is counted in commands, of which a busy machine sends fewer and never more.
    #[track_caller]
    pub fn assert_safe_after(&self, inject_fault: impl FnOnce()) {
        self.assert_safe_within(BRIDGE_TIMEOUT, inject_fault);
    }

    /// As `assert_safe_after`, for a fault whose detection must not wait for the timeout.
    #[track_caller]
    pub fn assert_safe_before_timeout(&self, inject_fault: impl FnOnce()) {
        self.assert_safe_within(BRIDGE_TIMEOUT / 3, inject_fault);
    }

    #[track_caller]
    fn assert_safe_within(&self, reaction_time: Duration, inject_fault: impl FnOnce()) {
        assert_ne!(self.state().commands.last(), Some(&SAFE), "the output is not live");
        inject_fault();
        let (first_index, start) = (self.state().commands.len(), Instant::now());
        while self.state().commands.last() != Some(&SAFE) {
            assert!(start.elapsed() < BRIDGE_TIMEOUT + SCHEDULING_MARGIN, "the output stays live");
            std::thread::sleep(STEP);
        }
        let live_count =
            self.state().commands[first_index..].iter().filter(|command| **command != SAFE).count();
        let max_count = reaction_time.div_duration_f64(STEP) as usize + CATCH_UP_COMMAND_COUNT;
        assert!(live_count <= max_count, "{live_count} live commands followed the fault");
    }

    /// Runs `action`, and fails if any of the commands that follow it is not [`SAFE`].
    #[track_caller]
    pub fn assert_only_safe_after(&self, action: impl FnOnce()) {
        action();
        let first_index = self.state().commands.len();
        eventually("more commands come", || self.state().commands.len() > first_index + 20);
        let commands = self.state().commands[first_index..].to_vec();
        assert!(commands.iter().all(|command| *command == SAFE), "{commands:?}");
    }

    /// A `[[bridge]]` for this device. Its timeout is one that a busy machine keeps.
    pub fn bridge(&self, name: &str, keys: &str) -> String {
        let Self { own, bridge, .. } = self;
        format!(
            "\n[[bridge]]\nname = '{name}'\nkind = 'udp'\nlisten = '{bridge}'\nsend_to = '{own}'\n\
             timeout = '2s'\n{keys}\n"
        )
    }

    /// The bridge `drive`, which has the angle and the command.
    pub fn drive(&self, keys: &str) -> String {
        self.bridge("drive", &format!("input = [{ANGLE}]\noutput = [{{ {COMMAND} }}]\n{keys}"))
    }

    /// Waits until the last command is `value`.
    pub fn gets(&self, value: f32) {
        eventually(&format!("the device has {value}"), || {
            self.state().commands.last() == Some(&value)
        });
    }

    /// Waits until it has `value`, and checks that the next commands are all the same.
    pub fn keeps(&self, value: f32) {
        self.gets(value);
        let start = self.state().commands.len();
        eventually("more commands come", || self.state().commands.len() > start + 20);
        let later = self.state().commands[start..].to_vec();
        assert!(later.iter().all(|command| *command == value), "{later:?}");
    }
}

/// A rig on the servo's FOM, with the controller and these `tables`.
pub fn rig(controller_keys: &str, tables: &str) -> Rig {
    let controller = federate("controller", &["pacer", "servo", "controller"], controller_keys);
    let rig = Rig::new(&format!("step = '10ms'\n{controller}{tables}"));
    rig.write("probe.xml", include_str!("../../../configs/servo.xml"));
    rig
}

/// Starts a rig armed, and waits until the device is driven.
pub fn live(rig: &Rig, device: &Device) -> Running {
    let run = rig.start(&["--arm"]);
    device.gets(LIVE);
    run
}

pub fn ctl(rig: &Rig, words: &[&str]) -> Outcome {
    rig.pacer(&[&["ctl", "test"], words].concat())
}

pub fn stop(rig: &Rig, run: Running) -> Outcome {
    ctl(rig, &["stop"]).exits(0);
    run.finish()
}

/// A member's process, which is not left stopped if the test fails.
pub struct Process(Pid);

impl Process {
    pub fn of(rig: &Rig, name: &str) -> Self {
        let mut operator = rig.operator();
        let member = operator.federate().members().find(|member| member.name == name).unwrap();
        Self(Pid::from_raw(member.process as i32))
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.0, signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = kill(self.0, Signal::SIGCONT);
        }
    }
}
