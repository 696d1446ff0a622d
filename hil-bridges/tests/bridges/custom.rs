//! A driver of the user's own, which also shows what the runtime asks of any driver.

use crate::support::{Bench, eventually, unopened};
use assert_no_alloc::assert_no_alloc;
use pacer_hil_bridges::driver::{Driver, Open, Sink};
use pacer_hil_bridges::safety::{Arming, Command, Demand, Fault, Health, Safety};
use pacer_hil_bridges::{Bridge, Nanos, Observer, Origin, Port, Probe, now};
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Default)]
struct State {
    sent: Vec<u8>,
    busy: bool,
    unplugged: bool,
    refusals: usize,
    delays: Vec<(usize, Nanos)>,
}

#[derive(Clone, Default)]
struct Mock(Arc<Mutex<State>>);

impl Mock {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn plugged(&self) -> io::Result<()> {
        if self.state().unplugged { Err(io::Error::other("unplugged")) } else { Ok(()) }
    }

    fn live(timeout: &str) -> (Self, Bench) {
        let mut bridge = unopened(&format!(
            "timeout = '{timeout}'\noutput = [{{ signal = 'S/a/Y', at = 0, type = 'u8', safe = 0 }}]"
        ));
        bridge.probes.push(Probe { path: 0, output: 0 });
        let mock = Self::default();
        let mut bench = Bench {
            port: Port::open_with(&bridge, mock.clone(), mock.clone()).unwrap(),
            demands: vec![],
        };
        bench.armed_until(&[5.0], |_| mock.state().sent.last() == Some(&5));
        (mock, bench)
    }
}

impl Open for Mock {
    fn open(&mut self, _: &Bridge) -> io::Result<Box<dyn Driver>> {
        self.plugged()?;
        Ok(Box::new(self.clone()))
    }
}

impl Driver for Mock {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn receive(&mut self, _: Nanos, _: &mut dyn Sink) -> io::Result<()> {
        Ok(())
    }

    fn send(&mut self, _: u32, frame: &[u8]) -> io::Result<bool> {
        self.plugged()?;
        self.state().sent.extend(frame);
        Ok(true)
    }

    fn is_drained(&mut self) -> io::Result<bool> {
        let mut state = self.state();
        state.refusals += usize::from(state.busy);
        Ok(!state.busy)
    }
}

impl Observer for Mock {
    fn delay(&mut self, probe: usize, delay: Nanos) {
        self.state().delays.push((probe, delay));
    }
}

#[test]
fn no_old_command_waits_behind_a_busy_device() {
    let (mock, mut bench) = Mock::live("100s");
    mock.state().busy = true;
    bench.until(|_| mock.state().refusals > 20);
    mock.state().sent.clear();
    bench.port.control().send(Command::Disarm);
    bench.until(|bench| bench.status().arming == Arming::Disarmed);
    mock.state().busy = false;
    bench.until(|_| !mock.state().sent.is_empty());
    assert_eq!(mock.state().sent[0], 0);
}

#[test]
fn a_source_fault_that_the_next_value_overwrites_still_trips() {
    for expected_fault in [Fault::NotANumber(0), Fault::StaleSource(0)] {
        let (mock, mut bench) = Mock::live("100s");
        match expected_fault {
            Fault::NotANumber(_) => bench.port.set(0, f64::NAN, now()),
            _ => bench.port.clear(0),
        }
        bench.until(|bench| bench.fault().is_some() && mock.state().sent.last() == Some(&0));
        assert_eq!((bench.fault(), bench.status().counts.trips), (Some(expected_fault), 1));
        bench.armed_until(&[6.0], |_| mock.state().sent.last() == Some(&6));
    }
}

#[test]
fn a_device_that_takes_nothing_counts_as_unplugged() {
    let (mock, mut bench) = Mock::live("2s");
    mock.state().busy = true;
    bench.until(|bench| bench.status().counts.link_losses > 0 && bench.fault().is_some());
    assert!(bench.port.close().is_err());
}

#[test]
fn arming_an_unplugged_device_does_not_start_it_later() {
    let (mock, mut bench) = Mock::live("100s");
    mock.state().unplugged = true;
    bench.until(|bench| bench.status().link_error.as_deref() == Some("unplugged"));
    bench.port.control().send(Command::Arm);
    *mock.state() = State::default();
    bench.until(|_| mock.state().sent.len() > 10);
    assert!(mock.state().sent.iter().all(|value| *value == 0));
    assert_eq!((bench.fault(), bench.status().link_error), (Some(Fault::LinkDown), None));
}

#[test]
fn each_origin_has_its_delay_reported_once() {
    let (mock, mut bench) = Mock::live("100s");
    let origin = now();
    bench.port.set_origin(0, Origin { received_at: origin, frozen_ns: 0 });
    bench.until(|_| !mock.state().delays.is_empty());
    let (elapsed, sent) = (now() - origin, mock.state().sent.len());
    eventually(|| mock.state().sent.len() > sent + 3);
    assert!(matches!(mock.state().delays[..], [(0, delay)] if 0 < delay && delay <= elapsed));
}

#[test]
fn a_frame_allocates_nothing() {
    let (_, mut bench) = Mock::live("100s");
    let bridge = unopened("input = [{ signal = 'S/a/X', at = 0, type = 'u8' }]
        output = [{ signal = 'S/a/Y', at = 0, type = 'u8', safe = 0 }, { at = 1, checksum = 'crc32' }]");
    let (mut safety, mut buffer, mut values) = (Safety::new(&bridge), [0; 8], [Default::default()]);
    assert_no_alloc(|| {
        bench.port.sample();
        bench.frame();
        safety.command(Command::Arm, 1);
        safety.update(2, &[Demand { value: 3.0.into(), at: 2 }], 2, Health::Good);
        let frame = bridge.outgoing[0].layout.pack(safety.values(), 0, &mut buffer).unwrap();
        bridge.incoming[0].layout.unpack(frame, &mut values).unwrap();
    });
    assert_eq!(values[0].to_f64(), 3.0);
}
