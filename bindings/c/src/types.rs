//! The types of `pacer.h`. Enumerations have the numbers of the standard's C++ API.

use pacer_rti::LogicalTime;
use std::ffi::{c_char, c_void};

handles! {
    /// A joined federate.
    FederateHandle(u32);
    /// An object class.
    ObjectClassHandle(u32);
    /// An attribute, in its class and all subclasses.
    AttributeHandle(u32);
    /// An interaction class.
    InteractionClassHandle(u32);
    /// A parameter, in its class and all subclasses.
    ParameterHandle(u32);
    /// A dimension of regions.
    DimensionHandle(u32);
    /// An object instance.
    ObjectInstanceHandle(u64);
    /// A region.
    RegionHandle(u64);
    /// A message that was sent in time stamp order. Pass NULL where you do not want it.
    MessageRetractionHandle(u64);
}

lists! {
    /// A set of federates.
    Federates(FederateHandle);
    /// A set of attributes.
    Attributes(AttributeHandle);
    /// A set of dimensions.
    Dimensions(DimensionHandle);
    /// A set of regions.
    Regions(RegionHandle);
    /// Names, or the paths or file URLs of FOM modules.
    Texts(*const c_char);
    /// The values of one update.
    AttributeValues(AttributeValue);
    /// The values of one interaction.
    ParameterValues(ParameterValue);
    /// Sets of attributes, each with its regions.
    AttributeRegionPairs(AttributeRegionPair);
    /// How far each federate is with a save or a restore.
    FederateStatuses(FederateStatus);
    /// The federations that exist.
    Federations(Federation);
}

enumerations! {
    /// How callbacks come.
    CallbackModel "" {
        /// On a thread of the RTI, as soon as they are due.
        Immediate = 0,
        /// Inside the evoke services and pacer_next_frame.
        Evoked = 1,
    }
    /// The implementation of logical time.
    TimeType "" {
        /// There is no time stamp, or the time is not defined.
        NoTime = 0,
        /// HLAinteger64Time.
        Integer64 = 1,
        /// HLAfloat64Time.
        Float64 = 2,
    }
    /// The order in which messages are delivered.
    OrderType "" as OrderType else InvalidOrderType {
        Receive = 1,
        TimeStamp = 2,
    }
    /// Whether a message may be dropped.
    TransportationType "" as TransportationType else InvalidTransportationType {
        Reliable = 1,
        BestEffort = 2,
    }
    /// What becomes of a federate's objects and attributes when it leaves.
    ResignAction "" as ResignAction else InvalidResignAction {
        UnconditionallyDivestAttributes = 0,
        DeleteObjects = 1,
        CancelPendingOwnershipAcquisitions = 2,
        DeleteObjectsThenDivest = 3,
        CancelThenDeleteThenDivest = 4,
        NoAction = 5,
    }
    /// The advisories that a federate can turn on and off.
    AdvisorySwitch "" as Switch else RTIinternalError {
        ObjectClassRelevance = 0,
        AttributeRelevance = 1,
        AttributeScope = 2,
        InteractionRelevance = 3,
    }
    /// The standard's groups of services.
    ServiceGroup "" as ServiceGroup else InvalidServiceGroup {
        FederationManagement = 0,
        DeclarationManagement = 1,
        ObjectManagement = 2,
        OwnershipManagement = 3,
        TimeManagement = 4,
        DataDistributionManagement = 5,
        SupportServices = 6,
    }
    /// Why a synchronization point was not registered.
    PointFailure "" as SynchronizationPointFailureReason {
        LabelNotUnique = 0,
        SetMemberNotJoined = 1,
    }
    /// Why a save or a restore failed.
    FailureReason "Failure" as FailureReason {
        RtiUnable = 0,
        FederateReportedFailure = 1,
        FederateResigned = 2,
        Aborted = 3,
    }
    /// How far a federate is with a save.
    SaveStatus "" as SaveStatus {
        NoSaveInProgress = 0,
        FederateInstructedToSave = 1,
        FederateSaving = 2,
        FederateWaitingForFederationToSave = 3,
    }
    /// How far a federate is with a restore.
    RestoreStatus "" as RestoreStatus {
        NoRestoreInProgress = 0,
        FederateRestoring = 4,
        FederateWaitingForFederationToRestore = 5,
    }
    /// Where a rig is in its run.
    Phase "Phase" as Phase {
        Preliminaries = 0,
        Populating = 1,
        Running = 2,
        Frozen = 3,
        PostProcessing = 4,
        Resign = 5,
    }
}

/// A tag or a value. All zero, it is empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub data: *const c_void,
    pub size: usize,
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr().cast(), size: bytes.len() }
    }
}

/// A buffer in shared memory. Write a value to `data`, and lower `size` if it is shorter. The
/// buffer is yours until you send it, return it, or end the connection.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Loan {
    pub data: *mut c_void,
    pub size: usize,
    pub id: u64,
}

/// An attribute's encoded value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AttributeValue {
    pub handle: AttributeHandle,
    pub bytes: Bytes,
}

/// A parameter's encoded value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ParameterValue {
    pub handle: ParameterHandle,
    pub bytes: Bytes,
}

/// Attributes, and the regions for them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AttributeRegionPair {
    pub attributes: Attributes,
    pub regions: Regions,
}

/// A region's range in one dimension: `lower` is inside it, `upper` is not.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RangeBounds {
    pub lower: u64,
    pub upper: u64,
}

/// How far a federate is with a save, or with a restore.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FederateStatus {
    pub federate: FederateHandle,
    /// Its handle once the restore is over.
    pub restored_as: FederateHandle,
    pub save: SaveStatus,
    pub restore: RestoreStatus,
}

/// A federation that exists.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Federation {
    pub name: *const c_char,
    pub time_type: TimeType,
}

/// The number of a time.
#[repr(C)]
#[derive(Clone, Copy)]
pub union TimeValue {
    pub integer64: i64,
    pub float64: f64,
}

/// A logical time. Its `kind` says which `value` it has.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Time {
    pub kind: TimeType,
    pub value: TimeValue,
}

/// A time, or pacer_no_time().
#[repr(transparent)]
pub struct OptionalTime(pub Time);

/// A length of logical time.
#[repr(transparent)]
pub struct Interval(pub Time);

/// Text, or NULL.
#[repr(transparent)]
pub struct OptionalText(pub *const c_char);

/// A time or an interval in a federation that uses HLAinteger64Time.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_integer64(value: i64) -> Time {
    LogicalTime::Integer64(value).into()
}

/// A time or an interval in a federation that uses HLAfloat64Time.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_float64(value: f64) -> Time {
    LogicalTime::Float64(value).into()
}

/// No time stamp. It is all zero.
#[unsafe(no_mangle)]
pub extern "C" fn pacer_no_time() -> Time {
    None.into()
}

impl From<LogicalTime> for Time {
    fn from(time: LogicalTime) -> Self {
        Some(time).into()
    }
}

impl From<Option<LogicalTime>> for Time {
    fn from(time: Option<LogicalTime>) -> Self {
        let (kind, value) = match time {
            None => (TimeType::NoTime, TimeValue { integer64: 0 }),
            Some(LogicalTime::Integer64(integer64)) => {
                (TimeType::Integer64, TimeValue { integer64 })
            }
            Some(LogicalTime::Float64(float64)) => (TimeType::Float64, TimeValue { float64 }),
        };
        Self { kind, value }
    }
}

impl From<pacer_rti::TimeType> for TimeType {
    fn from(time_type: pacer_rti::TimeType) -> Self {
        Time::from(time_type.final_time()).kind
    }
}
