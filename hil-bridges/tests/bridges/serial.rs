use crate::fixture::PseudoTerminal;
use crate::support::{Bench, Cable, Process, bridge, eventually, hex, python};
use pacer_hil_bridges::driver::{BuiltIn, Open};
use pacer_hil_bridges::safety::Fault;
use pacer_hil_bridges::{Bridge, send_safe};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;

/// Values whose bytes need escaping in COBS and SLIP.
const SAFE: f64 = 192.0;
const LIVE: f64 = 56065.0;

/// The same frame goes both ways: a number, and a CRC unless it is text.
fn mirrored(cable: &Cable, framing: &str, timeout: &str) -> Bridge {
    let (keys, place, check) = match framing {
        "lines" => ("", "column = 0", String::new()),
        "fixed" => (
            "sync = [0xAA, 0x55]",
            "at = 2, type = 'u16'",
            "{ at = 4, checksum = 'crc16-modbus' }".into(),
        ),
        _ => ("", "at = 0, type = 'u16'", "{ at = 2, checksum = 'crc16-modbus' }".into()),
    };
    bridge(&format!(
        "kind = 'serial'\ndevice = {:?}\nframing = '{framing}'\ntimeout = '100s'\n{keys}
        output = [{{ signal = 'S/a/Y', {place}, safe = {SAFE} }}, {check}]
        [[bridge.message]]\ntimeout = '{timeout}'\ninput = [{{ signal = 'S/a/X', {place} }}, {check}]",
        cable.end("host")
    ))
}

struct Device {
    port: File,
    heard: Vec<u8>,
}

impl Device {
    fn on(cable: &Cable) -> Self {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        Self { port: options.open(cable.end("device")).unwrap(), heard: Vec::new() }
    }

    fn say(&mut self, mut bytes: &[u8]) -> bool {
        eventually(|| {
            let _ = self.port.read_to_end(&mut self.heard);
            bytes = &bytes[self.port.write(bytes).unwrap_or(0)..];
            bytes.is_empty()
        });
        true
    }

    fn last_heard(&mut self, frame: &[u8]) -> bool {
        self.say(&[]) && self.heard.ends_with(frame)
    }
}

