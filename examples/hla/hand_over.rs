//! A model hands an aircraft over to a stand-in for hardware, in mid-climb.
//!
//! Ownership moves outside logical time, so the model says in the tag from which frame the stand-in
//! is in charge. The tower sees exactly one altitude in every frame, with no jump.

use crate::common::{Aircraft, create_frame_loop, number, persist_state};
use anyhow::{Result, ensure};
use pacer_rti::{Callback, Federate};

const OFFER_FRAME: u64 = 20;
const LAST_FRAME: u64 = 50;
const CLIMB: i64 = 10;

pub fn model() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let aircraft = Aircraft::find(rti)?;
    let object = aircraft.launch(rti)?;
    // With the privilege to delete, so that the aircraft outlives this federate.
    let offered = [aircraft.altitude, rti.object_model().privilege_to_delete()];
    let (mut frames, mut is_wanted) = (create_frame_loop(rti)?, false);
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, is_wanted);
        is_wanted |= matches!(callback, Callback::RequestDivestitureConfirmation { .. });
    })? {
        aircraft.fly(rti, object, frame.next_time, (frame.number as i64 + 1) * CLIMB)?;
        if frame.number == OFFER_FRAME {
            rti.negotiated_attribute_ownership_divestiture(object, &offered, &[])?;
        }
        if is_wanted {
            rti.confirm_divestiture(object, &offered, &frame.next_time.as_i64().to_be_bytes())?;
            break;
        }
    }
    Ok(())
}

pub fn stand_in() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let aircraft = Aircraft::find(rti)?;
    rti.subscribe_object_class_attributes(aircraft.class, &[aircraft.altitude])?;
    rti.publish_object_class_attributes(aircraft.class, &[aircraft.altitude])?;
    let (mut frames, mut altitude) = (create_frame_loop(rti)?, 0);
    let (mut offer, mut in_charge) = (None, None);
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, altitude, offer, in_charge);
        match callback {
            Callback::RequestAttributeOwnershipAssumption { object, attributes, .. } => {
                offer = Some((object, attributes))
            }
            Callback::AttributeOwnershipAcquisitionNotification { object, tag, .. } => {
                in_charge = number(&tag).map(|from| (object, from))
            }
            other => altitude = aircraft.read(&other).map_or(altitude, |(_, new)| new),
        }
    })? && frame.number < LAST_FRAME
    {
        if let Some((object, attributes)) = offer.take() {
            rti.attribute_ownership_acquisition_if_available(object, &attributes)?;
        }
        if let Some((object, _)) = in_charge.filter(|&(_, from)| frame.time.as_i64() >= from) {
            altitude += CLIMB;
            aircraft.fly(rti, object, frame.next_time, altitude)?;
        }
    }
    Ok(())
}

pub fn tower() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let aircraft = Aircraft::find(rti)?;
    rti.subscribe_object_class_attributes(aircraft.class, &[aircraft.altitude])?;
    let (mut frames, mut track, mut pilots) = (create_frame_loop(rti)?, Vec::new(), Vec::new());
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, track, pilots);
        if let Callback::ReflectAttributeValues { delivery, .. } = &callback {
            track.extend(aircraft.read(&callback).map(|(_, altitude)| altitude));
            pilots.push(delivery.producer);
        }
    })? && frame.number < LAST_FRAME
    {}
    let expected = (1..=LAST_FRAME as i64).map(|frame| frame * CLIMB);
    ensure!(track.iter().copied().eq(expected), "the track has a gap or a jump: {track:?}");
    pilots.dedup();
    println!("a smooth climb to {} m, flown by {} federates", track[track.len() - 1], pilots.len());
    Ok(())
}
