//! Saves outlive their execution, and conclude when a federate dies.

use crate::life_and_death::linger;
use crate::peer::{Event, Peer, joining, lost, values};
use crate::site::{FEDERATION, PATIENCE, Site, eventually, hold, say};
use pacer_rti::Exception;

/// Does its part of a save or restore, until `last`.
pub fn take_part(peer: &mut Peer, last: Event) {
    let mut event = None;
    while event.as_ref() != Some(&last) {
        assert!(
            peer.rti.evoke_callback(PATIENCE, |_, callback| event = Event::of(callback)).unwrap()
        );
        assert_ne!(event, Some(Event::NotSaved));
        peer.rti.complete_save_or_restore().unwrap();
    }
}

#[test]
pub fn save_is_restored_by_a_new_execution_with_the_messages_that_were_waiting() {
    let (site, rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending().regulating();
        [3, 20, 10].into_iter().for_each(|time| peer.send_at(time as u64, time));
        peer.advance(5);
        say("sent");
        take_part(&mut peer, Event::Saved);
        say("saved");
        hold();
    });
    let sender = sender.heard("sent");
    assert_eq!(receiver.advance(5), values([3]));
    receiver.rti.time_advance_request(15).unwrap();
    receiver.rti.request_federation_save("noon", None).unwrap();
    take_part(&mut receiver, Event::Saved);
    sender.heard("saved").kill();
    drop((receiver, rti));
    site.unlink();
    eventually(|| site.files().is_empty());

    // They join in the other order, so their handles and seats differ from the saved ones.
    let _rti = site.create();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name);
        say("joined");
        take_part(&mut peer, Event::Restored);
        assert_eq!(peer.rti.logical_time().as_i64(), 5);
        peer.advance(30);
        hold();
    });
    let _sender = sender.heard("joined");
    let mut receiver = Peer::join(&site, "receiver");
    receiver.rti.request_federation_restore("noon").unwrap();
    take_part(&mut receiver, Event::Restored);
    assert_eq!(receiver.until(Event::Grant(15)), values([10]));
    assert_eq!(receiver.advance(30), values([20]));
}

#[test]
pub fn save_refuses_joiners_and_concludes_when_a_federate_dies() {
    let (site, rti) = Site::with_federation();
    let mut peer = Peer::join(&site, "survivor");
    let victim = site.spawn("victim", linger).heard("ready");
    peer.rti.request_federation_save("noon", None).unwrap();
    peer.until(Event::Saving);
    peer.rti.complete_save_or_restore().unwrap();
    let refused = Peer::new(&rti, FEDERATION, joining("late")).err().unwrap();
    assert_eq!(refused.exception(), Exception::SaveInProgress);
    victim.kill();
    assert_eq!([peer.until(Event::NotSaved), peer.pending()].concat(), [lost("victim")]);
    peer.rti.request_federation_save("noon", None).unwrap();
    take_part(&mut peer, Event::Saved);
}