fn survives_a_bad_line(framing: &str, safe: &[u8], live: &[u8]) {
    let Some(mut cable) = Cable::new() else { return };
    let mut device = Device::on(&cable);
    let mut bench = Bench::open(&mirrored(&cable, framing, "100s"));
    bench.until(|_| device.last_heard(safe));

    // Merged, then split.
    device.say(&[if framing == "lines" { &b"50\n"[..] } else { &[] }, live, live, safe].concat());
    bench.until(|bench| bench.status().counts.received == 3);
    assert_eq!(bench.input(0), Some(SAFE));
    bench.armed_until(&[LIVE], |_| device.last_heard(live));
    for byte in live {
        device.say(&[*byte]);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    bench.until(|bench| bench.input(0) == Some(LIVE));
    assert_eq!(bench.status().counts.bad, 0);

    // Corrupt, then far too long.
    let mut corrupt = live.to_vec();
    corrupt[2] ^= 0x40;
    device.say(&[&corrupt, safe, &[0x77; 10_000], &safe[safe.len() - 1..], live].concat());
    bench.until(|bench| bench.status().counts.received == 6);
    assert_eq!((bench.input(0), bench.status().counts.bad), (Some(LIVE), 2));

    device.say(&[&live.repeat(20_000), safe].concat());
    bench.until(|bench| bench.status().counts.received == 20_007);
    assert_eq!((bench.input(0), bench.status().counts.bad), (Some(SAFE), 2));

    cable.unplug();
    bench.until(|bench| bench.status().link_error.is_some());
    assert_eq!(bench.input(0), None);
    cable.plug();
    let mut device = Device::on(&cable);
    bench.until(|bench| {
        device.say(live) && bench.input(0) == Some(LIVE) && device.heard.len() > 10 * safe.len()
    });
    assert!(!device.heard.windows(live.len()).any(|frame| frame == live));
    assert_eq!(bench.fault(), Some(Fault::LinkDown));
    drop(bench);

    // Silence.
    let mut bench = Bench::open(&mirrored(&cable, framing, "2s"));
    bench.armed_until(&[LIVE], |bench| {
        device.say(live) && device.last_heard(live) && bench.input(0).is_some()
    });
    bench.until(|bench| device.last_heard(safe) && bench.fault() == Some(Fault::SilentDevice(0)));
}

#[test]
fn fixed_frames_survive_a_bad_line() {
    survives_a_bad_line("fixed", &hex("aa55c00061ec"), &hex("aa5501db7027"));
}

#[test]
fn cobs_frames_survive_a_bad_line() {
    survives_a_bad_line("cobs", &hex("02c00351b000"), &hex("0501db407b00"));
}

#[test]
fn slip_frames_survive_a_bad_line() {
    survives_a_bad_line("slip", &hex("c0dbdc0051b0c0"), &hex("c001dbdd407bc0"));
}

#[test]
fn text_survives_a_bad_line() {
    survives_a_bad_line("lines", b"192\n", b"56065\n");
}

#[test]
fn python_libraries_read_and_write_each_framing() {
    for framing in ["fixed", "cobs", "slip", "lines"] {
        let (Some(mut peer), Some(cable)) = (python("serial_device.py"), Cable::new()) else {
            return;
        };
        let _peer = Process(peer.arg(framing).arg(cable.end("device")).spawn().unwrap());
        let mut bench = Bench::open(&mirrored(&cable, framing, "100s"));
        for value in [0.0, 191.0, 49370.0, 21929.0, 65534.0] {
            bench.armed_until(&[value], |bench| bench.input(0) == Some(value + 1.0));
        }
    }
}

#[test]
fn lines_are_read_as_an_arduino_prints_them() {
    let Some(cable) = Cable::new() else { return };
    let mut device = Device::on(&cable);
    let mut bench = Bench::open(&bridge(&format!(
        "kind = 'serial'\ndevice = {:?}\nframing = 'lines'\ntimeout = '100s'\ndecimals = 2
        input = [{{ signal = 'S/a/X', column = 0 }}, {{ signal = 'S/a/Y', column = 1 }}]
        [[bridge.message]]\nprefix = 'T'\ninput = [{{ signal = 'S/a/T', column = 0 }}]
        output = [{{ signal = 'S/a/U', column = 0, safe = -0.001 }}, {{ signal = 'S/a/V', column = 1, max = 10.126, safe = 10.126 }}]",
        cable.end("host")
    )));
    device.say(b"\n");
    for (line, y) in [("1,2\r\n", 2.0), ("1\t-3.50\n", -3.5), ("1, 4,\r", 4.0), ("1 5e1\n", 50.0)] {
        device.say(line.as_bytes());
        bench.until(|bench| [bench.input(0), bench.input(1)] == [Some(1.0), Some(y)]);
    }
    device.say(b"Ready!\r\n1,,2\n1,nan\n1,ovf\n1\n1,23,4\n\xFF,1\nT,21.5\n");
    bench.until(|bench| bench.status().counts.received == 5);
    assert_eq!(
        (bench.input(1), bench.input(2), bench.status().counts.bad),
        (Some(50.0), Some(21.5), 7)
    );
    bench.until(|_| device.last_heard(b"T,0,10.12\n"));
}

#[test]
fn safe_values_get_through_while_another_process_holds_the_port() {
    let Some(cable) = Cable::new() else { return };
    let mut device = Device::on(&cable);
    let bridge = mirrored(&cable, "lines", "100s");
    let _held = BuiltIn.open(&bridge).unwrap();
    send_safe(&bridge, &mut BuiltIn, None).unwrap();
    eventually(|| device.last_heard(b"192\n192\n192\n"));
}

#[test]
fn a_second_bridge_is_refused_by_the_name_of_the_port() {
    let terminal = PseudoTerminal::new();
    let directory = tempfile::tempdir().unwrap();
    let alias = directory.path().join("alias");
    std::os::unix::fs::symlink(&terminal.path, &alias).unwrap();
    let kinds = [
        "kind = 'serial'\nframing = 'lines'\ninput = [{ signal = 'S/a/X', column = 0 }]",
        "kind = 'modbus'\ninput = [{ signal = 'S/a/X', address = 0 }]",
    ];
    for first_kind in kinds {
        let first = bridge(&format!("device = {:?}\nstop_bits = 2\n{first_kind}", terminal.path));
        let _first_driver = BuiltIn.open(&first).unwrap();
        let read_settings =
            || nix::sys::termios::tcgetattr(&terminal.device).unwrap().control_flags;
        let settings = read_settings();
        for second_kind in kinds {
            let second = bridge(&format!("device = {alias:?}\n{second_kind}"));
            let error = BuiltIn.open(&second).err().unwrap().to_string();
            assert!(error.contains(&format!("{alias:?}: another bridge is using")), "{error}");
        }
        assert_eq!(read_settings(), settings);
        BuiltIn.open_to_send(&first).unwrap();
    }
}
