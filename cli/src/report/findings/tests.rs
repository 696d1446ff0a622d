use super::*;
use crate::report::{Ending, FederateProgress, Limits, Progress, Recorder, Setup, Totals};
use pacer_hil_bridges::Counts;
use pacer_rt_clock::histogram::Distribution;

const MAX_DELAY_NS: u64 = 4_000_001;
const RIG: &str = "
federation = { name = 'test', fom = 'servo.xml' }
clock.step = '1ms'
path = [{ name = 'echo', from = 'Servo/left/Angle', to = 'Servo/left/Angle', max_delay = '4000001ns' }]
[[bridge]]
name = 'stand'
kind = 'udp'
listen = '127.0.0.1:1'
send_to = '127.0.0.1:2'
timeout = '100ms'
input = [{ at = 0, type = 'i16', signal = 'Servo/left/Angle' }]
output = [{ at = 0, type = 'i16', signal = 'Servo/left/Angle', min = -1, max = 1, safe = 0 }]
";

/// Starts a report of [`RIG`], followed by `rest`. Nothing opens its addresses.
fn start_recorder(rest: &str) -> Recorder {
    let directory = tempfile::tempdir().unwrap();
    let rig_path = directory.path().join("rig.toml");
    std::fs::write(&rig_path, format!("{RIG}{rest}")).unwrap();
    let fom = concat!(env!("CARGO_MANIFEST_DIR"), "/../configs/servo.xml");
    std::fs::copy(fom, directory.path().join("servo.xml")).unwrap();
    let rig = Rig::load(&rig_path, None).unwrap();
    let mut recorder = Recorder::start(Setup::of(&rig), None).unwrap();
    recorder.list(&rig);
    recorder
}

fn create_live_condition() -> Condition {
    let counts = Counts { received: 1, sent: 1, live_frames: 1, ..Counts::default() };
    Condition { counts, ..Condition::default() }
}

/// Samples the bridge's totals after `steps` frames.
fn sample_bridge(recorder: &mut Recorder, steps: u64, mut condition: Condition, delays_ns: &[u64]) {
    let mut delays = Distribution::default();
    delays_ns.iter().for_each(|&ns| delays.record(ns));
    let late_count = delays_ns.iter().filter(|&&ns| ns > MAX_DELAY_NS).count() as u64;
    if condition.late_sample_counts.is_empty() {
        condition.late_sample_counts.push(late_count);
    }
    let (name, bridge) = ("stand".into(), Some((condition, vec![delays])));
    let federates = vec![FederateProgress { name, grants: steps, bridge, ..Default::default() }];
    let seconds = steps as f64 / 1000.0;
    let totals = Totals { steps, logical_s: seconds, wall_s: seconds, ..Totals::default() };
    recorder.sample(Progress { totals, federates });
}

fn list_failures(rest: &str, steps: u64, condition: Condition, delays_ns: &[u64]) -> Vec<String> {
    let mut recorder = start_recorder(rest);
    sample_bridge(&mut recorder, steps, condition, delays_ns);
    recorder.finish(Ending::Completed, &Limits::default()).failures()
}

#[test]
fn a_delay_is_compared_to_the_nanosecond_at_its_percentile() {
    let p99 = "[limits]\npath_percentile.echo = 'p99'";
    for (rest, late_count, expected) in [
        ("", 0, None),
        (
            "",
            1,
            Some("in 1 of 200 samples, by up to 1 ns (`path_percentile = { \"echo\" = \"p99\" }`"),
        ),
        (p99, 2, None),
        (p99, 3, Some("\"p90\"")),
        (p99, 101, Some("only a larger `max_delay`")),
    ] {
        let mut delays_ns = [MAX_DELAY_NS; 200];
        delays_ns[..late_count].fill(MAX_DELAY_NS + 1);
        let failures = list_failures(rest, 1000, create_live_condition(), &delays_ns);
        assert_eq!(failures.len(), usize::from(expected.is_some()), "{failures:?}");
        assert!(expected.is_none_or(|text| failures[0].contains(text)), "{failures:?}");
    }
}

