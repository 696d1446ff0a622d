#pragma once

#include <RTI/Exception.h>
#include <RTI/SpecificConfig.h>

#include <string>
#include <vector>

namespace rti1516e {

class RTIambassador;

/// Where a federate starts. An ambassador may outlive the factory that made it.
class RTI_EXPORT RTIambassadorFactory {
public:
    RTIambassadorFactory();
    virtual ~RTIambassadorFactory() noexcept;

    RTI_UNIQUE_PTR<RTIambassador> createRTIambassador();
};

} // namespace rti1516e
