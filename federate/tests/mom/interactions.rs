use super::*;

/// A monitor that gets every report about a federate, and a rover.
fn pair(federation: &Federation) -> (Party, Party) {
    let mut monitor = federation.join("monitor");
    let model = monitor.object_model().clone();
    let reports = model.interaction_classes().iter().filter(|it| it.name.contains(".HLAreport."));
    reports.for_each(|class| monitor.listen(&class.name));
    let modules = vec![Source::new("mine", MODEL)];
    (monitor, federation.join_as("rover", Joining { modules, ..Joining::default() }))
}

/// The reports that a request brings, without the federate that they are about.
fn answers(monitor: &mut Party, target: &mut Party, request: &str, values: Value) -> Vec<Value> {
    monitor.hear();
    monitor.order(target, request, values);
    let reports = monitor.hear().into_iter().map(|(_, mut values)| {
        assert_eq!(values.as_object_mut().unwrap().remove("HLAfederate"), Some(target.id()));
        values
    });
    reports.collect()
}

#[test]
fn every_order_is_acted_on_or_refused_for_its_parameters() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let model = monitor.object_model().clone();
    for class in model.interaction_classes() {
        let is_request = class.name.contains(".HLArequest.");
        let needs_more = class.parameters.len() > 1 && !class.name.ends_with("HLAsetSwitches");
        if class.name.contains("HLAfederate.HLA") && !class.name.contains("HLAreport") && needs_more
        {
            let reports = answers(&mut monitor, &mut rover, &class.name, json!({}));
            assert_eq!(reports[0]["HLAparameterError"], "HLAtrue", "{}", class.name);
            assert_eq!(reports[0]["HLAservice"], class.name);
        } else if is_request && class.name.contains("HLAfederate.") {
            let reports = answers(&mut monitor, &mut rover, &class.name, json!({}));
            assert!(reports[0].get("HLAexception").is_none(), "{}", class.name);
        }
    }
}

#[test]
fn declarations_and_modules_are_reported() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let empty = [json!({ "HLAnumberOfClasses": 0 }), json!({ "HLAinteractionClassList": [] })];
    assert_eq!(answers(&mut monitor, &mut rover, "HLArequestPublications", json!({})), empty);

    let (class, speed) = rover.handles("Rover", &["Speed"]);
    let honk = rover.get_interaction_class_handle("Honk").unwrap();
    rover.subscribe_object_class_attributes(class, &speed).unwrap();
    rover.subscribe_interaction_class_passively(honk).unwrap();
    let expected = [
        json!({
            "HLAobjectClass": handle(class.0),
            "HLAactive": "HLAtrue",
            "HLAmaxUpdateRate": "HLAdefault",
            "HLAattributeList": [handle(speed[0].0)],
            "HLAnumberOfClasses": 1,
        }),
        json!({ "HLAinteractionClassList": [{ "HLAinteractionClass": handle(honk.0), "HLAactive": "HLAfalse" }] }),
    ];
    assert_eq!(answers(&mut monitor, &mut rover, "HLArequestSubscriptions", json!({})), expected);

    let request = "HLAfederate.HLArequest.HLArequestFOMmoduleData";
    let first = answers(&mut monitor, &mut rover, request, json!({ "HLAFOMmoduleIndicator": 0 }));
    assert_eq!(first[0]["HLAFOMmoduleData"], MODEL);
    let second = answers(&mut monitor, &mut rover, request, json!({ "HLAFOMmoduleIndicator": 1 }));
    assert_eq!(second[0]["HLAparameterError"], "HLAtrue");
}

