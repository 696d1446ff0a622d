#include "federates.h"

#include <cstdio>
#include <functional>
#include <stdexcept>
#include <typeinfo>

namespace {

/// An argument that names nothing: an invalid handle, an empty name, or a set of one such.
template <class Type>
struct Blank {
    static Type make() {
        // Every enumeration has a 1.
        if constexpr (std::is_enum_v<Type>) {
            return Type(1);
        } else {
            return Type();
        }
    }
};
template <class Type>
struct Blank<std::set<Type>> {
    static std::set<Type> make() { return {Type()}; }
};
template <class Handle>
struct Blank<std::map<Handle, VariableLengthData>> {
    static std::map<Handle, VariableLengthData> make() { return {{Handle(), text("x")}}; }
};
template <>
struct Blank<LogicalTime> : Blank<Time> {};
template <>
struct Blank<LogicalTimeInterval> : Blank<Interval> {};
template <>
struct Blank<FederateAmbassador> : Blank<NullFederateAmbassador> {};

template <class Value>
Value& lvalue(Value&& value) {
    return value;
}

/// Picks the overload of a service that has the signature of Member, and calls it with blanks.
template <class Member>
struct Blanks;
#define PACER_DEFINE_BLANKS(qualifier)                                                \
    template <class Result, class Row, class... Parameters>                           \
    struct Blanks<Result (Row::*)(Parameters...) qualifier> {                         \
        static void call(RTIambassador& rti,                                          \
                         Result (RTIambassador::*service)(Parameters...) qualifier) { \
            (rti.*service)(lvalue(Blank<std::decay_t<Parameters>>::make())...);       \
        }                                                                             \
    };
PACER_DEFINE_BLANKS()
PACER_DEFINE_BLANKS(const)

using Action = void (*)(RTIambassador&);

std::vector<std::pair<std::string, Action>> blankCalls() {
#define PACER_CALL_WITH_BLANKS(Result, name, parameters)                \
    {#name, [](RTIambassador& rti) {                                    \
         struct Row {                                                   \
             virtual Result name parameters = 0;                        \
         };                                                             \
         Blanks<decltype(&Row::name)>::call(rti, &RTIambassador::name); \
     }},
    return {PACER_SERVICES(PACER_CALL_WITH_BLANKS)};
}

bool startsWithAny(std::string const& name, std::initializer_list<char const*> starts) {
    return std::any_of(starts.begin(), starts.end(),
                       [&](auto start) { return name.rfind(start, 0) == 0; });
}

/// Does something when it is told that a name is reserved.
struct Reacting : Federate {
    using Federate::Federate;
    void objectInstanceNameReservationSucceeded(std::wstring const& /*name*/) override { react(); }
    std::function<void()> react;
};

} // namespace

TEST(services_refuse_a_federate_that_is_not_connected_or_has_not_joined) {
    Federation const federation;
    Federate outsider, stranger;
    stranger.rti->connect(stranger, HLA_EVOKED);
    for (auto const& service : blankCalls()) {
        auto const& name = service.first;
        // The standard lists neither exception for these.
        if (startsWithAny(
                name, {"connect", "disconnect", "evoke", "enableCallbacks", "disableCallbacks"})) {
            continue;
        }
        check::expect(check::throws<NotConnected>([&] { service.second(*outsider.rti); }),
                      name.c_str(), __FILE__, __LINE__);
        if (!startsWithAny(name, {"createFederation", "destroy", "list", "join"})) {
            check::expect(
                check::throws<FederateNotExecutionMember>([&] { service.second(*stranger.rti); }),
                name.c_str(), __FILE__, __LINE__);
        }
    }
    CHECK_THROWS(RTIinternalError, outsider.rti->evokeCallback(0));
    outsider.rti->disconnect();
}

