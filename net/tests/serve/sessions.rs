//! Remote federates at work, and through cuts.

use crate::client::*;
use pacer_net::frame::{Number, kind};
use pacer_net::protobuf::{Field, Message, Set, envelope};
use pacer_rti::*;
use std::net::Shutdown;
use std::time::Duration;

fn time(value: i64) -> LogicalTime {
    value.into()
}

fn words(reflection: &Body) -> Vec<u8> {
    reflection.get::<Field<'_>>(2).all::<(AttributeHandle, &[u8])>(1).unwrap()[0].1.to_vec()
}

#[test]
fn opening_bytes_of_the_standard_start_a_session() {
    use std::io::{Read, Write};
    let site = Site::new(|_| {});
    let mut socket = site.socket();
    socket
        .write_all([0x1C, 0, 0, 0, 0x8000_0000, 1, 1].map(u32::to_be_bytes).as_flattened())
        .unwrap();
    let mut answer = [[0; 4]; 7];
    socket.read_exact(answer.as_flattened_mut()).unwrap();
    let [len, _, high, low, received, kind, status] = answer.map(u32::from_be_bytes);
    assert_eq!([len, received, kind, status], [0x1C, 0x8000_0000, 2, 0]);
    assert_ne!([high, low], [0, 0]);
}

#[test]
fn remote_and_local_federates_exchange_stamped_data_and_ownership() {
    let site = Site::new(|_| {});
    let (mut local, class, attribute) = site.local();
    let mut remote = site.remote("remote");
    assert_eq!(remote.ok(126, &[&"Speaker"]).get::<ObjectClassHandle>(1), class);
    remote.ok(35, &[&class, &Set([attribute])]);
    remote.ok(43, &[&class, &Set([attribute])]);
    remote.ok(91, &[]);
    assert_eq!(remote.callback(59).time(1), 0);
    local.enable_time_regulation(1).unwrap();
    until(&mut local, |callback| {
        matches!(callback, Callback::TimeRegulationEnabled(_)).then_some(())
    });
    let object = local.register_object_instance(class).unwrap();
    assert_eq!(remote.callback(30).get::<ObjectInstanceHandle>(1), object);

    for stamp in [8, 3] {
        local
            .update_attribute_values(
                object,
                [(attribute, [stamp as u8])],
                b"tag",
                Some(time(stamp)),
            )
            .unwrap();
    }
    remote.ok(93, &[&time(10)]);
    local.time_advance_request(10).unwrap();
    for stamp in [3, 8] {
        let reflection = remote.callback(32);
        assert_eq!(
            (words(&reflection), reflection.get(3), reflection.time(7)),
            (vec![stamp as u8], &b"tag"[..], stamp)
        );
        assert_eq!(reflection.get::<OrderType>(9), OrderType::TimeStamp);
    }
    assert_eq!(remote.callback(61).time(1), 10);

    remote.ok(81, &[&object, &Set([attribute]), &"please"]);
    until(&mut local, |callback| {
        matches!(callback, Callback::RequestAttributeOwnershipRelease { tag, .. } if tag == b"please").then_some(())
    });
    local.attribute_ownership_divestiture_if_wanted(object, &[attribute]).unwrap();
    remote.callback(51);
    remote.ok(62, &[&object, &Set([(attribute, "mine")])]);
    let reflected = until(&mut local, |callback| match callback {
        Callback::ReflectAttributeValues { values, .. } => {
            values.get(attribute).map(<[u8]>::to_vec)
        }
        _ => None,
    });
    assert_eq!(reflected, b"mine");
}

#[test]
fn flush_is_answered_with_its_own_grant_and_the_optimistic_time() {
    let site = Site::new(|_| {});
    let (mut local, class, attribute) = site.local();
    let mut remote = site.remote("remote");
    remote.ok(43, &[&class, &Set([attribute])]);
    remote.ok(91, &[]);
    remote.callback(59);
    local.enable_time_regulation(2).unwrap();
    until(&mut local, |callback| {
        matches!(callback, Callback::TimeRegulationEnabled(_)).then_some(())
    });
    let object = local.register_object_instance(class).unwrap();
    local.update_attribute_values(object, [(attribute, b"x")], &[], Some(time(7))).unwrap();
    remote.callback(30);
    remote.ok(97, &[&time(20)]);
    remote.callback(32);
    let grant = remote.callback(60);
    assert_eq!((grant.time(1), grant.time(2)), (2, 7));
}

