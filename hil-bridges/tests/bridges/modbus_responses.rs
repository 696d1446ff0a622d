//! Modbus responses that are late, lost, echoed or meant for another request. RTU runs on a virtual clock.

use crate::fixture::{DriverFixture, PseudoTerminal};
use crate::support::{MS, bridge, eventually};
use pacer_hil_bridges::driver::{BuiltIn, Open};
use pacer_hil_bridges::layout::Reject;
use pacer_hil_bridges::{Nanos, send_safe};
use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpListener;

const READS: &str =
    "input = [{ signal = 'S/a/A', address = 10 }, { signal = 'S/a/B', address = 20 }]";
const WRITE: &str = "output = [{ signal = 'S/a/Y', address = 30, safe = 0 }]";
const COIL_WRITE: &str = "output = [{ signal = 'S/a/Y', table = 'coil', address = 30, safe = 0 }]";
const LONG_WRITE: &str = "output = [{ signal = 'S/a/Y', address = 30, type = 'u32', safe = 0 }]";

fn append_crc(content: &[u8]) -> Vec<u8> {
    let crc = crc::Crc::<u16>::new(&crc::CRC_16_MODBUS).checksum(content);
    [content, &crc.to_le_bytes()].concat()
}

/// The unit and PDU from a device in which each register holds its own address.
fn create_response(request: &[u8]) -> Vec<u8> {
    match request[1] {
        1 => vec![request[0], 1, 1, 0],
        3 => vec![request[0], 3, 2, request[2], request[3]],
        _ => request[..6].to_vec(),
    }
}

/// An RTU line with default timeouts and a step of 20 ms, to a device that responds in order.
struct Simulation {
    terminal: PseudoTerminal,
    fixture: DriverFixture,
    has_output: bool,
    has_echo: bool,
    request_count: usize,
    responses: VecDeque<(Nanos, Vec<u8>)>,
}

impl Simulation {
    fn new(keys: &str) -> Self {
        let terminal = PseudoTerminal::new();
        let bridge = bridge(&format!(
            "kind = 'modbus'\nstep = '20ms'\ndevice = {:?}\n{keys}",
            terminal.path
        ));
        Self {
            terminal,
            fixture: DriverFixture::open(&bridge),
            has_output: !bridge.outputs.is_empty(),
            has_echo: false,
            request_count: 0,
            responses: VecDeque::new(),
        }
    }

    /// `respond` takes a request's number and bytes, and gives the delay in ms and the response.
    fn run_for(
        &mut self,
        milliseconds: u64,
        mut respond: impl FnMut(usize, &[u8]) -> Option<(u64, Vec<u8>)>,
    ) {
        for tick in 0..milliseconds {
            self.fixture.sink.now += MS;
            let now = self.fixture.sink.now;
            if self.has_output && tick % 20 == 0 {
                self.fixture.send_values(&[1.0]);
            }
            if let Some((_, response)) = self.responses.pop_front_if(|(due, _)| *due <= now) {
                self.terminal.device.write_all(&response).unwrap();
            }
            self.fixture.poll_driver();
            let request = self.terminal.read_available();
            if request.is_empty() {
                continue;
            }
            if self.has_echo {
                for piece in request.chunks(3) {
                    self.terminal.device.write_all(piece).unwrap();
                    self.fixture.poll_driver();
                }
            }
            self.request_count += 1;
            if let Some((delay, response)) = respond(self.request_count, &request) {
                let start = self.responses.back().map_or(now, |(due, _)| *due);
                self.responses.push_back((start + delay * MS, response));
            }
        }
    }

    /// `select_delay` gives the delay in ms of each valid response, or `None` to lose it.
    fn run_with_delays(
        &mut self,
        milliseconds: u64,
        mut select_delay: impl FnMut(usize) -> Option<u64>,
    ) {
        self.run_for(milliseconds, |number, request| {
            Some((select_delay(number)?, append_crc(&create_response(request))))
        });
    }

    /// Asserts that no value is another register's, and that both inputs are being read.
    #[track_caller]
    fn assert_values_are_right(&self, case: &str) {
        let sink = &self.fixture.sink;
        for (index, address) in [10.0, 20.0].into_iter().enumerate() {
            assert!(sink.collect_values(index).iter().all(|value| *value == address), "{case}");
            assert!(sink.now - sink.readings[index].last().unwrap().0 < 50 * MS, "{case}");
        }
    }
}

#[test]
fn a_late_response_is_never_the_value_of_another_register() {
    for keys in [READS.to_owned(), format!("{READS}\n{WRITE}")] {
        for delay in [49, 51, 60, 99, 110, 160, 420, 1300] {
            for late_numbers in [20..21, 21..22, 22..23, 20..23] {
                let mut simulation = Simulation::new(&keys);
                simulation.run_with_delays(3 * delay + 1500, |number| {
                    Some(if late_numbers.contains(&number) { delay } else { 5 })
                });
                simulation
                    .assert_values_are_right(&format!("{delay} ms, {late_numbers:?}, {keys}"));
            }
        }
    }
}

