//! Without a backlog setting, a paced sender's space grows. A federate that is not critical skips
//! to the present, and an observer keeps no shared memory in use.

use crate::hosts::with_shared_memory_of;
use crate::peer::{Event, Peer, joining, number_in, value, values};
use crate::rig::{Rig, plan, run_frames};
use crate::site::{BACKLOG, FEDERATION, PATIENCE, Site, eventually};
use pacer_rti::manager::Order;
use pacer_rti::{
    Callback, FederatePlan, Frame, FrameLoop, Joining, Phase, Plan, Role, Rti, Settings,
};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const VALUE_SIZE: usize = 100_000;
/// The size of the ring of a federate without a backlog setting.
const RING_SIZE: usize = 4 << 20;

/// A rig with a critical `sender`, and a `display` that is not critical.
fn create_plan(site: &Site, frame_count: Option<u64>) -> Plan {
    let mut plan = plan(site, frame_count, &[("sender", "1ms")]);
    plan.federates.insert(
        "display".into(),
        FederatePlan { is_critical: false, ..FederatePlan::new(plan.step) },
    );
    plan
}

/// Joins on the first host. A `backlog` of 0 is the default.
fn join_sender(site: &Site, backlog: u64) -> Peer {
    let rti = Rti::connect_with(Settings { backlog, ..site.settings_on(0) });
    Peer::new(&rti, FEDERATION, joining("sender")).unwrap().sending()
}

fn join_with_role(site: &Site, role: Role) -> Peer {
    Peer::new(&site.rti(), FEDERATION, Joining { role, ..joining("reader") }).unwrap().receiving()
}

/// Runs `rig` to its end, and returns the sender, which is still joined.
fn run_sender(
    rig: &mut Rig,
    mut sender: Peer,
    send_frame: impl FnMut(&mut Peer, Frame) + Send,
) -> Peer {
    std::thread::scope(|scope| {
        scope.spawn(|| run_frames(&mut sender, send_frame));
        rig.reach(Phase::PostProcessing);
    });
    sender
}

fn receive_numbers(reader: &mut Peer) -> Vec<u64> {
    let get_number = |event| if let Event::Value(number) = event { Some(number) } else { None };
    reader.pending().into_iter().filter_map(get_number).collect()
}

#[test]
pub fn reader_many_rings_behind_a_paced_sender_gets_every_message() {
    const FRAME_COUNT: u64 = 200;
    let site = Site::new();
    let mut rig = Rig::new(&site, plan(&site, Some(FRAME_COUNT), &[("sender", "1ms")]));
    let mut readers =
        [Peer::join(&site, "critical").receiving(), join_with_role(&site, Role::Recorder)];
    let sender = join_sender(&site, 0);
    sender.synchronize();
    let initial_size = site.shared_bytes();
    // The messages outlive their sender.
    drop(run_sender(&mut rig, sender, |sender, frame| sender.send(frame.number, VALUE_SIZE)));
    for reader in &mut readers {
        assert_eq!(reader.until(Event::Remove), values(0..FRAME_COUNT));
        assert_eq!(reader.rti.missed_messages(), 0);
    }
    assert_eq!(rig.losses, []);
    rig.until(|_| site.shared_bytes() < initial_size + (1 << 20));
}

#[test]
pub fn paced_sender_sends_values_larger_than_its_ring() {
    let site = Site::new();
    let mut rig = Rig::new(&site, plan(&site, Some(4), &[("sender", "1ms")]));
    let mut reader = Peer::join(&site, "reader").receiving();
    let _sender = run_sender(&mut rig, join_sender(&site, 0), |sender, frame| {
        let attribute = [sender.reliable, sender.best_effort][frame.number as usize % 2];
        let values = [(attribute, value(frame.number, 3 * RING_SIZE / 2))];
        sender.rti.update_attribute_values(sender.object, values, &[], None).unwrap();
    });
    assert_eq!(receive_numbers(&mut reader), [0, 1, 2, 3]);
    assert_eq!(rig.losses, []);
}

