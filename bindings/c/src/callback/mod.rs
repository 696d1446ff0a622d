//! Callbacks in their C form.

pub mod kind;

use crate::results::{FromRust, c_string};
use crate::types::*;
use kind::CallbackKind;
use pacer_rti::{Callback as Rust, Delivery};
use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;

/// What the RTI tells a federate. Its `kind` says which fields are set; the others are zero.
/// Everything in it lasts until the handler returns.
///
/// A message sets `federate` (its sender), `tag`, `time`, both orders, `transportation`,
/// `retraction` and `regions`.
#[repr(C)]
pub struct Callback {
    pub kind: CallbackKind,
    pub federate: FederateHandle,
    pub object: ObjectInstanceHandle,
    pub object_class: ObjectClassHandle,
    pub interaction_class: InteractionClassHandle,
    pub values: AttributeValues,
    pub parameters: ParameterValues,
    pub tag: Bytes,
    pub time: Time,
    pub sent_order: OrderType,
    pub received_order: OrderType,
    pub transportation: TransportationType,
    /// The standard's switches. `federate` and `regions` are set whatever they say.
    pub conveys_producing_federate: bool,
    pub conveys_regions: bool,
    pub retraction: MessageRetractionHandle,
    pub regions: Regions,
    pub attributes: Attributes,
    pub attribute: AttributeHandle,
    pub point_failure: PointFailure,
    pub failure: FailureReason,
    pub phase: Phase,
    pub label: *const c_char,
    pub name: *const c_char,
    pub cause: *const c_char,
    pub names: Texts,
    pub federates: Federates,
    pub statuses: FederateStatuses,
    pub federations: Federations,
}

impl Default for Callback {
    #[inline(always)]
    fn default() -> Self {
        // SAFETY: it is made of numbers, flags and raw pointers.
        unsafe { std::mem::zeroed() }
    }
}

/// What a [`Callback`] points at, unless that is in the Rust callback. It is reused, so that
/// messages allocate nothing.
#[derive(Default)]
pub struct Storage {
    /// Each kind of message sets the same fields every time, so the others stay zero.
    reflection: Callback,
    interaction: Callback,
    removal: Callback,
    values: Vec<AttributeValue>,
    parameters: Vec<ParameterValue>,
    regions: Vec<RegionHandle>,
    texts: Vec<CString>,
    names: Vec<*const c_char>,
    statuses: Vec<FederateStatus>,
    federations: Vec<Federation>,
}

#[inline(always)]
fn refill<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) -> &[T] {
    list.clear();
    for item in items {
        list.push(item);
    }
    list
}

fn keep(texts: &mut Vec<CString>, text: &str) -> *const c_char {
    texts.push(c_string(text));
    texts[texts.len() - 1].as_ptr()
}

fn set_of(set: &[pacer_rti::AttributeHandle]) -> Attributes {
    Attributes { items: set.as_ptr().cast(), count: set.len() }
}

/// Matches a Rust callback, and sets the kind of the same name and the fields that a row gives.
macro_rules! fill {
    ($to:ident from $from:ident: $($kind:ident $pattern:tt => $($field:ident = $value:expr),*;)* _ => $other:expr) => {
        match $from {
            $(Rust::$kind $pattern => {
                $to.kind = CallbackKind::$kind;
                $($to.$field = $value;)*
            })*
            _ => $other,
        }
    };
}

/// Sets the fields that every message has.
#[inline(always)]
fn describe(delivery: Delivery<'_>, regions: &mut Vec<RegionHandle>, to: &mut Callback) {
    to.federate = delivery.producer.into();
    to.tag = delivery.tag.into();
    to.time = delivery.time.into();
    to.sent_order = delivery.sent_order.into();
    to.received_order = delivery.received_order.into();
    to.transportation = delivery.transportation.into();
    to.retraction = FromRust::from_rust(delivery.retraction);
    to.regions.count = 0;
    if delivery.regions.iter().len() != 0 {
        crate::rarely();
        to.regions = refill(regions, delivery.regions.iter().map(Into::into)).into();
    }
}

