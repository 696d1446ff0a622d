//! FMU state files.

use super::{create_probed_rig, create_rig, format_fmu, parse_trace};
use crate::harness::{PATIENCE, Rig, Running, eventually, order};
use pacer_rti::FrameLoop;
use pacer_rti::control::{Command, Operator};
use pacer_rti::signals::Signals;
use sha2::{Digest, Sha256};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// The save `old` of this rig, as Pacer 0.1.0 wrote it.
const FORMAT_1_SAVE: &[u8] = include_bytes!("format-1/old.save");
const FORMAT_1_STATES: [(&str, &[u8]); 2] = [
    ("source", include_bytes!("format-1/source.state")),
    ("sink", include_bytes!("format-1/sink.state")),
];

fn is_close(time_s: f64, expected_time_s: f64) -> bool {
    (time_s - expected_time_s).abs() < 1e-9
}

/// A frozen rig in which `sink` integrates the ramp of a slower `source`.
struct Fixture {
    operator: Operator,
    run: Running,
    rig: Rig,
}

impl Fixture {
    fn start() -> Self {
        Self::start_with_sink_keys("")
    }

    fn start_with_sink_keys(keys: &str) -> Self {
        let source =
            format_fmu("source", 3, "parameters = { offset = 100, slope = 1 }\nstep = '50ms'");
        let sink = format_fmu(
            "sink",
            2,
            &format!("inputs.u = 'Node/source/Y'\nparameters.trace = 1\n{keys}"),
        );
        let rig = create_rig(&format!("step = '10ms'{source}{sink}"));
        let (run, mut operator) = (rig.start(&[]), rig.operator());
        order(&mut operator, Command::Freeze);
        Self { operator, run, rig }
    }

    fn get_state_path(&self, fmu_name: &str, label: &str) -> PathBuf {
        let file_name = hex::encode(Sha256::digest(format!("test\0{fmu_name}\0{label}")));
        self.rig.path("saves/fmu-states").join(file_name)
    }

    /// Saves, and steps once, so that the FMUs have renamed their state files.
    fn save(&mut self, label: &str) {
        order(&mut self.operator, Command::Save(label.into()));
        self.step(1);
    }

    fn restore(&mut self, label: &str) -> Result<String, String> {
        let answer = self.operator.send(Command::Restore(label.into()), PATIENCE);
        answer.map_err(|error| error.to_string())
    }

    /// Returns the time at which the sink's step in the last frame ends.
    fn advance_clock(&mut self, frame_count: u64) -> f64 {
        let answer = order(&mut self.operator, Command::Step(frame_count));
        answer.split(' ').nth(2).unwrap().parse::<f64>().unwrap() + 0.01
    }

    /// Returns the sink's time and integral afterwards.
    fn step(&mut self, frame_count: u64) -> [f64; 2] {
        // After a restore, earlier lines can have the expected time too.
        let old_line_count = parse_trace(&self.run, "time").len();
        let expected_time_s = self.advance_clock(frame_count);
        let get_last = |key| parse_trace(&self.run, key).split_off(old_line_count).pop();
        eventually("the sink has made the frame's step", || {
            get_last("time").is_some_and(|time_s| is_close(time_s, expected_time_s))
        });
        ["time", "integral"].map(|key| get_last(key).unwrap())
    }

    /// The restore must fail, and the rig must go on from where it was.
    fn assert_restore_is_refused(&mut self, label: &str, expected_cause: &str) {
        let [time_before, _] = self.step(1);
        let error = self.restore(label).unwrap_err();
        assert!(error.contains("\"sink\"") && error.contains(expected_cause), "{error}");
        let [time_after, _] = self.step(1);
        assert!(is_close(time_after, time_before + 0.01), "{time_before}, {time_after}");
    }

    fn stop(mut self) {
        order(&mut self.operator, Command::Stop);
        self.run.finish().exits(0);
    }
}

#[test]
fn run_repeats_after_a_restore() {
    let mut fixture = Fixture::start();
    fixture.save("one");
    let expected = fixture.step(12);
    fixture.restore("one").unwrap();
    assert_eq!(fixture.step(13), expected);
    fixture.stop();
}

