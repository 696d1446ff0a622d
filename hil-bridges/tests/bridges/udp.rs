use crate::support::{Bench, bridge, datagrams, eventually, udp_device};
use pacer_hil_bridges::driver::{BuiltIn, Open};
use pacer_hil_bridges::safety::{Arming, Command, Fault};
use pacer_hil_bridges::{Bridge, Port, now, send_safe};
use std::net::UdpSocket;

const SAFE: u8 = 9;

fn rig(keys: &str) -> (UdpSocket, Bridge) {
    let (device, addresses) = udp_device();
    let output = format!("output = [{{ signal = 'S/a/Y', at = 0, type = 'u8', safe = {SAFE} }}]");
    (device, bridge(&format!("kind = 'udp'\n{addresses}{output}\n{keys}")))
}

fn got(device: &UdpSocket, value: u8) -> bool {
    datagrams(device).last().is_some_and(|frame| frame[0] == value)
}

#[test]
fn bad_datagrams_are_counted_and_a_flood_leaves_the_newest_value() {
    let (device, bridge) = rig("timeout = '100s'\n[[bridge.message]]\nlength = 4\ninput = [
        { signal = 'S/a/X', at = 0, type = 'u16' }, { at = 2, type = 'u8', counter = true }, { at = 3, checksum = 'xor8' }]");
    let mut bench = Bench::open(&bridge);
    let frame = |value: u8, count: u8| vec![value, 0, count, value ^ count];
    let (split, merged) = (frame(2, 2)[..3].to_vec(), [frame(3, 3), frame(4, 4)].concat());
    for datagram in
        [frame(1, 254), frame(7, 1), split, merged, vec![], vec![5, 0, 5, 1], frame(6, 1)]
    {
        device.send(&datagram).unwrap();
    }
    bench.until(|bench| bench.status().counts.bad == 5);
    assert_eq!((bench.input(0), bench.status().counts.missed), (Some(7.0), 2));
    for count in 0..20_000 {
        device.send(&frame(8, count as u8)).unwrap();
    }
    bench.until(|bench| device.send(&frame(42, 100)).is_ok() && bench.input(0) == Some(42.0));
}

#[test]
fn outputs_go_safe_by_themselves_when_frames_stop_even_in_a_flood() {
    let (device, bridge) =
        rig("timeout = '2s'\ninput = [{ signal = 'S/a/X', at = 0, type = 'u16' }]");
    let mut bench = Bench::open(&bridge);
    eventually(|| got(&device, SAFE));
    bench.armed_until(&[50.0], |_| device.send(&[1, 0]).is_ok() && got(&device, 50));
    eventually(|| (0..500).all(|_| device.send(&[1]).is_ok()) && got(&device, SAFE));
    eventually(|| bench.fault().is_some());
}

#[test]
fn a_silent_device_is_stale_and_does_not_start_when_it_returns() {
    let (device, bridge) = rig(
        "timeout = '100s'\n[[bridge.message]]\ntimeout = '2s'\ninput = [{ signal = 'S/a/X', at = 0, type = 'u8' }]",
    );
    let mut bench = Bench::open(&bridge);
    bench.armed_until(&[50.0], |bench| {
        device.send(&[1]).is_ok() && got(&device, 50) && bench.input(0).is_some()
    });
    bench.until(|bench| bench.input(0).is_none() && got(&device, SAFE) && bench.fault().is_some());
    let sent = bench.status().counts.sent;
    bench.until(|bench| {
        device.send(&[1]).is_ok()
            && bench.input(0).is_some()
            && bench.status().counts.sent > sent + 10
    });
    assert!(datagrams(&device).iter().all(|frame| *frame == [SAFE]));
    assert_eq!(bench.fault(), Some(Fault::SilentDevice(0)));
}

#[test]
fn an_interlock_must_be_heard_closed_and_one_open_frame_disarms() {
    let (device, bridge) = rig(
        "timeout = '100s'\ninput = [{ signal = 'S/a/Door', at = 0, type = 'bool', interlock = 1 }]",
    );
    let mut bench = Bench::open(&bridge);
    bench.armed_until(&[50.0], |bench| bench.status().counts.sent > 10);
    assert!(datagrams(&device).iter().all(|frame| *frame == [SAFE]));
    device.send(&[1]).unwrap();
    bench.armed_until(&[50.0], |_| got(&device, 50));
    for door in [0, 1] {
        device.send(&[door]).unwrap();
    }
    bench.until(|bench| {
        got(&device, SAFE) && bench.status().counts.received == 3 && bench.fault().is_some()
    });
    assert_eq!(bench.fault(), Some(Fault::Interlock(0)));
    assert_eq!(bench.status().counts.interlock_open, 1);
}

#[test]
fn messages_are_told_apart_by_their_id() {
    let message = |id| {
        format!(
            "[[bridge.message]]\nid = {id}\ninput = [{{ signal = 'S/a/X{id}', at = 2, type = 'u8' }}]\n"
        )
    };
    let (device, bridge) = rig(&format!(
        "timeout = '100s'\nid_type = 'u16'\nbyte_order = 'big'\n{}{}",
        message(1),
        message(256)
    ));
    let mut bench = Bench::open(&bridge);
    for frame in [[1, 0, 20], [0, 1, 10], [0, 2, 30]] {
        device.send(&frame).unwrap();
    }
    bench.until(|bench| bench.status().counts.bad == 1);
    assert_eq!([bench.input(0), bench.input(1)], [Some(10.0), Some(20.0)]);
}