#[test]
fn random_delays_losses_and_noise_never_reassign_a_response() {
    for seed in 1..=20_u64 {
        let mut state = seed;
        let mut simulation = Simulation::new(READS);
        simulation.has_echo = seed % 2 == 0;
        simulation.run_for(5000, |_, request| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let (choice, delay) = ((state >> 33) % 100, state >> 56);
            let mut response = append_crc(&create_response(request));
            match choice {
                0..2 => return None,
                2..5 => return Some((delay, response)),
                5..7 => response[4] ^= 1,
                7..9 => response.insert(0, 0xFF),
                9..11 => response = append_crc(&[1, 0x83, 6]),
                _ => {}
            }
            Some((1 + delay % 16, response))
        });
        simulation.run_with_delays(2000, |_| Some(5));
        simulation.assert_values_are_right(&format!("seed {seed}"));
    }
}

#[test]
fn one_lost_response_leaves_the_inputs_fresh() {
    for lost_number in [20, 21] {
        let mut simulation = Simulation::new(READS);
        simulation.run_with_delays(1500, |number| (number != lost_number).then_some(5));
        for readings in &simulation.fixture.sink.readings {
            assert!(readings.array_windows().all(|[before, after]| after.0 - before.0 < 100 * MS));
        }
        simulation.fixture.sink.rejects.clear();
        simulation.run_with_delays(200, |_| Some(5));
        simulation.assert_values_are_right("one loss");
        assert_eq!(simulation.fixture.sink.rejects, []);
    }
}

#[test]
fn reading_resumes_after_a_long_outage() {
    let mut simulation = Simulation::new(READS);
    simulation.run_with_delays(20_000, |_| None);
    simulation.run_with_delays(600, |_| Some(5));
    simulation.assert_values_are_right("outage");
}

#[test]
fn an_echo_is_no_acknowledgement() {
    for keys in [WRITE, COIL_WRITE, LONG_WRITE, &format!("{READS}\n{WRITE}")] {
        for has_echo in [true, false] {
            let mut simulation = Simulation { has_echo, ..Simulation::new(keys) };
            simulation.run_with_delays(300, |_| Some(5));
            let sink = &simulation.fixture.sink;
            assert_eq!((&sink.rejects[..], sink.unacknowledged_count), (&[][..], 0), "{keys}");
            assert!(sink.readings.iter().all(|readings| readings.len() > 5));
            simulation.run_with_delays(300, |_| None);
            assert!(simulation.fixture.sink.unacknowledged_count > 0, "{keys}");
        }
        // The adapter has no power at first, and no device is attached.
        for unpowered_milliseconds in [0, 60, 120] {
            let mut simulation = Simulation::new(keys);
            simulation.run_with_delays(unpowered_milliseconds, |_| None);
            simulation.has_echo = true;
            simulation.run_with_delays(300, |_| None);
            simulation.fixture.sink.unacknowledged_count = 0;
            simulation.run_with_delays(300, |_| None);
            assert!(
                simulation.fixture.sink.unacknowledged_count > 0,
                "{keys} {unpowered_milliseconds}"
            );
        }
    }
}

#[test]
fn a_device_that_refuses_or_ignores_reads_is_still_written() {
    for read_response in [None, Some(append_crc(&[1, 0x83, 1]))] {
        let (mut simulation, mut write_count) = (Simulation::new(WRITE), 0);
        simulation.run_for(300, |_, request| {
            write_count += usize::from(request[1] == 6);
            Some((5, if request[1] == 6 { request.to_vec() } else { read_response.clone()? }))
        });
        assert!(write_count >= 10 && simulation.request_count <= write_count + 2);
        assert_eq!(simulation.fixture.sink.rejects, []);
    }
}

#[test]
fn echo_detection_does_not_wait_for_an_absent_unit_before_writing_another() {
    let format_message = |unit| format!("[[bridge.message]]\nunit = {unit}\n{WRITE}\n");
    let mut simulation = Simulation::new(&[1, 2].map(format_message).concat());
    simulation.has_output = false;
    let second_unit_id = 2 << 24 | 30;
    simulation.fixture.driver.send(second_unit_id, &[0, 7]).unwrap();
    simulation.run_for(40, |_, request| {
        (request[0] == 2).then(|| (5, append_crc(&create_response(request))))
    });
    assert_eq!(simulation.request_count, 2);
    assert!(simulation.fixture.driver.is_drained().unwrap());
}

