//! Typed values, and what readers see of a stale or lost source.

use super::frames::{ANGLE, FORCE, SteppedFederate, count_frames, run_to_frame};
use super::{Federation, Party, plain};
use pacer_rti::signals::Quality::{Lost, Stale, Valid};
use pacer_rti::signals::{Output, Update, Value, Writer};
use pacer_rti::{Callback, ResignAction};
use std::time::Duration;

#[test]
fn integers_and_booleans_are_exact() {
    let federation = Federation::new();
    let names = ["Servo/left/Timer", "Servo/left/IsOn", "Servo/left/Command"];
    let writers = names.map(|name| Writer { saturates: true, ..plain(name) });
    let (mut reader, mut writer) = (federation.join(&names, &[]), federation.join(&[], &writers));
    let large = Value::I64(1_799_216_616_123_456_789);
    for (sent, expected) in [
        ([large, Value::F64(1.0), Value::F64(2.6)], [large, Value::Bool(true), Value::I64(3)]),
        (
            [Value::U64(u64::MAX), Value::Bool(false), Value::I64(i64::MIN)],
            [Value::I64(i64::MAX), Value::Bool(false), Value::I64(-32768)],
        ),
    ] {
        writer
            .1
            .send_outputs(&mut writer.0, |index| Output::Valid(sent[index]), &[], None)
            .unwrap();
        reader.take_updates();
        assert_eq!([0, 1, 2].map(|index| reader.1.sample(index).unwrap().value), expected);
        let converted =
            [0, 1, 2].map(|index| writer.1.convert_written(index, sent[index]).unwrap());
        assert_eq!(converted, expected);
    }
}

#[test]
fn quality_changes_in_the_frame_of_its_timestamp() {
    let get_output = |number| match number {
        2 | 3 => Output::Withheld,
        5 => Output::Stale(Value::F64(-1.0)),
        _ => count_frames(number),
    };
    for name in [ANGLE, FORCE] {
        let federation = Federation::new();
        let mut early = SteppedFederate::join_reader(&federation, "early", name);
        let mut writer = SteppedFederate::join_writer(&federation, plain(name), get_output);
        let mut late = SteppedFederate::join_reader(&federation, "late", name);
        run_to_frame(&mut [&mut early, &mut writer, &mut late], 9);
        let expected =
            [(2.0, Valid), (2.0, Stale), (2.0, Stale), (5.0, Valid), (-1.0, Stale), (7.0, Valid)];
        let expected = (2..)
            .zip(expected)
            .map(|(number, (value, quality))| (number, Some(value), Some(quality)));
        let expected = Vec::from_iter(expected);
        assert_eq!(early.observations[2..8], expected, "{name}");
        assert_eq!(late.observations[2..8], expected, "{name}");
    }
}

#[test]
fn an_unchanged_on_change_signal_recovers() {
    let federation = Federation::new();
    let get_output = |number| match number {
        2 => Output::Stale(Value::F64(1.0)),
        _ => Output::Valid(Value::F64(1.0)),
    };
    let on_change = Writer { on_change: true, ..plain(ANGLE) };
    let mut writer = SteppedFederate::join_writer(&federation, on_change, get_output);
    let mut reader = SteppedFederate::join_reader(&federation, "reader", ANGLE);
    run_to_frame(&mut [&mut writer, &mut reader], 4);
    let qualities = Vec::from_iter(reader.observations.iter().map(|observation| observation.2));
    assert_eq!(qualities, [None, Some(Valid), Some(Valid), Some(Stale), Some(Valid)]);
}

#[test]
fn a_reader_that_joins_later_sees_a_stale_signal_and_its_recovery() {
    for name in [ANGLE, FORCE] {
        let federation = Federation::new();
        let get_output = |number| if number < 10 { Output::Withheld } else { count_frames(number) };
        let mut writer = SteppedFederate::join_writer(&federation, plain(name), get_output);
        run_to_frame(&mut [&mut writer], 4);
        let mut reader = SteppedFederate::join_reader(&federation, "reader", name);
        run_to_frame(&mut [&mut writer, &mut reader], 11);
        let (recovered, earlier) = reader.observations.split_last().unwrap();
        assert!(earlier.len() >= 4, "{earlier:?}");
        assert!(earlier.iter().all(|&(_, value, quality)| (value, quality) == (None, Some(Stale))));
        assert_eq!(*recovered, (11, Some(11.0), Some(Valid)));
    }
}

#[test]
fn a_withheld_signal_sends_subscribers_no_value_and_allocates_nothing() {
    let federation = Federation::new();
    let (mut reader, mut writer) =
        (federation.join(&[ANGLE], &[]), federation.join(&[], &[plain(ANGLE)]));
    let mut subscriber = federation.join(&[ANGLE], &[]).0;
    writer.1.send_outputs(&mut writer.0, |_| Output::Withheld, &[], None).unwrap();
    assert_eq!(reader.take_updates(), [(0, Update::Stale)]);
    assert_no_alloc::assert_no_alloc(|| {
        writer.1.send_outputs(&mut writer.0, |_| Output::Withheld, &[], None).unwrap();
    });
    assert_eq!(reader.take_updates(), []);
    let mut reflection_count = 0;
    let mut count_reflection = |_: &mut _, callback: Callback<'_>| {
        reflection_count += u32::from(matches!(callback, Callback::ReflectAttributeValues { .. }));
    };
    while subscriber.evoke_callback(Duration::ZERO, &mut count_reflection).unwrap() {}
    assert_eq!(reflection_count, 0);
}