#[test]
fn closing_ramps_down_to_the_safe_value() {
    let (device, addresses) = udp_device();
    let output = "output = [{ signal = 'S/a/Y', at = 0, type = 'u8', safe = 0, ramp = 500 }]";
    let mut bench =
        Bench::open(&bridge(&format!("kind = 'udp'\ntimeout = '100s'\n{addresses}{output}")));
    bench.armed_until(&[50.0], |_| got(&device, 50));
    bench.port.close().unwrap();
    let values: Vec<_> = datagrams(&device).concat();
    assert!(values.is_sorted_by(|a, b| a >= b) && values.len() >= 10, "{values:?}");
    assert_eq!(values.last(), Some(&0));
}

#[test]
fn safe_values_can_be_sent_whether_or_not_the_port_is_still_held() {
    let (device, bridge) = rig("");
    send_safe(&bridge, &mut BuiltIn, None).unwrap();
    assert_eq!(datagrams(&device), [[SAFE]; 3]);

    // The device is connected to the port, so it hears no other.
    let _held = BuiltIn.open(&bridge).unwrap();
    assert!(Port::open(&bridge).is_err());
    send_safe(&bridge, &mut BuiltIn, None).unwrap();
    assert_eq!(datagrams(&device), [[SAFE]; 3]);

    let device = UdpSocket::bind("127.0.0.1:0").unwrap();
    let stopped = UdpSocket::bind("127.0.0.1:0").unwrap();
    device.set_nonblocking(true).unwrap();
    let [listen, send_to] =
        [&stopped, &device].map(|socket| Some(socket.local_addr().unwrap().to_string()));
    let bridge = Bridge {
        link: pacer_hil_bridges::driver::Link::Udp { listen, send_to, senders: Default::default() },
        ..bridge
    };
    assert!(Port::open(&bridge).err().unwrap().to_string().contains("cannot listen on 127.0.0.1"));
    send_safe(&bridge, &mut BuiltIn, None).unwrap();
    assert_eq!(datagrams(&device), [[SAFE]; 3]);
}

#[test]
fn frames_that_catch_up_are_not_sent_in_a_burst() {
    let (device, bridge) = rig("step = '1000s'");
    let mut bench = Bench::open(&bridge);
    eventually(|| got(&device, SAFE));
    bench.port.control().send(Command::Arm);
    eventually(|| bench.status().arming == Arming::Armed);
    bench.demands = vec![50.0];
    bench.until(|_| got(&device, 50));
    for _ in 0..100 {
        bench.frame();
        std::thread::yield_now();
    }
    bench.port.control().send(Command::Disarm);
    eventually(|| bench.status().arming == Arming::Disarmed);
    assert_eq!(bench.status().counts.sent, 3);
}

#[test]
fn a_frame_waits_for_input_when_told_to() {
    let (device, bridge) =
        rig("step = '200s'\nwait = '100s'\ninput = [{ signal = 'S/a/X', at = 0, type = 'u8' }]");
    let mut port = Port::open(&bridge).unwrap();
    let sender = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        device.send(&[3]).map(|_| device)
    });
    assert_eq!(port.sample().fresh(0, now()).unwrap().value.to_f64(), 3.0);
    let _device = sender.join().unwrap();
    port.close().unwrap();
}

#[test]
fn a_device_that_is_first_heard_after_its_timeout_needs_arming_again() {
    let (device, bridge) =
        rig("timeout = '2s'\ninput = [{ signal = 'S/a/X', at = 0, type = 'u8' }]");
    let mut bench = Bench::open(&bridge);
    bench.demands = vec![50.0];
    bench.port.control().send(Command::Arm);
    bench.until(|bench| bench.fault() == Some(Fault::SilentDevice(0)));
    bench.until(|bench| device.send(&[1]).is_ok() && bench.status().counts.received > 10);
    assert!(datagrams(&device).iter().all(|frame| *frame == [SAFE]));
    bench.armed_until(&[50.0], |_| device.send(&[1]).is_ok() && got(&device, 50));
}

#[test]
fn a_reordered_datagram_is_not_published_and_a_restarted_device_is() {
    let (device, bridge) = rig("timeout = '100s'\ninput = [
        { at = 0, type = 'u32', counter = true }, { signal = 'S/a/X', at = 4, type = 'u8', max = 100 }]");
    let mut bench = Bench::open(&bridge);
    let send = |count: u8, value: u8| device.send(&[count, 0, 0, 0, value]).unwrap();
    for count in [11, 12, 14, 13] {
        send(count, count);
    }
    bench.until(|bench| bench.status().counts.bad == 1);
    assert_eq!(bench.input(0), Some(14.0));
    for (count, value) in [(15, 15), (0, 50), (1, 51), (2, 52), (3, 200)] {
        send(count, value);
    }
    bench.until(|bench| bench.input(0) == Some(100.0) && bench.status().counts.saturated == 1);
    assert_eq!(bench.status().counts.missed, 1);
}
