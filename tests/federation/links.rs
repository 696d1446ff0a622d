//! What only a federation over several hosts has: traffic, batches that race, cuts and bad batches.

use crate::life_and_death::assert_survives;
use crate::peer::{Event, Peer, joining, lost, value, values};
use crate::rig::{Rig, plan, run_frames};
use crate::saves::take_part;
use crate::site::{BACKLOG, FEDERATION, FOM, Site, creation, eventually, hold, say};
use crate::spread::{SPREAD, Spread};
use nix::sys::signal::Signal;
use pacer_net::link::{CONGESTED_BYTES, Traffic};
use pacer_rti::manager::{Drive, Manager, MasterPlan};
use pacer_rti::{Callback, Exception, Joining, Phase, Role};
use pacer_rti_core::Medium;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

fn hosts(count: usize) -> Site {
    SPREAD.set(Spread::over(count));
    Site::new()
}

fn linked(count: usize) -> Site {
    let site = hosts(count);
    site.create();
    site
}

fn join(site: &Site, host: usize, name: &str) -> Peer {
    Peer::new(&site.rti_on(host), FEDERATION, joining(name)).unwrap()
}

fn traffic(site: &Site, host: usize) -> Vec<Traffic> {
    site.with_network(|network| network.links[host].as_ref().unwrap().traffic())
}

/// A regulator that has sent at 1, and holds time up.
fn lingering(site: &Site, host: usize, name: &str) -> Peer {
    let mut peer = join(site, host, name).sending().regulating();
    peer.send_at(1, 1);
    peer.synchronize();
    peer
}

#[track_caller]
pub fn assert_is_cut_off(peer: &mut Peer, cause: &str) {
    let mut events = std::iter::repeat_with(|| peer.next());
    let why = events
        .find_map(|event| if let Event::Disconnected(why) = event { Some(why) } else { None });
    assert!(why.as_ref().unwrap().contains(cause), "{why:?}");
    assert_eq!(peer.rti.post("late", "").unwrap_err().exception(), Exception::NotConnected);
}

#[test]
fn update_crosses_once_to_each_host_that_wants_it_and_with_its_frame() {
    const FRAMES: u64 = 20;
    let site = linked(4);
    let mut readers = [(2, "x"), (2, "y"), (3, "z"), (1, "near")]
        .map(|(host, name)| join(&site, host, name).receiving().constrained());
    let mut sender = join(&site, 1, "sender").sending().regulating();
    let before = traffic(&site, 1);
    for time in 1..=FRAMES {
        (0..10).for_each(|index| sender.try_send(index, 1000, Some((time as i64).into())).unwrap());
        sender.advance(time as i64);
        for reader in &mut readers {
            assert_eq!(reader.advance(time as i64), values(0..10));
        }
    }
    let after = traffic(&site, 1);
    assert_eq!(Vec::from_iter(after.iter().map(|to| to.messages_sent)), [0, 0, 200, 200]);
    let bytes = |to: usize| after[to].bytes_sent - before[to].bytes_sent;
    assert!(bytes(0) < 100_000 && (200_000..300_000).contains(&bytes(2)), "{after:?}");
}

/// A reader and a sender, whose deletion has overtaken its update and so is not delivered.
fn overtake(site: &Site) -> [Peer; 2] {
    let mut reader = join(site, 2, "reader").receiving();
    let mut sender = join(site, 1, "sender").sending();
    assert_eq!(reader.next(), Event::Discover);
    site.with_network(|network| network.cables.hold(1, 2, true));
    sender.send(7, 16);
    sender.rti.delete_object_instance(sender.object, &[], None).unwrap();
    assert!(!reader.rti.evoke_callback(Duration::from_millis(100), |_, _| {}).unwrap());
    [reader, sender]
}

#[test]
fn record_waits_for_the_messages_that_were_sent_before_it_another_way() {
    let site = linked(3);
    let [mut reader, _sender] = overtake(&site);
    site.with_network(|network| network.cables.hold(1, 2, false));
    assert_eq!([reader.next(), reader.next()], [Event::Value(7), Event::Remove]);
}

#[test]
fn what_waits_is_not_delivered_once_the_first_host_is_lost() {
    let site = linked(3);
    let [mut reader, _sender] = overtake(&site);
    site.with_network(|network| network.cables.isolate(0, "it is silent"));
    assert!(matches!(reader.next(), Event::Disconnected(_)));
}

