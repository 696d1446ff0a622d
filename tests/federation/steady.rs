//! A steady frame allocates nothing, and memory stays flat while federates come and go.

use crate::peer::{Event, Peer, joining};
use crate::rig::{Rig, plan};
use crate::site::{BACKLOG, FEDERATION, PATIENCE, Site, eventually, hold, say};
use pacer_rti::manager::Order;
use pacer_rti::{Callback, FrameLoop, LogicalTime, Phase, Rti, Settings};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// This thread's allocations, and the bytes that it holds.
    static HEAP: Cell<(u64, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set((HEAP.get().0 + 1, HEAP.get().1 + layout.size() as isize));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HEAP.set((HEAP.get().0, HEAP.get().1 - layout.size() as isize));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

const UPDATES: u64 = 20;
/// Enough for the ring to wrap many times.
const FRAMES: u64 = 1000;

/// Sends a frame's updates, in both orders.
fn send(peer: &mut Peer, time: LogicalTime) {
    for _ in 0..UPDATES / 2 {
        for attribute in [peer.reliable, peer.best_effort] {
            let values = [(attribute, [0; 100])];
            peer.rti.update_attribute_values(peer.object, values, b"tag", Some(time)).unwrap();
        }
    }
}

/// `frame` returns how many updates came. What is said marks the steady part in a trace.
fn assert_steady(mut frame: impl FnMut() -> u64) {
    (0..5).for_each(|_| _ = frame());
    say("steady");
    let before = HEAP.get();
    let received: u64 = (0..FRAMES).map(|_| frame()).sum();
    assert_eq!(HEAP.get(), before);
    say("done");
    assert!(received >= (FRAMES - 2) * UPDATES);
}

fn is_update(callback: &Callback<'_>) -> u64 {
    matches!(callback, Callback::ReflectAttributeValues { .. }).into()
}

#[test]
fn lockstep_frame_allocates_nothing() {
    let (site, _rti) = Site::with_federation();
    let mut peers = ["a", "b"].map(|name| {
        let peer = site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).sending().receiving().regulating().constrained();
            say("ready");
            hold();
            assert_steady(|| {
                let (time, mut received) = (peer.rti.logical_time().as_i64() + 1, 0);
                send(&mut peer, time.into());
                peer.rti.time_advance_request(time).unwrap();
                while peer.rti.is_time_advancing() {
                    let count =
                        |_: &mut _, callback: Callback<'_>| received += is_update(&callback);
                    assert!(peer.rti.evoke_callback(PATIENCE, count).unwrap());
                }
                received
            });
            hold();
        });
        peer.heard("ready")
    });
    peers.iter_mut().for_each(|peer| peer.release());
    drop(peers.map(|peer| peer.heard("done")));
}

#[test]
fn paced_frame_allocates_nothing() {
    let site = Site::new();
    let mut rig = Rig::new(&site, plan(&site, None, &[("a", "1ms"), ("b", "1ms")]));
    let peers = ["a", "b"].map(|name| {
        site.spawn(name, |site, name| {
            let mut peer = Peer::join(site, name).sending().receiving();
            let mut frames = FrameLoop::new(&mut peer.rti).unwrap();
            let mut frame = |peer: &mut Peer| {
                let mut received = 0;
                let frame =
                    frames.next(&mut peer.rti, |_, callback| received += is_update(&callback));
                frame.unwrap().map(|frame| send(peer, frame.next_time)).map(|()| received)
            };
            while peer.rti.phase() != Some(Phase::Running) {
                frame(&mut peer);
            }
            assert_steady(|| frame(&mut peer).unwrap());
            while frame(&mut peer).is_some() {}
        })
    });
    rig.reach(Phase::Running);
    let peers = peers.map(|peer| peer.heard("done"));
    rig.manager.order(Order::Stop);
    rig.reach(Phase::PostProcessing);
    peers.into_iter().for_each(|peer| peer.finish());
}

