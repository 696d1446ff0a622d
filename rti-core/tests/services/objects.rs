//! Declarations, instances, names, advisories and update rates.

use crate::support::*;
use pacer_fom::{OrderType, TransportationType};
use pacer_rti_core::Switch;

#[test]
fn declarations_accumulate_and_the_registrar_owns_what_it_publishes() {
    let [mut a, mut b] = join(&integer());
    for attribute in [H.position, H.fuel] {
        a.publish_object_class_attributes(H.car, &[attribute]).unwrap();
        b.subscribe_object_class_attributes(H.car, &[attribute]).unwrap();
    }
    let car = a.register_object_instance(H.car).unwrap();
    let owned = [H.privilege, H.position, H.fuel, H.gear]
        .map(|one| a.is_attribute_owned_by_federate(car, one).unwrap());
    assert_eq!(owned, [true, true, true, false]);
    a.update(car, &[H.position, H.fuel], None).unwrap();
    assert_eq!(b.news(), "Discover 1 Car; Reflect 1 position fuel");
    a.update(car, &[H.position, H.fuel], None).unwrap();
    b.unsubscribe_object_class_attributes(H.car, &[H.position]).unwrap();
    assert_eq!([a.news(), b.news()], ["", "Reflect 1 fuel"]);
}

#[test]
fn a_registrar_without_the_privilege_to_delete_knows_its_instance() {
    let [mut a] = join(&integer());
    a.publish_object_class_attributes(H.car, &[H.fuel]).unwrap();
    a.unpublish_object_class_attributes(H.car, &[H.privilege]).unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    assert!(a.is_attribute_owned_by_federate(car, H.fuel).unwrap());
}

#[test]
fn an_instance_is_promoted_and_keeps_its_known_class() {
    let [mut a, mut b] = join(&integer());
    a.declare_all();
    b.subscribe_object_class_attributes(H.vehicle, &[H.position]).unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    b.subscribe_object_class_attributes(H.car, &[H.position, H.fuel, H.gear]).unwrap();
    a.update(car, &[H.position, H.fuel, H.gear], None).unwrap();
    assert_eq!(b.news(), "Discover 1 Vehicle; Reflect 1 position");
    assert_eq!(b.get_known_object_class_handle(car).unwrap(), H.vehicle);
    b.local_delete_object_instance(car).unwrap();
    assert_eq!([a.news(), b.news()], ["", "Discover 1 Car"]);
}

#[test]
fn an_interaction_is_promoted_and_arrives_once_but_not_at_its_sender() {
    let [mut a, mut b, mut c] = declared(&integer());
    c.subscribe_interaction_class(H.crash).unwrap();
    a.publish_interaction_class(H.crash).unwrap();
    a.send_interaction(H.crash, [(H.what, b"x"), (H.force, b"y")], &[], None).unwrap();
    a.note();
    assert_eq!(
        [a.news(), b.news(), c.news()],
        ["", "Receive Event what; Receive Note", "Receive Crash what force; Receive Note"]
    );
}

#[test]
fn a_late_joiner_discovers_what_has_a_subscribed_owner_and_must_ask_for_values() {
    let hub = integer();
    let [mut a] = join(&hub);
    a.publish_object_class_attributes(H.car, &[H.fuel]).unwrap();
    let cars = [(); 9].map(|()| a.register_object_instance(H.car).unwrap());
    cars[1..].iter().for_each(|&car| _ = a.delete_object_instance(car, &[], None).unwrap());
    a.update(cars[0], &[H.fuel], None).unwrap();
    let mut late = hub.join(&named("late")).unwrap();
    late.subscribe_object_class_attributes(H.car, &[H.gear]).unwrap();
    assert_eq!(late.news(), "");
    late.subscribe_object_class_attributes(H.car, &[H.fuel]).unwrap();
    assert_eq!([late.news(), a.news()], ["Discover 1 Car", ""]);
    late.request_attribute_value_update(cars[0], &[H.fuel, H.gear], &[1]).unwrap();
    late.request_class_attribute_value_update(H.vehicle, &[H.fuel], &[2]).unwrap();
    assert_eq!(
        a.news(),
        "ProvideAttributeValueUpdate 1 fuel 1; ProvideAttributeValueUpdate 1 fuel 2"
    );
}

#[test]
fn the_foms_switches_turn_on_auto_provide_and_advisories() {
    let switches = "<switches><autoProvide isEnabled='true'/><interactionRelevanceAdvisory isEnabled='true'/></switches></objectModel>";
    let module =
        pacer_fom::Source::new("switched.xml", module().text.replace("</objectModel>", switches));
    let model = pacer_fom::ObjectModel::load(&[module]).unwrap();
    let creation = pacer_rti_core::Creation::new(model, pacer_rti_core::TimeType::Integer64);
    let [mut a, mut b] = declared(&crate::memory::Hub::new(&creation));
    a.register_object_instance(H.car).unwrap();
    b.news();
    assert_eq!(
        a.news(),
        "TurnInteractionsOn Event; TurnInteractionsOn Note; ProvideAttributeValueUpdate 1 position fuel gear"
    );
}

