// Sizes and virtual table slots that programs built with other copies of the headers rely on.
#include "check.h"

#include <RTI/RTI1516.h>
#include <RTI/encoding/BasicDataElements.h>
#include <RTI/encoding/HLAfixedArray.h>
#include <RTI/encoding/HLAvariableArray.h>
#include <RTI/time/HLAfloat64Time.h>
#include <RTI/time/HLAfloat64TimeFactory.h>

#include <cstring>
#include <type_traits>

using namespace rti1516e;

namespace {

/// Under the Itanium ABI, a pointer to a virtual function starts with its offset in the table, plus
/// a flag bit on some processors.
template <class Function>
size_t slot(Function function) {
    size_t offset = 0;
    std::memcpy(&offset, &function, sizeof offset);
    return offset / sizeof(void*);
}

} // namespace

TEST(values_have_the_standards_size_and_calling_convention) {
    CHECK(sizeof(AttributeHandle) == 8 && sizeof(VariableLengthData) == 8);
    CHECK(sizeof(RangeBounds) == 16 && sizeof(HLAfloat64Time) == 16 && sizeof(HLAoctet) == 16);
    CHECK(sizeof(SupplementalReflectInfo) == 16 + sizeof(RegionHandleSet));
    CHECK(sizeof(NotConnected) == 8 + sizeof(std::wstring));
    CHECK(!std::is_trivially_destructible<AttributeHandle>::value);
    CHECK(!std::is_trivially_destructible<RangeBounds>::value);
}

TEST(virtual_functions_are_in_the_standards_order) {
    CHECK(slot(&RTIambassador::connect) == 2);
    CHECK(slot(&RTIambassador::decodeRegionHandle) == 152);
    CHECK(slot(&FederateAmbassador::connectionLost) == 2);
    CHECK(slot(&FederateAmbassador::requestRetraction) == 61);
    CHECK(slot(&HLAfloat64Time::getTime) == 21 && slot(&HLAfloat64Interval::getInterval) == 22);
    CHECK(slot(&HLAfloat64TimeFactory::makeLogicalTime) == 11);
    CHECK(slot(&HLAoctet::setDataPointer) == 12);
    CHECK(slot(&HLAfixedArray::size) == 13 && slot(&HLAvariableArray::size) == 12);
}
