//! Signals and frame loops across a save and a restore.

use super::frames::{ANGLE, FORCE, Observation, SteppedFederate};
use super::frames::{count_frames, run_to_frame, run_until};
use super::{Federation, plain};
use pacer_rti::signals::{Output, Quality, Value, Writer};
use pacer_rti::{Callback, Services};

/// Gives a writer's output in the frame with this number.
type Source = fn(u64) -> Output;
type Pair = [SteppedFederate; 2];

/// A writer whose step is ten of the reader's.
fn join_pair(federation: &Federation, writer: &Writer, get_output: Source) -> Pair {
    let mut source =
        SteppedFederate::join(federation, "writer", "10ms", &[], std::slice::from_ref(writer));
    source.get_output = get_output;
    [source, SteppedFederate::join_reader(federation, "reader", &writer.signal.to_string())]
}

fn join_stateless_pair(federation: &Federation, writer: &Writer, get_output: Source) -> Pair {
    let mut pair = join_pair(federation, writer, get_output);
    pair.iter_mut().for_each(|federate| federate.frames.declare_stateless());
    pair
}

/// Saves after the reader's frame 23, and returns its observations from there to frame 60.
fn save_and_continue(pair: &mut Pair) -> Vec<Observation> {
    run_to_frame(&mut pair.each_mut(), 23);
    pair[1].federate.request_federation_save("label", None).unwrap();
    pair[1].observations.clear();
    run_until(&mut pair.each_mut(), |reader| reader.has_callback("FederationSaved"));
    run_to_frame(&mut pair.each_mut(), 60);
    std::mem::take(&mut pair[1].observations)
}

/// Restores, and returns the reader's observations from there to frame 60.
fn restore_and_continue(pair: &mut Pair) -> Vec<Observation> {
    pair[1].federate.request_federation_restore("label").unwrap();
    (pair[1].observations, pair[1].last_frame) = (Vec::new(), None);
    run_until(&mut pair.each_mut(), |reader| reader.has_callback("FederationRestored"));
    run_to_frame(&mut pair.each_mut(), 60);
    std::mem::take(&mut pair[1].observations)
}

#[test]
fn a_restored_reader_sees_what_it_saw_after_the_save() {
    let sources: [(Source, _); 5] = [
        (count_frames, (2.0, Quality::Valid)),
        (
            |number| if number == 0 { count_frames(6) } else { Output::Unchanged },
            (7.0, Quality::Valid),
        ),
        (|number| Output::Valid(Value::Bool(number != 1)), (0.0, Quality::Valid)),
        (
            |number| if number == 1 { Output::Withheld } else { count_frames(number) },
            (1.0, Quality::Stale),
        ),
        // At the save, this one is stale from a time that the reader has not reached.
        (
            |number| if number == 2 { Output::Withheld } else { count_frames(number) },
            (2.0, Quality::Valid),
        ),
    ];
    for writer in [plain(ANGLE), Writer { on_change: true, ..plain(FORCE) }] {
        for (get_output, (value, quality)) in sources {
            let federation = Federation::new();
            let mut pair = join_stateless_pair(&federation, &writer, get_output);
            let expected = save_and_continue(&mut pair);
            assert_eq!(expected[0], (24, Some(value), Some(quality)));
            assert_eq!(restore_and_continue(&mut pair), expected, "{writer:?}");

            drop(pair);
            let federation = federation.recreate();
            let mut pair = join_stateless_pair(&federation, &writer, get_output);
            run_to_frame(&mut pair.each_mut(), 1);
            assert_eq!(restore_and_continue(&mut pair), expected, "in a new run, {writer:?}");
        }
    }
}

#[test]
fn a_restore_is_refused_by_the_name_of_a_federate_without_a_save_handler() {
    let federation = Federation::new();
    let mut pair = join_pair(&federation, &plain(ANGLE), count_frames);
    pair[1].frames.declare_save_handler();
    save_and_continue(&mut pair);
    pair[1].federate.request_federation_restore("label").unwrap();
    run_to_frame(&mut pair.each_mut(), 70);
    let reader = &pair[1];
    let refusal = reader.callbacks.last().unwrap();
    assert!(refusal.starts_with("RequestFederationRestoreFailed"), "{refusal}");
    assert!(refusal.contains(r#"\"writer\" does not save its state"#), "{refusal}");
    assert!(!refusal.contains("reader"), "{refusal}");
    assert!(!reader.has_callback("InitiateFederateRestore"));
    assert_eq!(reader.observations[0], (61, Some(6.0), Some(Quality::Valid)));
}

#[test]
fn a_federate_without_a_save_handler_fails_the_restore_of_another_run() {
    let federation = Federation::new();
    save_and_continue(&mut join_stateless_pair(&federation, &plain(ANGLE), count_frames));
    let federation = federation.recreate();
    let mut pair = join_pair(&federation, &plain(ANGLE), count_frames);
    pair[1].frames.declare_stateless();
    run_to_frame(&mut pair.each_mut(), 1);
    pair[1].federate.request_federation_restore("label").unwrap();
    run_to_frame(&mut pair.each_mut(), 2);
    let failure = pair[1].callbacks.last().unwrap();
    assert!(
        failure.starts_with("FederationNotRestored") && failure.contains("writer"),
        "{failure}"
    );
    assert!(!pair[1].has_callback("InitiateFederateRestore"), "the reader has loaded its state");
}

#[test]
fn a_handler_that_reports_restores_the_save_of_another_run_without_a_declaration() {
    let federation = Federation::new();
    let expected =
        save_and_continue(&mut join_stateless_pair(&federation, &plain(ANGLE), count_frames));
    let federation = federation.recreate();
    let mut pair = join_pair(&federation, &plain(ANGLE), count_frames);
    pair[0].handler = |services, callback| {
        if let Callback::InitiateFederateRestore { .. } = callback {
            services.federate_restore_complete().unwrap();
        }
    };
    pair[1].frames.declare_stateless();
    run_to_frame(&mut pair.each_mut(), 1);
    assert_eq!(restore_and_continue(&mut pair), expected);
    assert!(pair[1].has_callback("InitiateFederateRestore"));
}

#[test]
fn a_handler_that_reports_needs_no_declaration_and_gets_its_stored_state_back() {
    fn handle_saves(services: &mut Services, callback: &Callback<'_>) {
        let state = services.federate_handle().0.to_be_bytes();
        match callback {
            Callback::InitiateFederateSave { .. } => {
                services.federate_save_begun().unwrap();
                services.store_federate_state(&state).unwrap();
            }
            Callback::FederationRestored => {
                assert_eq!(services.get_restored_federate_state(), state)
            }
            _ => {}
        }
    }
    let federation = Federation::new();
    let mut pair = join_pair(&federation, &plain(ANGLE), count_frames);
    pair.iter_mut().for_each(|federate| federate.handler = handle_saves);
    let expected = save_and_continue(&mut pair);
    assert!(pair[0].federate.store_federate_state(b"too late").is_err());
    assert_eq!(restore_and_continue(&mut pair), expected);
}
