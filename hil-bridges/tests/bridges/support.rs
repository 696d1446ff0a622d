use pacer_hil_bridges::safety::{Arming, Command, Fault};
use pacer_hil_bridges::tables::{BridgeTable, PathTable};
use pacer_hil_bridges::{Bridge, Mapping, MappingError, Nanos, Port, Status, now};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

pub const MS: Nanos = 1_000_000;

pub fn peers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers")
}

/// Compiles a rig whose step is 5 ms.
pub fn compile(text: &str) -> Result<Mapping, MappingError> {
    #[derive(serde::Deserialize)]
    struct Rig {
        bridge: Vec<BridgeTable>,
        #[serde(default)]
        path: Vec<PathTable>,
    }
    let rig: Rig =
        toml::from_str(text).map_err(|e| MappingError::new(e.span().unwrap(), e.message()))?;
    Mapping::compile(&rig.bridge, &rig.path, 5 * MS, &peers())
}

pub fn bridge(keys: &str) -> Bridge {
    compile(&format!("[[bridge]]\nname = 'b'\n{keys}")).unwrap().bridges.remove(0)
}

/// A bridge that is compiled and never opened.
pub fn unopened(keys: &str) -> Bridge {
    bridge(&format!("kind = 'custom'\n{keys}"))
}

pub fn hex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(20), "it never came true");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Stands in for the federation: each frame gives the outputs `demands`.
pub struct Bench {
    pub port: Port,
    pub demands: Vec<f64>,
}

impl Bench {
    pub fn open(bridge: &Bridge) -> Self {
        Self { port: Port::open(bridge).unwrap(), demands: Vec::new() }
    }

    pub fn status(&self) -> Status {
        self.port.control().status()
    }

    pub fn input(&mut self, index: usize) -> Option<f64> {
        self.port.sample().fresh(index, now()).map(|reading| reading.value.to_f64())
    }

    pub fn frame(&mut self) {
        for (output, value) in self.demands.iter().enumerate() {
            self.port.set(output, *value, now());
        }
        self.port.commit();
    }

    #[track_caller]
    pub fn until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        eventually(|| {
            self.frame();
            holds(self)
        });
    }

    /// Arms once, and runs frames until the condition `holds`. Any trip meanwhile fails the test.
    #[track_caller]
    pub fn armed_until(&mut self, demands: &[f64], mut holds: impl FnMut(&mut Self) -> bool) {
        self.demands = demands.to_vec();
        self.frame();
        let trip_count = self.status().counts.trips;
        self.port.control().send(Command::Arm);
        self.until(|bench| {
            let status = bench.status();
            assert_eq!(status.counts.trips, trip_count, "{:?}", status.last_fault);
            holds(bench) && status.arming == Arming::Armed
        });
    }

    pub fn fault(&self) -> Option<Fault> {
        if let Arming::Tripped(fault) = self.status().arming { Some(fault) } else { None }
    }
}

/// A process of the test's own, ended when it is dropped, and in any case within five minutes.
pub struct Process(pub Child);

pub fn limited(program: impl AsRef<std::ffi::OsStr>) -> std::process::Command {
    let mut command = std::process::Command::new("timeout");
    command.arg("300").arg(program).stdin(Stdio::null());
    command
}

impl Drop for Process {
    fn drop(&mut self) {
        // `timeout` passes this signal on.
        let _ = nix::sys::signal::kill(
            nix::unistd::Pid::from_raw(self.0.id() as i32),
            nix::sys::signal::SIGTERM,
        );
        let _ = self.0.wait();
    }
}

/// Says so past the test harness, which hides what passing tests print.
#[allow(clippy::explicit_write)]
fn skip(why: &str) {
    use std::io::Write;
    let test = std::thread::current();
    writeln!(std::io::stderr(), "skipped {}: {why}", test.name().unwrap_or_default()).unwrap();
}

pub fn python(script: &str) -> Option<std::process::Command> {
    let Some(python) = std::env::var_os("PACER_TEST_PYTHON") else {
        skip("set PACER_TEST_PYTHON to a Python that has hil-bridges/tests/requirements.txt");
        return None;
    };
    let mut command = limited(python);
    command.arg(peers().join(script));
    Some(command)
}

pub fn output(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Two pseudo-terminals that socat joins like a null-modem cable.
pub struct Cable {
    socat: Option<Process>,
    folder: tempfile::TempDir,
}

impl Cable {
    pub fn new() -> Option<Self> {
        if !limited("socat").arg("-V").output().unwrap().status.success() {
            skip("socat is not installed");
            return None;
        }
        let mut cable = Self { socat: None, folder: tempfile::tempdir().unwrap() };
        cable.plug();
        Some(cable)
    }

    pub fn end(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn plug(&mut self) {
        let ends = ["host", "device"].map(|name| self.end(name));
        let addresses = ends.iter().map(|end| format!("pty,raw,echo=0,link={}", end.display()));
        self.socat = Some(Process(limited("socat").args(addresses).spawn().unwrap()));
        eventually(|| ends.iter().all(|end| end.exists()));
    }

    pub fn unplug(&mut self) {
        // The links go first: the bridge must not follow one to a terminal that another test now has.
        for name in ["host", "device"] {
            std::fs::remove_file(self.end(name)).unwrap();
        }
        self.socat = None;
    }
}

/// A device on UDP, and the keys of a bridge that talks to it.
pub fn udp_device() -> (UdpSocket, String) {
    let device = UdpSocket::bind("127.0.0.1:0").unwrap();
    let own = device.local_addr().unwrap();
    // Holding this port on 127.0.0.1 keeps other tests from the same one on 127.0.0.2.
    let listen = format!("127.0.0.2:{}", own.port());
    device.connect(&listen).unwrap();
    device.set_nonblocking(true).unwrap();
    (device, format!("listen = '{listen}'\nsend_to = '{own}'\n"))
}

pub fn datagrams(device: &UdpSocket) -> Vec<Vec<u8>> {
    let mut buffer = [0; 2048];
    std::iter::from_fn(|| device.recv(&mut buffer).ok().map(|length| buffer[..length].to_vec()))
        .collect()
}