impl Storage {
    /// For an update, an interaction or a removal.
    #[inline(always)]
    pub fn convert_message(&mut self, message: Rust<'_>, conveys: (bool, bool)) -> &Callback {
        // A message owns nothing, and dropping it would make the compiler build it in memory.
        let to = match &*ManuallyDrop::new(message) {
            Rust::ReflectAttributeValues { object, class, values, delivery } => {
                let to = &mut self.reflection;
                to.kind = CallbackKind::ReflectAttributeValues;
                (to.object, to.object_class) = ((*object).into(), (*class).into());
                describe(*delivery, &mut self.regions, to);
                let values = values.clone().map(|(handle, bytes)| AttributeValue {
                    handle: handle.into(),
                    bytes: bytes.into(),
                });
                to.values = refill(&mut self.values, values).into();
                to
            }
            Rust::ReceiveInteraction { class, values, delivery } => {
                let to = &mut self.interaction;
                (to.kind, to.interaction_class) =
                    (CallbackKind::ReceiveInteraction, (*class).into());
                describe(*delivery, &mut self.regions, to);
                let values = values.clone().map(|(handle, bytes)| ParameterValue {
                    handle: handle.into(),
                    bytes: bytes.into(),
                });
                to.parameters = refill(&mut self.parameters, values).into();
                to
            }
            Rust::RemoveObjectInstance { object, delivery } => {
                let to = &mut self.removal;
                (to.kind, to.object) = (CallbackKind::RemoveObjectInstance, (*object).into());
                describe(*delivery, &mut self.regions, to);
                to
            }
            _ => unreachable!("it is a message"),
        };
        (to.conveys_producing_federate, to.conveys_regions) = conveys;
        to
    }

    fn text(&mut self, text: &str) -> *const c_char {
        keep(&mut self.texts, text)
    }

    fn names(&mut self, names: &[String]) -> Texts {
        refill(&mut self.names, names.iter().map(|name| keep(&mut self.texts, name))).into()
    }

    pub fn convert_listing(&mut self, listing: &[(String, pacer_rti::TimeType)]) -> Callback {
        self.texts.clear();
        let federations = listing.iter().map(|(name, time_type)| Federation {
            name: keep(&mut self.texts, name),
            time_type: (*time_type).into(),
        });
        let federations = refill(&mut self.federations, federations).into();
        Callback {
            kind: CallbackKind::ReportFederationExecutions,
            federations,
            ..Callback::default()
        }
    }

