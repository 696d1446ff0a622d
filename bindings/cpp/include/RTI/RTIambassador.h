#pragma once

#include <RTI/Exception.h>
#include <RTI/LogicalTimeFactory.h>
#include <RTI/RangeBounds.h>
#include <RTI/SpecificConfig.h>
#include <RTI/Typedefs.h>

// Every service as X(result, name, (parameters)), in the order of the virtual table.
// clang-format off
#define PACER_SERVICES(X)                                                                          \
    /* Federation management */                                                                    \
    X(void, connect,                                                                               \
      (FederateAmbassador& ambassador, CallbackModel model, std::wstring const& settings = L""))   \
    X(void, disconnect, ())                                                                        \
    X(void, createFederationExecution,                                                             \
      (std::wstring const& federation, std::wstring const& fomModule,                              \
       std::wstring const& timeType = L""))                                                        \
    X(void, createFederationExecution,                                                             \
      (std::wstring const& federation, std::vector<std::wstring> const& fomModules,                \
       std::wstring const& timeType = L""))                                                        \
    X(void, createFederationExecutionWithMIM,                                                      \
      (std::wstring const& federation, std::vector<std::wstring> const& fomModules,                \
       std::wstring const& mimModule, std::wstring const& timeType = L""))                         \
    X(void, destroyFederationExecution, (std::wstring const& federation))                          \
    X(void, listFederationExecutions, ())                                                          \
    X(FederateHandle, joinFederationExecution,                                                     \
      (std::wstring const& federateType, std::wstring const& federation,                           \
       std::vector<std::wstring> const& fomModules = {}))                                          \
    X(FederateHandle, joinFederationExecution,                                                     \
      (std::wstring const& federateName, std::wstring const& federateType,                         \
       std::wstring const& federation, std::vector<std::wstring> const& fomModules = {}))          \
    X(void, resignFederationExecution, (ResignAction action))                                      \
                                                                                                   \
    /* Synchronization points */                                                                   \
    X(void, registerFederationSynchronizationPoint,                                                \
      (std::wstring const& label, VariableLengthData const& tag))                                  \
    X(void, registerFederationSynchronizationPoint,                                                \
      (std::wstring const& label, VariableLengthData const& tag,                                   \
       FederateHandleSet const& federates))                                                        \
    X(void, synchronizationPointAchieved, (std::wstring const& label, bool successfully = true))   \
                                                                                                   \
    /* Save and restore */                                                                         \
    X(void, requestFederationSave, (std::wstring const& label))                                    \
    X(void, requestFederationSave, (std::wstring const& label, LogicalTime const& time))           \
    X(void, federateSaveBegun, ())                                                                 \
    X(void, federateSaveComplete, ())                                                              \
    X(void, federateSaveNotComplete, ())                                                           \
    X(void, abortFederationSave, ())                                                               \
    X(void, queryFederationSaveStatus, ())                                                         \
    X(void, requestFederationRestore, (std::wstring const& label))                                 \
    X(void, federateRestoreComplete, ())                                                           \
    X(void, federateRestoreNotComplete, ())                                                        \
    X(void, abortFederationRestore, ())                                                            \
    X(void, queryFederationRestoreStatus, ())                                                      \
                                                                                                   \
    /* Declaration management */                                                                   \
    X(void, publishObjectClassAttributes,                                                          \
      (ObjectClassHandle objectClass, AttributeHandleSet const& attributes))                       \
    X(void, unpublishObjectClass, (ObjectClassHandle objectClass))                                 \
    X(void, unpublishObjectClassAttributes,                                                        \
      (ObjectClassHandle objectClass, AttributeHandleSet const& attributes))                       \
    X(void, publishInteractionClass, (InteractionClassHandle interaction))                         \
    X(void, unpublishInteractionClass, (InteractionClassHandle interaction))                       \
    X(void, subscribeObjectClassAttributes,                                                        \
      (ObjectClassHandle objectClass, AttributeHandleSet const& attributes, bool active = true,    \
       std::wstring const& updateRate = L""))                                                      \
    X(void, unsubscribeObjectClass, (ObjectClassHandle objectClass))                               \
    X(void, unsubscribeObjectClassAttributes,                                                      \
      (ObjectClassHandle objectClass, AttributeHandleSet const& attributes))                       \
    X(void, subscribeInteractionClass, (InteractionClassHandle interaction, bool active = true))   \
    X(void, unsubscribeInteractionClass, (InteractionClassHandle interaction))                     \
                                                                                                   \
    /* Object management */                                                                        \
    X(void, reserveObjectInstanceName, (std::wstring const& name))                                 \
    X(void, releaseObjectInstanceName, (std::wstring const& name))                                 \
    X(void, reserveMultipleObjectInstanceName, (std::set<std::wstring> const& names))              \
    X(void, releaseMultipleObjectInstanceName, (std::set<std::wstring> const& names))              \
    X(ObjectInstanceHandle, registerObjectInstance, (ObjectClassHandle objectClass))               \
    X(ObjectInstanceHandle, registerObjectInstance,                                                \
      (ObjectClassHandle objectClass, std::wstring const& name))                                   \
    X(void, updateAttributeValues,                                                                 \
      (ObjectInstanceHandle object, AttributeHandleValueMap const& values,                         \
       VariableLengthData const& tag))                                                             \
    X(MessageRetractionHandle, updateAttributeValues,                                              \
      (ObjectInstanceHandle object, AttributeHandleValueMap const& values,                         \
       VariableLengthData const& tag, LogicalTime const& time))                                    \
    X(void, sendInteraction,                                                                       \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       VariableLengthData const& tag))                                                             \
    X(MessageRetractionHandle, sendInteraction,                                                    \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       VariableLengthData const& tag, LogicalTime const& time))                                    \
    X(void, deleteObjectInstance, (ObjectInstanceHandle object, VariableLengthData const& tag))    \
    X(MessageRetractionHandle, deleteObjectInstance,                                               \
      (ObjectInstanceHandle object, VariableLengthData const& tag, LogicalTime const& time))       \
    X(void, localDeleteObjectInstance, (ObjectInstanceHandle object))                              \
    X(void, requestAttributeValueUpdate,                                                           \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(void, requestAttributeValueUpdate,                                                           \
      (ObjectClassHandle objectClass, AttributeHandleSet const& attributes,                        \
       VariableLengthData const& tag))                                                             \
    X(void, requestAttributeTransportationTypeChange,                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       TransportationType transportation))                                                         \
    X(void, queryAttributeTransportationType,                                                      \
      (ObjectInstanceHandle object, AttributeHandle attribute))                                    \
    X(void, requestInteractionTransportationTypeChange,                                            \
      (InteractionClassHandle interaction, TransportationType transportation))                     \
    X(void, queryInteractionTransportationType,                                                    \
      (FederateHandle federate, InteractionClassHandle interaction))                               \
                                                                                                   \
    /* Ownership management */                                                                     \
    X(void, unconditionalAttributeOwnershipDivestiture,                                            \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(void, negotiatedAttributeOwnershipDivestiture,                                               \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(void, confirmDivestiture,                                                                    \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(void, attributeOwnershipAcquisition,                                                         \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       VariableLengthData const& tag))                                                             \
    X(void, attributeOwnershipAcquisitionIfAvailable,                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(void, attributeOwnershipReleaseDenied,                                                       \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(void, attributeOwnershipDivestitureIfWanted,                                                 \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes,                          \
       AttributeHandleSet& divested))                                                              \
    X(void, cancelNegotiatedAttributeOwnershipDivestiture,                                         \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(void, cancelAttributeOwnershipAcquisition,                                                   \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes))                         \
    X(void, queryAttributeOwnership, (ObjectInstanceHandle object, AttributeHandle attribute))     \
    X(bool, isAttributeOwnedByFederate, (ObjectInstanceHandle object, AttributeHandle attribute))  \
                                                                                                   \
    /* Time management */                                                                          \
    X(void, enableTimeRegulation, (LogicalTimeInterval const& lookahead))                          \
    X(void, disableTimeRegulation, ())                                                             \
    X(void, enableTimeConstrained, ())                                                             \
    X(void, disableTimeConstrained, ())                                                            \
    X(void, timeAdvanceRequest, (LogicalTime const& time))                                         \
    X(void, timeAdvanceRequestAvailable, (LogicalTime const& time))                                \
    X(void, nextMessageRequest, (LogicalTime const& time))                                         \
    X(void, nextMessageRequestAvailable, (LogicalTime const& time))                                \
    X(void, flushQueueRequest, (LogicalTime const& time))                                          \
    X(void, enableAsynchronousDelivery, ())                                                        \
    X(void, disableAsynchronousDelivery, ())                                                       \
    X(bool, queryGALT, (LogicalTime& time))                                                        \
    X(void, queryLogicalTime, (LogicalTime& time))                                                 \
    X(bool, queryLITS, (LogicalTime& time))                                                        \
    X(void, modifyLookahead, (LogicalTimeInterval const& lookahead))                               \
    X(void, queryLookahead, (LogicalTimeInterval& lookahead))                                      \
    X(void, retract, (MessageRetractionHandle retraction))                                         \
    X(void, changeAttributeOrderType,                                                              \
      (ObjectInstanceHandle object, AttributeHandleSet const& attributes, OrderType order))        \
    X(void, changeInteractionOrderType, (InteractionClassHandle interaction, OrderType order))     \
                                                                                                   \
    /* Data distribution management */                                                             \
    X(RegionHandle, createRegion, (DimensionHandleSet const& dimensions))                          \
    X(void, commitRegionModifications, (RegionHandleSet const& regions))                           \
    X(void, deleteRegion, (RegionHandle const& region))                                            \
    X(ObjectInstanceHandle, registerObjectInstanceWithRegions,                                     \
      (ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs))   \
    X(ObjectInstanceHandle, registerObjectInstanceWithRegions,                                     \
      (ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,    \
       std::wstring const& name))                                                                  \
    X(void, associateRegionsForUpdates,                                                            \
      (ObjectInstanceHandle object, AttributeHandleSetRegionHandleSetPairVector const& pairs))     \
    X(void, unassociateRegionsForUpdates,                                                          \
      (ObjectInstanceHandle object, AttributeHandleSetRegionHandleSetPairVector const& pairs))     \
    X(void, subscribeObjectClassAttributesWithRegions,                                             \
      (ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,    \
       bool active = true, std::wstring const& updateRate = L""))                                  \
    X(void, unsubscribeObjectClassAttributesWithRegions,                                           \
      (ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs))   \
    X(void, subscribeInteractionClassWithRegions,                                                  \
      (InteractionClassHandle interaction, RegionHandleSet const& regions, bool active = true))    \
    X(void, unsubscribeInteractionClassWithRegions,                                                \
      (InteractionClassHandle interaction, RegionHandleSet const& regions))                        \
    X(void, sendInteractionWithRegions,                                                            \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       RegionHandleSet const& regions, VariableLengthData const& tag))                             \
    X(MessageRetractionHandle, sendInteractionWithRegions,                                         \
      (InteractionClassHandle interaction, ParameterHandleValueMap const& values,                  \
       RegionHandleSet const& regions, VariableLengthData const& tag, LogicalTime const& time))    \
    X(void, requestAttributeValueUpdateWithRegions,                                                \
      (ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,    \
       VariableLengthData const& tag))                                                             \
                                                                                                   \
    /* Support services */                                                                         \
    X(ResignAction, getAutomaticResignDirective, ())                                               \
    X(void, setAutomaticResignDirective, (ResignAction action))                                    \
    X(FederateHandle, getFederateHandle, (std::wstring const& name))                               \
    X(std::wstring, getFederateName, (FederateHandle federate))                                    \
    X(ObjectClassHandle, getObjectClassHandle, (std::wstring const& name))                         \
    X(std::wstring, getObjectClassName, (ObjectClassHandle objectClass))                           \
    X(ObjectClassHandle, getKnownObjectClassHandle, (ObjectInstanceHandle object))                 \
    X(ObjectInstanceHandle, getObjectInstanceHandle, (std::wstring const& name))                   \
    X(std::wstring, getObjectInstanceName, (ObjectInstanceHandle object))                          \
    X(AttributeHandle, getAttributeHandle,                                                         \
      (ObjectClassHandle objectClass, std::wstring const& name))                                   \
    X(std::wstring, getAttributeName, (ObjectClassHandle objectClass, AttributeHandle attribute))  \
    X(double, getUpdateRateValue, (std::wstring const& updateRate))                                \
    X(double, getUpdateRateValueForAttribute,                                                      \
      (ObjectInstanceHandle object, AttributeHandle attribute))                                    \
    X(InteractionClassHandle, getInteractionClassHandle, (std::wstring const& name))               \
    X(std::wstring, getInteractionClassName, (InteractionClassHandle interaction))                 \
    X(ParameterHandle, getParameterHandle,                                                         \
      (InteractionClassHandle interaction, std::wstring const& name))                              \
    X(std::wstring, getParameterName,                                                              \
      (InteractionClassHandle interaction, ParameterHandle parameter))                             \
    X(OrderType, getOrderType, (std::wstring const& name))                                         \
    X(std::wstring, getOrderName, (OrderType order))                                               \
    X(TransportationType, getTransportationType, (std::wstring const& name))                       \
    X(std::wstring, getTransportationName, (TransportationType transportation))                    \
    X(DimensionHandleSet, getAvailableDimensionsForClassAttribute,                                 \
      (ObjectClassHandle objectClass, AttributeHandle attribute))                                  \
    X(DimensionHandleSet, getAvailableDimensionsForInteractionClass,                               \
      (InteractionClassHandle interaction))                                                        \
    X(DimensionHandle, getDimensionHandle, (std::wstring const& name))                             \
    X(std::wstring, getDimensionName, (DimensionHandle dimension))                                 \
    X(unsigned long, getDimensionUpperBound, (DimensionHandle dimension))                          \
    X(DimensionHandleSet, getDimensionHandleSet, (RegionHandle region))                            \
    X(RangeBounds, getRangeBounds, (RegionHandle region, DimensionHandle dimension))               \
    X(void, setRangeBounds,                                                                        \
      (RegionHandle region, DimensionHandle dimension, RangeBounds const& bounds))                 \
    X(unsigned long, normalizeFederateHandle, (FederateHandle federate))                           \
    X(unsigned long, normalizeServiceGroup, (ServiceGroup group))                                  \
                                                                                                   \
    /* Advisory switches */                                                                        \
    X(void, enableObjectClassRelevanceAdvisorySwitch, ())                                          \
    X(void, disableObjectClassRelevanceAdvisorySwitch, ())                                         \
    X(void, enableAttributeRelevanceAdvisorySwitch, ())                                            \
    X(void, disableAttributeRelevanceAdvisorySwitch, ())                                           \
    X(void, enableAttributeScopeAdvisorySwitch, ())                                                \
    X(void, disableAttributeScopeAdvisorySwitch, ())                                               \
    X(void, enableInteractionRelevanceAdvisorySwitch, ())                                          \
    X(void, disableInteractionRelevanceAdvisorySwitch, ())                                         \
                                                                                                   \
    /* Callback delivery */                                                                        \
    X(bool, evokeCallback, (double minimumSeconds))                                                \
    X(bool, evokeMultipleCallbacks, (double minimumSeconds, double maximumSeconds))                \
    X(void, enableCallbacks, ())                                                                   \
    X(void, disableCallbacks, ())                                                                  \
                                                                                                   \
    /* Times and handles from other federates */                                                   \
    X(RTI_UNIQUE_PTR<LogicalTimeFactory>, getTimeFactory, () const)                                \
    X(FederateHandle, decodeFederateHandle, (VariableLengthData const& encoded) const)             \
    X(ObjectClassHandle, decodeObjectClassHandle, (VariableLengthData const& encoded) const)       \
    X(InteractionClassHandle, decodeInteractionClassHandle,                                        \
      (VariableLengthData const& encoded) const)                                                   \
    X(ObjectInstanceHandle, decodeObjectInstanceHandle, (VariableLengthData const& encoded) const) \
    X(AttributeHandle, decodeAttributeHandle, (VariableLengthData const& encoded) const)           \
    X(ParameterHandle, decodeParameterHandle, (VariableLengthData const& encoded) const)           \
    X(DimensionHandle, decodeDimensionHandle, (VariableLengthData const& encoded) const)           \
    X(MessageRetractionHandle, decodeMessageRetractionHandle,                                      \
      (VariableLengthData const& encoded) const)                                                   \
    X(RegionHandle, decodeRegionHandle, (VariableLengthData const& encoded) const)
// clang-format on

namespace rti1516e {

class FederateAmbassador;

/// What a federate calls on the RTI. RTIambassadorFactory makes one.
class RTI_EXPORT RTIambassador {
public:
    virtual ~RTIambassador();

#define PACER_DECLARE_SERVICE(Result, name, parameters) virtual Result name parameters = 0;
    PACER_SERVICES(PACER_DECLARE_SERVICE)
#undef PACER_DECLARE_SERVICE

protected:
    RTIambassador() noexcept;
};

} // namespace rti1516e
