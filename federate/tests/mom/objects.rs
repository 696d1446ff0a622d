use super::*;

#[test]
fn each_federate_but_an_observer_has_an_instance_while_it_is_joined() {
    let federation = Federation::new();
    let mut monitor = federation.join("monitor");
    let _observer =
        federation.join_as("eye", Joining { role: Role::Observer, ..Joining::default() });
    monitor.watch("HLAfederate", &["HLAfederateName"]);
    monitor.watch("HLAfederation", &["HLAfederatesInFederation"]);
    assert_eq!(monitor.hear_of("discover"), ["HLAfederate.monitor", "HLAfederation"]);

    let rover = federation.join("rover");
    let members = json!({ "HLAfederatesInFederation": [monitor.id(), rover.id()] });
    let expected = [
        ("discover".into(), json!("HLAfederate.rover")),
        ("HLAfederation".into(), members),
        ("HLAfederate.rover".into(), json!({ "HLAfederateName": "rover" })),
    ];
    assert_eq!(monitor.hear(), expected);
    drop(rover);
    assert_eq!(monitor.names(), ["RemoveObjectInstance", "HLAfederation"]);
}

#[test]
fn every_attribute_has_a_value() {
    let federation = Federation::new();
    let modules = vec![Source::new("timing", TIMING_MODULE)];
    let _early = federation.join("early");
    let mut monitor = federation.join_as("monitor", Joining { modules, ..Joining::default() });
    let model = monitor.object_model().clone();
    for (class, instance, count) in [
        ("HLAfederate", "HLAfederate.early", 32),
        ("HLAfederation", "HLAfederation", 12),
        ("PacerTiming", "HLAtiming.early", 9),
    ] {
        let all =
            &model.object_class(model.object_class_handle(class).unwrap()).unwrap().attributes;
        let names: Vec<_> =
            all[1..].iter().map(|&it| &*model.attribute(it).unwrap().name).collect();
        monitor.watch(class, &names);
        assert_eq!(monitor.ask(instance, &names).as_object().unwrap().len(), count, "{class}");
    }
    let values = monitor.ask("HLAfederation", &["HLAcurrentFDD", "HLAFOMmoduleDesignatorList"]);
    assert_eq!(values["HLAFOMmoduleDesignatorList"], json!(["model.xml", "timing"]));
    let fdd = Source::new("fdd", values["HLAcurrentFDD"].as_str().unwrap());
    assert_eq!(ObjectModel::load(&[fdd]).unwrap().counts(), model.counts());
}

#[test]
fn counts_and_time_are_live_although_the_federate_does_not_answer() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = (federation.join("monitor"), federation.join("rover"));
    monitor.watch("Rover", &["Speed", "Noise"]);
    monitor.listen("Honk");
    rover.enable_time_regulation(5).unwrap();
    rover.hear();
    let first = rover.drive();
    rover.drive();
    rover.delete_object_instance(first, &[], None).unwrap();
    rover.time_advance_request(20).unwrap();
    rover.hear();
    rover.time_advance_request(30).unwrap();

    let of_rover = json!({
        "HLAtimeManagerState": "TimeAdvancing",
        "HLAlogicalTime": time(20),
        "HLAlookahead": time(5),
        "HLAGALT": [],
        "HLAupdatesSent": 6,
        "HLAinteractionsSent": 2,
        "HLAobjectInstancesThatCanBeDeleted": 1,
        "HLAobjectInstancesUpdated": 2,
        "HLAobjectInstancesDeleted": 1,
        "HLAobjectInstancesRegistered": 2,
    });
    let of_monitor = json!({
        "HLAlookahead": [],
        "HLAGALT": time(35),
        "HLALITS": time(35),
        "HLAinteractionsReceived": 2,
        "HLAobjectInstancesRemoved": 1,
        "HLAobjectInstancesDiscovered": 4,
    });
    for (instance, expected) in
        [("HLAfederate.rover", of_rover), ("HLAfederate.monitor", of_monitor)]
    {
        let names: Vec<_> = expected.as_object().unwrap().keys().map(String::as_str).collect();
        monitor.watch("HLAfederate", &names);
        assert_eq!(monitor.ask(instance, &names), expected);
    }
}

