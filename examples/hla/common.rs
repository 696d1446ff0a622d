//! What the examples share: the classes of `examples.xml`, and waiting for a grant.

use anyhow::Result;
use pacer_rti::{
    AttributeHandle, Callback, Federate, FrameLoop, InteractionClassHandle, LogicalTime,
    MessageRetractionHandle, ObjectClassHandle, ObjectInstanceHandle, ParameterHandle, Services,
};
use std::time::Duration;

/// The time between frames, as in the rig files.
pub const STEP: i64 = 20;

/// An `HLAinteger64BE`.
pub fn number(bytes: &[u8]) -> Option<i64> {
    bytes.try_into().ok().map(i64::from_be_bytes)
}

/// A subclass of the interaction `Event`, which carries one number.
#[derive(Clone, Copy)]
pub struct Event {
    class: InteractionClassHandle,
    value: ParameterHandle,
}

impl Event {
    /// Publishes the class, and subscribes to it.
    pub fn declare(rti: &mut Services, name: &str) -> Result<Self> {
        let class = rti.get_interaction_class_handle(name)?;
        rti.publish_interaction_class(class)?;
        rti.subscribe_interaction_class(class)?;
        Ok(Self { class, value: rti.get_parameter_handle(class, "Value")? })
    }

    pub fn send(
        self,
        rti: &mut Services,
        time: i64,
        value: i64,
    ) -> Result<Option<MessageRetractionHandle>> {
        let values = [(self.value, value.to_be_bytes())];
        Ok(rti.send_interaction(self.class, values, &[], Some(time.into()))?)
    }

    /// The time and the number, if `callback` brings such an event.
    pub fn read(self, callback: &Callback<'_>) -> Option<(i64, i64)> {
        let Callback::ReceiveInteraction { class, values, delivery } = callback else {
            return None;
        };
        let value = values.get(self.value).filter(|_| *class == self.class)?;
        Some((delivery.time?.as_i64(), number(value)?))
    }
}

/// The object class `Aircraft`.
#[derive(Clone, Copy)]
pub struct Aircraft {
    pub class: ObjectClassHandle,
    pub callsign: AttributeHandle,
    pub altitude: AttributeHandle,
}

impl Aircraft {
    pub fn find(rti: &mut Services) -> Result<Self> {
        let class = rti.get_object_class_handle("Aircraft")?;
        let callsign = rti.get_attribute_handle(class, "Callsign")?;
        Ok(Self { class, callsign, altitude: rti.get_attribute_handle(class, "Altitude")? })
    }

    /// Publishes the class, and registers an instance.
    pub fn launch(self, rti: &mut Services) -> Result<ObjectInstanceHandle> {
        rti.publish_object_class_attributes(self.class, &[self.callsign, self.altitude])?;
        Ok(rti.register_object_instance(self.class)?)
    }

    pub fn fly(
        self,
        rti: &mut Services,
        object: ObjectInstanceHandle,
        time: LogicalTime,
        altitude: i64,
    ) -> Result<()> {
        let values = [(self.altitude, altitude.to_be_bytes())];
        rti.update_attribute_values(object, values, &[], Some(time))?;
        Ok(())
    }

    /// The time and the altitude, if `callback` brings one.
    pub fn read(self, callback: &Callback<'_>) -> Option<(i64, i64)> {
        let Callback::ReflectAttributeValues { values, delivery, .. } = callback else {
            return None;
        };
        Some((delivery.time?.as_i64(), number(values.get(self.altitude)?)?))
    }
}

/// Stores the listed variables in a save, and assigns them after a restore. Give it every callback.
macro_rules! persist_state {
    ($services:expr, $callback:expr, $($variable:ident),+) => {
        match $callback {
            Callback::InitiateFederateSave { .. } => {
                let state = serde_json::to_vec(&($(&$variable,)+)).expect("the state is JSON");
                $services.store_federate_state(&state).expect("a save was initiated");
            }
            Callback::FederationRestored => {
                ($($variable,)+) = serde_json::from_slice($services.get_restored_federate_state())
                    .expect("this example made the save");
            }
            _ => {}
        }
    };
}
pub(crate) use persist_state;

/// A frame loop whose handler calls [`persist_state`].
pub fn create_frame_loop(rti: &mut Services) -> Result<FrameLoop> {
    let mut frames = FrameLoop::new(rti)?;
    frames.declare_save_handler();
    Ok(frames)
}

/// Gives `handler` every callback up to the grant, and returns the granted time. The federate's
/// part of a save or restore is complete when `handler` returns.
pub fn await_grant(
    rti: &mut Federate,
    mut handler: impl FnMut(&mut Services, Callback<'_>),
) -> Result<i64> {
    while rti.is_time_advancing() || rti.is_saving_or_restoring() {
        rti.evoke_callback(Duration::MAX, &mut handler)?;
        rti.complete_save_or_restore()?;
    }
    Ok(rti.logical_time().as_i64())
}

/// Regulates, is constrained, and waits at time 0 until the rig starts. All have declared by then.
pub fn start(rti: &mut Federate, lookahead: i64) -> Result<()> {
    rti.enable_time_regulation(lookahead)?;
    rti.enable_time_constrained()?;
    await_grant(rti, |_, _| {})?;
    rti.time_advance_request_available(0)?;
    await_grant(rti, |_, _| {}).map(drop)
}
