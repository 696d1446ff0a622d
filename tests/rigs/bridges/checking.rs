//! Wrong mappings, and the lengths of paths.

use super::device::*;

#[test]
fn a_wrong_mapping_is_refused_with_its_line_before_any_device_is_opened() {
    let device = Device::new();
    let output = |keys: &str| format!("output = [{{ at = 0, type = 'f32', {keys} }}] # here");
    let path =
        "[[path]]\nfrom = 'Servo/left/Angle'\nto = 'Servo/left/Command'\nvia = ['plant'] # here";
    let second = "{ signal = 'Servo/b/Angle', at = 3, type = 'u8' }";
    for (wrong, cause) in [
        (output("signal = 'Servo/a/Comand', safe = 0"), "did you mean \"Command\""),
        (output("signal = 'Servo/a/Command.X', safe = 0"), "has no fields"),
        (output("signal = 'Servo/a/Command'"), "safe"),
        (output("signal = 'Servo/a/Command', max = 1, safe = 2"), "above the upper limit"),
        (output("signal = 'Servo/a/Command', safe = 0, scael = 2"), "did you mean `scale`"),
        (format!("input = [{}, {second}] # here", ANGLE.replace("left", "a")), "overlap"),
        (format!("input = [{ANGLE}] # here"), "two writers"),
        (format!("input = [{second}]\npriority = 100 # here"), "from 1 to 99"),
        (format!("input = [{second}]\n{path}"), "no federate is named \"plant\""),
    ] {
        let rig = rig("", &(device.drive("") + &Device::new().bridge("wrong", &wrong)));
        let text = std::fs::read_to_string(rig.path("rig.toml")).unwrap();
        let line = 1 + text.lines().position(|line| line.ends_with("# here")).unwrap();
        rig.run(&["--arm"]).exits(2).says(cause).says(&format!("rig.toml:{line}:"));
    }
    assert!(device.state().commands.is_empty());
}

#[test]
fn two_bridges_cannot_send_one_interaction() {
    let table = |name, signal| {
        let input = format!("input = [{{ signal = '{signal}', at = 0, type = 'u8' }}]");
        Device::new().bridge(name, &input)
    };
    let rig =
        rig("", &(table("one", "Press/Key") + &table("two", "HLAinteractionRoot.Press/Force")));
    rig.write("probe.xml", include_str!("../../../federate/tests/signals/servo.xml"));
    rig.pacer(&["check", "rig.toml"]).exits(2).says("two writers");
}

#[test]
fn check_gives_each_path_in_frames_and_stops_on_any_loss() {
    let path = "[[path]]\nfrom = 'Servo/left/Angle'\nvia = ['controller']\nto = 'Servo/left/Command'\n\
                max_delay = '40ms'";
    for (step, frames, warnings) in [("10ms", 3.0, 0), ("40ms", 9.0, 1), ("5ms", 3.0, 0)] {
        let rig = rig(&format!("step = '{step}'"), &(Device::new().drive("") + path));
        let checked = rig.pacer(&["check", "rig.toml", "--json"]).exits(0).json();
        assert_eq!(checked["paths"][0]["frames"], frames, "{step}");
        assert_eq!(checked["warnings"].as_array().unwrap().len(), warnings);
        assert!(checked["federates"].as_array().unwrap().iter().all(|it| it["on_loss"] == "stop"));
    }
}