#[test]
fn counts_go_by_class_and_transportation_from_the_start() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let mut reader = federation.join("reader");
    reader.watch("Rover", &["Speed", "Noise"]);
    let (object, class) = (rover.drive(), rover.handles("Rover", &[]).0);
    reader.hear();
    let counts = |count| json!([{ "HLAobjectClass": handle(class.0), "HLAcount": count }]);
    let both = |parameter: &str| {
        [("HLAreliable", 2), ("HLAbestEffort", 1)]
            .map(|(name, count)| json!({ "HLAtransportation": name, parameter: counts(count) }))
    };
    let mut ask = |target: &mut Party, request| answers(&mut monitor, target, request, json!({}));
    assert_eq!(ask(&mut rover, "HLArequestUpdatesSent"), both("HLAupdateCounts"));
    assert_eq!(ask(&mut reader, "HLArequestReflectionsReceived"), both("HLAreflectCounts"));
    let one = [json!({ "HLAobjectInstanceCounts": counts(1) })];
    assert_eq!(ask(&mut rover, "HLArequestObjectInstancesUpdated"), one);
    assert_eq!(ask(&mut rover, "HLArequestObjectInstancesThatCanBeDeleted"), one);
    assert_eq!(ask(&mut reader, "HLArequestObjectInstancesReflected"), one);
    let sent = ask(&mut rover, "HLArequestInteractionsSent");
    assert_eq!(sent[0]["HLAinteractionCounts"][0]["HLAinteractionCount"], 1);

    let about = json!({ "HLAobjectInstance": handle(object.0) });
    let known = answers(&mut monitor, &mut reader, "HLArequestObjectInstanceInformation", about);
    assert_eq!(known[0]["HLAknownClass"], handle(class.0));
    assert_eq!(known[0]["HLAownedInstanceAttributeList"], json!([]));
}

#[test]
fn synchronization_points_are_reported_and_achieved_for_another() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    monitor.register_federation_synchronization_point("go", &[], &[]).unwrap();
    monitor.order(&mut rover, "HLAsynchronizationPointAchieved", json!({ "HLAlabel": "go" }));
    monitor.hear();
    monitor.send("HLArequestSynchronizationPoints", json!({}));
    monitor.send("HLArequestSynchronizationPointStatus", json!({}));
    let heard = monitor.hear();
    assert_eq!(heard[0].1, json!({ "HLAsyncPoints": ["go"] }));
    let expected = json!([
        { "HLAfederate": monitor.id(), "HLAfederateSynchStatus": "MovingToSynchPoint" },
        { "HLAfederate": rover.id(), "HLAfederateSynchStatus": "WaitingForRestOfFederation" },
    ]);
    assert_eq!(heard[1].1["HLAsyncPointFederates"], expected);
}

#[test]
fn services_are_called_for_another_federate_and_refusals_reported() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let lookahead = json!({ "HLAlookahead": time(3) });
    assert_eq!(
        monitor.order(&mut rover, "HLAenableTimeRegulation", lookahead.clone()),
        ["TimeRegulationEnabled"]
    );
    monitor.order(&mut rover, "HLAtimeAdvanceRequest", json!({ "HLAtimeStamp": time(9) }));
    assert_eq!(rover.logical_time(), 9.into());
    assert_eq!(rover.query_lookahead().unwrap(), 3.into());

    let again = &answers(&mut monitor, &mut rover, "HLAenableTimeRegulation", lookahead)[0];
    assert_eq!(again["HLAparameterError"], "HLAfalse");
    assert!(again["HLAexception"].as_str().unwrap().contains("TimeRegulationAlreadyEnabled"));
    for (federate, is_parameter_error) in [(handle(99_u64), "HLAfalse"), (json!([1]), "HLAtrue")] {
        monitor.send("HLAdisableTimeRegulation", json!({ "HLAfederate": federate }));
        assert_eq!(
            monitor.hear_of("HLAreportMOMexception")[0]["HLAparameterError"],
            is_parameter_error
        );
    }
}

#[test]
fn an_attribute_changes_owner_without_a_callback() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let mut heir = federation.join("heir");
    let (object, (class, speed)) = (rover.drive(), heir.handles("Rover", &["Speed"]));
    heir.watch("Rover", &["Speed"]);
    heir.publish_object_class_attributes(class, &speed).unwrap();
    heir.hear();
    let values = json!({ "HLAobjectInstance": handle(object.0), "HLAattribute": handle(speed[0].0), "HLAattributeState": "Owned" });
    assert!(monitor.order(&mut heir, "HLAmodifyAttributeState", values).is_empty());
    assert!(rover.hear().is_empty());
    heir.update_attribute_values(object, [(speed[0], [2])], &[], None).unwrap();
    let refusal = rover.update_attribute_values(object, [(speed[0], [2])], &[], None).unwrap_err();
    assert_eq!(refusal.exception(), Exception::AttributeNotOwned);
}

#[test]
fn switches_are_set_one_by_one() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let values = json!({ "HLAconveyProducingFederate": "Enabled" });
    monitor.order(&mut rover, "HLAfederate.HLAadjust.HLAsetSwitches", values);
    assert!(rover.conveys_producing_federate() && !rover.conveys_region_designator_sets());
    assert!(!monitor.conveys_producing_federate());
    monitor.send("HLAfederation.HLAadjust.HLAsetSwitches", json!({ "HLAautoProvide": "Enabled" }));
    rover.drive();
    monitor.watch("Rover", &["Speed"]);
    monitor.hear();
    assert_eq!(rover.names(), ["ProvideAttributeValueUpdate"]);
}