#[test]
fn federation_is_created_listed_and_destroyed_from_afar() {
    let site = Site::new(|_| {});
    let mut client = Client::start(site.socket());
    assert_eq!(client.refused(13, &[]), "NotConnected");
    client.ok(1, &[]);
    assert_eq!(client.refused(1, &[]), "AlreadyConnected");
    assert_eq!(client.refused(60, &[]), "FederateNotExecutionMember");
    assert_eq!(
        client.refused(6, &[&"far", &Message(&[&("bad.xml", "<objectModel>")])]),
        "ErrorReadingFOM"
    );
    client.ok(7, &[&"far", &Message(&[&("chat.xml", FOM)]), &"HLAfloat64Time"]);
    let joined = client.ok(17, &[&"one", &"kind", &"far"]);
    assert_eq!(joined.get::<(FederateHandle, &str)>(1).1, "HLAfloat64Time");
    client.ok(13, &[]);
    assert_eq!(
        client.callback(2).get::<Field<'_>>(1).all::<(&str, &str)>(1).unwrap(),
        [("chat", "HLAinteger64Time"), ("far", "HLAfloat64Time")]
    );
    client.ok(14, &[&"far"]);
    assert_eq!(
        client.callback(3).get::<Field<'_>>(2).all::<(&str, &str)>(1).unwrap(),
        [("one", "kind")]
    );
    assert_eq!(client.refused(12, &[&"far"]), "FederatesCurrentlyJoined");
    assert_eq!(client.refused(5, &[]), "FederateIsExecutionMember");
    client.ok(19, &[&ResignAction::NoAction]);
    client.ok(12, &[&"far"]);
    client.ok(14, &[&"far"]);
    client.callback(4);
    client.ok(5, &[]);
    client.send(kind::HEARTBEAT, &[]);
    assert_eq!(client.read().1, client.sent.0.to_be_bytes());
    client.send(kind::TERMINATE_SESSION, &[]);
    assert_eq!(client.read().0.kind, kind::SESSION_TERMINATED);
}

#[test]
fn resumed_session_loses_and_repeats_nothing() {
    let site = Site::new(|_| {});
    let (mut local, class, attribute) = site.local();
    let mut remote = site.remote("remote");
    remote.ok(35, &[&class, &Set([attribute])]);
    remote.ok(43, &[&class, &Set([attribute])]);
    let theirs: ObjectInstanceHandle = remote.ok(60, &[&class]).get(1);
    let ours = local.register_object_instance(class).unwrap();
    remote.callback(30);
    let update = |number: u8| envelope(62, &[&theirs, &Set([(attribute, vec![number])])]);
    let reflected = |callback: Callback<'_>| match callback {
        Callback::ReflectAttributeValues { values, .. } => {
            values.get(attribute).map(|value| value[0])
        }
        _ => None,
    };
    for round in 0..20 {
        // The call arrives, and its response is lost with the callbacks that follow.
        remote.send(kind::HLA_CALL_REQUEST, &update(round));
        let call = remote.sent;
        assert_eq!(until(&mut local, reflected), round);
        for index in 0..10 {
            local.update_attribute_values(ours, [(attribute, [round, index])], &[], None).unwrap();
            if index == 5 && round % 2 == 0 {
                remote.stream.shutdown(Shutdown::Both).unwrap();
            }
        }
        assert_eq!(remote.resume(site.socket()), (0, call));
        remote.sent = Number(call.0 - 1);
        remote.send(kind::HLA_CALL_REQUEST, &update(round));
        (0..10).for_each(|index| assert_eq!(words(&remote.callback(31)), [round, index]));
    }
    remote.call_raw(&update(99)).unwrap();
    assert_eq!(until(&mut local, reflected), 99);
}

#[test]
fn session_that_is_not_resumed_loses_its_federate() {
    let site = Site::new(|config| config.resume_timeout = Duration::from_millis(50));
    let (mut local, ..) = site.local();
    let mut remote = site.remote("remote");
    remote.stream.shutdown(Shutdown::Both).unwrap();
    let lost = until(&mut local, |callback| {
        if let Callback::FederateLost { name, .. } = callback { Some(name) } else { None }
    });
    assert_eq!(lost, "remote");
    assert_eq!(remote.resume(site.socket()).0, 1);
}

