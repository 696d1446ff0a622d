#pragma once

#include <RTI/time/HLAfloat64Time.h>

namespace rti1516e {

std::wstring const HLAfloat64TimeName(L"HLAfloat64Time");

PACER_DECLARE_TIME_FACTORY(HLAfloat64TimeFactory, HLAfloat64Time, HLAfloat64Interval, double)

} // namespace rti1516e
