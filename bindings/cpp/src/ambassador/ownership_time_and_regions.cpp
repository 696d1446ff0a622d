// The services of ownership, time and data distribution management.
#include "ambassador.h"

namespace rti1516e {

// Ownership management

void PacerAmbassador::unconditionalAttributeOwnershipDivestiture(
    ObjectInstanceHandle object, AttributeHandleSet const& attributes) {
    service().call(pacer_unconditional_attribute_ownership_divestiture, object, attributes);
}

void PacerAmbassador::negotiatedAttributeOwnershipDivestiture(ObjectInstanceHandle object,
                                                              AttributeHandleSet const& attributes,
                                                              VariableLengthData const& tag) {
    service().call(pacer_negotiated_attribute_ownership_divestiture, object, attributes, tag);
}

void PacerAmbassador::confirmDivestiture(ObjectInstanceHandle object,
                                         AttributeHandleSet const& attributes,
                                         VariableLengthData const& tag) {
    service().call(pacer_confirm_divestiture, object, attributes, tag);
}

void PacerAmbassador::attributeOwnershipAcquisition(ObjectInstanceHandle object,
                                                    AttributeHandleSet const& attributes,
                                                    VariableLengthData const& tag) {
    service().call(pacer_attribute_ownership_acquisition, object, attributes, tag);
}

void PacerAmbassador::attributeOwnershipAcquisitionIfAvailable(
    ObjectInstanceHandle object, AttributeHandleSet const& attributes) {
    service().call(pacer_attribute_ownership_acquisition_if_available, object, attributes);
}

void PacerAmbassador::attributeOwnershipReleaseDenied(ObjectInstanceHandle object,
                                                      AttributeHandleSet const& attributes) {
    service().call(pacer_attribute_ownership_release_denied, object, attributes);
}

void PacerAmbassador::attributeOwnershipDivestitureIfWanted(ObjectInstanceHandle object,
                                                            AttributeHandleSet const& attributes,
                                                            AttributeHandleSet& divested) {
    divested = service().get(pacer_attribute_ownership_divestiture_if_wanted, object, attributes);
}

void PacerAmbassador::cancelNegotiatedAttributeOwnershipDivestiture(
    ObjectInstanceHandle object, AttributeHandleSet const& attributes) {
    service().call(pacer_cancel_negotiated_attribute_ownership_divestiture, object, attributes);
}

void PacerAmbassador::cancelAttributeOwnershipAcquisition(ObjectInstanceHandle object,
                                                          AttributeHandleSet const& attributes) {
    service().call(pacer_cancel_attribute_ownership_acquisition, object, attributes);
}

void PacerAmbassador::queryAttributeOwnership(ObjectInstanceHandle object,
                                              AttributeHandle attribute) {
    service().call(pacer_query_attribute_ownership, object, attribute);
}

bool PacerAmbassador::isAttributeOwnedByFederate(ObjectInstanceHandle object,
                                                 AttributeHandle attribute) {
    return service().get(pacer_is_attribute_owned_by_federate, object, attribute);
}

// Time management

void PacerAmbassador::enableTimeRegulation(LogicalTimeInterval const& lookahead) {
    service().call(pacer_enable_time_regulation, lookahead);
}

void PacerAmbassador::disableTimeRegulation() { service().call(pacer_disable_time_regulation); }

void PacerAmbassador::enableTimeConstrained() { service().call(pacer_enable_time_constrained); }

void PacerAmbassador::disableTimeConstrained() { service().call(pacer_disable_time_constrained); }

void PacerAmbassador::timeAdvanceRequest(LogicalTime const& time) {
    service().call(pacer_time_advance_request, time);
}

void PacerAmbassador::timeAdvanceRequestAvailable(LogicalTime const& time) {
    service().call(pacer_time_advance_request_available, time);
}

void PacerAmbassador::nextMessageRequest(LogicalTime const& time) {
    service().call(pacer_next_message_request, time);
}

void PacerAmbassador::nextMessageRequestAvailable(LogicalTime const& time) {
    service().call(pacer_next_message_request_available, time);
}

void PacerAmbassador::flushQueueRequest(LogicalTime const& time) {
    service().call(pacer_flush_queue_request, time);
}

void PacerAmbassador::enableAsynchronousDelivery() {
    service().call(pacer_enable_asynchronous_delivery);
}

void PacerAmbassador::disableAsynchronousDelivery() {
    service().call(pacer_disable_asynchronous_delivery);
}

bool PacerAmbassador::queryGALT(LogicalTime& time) {
    return pacer::assign(time, service().query(pacer_query_galt));
}

void PacerAmbassador::queryLogicalTime(LogicalTime& time) {
    pacer::assign(time, service().query(pacer_query_logical_time));
}

bool PacerAmbassador::queryLITS(LogicalTime& time) {
    return pacer::assign(time, service().query(pacer_query_lits));
}

void PacerAmbassador::modifyLookahead(LogicalTimeInterval const& lookahead) {
    service().call(pacer_modify_lookahead, lookahead);
}

void PacerAmbassador::queryLookahead(LogicalTimeInterval& lookahead) {
    pacer::assign(lookahead, service().query(pacer_query_lookahead));
}

void PacerAmbassador::retract(MessageRetractionHandle retraction) {
    service().call(pacer_retract, retraction);
}

void PacerAmbassador::changeAttributeOrderType(ObjectInstanceHandle object,
                                               AttributeHandleSet const& attributes,
                                               OrderType order) {
    service().call(pacer_change_attribute_order_type, object, attributes, order);
}

void PacerAmbassador::changeInteractionOrderType(InteractionClassHandle interaction,
                                                 OrderType order) {
    service().call(pacer_change_interaction_order_type, interaction, order);
}

// Data distribution management

RegionHandle PacerAmbassador::createRegion(DimensionHandleSet const& dimensions) {
    return service().get(pacer_create_region, dimensions);
}

void PacerAmbassador::commitRegionModifications(RegionHandleSet const& regions) {
    service().call(pacer_commit_region_modifications, regions);
}

void PacerAmbassador::deleteRegion(RegionHandle const& region) {
    service().call(pacer_delete_region, region);
}

ObjectInstanceHandle PacerAmbassador::registerObjectInstanceWithRegions(
    ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs) {
    return service().get(pacer_register_object_instance_with_regions, objectClass, pairs, nullptr);
}

ObjectInstanceHandle PacerAmbassador::registerObjectInstanceWithRegions(
    ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,
    std::wstring const& name) {
    return service().get(pacer_register_object_instance_with_regions, objectClass, pairs, name);
}

void PacerAmbassador::associateRegionsForUpdates(
    ObjectInstanceHandle object, AttributeHandleSetRegionHandleSetPairVector const& pairs) {
    service().call(pacer_associate_regions_for_updates, object, pairs);
}

void PacerAmbassador::unassociateRegionsForUpdates(
    ObjectInstanceHandle object, AttributeHandleSetRegionHandleSetPairVector const& pairs) {
    service().call(pacer_unassociate_regions_for_updates, object, pairs);
}

void PacerAmbassador::subscribeObjectClassAttributesWithRegions(
    ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,
    bool active, std::wstring const& updateRate) {
    service().call(pacer_subscribe_object_class_attributes_with_regions, objectClass, pairs, active,
                   pacer::UnlessEmpty(updateRate));
}

void PacerAmbassador::unsubscribeObjectClassAttributesWithRegions(
    ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs) {
    service().call(pacer_unsubscribe_object_class_attributes_with_regions, objectClass, pairs);
}

void PacerAmbassador::subscribeInteractionClassWithRegions(InteractionClassHandle interaction,
                                                           RegionHandleSet const& regions,
                                                           bool active) {
    service().call(pacer_subscribe_interaction_class_with_regions, interaction, regions, active);
}

void PacerAmbassador::unsubscribeInteractionClassWithRegions(InteractionClassHandle interaction,
                                                             RegionHandleSet const& regions) {
    service().call(pacer_unsubscribe_interaction_class_with_regions, interaction, regions);
}

void PacerAmbassador::sendInteractionWithRegions(InteractionClassHandle interaction,
                                                 ParameterHandleValueMap const& values,
                                                 RegionHandleSet const& regions,
                                                 VariableLengthData const& tag) {
    service().call(pacer_send_interaction_with_regions, interaction, values, regions, tag,
                   PacerTime{}, nullptr);
}

MessageRetractionHandle PacerAmbassador::sendInteractionWithRegions(
    InteractionClassHandle interaction, ParameterHandleValueMap const& values,
    RegionHandleSet const& regions, VariableLengthData const& tag, LogicalTime const& time) {
    return service().get(pacer_send_interaction_with_regions, interaction, values, regions, tag,
                         time);
}

void PacerAmbassador::requestAttributeValueUpdateWithRegions(
    ObjectClassHandle objectClass, AttributeHandleSetRegionHandleSetPairVector const& pairs,
    VariableLengthData const& tag) {
    service().call(pacer_request_attribute_value_update_with_regions, objectClass, pairs, tag);
}

} // namespace rti1516e
