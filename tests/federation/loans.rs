//! Loaned values arrive whole and in order without a copy, and every buffer comes back.

use crate::peer::{Event, Peer, joining, lost, number_in, value, values};
use crate::rig::{Rig, plan, run_frames};
use crate::saves::take_part;
use crate::site::{BACKLOG, FEDERATION, PATIENCE, Site, eventually, hold, say};
use pacer_rti::{
    AttributeHandle, Callback, Exception, Joining, MessageRetractionHandle, Phase, ResignAction,
    Role,
};

/// More than a ring holds.
const LEN: usize = 2 * BACKLOG + 5;

fn lender(site: &Site, name: &str, buffers: usize) -> Peer {
    let mut peer = Peer::join(site, name).sending();
    peer.rti.reserve_loans(buffers, LEN).unwrap();
    peer
}

fn lend_as(
    peer: &mut Peer,
    attribute: AttributeHandle,
    number: u64,
    time: Option<i64>,
) -> Option<MessageRetractionHandle> {
    let mut loan = peer.rti.loan(LEN).unwrap().expect("a buffer is free");
    loan.copy_from_slice(&value(number, LEN));
    let (none, time) = (std::iter::empty::<(_, &[u8])>(), time.map(Into::into));
    peer.rti
        .update_attribute_values_with_loan(peer.object, none, (attribute, loan), &[], time)
        .unwrap()
}

fn lend(peer: &mut Peer, number: u64, time: Option<i64>) -> Option<MessageRetractionHandle> {
    lend_as(peer, peer.reliable, number, time)
}

fn free_buffers(peer: &mut Peer) -> usize {
    std::iter::from_fn(|| peer.rti.loan(LEN).unwrap()).collect::<Vec<_>>().len()
}

#[test]
pub fn loaned_values_keep_their_place_among_copied_ones_for_every_recipient() {
    const COUNT: u64 = 40;
    let (site, _rti) = Site::with_federation();
    let readers = ["a", "b"].map(|name| {
        let reader = site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).receiving();
            say("ready");
            assert_eq!(peer.until(Event::Remove), values(0..COUNT));
        });
        reader.heard("ready")
    });
    let mut sender = lender(&site, "sender", 2);
    for number in (0..COUNT).step_by(2) {
        eventually(|| free_buffers(&mut sender) > 0);
        lend(&mut sender, number, None);
        sender.send(number + 1, 100);
    }
    drop(sender);
    readers.into_iter().for_each(|reader| reader.finish());
}

#[test]
fn buffer_is_in_use_until_its_last_recipient_has_handled_it() {
    let (site, _rti) = Site::with_federation();
    let [mut first, mut second] = ["a", "b"].map(|name| Peer::join(&site, name).receiving());
    let mut sender = lender(&site, "sender", 1);
    lend(&mut sender, 7, None);
    assert_eq!(first.pending(), values([7]));
    assert_eq!((free_buffers(&mut sender), second.next()), (0, Event::Discover));
    let handle = |_: &mut _, callback: Callback<'_>| {
        assert_eq!((free_buffers(&mut sender), Event::of(callback)), (0, Some(Event::Value(7))));
    };
    assert!(second.rti.evoke_callback(PATIENCE, handle).unwrap());
    assert_eq!(free_buffers(&mut sender), 1);
}

#[test]
fn loan_goes_with_other_values_and_only_to_those_who_subscribe_to_it() {
    let (site, _rti) = Site::with_federation();
    let mut both = Peer::join(&site, "both").receiving();
    let mut small = Peer::join(&site, "small");
    small.rti.subscribe_object_class_attributes(small.class, &[small.best_effort]).unwrap();
    let mut sender = lender(&site, "sender", 1);
    let mut loan = sender.rti.loan(LEN).unwrap().unwrap();
    loan.truncate(1000);
    loan.copy_from_slice(&value(2, 1000));
    let (others, loaned) = ([(sender.best_effort, value(1, 16))], (sender.reliable, loan));
    sender
        .rti
        .update_attribute_values_with_loan(sender.object, others, loaned, b"tag", None)
        .unwrap();
    let numbers = |peer: &mut Peer| {
        let mut numbers = Vec::new();
        let mut note = |_: &mut _, callback: Callback<'_>| {
            if let Callback::ReflectAttributeValues { values, delivery, .. } = callback {
                assert_eq!(delivery.tag, b"tag");
                numbers.extend(values.map(|(_, value)| (number_in(value), value.len())));
            }
        };
        while peer.rti.evoke_callback(Default::default(), &mut note).unwrap() {}
        numbers.sort();
        numbers
    };
    assert_eq!(numbers(&mut both), [(1, 16), (2, 1000)]);
    assert_eq!(free_buffers(&mut sender), 1);
    assert_eq!(numbers(&mut small), [(1, 16)]);
}

#[test]
fn time_stamped_loans_wait_in_their_buffers_and_a_retracted_one_comes_back() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let mut sender = lender(&site, "sender", 3).regulating();
    let [_, _, retracted] = [30, 10, 20].map(|time| lend(&mut sender, time as u64, Some(time)));
    sender.rti.retract(retracted.unwrap()).unwrap();
    assert_eq!((receiver.pending(), free_buffers(&mut sender)), (vec![], 1));
    sender.advance(40);
    assert_eq!((receiver.advance(25), free_buffers(&mut sender)), (values([10]), 2));
    assert_eq!((receiver.advance(35), free_buffers(&mut sender)), (values([30]), 3));
}

