use crate::pacer;
use serde_json::Value;

#[test]
fn every_wake_up_is_counted_and_every_finding_has_a_remedy() {
    let output = pacer(&["doctor", "--for", "20ms", "--json"]);
    assert!(output.status.success());
    let diagnosis: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(diagnosis["samples"], 20);
    let findings = diagnosis["findings"].as_array().unwrap();
    assert!(findings.iter().any(|finding| finding["check"] == "/dev/shm"));
    for finding in findings {
        assert_eq!(finding["level"] == "ok", finding["remedy"].is_null(), "{finding}");
    }
}

#[test]
fn a_step_that_no_host_holds_fails_the_check() {
    assert_eq!(pacer(&["doctor", "--for", "5ms", "--step", "1ns"]).status.code(), Some(1));
}
