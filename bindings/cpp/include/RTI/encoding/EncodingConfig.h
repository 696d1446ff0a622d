// The C++ types behind the standard's basic data representations.
#pragma once

#include <utility>
#include <vector>

namespace rti1516e {

using Integer8 = char;
using Integer16 = short;
using Integer32 = int;

// The choice changes symbol names; the library exports both sets.
#ifdef RTI_USE_64BIT_LONGS
using Integer64 = long;
#else
using Integer64 = long long;
#endif

using Octet = Integer8;
using OctetPair = std::pair<Octet, Octet>;

} // namespace rti1516e