#[test]
pub fn readers_that_race_their_overflow_queues_get_ordered_and_complete_values() {
    const FRAME_COUNT: u64 = 600;
    let site = Site::new();
    let mut rig = Rig::new(&site, create_plan(&site, Some(FRAME_COUNT)));
    let readers = ["critical", "display"].map(|name| Peer::join(&site, name).receiving());
    let [critical, display] = std::thread::scope(|scope| {
        let threads = readers.map(|mut reader| {
            scope.spawn(move || {
                let (mut random, mut numbers) = (fastrand::Rng::with_seed(1), Vec::new());
                while numbers.last() != Some(&(FRAME_COUNT - 1)) {
                    if let Event::Value(number) = reader.next() {
                        numbers.push(number);
                    }
                    if random.u8(..20) == 0 {
                        std::thread::sleep(Duration::from_millis(random.u64(..60)));
                    }
                }
                (numbers, reader.rti.missed_messages())
            })
        });
        let mut random = fastrand::Rng::with_seed(2);
        let _sender = run_sender(&mut rig, join_sender(&site, 0), |sender, frame| {
            sender.send(
                frame.number,
                random.choice([16, 5000, VALUE_SIZE, VALUE_SIZE, 1_200_000]).unwrap(),
            );
        });
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(critical, (Vec::from_iter(0..FRAME_COUNT), 0));
    let (numbers, missed_count) = display;
    assert!(numbers.is_sorted_by(|first, second| first < second), "{numbers:?}");
    assert!(numbers.len() as u64 + missed_count >= FRAME_COUNT);
    assert_eq!(rig.losses, []);
}

#[test]
pub fn stopped_display_gets_the_newest_values_and_all_interactions_in_bounded_memory() {
    const FRAME_COUNT: u64 = 1000;
    const SINGLE_VALUE: u64 = 5000;
    let site = Site::new();
    let mut rig = Rig::new(&site, create_plan(&site, Some(FRAME_COUNT)));
    let (mut display, mut sender) =
        (Peer::join(&site, "display").receiving(), join_sender(&site, 0));
    let class = display.rti.get_interaction_class_handle("Ping").unwrap();
    display.rti.subscribe_interaction_class(class).unwrap();
    display.synchronize();
    sender.rti.publish_interaction_class(class).unwrap();
    sender.synchronize();
    let initial_size = site.shared_bytes();
    let _sender = run_sender(&mut rig, sender, |sender, frame| {
        sender.try_send(frame.number, VALUE_SIZE, Some(frame.next_time)).unwrap();
        let no_values = std::iter::empty::<(_, &[u8])>();
        sender.rti.send_interaction(class, no_values, &frame.number.to_le_bytes(), None).unwrap();
        if frame.number == 300 {
            let values = [(sender.best_effort, value(SINGLE_VALUE, 16))];
            sender.rti.update_attribute_values(sender.object, values, &[], None).unwrap();
            let object = sender.rti.register_object_instance(sender.class).unwrap();
            sender.rti.delete_object_instance(object, &[], None).unwrap();
        }
    });
    display.synchronize();
    // 100 MB were sent.
    eventually(|| site.shared_bytes() < initial_size + 3 * RING_SIZE);
    let (mut events, mut interaction_numbers) = (Vec::new(), Vec::new());
    let mut record_callback = |_: &mut _, callback: Callback<'_>| match callback {
        Callback::ReceiveInteraction { delivery, .. } => {
            interaction_numbers.push(u64::from_le_bytes(delivery.tag.try_into().unwrap()));
        }
        callback => events.extend(Event::of(callback)),
    };
    while display.rti.evoke_callback(Duration::ZERO, &mut record_callback).unwrap() {}
    assert_eq!(interaction_numbers, Vec::from_iter(0..FRAME_COUNT));
    let count_events = |expected: Event| events.iter().filter(|&event| *event == expected).count();
    assert_eq!(
        [Event::Discover, Event::Remove, Event::Value(SINGLE_VALUE)].map(count_events),
        [2, 1, 1]
    );
    assert_eq!(events.last(), Some(&Event::Value(FRAME_COUNT - 1)));
    assert_eq!(events.len() as u64 - 4 + display.rti.missed_messages(), FRAME_COUNT);
    assert_eq!(rig.losses, []);
}

#[test]
pub fn sender_without_deadlines_in_a_paced_rig_does_not_wait_for_a_stopped_display() {
    const MESSAGE_COUNT: u64 = 300;
    let site = Site::new();
    let mut plan = create_plan(&site, None);
    plan.federates.remove("sender");
    let mut rig = Rig::new(&site, plan);
    let (mut display, mut sender) =
        (Peer::join(&site, "display").receiving(), join_sender(&site, 0));
    rig.until(|_| sender.rti.schedule().is_started);
    (0..MESSAGE_COUNT).for_each(|number| sender.send(number, VALUE_SIZE));
    let numbers = receive_numbers(&mut display);
    assert_eq!(numbers.last(), Some(&(MESSAGE_COUNT - 1)));
    assert_eq!(numbers.len() as u64 + display.rti.missed_messages(), MESSAGE_COUNT);
}

#[test]
fn stopped_display_leaves_a_paced_sender_its_loans() {
    const FRAME_COUNT: u64 = 20;
    let site = Site::new();
    let mut rig = Rig::new(&site, create_plan(&site, Some(FRAME_COUNT)));
    let (mut display, mut sender) =
        (Peer::join(&site, "display").receiving(), join_sender(&site, 0));
    let class = display.rti.get_interaction_class_handle("Ping").unwrap();
    let parameter = display.rti.get_parameter_handle(class, "Payload").unwrap();
    display.rti.subscribe_interaction_class(class).unwrap();
    sender.rti.publish_interaction_class(class).unwrap();
    sender.rti.reserve_loans(4, VALUE_SIZE).unwrap();
    let _sender = run_sender(&mut rig, sender, |sender, frame| {
        let mut fill_loan = || {
            let mut loan = sender.rti.loan(VALUE_SIZE).unwrap().expect("a buffer is free");
            loan.copy_from_slice(&value(frame.number, VALUE_SIZE));
            loan
        };
        let (payload, attribute_value) = ((parameter, fill_loan()), (sender.reliable, fill_loan()));
        sender
            .rti
            .send_interaction_with_loan(class, std::iter::empty::<(_, &[u8])>(), payload, &[], None)
            .unwrap();
        let no_values = std::iter::empty::<(_, &[u8])>();
        sender
            .rti
            .update_attribute_values_with_loan(sender.object, no_values, attribute_value, &[], None)
            .unwrap();
    });
    let (mut payload_numbers, mut last_event) = (Vec::new(), None);
    let mut record_callback = |_: &mut _, callback: Callback<'_>| match callback {
        Callback::ReceiveInteraction { values, .. } => {
            payload_numbers.push(number_in(values.get(parameter).unwrap()))
        }
        callback => last_event = Event::of(callback).or(last_event.take()),
    };
    while display.rti.evoke_callback(Duration::ZERO, &mut record_callback).unwrap() {}
    assert_eq!(payload_numbers, Vec::from_iter(0..FRAME_COUNT));
    assert_eq!(last_event, Some(Event::Value(FRAME_COUNT - 1)));
}