#[test]
fn a_watched_federate_shows_its_queue() {
    let federation = Federation::new();
    let [mut monitor, mut rover, mut slow] =
        ["monitor", "rover", "slow"].map(|it| federation.join(it));
    let names = ["HLAROlength", "HLATSOlength", "HLALITS"];
    monitor.watch("HLAfederate", &names);
    slow.watch("Rover", &["Speed"]);
    slow.enable_time_constrained().unwrap();
    slow.hear();
    rover.enable_time_regulation(1).unwrap();
    rover.hear();
    let (object, speed) = (rover.drive(), rover.handles("Rover", &["Speed"]).1[0]);
    rover.update_attribute_values(object, [(speed, [1])], &[], Some(7.into())).unwrap();
    rover.time_advance_request(50).unwrap();
    assert_eq!((slow.names().len(), slow.names().len()), (1, 0));
    let expected = json!({ "HLAROlength": 2, "HLATSOlength": 1, "HLALITS": time(7) });
    assert_eq!(monitor.ask("HLAfederate.slow", &names), expected);
}

#[test]
fn conditional_attributes_are_reflected_when_they_change() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = (federation.join("monitor"), federation.join("rover"));
    monitor.watch(
        "HLAfederate",
        &["HLAtimeRegulating", "HLAtimeManagerState", "HLAasynchronousDelivery"],
    );
    monitor.hear();
    rover.enable_time_regulation(1).unwrap();
    rover.hear();
    rover.time_advance_request(1).unwrap();
    rover.hear();
    rover.enable_asynchronous_delivery().unwrap();
    let expected = [
        json!({ "HLAtimeRegulating": "HLAtrue" }),
        json!({ "HLAtimeManagerState": "TimeAdvancing" }),
        json!({ "HLAtimeManagerState": "TimeGranted" }),
        json!({ "HLAasynchronousDelivery": "HLAtrue" }),
    ];
    assert_eq!(monitor.hear_of("HLAfederate.rover"), expected);
}

#[test]
fn periodic_updates_wake_a_sleeping_subscriber_until_they_are_stopped() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = (federation.join("monitor"), federation.join("rover"));
    monitor.watch("HLAfederate", &["HLAupdatesSent"]);
    assert_eq!(monitor.names(), ["discover", "discover"]);
    monitor.order(&mut rover, "HLAsetTiming", json!({ "HLAreportPeriod": 1 }));
    assert_eq!(monitor.hear_of("HLAfederate.rover")[0], json!({ "HLAupdatesSent": 0 }));
    rover.drive();
    let mut heard = None;
    monitor
        .evoke_callback(Duration::from_secs(60), |rti, it| heard = Some(digest(rti, it).1))
        .unwrap();
    assert_eq!(heard, Some(json!({ "HLAupdatesSent": 3 })));
    monitor.order(&mut rover, "HLAsetTiming", json!({ "HLAreportPeriod": 0 }));
    assert_eq!(monitor.next_periodic_update_ns(), None);
}

#[test]
fn the_rti_keeps_its_attributes_and_leaves_users_handles_alone() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = (federation.join("monitor"), federation.join("rover"));
    assert_eq!(rover.drive(), ObjectInstanceHandle(1));
    let (root, privilege) = monitor.handles("HLAobjectRoot", &["HLAprivilegeToDeleteObject"]);
    monitor.subscribe_object_class_attributes(root, &privilege).unwrap();
    monitor.publish_object_class_attributes(root, &privilege).unwrap();
    assert_eq!(monitor.names(), ["discover"; 4]);
    let object = monitor.get_object_instance_handle("HLAfederate.rover").unwrap();
    monitor.query_attribute_ownership(object, privilege[0]).unwrap();
    monitor.attribute_ownership_acquisition(object, &privilege, &[]).unwrap();
    assert_eq!(monitor.names(), ["AttributeIsOwnedByRti", "AttributeOwnershipUnavailable"]);
    let refusal = monitor.delete_object_instance(object, &[], None).unwrap_err();
    assert_eq!(refusal.exception(), Exception::DeletePrivilegeNotHeld);
}

