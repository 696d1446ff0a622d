// This file is linked last, so its tests run after all others.
#include "federates.h"

TEST(every_service_has_succeeded_in_some_test) {
    int row = 0;
#define PACER_REQUIRE_SERVICE(Result, name, parameters) \
    check::expect(coverage::services.count(row++) == 1, #name #parameters, __FILE__, __LINE__);
    PACER_SERVICES(PACER_REQUIRE_SERVICE)
    CHECK(row == 151);
}

TEST(every_callback_has_come_in_some_test) {
#define PACER_REQUIRE_CALLBACK(name, parameters)                                                  \
    check::expect(coverage::callbacks.count(#name #parameters) == 1, #name #parameters, __FILE__, \
                  __LINE__);
    PACER_CALLBACKS(PACER_REQUIRE_CALLBACK)
}
