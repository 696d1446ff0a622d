//! Processes die at bad moments, and leave nothing to clean up.

use crate::peer::{Event, Peer, joining, lost, values};
use crate::rig::{Rig, plan};
use crate::site::{BACKLOG, FEDERATION, FOM, Site, creation, eventually, hold, say};
use nix::sys::signal::Signal;
use nix::unistd::{ForkResult, fork};
use pacer_rti::Exception;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// Sends at 1, and then holds time up.
pub fn linger(site: &Site, name: &str) {
    let mut peer = Peer::join(site, name).sending().regulating();
    peer.send_at(1, peer.rti.logical_time().as_i64() + 1);
    say("ready");
    hold();
}

/// Checks that the survivor gets the last value of `linger`, is told of the loss, and goes on.
pub fn assert_survives(survivor: &mut Peer, name: &str) {
    let mut events = survivor.advance(survivor.rti.logical_time().as_i64() + 10);
    let told = events.iter().position(|event| *event == lost(name));
    events.remove(told.expect("it was not told"));
    assert_eq!(events, [Event::Value(1), Event::Remove]);
}

#[test]
pub fn killed_regulator_is_resigned_and_can_rejoin_at_once_under_its_name() {
    let (site, _rti) = Site::with_federation();
    let mut survivor = Peer::join(&site, "survivor").receiving().constrained();
    for _ in 0..5 {
        site.spawn("victim", linger).heard("ready").kill();
        let successor = Peer::join(&site, "victim");
        assert_survives(&mut survivor, "victim");
        drop(successor);
    }
}

#[test]
pub fn synchronization_point_concludes_when_one_federate_dies_and_another_joins() {
    let (site, _rti) = Site::with_federation();
    let mut first = Peer::join(&site, "first");
    let victim = site.spawn("victim", linger).heard("ready");
    first.rti.register_federation_synchronization_point("go", &[], &[]).unwrap();
    first.until(Event::Announced);
    first.rti.synchronization_point_achieved("go", true).unwrap();
    let mut late = Peer::join(&site, "late");
    late.until(Event::Announced);
    late.rti.synchronization_point_achieved("go", true).unwrap();
    assert_eq!(first.pending(), []);
    victim.kill();
    for mut peer in [first, late] {
        assert_eq!(peer.until(Event::Synchronized), [lost("victim")]);
    }
}

#[test]
fn killed_creator_gives_way_to_a_federation_with_a_changed_fom() {
    let site = Site::new();
    let changed = creation(&FOM.replace("Probe", "Sonde"));
    for delay_us in (0..20).map(|round| round * 137) {
        let creator = site.spawn("creator", |site, _| {
            let creation = creation(FOM);
            say("creating");
            loop {
                site.rti().create_federation_execution_with(FEDERATION, &creation).unwrap();
            }
        });
        let creator = creator.heard("creating");
        std::thread::sleep(Duration::from_micros(delay_us));
        creator.kill();
        let rti = site.rti();
        rti.create_federation_execution_with(FEDERATION, &changed).unwrap();
        let mut federate = rti.join_federation_execution_with(FEDERATION, joining("a")).unwrap();
        assert!(federate.get_object_class_handle("Sonde").is_ok());
        drop((federate, rti));
        eventually(|| site.files().is_empty());
    }
}

#[test]
fn new_run_starts_cleanly_after_every_process_was_killed() {
    let (site, rti) = Site::with_federation();
    let all = ["a", "b"].map(|name| site.spawn(name, linger).heard("ready"));
    drop(rti);
    all.iter().for_each(|process| process.signal(Signal::SIGSTOP));
    all.into_iter().for_each(|process| process.kill());
    assert_eq!(site.files().len(), 1);
    let rti = site.create();
    assert_eq!(Peer::join(&site, "a").rti.members().count(), 1);
    drop(rti);
    eventually(|| site.files().is_empty());
}

