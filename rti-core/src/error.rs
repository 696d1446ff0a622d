//! The standard's exceptions.

use std::fmt;

/// The result of a service.
pub type Result<T> = std::result::Result<T, Error>;

/// A refused or failed service: the standard's exception, and the cause in words.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(Exception, String)>);

impl Error {
    /// An error of the given kind.
    #[cold]
    pub fn new(exception: Exception, cause: impl fmt::Display) -> Self {
        Self(Box::new((exception, cause.to_string())))
    }

    /// Which of the standard's exceptions this is.
    pub fn exception(&self) -> Exception {
        self.0.0
    }

    /// The cause, without the exception's name.
    pub fn cause(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.cause(), self.exception().name())
    }
}

/// As `Display`, since this is what `fn main() -> Result` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<pacer_fom::Error> for Error {
    fn from(error: pacer_fom::Error) -> Self {
        let exception = match error.kind() {
            pacer_fom::ErrorKind::CouldNotOpen => Exception::CouldNotOpenFDD,
            pacer_fom::ErrorKind::Inconsistent => Exception::InconsistentFDD,
            _ => Exception::ErrorReadingFDD,
        };
        Self::new(exception, error)
    }
}

impl From<pacer_fom::NameError> for Error {
    fn from(error: pacer_fom::NameError) -> Self {
        Self::new(Exception::NameNotFound, error)
    }
}

/// An [`Error`] with a formatted cause.
macro_rules! error {
    ($exception:ident, $($cause:tt)+) => {
        $crate::Error::new($crate::Exception::$exception, format_args!($($cause)+))
    };
}

/// Returns an [`Error`] unless a precondition holds.
macro_rules! require {
    ($holds:expr, $($error:tt)+) => {
        match $holds {
            true => {}
            false => return Err($crate::error::error!($($error)+)),
        }
    };
}

pub(crate) use {error, require};

macro_rules! exceptions {
    ($($name:ident)*) => {
        /// The exceptions of IEEE 1516.1-2010 that a service can raise.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the standard defines them")]
        pub enum Exception { $($name,)* }

        impl Exception {
            /// Every exception.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The standard's name for it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }
        }
    };
}

exceptions! {
    AlreadyConnected AsynchronousDeliveryAlreadyDisabled AsynchronousDeliveryAlreadyEnabled
    AttributeAcquisitionWasNotRequested AttributeAlreadyBeingAcquired AttributeAlreadyBeingChanged
    AttributeAlreadyBeingDivested AttributeAlreadyOwned AttributeDivestitureWasNotRequested
    AttributeNotDefined AttributeNotOwned AttributeNotPublished
    AttributeRelevanceAdvisorySwitchIsOff AttributeRelevanceAdvisorySwitchIsOn
    AttributeScopeAdvisorySwitchIsOff AttributeScopeAdvisorySwitchIsOn
    CallNotAllowedFromWithinCallback ConnectionFailed CouldNotCreateLogicalTimeFactory
    CouldNotDecode CouldNotEncode CouldNotOpenFDD CouldNotOpenMIM DeletePrivilegeNotHeld
    DesignatorIsHLAstandardMIM ErrorReadingFDD ErrorReadingMIM FederateAlreadyExecutionMember
    FederateHandleNotKnown FederateHasNotBegunSave FederateIsExecutionMember
    FederateNameAlreadyInUse FederateNotExecutionMember FederateOwnsAttributes
    FederateServiceInvocationsAreBeingReportedViaMOM FederateUnableToUseTime
    FederatesCurrentlyJoined FederationExecutionAlreadyExists FederationExecutionDoesNotExist
    IllegalName IllegalTimeArithmetic InTimeAdvancingState InconsistentFDD
    InteractionClassAlreadyBeingChanged InteractionClassNotDefined InteractionClassNotPublished
    InteractionParameterNotDefined InteractionRelevanceAdvisorySwitchIsOff
    InteractionRelevanceAdvisorySwitchIsOn InvalidAttributeHandle InvalidDimensionHandle
    InvalidFederateHandle InvalidInteractionClassHandle InvalidLocalSettingsDesignator
    InvalidLogicalTime InvalidLookahead InvalidMessageRetractionHandle InvalidObjectClassHandle
    InvalidOrderName InvalidOrderType InvalidParameterHandle InvalidRangeBound InvalidRegion
    InvalidRegionContext InvalidResignAction InvalidServiceGroup InvalidTransportationName
    InvalidTransportationType InvalidUpdateRateDesignator LogicalTimeAlreadyPassed
    MessageCanNoLongerBeRetracted NameNotFound NameSetWasEmpty NoAcquisitionPending NotConnected
    ObjectClassNotDefined ObjectClassNotPublished ObjectClassRelevanceAdvisorySwitchIsOff
    ObjectClassRelevanceAdvisorySwitchIsOn ObjectInstanceNameInUse ObjectInstanceNameNotReserved
    ObjectInstanceNotKnown OwnershipAcquisitionPending RTIinternalError
    RegionDoesNotContainSpecifiedDimension RegionInUseForUpdateOrSubscription
    RegionNotCreatedByThisFederate RequestForTimeConstrainedPending RequestForTimeRegulationPending
    RestoreInProgress RestoreNotInProgress RestoreNotRequested SaveInProgress SaveNotInProgress
    SaveNotInitiated SynchronizationPointLabelNotAnnounced TimeConstrainedAlreadyEnabled
    TimeConstrainedIsNotEnabled TimeRegulationAlreadyEnabled TimeRegulationIsNotEnabled
    UnsupportedCallbackModel
}
