//! An activity scan with zero lookahead.
//!
//! A truck that reaches the gate is at the crane in no time, and an idle crane starts on it in no
//! time. So both federates send at their present time, and use `next_message_request_available`,
//! after which messages at the granted time may still be sent and received.

use crate::common::{Event, await_grant, persist_state, start};
use anyhow::Result;
use pacer_rti::{Callback, Federate};
use std::collections::VecDeque;

const END: i64 = 1000;
/// When each truck arrives.
const ARRIVALS: [i64; 4] = [100, 150, 150, 800];
const UNLOADING: i64 = 120;

fn join() -> Result<(Federate, Event, Event)> {
    let mut rti = Federate::join_rig()?;
    let events = (Event::declare(&mut rti, "Arrival")?, Event::declare(&mut rti, "Start")?);
    start(&mut rti, 0)?;
    Ok((rti, events.0, events.1))
}

pub fn gate() -> Result<()> {
    let (mut rti, arrival, start) = join()?;
    let (mut now, mut next) = (0, 0);
    while now < END {
        rti.next_message_request_available(*ARRIVALS.get(next).unwrap_or(&END))?;
        now = await_grant(&mut rti, |services, callback| {
            persist_state!(services, callback, next);
            if let Some((time, truck)) = start.read(&callback) {
                println!("{time} ms: truck {truck} waited {} ms", time - ARRIVALS[truck as usize]);
            }
        })?;
        while ARRIVALS.get(next) == Some(&now) {
            arrival.send(&mut rti, now, next as i64)?;
            next += 1;
        }
    }
    Ok(())
}

pub fn crane() -> Result<()> {
    let (mut rti, arrival, start) = join()?;
    let (mut now, mut queue, mut busy_until) = (0, VecDeque::new(), None);
    while now < END {
        rti.next_message_request_available(busy_until.unwrap_or(END))?;
        now = await_grant(&mut rti, |services, callback| {
            persist_state!(services, callback, queue, busy_until);
            queue.extend(arrival.read(&callback));
        })?;
        // The scan: end the activity that is due, then start one whose conditions hold.
        busy_until.take_if(|until| *until == now);
        if busy_until.is_none()
            && let Some((_, truck)) = queue.pop_front()
        {
            start.send(&mut rti, now, truck)?;
            busy_until = Some(now + UNLOADING);
        }
    }
    Ok(())
}
