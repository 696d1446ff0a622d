//! Ownership management.

use crate::support::*;
use pacer_fom::OrderType;
use pacer_rti_core::{Joining, ObjectInstanceHandle};

const CAR: ObjectInstanceHandle = ObjectInstanceHandle(1);

/// Plays a step such as "b acquire" on the fuel of a's car.
fn play(all: &mut [Federate], step: &str) {
    let (rti, fuel) = (&mut all[usize::from(step.as_bytes()[0] - b'a')], &[H.fuel]);
    match &step[2..] {
        "divest" => rti.unconditional_attribute_ownership_divestiture(CAR, fuel),
        "negotiate" => rti.negotiated_attribute_ownership_divestiture(CAR, fuel, &[]),
        "confirm" => rti.confirm_divestiture(CAR, fuel, &[]),
        "withdraw" => rti.cancel_negotiated_attribute_ownership_divestiture(CAR, fuel),
        "yield" => rti.attribute_ownership_divestiture_if_wanted(CAR, fuel).map(drop),
        "deny" => rti.attribute_ownership_release_denied(CAR, fuel),
        "acquire" => rti.attribute_ownership_acquisition(CAR, fuel, &[]),
        "try" => rti.attribute_ownership_acquisition_if_available(CAR, fuel),
        "cancel" => rti.cancel_attribute_ownership_acquisition(CAR, fuel),
        "unpublish" => rti.unpublish_object_class_attributes(H.car, fuel),
        other => panic!("{other}"),
    }
    .unwrap();
}

fn register(all: &mut [Federate]) {
    all[0].register_object_instance(H.car).unwrap();
    all.iter_mut().for_each(|federate| _ = federate.news());
}

#[test]
fn each_step_tells_the_right_federates_and_leaves_one_owner() {
    const OFFER: &str = "RequestAttributeOwnershipAssumption";
    const GOT: &str = "AttributeOwnershipAcquisitionNotification";
    const CONFIRM: &str = "RequestDivestitureConfirmation";
    const RELEASE: &str = "RequestAttributeOwnershipRelease";
    const NO: &str = "AttributeOwnershipUnavailable";
    const CANCELLED: &str = "ConfirmAttributeOwnershipAcquisitionCancellation";
    // The steps, what a, b and c hear of the last one, and the owner.
    for (steps, news, owner) in [
        ("a divest", ["", OFFER, OFFER], ""),
        ("a negotiate, a divest", ["", OFFER, OFFER], ""),
        ("c unpublish, a unpublish", ["", OFFER, ""], ""),
        ("b acquire, a divest", ["", GOT, ""], "b"),
        ("b acquire, a unpublish", ["", GOT, ""], "b"),
        ("a negotiate", ["", OFFER, OFFER], "a"),
        ("b acquire, a negotiate", [CONFIRM, "", ""], "a"),
        ("a negotiate, b acquire, a confirm", ["", GOT, ""], "b"),
        ("a negotiate, a withdraw", ["", "", ""], "a"),
        ("a negotiate, b acquire, c try, a withdraw", [RELEASE, "", NO], "a"),
        ("a divest, b acquire", ["", GOT, ""], "b"),
        ("a divest, b try", ["", GOT, ""], "b"),
        ("b acquire", [RELEASE, "", ""], "a"),
        ("a negotiate, b acquire", [CONFIRM, "", ""], "a"),
        ("b try", ["", NO, ""], "a"),
        ("a negotiate, b try", [CONFIRM, "", ""], "a"),
        ("a negotiate, b try, a confirm", ["", GOT, ""], "b"),
        ("a yield", ["", "", ""], "a"),
        ("b acquire, a yield", ["", GOT, ""], "b"),
        ("b acquire, c acquire, a deny", ["", NO, NO], "a"),
        ("b acquire, b cancel", ["", CANCELLED, ""], "a"),
        ("c acquire, b acquire, c cancel, a yield", ["", GOT, ""], "b"),
        ("c acquire, b acquire, a yield, c yield", ["", GOT, ""], "b"),
    ] {
        let mut all = declared::<3>(&integer());
        register(&mut all);
        let mut heard = Default::default();
        for step in steps.split(", ") {
            play(&mut all, step);
            heard = all.each_mut().map(|one| one.news().replace(" 1 fuel", ""));
        }
        assert_eq!(heard, news, "{steps}");
        let owners = all.iter_mut().zip(["a", "b", "c"]).filter_map(|(one, name)| {
            one.is_attribute_owned_by_federate(CAR, H.fuel).unwrap().then_some(name)
        });
        assert_eq!(owners.collect::<String>(), owner, "{steps}");
    }
}

#[test]
fn a_higher_priority_beats_asking_first() {
    let hub = integer();
    let mut all = [("a", 0), ("b", 0), ("c", 1)].map(|(name, ownership_priority)| {
        hub.join(&Joining { ownership_priority, ..named(name) }).unwrap()
    });
    all.iter_mut().for_each(Federate::declare_all);
    register(&mut all);
    for step in ["b acquire", "c acquire", "a yield"] {
        play(&mut all, step);
    }
    assert_eq!(
        all[2].news(),
        "AttributeOwnershipAcquisitionNotification 1 fuel; RequestAttributeOwnershipRelease 1 fuel"
    );
}

#[test]
fn one_call_has_an_outcome_for_each_attribute() {
    let mut all = declared(&integer());
    register(&mut all);
    play(&mut all, "a divest");
    let [mut a, mut b] = all;
    b.news();
    for attribute in [H.position, H.fuel] {
        b.query_attribute_ownership(CAR, attribute).unwrap();
    }
    assert_eq!(b.news(), "InformAttributeOwnership 1 position 1; AttributeIsNotOwned 1 fuel");
    b.attribute_ownership_acquisition(CAR, &[H.fuel, H.privilege], &[7]).unwrap();
    assert_eq!(
        [a.news(), b.news()],
        [
            "RequestAttributeOwnershipRelease 1 HLAprivilegeToDeleteObject 7",
            "AttributeOwnershipAcquisitionNotification 1 fuel 7"
        ]
    );
    assert_eq!(
        a.attribute_ownership_divestiture_if_wanted(CAR, &[H.gear, H.privilege]).unwrap(),
        [H.privilege]
    );
    b.delete_object_instance(CAR, &[], None).unwrap();
    assert_eq!(a.news(), "Remove 1");
}

#[test]
fn a_transfer_resets_regions_and_order() {
    let mut all = timed::<3>(&integer(), 1);
    let [a, _, c] = &mut all;
    let [here, there] =
        [(&mut *a, 0), (&mut *c, 50)].map(|(one, x)| one.region_of(&[(H.x, x, x + 1)]));
    c.unsubscribe_object_class_attributes(H.car, &[H.fuel]).unwrap();
    c.subscribe_object_class_attributes_with_regions(H.car, &[(&[H.fuel], &[there])], true, None)
        .unwrap();
    register(&mut all);
    all[0].associate_regions_for_updates(CAR, &[(&[H.fuel], &[here])]).unwrap();
    all[0].change_attribute_order_type(CAR, &[H.fuel], OrderType::TimeStamp).unwrap();
    for step in ["b acquire", "a yield"] {
        play(&mut all, step);
    }
    let [a, b, c] = &mut all;
    a.delete_region(here).unwrap();
    b.update(CAR, &[H.fuel], Some(5)).unwrap();
    c.enable_asynchronous_delivery().unwrap();
    assert_eq!(c.news(), "Reflect 1 fuel at 5");
}
