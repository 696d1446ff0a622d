//! Joining, resigning, synchronization points, and flow control.

use crate::memory::Hub;
use crate::support::*;
use pacer_fom::{ResignAction, Source};
use pacer_rti_core::{Creation, Exception, FederateHandle, Joining, Role, TimeType};

fn module_of(body: &str) -> Source {
    Source::new(
        "more.xml",
        format!(
            "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2010'>{body}</objectModel>"
        ),
    )
}

#[test]
fn modules_at_join_add_classes_and_keep_all_handles() {
    let hub = integer();
    let [mut a] = join(&hub);
    let boats = module_of(
        "<objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Boat</name></objectClass></objectClass></objects>",
    );
    let mut b = hub.join(&Joining { modules: vec![module(), boats], ..named("b") }).unwrap();
    (0..10).for_each(|_| b.declare_all());
    let mut late = hub.join(&named("late")).unwrap();
    let handles = [&mut a, &mut b, &mut late]
        .map(|one| ["Car", "Boat"].map(|name| one.get_object_class_handle(name).unwrap()));
    assert_eq!(handles, [[H.car, handles[0][1]]; 3]);
}

#[test]
fn a_join_that_is_refused_changes_nothing() {
    let hub = integer();
    let [_a] = join(&hub);
    let conflict = module_of(
        "<dimensions><dimension><name>X</name><upperBound>7</upperBound></dimension></dimensions>",
    );
    for (joining, exception, cause) in [
        (named("a"), Exception::FederateNameAlreadyInUse, "\"a\""),
        (Joining { modules: vec![conflict], ..named("b") }, Exception::InconsistentFDD, "more.xml"),
        (
            Joining { modules: vec![Source::new("bad.xml", "<")], ..named("b") },
            Exception::ErrorReadingFDD,
            "bad.xml",
        ),
    ] {
        assert_refused(&hub, exception, cause, || hub.join(&joining).map(drop));
    }
}

#[test]
fn a_federation_can_be_destroyed_only_when_empty_and_then_not_joined() {
    let hub = integer();
    let [mut a] = join(&hub);
    assert_refused(&hub, Exception::FederatesCurrentlyJoined, "\"a\"", || hub.open()?.destroy());
    a.resign_federation_execution(ResignAction::NoAction).unwrap();
    assert_refused(&hub, Exception::FederateNotExecutionMember, "resigned", || {
        a.time_advance_request(1)
    });
    hub.open().unwrap().destroy().unwrap();
    assert_refused(&hub, Exception::FederationExecutionDoesNotExist, "destroyed", || {
        hub.join(&named("b")).map(drop)
    });
}

#[test]
fn a_killed_federate_rejoins_at_once_and_its_seat_starts_clean() {
    let hub = integer();
    let [mut a, mut b] = timed(&hub, 1);
    for round in 0..3 {
        b.time_advance_request(50).unwrap();
        a.note();
        drop(b);
        b = hub.join(&named("b")).unwrap();
        b.declare_all();
        b.enable_time_regulation(1).unwrap();
        assert_eq!(b.news(), "TimeRegulationEnabled 0");
        assert_eq!(a.query_galt().unwrap(), Some(1.into()));
        assert_eq!(b.federate_handle(), FederateHandle(3 + round));
    }
}

#[test]
fn a_point_for_all_takes_in_joiners_and_lists_who_failed() {
    let hub = integer();
    let [mut a, mut b] = join(&hub);
    a.register_federation_synchronization_point("go", &[7], &[]).unwrap();
    assert_eq!(
        a.news(),
        "SynchronizationPointRegistrationSucceeded go; AnnounceSynchronizationPoint go 7"
    );
    a.synchronization_point_achieved("go", true).unwrap();
    let mut late = hub.join(&named("late")).unwrap();
    b.synchronization_point_achieved("go", false).unwrap();
    assert_eq!([a.news(), late.news()], ["", "AnnounceSynchronizationPoint go 7"]);
    late.synchronization_point_achieved("go", true).unwrap();
    assert_eq!([a.news(), late.news()], ["FederationSynchronized go 2"; 2]);
    a.register_federation_synchronization_point("go", &[], &[]).unwrap();
    assert_eq!(a.one().unwrap(), "SynchronizationPointRegistrationSucceeded go");
}

#[test]
fn a_point_for_a_set_concerns_nobody_else_and_fails_for_a_reason() {
    let hub = integer();
    let [mut a, mut b] = join(&hub);
    for (label, member) in [("go", 2), ("go", 2), ("stop", 9)] {
        a.register_federation_synchronization_point(label, &[], &[FederateHandle(member)]).unwrap();
    }
    let mut late = hub.join(&named("late")).unwrap();
    b.synchronization_point_achieved("go", true).unwrap();
    assert_eq!(
        a.news(),
        "SynchronizationPointRegistrationSucceeded go; SynchronizationPointRegistrationFailed go LabelNotUnique; SynchronizationPointRegistrationFailed stop SetMemberNotJoined"
    );
    assert_eq!(
        [b.news(), late.news()],
        ["AnnounceSynchronizationPoint go; FederationSynchronized go", ""]
    );
}

