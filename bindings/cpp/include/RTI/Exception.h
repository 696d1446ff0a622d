#pragma once

#include <RTI/SpecificConfig.h>

#include <iosfwd>
#include <string>

// clang-format off
#define PACER_EXCEPTIONS(X)                              \
    X(AlreadyConnected)                                  \
    X(AsynchronousDeliveryAlreadyDisabled)               \
    X(AsynchronousDeliveryAlreadyEnabled)                \
    X(AttributeAcquisitionWasNotCanceled)                \
    X(AttributeAcquisitionWasNotRequested)               \
    X(AttributeAlreadyBeingAcquired)                     \
    X(AttributeAlreadyBeingChanged)                      \
    X(AttributeAlreadyBeingDivested)                     \
    X(AttributeAlreadyOwned)                             \
    X(AttributeDivestitureWasNotRequested)               \
    X(AttributeNotDefined)                               \
    X(AttributeNotOwned)                                 \
    X(AttributeNotPublished)                             \
    X(AttributeNotRecognized)                            \
    X(AttributeNotSubscribed)                            \
    X(AttributeRelevanceAdvisorySwitchIsOff)             \
    X(AttributeRelevanceAdvisorySwitchIsOn)              \
    X(AttributeScopeAdvisorySwitchIsOff)                 \
    X(AttributeScopeAdvisorySwitchIsOn)                  \
    X(BadInitializationParameter)                        \
    X(CallNotAllowedFromWithinCallback)                  \
    X(ConnectionFailed)                                  \
    X(CouldNotCreateLogicalTimeFactory)                  \
    X(CouldNotDecode)                                    \
    X(CouldNotDiscover)                                  \
    X(CouldNotEncode)                                    \
    X(CouldNotInitiateRestore)                           \
    X(CouldNotOpenFDD)                                   \
    X(CouldNotOpenMIM)                                   \
    X(DeletePrivilegeNotHeld)                            \
    X(DesignatorIsHLAstandardMIM)                        \
    X(ErrorReadingFDD)                                   \
    X(ErrorReadingMIM)                                   \
    X(FederateAlreadyExecutionMember)                    \
    X(FederateHandleNotKnown)                            \
    X(FederateHasNotBegunSave)                           \
    X(FederateInternalError)                             \
    X(FederateIsExecutionMember)                         \
    X(FederateNameAlreadyInUse)                          \
    X(FederateNotExecutionMember)                        \
    X(FederateOwnsAttributes)                            \
    X(FederatesCurrentlyJoined)                          \
    X(FederateServiceInvocationsAreBeingReportedViaMOM)  \
    X(FederateUnableToUseTime)                           \
    X(FederationExecutionAlreadyExists)                  \
    X(FederationExecutionDoesNotExist)                   \
    X(IllegalName)                                       \
    X(IllegalTimeArithmetic)                             \
    X(InconsistentFDD)                                   \
    X(InteractionClassAlreadyBeingChanged)               \
    X(InteractionClassNotDefined)                        \
    X(InteractionClassNotPublished)                      \
    X(InteractionClassNotRecognized)                     \
    X(InteractionClassNotSubscribed)                     \
    X(InteractionParameterNotDefined)                    \
    X(InteractionParameterNotRecognized)                 \
    X(InteractionRelevanceAdvisorySwitchIsOff)           \
    X(InteractionRelevanceAdvisorySwitchIsOn)            \
    X(InternalError)                                     \
    X(InTimeAdvancingState)                              \
    X(InvalidAttributeHandle)                            \
    X(InvalidDimensionHandle)                            \
    X(InvalidFederateHandle)                             \
    X(InvalidInteractionClassHandle)                     \
    X(InvalidLocalSettingsDesignator)                    \
    X(InvalidLogicalTime)                                \
    X(InvalidLogicalTimeInterval)                        \
    X(InvalidLookahead)                                  \
    X(InvalidMessageRetractionHandle)                    \
    X(InvalidObjectClassHandle)                          \
    X(InvalidOrderName)                                  \
    X(InvalidOrderType)                                  \
    X(InvalidParameterHandle)                            \
    X(InvalidRangeBound)                                 \
    X(InvalidRegion)                                     \
    X(InvalidRegionContext)                              \
    X(InvalidResignAction)                               \
    X(InvalidServiceGroup)                               \
    X(InvalidTransportationName)                         \
    X(InvalidTransportationType)                         \
    X(InvalidUpdateRateDesignator)                       \
    X(JoinedFederateIsNotInTimeAdvancingState)           \
    X(LogicalTimeAlreadyPassed)                          \
    X(MessageCanNoLongerBeRetracted)                     \
    X(NameNotFound)                                      \
    X(NameSetWasEmpty)                                   \
    X(NoAcquisitionPending)                              \
    X(NoFederateWillingToAcquireAttribute)               \
    X(NoRequestToEnableTimeConstrainedWasPending)        \
    X(NoRequestToEnableTimeRegulationWasPending)         \
    X(NotConnected)                                      \
    X(ObjectClassNotDefined)                             \
    X(ObjectClassNotKnown)                               \
    X(ObjectClassNotPublished)                           \
    X(ObjectClassRelevanceAdvisorySwitchIsOff)           \
    X(ObjectClassRelevanceAdvisorySwitchIsOn)            \
    X(ObjectInstanceNameInUse)                           \
    X(ObjectInstanceNameNotReserved)                     \
    X(ObjectInstanceNotKnown)                            \
    X(OwnershipAcquisitionPending)                       \
    X(RegionDoesNotContainSpecifiedDimension)            \
    X(RegionInUseForUpdateOrSubscription)                \
    X(RegionNotCreatedByThisFederate)                    \
    X(RequestForTimeConstrainedPending)                  \
    X(RequestForTimeRegulationPending)                   \
    X(RestoreInProgress)                                 \
    X(RestoreNotInProgress)                              \
    X(RestoreNotRequested)                               \
    X(RTIinternalError)                                  \
    X(SaveInProgress)                                    \
    X(SaveNotInitiated)                                  \
    X(SaveNotInProgress)                                 \
    X(SpecifiedSaveLabelDoesNotExist)                    \
    X(SynchronizationPointLabelNotAnnounced)             \
    X(TimeConstrainedAlreadyEnabled)                     \
    X(TimeConstrainedIsNotEnabled)                       \
    X(TimeRegulationAlreadyEnabled)                      \
    X(TimeRegulationIsNotEnabled)                        \
    X(UnableToPerformSave)                               \
    X(UnknownName)                                       \
    X(UnsupportedCallbackModel)
// clang-format on

#define PACER_DECLARE_EXCEPTION(Name)                \
    class RTI_EXPORT Name : public Exception {       \
    public:                                          \
        Name(std::wstring const& message) noexcept;  \
        std::wstring what() const noexcept override; \
                                                     \
    private:                                         \
        std::wstring _msg;                           \
    };

namespace rti1516e {

/// The base of all that the API throws. It is not a std::exception.
class RTI_EXPORT Exception {
public:
    Exception();
    Exception(Exception const& other);
    Exception& operator=(Exception const& other);
    virtual ~Exception();

    virtual std::wstring what() const noexcept = 0;
};

RTI_EXPORT std::wostream& operator<<(std::wostream& stream, Exception const& exception);

PACER_EXCEPTIONS(PACER_DECLARE_EXCEPTION)

} // namespace rti1516e
