//! Data distribution management.

use crate::support::*;
use pacer_rti_core::{RangeBounds, Switch};
use std::slice::from_ref;

#[test]
fn regions_overlap_when_every_shared_dimension_does() {
    let (x, y, z) = (H.x, H.y, H.z);
    // Each side is a set of regions. An empty set stands for a plain send or subscription.
    for (attribute, sent, wanted, overlaps) in [
        (H.position, &[&[(x, 0, 10)][..]][..], &[&[(x, 10, 20)][..]][..], false),
        (H.position, &[&[(x, 0, 10)]], &[&[(x, 9, 10)]], true),
        (H.position, &[&[(x, 0, 10), (y, 0, 10)]], &[&[(x, 5, 6), (y, 10, 11)]], false),
        (H.position, &[&[(x, 0, 10), (y, 0, 10)]], &[&[(x, 5, 6)]], true),
        (H.position, &[&[(x, 0, 10)]], &[&[(y, 0, 10)]], false),
        (H.position, &[&[(x, 0, 1)], &[(x, 5, 6)]], &[&[(x, 3, 4)], &[(x, 5, 9)]], true),
        (H.position, &[], &[&[(x, 99, 100)]], true),
        (H.position, &[&[(x, 99, 100)]], &[], true),
        (H.fuel, &[&[(x, 0, 10)]], &[&[(x, 0, 10), (z, 9, 20)]], true),
        (H.fuel, &[&[(x, 0, 10)]], &[&[(x, 0, 10), (z, 10, 20)]], false),
    ] {
        let [mut a, mut b] = join(&integer());
        a.declare_all();
        let [sent, wanted] = [(&mut a, sent), (&mut b, wanted)]
            .map(|(one, all)| all.iter().map(|ranges| one.region_of(ranges)).collect::<Vec<_>>());
        let is_event = attribute == H.position && !sent.is_empty() && !wanted.is_empty();
        match wanted.is_empty() {
            true => b.subscribe_object_class_attributes(H.car, &[attribute]),
            false => b.subscribe_object_class_attributes_with_regions(
                H.car,
                &[(&[attribute], &wanted)],
                true,
                None,
            ),
        }
        .unwrap();
        let car = a.register_object_instance_with_regions(H.car, &[(&[attribute], &sent)], None);
        a.update(car.unwrap(), &[attribute], None).unwrap();
        assert_eq!(b.news().matches(" 1 ").count(), if overlaps { 2 } else { 0 });
        if is_event {
            b.subscribe_interaction_class_with_regions(H.event, &wanted, true).unwrap();
            a.send_interaction_with_regions::<&[u8]>(H.event, [], &sent, &[], None).unwrap();
            b.request_attribute_value_update_with_regions(H.car, &[(&[attribute], &wanted)], &[])
                .unwrap();
            assert_eq!([a.one().is_some(), b.one().is_some()], [overlaps; 2]);
        }
    }
}

#[test]
fn commits_and_associations_move_attributes_in_and_out_of_scope() {
    let [mut a, mut b] = join(&integer());
    a.declare_all();
    a.enable_advisory_switch(Switch::AttributeRelevance).unwrap();
    b.enable_advisory_switch(Switch::AttributeScope).unwrap();
    let (sent, wanted) = (a.region_of(&[(H.x, 0, 10)]), b.region_of(&[(H.x, 20, 30)]));
    let [sending, wanting] = [&sent, &wanted].map(|region| [(from_ref(&H.fuel), from_ref(region))]);
    let car = a.register_object_instance_with_regions(H.car, &sending, None).unwrap();
    b.subscribe_object_class_attributes_with_regions(H.car, &wanting, true, None).unwrap();
    let news = |a: &mut Federate, b: &mut Federate| {
        a.update(car, &[H.fuel], None).unwrap();
        [a.news(), b.news()]
    };
    let comes =
        ["TurnUpdatesOnForObjectInstance 1 fuel", "AttributesInScope 1 fuel; Reflect 1 fuel"];
    let goes = ["TurnUpdatesOffForObjectInstance 1 fuel", "AttributesOutOfScope 1 fuel"];

    b.set_range_bounds(wanted, H.x, RangeBounds { lower: 5, upper: 6 }).unwrap();
    assert_eq!(news(&mut a, &mut b), ["", ""]);
    b.commit_region_modifications(&[wanted]).unwrap();
    assert_eq!(b.one().unwrap(), "Discover 1 Car");
    assert_eq!(news(&mut a, &mut b), comes);
    a.set_range_bounds(sent, H.x, RangeBounds { lower: 6, upper: 7 }).unwrap();
    a.commit_region_modifications(&[sent]).unwrap();
    assert_eq!(news(&mut a, &mut b), goes);
    assert_eq!(b.get_known_object_class_handle(car).unwrap(), H.car);
    a.unassociate_regions_for_updates(car, &sending).unwrap();
    assert_eq!(news(&mut a, &mut b), comes);
    b.unsubscribe_object_class_attributes_with_regions(H.car, &wanting).unwrap();
    assert_eq!(news(&mut a, &mut b), [goes[0], ""]);
}

#[test]
fn each_subscriber_gets_just_the_attributes_that_reach_it() {
    let [mut a, mut b, mut c] = declared(&integer());
    let (sent, wanted) = (a.region_of(&[(H.x, 0, 10)]), b.region_of(&[(H.x, 20, 30)]));
    b.unsubscribe_object_class_attributes(H.car, &[H.fuel]).unwrap();
    b.subscribe_object_class_attributes_with_regions(H.car, &[(&[H.fuel], &[wanted])], true, None)
        .unwrap();
    let car =
        a.register_object_instance_with_regions(H.car, &[(&[H.fuel], &[sent])], None).unwrap();
    a.update(car, &[H.position, H.fuel], None).unwrap();
    assert_eq!(
        [b.news(), c.news()],
        ["Discover 1 Car; Reflect 1 position", "Discover 1 Car; Reflect 1 position fuel"]
    );
}

#[test]
fn more_regions_than_a_message_holds_are_refused() {
    let hub = integer();
    hub.conditions().snapshot_interval = 1 << 20;
    let [mut a] = declared(&hub);
    let regions = Vec::from_iter((0..1 << 16).map(|_| a.region_of(&[(H.x, 0, 10)])));
    for (regions, fits) in [(&regions[1..], true), (&regions[..], false)] {
        let car = a.register_object_instance_with_regions(H.car, &[(&[H.fuel], regions)], None);
        let updated = a.update(car.unwrap(), &[H.fuel], None);
        let sent = a.send_interaction_with_regions::<&[u8]>(H.event, [], regions, &[], None);
        for cause in [updated.err(), sent.err()].map(|it| it.map(|it| it.cause().to_owned())) {
            let refusal = "a message can be sent with 65535 regions, not 65536";
            assert_eq!(cause.as_deref(), (!fits).then_some(refusal));
        }
    }
}
