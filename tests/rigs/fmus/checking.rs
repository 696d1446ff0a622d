//! An FMU's step against that of its solver.

use super::{create_rig, format_fmu, write_fmu};
use crate::harness::Outcome;

fn check_step(step: &str, attributes: &str, elements: &str) -> Outcome {
    let rig = create_rig(&format!("step = '10ms'{}", format_fmu("a", 3, step)));
    write_fmu(&rig, 3, attributes, elements);
    rig.pacer(&["check", "rig.toml"])
}

#[test]
fn fixed_internal_step_that_does_not_divide_the_step_is_refused_with_a_step_that_works() {
    for (internal_step_s, suggestion) in
        [("0.003", "9ms"), ("0.1", "100ms"), ("0.004000000189989805", "8ms")]
    {
        let attributes = format!("fixedInternalStepSize='{internal_step_s}'");
        let remedy = format!("step = \"{suggestion}\"");
        check_step("", &attributes, "")
            .exits(2)
            .says("does not divide its step, 10ms")
            .says(&remedy);
        check_step(&remedy, &attributes, "").exits(0);
    }
}

#[test]
fn fixed_internal_step_that_divides_the_step_is_accepted() {
    for (step, internal_step_s) in [("10ms", "1e-3"), ("10ms", "0"), ("60Hz", "0.008333333333")] {
        let attributes = format!("fixedInternalStepSize='{internal_step_s}'");
        assert_eq!(check_step(&format!("step = '{step}'"), &attributes, "").exits(0).stderr, "");
    }
}

#[test]
fn default_step_matters_only_if_the_fmu_cannot_vary_its_step() {
    let experiment = "<DefaultExperiment stepSize='0.02'/>";
    check_step("", "", experiment).exits(0).says("step = \"20ms\"");
    let attributes = "canHandleVariableCommunicationStepSize='true'";
    assert_eq!(check_step("", attributes, experiment).exits(0).stderr, "");
}