#[test]
fn host_that_is_cut_off_stops_and_the_others_lose_its_federates() {
    let site = linked(3);
    let mut survivors =
        [0, 1].map(|host| join(&site, host, &host.to_string()).receiving().constrained());
    let mut victim = lingering(&site, 2, "victim");
    // Its last record is in the log, while the batch before it never reaches the second host.
    site.with_network(|network| network.cables.hold(2, 1, true));
    victim.rti.post("last", "").unwrap();
    site.with_network(|network| network.cables.isolate(2, "the cable is cut"));
    assert_is_cut_off(&mut victim, "the cable is cut");
    let refused = Peer::new(&site.rti_on(2), FEDERATION, joining("late")).err().unwrap();
    assert_eq!(refused.exception(), Exception::FederationExecutionDoesNotExist);
    for survivor in &mut survivors {
        assert_survives(survivor, "victim");
        assert!(survivor.rti.postings().contains_key("last"));
    }
    assert_eq!(join(&site, 1, "victim").rti.members().count(), 3);
}

#[test]
fn federate_that_joins_as_its_host_is_lost_is_resigned() {
    let site = linked(3);
    let mut survivor = join(&site, 1, "survivor");
    site.with_network(|network| network.cables.hold(2, 1, true));
    let _victim = join(&site, 2, "victim");
    site.with_network(|network| network.cables.isolate(2, "the cable is cut"));
    survivor.until(lost("victim"));
}

