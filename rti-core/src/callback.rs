//! What the RTI tells a federate.

use crate::{
    FederateHandle, LogicalTime, MessageRetractionHandle, ObjectInstanceHandle, Phase, SentRegions,
    Values,
};
use pacer_fom::{
    AttributeHandle, InteractionClassHandle, ObjectClassHandle, OrderType, ParameterHandle,
    TransportationType,
};
use serde::{Deserialize, Serialize};

/// How a reflection, an interaction or a removal came.
#[derive(Clone, Copy, Debug)]
pub struct Delivery<'a> {
    /// The sender's tag.
    pub tag: &'a [u8],
    /// The time stamp, if the sender gave one.
    pub time: Option<LogicalTime>,
    /// The order in which it was sent.
    pub sent_order: OrderType,
    /// The order in which it is received.
    pub received_order: OrderType,
    /// Its transportation.
    pub transportation: TransportationType,
    /// Its handle, if it was sent in time stamp order.
    pub retraction: Option<MessageRetractionHandle>,
    /// Who sent it.
    pub producer: FederateHandle,
    /// The regions that it was sent with.
    pub regions: SentRegions<'a>,
}

/// A callback of IEEE 1516.1-2010, under the standard's name, or one of Pacer's own at the end.
///
/// Sets of handles are sorted. Saves store these by position, so new ones go before the three
/// that carry a [`Delivery`], and after all others.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the standard defines the fields")]
pub enum Callback<'a> {
    /// The federate is no longer a member, as the federation has ended or expelled it.
    ConnectionLost { reason: String },
    /// The point that this federate registered is open.
    SynchronizationPointRegistrationSucceeded { label: String },
    /// The point that this federate registered is refused.
    SynchronizationPointRegistrationFailed {
        label: String,
        reason: SynchronizationPointFailureReason,
    },
    /// A point waits for this federate to achieve it.
    AnnounceSynchronizationPoint { label: String, tag: Vec<u8> },
    /// All have achieved the point; those in `failed` reported no success.
    FederationSynchronized { label: String, failed: Vec<FederateHandle> },

    /// The federate is to save its own state, and report how that went.
    InitiateFederateSave { label: String, time: Option<LogicalTime> },
    /// The save is complete, and services work again.
    FederationSaved,
    /// The save has failed, and services work again.
    FederationNotSaved { reason: FailureReason, cause: String },
    /// How far each federate is with the save, as asked.
    FederationSaveStatusResponse(Vec<(FederateHandle, SaveStatus)>),
    /// The restore that this federate asked for will begin.
    RequestFederationRestoreSucceeded { label: String },
    /// The restore that this federate asked for is refused.
    RequestFederationRestoreFailed { label: String, cause: String },
    /// A restore has begun, and most services are refused until it ends.
    FederationRestoreBegun,
    /// The federate is to load what it saved as `name`, and report how that went.
    InitiateFederateRestore { label: String, name: String, handle: FederateHandle },
    /// The restore is complete, and services work again.
    FederationRestored,
    /// The restore has failed, and services work again.
    FederationNotRestored { reason: FailureReason, cause: String },
    /// Each federate's handle before and after the restore, and its status.
    FederationRestoreStatusResponse(Vec<(FederateHandle, FederateHandle, RestoreStatus)>),

    /// Somebody now subscribes to what this federate publishes of the class.
    StartRegistrationForObjectClass(ObjectClassHandle),
    /// Nobody subscribes any more to what this federate publishes of the class.
    StopRegistrationForObjectClass(ObjectClassHandle),
    /// Somebody now subscribes to a class that this federate publishes.
    TurnInteractionsOn(InteractionClassHandle),
    /// Nobody subscribes any more to a class that this federate publishes.
    TurnInteractionsOff(InteractionClassHandle),

    /// The federate may register an instance under this name.
    ObjectInstanceNameReservationSucceeded(String),
    /// The name is taken.
    ObjectInstanceNameReservationFailed(String),
    /// The federate may register instances under these names.
    MultipleObjectInstanceNameReservationSucceeded(Vec<String>),
    /// The names are not reserved, as one is taken.
    MultipleObjectInstanceNameReservationFailed(Vec<String>),
    /// The federate now knows an instance, as one of `class`.
    DiscoverObjectInstance {
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        name: String,
        producer: FederateHandle,
    },
    /// Updates of these attributes now reach this federate.
    AttributesInScope { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> },
    /// Updates of these attributes no longer reach this federate.
    AttributesOutOfScope { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> },
    /// Somebody asks for the values of attributes that this federate owns.
    ProvideAttributeValueUpdate {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    },
    /// Somebody wants updates of these attributes, at most at the named `rate`.
    TurnUpdatesOnForObjectInstance {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        rate: Option<String>,
    },
    /// Nobody wants updates of these attributes any more.
    TurnUpdatesOffForObjectInstance {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
    },
    /// The attributes now travel as this federate asked.
    ConfirmAttributeTransportationTypeChange {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        transportation: TransportationType,
    },
    /// How the attribute travels, as asked.
    ReportAttributeTransportationType {
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
        transportation: TransportationType,
    },
    /// The interactions now travel as this federate asked.
    ConfirmInteractionTransportationTypeChange {
        class: InteractionClassHandle,
        transportation: TransportationType,
    },
    /// How that federate's interactions travel, as asked.
    ReportInteractionTransportationType {
        federate: FederateHandle,
        class: InteractionClassHandle,
        transportation: TransportationType,
    },

    /// These attributes are on offer, and this federate may acquire them.
    RequestAttributeOwnershipAssumption {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    },
    /// What this federate offered has a taker, who gets it once it confirms.
    RequestDivestitureConfirmation {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
    },
    /// This federate now owns the attributes.
    AttributeOwnershipAcquisitionNotification {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    },
    /// This federate does not get the attributes that it asked for.
    AttributeOwnershipUnavailable { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> },
    /// Another federate asks for attributes that this one owns.
    RequestAttributeOwnershipRelease {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
        tag: Vec<u8>,
    },
    /// This federate's bid for the attributes is withdrawn.
    ConfirmAttributeOwnershipAcquisitionCancellation {
        object: ObjectInstanceHandle,
        attributes: Vec<AttributeHandle>,
    },
    /// Who owns the attribute, as asked.
    InformAttributeOwnership {
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
        owner: FederateHandle,
    },
    /// Nobody owns the attribute that was asked about.
    AttributeIsNotOwned { object: ObjectInstanceHandle, attribute: AttributeHandle },
    /// The RTI owns the attribute that was asked about.
    AttributeIsOwnedByRti { object: ObjectInstanceHandle, attribute: AttributeHandle },

    /// The federate regulates time, and has this logical time.
    TimeRegulationEnabled(LogicalTime),
    /// The federate is constrained, and has this logical time.
    TimeConstrainedEnabled(LogicalTime),
    /// The advance is over, and the federate has this logical time.
    TimeAdvanceGrant(LogicalTime),
    /// A message that the federate has received is retracted.
    RequestRetraction(MessageRetractionHandle),

    /// A federate died or was expelled, and the RTI has resigned it.
    FederateLost { federate: FederateHandle, name: String, reason: String },
    /// A federate joined. Only managers and observers are told.
    FederateJoined { federate: FederateHandle, name: String },
    /// A federate resigned. Only managers and observers are told.
    FederateResigned { federate: FederateHandle, name: String },
    /// The rig has entered another phase.
    PhaseChanged(Phase),
    /// Somebody has [posted](crate::Ambassador::post) a notice.
    Posted { topic: String, text: String },

    /// An update. `class` is the one by which this federate knows the object.
    #[serde(skip)]
    ReflectAttributeValues {
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        values: Values<'a, AttributeHandle>,
        delivery: Delivery<'a>,
    },
    /// An interaction. `class` is the one to which this federate subscribes.
    #[serde(skip)]
    ReceiveInteraction {
        class: InteractionClassHandle,
        values: Values<'a, ParameterHandle>,
        delivery: Delivery<'a>,
    },
    /// The instance is deleted, and the federate no longer knows it.
    #[serde(skip)]
    RemoveObjectInstance { object: ObjectInstanceHandle, delivery: Delivery<'a> },
}

/// Why a synchronization point was not registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SynchronizationPointFailureReason {
    /// A point with that label is open.
    LabelNotUnique,
    /// The set names a federate that is not joined.
    SetMemberNotJoined,
}

/// Why a save or a restore failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureReason {
    /// The RTI could not do its own part.
    RtiUnable,
    /// A federate reported that it did not complete.
    FederateReportedFailure,
    /// A federate resigned or was lost.
    FederateResigned,
    /// A federate aborted it.
    Aborted,
}

/// How far a federate is with a save.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the standard defines them")]
pub enum SaveStatus {
    NoSaveInProgress,
    FederateInstructedToSave,
    FederateSaving,
    FederateWaitingForFederationToSave,
}

/// How far a federate is with a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the standard defines them")]
pub enum RestoreStatus {
    NoRestoreInProgress,
    FederateRestoring,
    FederateWaitingForFederationToRestore,
}
