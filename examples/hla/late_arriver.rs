//! A federate that joins a rig which is already running.
//!
//! The radar starts at the rig's present time, and discovers the aircraft. Altitudes come with
//! every frame, but the callsign never changes, so the radar must ask for it.

use crate::common::{Aircraft, Event, create_frame_loop, persist_state};
use anyhow::Result;
use pacer_rti::{Callback, Federate};
use std::time::Duration;

pub fn aircraft() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let (aircraft, contact) = (Aircraft::find(rti)?, Event::declare(rti, "Contact")?);
    let object = aircraft.launch(rti)?;
    let text = rti.object_model().codec_named("HLAASCIIstring")?;
    let callsign = text.encode(&serde_json::json!("PH-PCR"))?;
    let (mut frames, mut is_asked, mut is_seen) = (create_frame_loop(rti)?, false, false);
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, is_asked, is_seen);
        is_asked |= matches!(callback, Callback::ProvideAttributeValueUpdate { .. });
        is_seen |= contact.read(&callback).is_some();
    })? && !is_seen
    {
        aircraft.fly(rti, object, frame.next_time, frame.next_time.as_i64() / 2)?;
        if std::mem::take(&mut is_asked) {
            rti.update_attribute_values(object, [(aircraft.callsign, &callsign)], &[], None)?;
        }
    }
    Ok(())
}

pub fn radar() -> Result<()> {
    std::thread::sleep(Duration::from_millis(500));
    let rti = &mut Federate::join_rig()?;
    let (aircraft, contact) = (Aircraft::find(rti)?, Event::declare(rti, "Contact")?);
    rti.subscribe_object_class_attributes(aircraft.class, &[aircraft.callsign, aircraft.altitude])?;
    let text = rti.object_model().codec_named("HLAASCIIstring")?;
    let mut frames = create_frame_loop(rti)?;
    let (mut discovered, mut callsign, mut position) = (None, None::<Vec<u8>>, None);
    while let Some(frame) = frames.next(rti, |services, callback| match &callback {
        Callback::DiscoverObjectInstance { object, .. } => discovered = Some(*object),
        Callback::ReflectAttributeValues { values, .. } => {
            position = aircraft.read(&callback).or(position);
            callsign = values.get(aircraft.callsign).map(Vec::from).or(callsign.take());
        }
        _ => persist_state!(services, callback, discovered, callsign, position),
    })? {
        if let Some(object) = discovered.take() {
            println!("discovered an aircraft in frame {}", frame.number);
            rti.request_attribute_value_update(object, &[aircraft.callsign], &[])?;
        }
        if let (Some(callsign), Some((time, altitude))) = (&callsign, position) {
            println!("{} is at {altitude} m at {time} ms", text.decode(callsign)?);
            contact.send(rti, frame.next_time.as_i64(), altitude)?;
            break;
        }
    }
    Ok(())
}
