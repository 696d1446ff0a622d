//! Outputs on one bridge, and the input devices on others that they depend on.

use super::device::*;

/// The controller does not use this input, so its commands keep coming when it is stale.
const SENSOR_INPUT: &str = "input = [{ signal = 'Servo/other/Angle', at = 0, type = 'f32' }]";
const PATH: &str =
    "[[path]]\nfrom = 'Servo/other/Angle'\nvia = ['controller']\nto = 'Servo/left/Command'";
const STALE_INPUT: &str = "drive: disarmed: the input Servo/other/Angle is stale";

#[test]
fn a_silent_sensor_disarms_the_outputs_of_other_bridges() {
    std::thread::scope(|scope| {
        for (keys, path) in [("", ""), ("depends_on = ['sensor']", ""), ("depends_on = []", PATH)] {
            scope.spawn(move || {
                let (device, sensor) = (Device::new(), Device::new());
                let rig =
                    rig("", &(device.drive(keys) + &sensor.bridge("sensor", SENSOR_INPUT) + path));
                let run = live(&rig, &device);
                device.keeps(LIVE);
                device.assert_safe_after(|| sensor.state().is_silent = true);
                run.wait_for(STALE_INPUT);
                ctl(&rig, &["arm"])
                    .exits(1)
                    .says("drive stays disarmed: the input Servo/other/Angle is stale");
                device.assert_only_safe_after(|| sensor.state().is_silent = false);
                let report = stop(&rig, run).exits(1).json();
                assert_eq!(report["bridges"][0]["trips"], 1, "a refused arm is no trip");
                assert_eq!(report["bridges"][1]["silences"], 1);
            });
        }
    });
}

#[test]
fn depends_on_narrows_the_devices_that_disarm() {
    let (device, sensor) = (Device::new(), Device::new());
    let rig = rig("", &(device.drive("depends_on = []") + &sensor.bridge("sensor", SENSOR_INPUT)));
    let run = live(&rig, &device);
    sensor.state().is_silent = true;
    run.wait_for("sensor: silent");
    device.keeps(LIVE);
    assert_eq!(stop(&rig, run).json()["bridges"][0]["trips"], 0);
}

#[test]
fn an_optional_device_on_a_path_blocks_nothing_until_it_is_heard() {
    let (device, sensor) = (Device::new(), Device::new());
    sensor.state().is_silent = true;
    let sensor_table = sensor.bridge("sensor", &format!("optional = true\n{SENSOR_INPUT}"));
    let rig = rig("", &(device.drive("") + &sensor_table + PATH));
    let run = live(&rig, &device);
    sensor.state().is_silent = false;
    run.wait_for("sensor: up");
    device.keeps(LIVE);
    device.assert_safe_after(|| sensor.state().is_silent = true);
    run.wait_for(STALE_INPUT);
}

#[test]
fn outputs_wait_for_a_required_device_to_be_heard() {
    let (device, sensor) = (Device::new(), Device::new());
    sensor.state().is_silent = true;
    let rig = rig("", &(device.drive("") + &sensor.bridge("sensor", SENSOR_INPUT)));
    let run = rig.start(&[]);
    rig.operator();
    ctl(&rig, &["arm", "--timeout", "2s"]).exits(1);
    device.assert_only_safe_after(|| sensor.state().is_silent = false);
    assert!(!device.state().commands.contains(&LIVE));
    ctl(&rig, &["arm"]).exits(0);
    device.gets(LIVE);
    // Closing the sensor's bridge at the end is no fault.
    stop(&rig, run).exits(0);
}

#[test]
fn a_trip_that_the_operator_forces_does_not_fail_the_run() {
    let (device, sensor) = (Device::new(), Device::new());
    let rig = rig("", &(device.drive("") + &sensor.bridge("sensor", SENSOR_INPUT)));
    let run = live(&rig, &device);
    device.assert_safe_before_timeout(|| {
        _ = ctl(&rig, &["force", "Servo/other/Angle", "nan"]).exits(0)
    });
    run.wait_for("Servo/other/Angle is stale, as it is forced to NaN");
    assert_eq!(stop(&rig, run).exits(0).json()["bridges"][0]["trips"], 1);
}

#[test]
fn depends_on_names_bridges_with_inputs() {
    let sensor_table = Device::new().bridge("sensor", SENSOR_INPUT);
    let misspelled = rig("", &(Device::new().drive("depends_on = ['sensr']") + &sensor_table));
    misspelled.pacer(&["check", "rig.toml"]).exits(2).says("did you mean").says("sensor");
    let without_outputs = rig("", &(sensor_table + "depends_on = []"));
    without_outputs.pacer(&["check", "rig.toml"]).exits(2).says("only for a bridge with outputs");
}