#[test]
fn recipient_that_unsubscribes_resigns_or_dies_gives_its_buffers_back() {
    let (site, _rti) = Site::with_federation();
    let mut unsubscriber = Peer::join(&site, "unsubscriber").receiving();
    let mut resigner = Peer::join(&site, "resigner").receiving().constrained();
    let mut sender = lender(&site, "sender", 1).regulating();
    let mut victim = site
        .spawn("victim", |site, name| {
            let mut peer = Peer::join(site, name).receiving().constrained();
            say("ready");
            hold();
            assert_eq!(peer.pending(), []);
            say("holding");
            hold();
        })
        .heard("ready");
    lend(&mut sender, 1, Some(10));
    victim.release();
    let victim = victim.heard("holding");
    unsubscriber.rti.unsubscribe_object_class(unsubscriber.class).unwrap();
    assert_eq!((unsubscriber.pending(), resigner.pending()), (vec![], vec![]));
    resigner.rti.resign_federation_execution(ResignAction::NoAction).unwrap();
    assert_eq!(free_buffers(&mut sender), 0);
    victim.kill();
    sender.until(lost("victim"));
    eventually(|| free_buffers(&mut sender) == 1);
}

#[test]
fn buffer_outlives_its_dead_sender_and_its_memory_is_released_afterwards() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let before = site.shared_bytes();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = lender(site, name, 8).regulating();
        lend(&mut peer, 1, Some(10));
        say("sent");
        hold();
    });
    sender.heard("sent").kill();
    receiver.until(lost("sender"));
    // Each joiner looks for what can be released.
    drop(Peer::join(&site, "passer-by"));
    assert_eq!(receiver.advance(10)[0], Event::Value(1));
    eventually(|| {
        drop(Peer::join(&site, "passer-by"));
        site.shared_bytes() < before + 4 * LEN
    });
}

#[test]
fn save_holds_the_loaned_values_that_were_waiting() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = lender(site, name, 1).regulating();
        lend(&mut peer, 1, Some(10));
        say("sent");
        take_part(&mut peer, Event::Saved);
        take_part(&mut peer, Event::Restored);
        eventually(|| free_buffers(&mut peer) == 1);
        lend(&mut peer, 2, Some(12));
        peer.advance(20);
        hold();
    });
    let _sender = sender.heard("sent");
    receiver.rti.time_advance_request(15).unwrap();
    receiver.rti.request_federation_save("noon", None).unwrap();
    take_part(&mut receiver, Event::Saved);
    receiver.rti.request_federation_restore("noon").unwrap();
    take_part(&mut receiver, Event::Restored);
    assert_eq!(receiver.until(Event::Grant(15)), values([1, 2]));
}

#[test]
fn observer_holds_no_buffer_and_counts_those_that_were_used_again() {
    let (site, rti) = Site::with_federation();
    let joining = Joining { role: Role::Observer, ..joining("observer") };
    let mut observer = Peer::new(&rti, FEDERATION, joining).unwrap().receiving();
    let mut sender = lender(&site, "sender", 2);
    (0..5).for_each(|number| _ = lend(&mut sender, number, None));
    assert_eq!((observer.pending(), observer.rti.missed_messages()), (values([3, 4]), 3));
}

#[test]
fn paced_sender_takes_back_unread_best_effort_buffers_and_they_are_counted() {
    let site = Site::new();
    let mut rig = Rig::new(&site, plan(&site, Some(10), &[("sender", "1ms")]));
    let mut reader = Peer::join(&site, "reader").receiving();
    let sender = site.spawn("sender", |site, name| {
        run_frames(&mut lender(site, name, 2), |peer, frame| {
            lend_as(peer, peer.best_effort, frame.number, None);
        });
    });
    rig.reach(Phase::PostProcessing);
    sender.finish();
    let mut received = reader.pending();
    received.retain(|event| matches!(event, Event::Value(_)));
    assert!(received.contains(&Event::Value(9)), "{received:?}");
    assert_eq!((received.len(), reader.rti.missed_messages()), (2, 8));
}

#[test]
fn misuse_of_loans_is_refused_with_its_cause() {
    let (site, _rti) = Site::with_federation();
    let _receiver = Peer::join(&site, "receiver").receiving();
    let (mut one, mut other) = (lender(&site, "one", 1), lender(&site, "other", 1));
    assert!(one.rti.loan(LEN + 1).err().unwrap().cause().contains("reserve"));
    assert!(one.rti.reserve_loans(0, 8).unwrap_err().cause().contains("1 to 1024"));
    assert!(one.rti.reserve_loans(1, usize::MAX).unwrap_err().cause().contains("256 MB"));
    let refused = (0..8).find_map(|_| one.rti.reserve_loans(1, 8).err());
    assert!(refused.unwrap().cause().contains("8 times"));
    let foreign = one.object;
    let mut send = |peer: &mut Peer, object| {
        let loaned = (peer.reliable, one.rti.loan(LEN).unwrap().unwrap());
        let none = std::iter::empty::<(_, &[u8])>();
        peer.rti.update_attribute_values_with_loan(object, none, loaned, &[], None).unwrap_err()
    };
    let own = other.object;
    assert!(send(&mut other, own).cause().contains("another federate"));
    assert_eq!(send(&mut other, foreign).exception(), Exception::ObjectInstanceNotKnown);
}
