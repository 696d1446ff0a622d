#pragma once

#include <RTI/time/StandardTimeClasses.h>

namespace rti1516e {
PACER_DECLARE_INTERVAL(HLAfloat64Interval, double)
} // namespace rti1516e
