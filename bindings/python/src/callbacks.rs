//! From callbacks to calls of a `FederateAmbassador`'s methods.

use crate::answers::{Answer, attribute_names};
use crate::message::{Interaction, Reflection, Removal};
use pacer_rti::{Callback, ObjectModel};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::sync::Arc;

/// A callback whose message, if it has one, is a Python object.
pub enum Event<'py> {
    Reflection(Bound<'py, Reflection>),
    Interaction(Bound<'py, Interaction>),
    Removal(Bound<'py, Removal>),
    Other(Callback<'static>, Arc<ObjectModel>),
}

macro_rules! argument {
    (attributes $value:ident $model:ident) => {
        attribute_names($model, $value)
    };
    (attribute $value:ident $model:ident) => {
        attribute_names($model, &[*$value]).pop()
    };
    ($other:ident $value:ident $model:ident) => {
        $value.clone()
    };
}

macro_rules! callbacks {
    ($($method:ident: $variant:ident $({ $($field:ident),* })? $(($only:ident))?,)*) => {
        /// All but messages borrow nothing, which building them anew tells the compiler.
        pub fn owned(callback: Callback<'_>) -> Callback<'static> {
            match callback {
                $(Callback::$variant $({ $($field),* })? $(($only))? =>
                    Callback::$variant $({ $($field),* })? $(($only))?,)*
                Callback::ReflectAttributeValues { .. }
                | Callback::ReceiveInteraction { .. }
                | Callback::RemoveObjectInstance { .. } => unreachable!("messages are events"),
                Callback::FederateJoined { .. } | Callback::FederateResigned { .. } => {
                    unreachable!("only managers and observers are told")
                }
            }
        }

        #[allow(clippy::clone_on_copy, reason = "one rule serves every field")]
        fn call<'py>(
            ambassador: &Bound<'py, PyAny>,
            callback: &Callback<'_>,
            model: &ObjectModel,
        ) -> PyResult<Bound<'py, PyAny>> {
            let py = ambassador.py();
            match callback {
                $(Callback::$variant $({ $($field),* })? $(($only))? => {
                    let arguments: &[Bound<'py, PyAny>] = &[
                        $($(argument!($field $field model).answer(py)?),*)?
                        $($only.clone().answer(py)?)?
                    ];
                    let method = intern!(py, stringify!($method));
                    ambassador.call_method1(method, PyTuple::new(py, arguments)?)
                })*
                _ => unreachable!("messages are events of their own"),
            }
        }
    };
}

callbacks! {
    connection_lost: ConnectionLost { reason },
    synchronization_point_registration_succeeded: SynchronizationPointRegistrationSucceeded { label },
    synchronization_point_registration_failed: SynchronizationPointRegistrationFailed { label, reason },
    announce_synchronization_point: AnnounceSynchronizationPoint { label, tag },
    federation_synchronized: FederationSynchronized { label, failed },
    initiate_federate_save: InitiateFederateSave { label, time },
    federation_saved: FederationSaved,
    federation_not_saved: FederationNotSaved { reason, cause },
    federation_save_status_response: FederationSaveStatusResponse(statuses),
    request_federation_restore_succeeded: RequestFederationRestoreSucceeded { label },
    request_federation_restore_failed: RequestFederationRestoreFailed { label, cause },
    federation_restore_begun: FederationRestoreBegun,
    initiate_federate_restore: InitiateFederateRestore { label, name, handle },
    federation_restored: FederationRestored,
    federation_not_restored: FederationNotRestored { reason, cause },
    federation_restore_status_response: FederationRestoreStatusResponse(statuses),

    start_registration_for_object_class: StartRegistrationForObjectClass(class),
    stop_registration_for_object_class: StopRegistrationForObjectClass(class),
    turn_interactions_on: TurnInteractionsOn(class),
    turn_interactions_off: TurnInteractionsOff(class),

    object_instance_name_reservation_succeeded: ObjectInstanceNameReservationSucceeded(name),
    object_instance_name_reservation_failed: ObjectInstanceNameReservationFailed(name),
    multiple_object_instance_name_reservation_succeeded: MultipleObjectInstanceNameReservationSucceeded(names),
    multiple_object_instance_name_reservation_failed: MultipleObjectInstanceNameReservationFailed(names),
    discover_object_instance: DiscoverObjectInstance { object, class, name, producer },
    attributes_in_scope: AttributesInScope { object, attributes },
    attributes_out_of_scope: AttributesOutOfScope { object, attributes },
    provide_attribute_value_update: ProvideAttributeValueUpdate { object, attributes, tag },
    turn_updates_on_for_object_instance: TurnUpdatesOnForObjectInstance { object, attributes, rate },
    turn_updates_off_for_object_instance: TurnUpdatesOffForObjectInstance { object, attributes },
    confirm_attribute_transportation_type_change: ConfirmAttributeTransportationTypeChange { object, attributes, transportation },
    report_attribute_transportation_type: ReportAttributeTransportationType { object, attribute, transportation },
    confirm_interaction_transportation_type_change: ConfirmInteractionTransportationTypeChange { class, transportation },
    report_interaction_transportation_type: ReportInteractionTransportationType { federate, class, transportation },

    request_attribute_ownership_assumption: RequestAttributeOwnershipAssumption { object, attributes, tag },
    request_divestiture_confirmation: RequestDivestitureConfirmation { object, attributes },
    attribute_ownership_acquisition_notification: AttributeOwnershipAcquisitionNotification { object, attributes, tag },
    attribute_ownership_unavailable: AttributeOwnershipUnavailable { object, attributes },
    request_attribute_ownership_release: RequestAttributeOwnershipRelease { object, attributes, tag },
    confirm_attribute_ownership_acquisition_cancellation: ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes },
    inform_attribute_ownership: InformAttributeOwnership { object, attribute, owner },
    attribute_is_not_owned: AttributeIsNotOwned { object, attribute },
    attribute_is_owned_by_rti: AttributeIsOwnedByRti { object, attribute },

    time_regulation_enabled: TimeRegulationEnabled(time),
    time_constrained_enabled: TimeConstrainedEnabled(time),
    time_advance_grant: TimeAdvanceGrant(time),
    request_retraction: RequestRetraction(message),

    federate_lost: FederateLost { federate, name, reason },
    phase_changed: PhaseChanged(phase),
    posted: Posted { topic, text },
}

impl<'py> Event<'py> {
    /// Calls the ambassador of `federate`, if it has one.
    pub fn deliver(&self, federate: &Bound<'py, PyAny>) -> PyResult<()> {
        let py = federate.py();
        let ambassador = federate.getattr(intern!(py, "ambassador"))?;
        if ambassador.is_none() {
            return Ok(());
        }
        let (method, message) = match self {
            Self::Reflection(it) => (intern!(py, "reflect_attribute_values"), it.as_any()),
            Self::Interaction(it) => (intern!(py, "receive_interaction"), it.as_any()),
            Self::Removal(it) => (intern!(py, "remove_object_instance"), it.as_any()),
            Self::Other(callback, model) => return call(&ambassador, callback, model).map(drop),
        };
        ambassador.call_method1(method, (message,)).map(drop)
    }
}
