//! Saving and restoring.

use crate::memory::Hub;
use crate::support::*;
use pacer_rti_core::{Exception, FederateHandle, Joining, ObjectInstanceHandle, Role};

/// Has all answer a save or restore, and returns what each has heard.
fn conclude<const N: usize>(mut all: [&mut Federate; N]) -> [String; N] {
    let mut heard = [const { Vec::new() }; N];
    for _ in 0..6 {
        for (federate, heard) in all.iter_mut().zip(&mut heard) {
            heard.extend(std::iter::from_fn(|| federate.one()));
            federate.complete_save_or_restore().unwrap();
        }
    }
    heard.map(|heard| heard.join("; "))
}

/// A new execution with the saves of `hub`.
fn after_reboot(hub: &Hub) -> Hub {
    let next = integer();
    next.conditions().saves.clone_from(&hub.conditions().saves);
    next
}

#[test]
fn a_save_waits_until_the_constrained_advance_and_the_latest_request_counts() {
    let [mut a, mut b] = join(&integer());
    a.take_roles(None, true);
    for label in ["first", "second"] {
        b.request_federation_save(label, None).unwrap();
    }
    assert_eq!(conclude([&mut a, &mut b]), ["", ""]);
    a.time_advance_request(1).unwrap();
    let saved = "InitiateFederateSave second; FederationSaved";
    assert_eq!(conclude([&mut a, &mut b]), [format!("{saved}; Grant 1"), saved.into()]);
}

#[test]
fn a_timed_save_comes_after_the_messages_up_to_its_time() {
    let [mut a, mut b] = timed(&integer(), 1);
    for stamp in [5, 6] {
        a.event(0, stamp).unwrap();
    }
    a.request_federation_save("s", Some(5.into())).unwrap();
    for one in [&mut a, &mut b] {
        one.time_advance_request(4).unwrap();
    }
    assert_eq!(conclude([&mut a, &mut b]), ["Grant 4"; 2]);
    for one in [&mut a, &mut b] {
        one.time_advance_request(9).unwrap();
    }
    assert_eq!(
        conclude([&mut a, &mut b])[1],
        "Receive Event 0 at 5 TSO; InitiateFederateSave s 5; FederationSaved; Receive Event 0 at 6 TSO; Grant 9"
    );
}

#[test]
fn a_flush_does_not_keep_the_others_from_a_timed_save() {
    let [mut a, mut b] = timed(&integer(), 1);
    a.request_federation_save("s", Some(5.into())).unwrap();
    a.time_advance_request(10).unwrap();
    b.flush_queue_request(10).unwrap();
    assert_eq!(
        conclude([&mut a, &mut b]),
        ["InitiateFederateSave s 5; FederationSaved; Grant 10"; 2]
    );
}

#[test]
fn one_that_waits_to_be_constrained_does_not_keep_a_save_from_starting() {
    let [mut a, mut b] = join(&integer());
    a.take_roles(Some(1), true);
    b.advance_to(100);
    b.enable_time_constrained().unwrap();
    a.request_federation_save("s", None).unwrap();
    a.time_advance_request(5).unwrap();
    assert_eq!(conclude([&mut a, &mut b])[0], "InitiateFederateSave s; FederationSaved; Grant 5");
}

#[test]
fn a_save_fails_as_a_whole_and_says_why() {
    let ways: [(fn(&Hub, &mut Option<Federate>), &str); 5] = [
        (
            |_, b| b.as_mut().unwrap().federate_save_not_complete().unwrap(),
            "FederateReportedFailure",
        ),
        (|_, b| b.as_mut().unwrap().abort_federation_save().unwrap(), "Aborted"),
        (|_, b| b.take().unwrap().resign_automatically().unwrap(), "FederateResigned"),
        (|_, b| *b = None, "FederateResigned"),
        (|hub, _| hub.conditions().is_disk_full = true, "RtiUnable the disk is full"),
    ];
    for (fail, reason) in ways {
        let hub = integer();
        let [mut a, mut b] = join(&hub);
        a.request_federation_save("s", None).unwrap();
        b.news();
        b.federate_save_begun().unwrap();
        a.query_federation_save_status().unwrap();
        assert_eq!(
            a.news(),
            "InitiateFederateSave s; FederationSaveStatusResponse 1 FederateInstructedToSave 2 FederateSaving"
        );
        let mut b = Some(b);
        fail(&hub, &mut b);
        let heard = match &mut b {
            Some(b) => conclude([&mut a, b]).concat(),
            None => conclude([&mut a]).concat(),
        };
        assert!(heard.contains(&format!("FederationNotSaved {reason}")), "{heard}");
        assert!(hub.conditions().saves.is_empty());
        a.advance_to(1);
    }
}

