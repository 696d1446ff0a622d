//! Counts the frames, and fails unless the other federates count alike.

use pacer_rti::{Callback, Federate, FrameLoop};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut federate = Federate::join_rig()?;
    let class = federate.get_object_class_handle("Counter")?;
    let count = federate.get_attribute_handle(class, "Count")?;
    federate.publish_object_class_attributes(class, &[count])?;
    federate.subscribe_object_class_attributes(class, &[count])?;
    let name = std::env::var("PACER_FEDERATE")?;
    federate.reserve_object_instance_name(&name)?;
    let counter = federate.register_object_instance_with_name(class, &name)?;

    let mut heard = Vec::new();
    let mut frames = FrameLoop::new(&mut federate)?;
    frames.declare_stateless();
    while let Some(frame) = frames.next(&mut federate, |_, callback| {
        if let Callback::ReflectAttributeValues { values, .. } = callback {
            heard.push(values.get(count).and_then(|it| it.try_into().ok()).map(u64::from_be_bytes));
        }
    })? {
        if let Some(other) = heard.drain(..).find(|other| *other != Some(frame.number)) {
            return Err(format!("in frame {}, another counts {other:?}", frame.number).into());
        }
        let values = [(count, (frame.number + 1).to_be_bytes())];
        federate.update_attribute_values(counter, values, &[], Some(frame.next_time))?;
    }
    Ok(())
}
