#include "callbacks.h"

#include <cstdio>
#include <cstring>
#include <utility>

using namespace rti1516e;

namespace pacer {
namespace {

template <class Info>
[[gnu::always_inline]] inline Info infoOf(PacerCallback const& callback) {
    Info info;
    if (callback.conveys_producing_federate) {
        info.hasProducingFederate = true;
        info.producingFederate = fromC(callback.federate);
    }
    if constexpr (!std::is_same_v<Info, SupplementalRemoveInfo>) {
        if (callback.conveys_regions && callback.regions.count != 0) {
            info.hasSentRegions = true;
            info.sentRegions = fromC(callback.regions);
        }
    }
    return info;
}

/// Calls `deliver` with the arguments that tell the three overloads of a message apart.
template <class Deliver>
void withTiming(PacerCallback const& callback, Deliver deliver) {
    if (callback.time.kind == PACER_NO_TIME) {
        deliver();
        return;
    }
    withTime(callback.time, [&](LogicalTime const& time) {
        if (callback.retraction.id == 0) {
            deliver(time, fromC(callback.received_order));
        } else {
            deliver(time, fromC(callback.received_order), fromC(callback.retraction));
        }
    });
}

template <class Element, class List, class Convert>
std::vector<Element> vectorOf(List list, Convert convert) {
    std::vector<Element> elements;
    std::transform(list.items, list.items + list.count, std::back_inserter(elements), convert);
    return elements;
}

/// But for the last, the reasons have the standard's numbers.
template <class Reason>
Reason reasonOf(PacerCallback const& callback, Reason aborted) {
    return callback.failure == PACER_FAILURE_ABORTED ? aborted
                                                     : static_cast<Reason>(callback.failure);
}

std::wstring describeException() {
    try {
        throw;
    } catch (Exception const& exception) {
        return exception.what();
    } catch (std::exception const& exception) {
        // Its encoding is unknown, so it is widened byte by byte.
        return {exception.what(), exception.what() + std::strlen(exception.what())};
    } catch (...) {
        return L"an exception of an unknown type";
    }
}

} // namespace

void Callbacks::attach(FederateAmbassador& recipient, CallbackModel callbackModel) {
    federate = &recipient;
    model = callbackModel;
    isLost = false;
}

void Callbacks::handle(void* context, PacerCallback const* callback) noexcept {
    auto& callbacks = *static_cast<Callbacks*>(context);
    try {
        callbacks.dispatch(*callback);
    } catch (...) {
        callbacks.noteException();
    }
}

void Callbacks::noteException() noexcept {
    try {
        std::wstring const message = L"a callback threw: " + describeException();
        if (model == HLA_IMMEDIATE) {
            // There is no caller to tell.
            std::fprintf(stderr, "pacer: %s\n", static_cast<char const*>(Text(message)));
            return;
        }
        std::lock_guard const lock(mutex);
        if (thrown.empty()) {
            thrown = message;
        }
        hasSurprise = true;
    } catch (...) {
        std::fputs("pacer: a callback threw\n", stderr);
    }
}

bool Callbacks::reportSurprises() {
    std::lock_guard const lock(mutex);
    hasSurprise = false;
    if (!thrown.empty()) {
        throw RTIinternalError(std::exchange(thrown, {}));
    }
    return true;
}

VariableLengthData const& Callbacks::tagOf(PacerCallback const& callback) {
    if (callback.tag.size == 0) {
        return noTag;
    }
    tag.setDataPointer(const_cast<void*>(callback.tag.data), callback.tag.size);
    return tag;
}

void Callbacks::reflect(PacerCallback const& callback) {
    auto const& values = attributes.of(callback.values);
    withTiming(callback, [&](auto const&... timing) {
        federate->reflectAttributeValues(fromC(callback.object), values, tagOf(callback),
                                         fromC(callback.sent_order), fromC(callback.transportation),
                                         timing..., infoOf<SupplementalReflectInfo>(callback));
    });
}

void Callbacks::receive(PacerCallback const& callback) {
    auto const& values = parameters.of(callback.parameters);
    withTiming(callback, [&](auto const&... timing) {
        federate->receiveInteraction(fromC(callback.interaction_class), values, tagOf(callback),
                                     fromC(callback.sent_order), fromC(callback.transportation),
                                     timing..., infoOf<SupplementalReceiveInfo>(callback));
    });
}

void Callbacks::remove(PacerCallback const& callback) {
    withTiming(callback, [&](auto const&... timing) {
        federate->removeObjectInstance(fromC(callback.object), tagOf(callback),
                                       fromC(callback.sent_order), timing...,
                                       infoOf<SupplementalRemoveInfo>(callback));
    });
}

void Callbacks::dispatch(PacerCallback const& callback) {
    switch (callback.kind) {
    case PACER_REFLECT_ATTRIBUTE_VALUES:
        return reflect(callback);
    case PACER_RECEIVE_INTERACTION:
        return receive(callback);
    case PACER_TIME_ADVANCE_GRANT:
        return withTime(callback.time, [&](auto const& time) { federate->timeAdvanceGrant(time); });
    default:
        return dispatchRare(callback);
    }
}

[[gnu::noinline]] void Callbacks::dispatchRare(PacerCallback const& callback) {
    FederateAmbassador& to = *federate;
    auto const label = [&] { return fromC(callback.label); };
    auto const name = [&] { return fromC(callback.name); };
    auto const object = fromC(callback.object);
    auto const objectClass = fromC(callback.object_class);
    auto const interaction = fromC(callback.interaction_class);
    auto const attribute = fromC(callback.attribute);
    auto const set = fromC(callback.attributes);
    auto const transportation = fromC(callback.transportation);

    switch (callback.kind) {
    case PACER_CONNECTION_LOST:
        isLost = true;
        return to.connectionLost(fromC(callback.cause));
    case PACER_REPORT_FEDERATION_EXECUTIONS:
        return to.reportFederationExecutions(
            vectorOf<FederationExecutionInformation>(callback.federations, [](auto const& item) {
                return FederationExecutionInformation(fromC(item.name), fromC(item.time_type));
            }));
    case PACER_SYNCHRONIZATION_POINT_REGISTRATION_SUCCEEDED:
        return to.synchronizationPointRegistrationSucceeded(label());
    case PACER_SYNCHRONIZATION_POINT_REGISTRATION_FAILED:
        return to.synchronizationPointRegistrationFailed(label(), fromC(callback.point_failure));
    case PACER_ANNOUNCE_SYNCHRONIZATION_POINT:
        return to.announceSynchronizationPoint(label(), tagOf(callback));
    case PACER_FEDERATION_SYNCHRONIZED:
        return to.federationSynchronized(label(), fromC(callback.federates));

    case PACER_INITIATE_FEDERATE_SAVE:
        if (callback.time.kind == PACER_NO_TIME) {
            return to.initiateFederateSave(label());
        }
        return withTime(callback.time,
                        [&](auto const& time) { to.initiateFederateSave(label(), time); });
    case PACER_FEDERATION_SAVED:
        return to.federationSaved();
    case PACER_FEDERATION_NOT_SAVED:
        return to.federationNotSaved(reasonOf(callback, SAVE_ABORTED));
    case PACER_FEDERATION_SAVE_STATUS_RESPONSE:
        return to.federationSaveStatusResponse(
            vectorOf<FederateHandleSaveStatusPair>(callback.statuses, [](auto const& item) {
                return std::pair(fromC(item.federate), fromC(item.save));
            }));
    case PACER_REQUEST_FEDERATION_RESTORE_SUCCEEDED:
        return to.requestFederationRestoreSucceeded(label());
    case PACER_REQUEST_FEDERATION_RESTORE_FAILED:
        return to.requestFederationRestoreFailed(label());
    case PACER_FEDERATION_RESTORE_BEGUN:
        return to.federationRestoreBegun();
    case PACER_INITIATE_FEDERATE_RESTORE:
        return to.initiateFederateRestore(label(), name(), fromC(callback.federate));
    case PACER_FEDERATION_RESTORED:
        return to.federationRestored();
    case PACER_FEDERATION_NOT_RESTORED:
        return to.federationNotRestored(reasonOf(callback, RESTORE_ABORTED));
    case PACER_FEDERATION_RESTORE_STATUS_RESPONSE:
        return to.federationRestoreStatusResponse(
            vectorOf<FederateRestoreStatus>(callback.statuses, [](auto const& item) {
                return FederateRestoreStatus(fromC(item.federate), fromC(item.restored_as),
                                             fromC(item.restore));
            }));

    case PACER_START_REGISTRATION_FOR_OBJECT_CLASS:
        return to.startRegistrationForObjectClass(objectClass);
    case PACER_STOP_REGISTRATION_FOR_OBJECT_CLASS:
        return to.stopRegistrationForObjectClass(objectClass);
    case PACER_TURN_INTERACTIONS_ON:
        return to.turnInteractionsOn(interaction);
    case PACER_TURN_INTERACTIONS_OFF:
        return to.turnInteractionsOff(interaction);

    case PACER_OBJECT_INSTANCE_NAME_RESERVATION_SUCCEEDED:
        return to.objectInstanceNameReservationSucceeded(name());
    case PACER_OBJECT_INSTANCE_NAME_RESERVATION_FAILED:
        return to.objectInstanceNameReservationFailed(name());
    case PACER_MULTIPLE_OBJECT_INSTANCE_NAME_RESERVATION_SUCCEEDED:
        return to.multipleObjectInstanceNameReservationSucceeded(fromC(callback.names));
    case PACER_MULTIPLE_OBJECT_INSTANCE_NAME_RESERVATION_FAILED:
        return to.multipleObjectInstanceNameReservationFailed(fromC(callback.names));
    case PACER_DISCOVER_OBJECT_INSTANCE:
        if (callback.conveys_producing_federate) {
            return to.discoverObjectInstance(object, objectClass, name(), fromC(callback.federate));
        }
        return to.discoverObjectInstance(object, objectClass, name());
    case PACER_REMOVE_OBJECT_INSTANCE:
        return remove(callback);
    case PACER_ATTRIBUTES_IN_SCOPE:
        return to.attributesInScope(object, set);
    case PACER_ATTRIBUTES_OUT_OF_SCOPE:
        return to.attributesOutOfScope(object, set);
    case PACER_PROVIDE_ATTRIBUTE_VALUE_UPDATE:
        return to.provideAttributeValueUpdate(object, set, tagOf(callback));
    case PACER_TURN_UPDATES_ON_FOR_OBJECT_INSTANCE:
        if (callback.name != nullptr) {
            return to.turnUpdatesOnForObjectInstance(object, set, name());
        }
        return to.turnUpdatesOnForObjectInstance(object, set);
    case PACER_TURN_UPDATES_OFF_FOR_OBJECT_INSTANCE:
        return to.turnUpdatesOffForObjectInstance(object, set);
    case PACER_CONFIRM_ATTRIBUTE_TRANSPORTATION_TYPE_CHANGE:
        return to.confirmAttributeTransportationTypeChange(object, set, transportation);
    case PACER_REPORT_ATTRIBUTE_TRANSPORTATION_TYPE:
        return to.reportAttributeTransportationType(object, attribute, transportation);
    case PACER_CONFIRM_INTERACTION_TRANSPORTATION_TYPE_CHANGE:
        return to.confirmInteractionTransportationTypeChange(interaction, transportation);
    case PACER_REPORT_INTERACTION_TRANSPORTATION_TYPE:
        return to.reportInteractionTransportationType(fromC(callback.federate), interaction,
                                                      transportation);

    case PACER_REQUEST_ATTRIBUTE_OWNERSHIP_ASSUMPTION:
        return to.requestAttributeOwnershipAssumption(object, set, tagOf(callback));
    case PACER_REQUEST_DIVESTITURE_CONFIRMATION:
        return to.requestDivestitureConfirmation(object, set);
    case PACER_ATTRIBUTE_OWNERSHIP_ACQUISITION_NOTIFICATION:
        return to.attributeOwnershipAcquisitionNotification(object, set, tagOf(callback));
    case PACER_ATTRIBUTE_OWNERSHIP_UNAVAILABLE:
        return to.attributeOwnershipUnavailable(object, set);
    case PACER_REQUEST_ATTRIBUTE_OWNERSHIP_RELEASE:
        return to.requestAttributeOwnershipRelease(object, set, tagOf(callback));
    case PACER_CONFIRM_ATTRIBUTE_OWNERSHIP_ACQUISITION_CANCELLATION:
        return to.confirmAttributeOwnershipAcquisitionCancellation(object, set);
    case PACER_INFORM_ATTRIBUTE_OWNERSHIP:
        return to.informAttributeOwnership(object, attribute, fromC(callback.federate));
    case PACER_ATTRIBUTE_IS_NOT_OWNED:
        return to.attributeIsNotOwned(object, attribute);
    case PACER_ATTRIBUTE_IS_OWNED_BY_RTI:
        return to.attributeIsOwnedByRTI(object, attribute);

    case PACER_TIME_REGULATION_ENABLED:
        return withTime(callback.time, [&](auto const& time) { to.timeRegulationEnabled(time); });
    case PACER_TIME_CONSTRAINED_ENABLED:
        return withTime(callback.time, [&](auto const& time) { to.timeConstrainedEnabled(time); });
    case PACER_REQUEST_RETRACTION:
        return to.requestRetraction(fromC(callback.retraction));
    default:
        hasSurprise = true;
    }
}

} // namespace pacer