#[test]
fn a_point_concludes_when_those_it_waits_for_resign_or_die() {
    let [mut a, mut b, c] = join(&integer());
    a.register_federation_synchronization_point("go", &[], &[]).unwrap();
    a.synchronization_point_achieved("go", true).unwrap();
    b.resign_federation_execution(ResignAction::NoAction).unwrap();
    a.news();
    drop(c);
    assert_eq!(a.news(), "FederateLost 3 c process 2 died; FederationSynchronized go");
}

#[test]
fn pacers_own_members_hold_up_only_the_points_that_are_never_achieved() {
    for (role, label, is_held) in [
        (Role::Bridge, "go", false),
        (Role::Manager, "go", false),
        (Role::Observer, "end", false),
        (Role::Bridge, "end", true),
        (Role::Manager, "end", true),
    ] {
        let hub = Hub::new(&Creation {
            never_achieve: ["end".into()].into(),
            ..Creation::new(MODEL.clone(), TimeType::Integer64)
        });
        let [mut a] = join(&hub);
        let _own = hub.join(&Joining { role, ..named("own") }).unwrap();
        a.register_federation_synchronization_point(label, &[], &[]).unwrap();
        a.synchronization_point_achieved(label, true).unwrap();
        assert_eq!(a.news().contains("FederationSynchronized"), !is_held);
    }
}

#[test]
fn each_resign_action_cancels_deletes_and_divests_what_it_says() {
    use ResignAction::*;
    const OFFER: &str = "RequestAttributeOwnershipAssumption";
    for (action, cancels, deletes, divests) in [
        (UnconditionallyDivestAttributes, false, false, true),
        (DeleteObjects, false, true, false),
        (CancelPendingOwnershipAcquisitions, true, false, false),
        (DeleteObjectsThenDivest, false, true, true),
        (CancelThenDeleteThenDivest, true, true, true),
        (NoAction, false, false, false),
    ] {
        for burden in ["bid", "instance", "attribute"] {
            let [mut a, mut b] = declared(&integer());
            let car = if burden == "instance" { &mut a } else { &mut b }
                .register_object_instance(H.car)
                .unwrap();
            if burden == "attribute" {
                b.unconditional_attribute_ownership_divestiture(car, &[H.fuel]).unwrap();
            }
            a.news();
            if burden != "instance" {
                a.attribute_ownership_acquisition(car, &[H.fuel], &[]).unwrap();
            }
            b.news();
            let expected = match burden {
                "bid" if cancels => Ok(""),
                "bid" => Err(Exception::OwnershipAcquisitionPending),
                "instance" if deletes => Ok("Remove"),
                _ if divests => Ok(OFFER),
                _ => Err(Exception::FederateOwnsAttributes),
            };
            let (outcome, news) = (a.resign_federation_execution(action), b.news());
            let outcome = outcome.map(|()| news.split(' ').next().unwrap());
            assert_eq!(outcome.map_err(|error| error.exception()), expected, "{action:?} {burden}");
        }
    }
}

#[test]
fn a_lost_federate_is_resigned_by_its_directive_and_owns_nothing() {
    for (directive, expected) in [
        (None, "Remove 1"),
        (
            Some(ResignAction::NoAction),
            "RequestAttributeOwnershipAssumption 1 HLAprivilegeToDeleteObject position fuel gear",
        ),
    ] {
        let [mut a, mut b] = declared(&integer());
        directive.inspect(|&action| a.set_automatic_resign_directive(action).unwrap());
        a.register_object_instance(H.car).unwrap();
        b.expel_federate(a.federate_handle(), "late").unwrap();
        assert_eq!(b.news(), format!("Discover 1 Car; {expected}; FederateLost 1 a late"));
        assert!(a.one().unwrap().starts_with("ConnectionLost"));
        assert_eq!(a.time_advance_request(1).unwrap_err().exception(), Exception::NotConnected);
    }
}

#[test]
fn orphans_outlive_their_registrar_but_not_the_last_federate() {
    let hub = integer();
    let [mut a, mut b] = declared(&hub);
    a.register_object_instance(H.car).unwrap();
    for (leaver, name, expected) in [(&mut a, "c", "Discover 1 Car"), (&mut b, "d", "")] {
        leaver.resign_federation_execution(ResignAction::UnconditionallyDivestAttributes).unwrap();
        let mut late = hub.join(&named(name)).unwrap();
        late.declare_all();
        assert_eq!(late.news(), expected);
        late.resign_automatically().unwrap();
    }
}

#[test]
fn a_paced_sender_resigns_a_reader_that_lags_and_any_other_loses_nothing() {
    for (is_paced, news) in [(false, ""), (true, "FederateLost 2 b it lags")] {
        let hub = integer();
        hub.conditions().ring_capacity = 2;
        hub.conditions().is_paced = is_paced;
        let [mut a, mut b] = declared(&hub);
        (0..5).for_each(|_| a.note());
        assert_eq!(a.news(), news);
        let received = std::iter::from_fn(|| b.one()).take_while(|line| line == "Receive Note");
        assert_eq!(received.count(), if is_paced { 2 } else { 5 });
    }
}

#[test]
fn disabled_callbacks_are_held_and_not_dropped() {
    let [mut a, mut b] = declared(&integer());
    b.disable_callbacks().unwrap();
    a.note();
    assert_eq!((b.news().as_str(), b.has_pending_callbacks().unwrap()), ("", false));
    b.enable_callbacks().unwrap();
    assert!(b.has_pending_callbacks().unwrap());
    assert_eq!(b.news(), "Receive Note");
}
