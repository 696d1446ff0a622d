//! What is delivered, in which order, and on which thread.

use crate::peer::{Event, Peer, joining, values};
use crate::site::{BACKLOG, FOM, PATIENCE, Site, creation, hold, say};
use pacer_rti::{Callback, Immediate, TimeType};
use std::sync::mpsc;
use std::time::Duration;

#[test]
pub fn discovery_updates_and_removal_are_seen_in_the_order_they_were_made() {
    // Enough for the ring to wrap and, where no record takes a round trip, for the log to jump.
    fn objects(site: &Site) -> u64 {
        if site.spread.hosts == 1 { 8000 } else { 1000 }
    }
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending();
        for number in 0..objects(site) {
            peer.send(2 * number, 40);
            peer.send(2 * number + 1, 100);
            peer.rti.delete_object_instance(peer.object, &[], None).unwrap();
            peer.object = peer.rti.register_object_instance(peer.class).unwrap();
        }
    });
    for number in 0..objects(&site) {
        let expected = [
            Event::Discover,
            Event::Value(2 * number),
            Event::Value(2 * number + 1),
            Event::Remove,
        ];
        assert_eq!([(); 4].map(|()| receiver.next()), expected);
    }
    sender.finish();
}

#[test]
pub fn values_of_up_to_16_mb_arrive_whole_in_both_orders() {
    const SIZES: [usize; 7] = [16, 4095, BACKLOG / 4 - 32, BACKLOG / 4, BACKLOG + 1, 16 << 20, 17];
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending().regulating();
        for time in [None, Some(peer.rti.logical_time().as_i64() + 1)] {
            for len in SIZES {
                peer.try_send(len as u64, len, time.map(Into::into)).unwrap();
            }
        }
    });
    let mut events = Vec::new();
    for time in 1.. {
        events.extend(receiver.advance(time));
        if events.last() == Some(&Event::Remove) {
            break;
        }
    }
    events.pop();
    assert_eq!(events, values(SIZES.repeat(2).into_iter().map(|len| len as u64)));
    sender.finish();
}

#[test]
fn one_process_can_have_several_federates_in_several_federations() {
    let site = Site::new();
    let (rti, names) = (site.rti(), ["a b", "a/b", "ünï"]);
    let mut pairs = names.map(|federation| {
        rti.create_federation_execution_with(federation, &creation(FOM)).unwrap();
        let join = |name| Peer::new(&rti, federation, joining(name)).unwrap();
        (join("sender").sending().regulating(), join("receiver").receiving().constrained())
    });
    let listed = names.map(|name| (name.to_owned(), TimeType::Integer64));
    assert_eq!(rti.list_federation_executions().unwrap(), listed);
    for (number, (sender, _)) in (0..).zip(&mut pairs) {
        sender.send_at(number, 1);
        sender.advance(1);
    }
    for (number, (_, receiver)) in (0..).zip(&mut pairs) {
        assert_eq!(receiver.advance(1), values([number]));
    }
    drop(pairs);
    names.iter().for_each(|name| rti.destroy_federation_execution(name).unwrap());
    assert!(site.files().is_empty());
}

fn send_ten(site: &Site, name: &str) {
    let mut peer = Peer::join(site, name).sending();
    (0..10).for_each(|number| peer.send(number, 16));
}

#[test]
fn evoked_callbacks_wait_until_they_are_evoked_and_enabled() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    receiver.rti.disable_callbacks().unwrap();
    site.spawn("sender", send_ten).finish();
    assert_eq!(receiver.pending(), []);
    receiver.rti.enable_callbacks().unwrap();
    let mut events = Vec::new();
    let evoked = receiver.rti.evoke_multiple_callbacks(Duration::ZERO, PATIENCE, |_, callback| {
        events.extend(Event::of(callback));
    });
    assert!(evoked.unwrap() >= 12);
    assert_eq!(events, [vec![Event::Discover], values(0..10), vec![Event::Remove]].concat());
}

#[test]
pub fn immediate_callbacks_come_by_themselves_also_for_calls_from_other_threads() {
    let (site, _rti) = Site::with_federation();
    let (events, heard) = mpsc::channel();
    let receiver =
        Immediate::new(Peer::join(&site, "receiver").receiving().rti, move |_, callback| {
            Event::of(callback).into_iter().for_each(|event| _ = events.send(event));
        });
    site.spawn("sender", send_ten).finish();
    let next = || heard.recv_timeout(PATIENCE).unwrap();
    assert_eq!([(); 12].map(|()| next())[1..11], values(0..10));
    for time in 1..100 {
        std::thread::sleep(Duration::from_micros(20 * time as u64));
        receiver.with(|rti| rti.time_advance_request(time)).unwrap();
        assert_eq!(next(), Event::Grant(time));
    }
    drop(receiver);
    assert_eq!(Peer::join(&site, "receiver").rti.members().count(), 1);
}

#[test]
pub fn values_keep_their_order_as_an_attribute_goes_from_owner_to_owner() {
    const TURNS: u64 = 30;
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    let owners = ["0", "1"].map(|name| {
        let owner = site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).receiving();
            let attributes = [peer.reliable];
            peer.rti.publish_object_class_attributes(peer.class, &attributes).unwrap();
            if name == "0" {
                peer.object = peer.rti.register_object_instance(peer.class).unwrap();
            }
            say("ready");
            hold();
            for turn in (name.parse().unwrap()..TURNS).step_by(2) {
                let mut is_owner = turn == 0;
                while !is_owner {
                    let evoked =
                        peer.rti.evoke_callback(PATIENCE, |rti, callback| match callback {
                            Callback::RequestAttributeOwnershipAssumption { object, .. } => {
                                rti.attribute_ownership_acquisition_if_available(
                                    object,
                                    &attributes,
                                )
                                .unwrap();
                            }
                            Callback::AttributeOwnershipAcquisitionNotification {
                                object, ..
                            } => {
                                (peer.object, is_owner) = (object, true);
                            }
                            _ => {}
                        });
                    assert!(evoked.unwrap());
                }
                (0..3).for_each(|index| peer.send(3 * turn + index, 16));
                peer.rti
                    .unconditional_attribute_ownership_divestiture(peer.object, &attributes)
                    .unwrap();
            }
            hold();
        });
        owner.heard("ready")
    });
    let _owners = owners.map(|mut owner| {
        owner.release();
        owner
    });
    assert_eq!(receiver.until(Event::Value(3 * TURNS - 1)), values(0..3 * TURNS - 1));
}
