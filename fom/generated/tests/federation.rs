//! Generated code in a running federation.

use assert_no_alloc::{AllocDisabler, assert_no_alloc};
use pacer_fom_generated::rover::{Mode, Motion, Rover, Stop};
use pacer_rti::typed::{Change, Interactions, Objects};
use pacer_rti::{Callback, Exception, Federate, Rti, Settings, TimeType};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: AllocDisabler = AllocDisabler;

/// A driver that publishes rovers, and a display that subscribes to them.
fn pair() -> ([(Federate, Objects<Rover>); 2], tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings { directory: folder.path().into(), ..Settings::from_env().unwrap() };
    let rti = Rti::connect_with(settings);
    let fom = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fom/rover.xml");
    rti.create_federation_execution("yard", &[fom], TimeType::Integer64).unwrap();
    let [mut driver, mut display] = ["driver", "display"].map(|name| {
        let mut federate = rti.join_federation_execution(name, name, "yard", &[]).unwrap();
        let rovers = Objects::new(&mut federate).unwrap();
        (federate, rovers)
    });
    driver.1.publish(&mut driver.0).unwrap();
    display.1.subscribe(&mut display.0).unwrap();
    ([driver, display], folder)
}

fn evoke(federate: &mut Federate, mut handler: impl FnMut(&Callback)) {
    while federate.evoke_callback(Duration::ZERO, |_, callback| handler(&callback)).unwrap() {}
}

fn changes(federate: &mut Federate, rovers: &mut Objects<Rover>) -> Vec<Change<Rover>> {
    let mut changes = Vec::new();
    evoke(federate, |callback| changes.extend(rovers.reflect(callback).unwrap()));
    changes
}

#[test]
fn a_struct_is_discovered_reflected_and_removed() {
    let ([(mut driver, mut own), (mut display, mut seen)], _folder) = pair();
    let rover = own.register(&mut driver, Some("Spirit")).unwrap();
    own[rover].motion = Motion::Speed(Mode::FAST, 2.5);
    own[rover].state.position = [1.0, 2.0, 3.0];
    own[rover].log.samples = vec![0.5, 0.25];
    own.update(&mut driver, rover, None).unwrap();
    // State is best-effort and the rest reliable, so there are two reflections.
    let expected = [Change::Discovered(rover), Change::Reflected(rover), Change::Reflected(rover)];
    assert_eq!(changes(&mut display, &mut seen), expected);
    assert_eq!((seen.find("Spirit"), &seen[rover]), (Some(rover), &own[rover]));

    let last = own[rover].clone();
    own.delete(&mut driver, rover, None).unwrap();
    assert_eq!(changes(&mut display, &mut seen), [Change::Removed(rover, last)]);
    assert_eq!((own.iter().len(), seen.iter().len()), (0, 0));
}

#[test]
fn an_update_holds_only_what_the_federate_owns() {
    let ([(mut driver, mut own), (mut display, mut seen)], _folder) = pair();
    let rover = own.register(&mut driver, None).unwrap();
    driver.unconditional_attribute_ownership_divestiture(rover, &[own.handles().motion]).unwrap();
    (own[rover].motion, own[rover].state.heading) = (Motion::Speed(Mode::FAST, 2.5), 90.0);
    own.update(&mut driver, rover, None).unwrap();
    changes(&mut display, &mut seen);
    assert_eq!((&seen[rover].motion, seen[rover].state.heading), (&Rover::default().motion, 90.0));
    let refusal = seen.update(&mut display, rover, None).unwrap_err();
    assert_eq!(refusal.exception(), Exception::AttributeNotOwned);
}

#[test]
fn bad_bytes_are_an_error_and_spare_the_other_attributes() {
    let ([(mut driver, mut own), (mut display, mut seen)], _folder) = pair();
    let (rover, handles) = (own.register(&mut driver, None).unwrap(), own.handles());
    let values = [(handles.log, [1]), (handles.raw, [7])];
    driver.update_attribute_values(rover, values, &[], None).unwrap();
    let mut errors = Vec::new();
    evoke(&mut display, |callback| errors.extend(seen.reflect(callback).err()));
    assert_eq!(Vec::from_iter(errors.iter().map(|it| it.exception())), [Exception::CouldNotDecode]);
    assert_eq!(seen[rover], Rover { raw: vec![7], ..Rover::default() });
}

#[test]
fn an_interaction_arrives_as_its_struct() {
    let ([(mut driver, _), (mut display, _)], _folder) = pair();
    let mut sent = Interactions::<Stop>::new(&mut driver).unwrap();
    let mut received = Interactions::<Stop>::new(&mut display).unwrap();
    sent.publish(&mut driver).unwrap();
    received.subscribe(&mut display).unwrap();
    let stop = Stop { reason: "cliff".into(), ..Stop::default() };
    sent.send(&mut driver, &stop, None).unwrap();
    driver
        .send_interaction(sent.handles().class, [(sent.handles().hard, [0, 0, 0, 1])], &[], None)
        .unwrap();
    let mut stops = Vec::new();
    evoke(&mut display, |callback| stops.extend(received.receive(callback).unwrap().cloned()));
    assert_eq!(stops, [stop, Stop { hard: true, ..Stop::default() }]);
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let ([(mut driver, mut own), (mut display, mut seen)], _folder) = pair();
    let rover = own.register(&mut driver, None).unwrap();
    (own[rover].log.id, own[rover].log.samples) = ("R-1".into(), vec![0.5; 40]);
    own[rover].log.tasks = vec![Default::default(); 3];
    let mut frame = |number: i32| {
        own[rover].state.position[0] = number.into();
        own[rover].motion = Motion::Speed(Mode::SLOW, 1.0);
        own.update(&mut driver, rover, Some(i64::from(number).into())).unwrap();
        evoke(&mut display, |callback| _ = seen.reflect(callback).unwrap());
        assert_eq!(seen[rover], own[rover]);
    };
    (0..10).for_each(&mut frame);
    assert_no_alloc(|| (10..1000).for_each(frame));
}
