//! The quality of an FMU's outputs.

use super::{create_probed_rig, create_rig, format_fmu, run_probe};
use crate::harness::by_hand;
use pacer_rti::signals::{Output, Quality};

/// The frames in which each of `signals` is stale, if the probe's signal is in frames 3 and 4.
fn list_stale_frames(tables: &str, signals: &[&str]) -> Vec<Vec<usize>> {
    let rig = create_probed_rig(tables);
    let run = rig.start(&["--for", "1200ms"]);
    let rows = run_probe(&rig, signals, |frame_number| match frame_number {
        3 | 4 => Output::Withheld,
        _ => Output::Valid(1.0.into()),
    });
    run.finish().exits(0);
    let list_frames = |index: usize| {
        (0..12).filter(|&frame| rows[frame][index].unwrap().quality != Quality::Valid).collect()
    };
    (0..signals.len()).map(list_frames).collect()
}

#[test]
fn stale_input_makes_the_outputs_stale_along_a_chain() {
    let tables = format_fmu("a", 2, "inputs.u = 'Node/probe/Y'")
        + &format_fmu("b", 3, "inputs.u = 'Node/a/Y'")
        + &format_fmu("unrelated", 3, "");
    let expected = [vec![4, 5], vec![5, 6], vec![]];
    assert_eq!(list_stale_frames(&tables, &["a/Y", "b/Integral", "unrelated/Y"]), expected);
}

#[test]
fn loop_is_stale_only_while_a_signal_that_enters_it_is() {
    let tables = format_fmu("a", 2, "inputs = { u = 'Node/b/Y', v = 'Node/probe/Y' }")
        + &format_fmu("b", 3, "inputs.u = 'Node/a/Y'");
    assert_eq!(list_stale_frames(&tables, &["a/Y", "b/Y"]), [[4, 5], [4, 5]]);
}

#[test]
fn lost_input_keeps_its_value_and_makes_the_outputs_stale() {
    // The source fails in frame 1, as its output then exceeds its signal's range.
    let source = "[[fmu]]\nfile = 'fmi2.fmu'\noutputs.y = 'Node/source/Signed'\n\
                  parameters = { offset = 5e18, slope = 3e19 }";
    let sink = format_fmu("sink", 2, "inputs.u = 'Node/source/Signed'\nparameters.gain = 1");
    let rig = create_probed_rig(&(sink + source));
    let run = rig.start(&["--for", "600ms"]);
    let rows = run_probe(&rig, &["sink/Y"], |_| Output::Unchanged);
    let [first, last] = [0, 5].map(|frame| rows[frame][0].unwrap());
    assert_eq!((first.value.to_f64(), first.quality), (5e18, Quality::Valid));
    assert_eq!((last.value.to_f64(), last.quality), (8e18, Quality::Stale));
    run.finish().says("fmi2 is lost");
}

#[test]
fn fmu_that_has_skipped_frames_sends_no_old_value_as_valid() {
    let fmu = format_fmu("display", 2, "critical = false\nparameters.pause_s = 0.6");
    let rig = create_rig(&format!("step = '10ms'\n{}{fmu}", by_hand("probe", "")));
    let run = rig.start(&["--for", "3s"]);
    let rows = run_probe(&rig, &["display/Time"], |_| Output::Unchanged);
    let mut latest_time_s = 0.0;
    for sample in
        rows.concat().into_iter().flatten().filter(|sample| sample.quality == Quality::Valid)
    {
        latest_time_s = sample.value.to_f64();
        let timestamp_s = sample.timestamp.unwrap().as_f64() / 1e6;
        assert!((latest_time_s - timestamp_s).abs() < 1e-9, "{sample:?}");
    }
    assert!(latest_time_s > 0.6, "{latest_time_s}");
    run.finish().exits(0);
}