#[test]
fn advisories_follow_active_subscriptions_at_the_class_or_above() {
    let [mut a, mut b] = join(&integer());
    for switch in
        [Switch::ObjectClassRelevance, Switch::InteractionRelevance, Switch::AttributeRelevance]
    {
        a.enable_advisory_switch(switch).unwrap();
    }
    a.declare_all();
    a.publish_interaction_class(H.crash).unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    b.subscribe_object_class_attributes_with(H.vehicle, &[H.fuel], false, None).unwrap();
    b.subscribe_interaction_class_passively(H.event).unwrap();
    a.update(car, &[H.fuel], None).unwrap();
    assert_eq!([a.news(), b.news()], ["", "Discover 1 Vehicle; Reflect 1 fuel"]);
    b.subscribe_object_class_attributes_with(H.vehicle, &[H.fuel], true, Some("Slow")).unwrap();
    b.subscribe_interaction_class(H.event).unwrap();
    assert_eq!(
        a.news(),
        "StartRegistrationForObjectClass Car; TurnUpdatesOnForObjectInstance 1 fuel Slow; TurnInteractionsOn Event; TurnInteractionsOn Crash"
    );
    b.subscribe_object_class_attributes_with(H.car, &[H.fuel], true, Some("Fast")).unwrap();
    assert_eq!(a.news(), "TurnUpdatesOnForObjectInstance 1 fuel Fast");
    assert_eq!(a.get_update_rate_value_for_attribute(car, H.fuel).unwrap(), 10.0);
    b.resign_automatically().unwrap();
    assert_eq!(
        a.news(),
        "StopRegistrationForObjectClass Car; TurnInteractionsOff Event; TurnInteractionsOff Crash; TurnUpdatesOffForObjectInstance 1 fuel"
    );
}

#[test]
fn an_update_rate_thins_only_best_effort_updates() {
    let hub = integer();
    let [mut a, mut b] = declared(&hub);
    b.subscribe_object_class_attributes_with(H.car, &[H.fuel, H.gear], true, Some("Slow")).unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    let mut news = String::new();
    for tenth in 0..20 {
        hub.conditions().now_ns = tenth * 100_000_000;
        a.update(car, &[H.fuel, H.gear], None).unwrap();
        news += &b.news();
    }
    assert_eq!(["fuel", "gear"].map(|name| news.matches(name).count()), [20, 4]);
}

#[test]
fn names_are_reserved_all_or_nothing_and_free_again_when_released() {
    let [mut a, mut b] = declared(&integer());
    a.reserve_object_instance_name("x").unwrap();
    b.reserve_multiple_object_instance_name(&["x", "y"]).unwrap();
    a.reserve_multiple_object_instance_name(&["y", "z"]).unwrap();
    assert_eq!(
        a.news(),
        "ObjectInstanceNameReservationSucceeded x; MultipleObjectInstanceNameReservationSucceeded y z"
    );
    let car = a.register_object_instance_with_name(H.car, "x").unwrap();
    a.release_multiple_object_instance_name(&["x", "y"]).unwrap();
    for name in ["x", "y"] {
        b.reserve_object_instance_name(name).unwrap();
    }
    assert_eq!(
        b.news(),
        "MultipleObjectInstanceNameReservationFailed x y; Discover 1 Car; ObjectInstanceNameReservationFailed x; ObjectInstanceNameReservationSucceeded y"
    );
    assert_eq!(b.get_object_instance_handle("x").unwrap(), car);
}

#[test]
fn transportation_changes_with_its_confirmation() {
    let [mut a, mut b] = declared(&integer());
    let car = a.register_object_instance(H.car).unwrap();
    b.news();
    a.request_attribute_transportation_type_change(car, &[H.fuel], TransportationType::BestEffort)
        .unwrap();
    a.request_interaction_transportation_type_change(H.note, TransportationType::BestEffort)
        .unwrap();
    for (now, confirmations) in [("Reliable", 2), ("BestEffort", 0)] {
        b.query_attribute_transportation_type(car, H.fuel).unwrap();
        b.query_interaction_transportation_type(a.federate_handle(), H.note).unwrap();
        assert_eq!(
            b.news(),
            format!(
                "ReportAttributeTransportationType 1 fuel {now}; ReportInteractionTransportationType 1 Note {now}"
            )
        );
        assert_eq!(a.news().matches("Confirm").count(), confirmations);
    }
}

#[test]
fn order_changes_at_once_and_the_privileges_order_governs_a_deletion() {
    let [mut a] = timed(&integer(), 1);
    let car = a.register_object_instance(H.car).unwrap();
    assert!(a.update(car, &[H.fuel], Some(5)).unwrap().is_none());
    a.change_attribute_order_type(car, &[H.fuel], OrderType::TimeStamp).unwrap();
    assert!(a.update(car, &[H.fuel], Some(5)).unwrap().is_some());
    a.change_attribute_order_type(car, &[H.privilege], OrderType::Receive).unwrap();
    assert!(a.delete_object_instance(car, &[], Some(5.into())).unwrap().is_none());
}

#[test]
fn a_whole_life_is_seen_in_order_by_one_that_looks_afterwards() {
    let [mut a, mut b] = declared(&integer());
    let car = a.register_object_instance(H.car).unwrap();
    a.update(car, &[H.fuel], None).unwrap();
    a.delete_object_instance(car, &[7], None).unwrap();
    a.note();
    assert_eq!(b.news(), "Discover 1 Car; Reflect 1 fuel; Remove 1 7; Receive Note");
}
