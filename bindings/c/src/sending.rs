//! Updates, whose commonest form takes a short way.

use crate::arguments::Argument;
use crate::connection::Rti;
use crate::status::{Status, guard};
use crate::types::*;

/// Sends new values of attributes that this federate owns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pacer_update_attribute_values(
    rti: Rti,
    object: ObjectInstanceHandle,
    values: AttributeValues,
    tag: Bytes,
    time: OptionalTime,
    retraction: *mut MessageRetractionHandle,
) -> Status {
    // SAFETY: the caller answers for its pointers.
    unsafe {
        let extras = (values.count ^ 1) | tag.size | time.0.kind.0 as usize | retraction.addr();
        if extras == 0
            && let Some(value) = values.items.as_ref()
            && let Some(mut owned) = rti.slot().connection.lock_as_owner()
            && let Some(services) =
                rti.find(owned.value()).and_then(|it| it.federate.as_deref_mut())
        {
            // With one value and nothing else, the compiler leaves out half of the service.
            return guard(|| {
                let bytes = value.bytes.value().map_err(|failure| failure.about("values"))?;
                let values = [(value.handle.into(), bytes)];
                services.update_attribute_values(object.into(), values, &[], None)?;
                Ok(())
            });
        }
        update(rti, object, values, tag, time, retraction)
    }
}

#[inline(never)]
unsafe extern "C" fn update(
    rti: Rti,
    object: ObjectInstanceHandle,
    values: AttributeValues,
    tag: Bytes,
    time: OptionalTime,
    retraction: *mut MessageRetractionHandle,
) -> Status {
    guard(|| {
        checked!(values, tag, time; retraction);
        rti.with_sender(|services| {
            retraction.put(services.update_attribute_values(object.into(), values, tag, time)?);
            Ok(())
        })
    })
}
