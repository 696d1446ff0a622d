//! The callbacks, by their numbers in `CallbackRequest`, each with its fields in order.

use crate::protobuf::{Put, Repeated, Set, envelope};
use pacer_rti::*;

pub(super) fn lost(reason: &str) -> Vec<u8> {
    envelope(1, &[&reason])
}

/// None for Pacer's own callbacks. `flush` is the optimistic time while a flush is pending.
pub(super) fn encode(
    f: &mut Services,
    callback: &Callback<'_>,
    flush: &mut Option<LogicalTime>,
) -> Option<Vec<u8>> {
    use Callback::*;
    macro_rules! callback {
        ($number:expr $(, $field:expr)*) => { envelope($number, &[$(&$field),*]) };
    }
    Some(match callback {
        ConnectionLost { reason } => lost(reason),
        SynchronizationPointRegistrationSucceeded { label } => callback!(6, label),
        SynchronizationPointRegistrationFailed { label, reason } => callback!(7, label, reason),
        AnnounceSynchronizationPoint { label, tag } => callback!(8, label, tag),
        FederationSynchronized { label, failed } => callback!(9, label, Set(failed)),
        InitiateFederateSave { label, time } => {
            callback!(10 + u32::from(time.is_some()), label, time)
        }
        FederationSaved => callback!(12),
        FederationNotSaved { reason, .. } => callback!(13, failure(*reason, 5)),
        FederationSaveStatusResponse(all) => callback!(14, Set(all)),
        RequestFederationRestoreSucceeded { label } => callback!(15, label),
        RequestFederationRestoreFailed { label, .. } => callback!(16, label),
        FederationRestoreBegun => callback!(17),
        InitiateFederateRestore { label, name, handle } => callback!(18, label, name, handle),
        FederationRestored => callback!(19),
        FederationNotRestored { reason, .. } => callback!(20, failure(*reason, 4)),
        FederationRestoreStatusResponse(all) => callback!(21, Set(all)),

        StartRegistrationForObjectClass(class) => callback!(22, class),
        StopRegistrationForObjectClass(class) => callback!(23, class),
        TurnInteractionsOn(class) => callback!(24, class),
        TurnInteractionsOff(class) => callback!(25, class),

        ObjectInstanceNameReservationSucceeded(name) => callback!(26, name),
        ObjectInstanceNameReservationFailed(name) => callback!(27, name),
        MultipleObjectInstanceNameReservationSucceeded(names) => callback!(28, Repeated(names)),
        MultipleObjectInstanceNameReservationFailed(names) => callback!(29, Repeated(names)),
        DiscoverObjectInstance { object, class, name, producer } => {
            callback!(30, object, class, name, producer)
        }
        ReflectAttributeValues { object, values, delivery: how, .. } => delivered(
            31,
            &[
                object,
                &Set(values.clone()),
                &how.tag,
                &how.transportation,
                &how.producer,
                &conveyed(f, how),
            ],
            how,
            flush,
        ),
        ReceiveInteraction { class, values, delivery: how } => delivered(
            33,
            &[
                class,
                &Set(values.clone()),
                &how.tag,
                &how.transportation,
                &how.producer,
                &conveyed(f, how),
            ],
            how,
            flush,
        ),
        RemoveObjectInstance { object, delivery: how } => {
            delivered(37, &[object, &how.tag, &how.producer], how, flush)
        }
        AttributesInScope { object, attributes } => callback!(39, object, Set(attributes)),
        AttributesOutOfScope { object, attributes } => callback!(40, object, Set(attributes)),
        ProvideAttributeValueUpdate { object, attributes, tag } => {
            callback!(41, object, Set(attributes), tag)
        }
        TurnUpdatesOnForObjectInstance { object, attributes, rate } => {
            callback!(42 + u32::from(rate.is_some()), object, Set(attributes), rate)
        }
        TurnUpdatesOffForObjectInstance { object, attributes } => {
            callback!(44, object, Set(attributes))
        }
        ConfirmAttributeTransportationTypeChange { object, attributes, transportation } => {
            callback!(45, object, Set(attributes), transportation)
        }
        ReportAttributeTransportationType { object, attribute, transportation } => {
            callback!(46, object, attribute, transportation)
        }
        ConfirmInteractionTransportationTypeChange { class, transportation } => {
            callback!(47, class, transportation)
        }
        ReportInteractionTransportationType { federate, class, transportation } => {
            callback!(48, federate, class, transportation)
        }

        RequestAttributeOwnershipAssumption { object, attributes, tag } => {
            callback!(49, object, Set(attributes), tag)
        }
        RequestDivestitureConfirmation { object, attributes } => {
            callback!(50, object, Set(attributes))
        }
        AttributeOwnershipAcquisitionNotification { object, attributes, tag } => {
            callback!(51, object, Set(attributes), tag)
        }
        AttributeOwnershipUnavailable { object, attributes } => {
            callback!(52, object, Set(attributes))
        }
        RequestAttributeOwnershipRelease { object, attributes, tag } => {
            callback!(53, object, Set(attributes), tag)
        }
        ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes } => {
            callback!(54, object, Set(attributes))
        }
        InformAttributeOwnership { object, attribute, owner } => {
            callback!(55, object, Set([attribute]), owner)
        }
        AttributeIsNotOwned { object, attribute } => callback!(56, object, Set([attribute])),
        AttributeIsOwnedByRti { object, attribute } => callback!(57, object, Set([attribute])),

        TimeRegulationEnabled(time) => callback!(58, time),
        TimeConstrainedEnabled(time) => callback!(59, time),
        TimeAdvanceGrant(time) => flush
            .take()
            .map_or_else(|| callback!(61, time), |optimistic| callback!(60, time, optimistic)),
        RequestRetraction(message) => callback!(62, message),

        FederateLost { .. }
        | FederateJoined { .. }
        | FederateResigned { .. }
        | PhaseChanged(_)
        | Posted { .. } => return None,
    })
}

/// Saves and restores number their reasons alike, except for `aborted`.
fn failure(reason: FailureReason, aborted: u64) -> u64 {
    match reason {
        FailureReason::RtiUnable => 0,
        FailureReason::FederateReportedFailure => 1,
        FailureReason::FederateResigned => 2,
        FailureReason::Aborted => aborted,
    }
}

/// The form with a time has the next number, and four more fields.
fn delivered(
    number: u32,
    fields: &[&dyn Put],
    how: &Delivery<'_>,
    flush: &mut Option<LogicalTime>,
) -> Vec<u8> {
    let Some(time) = how.time else { return envelope(number, fields) };
    if let Some(optimistic) = flush
        .as_mut()
        .filter(|optimistic| how.received_order == OrderType::TimeStamp && time < **optimistic)
    {
        *optimistic = time;
    }
    envelope(
        number + 1,
        &[fields, &[&time, &how.sent_order, &how.received_order, &how.retraction]].concat(),
    )
}

/// The ranges of the regions that a message was sent with, if the federate wants them.
fn conveyed(f: &mut Services, how: &Delivery<'_>) -> Option<impl Put + use<>> {
    if !f.conveys_region_designator_sets() || how.regions.iter().len() == 0 {
        return None;
    }
    let mut ranges = |region| {
        let dimensions = f.get_dimension_handle_set(region).ok()?.into_iter();
        dimensions
            .map(|dimension| Some((dimension, f.get_range_bounds(region, dimension).ok()?)))
            .collect::<Option<Vec<_>>>()
    };
    let regions: Vec<_> = how.regions.iter().filter_map(&mut ranges).map(Set).collect();
    Some(Set(regions))
}
