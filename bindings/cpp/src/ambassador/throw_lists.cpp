// What IEEE 1516.1-2010 lets each service throw, besides RTIinternalError.
#include "../exceptions.h"
#include "service.h"

#include <RTI/Exception.h>

namespace pacer {
namespace {

constexpr std::string_view none;
constexpr std::string_view member = "NotConnected FederateNotExecutionMember";
constexpr std::string_view usual =
    "NotConnected FederateNotExecutionMember SaveInProgress RestoreInProgress";

struct ThrowList {
    std::string_view services;
    std::string_view common;
    std::string_view own;
};

// Overloads share a row: what only one of them lists comes from an argument that only it has.
constexpr ThrowList throwLists[] = {
    {"connect", none,
     "AlreadyConnected CallNotAllowedFromWithinCallback ConnectionFailed "
     "InvalidLocalSettingsDesignator UnsupportedCallbackModel"},
    {"disconnect", none, "CallNotAllowedFromWithinCallback FederateIsExecutionMember"},
    {"createFederationExecution", none,
     "CouldNotCreateLogicalTimeFactory CouldNotOpenFDD ErrorReadingFDD "
     "FederationExecutionAlreadyExists InconsistentFDD NotConnected"},
    {"createFederationExecutionWithMIM", none,
     "CouldNotCreateLogicalTimeFactory CouldNotOpenFDD CouldNotOpenMIM "
     "DesignatorIsHLAstandardMIM ErrorReadingFDD ErrorReadingMIM "
     "FederationExecutionAlreadyExists InconsistentFDD NotConnected"},
    {"destroyFederationExecution", none,
     "FederatesCurrentlyJoined FederationExecutionDoesNotExist NotConnected"},
    {"listFederationExecutions", none, "NotConnected"},
    {"joinFederationExecution", none,
     "CallNotAllowedFromWithinCallback CouldNotCreateLogicalTimeFactory CouldNotOpenFDD "
     "ErrorReadingFDD FederateAlreadyExecutionMember FederateNameAlreadyInUse "
     "FederationExecutionDoesNotExist InconsistentFDD NotConnected RestoreInProgress "
     "SaveInProgress"},
    {"resignFederationExecution", member,
     "CallNotAllowedFromWithinCallback FederateOwnsAttributes InvalidResignAction "
     "OwnershipAcquisitionPending"},
    {"registerFederationSynchronizationPoint", usual, "InvalidFederateHandle"},
    {"synchronizationPointAchieved", usual, "SynchronizationPointLabelNotAnnounced"},
    {"requestFederationSave", usual,
     "FederateUnableToUseTime InvalidLogicalTime LogicalTimeAlreadyPassed"},
    {"federateSaveBegun", member, "RestoreInProgress SaveNotInitiated"},
    {"federateSaveComplete federateSaveNotComplete", member,
     "FederateHasNotBegunSave RestoreInProgress"},
    {"abortFederationSave", member, "SaveNotInProgress"},
    {"queryFederationSaveStatus", member, "RestoreInProgress"},
    {"requestFederationRestore queryGALT queryLogicalTime queryLITS", usual, ""},
    {"federateRestoreComplete federateRestoreNotComplete", member,
     "RestoreNotRequested SaveInProgress"},
    {"abortFederationRestore", member, "RestoreNotInProgress"},
    {"queryFederationRestoreStatus", member, "SaveInProgress"},
    {"publishObjectClassAttributes unsubscribeObjectClassAttributes", usual,
     "AttributeNotDefined ObjectClassNotDefined"},
    {"unpublishObjectClass", usual, "ObjectClassNotDefined OwnershipAcquisitionPending"},
    {"unpublishObjectClassAttributes", usual,
     "AttributeNotDefined ObjectClassNotDefined OwnershipAcquisitionPending"},
    {"publishInteractionClass unpublishInteractionClass unsubscribeInteractionClass "
     "queryInteractionTransportationType",
     usual, "InteractionClassNotDefined"},
    {"subscribeObjectClassAttributes", usual,
     "AttributeNotDefined InvalidUpdateRateDesignator ObjectClassNotDefined"},
    {"unsubscribeObjectClass", usual, "ObjectClassNotDefined"},
    {"subscribeInteractionClass", usual,
     "FederateServiceInvocationsAreBeingReportedViaMOM InteractionClassNotDefined"},
    {"reserveObjectInstanceName", usual, "IllegalName"},
    {"releaseObjectInstanceName releaseMultipleObjectInstanceName", usual,
     "ObjectInstanceNameNotReserved"},
    {"reserveMultipleObjectInstanceName", usual, "IllegalName NameSetWasEmpty"},
    {"registerObjectInstance", usual,
     "ObjectClassNotDefined ObjectClassNotPublished ObjectInstanceNameInUse "
     "ObjectInstanceNameNotReserved"},
    {"updateAttributeValues", usual,
     "AttributeNotDefined AttributeNotOwned InvalidLogicalTime ObjectInstanceNotKnown"},
    {"sendInteraction", usual,
     "InteractionClassNotDefined InteractionClassNotPublished InteractionParameterNotDefined "
     "InvalidLogicalTime"},
    {"deleteObjectInstance", usual,
     "DeletePrivilegeNotHeld InvalidLogicalTime ObjectInstanceNotKnown"},
    {"localDeleteObjectInstance", usual,
     "FederateOwnsAttributes ObjectInstanceNotKnown OwnershipAcquisitionPending"},
    {"requestAttributeValueUpdate", usual,
     "AttributeNotDefined ObjectClassNotDefined ObjectInstanceNotKnown"},
    {"requestAttributeTransportationTypeChange", usual,
     "AttributeAlreadyBeingChanged AttributeNotDefined AttributeNotOwned "
     "InvalidTransportationType ObjectInstanceNotKnown"},
    {"queryAttributeTransportationType queryAttributeOwnership isAttributeOwnedByFederate", usual,
     "AttributeNotDefined ObjectInstanceNotKnown"},
    {"requestInteractionTransportationTypeChange", usual,
     "InteractionClassAlreadyBeingChanged InteractionClassNotDefined "
     "InteractionClassNotPublished InvalidTransportationType"},
    {"unconditionalAttributeOwnershipDivestiture attributeOwnershipReleaseDenied "
     "attributeOwnershipDivestitureIfWanted changeAttributeOrderType",
     usual, "AttributeNotDefined AttributeNotOwned ObjectInstanceNotKnown"},
    {"negotiatedAttributeOwnershipDivestiture", usual,
     "AttributeAlreadyBeingDivested AttributeNotDefined AttributeNotOwned ObjectInstanceNotKnown"},
    {"confirmDivestiture", usual,
     "AttributeDivestitureWasNotRequested AttributeNotDefined AttributeNotOwned "
     "NoAcquisitionPending ObjectInstanceNotKnown"},
    {"attributeOwnershipAcquisition", usual,
     "AttributeNotDefined AttributeNotPublished FederateOwnsAttributes ObjectClassNotPublished "
     "ObjectInstanceNotKnown"},
    {"attributeOwnershipAcquisitionIfAvailable", usual,
     "AttributeAlreadyBeingAcquired AttributeNotDefined AttributeNotPublished "
     "FederateOwnsAttributes ObjectClassNotPublished ObjectInstanceNotKnown"},
    {"cancelNegotiatedAttributeOwnershipDivestiture", usual,
     "AttributeDivestitureWasNotRequested AttributeNotDefined AttributeNotOwned "
     "ObjectInstanceNotKnown"},
    {"cancelAttributeOwnershipAcquisition", usual,
     "AttributeAcquisitionWasNotRequested AttributeAlreadyOwned AttributeNotDefined "
     "ObjectInstanceNotKnown"},
    {"enableTimeRegulation", usual,
     "InTimeAdvancingState InvalidLookahead RequestForTimeRegulationPending "
     "TimeRegulationAlreadyEnabled"},
    {"disableTimeRegulation queryLookahead", usual, "TimeRegulationIsNotEnabled"},
    {"enableTimeConstrained", usual,
     "InTimeAdvancingState RequestForTimeConstrainedPending TimeConstrainedAlreadyEnabled"},
    {"disableTimeConstrained", usual, "TimeConstrainedIsNotEnabled"},
    {"timeAdvanceRequest timeAdvanceRequestAvailable nextMessageRequest "
     "nextMessageRequestAvailable flushQueueRequest",
     usual,
     "InTimeAdvancingState InvalidLogicalTime LogicalTimeAlreadyPassed "
     "RequestForTimeConstrainedPending RequestForTimeRegulationPending"},
    {"enableAsynchronousDelivery", usual, "AsynchronousDeliveryAlreadyEnabled"},
    {"disableAsynchronousDelivery", usual, "AsynchronousDeliveryAlreadyDisabled"},
    {"modifyLookahead", usual, "InTimeAdvancingState InvalidLookahead TimeRegulationIsNotEnabled"},
    {"retract", usual,
     "InvalidMessageRetractionHandle MessageCanNoLongerBeRetracted TimeRegulationIsNotEnabled"},
    {"changeInteractionOrderType", usual,
     "InteractionClassNotDefined InteractionClassNotPublished"},
    {"createRegion", usual, "InvalidDimensionHandle"},
    {"commitRegionModifications", usual, "InvalidRegion RegionNotCreatedByThisFederate"},
    {"deleteRegion", usual,
     "InvalidRegion RegionInUseForUpdateOrSubscription RegionNotCreatedByThisFederate"},
    {"registerObjectInstanceWithRegions", usual,
     "AttributeNotDefined AttributeNotPublished InvalidRegion InvalidRegionContext "
     "ObjectClassNotDefined ObjectClassNotPublished ObjectInstanceNameInUse "
     "ObjectInstanceNameNotReserved RegionNotCreatedByThisFederate"},
    {"associateRegionsForUpdates", usual,
     "AttributeNotDefined InvalidRegion InvalidRegionContext ObjectInstanceNotKnown "
     "RegionNotCreatedByThisFederate"},
    {"unassociateRegionsForUpdates", usual,
     "AttributeNotDefined InvalidRegion ObjectInstanceNotKnown RegionNotCreatedByThisFederate"},
    {"subscribeObjectClassAttributesWithRegions", usual,
     "AttributeNotDefined InvalidRegion InvalidRegionContext InvalidUpdateRateDesignator "
     "ObjectClassNotDefined RegionNotCreatedByThisFederate"},
    {"unsubscribeObjectClassAttributesWithRegions", usual,
     "AttributeNotDefined InvalidRegion ObjectClassNotDefined RegionNotCreatedByThisFederate"},
    {"subscribeInteractionClassWithRegions", usual,
     "FederateServiceInvocationsAreBeingReportedViaMOM InteractionClassNotDefined InvalidRegion "
     "InvalidRegionContext RegionNotCreatedByThisFederate"},
    {"unsubscribeInteractionClassWithRegions", usual,
     "InteractionClassNotDefined InvalidRegion RegionNotCreatedByThisFederate"},
    {"sendInteractionWithRegions", usual,
     "InteractionClassNotDefined InteractionClassNotPublished InteractionParameterNotDefined "
     "InvalidLogicalTime InvalidRegion InvalidRegionContext RegionNotCreatedByThisFederate"},
    {"requestAttributeValueUpdateWithRegions", usual,
     "AttributeNotDefined InvalidRegion InvalidRegionContext ObjectClassNotDefined "
     "RegionNotCreatedByThisFederate"},
    {"getAutomaticResignDirective getTimeFactory", member, ""},
    {"setAutomaticResignDirective", member, "InvalidResignAction"},
    {"getFederateHandle getObjectClassHandle getInteractionClassHandle getDimensionHandle", member,
     "NameNotFound"},
    {"getFederateName", member, "FederateHandleNotKnown InvalidFederateHandle"},
    {"getObjectClassName", member, "InvalidObjectClassHandle"},
    {"getKnownObjectClassHandle getObjectInstanceHandle getObjectInstanceName", member,
     "ObjectInstanceNotKnown"},
    {"getAttributeHandle", member, "InvalidObjectClassHandle NameNotFound"},
    {"getAttributeName getAvailableDimensionsForClassAttribute", member,
     "AttributeNotDefined InvalidAttributeHandle InvalidObjectClassHandle"},
    {"getUpdateRateValue", member, "InvalidUpdateRateDesignator"},
    {"getUpdateRateValueForAttribute", member, "AttributeNotDefined ObjectInstanceNotKnown"},
    {"getInteractionClassName getAvailableDimensionsForInteractionClass", member,
     "InvalidInteractionClassHandle"},
    {"getParameterHandle", member, "InvalidInteractionClassHandle NameNotFound"},
    {"getParameterName", member,
     "InteractionParameterNotDefined InvalidInteractionClassHandle InvalidParameterHandle"},
    {"getOrderType", member, "InvalidOrderName"},
    {"getOrderName", member, "InvalidOrderType"},
    {"getTransportationType", member, "InvalidTransportationName"},
    {"getTransportationName", member, "InvalidTransportationType"},
    {"getDimensionName getDimensionUpperBound", member, "InvalidDimensionHandle"},
    {"getDimensionHandleSet", usual, "InvalidRegion"},
    {"getRangeBounds", usual, "InvalidRegion RegionDoesNotContainSpecifiedDimension"},
    {"setRangeBounds", usual,
     "InvalidRangeBound InvalidRegion RegionDoesNotContainSpecifiedDimension "
     "RegionNotCreatedByThisFederate"},
    {"normalizeFederateHandle", member, "InvalidFederateHandle"},
    {"normalizeServiceGroup", member, "InvalidServiceGroup"},
    {"enableObjectClassRelevanceAdvisorySwitch", usual, "ObjectClassRelevanceAdvisorySwitchIsOn"},
    {"disableObjectClassRelevanceAdvisorySwitch", usual, "ObjectClassRelevanceAdvisorySwitchIsOff"},
    {"enableAttributeRelevanceAdvisorySwitch", usual, "AttributeRelevanceAdvisorySwitchIsOn"},
    {"disableAttributeRelevanceAdvisorySwitch", usual, "AttributeRelevanceAdvisorySwitchIsOff"},
    {"enableAttributeScopeAdvisorySwitch", usual, "AttributeScopeAdvisorySwitchIsOn"},
    {"disableAttributeScopeAdvisorySwitch", usual, "AttributeScopeAdvisorySwitchIsOff"},
    {"enableInteractionRelevanceAdvisorySwitch", usual, "InteractionRelevanceAdvisorySwitchIsOn"},
    {"disableInteractionRelevanceAdvisorySwitch", usual, "InteractionRelevanceAdvisorySwitchIsOff"},
    {"evokeCallback evokeMultipleCallbacks", none, "CallNotAllowedFromWithinCallback"},
    {"enableCallbacks disableCallbacks", none, "RestoreInProgress SaveInProgress"},
    {"decodeFederateHandle decodeObjectClassHandle decodeInteractionClassHandle "
     "decodeObjectInstanceHandle decodeAttributeHandle decodeParameterHandle "
     "decodeDimensionHandle decodeMessageRetractionHandle decodeRegionHandle",
     member, "CouldNotDecode"},
};

bool hasWord(std::string_view words, std::string_view word) {
    return (' ' + std::string(words) + ' ').find(' ' + std::string(word) + ' ') !=
           std::string::npos;
}

} // namespace

void throwStatus(char const* service, PacerStatus status) {
    std::string_view const exception = pacer_status_name(status);
    std::wstring const message = fromC(pacer_last_error());
    for (auto const& list : throwLists) {
        if (hasWord(list.services, service) &&
            (hasWord(list.common, exception) || hasWord(list.own, exception))) {
            throwException(exception, message);
        }
    }
    std::wstring const name(exception.begin(), exception.end());
    throw rti1516e::RTIinternalError(exception == "RTIinternalError" ? message
                                                                     : name + L": " + message);
}

} // namespace pacer
