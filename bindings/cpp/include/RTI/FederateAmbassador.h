#pragma once

#include <RTI/Enums.h>
#include <RTI/Exception.h>
#include <RTI/LogicalTime.h>
#include <RTI/SpecificConfig.h>
#include <RTI/Typedefs.h>

// Every callback as X(name, (parameters)), in the order of the virtual table.
// clang-format off
#define PACER_CALLBACKS(X)                                                                         \
    /* Federation management */                                                                    \
    X(connectionLost, (std::wstring const& fault))                                                 \
    X(reportFederationExecutions, (FederationExecutionInformationVector const& federations))       \
                                                                                                   \
    /* Synchronization points */                                                                   \
    X(synchronizationPointRegistrationSucceeded, (std::wstring const& label))                      \
    X(synchronizationPointRegistrationFailed,                                                      \
      (std::wstring const& label, SynchronizationPointFailureReason reason))                       \
    X(announceSynchronizationPoint, (std::wstring const& label, VariableLengthData const& tag))    \
    X(federationSynchronized, (std::wstring const& label, FederateHandleSet const& failed))        \
                                                                                                   \
    /* Save and restore */                                                                         \
    X(initiateFederateSave, (std::wstring const& label))                                           \
    X(initiateFederateSave, (std::wstring const& label, LogicalTime const& time))                  \
    X(federationSaved, ())                                                                         \
    X(federationNotSaved, (SaveFailureReason reason))                                              \
    X(federationSaveStatusResponse, (FederateHandleSaveStatusPairVector const& statuses))          \
    X(requestFederationRestoreSucceeded, (std::wstring const& label))                              \
    X(requestFederationRestoreFailed, (std::wstring const& label))                                 \
    X(federationRestoreBegun, ())                                                                  \
    X(initiateFederateRestore,                                                                     \
      (std::wstring const& label, std::wstring const& federateName, FederateHandle federate))      \
    X(federationRestored, ())                                                                      \
    X(federationNotRestored, (RestoreFailureReason reason))                                        \
    X(federationRestoreStatusResponse, (FederateRestoreStatusVector const& statuses))              \
                                                                                                   \
    /* Declaration management */                                                                   \
    X(startRegistrationForObjectClass, (ObjectClassHandle objectClass))                            \
    X(stopRegistrationForObjectClass, (ObjectClassHandle objectClass))                             \
    X(turnInteractionsOn, (InteractionClassHandle interaction))                                    \
    X(turnInteractionsOff, (InteractionClassHandle interaction))                                   \
                                                                                                   \
    /* Object management */                                                                        \
    X(objectInstanceNameReservationSucceeded, (std::wstring const& name))                          \
    X(objectInstanceNameReservationFailed, (std::wstring const& name))                             \
    X(multipleObjectInstanceNameReservationSucceeded, (std::set<std::wstring> const& names))       \
    X(multipleObjectInstanceNameReservationFailed, (std::set<std::wstring> const& names))          \
    X(discoverObjectInstance,                                                                      \
      (ObjectInstanceHandle object, ObjectClassHandle objectClass, std::wstring const& name))      \
    X(discoverObjectInstance,                                                                      \
      (ObjectInstanceHandle object, ObjectClassHandle objectClass, std::wstring const& name,       \
       FederateHandle producer))                                                                   \
    X(reflectAttributeValues,                                                                      \
      (ObjectInstanceHandle object, AttributeHandleValueMap const& values,                         \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       SupplementalReflectInfo info))                                                              \
    X(reflectAttributeValues,                                                                      \
      (ObjectInstanceHandle object, AttributeHandleValueMap const& values,                         \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       LogicalTime const& time, OrderType receivedOrder, SupplementalReflectInfo info))            \
    X(reflectAttributeValues,                                                                      \
      (ObjectInstanceHandle object, AttributeHandleValueMap const& values,                         \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       LogicalTime const& time, OrderType receivedOrder, MessageRetractionHandle retraction,       \
       SupplementalReflectInfo info))                                                              \
    X(receiveInteraction,                                                                          \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       SupplementalReceiveInfo info))                                                              \
    X(receiveInteraction,                                                                          \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       LogicalTime const& time, OrderType receivedOrder, SupplementalReceiveInfo info))            \
    X(receiveInteraction,                                                                          \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       VariableLengthData const& tag, OrderType sentOrder, TransportationType transportation,      \
       LogicalTime const& time, OrderType receivedOrder, MessageRetractionHandle retraction,       \
       SupplementalReceiveInfo info))                                                              \
    X(removeObjectInstance,                                                                        \
      (ObjectInstanceHandle object, VariableLengthData const& tag, OrderType sentOrder,            \
       SupplementalRemoveInfo info))                                                               \
    X(removeObjectInstance,                                                                        \
      (ObjectInstanceHandle object, VariableLengthData const& tag, OrderType sentOrder,            \
       LogicalTime const& time, OrderType receivedOrder, SupplementalRemoveInfo info))             \
    X(removeObjectInstance,                                                                        \
      (ObjectInstanceHandle object, VariableLengthData const& tag, OrderType sentOrder,            \
       LogicalTime const& time, OrderType receivedOrder, MessageRetractionHandle retraction,       \
       SupplementalRemoveInfo info))                                                               \
    X(attributesInScope, (ObjectInstanceHandle object, AttributeHandleSet const& attributes))      \
    X(attributesOutOfScope, (ObjectInstanceHandle object, AttributeHandleSet const& attributes))   \
    X(provideAttributeValueUpdate,                                                                 \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(turnUpdatesOnForObjectInstance,                                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(turnUpdatesOnForObjectInstance,                                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       std::wstring const& updateRate))                                                            \
    X(turnUpdatesOffForObjectInstance,                                                             \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(confirmAttributeTransportationTypeChange,                                                    \
      (ObjectInstanceHandle object, AttributeHandleSet attributes,                                 \
       TransportationType transportation))                                                         \
    X(reportAttributeTransportationType,                                                           \
      (ObjectInstanceHandle object, AttributeHandle attribute, TransportationType transportation)) \
    X(confirmInteractionTransportationTypeChange,                                                  \
      (InteractionClassHandle interaction, TransportationType transportation))                     \
    X(reportInteractionTransportationType,                                                         \
      (FederateHandle federate, InteractionClassHandle interaction,                                \
       TransportationType transportation))                                                         \
                                                                                                   \
    /* Ownership management */                                                                     \
    X(requestAttributeOwnershipAssumption,                                                         \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(requestDivestitureConfirmation,                                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(attributeOwnershipAcquisitionNotification,                                                   \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(attributeOwnershipUnavailable,                                                               \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(requestAttributeOwnershipRelease,                                                            \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(confirmAttributeOwnershipAcquisitionCancellation,                                            \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(informAttributeOwnership,                                                                    \
      (ObjectInstanceHandle object, AttributeHandle attribute, FederateHandle owner))              \
    X(attributeIsNotOwned, (ObjectInstanceHandle object, AttributeHandle attribute))               \
    X(attributeIsOwnedByRTI, (ObjectInstanceHandle object, AttributeHandle attribute))             \
                                                                                                   \
    /* Time management */                                                                          \
    X(timeRegulationEnabled, (LogicalTime const& time))                                            \
    X(timeConstrainedEnabled, (LogicalTime const& time))                                           \
    X(timeAdvanceGrant, (LogicalTime const& time))                                                 \
    X(requestRetraction, (MessageRetractionHandle retraction))
// clang-format on

namespace rti1516e {

/// What the RTI calls on a federate. An argument lasts until its callback returns: copy what you
/// keep. Most federates derive from NullFederateAmbassador instead.
class RTI_EXPORT FederateAmbassador {
public:
    virtual ~FederateAmbassador() noexcept = 0;

#define PACER_DECLARE_CALLBACK(name, parameters) virtual void name parameters = 0;
    PACER_CALLBACKS(PACER_DECLARE_CALLBACK)
#undef PACER_DECLARE_CALLBACK

protected:
    FederateAmbassador();
};

} // namespace rti1516e
