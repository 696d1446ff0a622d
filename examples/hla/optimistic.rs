//! An optimistic federate, and its conservative twin.
//!
//! The bank announces deposits ahead of time, and out of order. The twin waits until each is safe.
//! The optimist flushes its queue and books whatever it has; when an earlier deposit turns up, it
//! rolls back and retracts the balances that it has sent. The bank gets the same from both.

use crate::common::{Event, STEP, await_grant, create_frame_loop, persist_state, start};
use anyhow::{Result, ensure};
use pacer_rti::{Callback, Federate, MessageRetractionHandle};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const END: i64 = 1000;
/// A balance is sent this long after its deposit.
const DELAY: i64 = 3 * STEP;
/// The frame in which each deposit is announced, its time and its amount.
const DEPOSITS: [(u64, i64, i64); 5] =
    [(0, 800, 50), (5, 600, 200), (10, 700, 10), (15, 410, 1000), (30, 900, 5)];

/// Interest is paid at each deposit, so their order matters.
fn book(balance: i64, amount: i64) -> i64 {
    balance + balance / 10 + amount
}

fn join() -> Result<(Federate, Event, Event)> {
    let mut rti = Federate::join_rig()?;
    let events = (Event::declare(&mut rti, "Deposit")?, Event::declare(&mut rti, "Balance")?);
    Ok((rti, events.0, events.1))
}

pub fn bank() -> Result<()> {
    let (mut rti, deposit, balance) = join()?;
    let mut statements = BTreeMap::<u32, Vec<(i64, i64)>>::new();
    let mut frames = create_frame_loop(&mut rti)?;
    while let Some(frame) = frames.next(&mut rti, |services, callback| {
        persist_state!(services, callback, statements);
        if let Callback::ReceiveInteraction { delivery, .. } = &callback {
            statements.entry(delivery.producer.0).or_default().extend(balance.read(&callback));
        }
    })? && frame.time.as_i64() < END
    {
        for (_, time, amount) in DEPOSITS.into_iter().filter(|one| one.0 == frame.number) {
            deposit.send(&mut rti, time, amount)?;
        }
    }
    let statements = Vec::from_iter(statements.into_values());
    ensure!(statements.len() == 2 && statements[0] == statements[1], "they differ: {statements:?}");
    println!("both statements are {:?}", statements[0]);
    Ok(())
}

pub fn twin() -> Result<()> {
    let (mut rti, deposit, statement) = join()?;
    start(&mut rti, STEP)?;
    let (mut now, mut balance) = (0, 0);
    while now < END {
        let mut due = Vec::new();
        rti.time_advance_request(now + STEP)?;
        now = await_grant(&mut rti, |services, callback| {
            persist_state!(services, callback, balance, due);
            due.extend(deposit.read(&callback));
        })?;
        for (time, amount) in due {
            balance = book(balance, amount);
            statement.send(&mut rti, time + DELAY, balance)?;
        }
    }
    Ok(())
}

/// A deposit that the optimist has booked, with what it takes to undo that.
#[derive(Serialize, Deserialize)]
struct Booking {
    deposit: (i64, i64),
    balance: i64,
    sent: Option<MessageRetractionHandle>,
}

pub fn optimist() -> Result<()> {
    let (mut rti, deposit, statement) = join()?;
    start(&mut rti, STEP)?;
    let (mut now, mut history) = (0, Vec::<Booking>::new());
    while now < END {
        let mut pending = Vec::new();
        rti.flush_queue_request(now + STEP)?;
        now = await_grant(&mut rti, |services, callback| {
            persist_state!(services, callback, history, pending);
            pending.extend(deposit.read(&callback));
        })?;
        let Some(&earliest) = pending.iter().min() else { continue };
        while let Some(undone) = history.pop_if(|booking| booking.deposit > earliest) {
            println!("rolled back the deposit of {} ms", undone.deposit.0);
            undone.sent.map(|sent| rti.retract(sent)).transpose()?;
            pending.push(undone.deposit);
        }
        pending.sort_unstable();
        for deposit @ (time, amount) in pending {
            let balance = book(history.last().map_or(0, |last| last.balance), amount);
            let sent = statement.send(&mut rti, time + DELAY, balance)?;
            history.push(Booking { deposit, balance, sent });
        }
    }
    Ok(())
}