#[test]
fn fmu_that_was_behind_in_a_save_catches_up_after_the_restore() {
    let mut fixture =
        Fixture::start_with_sink_keys("critical = false\nenv.STEP_DELAY_US = '30000'");
    fixture.advance_clock(100);
    order(&mut fixture.operator, Command::Save("behind".into()));
    fixture.restore("behind").unwrap();
    eventually("the sink has caught up", || {
        let expected_time_s = fixture.advance_clock(1);
        // Longer than one frame may spend on catching up.
        std::thread::sleep(Duration::from_millis(400));
        parse_trace(&fixture.run, "time")
            .pop()
            .is_some_and(|time_s| is_close(time_s, expected_time_s))
    });
    fixture.stop();
}

#[test]
fn initial_outputs_are_sent_again_after_a_restore_to_before_frame_0() {
    let rig = create_probed_rig(&format_fmu("a", 2, "parameters = { offset = 5, slope = 10 }"));
    let (run, mut federate) = (rig.start(&[]), rig.join("probe"));
    let read_signals = ["Node/a/Y".parse().unwrap()];
    let mut signals = Signals::new(federate.object_model(), &read_signals, &[]).unwrap();
    signals.declare(&mut federate).unwrap();
    eventually("the FMU is constrained", || {
        federate
            .evoke_callback(Duration::ZERO, |services, callback| {
                signals.observe(services, &callback)
            })
            .unwrap();
        federate.members().any(|member| member.is_constrained)
    });
    federate.request_federation_save("start", None).unwrap();
    let (mut frames, mut values) = (FrameLoop::new(&mut federate).unwrap(), Vec::new());
    frames.declare_stateless();
    while values.len() < 8 {
        let frame =
            frames.next(&mut federate, |services, callback| signals.observe(services, &callback));
        let frame = frame.unwrap().unwrap();
        values.push((frame.number, signals.get(0).unwrap().round()));
        if values.len() == 3 {
            federate.request_federation_restore("start").unwrap();
        }
    }
    drop(federate);
    order(&mut rig.operator(), Command::Stop);
    let expected = (0..3).chain(0..5).map(|number| (number, 5.0 + number as f64));
    assert_eq!(values, Vec::from_iter(expected));
    run.finish().exits(0);
}

#[test]
fn damaged_swapped_or_missing_state_file_is_refused_and_the_rig_goes_on() {
    let mut fixture = Fixture::start();
    fixture.save("other");
    fixture.save("one");
    let read_state = |fmu_name, label| fs::read(fixture.get_state_path(fmu_name, label)).unwrap();
    let (path, intact) = (fixture.get_state_path("sink", "one"), read_state("sink", "one"));
    let flip_bits = |index: usize, mask: u8| {
        let mut content = intact.clone();
        content[index] ^= mask;
        content
    };
    let replacements = [
        flip_bits(intact.len() - 1, 1),
        flip_bits("pacer fmu state ".len(), b'1' ^ b'2'),
        intact[..intact.len() - 3].to_vec(),
        Vec::new(),
        read_state("sink", "other"),
        read_state("source", "one"),
        FORMAT_1_STATES[1].1.to_vec(),
    ];
    for content in replacements {
        fs::write(&path, content).unwrap();
        fixture.assert_restore_is_refused("one", "it is damaged, or belongs to another save");
    }
    fs::remove_file(&path).unwrap();
    fixture.assert_restore_is_refused("one", "No such file");
    fs::write(&path, intact).unwrap();
    fixture.restore("one").unwrap();
    fixture.stop();
}

#[test]
fn save_in_format_1_is_restored_unless_the_fmu_rejects_its_state() {
    let mut fixture = Fixture::start();
    fixture.save("new");
    fs::write(fixture.rig.path("saves/test/old.save"), FORMAT_1_SAVE).unwrap();
    for (fmu_name, content) in FORMAT_1_STATES {
        fs::write(fixture.get_state_path(fmu_name, "old"), content).unwrap();
    }
    let (path, intact) = (fixture.get_state_path("sink", "old"), FORMAT_1_STATES[1].1);
    fs::copy(fixture.get_state_path("sink", "new"), &path).unwrap();
    fixture.assert_restore_is_refused("old", "it is not in format 1");
    fs::write(&path, &intact[..intact.len() - 3]).unwrap();
    fixture.assert_restore_is_refused("old", "fmi2DeSerializeFMUstate returned Error");
    fs::write(&path, intact).unwrap();
    fixture.restore("old").unwrap();
    // What Pacer 0.1.0 computed in the ten frames after that save.
    assert_eq!(fixture.step(10), [0.6, 55.165]);
    fixture.stop();
}
