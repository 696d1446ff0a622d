use crate::{Hosts, ReaderKind, Scope, Segment, SendMode, Sentinel, Urgency};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

static COMPACTION_COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_SENDER_FINISHED: AtomicBool = AtomicBool::new(false);

fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out");
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn parse_number(message: &[u8]) -> u64 {
    u64::from_le_bytes(*message.first_chunk().unwrap())
}

/// Waits for the sender to finish. Only the first compaction omits anything: the even numbers.
fn filter_after_sender(messages: &[&[u8]]) -> Vec<bool> {
    let is_first = COMPACTION_COUNT.fetch_add(1, SeqCst) == 0;
    wait_until(|| IS_SENDER_FINISHED.load(SeqCst));
    messages.iter().map(|message| is_first && parse_number(message).is_multiple_of(2)).collect()
}

#[test]
fn sender_appends_to_a_queue_during_its_compaction() {
    let directory = tempfile::tempdir_in("/dev/shm").unwrap();
    let scope = Scope { directory: directory.path().into(), group: None, version: 1 };
    let segment = Segment::draft(&scope, "test", Hosts::ALONE, b"", b"").unwrap();
    let [(_sender_sentinel, mut sender, _), (_reader_sentinel, mut reader, _)] =
        [(); 2].map(|()| {
            Sentinel::open_port(segment.try_clone().unwrap(), 64 << 10, 8, filter_after_sender)
                .unwrap()
        });
    let (sender_seat, recipients) = (sender.address().seat, [1 << reader.address().seat, 0, 0, 0]);
    sender.meet(reader.address(), ReaderKind::Skipping).unwrap();
    reader.meet(sender.address(), ReaderKind::Reliable).unwrap();
    sender.set_send_mode(SendMode::PacedGrowing);

    let mut sent_count = 0u64;
    let mut send_message = || {
        let message = sent_count.to_le_bytes().repeat(128);
        let urgency = Urgency { is_owed: true, is_urgent: false };
        assert_eq!(sender.send(&recipients, &message, &mut 0, urgency), None);
        sent_count += 1;
    };
    wait_until(|| {
        send_message();
        COMPACTION_COUNT.load(SeqCst) > 0
    });
    // Enough to fill the ring many times, and to make a second compaction due.
    (0..2000).for_each(|_| send_message());
    IS_SENDER_FINISHED.store(true, SeqCst);
    wait_until(|| {
        send_message();
        COMPACTION_COUNT.load(SeqCst) > 1
    });

    reader.take_news().unwrap();
    let (mut message, mut numbers) = (Vec::new(), Vec::new());
    while reader.receive(sender_seat, &mut message).unwrap() {
        numbers.push(parse_number(&message));
    }
    let skipped_count = reader.missed();
    let is_kept = |number: &u64| number % 2 == 1 || *number >= 2 * skipped_count;
    assert!(skipped_count > 0);
    assert_eq!(numbers, Vec::from_iter((0..sent_count).filter(is_kept)));
}