#[test]
fn late_samples_of_the_warm_up_are_left_out() {
    let mut recorder = start_recorder("");
    sample_bridge(&mut recorder, 1000, create_live_condition(), &[9_000_000]);
    recorder.end_warm_up();
    sample_bridge(&mut recorder, 2000, create_live_condition(), &[9_000_000, MAX_DELAY_NS]);
    assert_eq!(recorder.finish(Ending::Completed, &Limits::default()).findings, []);
}

#[test]
fn a_late_count_that_is_published_after_the_warm_up_is_no_failure() {
    let mut recorder = start_recorder("");
    let condition = Condition { late_sample_counts: vec![0], ..create_live_condition() };
    sample_bridge(&mut recorder, 1000, condition, &[9_000_000]);
    recorder.end_warm_up();
    sample_bridge(&mut recorder, 2000, create_live_condition(), &[9_000_000, 1_000_000]);
    assert_eq!(recorder.finish(Ending::Completed, &Limits::default()).findings, []);
}

#[test]
fn events_that_could_not_be_posted_at_the_end_are_a_gap() {
    let list_failures = |limits| {
        let mut recorder = start_recorder(limits);
        sample_bridge(&mut recorder, 1000, create_live_condition(), &[1]);
        recorder.add_unrecorded_events(3);
        recorder.finish(Ending::Completed, &Limits::default()).failures()
    };
    assert!(list_failures("")[0].starts_with("3 events at the end of the run could not be"));
    assert!(list_failures("[limits]\nmax_recording_gaps = 1").is_empty());
}

#[test]
fn a_live_path_without_a_sample_fails_once_one_was_due() {
    let failures = list_failures("", 1000, create_live_condition(), &[]);
    assert!(failures[0].contains("`allow_unmeasured = [\"echo\"]`"), "{failures:?}");
    assert!(list_failures("", 3, create_live_condition(), &[]).is_empty());
    let allowed = "[limits]\nallow_unmeasured = ['echo']";
    assert!(list_failures(allowed, 1000, create_live_condition(), &[]).is_empty());
    let mut disarmed = create_live_condition();
    disarmed.counts.live_frames = 0;
    assert!(list_failures("", 1000, disarmed, &[]).is_empty());
}

#[test]
fn trips_that_the_operator_forced_are_not_counted() {
    let mut condition = create_live_condition();
    (condition.counts.trips, condition.counts.expected_trips) = (3, 1);
    let failures = list_failures("[limits]\nmax_trips = 1", 1000, condition.clone(), &[1]);
    assert!(failures[0].contains("tripped 2 times") && failures[0].contains("`max_trips = 2`"));
    assert!(list_failures("[limits]\nmax_trips = 2", 1000, condition, &[1]).is_empty());
}

#[test]
fn a_lost_link_fails_the_run_unless_the_device_is_optional() {
    let mut condition = create_live_condition();
    condition.counts.link_losses = 1;
    assert!(list_failures("", 1000, condition.clone(), &[1])[0].contains("lost its link 1 time"));
    assert!(list_failures("optional = true", 1000, condition, &[1]).is_empty());
}

#[test]
fn a_periodic_message_that_never_came_fails_after_its_timeout() {
    let condition = Condition { silent: true, ..create_live_condition() };
    assert!(list_failures("", 90, condition.clone(), &[1]).is_empty());
    assert!(list_failures("", 110, condition, &[1])[0].contains("a periodic message"));
}

#[test]
fn a_long_list_of_unwritten_signals_is_abridged_and_still_fails() {
    let mut recorder = start_recorder("");
    let signals = (0..50).map(|index| format!("Servo/servo{index}/Command"));
    recorder.set_unwritten_signals("stand", signals.collect());
    sample_bridge(&mut recorder, 1000, create_live_condition(), &[1]);
    let failures = recorder.finish(Ending::Completed, &Limits::default()).failures();
    assert_eq!(failures.len(), MAX_LISTED_SIGNALS + 1);
    assert!(failures[MAX_LISTED_SIGNALS].starts_with("stand reads 30 more signals"));
}