#[test]
fn without_the_first_host_all_others_stop_even_in_the_middle_of_a_service() {
    let site = linked(3);
    let [mut first, mut second, mut third] =
        [0, 1, 2].map(|host| join(&site, host, &host.to_string()));
    site.with_network(|network| network.cables.hold(1, 0, true));
    std::thread::scope(|scope| {
        let post = scope.spawn(|| second.rti.post("never", "").unwrap_err());
        std::thread::sleep(Duration::from_millis(50));
        site.with_network(|network| network.cables.isolate(0, "it is silent"));
        assert_eq!(post.join().unwrap().exception(), Exception::NotConnected);
    });
    assert_is_cut_off(&mut second, r#"host "a" is lost: it is silent"#);
    assert_is_cut_off(&mut third, r#"host "a" is lost: it is silent"#);
    let mut reasons = Vec::new();
    eventually(|| {
        let heard = first.rti.evoke_callback(Duration::ZERO, |_, callback| {
            if let Callback::FederateLost { reason, .. } = callback {
                reasons.push(reason);
            }
        });
        heard.map(|_| reasons.len() == 2).unwrap()
    });
    reasons.sort();
    assert_eq!(reasons, ["b", "c"].map(|host| format!("its host {host:?} is lost: it is silent")));
}

#[test]
fn death_of_a_links_process_is_a_cut() {
    let site = hosts(2);
    let links = site.spawn("links", |site, _| {
        site.create();
        say("linked");
        hold();
    });
    let links = links.heard("linked");
    let mut survivor = join(&site, 0, "survivor").receiving().constrained();
    let mut victim = lingering(&site, 1, "victim");
    links.kill();
    assert_is_cut_off(&mut victim, "has ended");
    assert_survives(&mut survivor, "victim");
    drop((survivor, victim));
    eventually(|| site.files().is_empty());
}

#[test]
fn link_that_is_closed_first_sends_what_is_left() {
    let site = linked(2);
    let mut survivor = join(&site, 0, "survivor").receiving().constrained();
    let mut leaver = join(&site, 1, "leaver").sending().regulating();
    leaver.send_at(1, 1);
    site.with_network(|network| network.links[1] = None);
    assert_is_cut_off(&mut leaver, "closed");
    assert_survives(&mut survivor, "leaver");
}

#[test]
fn damaged_batches_end_their_senders_link_alone() {
    for seed in 0..crate::chaos::setting("PACER_BAD_LINKS", 20) {
        let mut random = fastrand::Rng::with_seed(seed);
        let site = linked(3);
        let mut reader = join(&site, 1, "reader").receiving();
        let mut sender = join(&site, 0, "sender").sending();
        let mut culprit = lingering(&site, 2, "culprit");
        let (cables, to) = (site.with_network(|network| network.cables.clone()), random.usize(..2));
        let has_ended = || site.with_network(|network| network.links[2].as_ref().unwrap().ending());
        while has_ended().is_none() {
            // Mostly small numbers, which get further than noise would. No record, which is trusted.
            let byte = |_| if random.u8(..8) == 0 { random.u8(128..) } else { random.u8(..16) };
            let tail = Vec::from_iter((0..40).map(byte));
            cables.send(2, to, &[&[0, 5, 5], &tail[..random.usize(..40)]].concat());
            std::thread::sleep(Duration::from_micros(200));
        }
        assert_is_cut_off(&mut culprit, r#"cannot take a batch from "c""#);
        reader.until(lost("culprit"));
        sender.send(9, 16);
        reader.until(Event::Value(9));
    }
}

#[test]
fn saves_stay_in_the_first_hosts_folder_whoever_asks_and_whatever_the_label() {
    const LABEL: &str = "../../elsewhere";
    let site = linked(3);
    let mut writer = join(&site, 1, "only");
    writer.rti.request_federation_save(LABEL, None).unwrap();
    take_part(&mut writer, Event::Saved);
    drop(writer);
    let names = |folder: &std::path::Path| {
        let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
        std::collections::BTreeSet::from_iter(entries.map(|name| name.into_string().unwrap()))
    };
    assert!(names(&site.folder).iter().eq(["saves0", "shm0", "shm1", "shm2"]));
    assert_eq!(names(&site.settings_on(0).saves.join(FEDERATION)).len(), 1);
    let mut reader = join(&site, 2, "only");
    reader.rti.request_federation_restore(LABEL).unwrap();
    take_part(&mut reader, Event::Restored);
}

#[test]
fn every_hosts_log_stays_short_and_serves_late_joiners() {
    let site = linked(3);
    let mut writer = join(&site, 1, "writer").sending();
    for number in 0..200 {
        writer.rti.post("filler", &format!("{number} {}", "x".repeat(100_000))).unwrap();
    }
    writer.synchronize();
    assert!(site.shared_bytes() < 12 << 20, "{} kB", site.shared_bytes() >> 10);
    for host in 0..3 {
        let mut late = join(&site, host, "late").receiving();
        assert!(late.rti.postings()["filler"].starts_with("199 "));
        writer.send(5, 16);
        assert_eq!([late.next(), late.next()], [Event::Discover, Event::Value(5)]);
    }
}

#[test]
fn services_of_a_distant_host_get_past_a_flood_of_records_on_the_first() {
    SPREAD.set(Spread { max_delay: Duration::from_millis(1), ..Spread::over(2) });
    let (site, _rti) = Site::with_federation();
    let (mut near, is_done) = (join(&site, 0, "near"), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                near.rti.post("near", "").unwrap();
            }
        });
        let mut far = join(&site, 1, "far");
        (0..10).for_each(|_| far.rti.post("far", "").unwrap());
        is_done.store(true, Relaxed);
    });
    near.rti.post("near", "").unwrap();
    assert!(near.rti.postings().contains_key("far"));
}

#[test]
fn each_host_has_its_share_of_the_seats_and_they_are_used_again() {
    let site = linked(16);
    let mut peers = Vec::from_iter((0..15).map(|number| join(&site, 5, &number.to_string())));
    let refused = Peer::new(&site.rti_on(5), FEDERATION, joining("more")).err().unwrap();
    assert!(refused.cause().contains("all 15 seats of this host"), "{refused}");
    let mut reader = join(&site, 15, "reader").receiving();
    peers.clear();
    let mut successor = None;
    eventually(|| {
        reader.pending();
        successor = Peer::new(&site.rti_on(5), FEDERATION, joining("more")).ok();
        successor.is_some()
    });
    let mut successor = successor.unwrap().sending();
    successor.send(3, 16);
    assert_eq!(reader.until(Event::Value(3)), []);
    let member = reader.rti.members().find(|member| member.name == "more").unwrap();
    assert_eq!((reader.rti.host_of(member), reader.rti.is_local(member)), (Some("f"), false));
}

