"""The enumerations. Their values and their order are those of the Rust variants."""

import enum


class CallbackModel(enum.Enum):
    """Whether callbacks are evoked, or delivered by a thread as soon as they are due."""

    EVOKED = "Evoked"
    IMMEDIATE = "Immediate"


class FailureReason(enum.Enum):
    """Why a save or a restore failed."""

    RTI_UNABLE = "RtiUnable"
    FEDERATE_REPORTED_FAILURE = "FederateReportedFailure"
    FEDERATE_RESIGNED = "FederateResigned"
    ABORTED = "Aborted"


class OrderType(enum.Enum):
    """The order in which messages are delivered."""

    RECEIVE = "Receive"
    TIME_STAMP = "TimeStamp"


class Phase(enum.Enum):
    """Where a rig is in its life cycle."""

    PRELIMINARIES = "Preliminaries"
    POPULATING = "Populating"
    RUNNING = "Running"
    FROZEN = "Frozen"
    POST_PROCESSING = "PostProcessing"
    RESIGN = "Resign"


class Quality(enum.Enum):
    """Whether a signal's value is current, or its source has no current value or has left."""

    VALID = "Valid"
    STALE = "Stale"
    LOST = "Lost"


class ResignAction(enum.Enum):
    """What becomes of a resigning federate's objects and attributes."""

    UNCONDITIONALLY_DIVEST_ATTRIBUTES = "UnconditionallyDivestAttributes"
    DELETE_OBJECTS = "DeleteObjects"
    CANCEL_PENDING_OWNERSHIP_ACQUISITIONS = "CancelPendingOwnershipAcquisitions"
    DELETE_OBJECTS_THEN_DIVEST = "DeleteObjectsThenDivest"
    CANCEL_THEN_DELETE_THEN_DIVEST = "CancelThenDeleteThenDivest"
    NO_ACTION = "NoAction"


class RestoreStatus(enum.Enum):
    """How far a federate is with a restore."""

    NO_RESTORE_IN_PROGRESS = "NoRestoreInProgress"
    FEDERATE_RESTORING = "FederateRestoring"
    FEDERATE_WAITING_FOR_FEDERATION_TO_RESTORE = "FederateWaitingForFederationToRestore"


class SaveStatus(enum.Enum):
    """How far a federate is with a save."""

    NO_SAVE_IN_PROGRESS = "NoSaveInProgress"
    FEDERATE_INSTRUCTED_TO_SAVE = "FederateInstructedToSave"
    FEDERATE_SAVING = "FederateSaving"
    FEDERATE_WAITING_FOR_FEDERATION_TO_SAVE = "FederateWaitingForFederationToSave"


class ServiceGroup(enum.Enum):
    """A chapter of the standard."""

    FEDERATION_MANAGEMENT = "FederationManagement"
    DECLARATION_MANAGEMENT = "DeclarationManagement"
    OBJECT_MANAGEMENT = "ObjectManagement"
    OWNERSHIP_MANAGEMENT = "OwnershipManagement"
    TIME_MANAGEMENT = "TimeManagement"
    DATA_DISTRIBUTION_MANAGEMENT = "DataDistributionManagement"
    SUPPORT_SERVICES = "SupportServices"


class SynchronizationPointFailureReason(enum.Enum):
    """Why a synchronization point was not registered."""

    LABEL_NOT_UNIQUE = "LabelNotUnique"
    SET_MEMBER_NOT_JOINED = "SetMemberNotJoined"


class TransportationType(enum.Enum):
    """Whether a message may be dropped."""

    RELIABLE = "Reliable"
    BEST_EFFORT = "BestEffort"