#[test]
fn services_are_refused_during_a_save_or_restore_and_look_ups_are_not() {
    let hub = integer();
    let [mut a] = declared(&hub);
    for (exception, cause) in
        [(Exception::SaveInProgress, "saved"), (Exception::RestoreInProgress, "restored")]
    {
        match cause {
            "saved" => a.request_federation_save("s", None).unwrap(),
            _ => a.request_federation_restore("s").unwrap(),
        }
        a.news();
        let services: [fn(&mut Federate) -> pacer_rti_core::Result<()>; 11] = [
            |a| a.register_federation_synchronization_point("go", &[], &[]),
            |a| a.request_federation_save("s", None),
            |a| a.request_federation_restore("s"),
            |a| a.publish_interaction_class(H.crash),
            |a| a.register_object_instance(H.car).map(drop),
            |a| a.event(0, 1).map(drop),
            |a| a.query_attribute_ownership(ObjectInstanceHandle(1), H.fuel),
            |a| a.time_advance_request(1),
            |a| a.create_region(&[H.x]).map(drop),
            |a| a.enable_advisory_switch(pacer_rti_core::Switch::AttributeScope),
            |a| a.disable_callbacks(),
        ];
        for service in services {
            assert_refused(&hub, exception, cause, || service(&mut a));
        }
        assert_refused(&hub, exception, cause, || hub.join(&named("b")).map(drop));
        assert_eq!(a.get_object_class_handle("Car").unwrap(), H.car);
        conclude([&mut a]);
    }
}

#[test]
fn a_restore_matches_by_type_and_prefers_equal_names() {
    let hub = integer();
    let typed =
        |hub: &Hub, name| hub.join(&Joining { federate_type: "t".into(), ..named(name) }).unwrap();
    let [mut a, mut b] = ["a", "b"].map(|name| typed(&hub, name));
    a.request_federation_save("s", None).unwrap();
    conclude([&mut a, &mut b]);

    let hub = after_reboot(&hub);
    let mut x = typed(&hub, "x");
    for label in ["s", "other"] {
        x.request_federation_restore(label).unwrap();
    }
    assert_eq!(
        x.news(),
        "RequestFederationRestoreFailed s nobody of type t stands in for the saved federate b; RequestFederationRestoreFailed other there is no such save"
    );
    let mut a = typed(&hub, "a");
    x.request_federation_restore("s").unwrap();
    let restored = |name| {
        format!("FederationRestoreBegun; InitiateFederateRestore s {name}; FederationRestored")
    };
    assert_eq!(
        conclude([&mut x, &mut a]),
        [format!("RequestFederationRestoreSucceeded s; {}", restored("b 2")), restored("a 1")]
    );
    assert_eq!([x.federate_handle(), a.federate_handle()], [2, 1].map(FederateHandle));
}

#[test]
fn a_failed_restore_changes_nothing() {
    let ways: [(fn(&mut Federate) -> pacer_rti_core::Result<()>, &str); 2] = [
        (Federate::federate_restore_not_complete, "FederateReportedFailure"),
        (Federate::abort_federation_restore, "Aborted"),
    ];
    for (fail, reason) in ways {
        let [mut a, mut b] = declared(&integer());
        a.request_federation_save("s", None).unwrap();
        conclude([&mut a, &mut b]);
        a.take_roles(Some(1), false);
        a.advance_to(10);
        let car = a.register_object_instance(H.car).unwrap();
        a.request_federation_restore("s").unwrap();
        conclude([&mut a]);
        b.news();
        b.query_federation_restore_status().unwrap();
        assert_eq!(
            b.news(),
            "FederationRestoreStatusResponse 1 1 FederateWaitingForFederationToRestore 2 2 FederateRestoring"
        );
        fail(&mut b).unwrap();
        assert!(
            conclude([&mut a, &mut b])[0].starts_with(&format!("FederationNotRestored {reason}"))
        );
        a.update(car, &[H.fuel], None).unwrap();
        assert_eq!(
            (b.news().as_str(), b.query_galt().unwrap()),
            ("Reflect 1 fuel", Some(11.into()))
        );
    }
}

