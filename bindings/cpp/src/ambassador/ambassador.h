// The standard's services, on pacer.h.
#pragma once

#include "callbacks.h"
#include "service.h"

#include <RTI/RTIambassador.h>

#include <atomic>
#include <mutex>

namespace rti1516e {

class PacerAmbassador final : public RTIambassador {
public:
    PacerAmbassador() = default;
    PacerAmbassador(PacerAmbassador const&) = delete;
    PacerAmbassador& operator=(PacerAmbassador const&) = delete;
    /// Resigns by the automatic resign directive, and disconnects.
    ~PacerAmbassador() override;

#define PACER_OVERRIDE_SERVICE(Result, name, parameters) Result name parameters override;
    PACER_SERVICES(PACER_OVERRIDE_SERVICE)
#undef PACER_OVERRIDE_SERVICE

private:
    /// The service that calls this.
    pacer::Service service(char const* name = __builtin_FUNCTION()) const {
        return {rti.load(std::memory_order_acquire), name};
    }

    /// The last connection. Once it is closed, pacer.h answers NotConnected for it.
    std::atomic<PacerRti> rti{PacerRti{}};
    std::mutex connecting;
    pacer::Callbacks callbacks;
};

} // namespace rti1516e
