//! An event-driven federate beside a time-stepped one.
//!
//! The tank fills in fixed steps. The operator sleeps until an alarm, however long that takes, and
//! has the tank drained 35 ms later: between two of its steps.

use crate::common::{Event, await_grant, create_frame_loop, persist_state, start};
use anyhow::Result;
use pacer_rti::{Callback, Federate};

const END: i64 = 1000;
const FULL: i64 = 15;
const REACTION: i64 = 35;

pub fn tank() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let (alarm, drain) = (Event::declare(rti, "Alarm")?, Event::declare(rti, "Drain")?);
    let (mut frames, mut level) = (create_frame_loop(rti)?, 0);
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, level);
        if let Some((time, _)) = drain.read(&callback) {
            println!("{time} ms: drained at level {level}");
            level = 0;
        }
    })? && frame.time.as_i64() < END
    {
        level += 1;
        if level == FULL {
            alarm.send(rti, frame.next_time.as_i64(), level)?;
        }
    }
    Ok(())
}

pub fn operator() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let (alarm, drain) = (Event::declare(rti, "Alarm")?, Event::declare(rti, "Drain")?);
    start(rti, REACTION)?;
    loop {
        rti.next_message_request(END)?;
        let mut heard = None;
        let now = await_grant(rti, |services, callback| {
            persist_state!(services, callback, heard);
            heard = heard.or(alarm.read(&callback));
        })?;
        let Some((_, level)) = heard else { return Ok(()) };
        println!("{now} ms: alarm at level {level}");
        drain.send(rti, now + REACTION, level)?;
    }
}