TEST(invalid_handles_get_an_exception_that_the_standard_lists) {
    Federation const federation;
    for (auto const& [name, call] : blankCalls()) {
        // These would change the federation; the last has no exception for an unknown federate.
        if (startsWithAny(name, {"createFederation", "destroy", "queryInteractionTransport"})) {
            continue;
        }
        Federate alice(federation, L"alice");
        try {
            call(*alice.rti);
        } catch (RTIinternalError const& error) {
            std::printf("%ls\n", error.what().c_str());
            check::expect(false, name.c_str(), __FILE__, __LINE__);
        } catch (Exception const& error) {
            CHECK(!error.what().empty());
        }
    }
}

TEST(wrong_values_are_refused) {
    Federation const federation;
    Federate alice(federation, L"alice"), outsider;
    CHECK_THROWS(InvalidLogicalTime, alice.rti->timeAdvanceRequest(HLAfloat64Time(1)));
    CHECK_THROWS(InvalidLookahead, alice.rti->enableTimeRegulation(HLAfloat64Interval(1)));
    HLAfloat64Time time;
    CHECK_THROWS(RTIinternalError, alice.rti->queryLogicalTime(time));
    CHECK_THROWS(InvalidResignAction,
                 alice.rti->resignFederationExecution(static_cast<ResignAction>(7)));
    CHECK_THROWS(RTIinternalError, alice.rti->reserveObjectInstanceName(std::wstring(L"a\0b", 3)));
    CHECK_THROWS(CouldNotDecode, alice.rti->decodeAttributeHandle(text("x")));
    auto const huge = alice.rti->decodeObjectClassHandle(check::bytes("0000000100000001"));
    CHECK_THROWS(InvalidObjectClassHandle, alice.rti->getObjectClassName(huge));
    CHECK_THROWS(AlreadyConnected, alice.rti->connect(alice, HLA_EVOKED));
    CHECK_THROWS(InvalidLocalSettingsDesignator,
                 outsider.rti->connect(outsider, HLA_EVOKED, L"crcHost=elsewhere"));
}

TEST(a_callback_can_call_all_services_but_six) {
    Federation const federation;
    Reacting alice(federation, L"alice");
    bool hasReacted = false;
    alice.react = [&] {
        using Refusal = CallNotAllowedFromWithinCallback;
        CHECK_THROWS(Refusal, alice.rti->connect(alice, HLA_EVOKED));
        CHECK_THROWS(Refusal, alice.rti->disconnect());
        CHECK_THROWS(Refusal, alice.rti->joinFederationExecution(L"x", federation.name));
        CHECK_THROWS(Refusal, alice.rti->resignFederationExecution(NO_ACTION));
        CHECK_THROWS(Refusal, alice.rti->evokeCallback(0));
        CHECK_THROWS(Refusal, alice.rti->evokeMultipleCallbacks(0, 0));
        alice.declareAll();
        hasReacted = alice.rti->registerObjectInstance(alice.car, L"mine").isValid();
    };
    alice.rti->reserveObjectInstanceName(L"mine");
    alice.rti->evokeCallback(0);
    CHECK(hasReacted);
}

TEST(an_exception_in_a_callback_reaches_the_evoker_and_nothing_is_lost) {
    Federation const federation;
    Reacting alice(federation, L"alice");
    std::function<void()> const throwers[] = {[] { throw std::runtime_error("oops"); },
                                              [] { throw FederateInternalError(L"oops"); }};
    for (auto const& thrower : throwers) {
        alice.react = thrower;
        alice.rti->reserveObjectInstanceName(L"mine");
        alice.rti->reserveObjectInstanceName(L"mine");
        std::wstring message;
        try {
            alice.rti->evokeMultipleCallbacks(0, 10);
        } catch (RTIinternalError const& error) {
            message = error.what();
        }
        CHECK(message == L"a callback threw: oops");
        EXPECT(alice, "objectInstanceNameReservationFailed", L"mine");
        alice.rti->releaseObjectInstanceName(L"mine");
    }
    alice.react = [] { throw 7; };
    alice.rti->reserveObjectInstanceName(L"mine");
    CHECK_THROWS(RTIinternalError, alice.rti->evokeCallback(0));
    CHECK(!alice.rti->evokeCallback(0));
}