#[test]
fn a_federate_that_hangs_can_be_resigned_and_is_reported_lost() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    rover.time_advance_request(42).unwrap();
    rover.hear();
    let id = rover.id();
    monitor.send(
        "HLAresignFederationExecution",
        json!({ "HLAfederate": id, "HLAresignAction": "DeleteObjectInstances" }),
    );
    let expected = json!({
        "HLAfederateName": "rover",
        "HLAtimeStamp": time(42),
        "HLAfaultDescription": "\"monitor\" resigned it through the MOM",
        "HLAfederate": id,
    });
    assert_eq!(monitor.hear_of("HLAreportFederateLost"), [expected]);
    assert_eq!(rover.time_advance_request(43).unwrap_err().exception(), Exception::NotConnected);
}

#[test]
fn services_callbacks_and_exceptions_are_reported_once_each() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    for switch in ["HLAsetServiceReporting", "HLAsetExceptionReporting"] {
        monitor.order(&mut rover, switch, json!({ "HLAreportingState": true }));
    }
    rover.time_advance_request(5).unwrap();
    rover.hear();
    rover.send_interaction(InteractionClassHandle(9999), NOTHING, &[], None).unwrap_err();
    rover.query_logical_time().unwrap();
    let heard = monitor.hear();
    let outline = heard.iter().map(|it| json!([it.1["HLAservice"], it.1["HLAserialNumber"]]));
    let expected = json!([
        ["timeAdvanceRequest", 0],
        ["timeAdvanceGrant", 1],
        ["sendInteraction", 2],
        ["sendInteraction", null],
        ["queryLogicalTime", 3],
    ]);
    assert_eq!(outline.collect::<Value>(), expected);
    assert_eq!(heard[0].1["HLAsuppliedArguments"], json!(["time: Integer64(5)"]));
    assert_eq!(heard[2].1["HLAsuccessIndicator"], "HLAfalse");
    assert_eq!(heard[3].0, "HLAreportException");
    assert_eq!(heard[4].1["HLAreturnedArguments"], json!(["Integer64(5)"]));
}

#[test]
fn service_reporting_and_subscribing_to_its_reports_exclude_each_other() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let on = json!({ "HLAfederate": monitor.id(), "HLAreportingState": true });
    monitor.send("HLAsetServiceReporting", on);
    assert_eq!(monitor.names(), ["HLAreportMOMexception"]);
    assert!(!monitor.get_switch(MomSwitch::ServiceReporting).unwrap());

    rover.set_switch(MomSwitch::ServiceReporting, true).unwrap();
    let class = rover.get_interaction_class_handle("HLAreportServiceInvocation").unwrap();
    let refusal = rover.subscribe_interaction_class(class).unwrap_err();
    assert_eq!(refusal.exception(), Exception::FederateServiceInvocationsAreBeingReportedViaMOM);

    // Through the root it gets the request and its two reports, but none of its own services.
    rover.listen("HLAinteractionRoot");
    assert_eq!(
        monitor.order(&mut rover, "HLArequestPublications", json!({})),
        ["HLAinteractionRoot"; 3]
    );
}

#[test]
fn a_save_is_answered_for_another_federate() {
    let federation = Federation::new();
    let (mut monitor, mut rover) = pair(&federation);
    let answers = [
        ("HLAfederateSaveBegun", json!({})),
        ("HLAfederateSaveComplete", json!({ "HLAsuccessIndicator": true })),
    ];
    for (name, _) in &answers {
        let class = monitor.get_interaction_class_handle(name).unwrap();
        monitor.publish_interaction_class(class).unwrap();
    }
    monitor.request_federation_save("s", None).unwrap();
    assert_eq!([monitor.names(), rover.names()], [["InitiateFederateSave"]; 2]);
    let honk = monitor.get_interaction_class_handle("Honk").unwrap();
    let refusal = monitor.send_interaction(honk, NOTHING, &[], None).unwrap_err();
    assert_eq!(refusal.exception(), Exception::SaveInProgress);
    monitor.complete_save_or_restore().unwrap();
    for (name, values) in answers {
        monitor.order(&mut rover, name, values);
    }
    assert_eq!(monitor.names(), ["FederationSaved"]);
}
