// The conversions from plain values that the ambassador is built on.
#include "check.h"

#include "exceptions.h"
#include "handles.h"

#include <typeinfo>

using namespace rti1516e;

TEST(a_handle_gives_back_its_number) {
    auto const handle = pacer::makeHandle<RegionHandle>(UINT64_MAX);
    CHECK(pacer::numberOf(handle) == UINT64_MAX);
    CHECK(pacer::decodeHandle<RegionHandle>(handle.encode()) == handle);
    CHECK(!pacer::makeHandle<RegionHandle>(0).isValid() && pacer::numberOf(RegionHandle()) == 0);
}

TEST(every_exception_is_thrown_by_its_name) {
    struct Case {
        char const* name;
        std::type_info const& type;
    };
#define PACER_CASE(Name) {#Name, typeid(Name)},
    Case const cases[] = {PACER_EXCEPTIONS(PACER_CASE)};
    for (Case const& expected : cases) {
        try {
            pacer::throwException(expected.name, L"why");
        } catch (Exception const& thrown) {
            CHECK(typeid(thrown) == expected.type && thrown.what() == L"why");
        }
    }
}

TEST(an_unknown_exception_name_is_kept_in_an_internal_error) {
    try {
        pacer::throwException("RingFull", L"why");
    } catch (RTIinternalError const& error) {
        CHECK(error.what() == L"RingFull: why");
    }
}
