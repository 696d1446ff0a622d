//! Time management: real ambassadors that grant themselves.

use crate::medium::Modelled;
use crate::{check, open, spawn, store};
use Event::{Grant, Message, Regulating};
use pacer_fom::{InteractionClassHandle, ObjectModel, ParameterHandle, Source};
use pacer_rti_core::{Ambassador, Callback, Creation, Joining, Parcel, TimeType};
use std::sync::LazyLock;

static SNAPSHOT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let modules = [Source::new("ping.xml", include_str!("ping.xml"))];
    Creation::new(ObjectModel::load(&modules).unwrap(), TimeType::Integer64).snapshot("loom")
});

#[derive(Debug, PartialEq)]
enum Event {
    Message(i64),
    Grant(i64),
    Regulating(i64),
}

struct Federate {
    rti: Box<Ambassador<Modelled>>,
    ping: InteractionClassHandle,
    events: Vec<Event>,
}

impl Federate {
    /// Takes up to `most` callbacks, as long as there are any.
    fn poll(&mut self, most: usize) {
        let mut parcel = Parcel::default();
        for _ in 0..most {
            self.events.extend(match self.rti.next_callback(&mut parcel).unwrap() {
                Some(Callback::ReceiveInteraction { delivery, .. }) => {
                    Some(Message(delivery.time.unwrap().as_i64()))
                }
                Some(Callback::TimeAdvanceGrant(time)) => Some(Grant(time.as_i64())),
                Some(Callback::TimeRegulationEnabled(time)) => Some(Regulating(time.as_i64())),
                Some(_) => None,
                None => return,
            });
        }
    }

    fn send(&mut self, time: i64) {
        let values: [(ParameterHandle, &[u8]); 0] = [];
        self.rti.send_interaction(self.ping, values, &[], Some(time.into())).unwrap();
    }
}

/// Federates at time 0, each as (regulating, constrained). The constrained subscribe.
fn federation<const N: usize>(modes: [(bool, bool); N]) -> [Federate; N] {
    let store = store(1024);
    let mut all = modes.map(|(is_regulating, is_constrained)| {
        let medium = Modelled(open(&store, 512).0);
        let mut rti = Box::new(Ambassador::open(medium, &SNAPSHOT).unwrap());
        rti.join(&Joining::default()).unwrap();
        let ping = rti.get_interaction_class_handle("Ping").unwrap();
        rti.publish_interaction_class(ping).unwrap();
        if is_regulating {
            rti.enable_time_regulation(1).unwrap();
        }
        if is_constrained {
            rti.subscribe_interaction_class(ping).unwrap();
            rti.enable_time_constrained().unwrap();
        }
        Federate { rti, ping, events: Vec::new() }
    });
    for federate in &mut all {
        federate.poll(usize::MAX);
        federate.events.clear();
        assert!(!federate.rti.is_time_advancing());
    }
    all
}

fn meanwhile(
    mut federate: Federate,
    work: impl FnOnce(&mut Federate) + Send + 'static,
) -> impl FnOnce() -> Federate {
    let thread = spawn(move || {
        work(&mut federate);
        federate
    });
    || thread.join().unwrap()
}

#[test]
fn no_grant_comes_before_its_data() {
    check(2, || {
        let [sender, mut receiver] = federation([(true, false), (false, true)]);
        receiver.rti.time_advance_request(5).unwrap();
        let sender = meanwhile(sender, |sender| {
            sender.send(4);
            sender.send(3);
            sender.rti.time_advance_request(5).unwrap();
        });
        receiver.poll(3);
        sender();
        receiver.poll(usize::MAX);
        assert_eq!(receiver.events, [Message(3), Message(4), Grant(5)]);
    });
}

#[test]
fn offer_does_not_count_while_a_message_is_on_its_way_to_its_maker() {
    check(1, || {
        let [source, mut relay, mut sink] =
            federation([(true, false), (true, true), (false, true)]);
        relay.rti.next_message_request(100).unwrap();
        sink.rti.time_advance_request(50).unwrap();
        let source = meanwhile(source, |source| {
            source.send(5);
            source.rti.time_advance_request(200).unwrap();
        });
        sink.poll(2);
        source();
        relay.poll(usize::MAX);
        assert_eq!(relay.events, [Message(5), Grant(5)]);
        relay.send(6);
        relay.rti.time_advance_request(200).unwrap();
        sink.poll(usize::MAX);
        assert_eq!(sink.events, [Message(5), Message(6), Grant(50)]);
    });
}

#[test]
fn offer_is_never_read_half_written() {
    check(1, || {
        let [mut source, mut relay, mut sink] =
            federation([(true, false), (true, true), (false, true)]);
        relay.rti.next_message_request(100).unwrap();
        source.send(5);
        source.rti.time_advance_request(200).unwrap();
        sink.rti.time_advance_request(50).unwrap();
        // The old offer's bound with the new one's count would let the sink run ahead.
        let relay = meanwhile(relay, |relay| _ = relay.rti.query_galt().unwrap());
        sink.poll(2);
        relay();
        assert_eq!(sink.events.iter().find(|event| matches!(event, Grant(_))), None);
    });
}

#[test]
fn waiting_regulators_cross_an_idle_gap() {
    check(1, || {
        let [mut first, second] = federation([(true, true); 2]);
        let second = meanwhile(second, |second| second.rti.next_message_request(1000).unwrap());
        first.rti.next_message_request(500).unwrap();
        let mut second = second();
        second.poll(usize::MAX);
        first.poll(usize::MAX);
        assert_eq!((&first.events[..], &second.events[..]), (&[Grant(500)][..], &[][..]));
    });
}

#[test]
fn new_regulator_cannot_send_into_the_past_of_one_that_grants_itself() {
    check(2, || {
        let [newcomer, mut runner] = federation([(false, false), (false, true)]);
        runner.rti.time_advance_request(10).unwrap();
        let newcomer = meanwhile(newcomer, |new| new.rti.enable_time_regulation(1).unwrap());
        runner.poll(1);
        let mut newcomer = newcomer();
        newcomer.poll(usize::MAX);
        let [Regulating(start)] = newcomer.events[..] else { panic!("{:?}", newcomer.events) };
        assert!(runner.events.is_empty() || start >= 10, "it may send at {}", start + 1);
        newcomer.rti.time_advance_request(20).unwrap();
        runner.poll(usize::MAX);
        assert_eq!(runner.events, [Grant(10)]);
    });
}

#[test]
fn regulation_and_constraint_can_be_enabled_at_once() {
    check(2, || {
        let [mut regulator, mut runner] = federation([(false, false); 2]);
        runner.rti.time_advance_request(10).unwrap();
        runner.poll(usize::MAX);
        regulator.poll(usize::MAX);
        let regulator = meanwhile(regulator, |new| new.rti.enable_time_regulation(1).unwrap());
        runner.rti.enable_time_constrained().unwrap();
        runner.poll(1);
        let mut regulator = regulator();
        regulator.poll(usize::MAX);
        let [Regulating(start)] = regulator.events[..] else { panic!("{:?}", regulator.events) };
        assert!(!runner.rti.is_time_constrained() || start + 1 >= 10);
        regulator.rti.time_advance_request(20).unwrap();
        runner.poll(usize::MAX);
        assert!(runner.rti.is_time_constrained());
    });
}