#[test]
fn link_refuses_a_federation_that_was_created_for_other_hosts() {
    let (site, cables) =
        (hosts(2), crate::cables::Cables::new(Spread::over(2).names(), Duration::ZERO));
    let rti = site.rti_on(0);
    rti.create_federation_execution_with(FEDERATION, &creation(FOM)).unwrap();
    let refused = pacer_net::link::Link::lead(&rti, FEDERATION, cables.end(0), None).err().unwrap();
    assert!(refused.cause().contains(r#"not ["a", "b"]"#), "{refused}");
}

#[test]
fn manager_has_the_figures_and_overruns_of_remote_federates() {
    let site = hosts(2);
    let mut rig = Rig::new(&site, plan(&site, Some(50), &[("far", "1ms")]));
    let far = site.spawn_on(1, &["env"], "far", |site, name| {
        let mut peer = Peer::join(site, name).sending();
        assert_eq!(peer.rti.plan().unwrap().saves, site.settings().saves);
        run_frames(&mut peer, |peer, frame| {
            peer.send(frame.number, 16);
            std::thread::sleep(Duration::from_millis(if frame.number == 10 { 5 } else { 0 }));
        });
    });
    rig.reach(Phase::PostProcessing);
    far.finish();
    rig.until(|rig| rig.manager.federate().members().count() == 1);
    let [(_, figures)] = &rig.manager.take_departed()[..] else { panic!() };
    assert_eq!((figures.sent, figures.grants, figures.wait.count()), (50, 50, 50));
    assert!(rig.overruns.contains(&11), "{:?}", rig.overruns);
}

/// Runs a rig to its end, in which a sender on the first host sends more than its backlog.
fn flood_from_rig(site: &Site, is_reliable: bool, before: impl FnOnce()) -> (Rig, Peer) {
    let mut rig = Rig::new(site, plan(site, Some(200), &[("sender", "1ms")]));
    let reader = join(site, 1, "reader").receiving();
    let mut sender = join(site, 0, "sender").sending().regulating();
    before();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let attribute = if is_reliable { sender.reliable } else { sender.best_effort };
            let frames = run_frames(&mut sender, |peer, frame| {
                let values = [(attribute, value(frame.number, BACKLOG / 25))];
                peer.rti.update_attribute_values(peer.object, values, &[], None).unwrap();
            });
            assert_eq!(frames, 200);
        });
        rig.reach(Phase::PostProcessing);
    });
    rig.until(|rig| rig.manager.federate().members().all(|member| member.name != "sender"));
    (rig, reader)
}

#[test]
fn paced_sender_resigns_a_remote_laggard_which_has_lost_nothing_until_then() {
    let site = hosts(2);
    let (rig, mut reader) = flood_from_rig(&site, true, || {});
    let [(name, reason)] = &rig.losses[..] else { panic!("{:?}", rig.losses) };
    assert!(name == "reader" && reason.contains("set backlog = "), "{name}: {reason}");
    let events = reader.until(Event::Disconnected(format!("this federate was expelled: {reason}")));
    assert_eq!(events, values(0..events.len() as u64));
}

#[test]
fn link_that_stands_still_delays_no_paced_sender() {
    let site = hosts(2);
    let stall = || site.with_network(|network| network.cables.hold(0, 1, true));
    let (rig, mut reader) = flood_from_rig(&site, false, stall);
    assert_eq!(rig.losses, []);
    site.with_network(|network| network.cables.hold(0, 1, false));
    let received = reader.pending().iter().filter(|event| matches!(event, Event::Value(_))).count();
    assert_eq!(received as u64 + reader.rti.missed_messages(), 200);
}

/// Checks that the values are in order, and with those that were missed add up to `count`.
fn assert_knows_its_gap(reader: &mut Peer, count: u64) {
    let number = |event| if let Event::Value(number) = event { Some(number) } else { None };
    let numbers = Vec::from_iter(reader.pending().into_iter().filter_map(number));
    assert!(numbers.is_sorted() && reader.rti.missed_messages() > 0, "{numbers:?}");
    assert_eq!(numbers.len() as u64 + reader.rti.missed_messages(), count);
}

#[test]
fn congested_link_drops_what_is_only_for_observers_and_they_know() {
    const LEN: usize = BACKLOG / 2;
    const COUNT: u64 = (CONGESTED_BYTES / LEN + 50) as u64;
    let site = linked(2);
    let joining = Joining { role: Role::Observer, ..joining("observer") };
    let mut observer = Peer::new(&site.rti_on(1), FEDERATION, joining).unwrap().receiving();
    let mut sender = join(&site, 0, "sender").sending();
    site.with_network(|network| network.cables.hold(0, 1, true));
    (0..COUNT).for_each(|number| sender.send(number, LEN));
    let Traffic { bytes_sent, messages_dropped, .. } = traffic(&site, 0)[1];
    assert!(bytes_sent < (CONGESTED_BYTES + 4 * BACKLOG) as u64 && messages_dropped > 40);
    site.with_network(|network| network.cables.hold(0, 1, false));
    assert_knows_its_gap(&mut observer, COUNT);
}