#[test]
fn join_that_races_the_clean_up_gets_a_whole_federation_or_none() {
    let site = Site::new();
    let mut creator = site.spawn("creator", |site, _| {
        let creation = creation(FOM);
        while !site.folder.join("done").exists() {
            let rti = site.rti();
            if let Err(error) = rti.create_federation_execution_with(FEDERATION, &creation) {
                assert_eq!(error.exception(), Exception::FederationExecutionAlreadyExists);
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        say("done");
    });
    let (mut joins, mut refusals) = (0, 0);
    while joins < 30 || refusals < 30 {
        match Peer::new(&site.rti(), FEDERATION, joining("a")) {
            Ok(peer) => {
                assert_eq!(peer.sending().rti.members().count(), 1);
                assert_eq!(site.files().len(), 1, "it has joined a federation without a name");
                joins += 1;
            }
            Err(error) => {
                assert_eq!(error.exception(), Exception::FederationExecutionDoesNotExist);
                refusals += 1;
            }
        }
    }
    std::fs::write(site.folder.join("done"), "").unwrap();
    assert_eq!(creator.hear(), "done");
    creator.finish();
    eventually(|| site.files().is_empty());
}

#[test]
fn members_go_on_and_notice_deaths_after_the_file_is_removed() {
    let (site, rti) = Site::with_federation();
    let mut survivor = Peer::join(&site, "survivor").receiving().constrained();
    let mut other = Peer::join(&site, "other");
    let victim = site.spawn("victim", linger).heard("ready");
    std::fs::remove_file(&site.files()[0]).unwrap();
    drop(rti);
    let _successor = site.create();
    // Enough for the log to need a further chunk.
    (0..10).for_each(|_| other.rti.post("filler", &"x".repeat(100_000)).unwrap());
    victim.kill();
    assert_survives(&mut survivor, "victim");
    drop((survivor, other));
    assert_eq!(site.files().len(), 1, "the successor's file must stay");
}

#[test]
fn two_layouts_give_an_error_that_names_both() {
    let (site, rti) = Site::with_federation();
    let file = std::fs::File::options().read(true).write(true).open(&site.files()[0]).unwrap();
    let mut ours = [0; 8];
    file.read_exact_at(&mut ours, 8).unwrap();
    file.write_all_at(&0x3db_u64.to_ne_bytes(), 8).unwrap();
    file.write_all_at(b"0.0.9\0", 13 * 8).unwrap();
    let error = Peer::new(&rti, FEDERATION, joining("a")).err().unwrap();
    let both = format!(
        "Pacer 0.0.9 with layout 3db, and this program has Pacer {} with layout {:x}",
        env!("CARGO_PKG_VERSION"),
        u64::from_ne_bytes(ours)
    );
    assert!(error.cause().contains(&both), "{error}");
}

#[test]
fn forked_child_neither_resigns_its_parent_nor_keeps_it_alive() {
    let (site, _rti) = Site::with_federation();
    let mut survivor = Peer::join(&site, "survivor").receiving().constrained();
    let parent = site.spawn("parent", |site, name| {
        let mut peer = Peer::join(site, name).sending().regulating();
        // SAFETY: the other threads of this process are idle, and hold no lock.
        match unsafe { fork() }.unwrap() {
            ForkResult::Parent { child } => _ = nix::sys::wait::waitpid(child, None).unwrap(),
            ForkResult::Child => {
                drop(peer);
                std::process::exit(0);
            }
        }
        peer.send_at(1, 1);
        // SAFETY: as above.
        if unsafe { fork() }.unwrap().is_child() {
            say("ready");
            // Until the test closes the pipe.
            hold();
            std::process::exit(0);
        }
        hold();
    });
    let parent = parent.heard("ready");
    parent.signal(Signal::SIGKILL);
    assert_survives(&mut survivor, "parent");
}

#[test]
fn services_fail_in_a_forked_child_and_the_parent_loses_no_message() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving();
    let parent = site.spawn("parent", |site, name| {
        let mut peer = Peer::join(site, name).sending();
        peer.send(0, 16);
        // SAFETY: the other threads of this process are idle, and hold no lock.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            assert_eq!(
                nix::sys::wait::waitpid(child, None),
                Ok(nix::sys::wait::WaitStatus::Exited(child, 0))
            );
            return peer.send(1, 16);
        }
        let errors = [
            peer.rti.reserve_loans(1, 8).err(),
            peer.try_send(99, 16, None).err(),
            peer.rti.register_object_instance(peer.class).err(),
            peer.rti.time_advance_request(1).err(),
            peer.rti.evoke_callback(Default::default(), |_, _| {}).err(),
            peer.rti.resign_federation_execution(pacer_rti::ResignAction::DeleteObjects).err(),
        ];
        let are_refused = errors
            .iter()
            .all(|error| error.as_ref().is_some_and(|error| error.cause().contains("forked")));
        let can_join = Peer::new(&site.rti(), FEDERATION, joining("child")).is_ok();
        std::process::exit(i32::from(!(are_refused && can_join)));
    });
    assert_eq!(receiver.until(Event::Remove), values(0..2));
    parent.finish();
}