#[test]
fn a_region_selects_one_federate() {
    let federation = Federation::new();
    let [mut monitor, mut rover, mut other] =
        ["monitor", "rover", "other"].map(|it| federation.join(it));
    let dimension = monitor.get_dimension_handle("HLAfederate").unwrap();
    let lower = monitor.normalize_federate_handle(rover.federate_handle()).unwrap();
    let region = monitor.create_region(&[dimension]).unwrap();
    monitor.set_range_bounds(region, dimension, RangeBounds { lower, upper: lower + 1 }).unwrap();
    monitor.commit_region_modifications(&[region]).unwrap();
    let (class, name) = monitor.handles("HLAfederate", &["HLAfederateName"]);
    monitor
        .subscribe_object_class_attributes_with_regions(class, &[(&name, &[region])], true, None)
        .unwrap();
    assert_eq!(monitor.names(), ["discover", "HLAfederate.rover"]);

    let report = monitor.get_interaction_class_handle("HLAreportInteractionPublication").unwrap();
    monitor.subscribe_interaction_class_with_regions(report, &[region], true).unwrap();
    monitor.order(&mut other, "HLArequestPublications", json!({}));
    monitor.order(&mut rover, "HLArequestPublications", json!({}));
    let expected = json!({ "HLAinteractionClassList": [], "HLAfederate": rover.id() });
    assert_eq!(monitor.hear_of("HLAreportInteractionPublication"), [expected]);
}

/// Gives the parties turns, in which they agree to save or restore, and returns what the first hears.
fn settle(parties: &mut [&mut Party]) -> Vec<(String, Value)> {
    let mut heard = Vec::new();
    for turn in 0..6 * parties.len() {
        let index = turn % parties.len();
        heard.extend(parties[index].hear().into_iter().filter(|_| index == 0));
        parties[index].complete_save_or_restore().unwrap();
    }
    heard
}

#[test]
fn instances_follow_a_restore_into_an_execution_with_another_join_order() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = (federation.join("monitor"), federation.join("rover"));
    monitor.watch("HLAfederate", &["HLAfederateHandle", "HLAfederateState"]);
    monitor.watch("HLAfederation", &["HLAlastSaveName"]);
    monitor.hear();
    monitor.request_federation_save("s", None).unwrap();
    let heard = settle(&mut [&mut monitor, &mut rover]);
    assert!(heard.contains(&("HLAfederation".into(), json!({ "HLAlastSaveName": "s" }))));
    let states = heard.iter().filter(|it| it.0 == "HLAfederate.rover");
    let states: Vec<_> = states.map(|it| &it.1["HLAfederateState"]).collect();
    assert_eq!(states, ["FederateSaveInProgress", "ActiveFederate"]);

    let saved = rover.id();
    drop((monitor, rover));
    let (mut rover, mut monitor) = (federation.join("rover"), federation.join("monitor"));
    monitor.request_federation_restore("s").unwrap();
    let heard = settle(&mut [&mut monitor, &mut rover]);
    let last = heard.iter().rfind(|it| it.0 == "HLAfederate.rover").unwrap();
    assert_eq!(last.1, json!({ "HLAfederateHandle": saved, "HLAfederateState": "ActiveFederate" }));
}

#[test]
fn a_users_mim_is_reported_and_its_additions_are_left_to_federates() {
    let addition = "<attribute><name>Mood</name><dataType>HLAcount</dataType></attribute>";
    let standard = ObjectModel::load(&[]).unwrap().to_xml();
    let mim = standard.replacen(
        "<name>HLAfederate</name>",
        &format!("<name>HLAfederate</name>{addition}"),
        1,
    );
    let federation =
        Federation::with(&[Source::new("model.xml", MODEL), Source::new("own", &*mim)]);
    let mut monitor = federation.join("monitor");
    let names = ["HLAMIMdesignator", "HLAFOMmoduleDesignatorList"];
    monitor.watch("HLAfederation", &names);
    let expected =
        json!({ "HLAMIMdesignator": "own", "HLAFOMmoduleDesignatorList": ["model.xml"] });
    assert_eq!(monitor.ask("HLAfederation", &names), expected);
    monitor.listen("HLAreportMIMdata");
    monitor.send("HLArequestMIMdata", json!({}));
    assert_eq!(monitor.hear_of("HLAreportMIMdata"), [json!({ "HLAMIMdata": mim })]);

    monitor.watch("HLAfederate", &["HLAfederateName"]);
    monitor.hear();
    let (class, mood) = monitor.handles("HLAfederate", &["Mood"]);
    let object = monitor.get_object_instance_handle("HLAfederate.monitor").unwrap();
    monitor.publish_object_class_attributes(class, &mood).unwrap();
    monitor.attribute_ownership_acquisition(object, &mood, &[]).unwrap();
    assert_eq!(monitor.names(), ["AttributeOwnershipAcquisitionNotification"]);
}