#[test]
fn best_effort_messages_that_a_stopped_link_has_missed_are_counted() {
    let site = hosts(2);
    let mut rig = Rig::unlinked(&site, plan(&site, Some(200), &[("sender", "1ms")]));
    let links = site.spawn("links", |site, _| {
        site.link();
        say("linked");
        hold();
    });
    let links = links.heard("linked");
    let mut reader = join(&site, 1, "reader").receiving();
    let mut sender = join(&site, 0, "sender").sending();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            run_frames(&mut sender, |peer, frame| {
                links.signal(Signal::SIGSTOP);
                let values = [(peer.best_effort, value(frame.number, BACKLOG / 25))];
                peer.rti.update_attribute_values(peer.object, values, &[], None).unwrap();
            });
        });
        rig.reach(Phase::PostProcessing);
    });
    links.signal(Signal::SIGCONT);
    assert_knows_its_gap(&mut reader, 200);
}

#[test]
fn ticks_from_another_host_pace_the_rig() {
    let site = hosts(2);
    let master = MasterPlan { drive: Drive::Ticks, ..MasterPlan::default() };
    let plan = plan(&site, None, &[]);
    let mut manager =
        Manager::create(site.creator(), FEDERATION, &creation(FOM), plan, master).unwrap();
    site.link();
    let far = join(&site, 1, "far");
    let mut reach = |is_so: &dyn Fn(&Manager) -> bool| {
        eventually(|| manager.poll(Duration::ZERO, |_, _| {}).map(|()| is_so(&manager)).unwrap());
    };
    reach(&|manager| manager.federate().phase() == Some(Phase::Running));
    for steps in 1..=5 {
        far.rti.ticker().tick();
        reach(&|manager| manager.reading().steps == steps);
    }
}

#[test]
fn remote_reader_that_stays_a_few_messages_behind_holds_no_sender_up() {
    let site = linked(2);
    let mut far = join(&site, 1, "far");
    far.rti.subscribe_object_class_attributes(far.class, &[far.reliable]).unwrap();
    let mut near = join(&site, 0, "near");
    near.rti.subscribe_object_class_attributes(near.class, &[near.best_effort]).unwrap();
    let mut sender = join(&site, 0, "sender").sending();
    far.synchronize();
    assert_eq!([near.next(), far.next()], [Event::Discover, Event::Discover]);
    // Nearly all of the sender's ring goes to what stays on its host.
    for number in 0..100 {
        let values = [(sender.best_effort, value(number, BACKLOG / 16))];
        sender.rti.update_attribute_values(sender.object, values, &[], None).unwrap();
        assert_eq!(near.next(), Event::Value(number));
        sender.send(number, 16);
        sender.synchronize();
        if let Some(earlier) = number.checked_sub(3) {
            assert_eq!(far.next(), Event::Value(earlier));
        }
    }
}

#[test]
fn expelled_federate_does_not_wait_for_a_save_from_the_first_host() {
    let site = hosts(2);
    let (_rig, mut reader) = flood_from_rig(&site, true, || {});
    reader.synchronize();
    let cause = reader.rti.medium_mut().read_save("any").unwrap_err();
    assert!(cause.contains("expelled"), "{cause}");
}

#[test]
fn batch_that_waits_for_itself_or_attaches_nobody_is_refused() {
    const AFTER: u8 = 1;
    const ABOUT: u8 = 5;
    const ATTACHED: u8 = 8;
    let batches: [&[u8]; 3] =
        [&[0, AFTER, 1, 0, 127], &[0, AFTER, 0, 0, 1], &[0, ABOUT, 3, ATTACHED, 4, 0, 0]];
    for batch in batches {
        let site = linked(2);
        let mut survivor = join(&site, 0, "survivor");
        let mut culprit = lingering(&site, 1, "culprit");
        site.with_network(|network| network.cables.send(1, 0, batch));
        assert_is_cut_off(&mut culprit, r#"cannot take a batch from "b""#);
        survivor.until(lost("culprit"));
    }
}
