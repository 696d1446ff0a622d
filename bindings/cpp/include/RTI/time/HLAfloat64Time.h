#pragma once

#include <RTI/time/HLAfloat64Interval.h>

namespace rti1516e {
PACER_DECLARE_TIME(HLAfloat64Time, double, double const&)
} // namespace rti1516e
