//! `pacer set` on the signals of a rig with a bridge.

use super::device::*;

#[test]
fn set_recommends_force_for_a_signal_that_feeds_an_output() {
    let device = Device::new();
    let rig = rig("", &device.drive(""));
    let run = live(&rig, &device);
    let set = ["set", "test", "Servo/left", r#"{"Command": 0.5}"#, "--acquire"];
    for arguments in [&set[..4], &set] {
        let outcome = rig.pacer(arguments).exits(1).says("pacer ctl test force Servo/left/Command");
        assert!(!outcome.stderr.contains("--acquire"), "{}", outcome.stderr);
    }
    // No bridge reads this attribute, so its owner may release it.
    let set_target = ["set", "test", "Servo/left", r#"{"Target": 0.5}"#];
    rig.pacer(&set_target).exits(1).says("--acquire");
    rig.pacer(&[&set_target[..], &["--acquire", "--timeout", "60s"]].concat()).exits(0);
    device.keeps(LIVE);
    assert!(!device.state().commands.contains(&0.5));
    assert_eq!(stop(&rig, run).exits(0).json()["bridges"][0]["trips"], 0);
}