#[test]
fn memory_stays_flat_while_more_federates_come_and_go_than_there_are_seats() {
    const VISITS: u64 = 150;
    let (site, _rti) = Site::with_federation();
    let mut resident = Peer::join(&site, "resident").receiving().constrained();
    let mut serve = || {
        let visitors = site.spawn("visitors", |site, _| {
            for number in 0..VISITS {
                let mut peer =
                    Peer::join(site, &format!("visitor {number}")).sending().regulating();
                peer.send_at(number, peer.rti.logical_time().as_i64() + 1);
                peer.rti.post("filler", &"x".repeat(10_000)).unwrap();
            }
        });
        let mut removed = 0;
        // Patience is for each visit, since a slow machine takes long for them all.
        for visit in 1..=VISITS {
            eventually(|| {
                let events = resident.advance(resident.rti.logical_time().as_i64() + 1);
                removed += events.iter().filter(|event| **event == Event::Remove).count() as u64;
                removed >= visit
            });
        }
        assert_eq!(removed, VISITS);
        visitors.finish();
        site.keep_alive();
        // The log sheds what all have read whenever it takes another chunk.
        eventually(|| {
            resident.rti.post("filler", &"x".repeat(10_000)).unwrap();
            resident.pending();
            site.shared_bytes() < BACKLOG + (1 << 20)
        });
        HEAP.get().1
    };
    let held = [(); 3].map(|()| serve());
    assert!(held[2] - held[1] < 8 * VISITS as isize, "it grows with each visit: {held:?}");
}

#[test]
fn display_that_skips_a_long_pause_needs_no_large_queue() {
    let site = Site::new();
    let mut plan = plan(&site, Some(400), &[("sender", "1ms"), ("display", "1ms")]);
    plan.federates.get_mut("display").unwrap().is_critical = false;
    let mut rig = Rig::new(&site, plan);
    let mut display = Peer::join(&site, "display").receiving();
    let mut frames = FrameLoop::new(&mut display.rti).unwrap();
    frames.poll(&mut display.rti).unwrap();
    let sender = site.spawn("sender", |site, name| {
        let rti = Rti::connect_with(Settings { backlog: 64 << 20, ..site.settings() });
        let mut sender = Peer::new(&rti, FEDERATION, joining(name)).unwrap().sending();
        crate::rig::run_frames(&mut sender, |sender, frame| {
            sender.try_send(frame.number + 1, 50_000, Some(frame.next_time)).unwrap();
        });
        hold();
    });
    rig.until(|_| {
        display.rti.evoke_callback(Default::default(), |_, _| {}).unwrap();
        !display.rti.is_time_advancing()
    });
    rig.reach(Phase::PostProcessing);
    let (initial_bytes, mut events) = (HEAP.get().1, Vec::new());
    let frame = frames.next(&mut display.rti, |_, callback| events.extend(Event::of(callback)));
    assert_eq!(frame.unwrap().unwrap().number, 399);
    assert!(events.ends_with(&[Event::Value(399), Event::Grant(399_000)]), "{events:?}");
    // 20 MB were waiting.
    assert!(HEAP.get().1 - initial_bytes < 5 << 20, "{} bytes more", HEAP.get().1 - initial_bytes);
    drop(sender);
}

#[test]
fn queue_that_is_never_empty_takes_no_more_memory_than_its_peak_needs() {
    let (site, _rti) = Site::with_federation();
    let mut receiver = Peer::join(&site, "receiver").receiving().constrained();
    let rti = Rti::connect_with(Settings { backlog: 2 << 20, ..site.settings() });
    let mut sender = Peer::new(&rti, FEDERATION, joining("sender")).unwrap().sending().regulating();
    sender.send_at(0, i64::MAX - 1);
    let before = HEAP.get().1;
    for time in 1..2000 {
        // Peaks in a row make the queue grow by steps of different sizes.
        let len = *[350_000, 450_000].get(time as usize - 1).unwrap_or(&100_000);
        sender.try_send(1, len, Some(time.into())).unwrap();
        sender.advance(time);
        assert_eq!(receiver.advance(time), [Event::Value(1)]);
    }
    assert!(HEAP.get().1 - before < 8 << 20, "{} bytes more", HEAP.get().1 - before);
}