#[test]
fn a_source_that_resigns_and_deletes_nothing_is_lost_after_its_last_value() {
    for name in [ANGLE, FORCE] {
        let federation = Federation::new();
        let mut reader = SteppedFederate::join_reader(&federation, "reader", name);
        let mut writer = SteppedFederate::join_writer(&federation, plain(name), count_frames);
        run_to_frame(&mut [&mut reader, &mut writer], 3);
        let action = ResignAction::UnconditionallyDivestAttributes;
        writer.federate.resign_federation_execution(action).unwrap();
        run_to_frame(&mut [&mut reader], 5);
        assert_eq!(reader.observations[4..], [(4, Some(4.0), Some(Valid)), (5, None, Some(Lost))]);
        assert_eq!(reader.signals.sample(0).unwrap().value, Value::F64(4.0));
    }
}

#[test]
fn a_source_that_resigns_ahead_of_a_reader_is_valid_until_its_last_value() {
    let federation = Federation::new();
    let mut reader = SteppedFederate::join_reader(&federation, "reader", FORCE);
    let mut writer = SteppedFederate::join(&federation, "writer", "10ms", &[], &[plain(FORCE)]);
    writer.get_output = count_frames;
    run_to_frame(&mut [&mut reader, &mut writer], 1);
    drop(writer);
    run_to_frame(&mut [&mut reader], 21);
    assert!((10..20).all(|index| reader.observations[index].1 == Some(1.0)));
    assert_eq!(reader.observations[20..], [(20, Some(2.0), Some(Valid)), (21, None, Some(Lost))]);
}

#[test]
fn the_values_of_each_stale_sender_of_an_interaction_are_stale() {
    let federation = Federation::new();
    let mut reader = federation.join(&[FORCE], &[]);
    let mut writers = [(); 2].map(|()| federation.join(&[], &[plain(FORCE)]));
    let (stale, valid) = (Output::Stale(Value::F64(1.0)), Output::Valid(Value::F64(2.0)));
    let steps = [(0, stale), (1, stale), (0, stale), (1, valid), (0, stale), (0, valid)];
    let qualities = steps.map(|(writer_index, output)| {
        let writer = &mut writers[writer_index];
        writer.1.send_outputs(&mut writer.0, |_| output, &[], None).unwrap();
        reader.take_updates();
        reader.1.quality(0).unwrap()
    });
    assert_eq!(qualities, [Stale, Stale, Stale, Valid, Stale, Valid]);
}

#[test]
fn a_stale_writer_that_gets_its_attribute_back_is_still_stale() {
    let federation = Federation::new();
    let (mut reader, mut model) =
        (federation.join(&[ANGLE], &[]), federation.join(&[], &[plain(ANGLE)]));
    let send_stale = |writer: &mut Party, float: f64| {
        writer.take_updates();
        writer.1.send_outputs(&mut writer.0, |_| Output::Stale(float.into()), &[], None).unwrap();
    };
    send_stale(&mut model, 1.0);
    let mut device = federation.join(&[], &[Writer { acquires: true, ..plain(ANGLE) }]);
    device.take_updates();
    model.take_updates();
    send_stale(&mut device, 2.0);
    drop(device);
    reader.take_updates();
    send_stale(&mut model, 3.0);
    reader.take_updates();
    let sample = reader.1.sample(0).unwrap();
    assert_eq!((sample.value, sample.quality), (Value::F64(3.0), Stale));
}

#[test]
fn a_stale_value_that_is_delivered_before_its_time_is_stale() {
    let federation = Federation::new();
    let mut reader = SteppedFederate::join_reader(&federation, "reader", ANGLE);
    let mut writer = SteppedFederate::join(&federation, "writer", "10ms", &[], &[plain(ANGLE)]);
    writer.get_output =
        |number| if number == 0 { count_frames(0) } else { Output::Stale(Value::F64(2.0)) };
    run_to_frame(&mut [&mut writer, &mut reader], 12);
    assert_eq!(reader.signals.quality(0), Some(Valid));
    reader.federate.disable_time_constrained().unwrap();
    let mut reader = Party(reader.federate, reader.signals);
    reader.take_updates();
    assert_eq!((reader.1.get(0), reader.1.quality(0)), (Some(2.0), Some(Stale)));
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let federation = Federation::new();
    let sources = [count_frames, |_| Output::Stale(Value::F64(1.0))];
    let mut federates = Vec::new();
    for (name, get_output) in [ANGLE, FORCE].into_iter().zip(sources) {
        let mut writer = SteppedFederate::join(&federation, name, "1ms", &[], &[plain(name)]);
        writer.get_output = get_output;
        federates.push(writer);
    }
    let mut reader = SteppedFederate::join(&federation, "reader", "1ms", &[ANGLE, FORCE], &[]);
    reader.observations.reserve(256);
    federates.push(reader);
    let mut federates = Vec::from_iter(&mut federates);
    run_to_frame(&mut federates, 20);
    assert_no_alloc::assert_no_alloc(|| run_to_frame(&mut federates, 200));
    let signals = &federates[2].signals;
    assert_eq!((signals.get(0), signals.quality(1)), (Some(200.0), Some(Stale)));
}
