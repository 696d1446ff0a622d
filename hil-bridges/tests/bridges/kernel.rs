//! CAN and joysticks, which need a kernel with vcan and uinput: `tests/in-vm` runs these.

use crate::support::{Bench, bridge, limited, output};
use evdev::uinput::VirtualDevice;
use evdev::{
    AbsInfo, AbsoluteAxisCode, AttributeSet, EventType, InputEvent, KeyCode, UinputAbsSetup,
};
use pacer_hil_bridges::safety::Fault;

fn run(line: &str) -> String {
    output(limited("sh").args(["-c", line]))
}

fn plug_bus() {
    run("ip link add pacer0 type vcan && ip link set pacer0 up");
}

/// Whether candump next sees this frame with its id.
fn bus_has(frame: &str) -> bool {
    let id = frame.split('#').next().unwrap();
    run(&format!("candump -L -n 1 -T 3000 pacer0,{id}:7FF")).trim_end().ends_with(frame)
}

#[test]
#[ignore = "needs vcan and can-utils; run tests/in-vm"]
fn can_utils_exchange_frames_through_floods_silence_and_unplugging() {
    plug_bus();
    let keys = "kind = 'can'\ninterface = 'pacer0'\ntimeout = '100s'\nstep = '20ms'";
    let mut bench = Bench::open(&bridge(&format!(
        "{keys}\ndbc = 'bench.dbc'\noutput = [{{ signal = 'S/a/T', field = 'Torque', safe = 0 }}]
        [[bridge.message]]\ntimeout = '5s'\ninput = [{{ signal = 'S/a/V', field = 'Volts' }}]"
    )));
    let (safe, live) = ("100#00000500", "100#28000500");
    assert!(bus_has(safe));
    run(
        "for f in 200#002C0100 200#01FFFF00 201#00010100 00000200#00010100 200#R 200#00; do cansend pacer0 $f; done",
    );
    bench.until(|bench| bench.status().counts.bad == 1);
    assert_eq!(bench.status().counts.received, 1);
    run("cangen pacer0 -g 0 -i -n 5000 -I 200 -L 4 -D 00010000; cansend pacer0 200#002C0100");
    bench.armed_until(&[10.0], |bench| {
        run("cansend pacer0 200#002C0100");
        bench.input(0) == Some(150.0) && bus_has(live)
    });
    bench.until(|bench| bench.fault() == Some(Fault::SilentDevice(0)));
    assert!(bus_has(safe));

    let bus_off = ("cansend pacer0 20000040#0000000000000000", "true");
    let down = ("ip link set pacer0 down", "ip link set pacer0 up");
    let gone = ("ip link del pacer0", "ip link add pacer0 type vcan && ip link set pacer0 up");
    for (cut, mend) in [bus_off, down, gone] {
        bench.until(|bench| {
            run("cansend pacer0 200#002C0100").is_empty() && bench.input(0).is_some()
        });
        bench.armed_until(&[10.0], |_| {
            run("cansend pacer0 200#002C0100").is_empty() && bus_has(live)
        });
        run(cut);
        bench.until(|bench| bench.fault() == Some(Fault::LinkDown));
        run(mend);
        bench.until(|bench| bench.status().link_error.is_none());
        assert!(bus_has(safe));
    }
    drop(bench);

    let mut bench = Bench::open(&bridge(&format!(
        "{keys}\nfd = true\n[[bridge.message]]\nid = 0x12345\ninput = [{{ signal = 'S/a/X', at = 11, type = 'u8' }}]
        [[bridge.message]]\nid = 0x300\noutput = [{{ signal = 'S/a/Y', at = 9, type = 'u8', safe = 7 }}]"
    )));
    run("cansend pacer0 00012345##000000000000000000000002A");
    bench.until(|bench| bench.input(0) == Some(42.0));
    let dump = run("candump -L -n 1 -T 3000 pacer0,300:7FF");
    // Between the two parts is a digit of flags, which differs between kernels.
    assert!(dump.contains("300##") && dump.ends_with("000000000000000000070000\n"), "{dump}");
    drop(bench);
    run("ip link del pacer0");
}

fn plug_joystick() -> VirtualDevice {
    let axis = UinputAbsSetup::new(AbsoluteAxisCode::ABS_X, AbsInfo::new(500, 0, 1000, 0, 0, 0));
    let buttons: AttributeSet<_> = [KeyCode::BTN_TRIGGER].into_iter().collect();
    let builder = VirtualDevice::builder().unwrap().name("stick");
    builder.with_absolute_axis(&axis).unwrap().with_keys(&buttons).unwrap().build().unwrap()
}

#[test]
#[ignore = "needs uinput; run tests/in-vm"]
fn a_joystick_is_found_read_at_rest_and_found_again() {
    let mut stick = plug_joystick();
    let mut bench = Bench::open(&bridge(
        "kind = 'joystick'\nstep = '20ms'\ntimeout = '500ms'
        input = [{ signal = 'S/a/X', axis = 'ABS_X', dead_zone = 0.5, scale = -1 }, { signal = 'S/a/B', button = 'BTN_TRIGGER' }]",
    ));
    let reads =
        |bench: &mut Bench, values: [f64; 2]| [bench.input(0), bench.input(1)] == values.map(Some);
    let moved = |raw| InputEvent::new(EventType::ABSOLUTE.0, AbsoluteAxisCode::ABS_X.0, raw);
    bench.until(|bench| reads(bench, [0.0, 0.0]));
    for raw in 0..20_000 {
        stick.emit(&[moved(raw % 1000)]).unwrap();
    }
    stick
        .emit(&[moved(875), InputEvent::new(EventType::KEY.0, KeyCode::BTN_TRIGGER.0, 1)])
        .unwrap();
    bench.until(|bench| reads(bench, [-0.5, 1.0]));
    std::thread::sleep(std::time::Duration::from_secs(1));
    bench.until(|bench| reads(bench, [-0.5, 1.0]));
    drop(stick);
    bench.until(|bench| bench.status().link_error.is_some() && bench.input(0).is_none());
    let _stick = plug_joystick();
    bench.until(|bench| reads(bench, [0.0, 0.0]));
}