/// Calls `run_display` in a rig whose sender updates each of `object_count` objects in every
/// frame, with the number of the frame for which the value is meant.
fn run_with_display(object_count: usize, run_display: impl FnOnce(&mut Peer) + Send) {
    let site = Site::new();
    let mut rig = Rig::new(&site, create_plan(&site, None));
    let (mut display, mut sender) =
        (Peer::join(&site, "display").receiving(), join_sender(&site, 0));
    let objects = Vec::from_iter(
        (0..object_count).map(|_| sender.rti.register_object_instance(sender.class).unwrap()),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            run_frames(&mut sender, |sender, frame| {
                for &object in &objects {
                    let values = [(sender.reliable, value(frame.number + 1, 16))];
                    sender
                        .rti
                        .update_attribute_values(object, values, &[], Some(frame.next_time))
                        .unwrap();
                }
            })
        });
        let display_thread = scope.spawn(|| run_display(&mut display));
        rig.until(|_| display_thread.is_finished());
        rig.manager.order(Order::Stop);
        rig.reach(Phase::PostProcessing);
    });
    assert_eq!(rig.losses, []);
}

/// Waits, without a service call, until the rig is in a frame of at least `frame_number`.
fn wait_for_frame(peer: &Peer, frame_number: u64) {
    eventually(|| peer.rti.schedule().present >= frame_number * 1_000_000);
}

