//! Runs a driver without its thread, so that a test controls the clock.

use pacer_hil_bridges::driver::{BuiltIn, Driver, Open, Sink};
use pacer_hil_bridges::layout::Reject;
use pacer_hil_bridges::{Bridge, Nanos};
use pacer_rti::signals::Value;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// A pseudo-terminal. Written bytes can be read at the other end at once.
pub struct PseudoTerminal {
    pub device: File,
    /// The port that the bridge opens.
    pub path: PathBuf,
    /// Keeps the terminal from hanging up between bridges.
    _port: File,
}

impl PseudoTerminal {
    pub fn new() -> Self {
        use nix::fcntl::OFlag;
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let master = nix::pty::posix_openpt(flags).unwrap();
        nix::pty::unlockpt(&master).unwrap();
        let path = PathBuf::from(nix::pty::ptsname_r(&master).unwrap());
        let port = File::options().read(true).custom_flags(libc::O_NOCTTY).open(&path).unwrap();
        Self { device: std::os::fd::OwnedFd::from(master).into(), path, _port: port }
    }

    pub fn read_available(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = self.device.read_to_end(&mut bytes);
        bytes
    }
}

/// Everything that a driver has passed on.
pub struct RecordingSink {
    bridge: Bridge,
    pub now: Nanos,
    /// The values of each input, with their times.
    pub readings: Vec<Vec<(Nanos, Value)>>,
    pub rejects: Vec<Reject>,
    pub unacknowledged_count: usize,
}

impl RecordingSink {
    pub fn collect_values(&self, input_index: usize) -> Vec<f64> {
        self.readings[input_index].iter().map(|(_, value)| value.to_f64()).collect()
    }
}

impl Sink for RecordingSink {
    fn frame(&mut self, id: u32, frame: &[u8]) {
        for message in self.bridge.incoming.iter().filter(|message| message.id == id) {
            let mut values = vec![Value::default(); message.signals.len()];
            match message.layout.unpack(frame, &mut values) {
                Ok(_) => {
                    for (input_index, value) in message.signals.clone().zip(values) {
                        self.readings[input_index].push((self.now, value));
                    }
                }
                Err(cause) => self.rejects.push(cause),
            }
        }
    }

    fn reject(&mut self, cause: Reject) {
        self.rejects.push(cause);
    }

    fn unacknowledged(&mut self) {
        self.unacknowledged_count += 1;
    }
}

pub struct DriverFixture {
    pub driver: Box<dyn Driver>,
    pub sink: RecordingSink,
}

impl DriverFixture {
    pub fn open(bridge: &Bridge) -> Self {
        let sink = RecordingSink {
            bridge: bridge.clone(),
            // Ahead of the real clock, which drivers read when they queue a frame.
            now: pacer_hil_bridges::now() + 3_600_000_000_000,
            readings: vec![Vec::new(); bridge.inputs.len()],
            rejects: Vec::new(),
            unacknowledged_count: 0,
        };
        Self { driver: BuiltIn.open(bridge).unwrap(), sink }
    }

    pub fn poll_driver(&mut self) {
        self.driver.receive(self.sink.now, &mut self.sink).unwrap();
    }

    /// Sends the first outgoing message.
    pub fn send_values(&mut self, values: &[impl Copy + Into<Value>]) {
        let (message, mut buffer) = (&self.sink.bridge.outgoing[0], [0; 512]);
        let frame = message.layout.pack(values, 0, &mut buffer).unwrap();
        self.driver.send(message.id, frame).unwrap();
    }
}