#[test]
fn the_failsafe_writes_every_rtu_block_while_a_stopped_bridge_has_the_port() {
    for has_echo in [false, true] {
        let mut terminal = PseudoTerminal::new();
        let bridge = bridge(&format!(
            "kind = 'modbus'\ntimeout = '60s'\ndevice = {:?}\n{READS}
            output = [
                {{ signal = 'S/a/X', address = 30, safe = 7 }},
                {{ signal = 'S/a/Y', address = 40, safe = 8 }},
                {{ signal = 'S/a/Z', table = 'coil', address = 50, safe = 0 }},
            ]",
            terminal.path
        ));
        let _stopped = BuiltIn.open(&bridge).unwrap();
        let failsafe = std::thread::spawn(move || send_safe(&bridge, &mut BuiltIn, None));
        let mut requests = Vec::new();
        eventually(|| {
            let request = terminal.read_available();
            if !request.is_empty() {
                let echo = if has_echo { &request[..] } else { &[] };
                let response = append_crc(&create_response(&request));
                terminal.device.write_all(&[echo, &response].concat()).unwrap();
                requests.push(request);
            }
            failsafe.is_finished()
        });
        failsafe.join().unwrap().unwrap();
        for write in [[1, 6, 0, 30, 0, 7], [1, 6, 0, 40, 0, 8], [1, 5, 0, 50, 0, 0]] {
            assert!(requests.contains(&append_crc(&write)), "{write:?}, has_echo = {has_echo}");
        }
    }
}

/// The byte of a write response that is changed, and the field that it belongs to.
const CHANGED_BYTES: [(usize, &str); 3] = [(0, "unit"), (3, "address"), (5, "value or count")];

#[test]
fn an_rtu_write_that_is_answered_for_another_is_not_acknowledged() {
    for keys in [WRITE, COIL_WRITE, LONG_WRITE] {
        for (offset, field) in CHANGED_BYTES {
            let mut simulation = Simulation::new(keys);
            simulation.run_for(300, |_, request| {
                let mut response = create_response(request);
                if request[1] > 4 {
                    response[offset] ^= 2;
                }
                Some((5, append_crc(&response)))
            });
            assert!(simulation.fixture.sink.unacknowledged_count > 0, "{keys}: {field}");
            assert!(!simulation.fixture.driver.is_drained().unwrap());
        }
    }
}

/// Answers `count` requests of a Modbus TCP bridge that writes `values`, with `respond`.
fn exchange_over_tcp(
    keys: &str,
    values: &[f64],
    count: usize,
    respond: impl Fn(&[u8]) -> Vec<u8>,
) -> DriverFixture {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let mut fixture =
        DriverFixture::open(&bridge(&format!("kind = 'modbus'\nconnect = '{address}'\n{keys}")));
    let (mut stream, _) = listener.accept().unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    for _ in 0..count {
        fixture.send_values(values);
        fixture.poll_driver();
        let mut prefix = [0; 6];
        stream.read_exact(&mut prefix).unwrap();
        let mut request = vec![0; prefix[5].into()];
        stream.read_exact(&mut request).unwrap();
        prefix[5] = 6;
        stream.write_all(&[&prefix[..], &respond(&request)].concat()).unwrap();
        let response_deadline = fixture.driver.deadline();
        eventually(|| {
            fixture.poll_driver();
            fixture.driver.deadline() != response_deadline
        });
    }
    fixture
}

#[test]
fn a_tcp_write_that_is_answered_for_another_is_not_acknowledged() {
    for keys in [WRITE, COIL_WRITE, LONG_WRITE] {
        for (offset, field) in CHANGED_BYTES {
            let fixture = exchange_over_tcp(keys, &[1.0], 2, |request| {
                let mut response = create_response(request);
                response[offset] ^= 2;
                response
            });
            assert_eq!(fixture.sink.rejects, [Reject::Mismatch(field); 2]);
            assert_eq!(fixture.sink.unacknowledged_count, 1);
        }
    }
}

#[test]
fn a_run_of_120_registers_is_written_in_one_request() {
    let format_field = |address| format!("{{ signal = 'S/a/Y', address = {address}, safe = 0 }},");
    let keys = format!("output = [{}]", (0..120).map(format_field).collect::<String>());
    let mut fixture = exchange_over_tcp(&keys, &[257.0; 120], 1, |request| {
        assert_eq!(request, [&[1, 16, 0, 0, 0, 120, 240][..], &[1; 240]].concat());
        create_response(request)
    });
    assert!(fixture.driver.is_drained().unwrap());
}

#[test]
fn a_late_tcp_response_is_not_the_value_of_the_next_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let mut fixture =
        DriverFixture::open(&bridge(&format!("kind = 'modbus'\nconnect = '{address}'\n{READS}")));
    let (mut stream, _) = listener.accept().unwrap();
    fixture.poll_driver();
    // A gateway passes on the response to a transaction of an earlier connection.
    stream.write_all(&[0, 77, 0, 0, 0, 5, 1, 3, 2, 0, 99]).unwrap();
    eventually(|| fixture.driver.receive(fixture.sink.now, &mut fixture.sink).is_err());
    assert!(fixture.sink.readings.iter().all(Vec::is_empty));
}
