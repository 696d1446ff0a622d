// The services of federation, declaration and object management.
#include "ambassador.h"

namespace rti1516e {

// Federation management

void PacerAmbassador::createFederationExecutionWithMIM(std::wstring const& federation,
                                                       std::vector<std::wstring> const& fomModules,
                                                       std::wstring const& mimModule,
                                                       std::wstring const& timeType) {
    service().call(pacer_create_federation_execution, federation, fomModules, mimModule, timeType);
}

void PacerAmbassador::destroyFederationExecution(std::wstring const& federation) {
    service().call(pacer_destroy_federation_execution, federation);
}

void PacerAmbassador::listFederationExecutions() {
    service().call(pacer_list_federation_executions);
}

void PacerAmbassador::resignFederationExecution(ResignAction action) {
    service().call(pacer_resign_federation_execution, action);
}

// Synchronization points

void PacerAmbassador::registerFederationSynchronizationPoint(std::wstring const& label,
                                                             VariableLengthData const& tag) {
    service().call(pacer_register_federation_synchronization_point, label, tag, PacerFederates{});
}

void PacerAmbassador::registerFederationSynchronizationPoint(std::wstring const& label,
                                                             VariableLengthData const& tag,
                                                             FederateHandleSet const& federates) {
    service().call(pacer_register_federation_synchronization_point, label, tag, federates);
}

void PacerAmbassador::synchronizationPointAchieved(std::wstring const& label, bool successfully) {
    service().call(pacer_synchronization_point_achieved, label, successfully);
}

// Save and restore

void PacerAmbassador::requestFederationSave(std::wstring const& label) {
    service().call(pacer_request_federation_save, label, PacerTime{});
}

void PacerAmbassador::requestFederationSave(std::wstring const& label, LogicalTime const& time) {
    service().call(pacer_request_federation_save, label, time);
}

void PacerAmbassador::federateSaveBegun() { service().call(pacer_federate_save_begun); }

void PacerAmbassador::federateSaveComplete() { service().call(pacer_federate_save_complete); }

void PacerAmbassador::federateSaveNotComplete() {
    service().call(pacer_federate_save_not_complete);
}

void PacerAmbassador::abortFederationSave() { service().call(pacer_abort_federation_save); }

void PacerAmbassador::queryFederationSaveStatus() {
    service().call(pacer_query_federation_save_status);
}

void PacerAmbassador::requestFederationRestore(std::wstring const& label) {
    service().call(pacer_request_federation_restore, label);
}

void PacerAmbassador::federateRestoreComplete() { service().call(pacer_federate_restore_complete); }

void PacerAmbassador::federateRestoreNotComplete() {
    service().call(pacer_federate_restore_not_complete);
}

void PacerAmbassador::abortFederationRestore() { service().call(pacer_abort_federation_restore); }

void PacerAmbassador::queryFederationRestoreStatus() {
    service().call(pacer_query_federation_restore_status);
}

// Declaration management

void PacerAmbassador::publishObjectClassAttributes(ObjectClassHandle objectClass,
                                                   AttributeHandleSet const& attributes) {
    service().call(pacer_publish_object_class_attributes, objectClass, attributes);
}

void PacerAmbassador::unpublishObjectClass(ObjectClassHandle objectClass) {
    service().call(pacer_unpublish_object_class, objectClass);
}

void PacerAmbassador::unpublishObjectClassAttributes(ObjectClassHandle objectClass,
                                                     AttributeHandleSet const& attributes) {
    service().call(pacer_unpublish_object_class_attributes, objectClass, attributes);
}

void PacerAmbassador::publishInteractionClass(InteractionClassHandle interaction) {
    service().call(pacer_publish_interaction_class, interaction);
}

void PacerAmbassador::unpublishInteractionClass(InteractionClassHandle interaction) {
    service().call(pacer_unpublish_interaction_class, interaction);
}

void PacerAmbassador::subscribeObjectClassAttributes(ObjectClassHandle objectClass,
                                                     AttributeHandleSet const& attributes,
                                                     bool active, std::wstring const& updateRate) {
    service().call(pacer_subscribe_object_class_attributes_with, objectClass, attributes, active,
                   pacer::UnlessEmpty(updateRate));
}

void PacerAmbassador::unsubscribeObjectClass(ObjectClassHandle objectClass) {
    service().call(pacer_unsubscribe_object_class, objectClass);
}

void PacerAmbassador::unsubscribeObjectClassAttributes(ObjectClassHandle objectClass,
                                                       AttributeHandleSet const& attributes) {
    service().call(pacer_unsubscribe_object_class_attributes, objectClass, attributes);
}

void PacerAmbassador::subscribeInteractionClass(InteractionClassHandle interaction, bool active) {
    service().call(active ? pacer_subscribe_interaction_class
                          : pacer_subscribe_interaction_class_passively,
                   interaction);
}

void PacerAmbassador::unsubscribeInteractionClass(InteractionClassHandle interaction) {
    service().call(pacer_unsubscribe_interaction_class, interaction);
}

// Object management

void PacerAmbassador::reserveObjectInstanceName(std::wstring const& name) {
    service().call(pacer_reserve_object_instance_name, name);
}

void PacerAmbassador::releaseObjectInstanceName(std::wstring const& name) {
    service().call(pacer_release_object_instance_name, name);
}

void PacerAmbassador::reserveMultipleObjectInstanceName(std::set<std::wstring> const& names) {
    service().call(pacer_reserve_multiple_object_instance_name, names);
}

void PacerAmbassador::releaseMultipleObjectInstanceName(std::set<std::wstring> const& names) {
    service().call(pacer_release_multiple_object_instance_name, names);
}

ObjectInstanceHandle PacerAmbassador::registerObjectInstance(ObjectClassHandle objectClass) {
    return service().get(pacer_register_object_instance, objectClass);
}

ObjectInstanceHandle PacerAmbassador::registerObjectInstance(ObjectClassHandle objectClass,
                                                             std::wstring const& name) {
    return service().get(pacer_register_object_instance_with_name, objectClass, name);
}

void PacerAmbassador::updateAttributeValues(ObjectInstanceHandle object,
                                            AttributeHandleValueMap const& values,
                                            VariableLengthData const& tag) {
    service().call(pacer_update_attribute_values, object, values, tag, PacerTime{}, nullptr);
}

MessageRetractionHandle
PacerAmbassador::updateAttributeValues(ObjectInstanceHandle object,
                                       AttributeHandleValueMap const& values,
                                       VariableLengthData const& tag, LogicalTime const& time) {
    return service().get(pacer_update_attribute_values, object, values, tag, time);
}

void PacerAmbassador::sendInteraction(InteractionClassHandle interaction,
                                      ParameterHandleValueMap const& values,
                                      VariableLengthData const& tag) {
    service().call(pacer_send_interaction, interaction, values, tag, PacerTime{}, nullptr);
}

MessageRetractionHandle PacerAmbassador::sendInteraction(InteractionClassHandle interaction,
                                                         ParameterHandleValueMap const& values,
                                                         VariableLengthData const& tag,
                                                         LogicalTime const& time) {
    return service().get(pacer_send_interaction, interaction, values, tag, time);
}

void PacerAmbassador::deleteObjectInstance(ObjectInstanceHandle object,
                                           VariableLengthData const& tag) {
    service().call(pacer_delete_object_instance, object, tag, PacerTime{}, nullptr);
}

MessageRetractionHandle PacerAmbassador::deleteObjectInstance(ObjectInstanceHandle object,
                                                              VariableLengthData const& tag,
                                                              LogicalTime const& time) {
    return service().get(pacer_delete_object_instance, object, tag, time);
}

void PacerAmbassador::localDeleteObjectInstance(ObjectInstanceHandle object) {
    service().call(pacer_local_delete_object_instance, object);
}

void PacerAmbassador::requestAttributeValueUpdate(ObjectInstanceHandle object,
                                                  AttributeHandleSet const& attributes,
                                                  VariableLengthData const& tag) {
    service().call(pacer_request_attribute_value_update, object, attributes, tag);
}

void PacerAmbassador::requestAttributeValueUpdate(ObjectClassHandle objectClass,
                                                  AttributeHandleSet const& attributes,
                                                  VariableLengthData const& tag) {
    service().call(pacer_request_class_attribute_value_update, objectClass, attributes, tag);
}

void PacerAmbassador::requestAttributeTransportationTypeChange(ObjectInstanceHandle object,
                                                               AttributeHandleSet const& attributes,
                                                               TransportationType transportation) {
    service().call(pacer_request_attribute_transportation_type_change, object, attributes,
                   transportation);
}

void PacerAmbassador::queryAttributeTransportationType(ObjectInstanceHandle object,
                                                       AttributeHandle attribute) {
    service().call(pacer_query_attribute_transportation_type, object, attribute);
}

void PacerAmbassador::requestInteractionTransportationTypeChange(
    InteractionClassHandle interaction, TransportationType transportation) {
    service().call(pacer_request_interaction_transportation_type_change, interaction,
                   transportation);
}

void PacerAmbassador::queryInteractionTransportationType(FederateHandle federate,
                                                         InteractionClassHandle interaction) {
    service().call(pacer_query_interaction_transportation_type, federate, interaction);
}

} // namespace rti1516e
