//! No grant comes before its step's data, and the order repeats.

use crate::peer::{Event, Peer, values};
use crate::site::{Site, hold, say};
use pacer_rti::TimeType;

/// When released, it sends at the time that is its name, and advances to 10.
fn send_once(site: &Site, name: &str) {
    let mut peer = Peer::join(site, name).sending().regulating();
    say("ready");
    hold();
    peer.send_at(name.parse().unwrap(), name.parse().unwrap());
    peer.advance(10);
    say("advanced");
    hold();
}

#[test]
pub fn nothing_is_delivered_until_the_slowest_regulator_has_advanced() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "c").receiving().constrained();
    let [mut a, mut b] = ["8", "3"].map(|name| site.spawn(name, send_once).heard("ready"));
    receiver.rti.time_advance_request(10).unwrap();
    a.release();
    let _a = a.heard("advanced");
    assert_eq!(receiver.pending(), []);
    b.release();
    assert_eq!(receiver.until(Event::Grant(10)), values([3, 8]));
}

#[test]
pub fn request_for_the_final_time_is_granted_the_next_message() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "waiter").receiving().regulating().constrained();
    let mut sender = site.spawn("5", send_once).heard("ready");
    receiver.rti.next_message_request(TimeType::Integer64.final_time()).unwrap();
    assert_eq!(receiver.pending(), []);
    sender.release();
    assert_eq!(receiver.until(Event::Grant(5)), values([5]));
}

#[test]
pub fn new_regulators_never_send_into_the_past_of_new_constrained_federates() {
    let (site, _rti) = Site::with_federation();
    let mut regulator = site.spawn("regulator", |site, name| {
        for _ in 0..40 {
            let mut peer = Peer::join(site, name).sending().regulating();
            let earliest = peer.rti.logical_time().as_i64() + 1;
            peer.send_at(earliest as u64, earliest);
        }
        Peer::join(site, name).rti.post("done", "").unwrap();
        say("done");
    });
    let mut is_done = false;
    while !is_done {
        let mut peer = Peer::join(&site, "runner").constrained().receiving();
        for time in 1..=2000 {
            for event in peer.advance(time) {
                assert!(event == Event::Remove || event == Event::Value(time as u64), "{event:?}");
            }
        }
        is_done = peer.rti.postings().contains_key("done");
    }
    assert_eq!(regulator.hear(), "done");
}

#[test]
pub fn sequence_goes_by_stamp_name_and_send_order_whatever_the_join_order() {
    const STEPS: u64 = 300;
    for names in [["1", "2", "3"], ["3", "1", "2"]] {
        let (site, _rti) = Site::with_federation();
        let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
        let mut senders = names.map(|name| {
            let sender = site.spawn(name, |site, name| {
                let mut peer = Peer::join(site, name).sending().regulating().constrained();
                let own: u64 = name.parse().unwrap();
                say("ready");
                hold();
                for step in 1..=STEPS {
                    // The later stamp goes first, so no ring is in stamp order.
                    for (stamp, index) in [(2 * step, 0), (2 * step - 1, 0), (2 * step, 1)] {
                        peer.send_at(stamp * 100 + own * 10 + index, stamp as i64);
                    }
                    peer.advance(2 * step as i64);
                }
                hold();
            });
            sender.heard("ready")
        });
        senders.iter_mut().for_each(|sender| sender.release());
        for stamp in 1..=2 * STEPS {
            let of = |own: u64| (0..2 - stamp % 2).map(move |index| stamp * 100 + own * 10 + index);
            assert_eq!(receiver.advance(stamp as i64), values((1..=3).flat_map(of)));
        }
    }
}

#[test]
pub fn events_that_cause_each_other_come_in_order_across_idle_gaps() {
    const EVENTS: u64 = 150;
    fn stamp(number: u64) -> i64 {
        (1 + number * 1000 + number % 7) as i64
    }
    let (site, _rti) = Site::with_federation();
    let mut watcher = Peer::join(&site, "watcher").receiving().constrained();
    let mut relays = ["0", "1", "2"].map(|name| {
        let relay = site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).sending().receiving().regulating().constrained();
            let own: u64 = name.parse().unwrap();
            say("ready");
            hold();
            if own == 0 {
                peer.send_at(0, 1);
            }
            let mut next = u64::from(own == 0);
            while next < EVENTS {
                peer.rti.next_message_request(i64::from(i32::MAX)).unwrap();
                assert_eq!(peer.until(Event::Grant(stamp(next))), values([next]));
                next += 1;
                if next % 3 == own && next < EVENTS {
                    peer.send_at(next, stamp(next));
                    next += 1;
                }
            }
            peer.rti.disable_time_regulation().unwrap();
            hold();
        });
        relay.heard("ready")
    });
    relays.iter_mut().for_each(|relay| relay.release());
    for number in 0..EVENTS {
        watcher.rti.next_message_request(i64::from(i32::MAX)).unwrap();
        assert_eq!(watcher.until(Event::Grant(stamp(number))), values([number]));
    }
}
