// The support services.
#include "ambassador.h"

namespace rti1516e {

// Support services

ResignAction PacerAmbassador::getAutomaticResignDirective() {
    return service().get(pacer_get_automatic_resign_directive);
}

void PacerAmbassador::setAutomaticResignDirective(ResignAction action) {
    service().call(pacer_set_automatic_resign_directive, action);
}

FederateHandle PacerAmbassador::getFederateHandle(std::wstring const& name) {
    return service().get(pacer_get_federate_handle, name);
}

std::wstring PacerAmbassador::getFederateName(FederateHandle federate) {
    return service().get(pacer_get_federate_name, federate);
}

ObjectClassHandle PacerAmbassador::getObjectClassHandle(std::wstring const& name) {
    return service().get(pacer_get_object_class_handle, name);
}

std::wstring PacerAmbassador::getObjectClassName(ObjectClassHandle objectClass) {
    return service().get(pacer_get_object_class_name, objectClass);
}

ObjectClassHandle PacerAmbassador::getKnownObjectClassHandle(ObjectInstanceHandle object) {
    return service().get(pacer_get_known_object_class_handle, object);
}

ObjectInstanceHandle PacerAmbassador::getObjectInstanceHandle(std::wstring const& name) {
    return service().get(pacer_get_object_instance_handle, name);
}

std::wstring PacerAmbassador::getObjectInstanceName(ObjectInstanceHandle object) {
    return service().get(pacer_get_object_instance_name, object);
}

AttributeHandle PacerAmbassador::getAttributeHandle(ObjectClassHandle objectClass,
                                                    std::wstring const& name) {
    return service().get(pacer_get_attribute_handle, objectClass, name);
}

std::wstring PacerAmbassador::getAttributeName(ObjectClassHandle objectClass,
                                               AttributeHandle attribute) {
    return service().get(pacer_get_attribute_name, objectClass, attribute);
}

double PacerAmbassador::getUpdateRateValue(std::wstring const& updateRate) {
    return service().get(pacer_get_update_rate_value, updateRate);
}

double PacerAmbassador::getUpdateRateValueForAttribute(ObjectInstanceHandle object,
                                                       AttributeHandle attribute) {
    return service().get(pacer_get_update_rate_value_for_attribute, object, attribute);
}

InteractionClassHandle PacerAmbassador::getInteractionClassHandle(std::wstring const& name) {
    return service().get(pacer_get_interaction_class_handle, name);
}

std::wstring PacerAmbassador::getInteractionClassName(InteractionClassHandle interaction) {
    return service().get(pacer_get_interaction_class_name, interaction);
}

ParameterHandle PacerAmbassador::getParameterHandle(InteractionClassHandle interaction,
                                                    std::wstring const& name) {
    return service().get(pacer_get_parameter_handle, interaction, name);
}

std::wstring PacerAmbassador::getParameterName(InteractionClassHandle interaction,
                                               ParameterHandle parameter) {
    return service().get(pacer_get_parameter_name, interaction, parameter);
}

OrderType PacerAmbassador::getOrderType(std::wstring const& name) {
    return service().get(pacer_get_order_type, name);
}

std::wstring PacerAmbassador::getOrderName(OrderType order) {
    return service().get(pacer_get_order_name, order);
}

TransportationType PacerAmbassador::getTransportationType(std::wstring const& name) {
    return service().get(pacer_get_transportation_type, name);
}

std::wstring PacerAmbassador::getTransportationName(TransportationType transportation) {
    return service().get(pacer_get_transportation_name, transportation);
}

DimensionHandleSet
PacerAmbassador::getAvailableDimensionsForClassAttribute(ObjectClassHandle objectClass,
                                                         AttributeHandle attribute) {
    return service().get(pacer_get_available_dimensions_for_class_attribute, objectClass,
                         attribute);
}

DimensionHandleSet
PacerAmbassador::getAvailableDimensionsForInteractionClass(InteractionClassHandle interaction) {
    return service().get(pacer_get_available_dimensions_for_interaction_class, interaction);
}

DimensionHandle PacerAmbassador::getDimensionHandle(std::wstring const& name) {
    return service().get(pacer_get_dimension_handle, name);
}

std::wstring PacerAmbassador::getDimensionName(DimensionHandle dimension) {
    return service().get(pacer_get_dimension_name, dimension);
}

unsigned long PacerAmbassador::getDimensionUpperBound(DimensionHandle dimension) {
    return service().get(pacer_get_dimension_upper_bound, dimension);
}

DimensionHandleSet PacerAmbassador::getDimensionHandleSet(RegionHandle region) {
    return service().get(pacer_get_dimension_handle_set, region);
}

RangeBounds PacerAmbassador::getRangeBounds(RegionHandle region, DimensionHandle dimension) {
    return service().get(pacer_get_range_bounds, region, dimension);
}

void PacerAmbassador::setRangeBounds(RegionHandle region, DimensionHandle dimension,
                                     RangeBounds const& bounds) {
    service().call(pacer_set_range_bounds, region, dimension, bounds);
}

unsigned long PacerAmbassador::normalizeFederateHandle(FederateHandle federate) {
    return service().get(pacer_normalize_federate_handle, federate);
}

unsigned long PacerAmbassador::normalizeServiceGroup(ServiceGroup group) {
    return service().get(pacer_normalize_service_group, group);
}

// Advisory switches

void PacerAmbassador::enableObjectClassRelevanceAdvisorySwitch() {
    service().call(pacer_enable_advisory_switch, PACER_OBJECT_CLASS_RELEVANCE);
}

void PacerAmbassador::disableObjectClassRelevanceAdvisorySwitch() {
    service().call(pacer_disable_advisory_switch, PACER_OBJECT_CLASS_RELEVANCE);
}

void PacerAmbassador::enableAttributeRelevanceAdvisorySwitch() {
    service().call(pacer_enable_advisory_switch, PACER_ATTRIBUTE_RELEVANCE);
}

void PacerAmbassador::disableAttributeRelevanceAdvisorySwitch() {
    service().call(pacer_disable_advisory_switch, PACER_ATTRIBUTE_RELEVANCE);
}

void PacerAmbassador::enableAttributeScopeAdvisorySwitch() {
    service().call(pacer_enable_advisory_switch, PACER_ATTRIBUTE_SCOPE);
}

void PacerAmbassador::disableAttributeScopeAdvisorySwitch() {
    service().call(pacer_disable_advisory_switch, PACER_ATTRIBUTE_SCOPE);
}

void PacerAmbassador::enableInteractionRelevanceAdvisorySwitch() {
    service().call(pacer_enable_advisory_switch, PACER_INTERACTION_RELEVANCE);
}

void PacerAmbassador::disableInteractionRelevanceAdvisorySwitch() {
    service().call(pacer_disable_advisory_switch, PACER_INTERACTION_RELEVANCE);
}

// Callback delivery

void PacerAmbassador::enableCallbacks() { service().call(pacer_enable_callbacks); }

void PacerAmbassador::disableCallbacks() { service().call(pacer_disable_callbacks); }

} // namespace rti1516e
