#pragma once

#include <RTI/FederateAmbassador.h>

namespace rti1516e {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

/// Ignores every callback. Derive from it and override the ones that you need.
class RTI_EXPORT NullFederateAmbassador : public FederateAmbassador {
public:
    NullFederateAmbassador() = default;
    ~NullFederateAmbassador() noexcept override = default;

#define PACER_IGNORE_CALLBACK(name, parameters) \
    void name parameters override {}
    PACER_CALLBACKS(PACER_IGNORE_CALLBACK)
#undef PACER_IGNORE_CALLBACK
};

#pragma GCC diagnostic pop

} // namespace rti1516e
