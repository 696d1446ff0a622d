//! The quality of a signal on another host.

use super::{copies, hosts, start};
use crate::harness::{Rig, by_hand};
use pacer_rti::FrameLoop;
use pacer_rti::signals::{Output, Quality, Signal, Signals, Value, Writer};

const ANGLE: &str = "Servo/left/Angle";

fn is_withheld(frame_number: u64) -> bool {
    frame_number % 5 >= 3
}

/// Runs the federate `name`, and returns the quality that it has read in each frame.
fn run_federate(
    rig: &Rig,
    name: &str,
    read: &[Signal],
    written: &[Writer],
) -> Vec<Option<Quality>> {
    let mut federate = rig.join(name);
    let mut signals = Signals::new(federate.object_model(), read, written).unwrap();
    signals.declare(&mut federate).unwrap();
    let (mut frames, mut qualities) = (FrameLoop::new(&mut federate).unwrap(), Vec::new());
    while let Some(frame) = frames
        .next(&mut federate, |services, callback| signals.observe(services, &callback))
        .unwrap()
    {
        qualities.extend((0..read.len()).map(|index| signals.quality(index)));
        let output = match is_withheld(frame.number) {
            true => Output::Withheld,
            false => Output::Valid(Value::U64(frame.number)),
        };
        signals.send_outputs(&mut federate, |_| output, &[], Some(frame.next_time)).unwrap();
    }
    qualities
}

#[test]
fn quality_changes_in_the_same_frame_on_every_host() {
    let federates = [("writer", "b"), ("near", "b"), ("far", "a")]
        .map(|(name, host)| by_hand(name, &format!("host = '{host}'")));
    let rigs = copies::<2>(&format!("step = '10ms'{}{}", federates.concat(), hosts(2, "")));
    rigs.iter().for_each(|rig| rig.write("probe.xml", include_str!("../../../configs/servo.xml")));
    let runs = [0, 1].map(|host| start(&rigs, host, &["--for", "300ms"]));
    let read = [ANGLE.parse::<Signal>().unwrap()];
    let qualities = std::thread::scope(|scope| {
        scope.spawn(|| run_federate(&rigs[1], "writer", &[], &[Writer::new(read[0].clone())]));
        let near = scope.spawn(|| run_federate(&rigs[1], "near", &read, &[]));
        [run_federate(&rigs[0], "far", &read, &[]), near.join().unwrap()]
    });
    runs.into_iter().for_each(|run| drop(run.finish().exits(0)));
    let sent =
        (0..29).map(|number| if is_withheld(number) { Quality::Stale } else { Quality::Valid });
    let expected = Vec::from_iter([None].into_iter().chain(sent.map(Some)));
    assert_eq!(qualities, [expected.clone(), expected]);
}