#[test]
pub fn late_frame_loop_skips_to_the_present_with_the_newest_value() {
    run_with_display(1, |display| {
        let mut frames = FrameLoop::new(&mut display.rti).unwrap();
        let first_frame = frames.next(&mut display.rti, |_, _| {}).unwrap().unwrap();
        wait_for_frame(display, first_frame.number + 400);
        let mut events = Vec::new();
        let frame = frames.next(&mut display.rti, |_, callback| events.extend(Event::of(callback)));
        let frame = frame.unwrap().unwrap();
        assert!(frame.number >= first_frame.number + 400, "{frame:?}");
        events.retain(|event| *event != Event::Discover);
        assert_eq!(events, [Event::Value(frame.number), Event::Grant(frame.time.as_i64())]);
        let member = display.rti.members().find(|member| member.name == "display").unwrap();
        let figures = display.rti.figures(member);
        assert!(figures.skipped_frames >= frame.number - first_frame.number - 1, "{figures:?}");
        assert!(figures.missed >= 390, "{figures:?}");
    });
}

#[test]
fn late_time_advance_request_gets_the_newest_value_and_leaves_no_queue() {
    run_with_display(1, |display| {
        display.rti.enable_time_constrained().unwrap();
        eventually(|| {
            display.rti.evoke_callback(Duration::ZERO, |_, _| {}).is_ok()
                && display.rti.is_time_constrained()
        });
        let start_time = display.rti.logical_time().as_i64();
        for step_index in 1..=2 {
            let frame_number = start_time as u64 / 1000 + 400 * step_index;
            wait_for_frame(display, frame_number);
            let events = display.advance(start_time + 1000 * step_index as i64);
            assert!(
                matches!(events[..], [Event::Value(number)] if number + 10 >= frame_number),
                "{events:?}"
            );
        }
        assert!(display.rti.missed_messages() >= 780);
    });
}

#[test]
fn slow_unconstrained_display_reflects_recent_values_of_every_object() {
    const OBJECT_COUNT: usize = 40;
    run_with_display(OBJECT_COUNT, |display| {
        // In order, it would take 400 s to get to frame 1000.
        let mut recent_objects = BTreeSet::new();
        eventually(|| {
            let record_callback = |_: &mut _, callback: Callback<'_>| {
                if let Callback::ReflectAttributeValues { object, mut values, .. } = callback {
                    std::thread::sleep(Duration::from_millis(10));
                    recent_objects
                        .extend((number_in(values.next().unwrap().1) >= 1000).then_some(object));
                }
            };
            display.rti.evoke_callback(PATIENCE, record_callback).unwrap();
            recent_objects.len() == OBJECT_COUNT
        });
    });
}

/// Runs 100 frames past a reader that reads once in that time. Returns why it was lost, if it was.
fn run_past_slow_reader(backlog: u64) -> Option<String> {
    let site = Site::new();
    let mut plan = create_plan(&site, Some(100));
    plan.federates.remove("display");
    plan.federates.insert("reader".into(), FederatePlan::new("100ms".parse().unwrap()));
    let mut rig = Rig::new(&site, plan);
    let mut reader = Peer::join(&site, "reader").receiving();
    let is_finished = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut frames = FrameLoop::new(&mut reader.rti).unwrap();
            frames.next(&mut reader.rti, |_, _| {}).unwrap();
            frames.poll(&mut reader.rti).unwrap();
            eventually(|| is_finished.load(Relaxed));
            while let Ok(Some(_)) = frames.next(&mut reader.rti, |_, _| {}) {}
        });
        run_sender(&mut rig, join_sender(&site, backlog), |sender, frame| {
            sender.send(frame.number, VALUE_SIZE);
            is_finished.store(frame.number == 99, Relaxed);
        });
    });
    rig.until(|rig| rig.manager.federate().members().all(|member| member.name != "sender"));
    rig.losses.pop().map(|(_, reason)| reason)
}

#[test]
fn advised_backlog_is_enough_for_the_reader_that_was_expelled() {
    let reason = run_past_slow_reader(BACKLOG as u64).unwrap();
    let (_, advised_bytes) = reason.trim_end_matches(')').split_once("PACER_BACKLOG=").unwrap();
    let advised_bytes: u64 = advised_bytes.parse().unwrap();
    assert!(reason.contains(&format!("backlog = \"{}MiB\"", advised_bytes >> 20)), "{reason}");
    assert!(advised_bytes <= 64 << 20, "{reason}");
    assert_eq!(run_past_slow_reader(advised_bytes), None);
}

