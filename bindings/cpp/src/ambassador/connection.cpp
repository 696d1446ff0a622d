// The services that are more than one call of pacer.h: connecting, joining, evoking and decoding.
#include "ambassador.h"

#include <RTI/RTIambassadorFactory.h>

#include <algorithm>
#include <cwchar>
#include <sstream>

using pacer::UnlessEmpty;

namespace rti1516e {
namespace {

/// Programs for other RTIs often name their server. If that is this machine, it means the same as
/// no settings. Anything else is refused, as the federate would not meet those that it expects.
void requireThisMachine(std::wstring const& settings) {
    // Pitch's are as in "crcHost = localhost", and OpenRTI's as in "rti://localhost:14321".
    std::set<std::wstring> const local{L"crcHost", L"crcAddress", L"crcPort",  L"rti",
                                       L"thread",  L"localhost",  L"127.0.0.1"};
    std::wstring spaced = settings;
    std::replace_if(
        spaced.begin(), spaced.end(),
        [](wchar_t unit) { return std::wcschr(L"=:/\\", unit) != nullptr; }, L' ');
    std::wistringstream words(spaced);
    for (std::wstring word; words >> word;) {
        bool const isPort =
            word.size() <= 5 && word.find_first_not_of(L"0123456789") == std::wstring::npos;
        if (!isPort && local.count(word) == 0) {
            throw InvalidLocalSettingsDesignator(
                L'"' + word + L"\" is not understood; an empty designator means this machine");
        }
    }
}

} // namespace

RTIambassadorFactory::RTIambassadorFactory() = default;
RTIambassadorFactory::~RTIambassadorFactory() noexcept = default;

std::unique_ptr<RTIambassador> RTIambassadorFactory::createRTIambassador() {
    return std::make_unique<PacerAmbassador>();
}

PacerAmbassador::~PacerAmbassador() { pacer_close(rti); }

void PacerAmbassador::connect(FederateAmbassador& ambassador, CallbackModel model,
                              std::wstring const& settings) {
    if (pacer_is_in_callback(rti)) {
        throw CallNotAllowedFromWithinCallback(L"a callback cannot connect");
    }
    std::lock_guard const lock(connecting);
    if (callbacks.isLost) {
        pacer_disconnect(rti);
    }
    if (pacer_is_connected(rti)) {
        throw AlreadyConnected(L"this ambassador is connected");
    }
    requireThisMachine(settings);
    callbacks.attach(ambassador, model);
    PacerRti opened{};
    service().check(
        pacer_connect(pacer::toC(model), pacer::Callbacks::handle, &callbacks, &opened));
    rti = opened;
}

void PacerAmbassador::disconnect() {
    // A callback must get its refusal, not wait for a thread that waits for the callback.
    std::unique_lock lock(connecting, std::defer_lock);
    if (!pacer_is_in_callback(rti)) {
        lock.lock();
    }
    if (pacer_is_connected(rti)) {
        service().call(pacer_disconnect);
    }
}

void PacerAmbassador::createFederationExecution(std::wstring const& federation,
                                                std::wstring const& fomModule,
                                                std::wstring const& timeType) {
    createFederationExecution(federation, std::vector{fomModule}, timeType);
}

void PacerAmbassador::createFederationExecution(std::wstring const& federation,
                                                std::vector<std::wstring> const& fomModules,
                                                std::wstring const& timeType) {
    service().call(pacer_create_federation_execution, federation, fomModules, nullptr, timeType);
}

FederateHandle
PacerAmbassador::joinFederationExecution(std::wstring const& federateType,
                                         std::wstring const& federation,
                                         std::vector<std::wstring> const& fomModules) {
    try {
        return joinFederationExecution(L"", federateType, federation, fomModules);
    } catch (FederateNameAlreadyInUse const& inUse) {
        // The name came from the rig file, and this overload has no such exception.
        throw RTIinternalError(inUse.what());
    }
}

FederateHandle PacerAmbassador::joinFederationExecution(
    std::wstring const& federateName, std::wstring const& federateType,
    std::wstring const& federation, std::vector<std::wstring> const& fomModules) {
    auto const federate = service().get(pacer_join_federation_execution, UnlessEmpty(federateName),
                                        federateType, federation, fomModules);
    callbacks.isLost = false;
    return federate;
}

bool PacerAmbassador::evokeCallback(double minimumSeconds) {
    bool hasMore = false;
    do {
        service().call(pacer_evoke_callback, minimumSeconds, &hasMore);
    } while (callbacks.takeSurprises());
    return hasMore;
}

bool PacerAmbassador::evokeMultipleCallbacks(double minimumSeconds, double maximumSeconds) {
    bool const hasMore =
        service().get(pacer_evoke_multiple_callbacks, minimumSeconds, maximumSeconds);
    callbacks.takeSurprises();
    return hasMore;
}

std::unique_ptr<LogicalTimeFactory> PacerAmbassador::getTimeFactory() const {
    return HLAlogicalTimeFactoryFactory::makeLogicalTimeFactory(service().get(pacer_get_time_type));
}

// Asking for the time type checks that the federate has joined.
#define PACER_DEFINE_DECODE(Handle)                                                   \
    Handle PacerAmbassador::decode##Handle(VariableLengthData const& encoded) const { \
        service().query(pacer_get_time_type);                                         \
        return pacer::decodeHandle<Handle>(encoded);                                  \
    }
PACER_HANDLES(PACER_DEFINE_DECODE)

} // namespace rti1516e
