//! One sender's ring, with the smallest capacity: a record takes at most 64 bytes of content.

use crate::{check, open, spawn, store};
use pacer_shm_transport::{OverflowWorker, Port, ReaderKind, SendMode, Urgency};

const CAPACITY: u64 = 256;

/// Ports that have met, in the order of their seats. The first sends.
pub fn ports<const N: usize>(are_lossy: bool) -> [Port; N] {
    let store = store(8);
    let mut ports = std::array::from_fn(|_| open(&store, CAPACITY).0);
    let sender: &Port = &ports[0];
    let sender = sender.address();
    for seat in 1..N {
        let reader = ports[seat].address();
        ports[0]
            .meet(reader, if are_lossy { ReaderKind::Lossy } else { ReaderKind::Reliable })
            .unwrap();
        ports[seat].meet(sender, ReaderKind::Reliable).unwrap();
    }
    ports
}

/// Sends `len` times the byte `number`. False if the ring is full.
fn send(port: &mut Port, seats: u64, (number, len): (u8, usize), sent: &mut usize) -> bool {
    let urgency = Urgency { is_owed: true, is_urgent: false };
    port.send(&[seats, 0, 0, 0], &vec![number; len], sent, urgency).is_none()
}

/// The number and length of each message that is waiting, up to `most`.
fn receive(port: &mut Port, most: usize) -> Vec<(u8, usize)> {
    port.take_news().unwrap();
    let mut bytes = Vec::new();
    let next = || {
        port.receive(0, &mut bytes).unwrap().then(|| {
            assert!(bytes.iter().all(|&byte| byte == bytes[0]), "torn: {bytes:?}");
            (bytes[0], bytes.len())
        })
    };
    std::iter::from_fn(next).take(most).collect()
}

/// Sends `messages` while the reader polls, after `before` of them were sent unread.
fn race(before: usize, messages: &'static [(u8, usize)]) {
    check(3, move || {
        let [mut sender, mut reader] = ports(false);
        let (mut next, mut sent) = (0, 0);
        let mut send_until = move |end: usize| {
            while next < end && send(&mut sender, 0b10, messages[next], &mut sent) {
                (next, sent) = (next + 1, 0);
            }
        };
        send_until(before);
        let sending = spawn(move || {
            send_until(messages.len());
            send_until
        });
        let mut received = receive(&mut reader, 3);
        let mut send_until = sending.join().unwrap();
        for _ in 0..3 {
            received.extend(receive(&mut reader, usize::MAX));
            send_until(messages.len());
        }
        assert_eq!(received, messages);
        assert_eq!(reader.missed(), 0);
    });
}

#[test]
fn first_message_finds_its_reader() {
    race(0, &[(1, 8), (2, 16)]);
}

#[test]
fn owed_messages_arrive_whole_and_in_order_around_the_wrap() {
    race(2, &[(1, 16), (2, 64), (3, 24), (4, 48), (5, 40), (6, 8)]);
}

#[test]
fn message_larger_than_the_ring_arrives_in_fragments() {
    race(0, &[(1, 300), (2, 8)]);
}

#[test]
fn reader_that_is_moved_on_sees_nothing_torn_and_counts_the_gap() {
    check(2, || {
        let [mut sender, mut reader] = ports(true);
        for message in [(1, 16), (2, 64)] {
            assert!(send(&mut sender, 0b10, message, &mut 0));
        }
        reader.take_news().unwrap();
        let sending = spawn(move || {
            for number in 3..=4 {
                assert!(send(&mut sender, 0b10, (number, 64), &mut 0), "it waits for the lossy");
            }
        });
        let mut received = receive(&mut reader, 1);
        sending.join().unwrap();
        received.extend(receive(&mut reader, usize::MAX));
        assert!(received.is_sorted_by(|a, b| a.0 < b.0), "{received:?}");
        assert!(received.iter().all(|&(number, len)| len == if number == 1 { 16 } else { 64 }));
        assert_eq!(received.last(), Some(&(4, 64)));
        assert_eq!(received.len() as u64 + reader.missed(), 4);
    });
}

#[test]
fn each_reader_gets_only_its_own_as_the_audience_changes() {
    check(3, || {
        let [mut sender, mut first, mut second] = ports(false);
        assert!(send(&mut sender, 0b110, (1, 8), &mut 0));
        let sending = spawn(move || {
            for (seats, number) in [(0b100, 2), (0b010, 3)] {
                assert!(send(&mut sender, seats, (number, 8), &mut 0));
            }
        });
        let mut received = receive(&mut first, 2);
        sending.join().unwrap();
        received.extend(receive(&mut first, usize::MAX));
        assert_eq!(received, [(1, 8), (3, 8)]);
        assert_eq!(receive(&mut second, usize::MAX), [(1, 8), (2, 8)]);
    });
}

#[test]
fn reader_that_is_given_up_gets_no_torn_message() {
    check(2, || {
        let [mut sender, mut reader] = ports(false);
        assert!(send(&mut sender, 0b10, (1, 64), &mut 0));
        reader.take_news().unwrap();
        let address = reader.address();
        let sending = spawn(move || {
            sender.part(address);
            (2..6).for_each(|number| assert!(send(&mut sender, 0, (number, 64), &mut 0)));
        });
        assert!(receive(&mut reader, 1).iter().all(|&message| message == (1, 64)));
        sending.join().unwrap();
    });
}

/// Sends `message_count` messages without waiting, while a reader of `kind` polls. Returns the
/// numbers that the reader gets, and how many it has missed.
fn race_overflow_queue(kind: ReaderKind, message_count: u8) -> (Vec<u8>, u64) {
    let [mut sender, mut reader] = ports(false);
    // All but the newest message are obsolete.
    let filter = |messages: &[&[u8]]| {
        Vec::from_iter((1..=messages.len()).map(|count| count < messages.len()))
    };
    let worker = OverflowWorker::new(filter, || {});
    sender.enable_overflow(&worker);
    sender.meet(reader.address(), kind).unwrap();
    sender.set_send_mode(SendMode::PacedGrowing);
    for number in 1..=2 {
        assert!(send(&mut sender, 0b10, (number, 40), &mut 0));
    }
    reader.take_news().unwrap();
    let sending = spawn(move || {
        for number in 3..=message_count {
            assert!(send(&mut sender, 0b10, (number, 40), &mut 0), "the sender is blocked");
            worker.serve_requests();
        }
    });
    let mut received = receive(&mut reader, 2);
    sending.join().unwrap();
    received.extend(receive(&mut reader, usize::MAX));
    assert!(received.iter().all(|&(_, len)| len == 40), "{received:?}");
    (received.into_iter().map(|(number, _)| number).collect(), reader.missed())
}

#[test]
fn reader_gets_each_message_once_while_its_records_move_to_an_overflow_queue() {
    check(2, || assert_eq!(race_overflow_queue(ReaderKind::Reliable, 5), (vec![1, 2, 3, 4, 5], 0)));
}

#[test]
fn skipping_reader_gets_the_newest_message_while_its_overflow_queue_is_compacted() {
    check(1, || {
        let (numbers, missed_count) = race_overflow_queue(ReaderKind::Skipping, 9);
        assert!(numbers.is_sorted_by(|first, second| first < second), "{numbers:?}");
        assert_eq!(numbers.last(), Some(&9));
        assert!(numbers.len() as u64 + missed_count >= 9, "{numbers:?}, {missed_count} missed");
    });
}
