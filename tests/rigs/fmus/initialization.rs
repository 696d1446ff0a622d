//! The exchange of values in Initialization Mode, and the outputs in frame 0.

use super::{create_probed_rig, create_rig, format_fmu, parse_trace, run_probe};
use crate::harness::{Rig, eventually, order};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::control::Command;
use pacer_rti::signals::{Output, Value};

/// The values of `signals` in each frame. Every signal must have one from frame 0 on.
fn read_values(rig: &Rig, signals: &[&str]) -> Vec<Vec<f64>> {
    let rows = run_probe(rig, signals, |_| Output::Unchanged).into_iter();
    rows.map(|row| row.into_iter().map(|sample| sample.unwrap().value.to_f64()).collect()).collect()
}

/// Runs `tables` for one frame, and returns the values of `signals` and standard error.
fn read_initial_values(tables: &str, signals: &[&str]) -> (Vec<f64>, String) {
    let rig = create_probed_rig(tables);
    let run = rig.start(&["--for", "100ms"]);
    (read_values(&rig, signals).remove(0), run.finish().exits(0).stderr)
}

#[test]
fn integral_of_another_fmus_constant_output_is_exact() {
    for version in [2, 3] {
        let source = format_fmu("source", version, "parameters.offset = 100\nstep = '500ms'");
        let integrator = format_fmu("integrator", version, "inputs.u = 'Node/source/Y'");
        let rig = create_probed_rig(&(integrator + &source));
        let run = rig.start(&["--for", "1100ms"]);
        let rows = read_values(&rig, &["source/Y", "integrator/Integral", "integrator/InitialU"]);
        let expected =
            Vec::from_iter((0..=10).map(|frame| [100.0, 10.0 * f64::from(frame), 100.0]));
        assert_eq!(rows, expected);
        run.finish().exits(0);
    }
}

#[test]
fn initial_value_passes_a_chain_whichever_fmu_is_slow() {
    for slow_index in 0..3 {
        let format_link = |index: usize, keys: &str| {
            let delay_s = if index == slow_index { 0.3 } else { 0.0 };
            let keys =
                format!("{keys}\nparameters.gain = 2\nparameters.initialization_s = {delay_s}");
            format_fmu(["z", "m", "a"][index], 2 + index as u8 % 2, &keys)
        };
        let tables = format_link(2, "inputs.u = 'Node/m/Y'")
            + &format_link(0, "parameters.u = 1.5")
            + &format_link(1, "inputs.u = 'Node/z/Y'");
        let (values, _) = read_initial_values(&tables, &["z/Y", "m/Y", "a/InitialU", "a/Y"]);
        assert_eq!(values, [3.0, 6.0, 6.0, 12.0]);
    }
}

#[test]
fn initial_value_is_converted_as_its_signal_converts_it() {
    let source =
        "[[fmu]]\nfile = 'fmi2.fmu'\nparameters.offset = 2.75\noutputs.y = 'Node/source/Signed'";
    let tables = format_fmu("sink", 2, "inputs.u = 'Node/source/Signed'") + source;
    assert_eq!(read_initial_values(&tables, &["source/Signed", "sink/InitialU"]).0, [3.0, 3.0]);
}

/// `a = gain * b + 1` and `b = a`, fed by `source` and read by `sink`.
fn format_loop(gain: f64, keys_of_b: &str) -> String {
    let inputs = "inputs = { u = 'Node/b/Y', v = 'Node/source/Y' }";
    format_fmu("a", 2, &format!("{inputs}\nparameters = {{ gain = {gain:?}, u = 7 }}"))
        + &format_fmu("b", 3, &format!("inputs.u = 'Node/a/Y'\nparameters.gain = 1\n{keys_of_b}"))
        + &format_fmu("source", 2, "parameters.offset = 1")
        + &format_fmu("sink", 3, "inputs.u = 'Node/b/Y'")
}

const LOOP_INPUTS: [&str; 3] = ["a/InitialU", "b/InitialU", "sink/InitialU"];

#[test]
fn loop_is_initialized_at_its_fixed_point() {
    for (gain, expected) in [(0.0, 1.0), (0.5, 2.0)] {
        let (values, stderr) = read_initial_values(&format_loop(gain, ""), &LOOP_INPUTS);
        assert!(values.iter().all(|value| (value - expected).abs() < 1e-10), "{values:?}");
        assert!(!stderr.contains("converge"), "{stderr}");
    }
}

