use crate::support::{Bench, Cable, Process, bridge, eventually, hex, python};
use pacer_hil_bridges::driver::BuiltIn;
use pacer_hil_bridges::layout::Reject;
use pacer_hil_bridges::safety::Fault;
use pacer_hil_bridges::{Bridge, send_safe};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

/// Reads back what it writes, with the register between two writes, and the device's own values.
fn rig(link: &str) -> Bridge {
    bridge(&format!(
        "kind = 'modbus'\n{link}\ntimeout = '2s'\noutput = [
            {{ signal = 'S/a/A', address = 10, type = 'f32', safe = -1 }},
            {{ signal = 'S/a/B', address = 13, safe = 2 }},
            {{ signal = 'S/a/C', table = 'coil', address = 3, safe = 0 }},
            {{ signal = 'S/a/D', table = 'coil', address = 4, safe = 1 }},
            {{ signal = 'S/a/E', table = 'coil', address = 9, safe = 0 }},
        ]\ninput = [
            {{ signal = 'S/b/A', address = 10, type = 'f32' }},
            {{ signal = 'S/b/Between', address = 12 }},
            {{ signal = 'S/b/B', address = 13 }},
            {{ signal = 'S/b/F', table = 'input', address = 0, type = 'f32' }},
            {{ signal = 'S/b/G', table = 'input', address = 2, type = 'i16', scale = 0.5 }},
            {{ signal = 'S/b/C', table = 'coil', address = 3 }},
            {{ signal = 'S/b/D', table = 'coil', address = 4 }},
            {{ signal = 'S/b/E', table = 'coil', address = 9 }},
            {{ signal = 'S/b/H', table = 'discrete', address = 1 }},
        ]"
    ))
}

const SAFE: [f64; 9] = [-1.0, 77.0, 2.0, 2.5, -3.0, 0.0, 1.0, 0.0, 1.0];
const LIVE: [f64; 9] = [0.25, 77.0, 600.0, 2.5, -3.0, 1.0, 0.0, 1.0, 1.0];

fn reads(bench: &mut Bench, values: [f64; 9]) -> bool {
    std::array::from_fn(|index| bench.input(index)) == values.map(Some)
}

fn go_live(bench: &mut Bench) {
    bench.until(|bench| reads(bench, SAFE));
    bench.armed_until(&[0.25, 600.0, 1.0, 0.0, 1.0], |bench| reads(bench, LIVE));
}

/// Starts pymodbus, and returns the address that it serves.
fn serve(command: &mut Command) -> (Process, String) {
    let mut server = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let address = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, address)
}

#[test]
fn pymodbus_over_tcp_is_written_read_and_missed() {
    let Some(mut command) = python("modbus_device.py") else { return };
    let (server, address) = serve(command.arg("tcp"));
    let link = format!("connect = '{address}'");
    let mut bench = Bench::open(&rig(&link));
    go_live(&mut bench);
    bench.port.close().unwrap();
    let mut observer = Bench::open(&Bridge { outputs: vec![], outgoing: vec![], ..rig(&link) });
    observer.until(|bench| reads(bench, SAFE));
    send_safe(
        &bridge(&format!(
            "kind = 'modbus'\n{link}\noutput = [{{ signal = 'S/a/B', address = 13, safe = 31 }}]"
        )),
        &mut BuiltIn,
        None,
    )
    .unwrap();
    observer.until(|bench| bench.input(2) == Some(31.0));

    let absent = "output = [{ signal = 'S/a/B', address = 5000, safe = 0 }]";
    let mut refused =
        Bench::open(&bridge(&format!("kind = 'modbus'\ntimeout = '2s'\n{link}\n{absent}")));
    refused.until(|bench| {
        bench.port.control().send(pacer_hil_bridges::safety::Command::Arm);
        bench.fault() == Some(Fault::Unacknowledged)
            && bench.status().last_reject == Some(Reject::Exception(2))
    });
    assert!(refused.port.close().is_err());

    drop(server);
    observer.until(|bench| bench.status().link_error.is_some() && bench.input(0).is_none());
}

#[test]
fn pymodbus_over_rtu_is_safe_after_a_replug() {
    let (Some(mut command), Some(mut cable)) = (python("modbus_device.py"), Cable::new()) else {
        return;
    };
    command.arg("rtu").arg(cable.end("device"));
    let server = serve(&mut command);
    let mut bench = Bench::open(&rig(&format!("device = {:?}", cable.end("host"))));
    go_live(&mut bench);
    drop(server);
    bench.until(|bench| bench.fault().is_some() && bench.input(0).is_none());
    cable.unplug();
    bench.until(|bench| bench.status().link_error.is_some());
    cable.plug();
    let _server = serve(&mut command);
    bench.until(|bench| reads(bench, SAFE));
    assert!(bench.fault().is_some());
}

const ONE_INPUT: &str = "kind = 'modbus'\ninput = [{ signal = 'S/a/X', address = 0 }]";

#[test]
fn tcp_answers_may_be_split_and_a_corrupt_or_missing_one_reconnects() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let link = format!("connect = '{}'\ntimeout = '2s'", listener.local_addr().unwrap());
    let mut bench = Bench::open(&bridge(&format!("{ONE_INPUT}\n{link}")));
    for (value, then) in [(1, vec![0xFF; 5000]), (2, vec![]), (3, vec![0xFF; 9])] {
        let (mut stream, _) = listener.accept().unwrap();
        stream.set_nodelay(true).unwrap();
        let mut request = [0; 12];
        stream.read_exact(&mut request).unwrap();
        assert_eq!(request[2..], hex("00000006010300000001"));
        for byte in [&request[..2], &hex("0000000501030200"), &[value]].concat() {
            stream.write_all(&[byte]).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        eventually(|| bench.input(0) == Some(value.into()));
        stream.read_exact(&mut request).unwrap();
        stream.write_all(&then).unwrap();
        eventually(|| bench.status().counts.link_losses == u64::from(value));
    }
    assert_eq!((bench.status().counts.received, bench.status().counts.bad), (3, 3));
}

#[test]
fn rtu_is_back_in_step_after_corrupt_merged_and_flooding_answers() {
    use std::os::unix::fs::OpenOptionsExt;
    let Some(cable) = Cable::new() else { return };
    let mut options = std::fs::File::options();
    let mut port = options
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(cable.end("device"))
        .unwrap();
    let mut bench = Bench::open(&bridge(&format!(
        "{ONE_INPUT}\ntimeout = '100s'\ndevice = {:?}",
        cable.end("host")
    )));
    let (one, two) = (hex("01030200017984"), hex("01030200023985"));
    for answer in [hex("01030200097984"), one.repeat(2), vec![0x55; 3000]] {
        let mut request = [0; 8];
        port.read_exact(&mut request).unwrap();
        assert_eq!(request[..], hex("010300000001840a"));
        assert_ne!(bench.input(0), Some(9.0));
        port.write_all(&answer).unwrap();
    }
    let device = std::thread::spawn(move || {
        while port.read_exact(&mut [0; 8]).is_ok()
            && two.chunks(3).all(|piece| port.write_all(piece).is_ok())
        {}
    });
    bench.until(|bench| bench.input(0) == Some(2.0));
    assert!(bench.status().counts.bad >= 2 && bench.status().counts.link_losses == 0);
    drop((bench, cable));
    device.join().unwrap();
}
