//! A servo whose angle follows the last command.

use pacer_rti::{Callback, Federate, FrameLoop};

fn main() -> pacer_rti::Result<()> {
    let mut federate = Federate::join_rig()?;
    let class = federate.get_object_class_handle("Servo")?;
    let angle = federate.get_attribute_handle(class, "Angle")?;
    let command = federate.get_attribute_handle(class, "Command")?;
    federate.publish_object_class_attributes(class, &[angle])?;
    federate.subscribe_object_class_attributes(class, &[command])?;
    let servo = federate.register_object_instance(class)?;

    let (mut position, mut target) = (0.0_f64, 1.0);
    let mut frames = FrameLoop::new(&mut federate)?;
    frames.declare_save_handler();
    while let Some(frame) = frames.next(&mut federate, |services, callback| match callback {
        Callback::ReflectAttributeValues { values, .. } => {
            if let Some(Ok(bytes)) = values.get(command).map(TryInto::try_into) {
                target = f64::from_be_bytes(bytes);
            }
        }
        Callback::InitiateFederateSave { .. } => {
            let state = [position, target].map(f64::to_be_bytes);
            services.store_federate_state(state.as_flattened()).expect("a save was initiated");
        }
        Callback::FederationRestored => {
            let state = services.get_restored_federate_state().as_chunks().0;
            let state: [[u8; 8]; 2] = state.try_into().expect("the save holds two numbers");
            [position, target] = state.map(f64::from_be_bytes);
        }
        _ => {}
    })? {
        position += (target - position) * frame.step_s;
        let values = [(angle, position.to_be_bytes())];
        federate.update_attribute_values(servo, values, &[], Some(frame.next_time))?;
    }
    println!("the servo has reached {position:.3}");
    Ok(())
}