#[test]
fn loop_without_a_fixed_point_is_initialized_with_its_start_values() {
    let (values, stderr) = read_initial_values(&format_loop(1.0, ""), &LOOP_INPUTS);
    assert_eq!(values, [7.0, 0.0, 0.0]);
    assert_eq!(stderr.matches(r#"{"a", "b"} do not converge"#).count(), 1, "{stderr}");
}

#[test]
fn fmu_that_feeds_itself_is_a_loop() {
    let keys = "inputs.u = 'Node/a/Y'\nparameters = { gain = 0.5, offset = 2 }";
    let (values, _) = read_initial_values(&format_fmu("a", 2, keys), &["a/InitialU"]);
    assert!((values[0] - 4.0).abs() < 1e-10, "{values:?}");
}

#[test]
fn critical_fmu_takes_no_initial_value_from_one_that_is_not() {
    let tables = format_loop(0.5, "critical = false");
    assert_eq!(read_initial_values(&tables, &["a/InitialU", "a/Y"]).0, [7.0, 4.5]);
}

#[cfg(feature = "zenoh")]
#[test]
fn loop_across_hosts_is_initialized_as_on_one_host() {
    let (expected, _) = read_initial_values(&format_loop(0.5, ""), &LOOP_INPUTS);
    let format_host = |name| {
        let address = crate::bridges::device::own_address();
        format!("[[host]]\nname = '{name}'\naddress = '{address}'\n")
    };
    let hosts = format_host("first") + &format_host("second") + "[network]\ntimeout = '20s'";
    let rigs = [(); 2].map(|()| create_probed_rig(&(format_loop(0.5, "host = 'second'") + &hosts)));
    let second = rigs[1].start(&["--host", "second"]);
    let first = rigs[0].start(&["--host", "first", "--for", "100ms"]);
    assert_eq!(read_values(&rigs[0], &LOOP_INPUTS), [expected]);
    first.finish().exits(0);
    second.finish().exits(0);
}

#[test]
fn integers_and_booleans_pass_through_fmus_exactly() {
    let attributes = [("Int64", "Signed"), ("UInt64", "Unsigned"), ("Boolean", "Flag")];
    let format_mapping = |causality: &str, instance: &str| {
        String::from_iter(attributes.map(|(kind, attribute)| {
            format!("{causality}s.{kind}_{causality} = 'Node/{instance}/{attribute}'\n")
        }))
    };
    let parameters = "parameters = { Int64_input = -9223372036854775807, \
                      UInt64_input = '18446744073709551613', Boolean_input = true }\n";
    let rig = create_probed_rig(
        &(format_fmu("a", 3, &(format_mapping("output", "a") + parameters))
            + &format_fmu(
                "b",
                3,
                &(format_mapping("input", "a") + &format_mapping("output", "b")),
            )),
    );
    let run = rig.start(&["--for", "300ms"]);
    let rows = run_probe(&rig, &["b/Signed", "b/Unsigned", "b/Flag"], |_| Output::Unchanged);
    let values = Vec::from_iter(rows.concat().into_iter().map(|sample| sample.unwrap().value));
    assert_eq!(
        values,
        [Value::I64(-i64::MAX), Value::U64(u64::MAX - 2), Value::Bool(true)].repeat(3)
    );
    run.finish().exits(0);
}

#[test]
fn restarted_fmu_is_initialized_with_the_present_value_of_its_source() {
    // The loop is not algebraic, as the source's `gain` is 0.
    let source_keys = "inputs.u = 'Node/sink/Y'\nparameters = { offset = 100, slope = 1 }";
    let sink_keys = "inputs.u = 'Node/source/Y'\nparameters.trace = 1\non_loss = 'restart'";
    let tables = format_fmu("source", 2, source_keys) + &format_fmu("sink", 2, sink_keys);
    let rig = create_rig(&format!("step = '10ms'{tables}"));
    let (run, mut operator) = (rig.start(&[]), rig.operator());
    eventually("the sink has made 10 steps", || parse_trace(&run, "pid").len() >= 10);
    let first_pid = parse_trace(&run, "pid")[0];
    kill(Pid::from_raw(first_pid as i32), Signal::SIGKILL).unwrap();
    eventually("the sink is restarted", || parse_trace(&run, "pid").last() != Some(&first_pid));
    let initial_inputs = parse_trace(&run, "initial_u");
    assert_eq!(initial_inputs[0], 100.0);
    assert!(*initial_inputs.last().unwrap() >= 100.09, "{initial_inputs:?}");
    order(&mut operator, Command::Stop);
    run.finish().says("restarting sink");
}

#[test]
fn failure_of_a_source_ends_the_rig_under_its_name() {
    let tables = format_fmu("source", 2, "env.TMPDIR = 'missing'")
        + &format_fmu("sink", 2, "inputs.u = 'Node/source/Y'");
    let outcome = create_rig(&format!("step = '10ms'{tables}")).run(&[]).exits(1);
    outcome.says("source exited with status 1 before it joined");
}