#[test]
fn bridges_and_bystanders_never_hold_up_a_save_or_restore() {
    let hub = integer();
    let [mut a] = join(&hub);
    let [mut bridge, mut manager, _observer] = [Role::Bridge, Role::Manager, Role::Observer]
        .map(|role| hub.join(&Joining { role, ..named(&format!("{role:?}")) }).unwrap());
    manager.request_federation_save("s", None).unwrap();
    assert!(conclude([&mut a, &mut bridge, &mut manager])[0].ends_with("FederationSaved"));
    manager.publish_object_class_attributes(H.car, &[H.gear]).unwrap();
    manager.request_federation_restore("s").unwrap();
    assert!(conclude([&mut a, &mut bridge, &mut manager])[0].ends_with("FederationRestored"));
    let car = manager.register_object_instance(H.car).unwrap();
    assert!(manager.is_attribute_owned_by_federate(car, H.gear).unwrap());
}

/// Saves a federation that has something of everything.
fn save_of_everything() -> Vec<u8> {
    let hub = integer();
    let [mut a, mut b] = timed(&hub, 1);
    let region = a.region_of(&[(H.x, 0, 10)]);
    a.reserve_object_instance_name("taxi").unwrap();
    let taxi = a
        .register_object_instance_with_regions(H.car, &[(&[H.position], &[region])], Some("taxi"))
        .unwrap();
    let doomed = a.register_object_instance(H.car).unwrap();
    b.news();
    b.attribute_ownership_acquisition(taxi, &[H.fuel], &[]).unwrap();
    a.register_federation_synchronization_point("go", &[], &[]).unwrap();
    a.synchronization_point_achieved("go", true).unwrap();
    a.update(taxi, &[H.position], Some(3)).unwrap();
    a.delete_object_instance(doomed, &[], Some(4.into())).unwrap();
    a.request_federation_save("s", None).unwrap();
    for one in [&mut a, &mut b] {
        one.time_advance_request(5).unwrap();
    }
    conclude([&mut a, &mut b]);
    hub.conditions().saves["s"].clone()
}

/// Users keep their saves. If this fails, what is saved has changed: raise `VERSION` in
/// federate/src/save_files.rs and the number in the fixture's name, and write the new fixture by
/// running this test with `PACER_WRITE_FIXTURE=1`.
#[test]
fn a_save_in_format_1_is_restored_by_a_new_execution() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/format-1.save");
    if std::env::var_os("PACER_WRITE_FIXTURE").is_some() {
        std::fs::write(path, save_of_everything()).unwrap();
    }
    let fixture = std::fs::read(path).unwrap();
    assert!(fixture == save_of_everything(), "the format of saves has changed");
    let hub = integer();
    hub.conditions().saves.insert("s".into(), fixture);
    let [mut b, mut a] = ["b", "a"].map(|name| hub.join(&named(name)).unwrap());
    a.request_federation_restore("s").unwrap();
    let heard = conclude([&mut a, &mut b]);
    assert!(
        heard[1].ends_with(
            "FederationRestored; Reflect 1 position at 3 TSO; Remove 2 at 4 TSO; Grant 5"
        ),
        "{heard:?}"
    );
    let taxi = a.get_object_instance_handle("taxi").unwrap();
    assert_eq!(a.attribute_ownership_divestiture_if_wanted(taxi, &[H.fuel]).unwrap(), [H.fuel]);
    assert_eq!(a.get_range_bounds(pacer_rti_core::RegionHandle(1), H.x).unwrap().upper, 10);
    b.synchronization_point_achieved("go", true).unwrap();
    assert_eq!(
        b.news(),
        "AttributeOwnershipAcquisitionNotification 1 fuel; FederationSynchronized go"
    );
}
