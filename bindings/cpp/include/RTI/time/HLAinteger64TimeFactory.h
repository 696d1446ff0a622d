#pragma once

#include <RTI/time/HLAinteger64Time.h>

namespace rti1516e {

std::wstring const HLAinteger64TimeName(L"HLAinteger64Time");

PACER_DECLARE_TIME_FACTORY(HLAinteger64TimeFactory, HLAinteger64Time, HLAinteger64Interval,
                           Integer64)

} // namespace rti1516e
