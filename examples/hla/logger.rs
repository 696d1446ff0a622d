//! A passive logger.
//!
//! It knows no class: it subscribes to all that the FOM has, and decodes by the FOM's data types.
//! Its subscriptions are passive, so no publisher is told that somebody wants its data.

use crate::common::{Aircraft, create_frame_loop, persist_state};
use anyhow::Result;
use pacer_rti::fom::is_mom;
use pacer_rti::{Callback, Federate, Switch};

pub fn aircraft() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    rti.enable_advisory_switch(Switch::ObjectClassRelevance)?;
    let aircraft = Aircraft::find(rti)?;
    let object = aircraft.launch(rti)?;
    let (mut frames, mut is_wanted) = (create_frame_loop(rti)?, false);
    while let Some(frame) = frames.next(rti, |services, callback| {
        persist_state!(services, callback, is_wanted);
        is_wanted |= matches!(callback, Callback::StartRegistrationForObjectClass(_));
    })? && frame.number < 5
    {
        aircraft.fly(rti, object, frame.next_time, 100 * (frame.number as i64 + 1))?;
    }
    println!("{} asked for aircraft", if is_wanted { "somebody" } else { "nobody" });
    Ok(())
}

pub fn logger() -> Result<()> {
    let rti = &mut Federate::join_rig()?;
    let model = rti.object_model().clone();
    // The root would bring the MOM's instances too.
    for class in model.object_classes().iter().filter(|it| it.parent.is_some() && !is_mom(&it.name))
    {
        rti.subscribe_object_class_attributes_with(class.handle, &class.attributes, false, None)?;
    }
    let (mut frames, mut entries, mut is_over) = (create_frame_loop(rti)?, Vec::new(), false);
    while !is_over
        && let Some(frame) = frames.next(rti, |services, callback| match callback {
            Callback::ReflectAttributeValues { object, values, .. } => {
                entries.extend(values.map(|(attribute, bytes)| (object, attribute, bytes.to_vec())))
            }
            Callback::RemoveObjectInstance { .. } => is_over = true,
            _ => persist_state!(services, callback, entries, is_over),
        })?
    {
        for (object, attribute, bytes) in entries.drain(..) {
            let Some(attribute) = model.attribute(attribute) else { continue };
            let Some(data_type) = attribute.data_type else { continue };
            let value = model.codec(data_type)?.decode(&bytes)?;
            println!("{} ms: {} of instance {object} is {value}", frame.time, attribute.name);
        }
    }
    Ok(())
}