#[test]
fn forked_child_does_not_wait_for_the_callback_thread_of_its_parent() {
    let (site, _rti) = Site::with_federation();
    let parent = site.spawn("parent", |site, name| {
        let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
        let (mut federate, callback_barrier) = (Peer::join(site, name).rti, barrier.clone());
        federate.reserve_object_instance_name("name").unwrap();
        let federate = pacer_rti::Immediate::new(federate, move |_, callback| {
            if let pacer_rti::Callback::ObjectInstanceNameReservationSucceeded(_) = callback {
                // The fork comes between the two.
                callback_barrier.wait();
                callback_barrier.wait();
            }
        });
        barrier.wait();
        // SAFETY: the other threads of this process are idle, and hold only the federate's locks.
        if let ForkResult::Parent { child } = unsafe { fork() }.unwrap() {
            barrier.wait();
            let expected = nix::sys::wait::WaitStatus::Exited(child, 0);
            return assert_eq!(nix::sys::wait::waitpid(child, None), Ok(expected));
        }
        nix::unistd::alarm::set(30);
        let result = federate.evoke_callback(Duration::ZERO, |_, _| {});
        drop(federate);
        std::process::exit(i32::from(!result.is_err_and(|error| error.cause().contains("forked"))));
    });
    parent.finish();
}

#[test]
pub fn stopped_federate_resumes_where_it_was() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().regulating().constrained();
    let sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending().regulating().constrained();
        say("ready");
        for time in 1..i64::MAX {
            peer.send_at(time as u64, time);
            peer.advance(time);
        }
    });
    let sender = sender.heard("ready");
    for time in 1..50 {
        sender.signal(Signal::SIGSTOP);
        drop(Peer::join(&site, "visitor"));
        sender.signal(Signal::SIGCONT);
        assert_eq!(receiver.advance(time), values([time as u64]));
    }
}

#[test]
fn expelled_federate_is_told_even_if_the_log_has_long_moved_on() {
    let (site, _rti) = Site::with_federation();
    let [mut judge, mut sleeper] = ["judge", "sleeper"].map(|name| Peer::join(&site, name));
    judge.rti.expel_federate(sleeper.rti.federate_handle(), "it hangs").unwrap();
    (0..30).for_each(|_| judge.rti.post("filler", &"x".repeat(100_000)).unwrap());
    assert_eq!(sleeper.rti.post("late", "").unwrap_err().exception(), Exception::NotConnected);
    assert!(matches!(sleeper.next(), Event::Disconnected(why) if why.contains("expelled")));
    assert!(!Peer::join(&site, "joiner").rti.postings().contains_key("late"));
}

#[test]
fn refused_joins_leave_no_memory_in_a_rig() {
    let site = Site::new();
    let _rig = Rig::new(&site, plan(&site, None, &[]));
    let before = site.shared_bytes();
    for _ in 0..3 {
        let error = Peer::new(&site.rti(), FEDERATION, joining("pacer")).err().unwrap();
        assert_eq!(error.exception(), Exception::FederateNameAlreadyInUse);
    }
    eventually(|| site.shared_bytes() < before + BACKLOG);
}
