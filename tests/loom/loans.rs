//! A pool of one buffer, which its sender wants back while a reader is coming for it.

use crate::ring::ports;
use crate::{check, spawn};
use pacer_shm_transport::{Port, Urgency};

/// Sends a buffer that is filled with `number`. False if it is in use.
fn lend(port: &mut Port, number: u8, is_owed: bool) -> bool {
    let Some(mut loan) = port.loan(16) else { return false };
    loan.write(&[number; 16]);
    let urgency = Urgency { is_owed, is_urgent: false };
    port.send_with_loan(&[0b10, 0, 0, 0], (&[number; 8], &loan), &mut 0, urgency, false)
        .unwrap()
        .is_none()
}

fn receive(port: &mut Port) -> Option<u8> {
    let mut bytes = Vec::new();
    port.receive(0, &mut bytes).unwrap().then(|| {
        port.take_borrowed(0).inspect(|borrowed| borrowed.append_to(&mut bytes));
        assert_eq!(bytes, [bytes[0]; 24], "torn");
        bytes[0]
    })
}

fn race(holds: bool, is_owed: bool) {
    check(3, move || {
        let [mut sender, mut reader] = ports(false);
        if holds {
            reader.hold_loans();
        }
        sender.reserve_loans(1, 16).unwrap();
        assert!(lend(&mut sender, 1, is_owed));
        reader.take_news().unwrap();
        let sending = spawn(move || lend(&mut sender, 2, is_owed));
        let mut received = Vec::from_iter(receive(&mut reader));
        let sent = 1 + u64::from(sending.join().unwrap());
        received.extend(receive(&mut reader));
        assert_eq!(received.len() as u64 + reader.missed(), sent);
        assert!(!is_owed || reader.missed() == 0);
    });
}

#[test]
fn buffer_that_is_owed_arrives_whole() {
    [true, false].into_iter().for_each(|holds| race(holds, true));
}

#[test]
fn buffer_that_may_be_missed_arrives_whole_or_is_counted() {
    [true, false].into_iter().for_each(|holds| race(holds, false));
}