#[test]
fn overflow_queues_stay_within_their_share_of_shared_memory() {
    with_shared_memory_of("32m", |site, _| {
        let mut rig = Rig::new(site, create_plan(site, Some(400)));
        let _critical = Peer::join(site, "critical").receiving();
        let mut display = Peer::join(site, "display").receiving();
        let mut recorder = join_with_role(site, Role::Recorder);
        let _sender = run_sender(&mut rig, join_sender(site, 0), |sender, frame| {
            sender.send(frame.number, VALUE_SIZE);
            assert!(site.shared_bytes() < 28 << 20);
        });
        let [(name, reason)] = &rig.losses[..] else { panic!("{:?}", rig.losses) };
        assert!(name == "critical" && reason.contains("enlarge /dev/shm"), "{name}: {reason}");
        for reader in [&mut display, &mut recorder] {
            let numbers = receive_numbers(reader);
            assert!(numbers.is_sorted() && numbers.len() < 400, "{numbers:?}");
            assert_eq!(numbers.len() as u64 + reader.rti.missed_messages(), 400);
        }
    });
}

#[test]
pub fn unpaced_sender_waits_for_a_recorder_with_large_and_loaned_values() {
    const MESSAGE_COUNT: u64 = 30;
    let (site, _rti) = Site::with_federation();
    let mut recorder = join_with_role(&site, Role::Recorder);
    let sender = site.spawn("sender", |site, name| {
        let mut sender = Peer::join(site, name).sending();
        sender.rti.reserve_loans(1, VALUE_SIZE).unwrap();
        for number in (0..MESSAGE_COUNT).step_by(2) {
            let mut loan = sender.rti.loan(VALUE_SIZE).unwrap().unwrap();
            loan.copy_from_slice(&value(number, VALUE_SIZE));
            let (no_values, loaned) =
                (std::iter::empty::<(_, &[u8])>(), (sender.best_effort, loan));
            sender
                .rti
                .update_attribute_values_with_loan(sender.object, no_values, loaned, &[], None)
                .unwrap();
            sender.send(number + 1, 2 * BACKLOG);
        }
    });
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(recorder.until(Event::Remove), values(0..MESSAGE_COUNT));
    sender.finish();
}

#[test]
pub fn stopped_observer_does_not_keep_the_log_and_gets_the_net_changes() {
    let (site, _rti) = Site::with_federation();
    let mut observer = join_with_role(&site, Role::Observer);
    let departing = Peer::join(&site, "departing").sending();
    assert_eq!(observer.next(), Event::Discover);
    let (mut sender, text) = (Peer::join(&site, "sender"), "x".repeat(50_000));
    sender.synchronize();
    let initial_size = site.shared_bytes();
    drop(departing);
    sender = sender.sending();
    sender.rti.post("state", "changed").unwrap();
    (0..200).for_each(|_| sender.rti.post("filler", &text).unwrap());
    eventually(|| {
        sender.rti.post("filler", &text).unwrap();
        site.shared_bytes() < initial_size + (2 << 20) * site.spread.hosts
    });
    let (mut events, mut changes) = (Vec::new(), Vec::new());
    let mut record_callback = |_: &mut _, callback: Callback<'_>| match callback {
        Callback::FederateJoined { name, .. } => changes.push(format!("{name} joined")),
        Callback::FederateResigned { name, .. } => changes.push(format!("{name} resigned")),
        Callback::Posted { topic, text } if topic == "state" => changes.push(text),
        callback => events.extend(Event::of(callback)),
    };
    while observer.rti.evoke_callback(Duration::ZERO, &mut record_callback).unwrap() {}
    assert_eq!(changes, ["sender joined", "departing resigned", "changed"]);
    assert_eq!(events, [Event::Remove, Event::Discover]);
    assert!(observer.rti.missed_messages() > 0);
    sender.send(7, 16);
    assert_eq!(observer.next(), Event::Value(7));
}

#[test]
fn stopped_observer_does_not_keep_the_slots_and_rings_of_departed_senders() {
    let (site, _rti) = Site::with_federation();
    let mut observer = join_with_role(&site, Role::Observer);
    let initial_size = site.shared_bytes();
    for number in 0..20 {
        Peer::join(&site, "sender").sending().send(number, 16);
    }
    eventually(|| site.shared_bytes() < initial_size + 4 * BACKLOG);
    observer.pending();
    assert!(observer.rti.missed_messages() >= 18);
    let mut sender = Peer::join(&site, "sender").sending();
    assert!(sender.rti.members().all(|member| member.address.seat < 5));
    sender.send(20, 16);
    assert_eq!(receive_numbers(&mut observer), [20]);
}
