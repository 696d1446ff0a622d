#pragma once

#include <RTI/time/HLAinteger64Interval.h>

namespace rti1516e {
PACER_DECLARE_TIME(HLAinteger64Time, Integer64, Integer64)
} // namespace rti1516e
