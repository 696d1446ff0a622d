// The C++ API of IEEE 1516.1-2010 (HLA Evolved). NullFederateAmbassador, the time types (RTI/time/)
// and the encoding helpers (RTI/encoding/) have headers of their own.
//
// Class layouts, signatures and the order of virtual functions are the standard's binary interface:
// changing any of them breaks programs that were compiled against another copy of these headers.
#pragma once

#include <RTI/Enums.h>
#include <RTI/Exception.h>
#include <RTI/FederateAmbassador.h>
#include <RTI/Handle.h>
#include <RTI/LogicalTime.h>
#include <RTI/LogicalTimeFactory.h>
#include <RTI/LogicalTimeInterval.h>
#include <RTI/RTIambassador.h>
#include <RTI/RTIambassadorFactory.h>
#include <RTI/RangeBounds.h>
#include <RTI/SpecificConfig.h>
#include <RTI/Typedefs.h>
#include <RTI/VariableLengthData.h>

#include <string>

#define HLA_SPECIFICATION_NAME "1516"
#define HLA_API_MAJOR_VERSION 2
#define HLA_API_MINOR_VERSION 0

namespace rti1516e {

/// The name and version of the library that the program is running on.
RTI_EXPORT std::wstring rtiName();
RTI_EXPORT std::wstring rtiVersion();

} // namespace rti1516e
