#pragma once

#include <RTI/encoding/EncodingConfig.h>
#include <RTI/time/StandardTimeClasses.h>

namespace rti1516e {
PACER_DECLARE_INTERVAL(HLAinteger64Interval, Integer64)
} // namespace rti1516e
