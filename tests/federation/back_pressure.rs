//! No reliable message is dropped silently, and no slow reader delays a paced sender.

use crate::peer::{Event, Peer, joining, value, values};
use crate::rig::{Rig, plan, run_frames};
use crate::site::{BACKLOG, FEDERATION, Part, Site, hold, say};
use pacer_rti::{Immediate, Joining, Phase, Role};
use std::time::Duration;

const COUNT: u64 = 200;
const LEN: usize = BACKLOG / 25;

fn flood(site: &Site, name: &str) {
    let mut peer = Peer::join(site, name).sending();
    say("sending");
    (0..COUNT).for_each(|number| peer.send(number, LEN));
}

#[test]
pub fn unpaced_sender_waits_for_a_slow_reader() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    let sender = site.spawn("sender", flood).heard("sending");
    // Long enough for the sender to check on its reader.
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(receiver.until(Event::Remove), values(0..COUNT));
    sender.finish();
}

#[test]
pub fn senders_that_fill_each_others_rings_do_not_deadlock() {
    let (site, _rti) = Site::with_federation();
    let mut peers = ["a", "b"].map(|name| {
        let peer = site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).receiving().sending();
            say("ready");
            hold();
            (0..=COUNT).for_each(|number| peer.send(number, LEN));
            assert_eq!(peer.until(Event::Value(COUNT)), values(0..COUNT));
        });
        peer.heard("ready")
    });
    peers.iter_mut().for_each(|peer| peer.release());
    peers.into_iter().for_each(|peer| peer.finish());
}

#[test]
pub fn death_of_its_reader_frees_a_blocked_sender() {
    let (site, _rti) = Site::with_federation();
    let reader = site.spawn("reader", |site, name| {
        let _peer = Peer::join(site, name).receiving();
        say("ready");
        hold();
    });
    let reader = reader.heard("ready");
    let sender = site.spawn("sender", flood).heard("sending");
    std::thread::sleep(Duration::from_millis(50));
    reader.kill();
    sender.finish();
}

#[test]
fn full_ring_is_an_error_if_only_the_senders_thread_could_read_it() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    let mut sender = Peer::join(&site, "sender").sending();
    let refused = |number| Some((number, sender.try_send(number, LEN, None).err()?));
    let (sent, error) = (0..COUNT).find_map(refused).unwrap();
    assert!(error.cause().contains("same thread"), "{error}");
    assert_eq!(receiver.pending(), values(0..sent));
}

#[test]
fn sender_waits_for_an_immediate_reader_that_joined_on_its_thread() {
    let (site, _rti) = Site::with_federation();
    let _receiver = Immediate::new(Peer::join(&site, "receiver").receiving().rti, |_, callback| {
        if Event::of(callback) == Some(Event::Value(0)) {
            std::thread::sleep(Duration::from_secs(3));
        }
    });
    let mut sender = Peer::join(&site, "sender").sending();
    assert_eq!((0..COUNT).try_for_each(|number| sender.try_send(number, LEN, None)), Ok(()));
}

/// Checks that the values are in order, and with those that were missed add up to all.
fn assert_gap_is_counted(reader: &mut Peer) {
    let numbers: Vec<_> = reader
        .pending()
        .into_iter()
        .filter_map(|event| if let Event::Value(number) = event { Some(number) } else { None })
        .collect();
    assert!(numbers.is_sorted() && numbers.last() == Some(&(COUNT - 1)), "{numbers:?}");
    assert!(reader.rti.missed_messages() > 0);
    assert_eq!(numbers.len() as u64 + reader.rti.missed_messages(), COUNT);
}

#[test]
pub fn observer_holds_no_space_and_knows_its_gap() {
    let (site, rti) = Site::with_federation();
    let joining = Joining { role: Role::Observer, ..joining("observer") };
    let mut observer = Peer::new(&rti, FEDERATION, joining).unwrap().receiving();
    site.spawn("sender", flood).finish();
    assert_gap_is_counted(&mut observer);
}

/// Runs a rig to its end, past a reader that reads nothing.
fn run_past_reader(site: &Site, sender: Part) -> (Rig, Peer) {
    let mut rig = Rig::new(site, plan(site, Some(COUNT), &[("sender", "1ms")]));
    let reader = Peer::join(site, "reader").receiving();
    let sender = site.spawn("sender", sender);
    rig.reach(Phase::PostProcessing);
    sender.finish();
    rig.until(|rig| rig.manager.federate().members().all(|member| member.name != "sender"));
    (rig, reader)
}

#[test]
fn paced_sender_drops_best_effort_messages_and_they_are_counted() {
    let site = Site::new();
    let (rig, mut reader) = run_past_reader(&site, |site, name| {
        run_frames(&mut Peer::join(site, name).sending(), |peer, frame| {
            let values = [(peer.best_effort, value(frame.number, LEN))];
            peer.rti.update_attribute_values(peer.object, values, &[], None).unwrap();
        });
    });
    assert_eq!(rig.losses, []);
    assert_gap_is_counted(&mut reader);
}

#[test]
fn paced_sender_resigns_a_laggard_and_all_are_told_the_size_needed() {
    let site = Site::new();
    let (rig, mut reader) = run_past_reader(&site, |site, name| {
        let sent = run_frames(&mut Peer::join(site, name).sending(), |peer, frame| {
            peer.send(frame.number, LEN);
        });
        assert_eq!(sent, COUNT);
    });
    let [(name, reason)] = &rig.losses[..] else { panic!("{:?}", rig.losses) };
    assert!(name == "reader" && reason.contains("set backlog = "), "{name}: {reason}");
    let events = reader.until(Event::Disconnected(format!("this federate was expelled: {reason}")));
    assert_eq!(events, values(0..events.len() as u64));
}

#[test]
fn paced_sender_refuses_a_value_that_its_backlog_cannot_hold() {
    let site = Site::new();
    let (rig, _reader) = run_past_reader(&site, |site, name| {
        run_frames(&mut Peer::join(site, name).sending(), |peer, _| {
            let error = peer.try_send(0, BACKLOG, None).unwrap_err();
            assert!(error.cause().contains("backlog"), "{error}");
        });
    });
    assert_eq!(rig.losses, []);
}

#[test]
fn regulator_that_runs_ahead_waits_for_a_slow_constrained_reader() {
    const STEPS: i64 = 300;
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending().regulating();
        say("sending");
        for step in 1..=STEPS {
            (0..100).for_each(|number| peer.send_at(number, step));
            peer.advance(step);
        }
        hold();
    });
    let _sender = sender.heard("sending");
    for step in 1..=STEPS {
        std::thread::sleep(Duration::from_millis(2));
        assert_eq!(receiver.advance(step), values(0..100));
        assert!(receiver.rti.queued() < 2 * BACKLOG / 60, "{}", receiver.rti.queued());
    }
}