#[test]
fn client_that_reads_late_gets_more_than_its_window_whole() {
    let site = Site::new(|_| {});
    let (mut local, class, attribute) = site.local();
    let mut remote = site.remote("remote");
    remote.ok(43, &[&class, &Set([attribute])]);
    let object = local.register_object_instance(class).unwrap();
    let count = 3 * pacer_net::limits::WINDOW_BYTES / 100_000;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..count).for_each(|index| {
                _ = local
                    .update_attribute_values(
                        object,
                        [(attribute, vec![index as u8; 100_000])],
                        &[],
                        None,
                    )
                    .unwrap()
            })
        });
        remote.callback(30);
        (0..count).for_each(|index| assert!(words(&remote.callback(31)) == [index as u8; 100_000]));
    });
}

#[test]
fn calls_sent_together_are_answered_in_order_before_their_callbacks() {
    let site = Site::new(|_| {});
    let mut remote = site.remote("remote");
    let first = remote.sent.next().0;
    (1..=100).for_each(|to| remote.send(kind::HLA_CALL_REQUEST, &envelope(93, &[&time(to)])));
    for to in 1..=100 {
        let (_, response) = remote.read();
        assert_eq!(response, [&(first + to - 1).to_be_bytes()[..], &envelope(94, &[])].concat());
        assert_eq!(remote.callback(61).time(1), i64::from(to));
    }
}

#[test]
fn expelled_federate_is_told_and_can_connect_again() {
    let site = Site::new(|_| {});
    let (mut local, ..) = site.local();
    let mut remote = site.remote("remote");
    let handle = local.get_federate_handle("remote").unwrap();
    local.expel_federate(handle, "it was rude").unwrap();
    assert!(remote.callback(1).get::<&str>(1).contains("it was rude"));
    assert_eq!(remote.refused(126, &[&"Speaker"]), "NotConnected");
    remote.ok(1, &[]);
    remote.ok(17, &[&"remote", &"remote", &"chat"]);
}

#[test]
fn server_that_stops_tells_its_clients() {
    let site = Site::new(|_| {});
    let (mut local, ..) = site.local();
    let mut remote = site.remote("remote");
    drop(site.server);
    assert_eq!(remote.callback(1).get::<&str>(1), "the server has stopped");
    until(&mut local, |callback| matches!(callback, Callback::FederateLost { .. }).then_some(()));
}

#[test]
fn exceptions_have_their_names_of_hla_4() {
    let site = Site::new(|_| {});
    let mut remote = site.remote("remote");
    for (name, exception) in
        [("mim.xml", "ErrorReadingMIM"), ("HLAstandardMIM", "DesignatorIsHLAstandardMIM")]
    {
        assert_eq!(remote.refused(10, &[&"new", &(), &Message(&[&(name, "<")])]), exception);
    }
    let reports = remote.ok(135, &[&"HLAreportServiceInvocation"]);
    remote.ok(49, &[&reports.get::<InteractionClassHandle>(1)]);
    assert_eq!(remote.refused(169, &[&true]), "ReportServiceInvocationsAreSubscribed");
}

#[test]
fn only_the_additions_of_hla_4_have_no_service() {
    let site = Site::new(|_| {});
    let mut remote = site.remote("remote");
    let is_missing = |call: &u32| {
        let answer = remote.call_raw(&envelope(*call, &[&true]));
        answer.is_err_and(|(_, cause)| cause.contains("no service"))
    };
    let missing = Vec::from_iter((20..=178).filter(is_missing));
    assert_eq!(missing, [40, 41, 42, 52, 53, 54, 55, 66, 67, 74, 107, 173]);
}

#[test]
fn nested_lengths_are_those_that_prost_writes() {
    for len in (100..130).chain(16_360..16_390) {
        let (value, mut inner, mut expected) = (vec![7; len], Vec::new(), Vec::new());
        prost::encoding::uint64::encode(1, &300, &mut inner);
        prost::encoding::bytes::encode(2, &value, &mut inner);
        prost::encoding::bytes::encode(62, &inner, &mut expected);
        assert_eq!(envelope(62, &[&300, &value]), expected);
    }
}

#[test]
fn sequence_numbers_wrap() {
    let last = Number(i32::MAX as u32);
    assert_eq!(last.next(), Number(0));
    assert!(Number(3).covers(last) && !last.covers(Number(3)) && !Number::NONE.covers(Number(0)));
}