    /// For all but messages. None for what is only told to managers and observers.
    pub fn convert(&mut self, from: &Rust<'_>, conveys: (bool, bool)) -> Option<Callback> {
        let mut to = Callback::default();
        (to.conveys_producing_federate, to.conveys_regions) = conveys;
        self.texts.clear();
        fill! { to from from:
            ConnectionLost { reason } => cause = self.text(reason);
            SynchronizationPointRegistrationSucceeded { label } => label = self.text(label);
            SynchronizationPointRegistrationFailed { label, reason } =>
                label = self.text(label), point_failure = (*reason).into();
            AnnounceSynchronizationPoint { label, tag } =>
                label = self.text(label), tag = tag[..].into();
            FederationSynchronized { label, failed } =>
                label = self.text(label),
                federates = Federates { items: failed.as_ptr().cast(), count: failed.len() };

            InitiateFederateSave { label, time } => label = self.text(label), time = (*time).into();
            FederationSaved {} => ;
            FederationNotSaved { reason, cause } =>
                failure = (*reason).into(), cause = self.text(cause);
            FederationSaveStatusResponse(statuses) =>
                statuses = refill(&mut self.statuses, statuses.iter().map(|&(federate, status)| {
                    let (federate, restore) = (federate.into(), RestoreStatus::NoRestoreInProgress);
                    FederateStatus { federate, restored_as: federate, save: status.into(), restore }
                })).into();
            RequestFederationRestoreSucceeded { label } => label = self.text(label);
            RequestFederationRestoreFailed { label, cause } =>
                label = self.text(label), cause = self.text(cause);
            FederationRestoreBegun {} => ;
            InitiateFederateRestore { label, name, handle } =>
                label = self.text(label), name = self.text(name), federate = (*handle).into();
            FederationRestored {} => ;
            FederationNotRestored { reason, cause } =>
                failure = (*reason).into(), cause = self.text(cause);
            FederationRestoreStatusResponse(statuses) =>
                statuses = refill(&mut self.statuses, statuses.iter().map(|&(old, new, status)| {
                    let (save, restore) = (SaveStatus::NoSaveInProgress, status.into());
                    FederateStatus { federate: old.into(), restored_as: new.into(), save, restore }
                })).into();

            StartRegistrationForObjectClass(class) => object_class = (*class).into();
            StopRegistrationForObjectClass(class) => object_class = (*class).into();
            TurnInteractionsOn(class) => interaction_class = (*class).into();
            TurnInteractionsOff(class) => interaction_class = (*class).into();

            ObjectInstanceNameReservationSucceeded(name) => name = self.text(name);
            ObjectInstanceNameReservationFailed(name) => name = self.text(name);
            MultipleObjectInstanceNameReservationSucceeded(names) => names = self.names(names);
            MultipleObjectInstanceNameReservationFailed(names) => names = self.names(names);
            DiscoverObjectInstance { object, class, name, producer } =>
                object = (*object).into(), object_class = (*class).into(),
                name = self.text(name), federate = (*producer).into();
            AttributesInScope { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            AttributesOutOfScope { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            ProvideAttributeValueUpdate { object, attributes, tag } =>
                object = (*object).into(), attributes = set_of(attributes), tag = tag[..].into();
            TurnUpdatesOnForObjectInstance { object, attributes, rate } =>
                object = (*object).into(), attributes = set_of(attributes),
                name = rate.as_ref().map_or(std::ptr::null(), |rate| self.text(rate));
            TurnUpdatesOffForObjectInstance { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            ConfirmAttributeTransportationTypeChange { object, attributes, transportation } =>
                object = (*object).into(), attributes = set_of(attributes),
                transportation = (*transportation).into();
            ReportAttributeTransportationType { object, attribute, transportation } =>
                object = (*object).into(), attribute = (*attribute).into(),
                transportation = (*transportation).into();
            ConfirmInteractionTransportationTypeChange { class, transportation } =>
                interaction_class = (*class).into(), transportation = (*transportation).into();
            ReportInteractionTransportationType { federate, class, transportation } =>
                federate = (*federate).into(), interaction_class = (*class).into(),
                transportation = (*transportation).into();

            RequestAttributeOwnershipAssumption { object, attributes, tag } =>
                object = (*object).into(), attributes = set_of(attributes), tag = tag[..].into();
            RequestDivestitureConfirmation { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            AttributeOwnershipAcquisitionNotification { object, attributes, tag } =>
                object = (*object).into(), attributes = set_of(attributes), tag = tag[..].into();
            AttributeOwnershipUnavailable { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            RequestAttributeOwnershipRelease { object, attributes, tag } =>
                object = (*object).into(), attributes = set_of(attributes), tag = tag[..].into();
            ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes } =>
                object = (*object).into(), attributes = set_of(attributes);
            InformAttributeOwnership { object, attribute, owner } =>
                object = (*object).into(), attribute = (*attribute).into(), federate = (*owner).into();
            AttributeIsNotOwned { object, attribute } =>
                object = (*object).into(), attribute = (*attribute).into();
            AttributeIsOwnedByRti { object, attribute } =>
                object = (*object).into(), attribute = (*attribute).into();

            TimeRegulationEnabled(time) => time = (*time).into();
            TimeConstrainedEnabled(time) => time = (*time).into();
            TimeAdvanceGrant(time) => time = (*time).into();
            RequestRetraction(handle) => retraction = (*handle).into();

            FederateLost { federate, name, reason } =>
                federate = (*federate).into(), name = self.text(name), cause = self.text(reason);
            PhaseChanged(phase) => phase = (*phase).into();
            Posted { topic, text } => label = self.text(topic), cause = self.text(text);
            _ => return None
        }
        Some(to)
    }
}
