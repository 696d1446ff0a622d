#include "check.h"

#include <RTI/time/HLAfloat64Time.h>
#include <RTI/time/HLAfloat64TimeFactory.h>
#include <RTI/time/HLAinteger64Time.h>
#include <RTI/time/HLAinteger64TimeFactory.h>

#include <cmath>
#include <limits>

using namespace rti1516e;
using check::bytes;
using check::hasBytes;

namespace {

template <class Time, class Interval>
void checkArithmetic() {
    size_t const before = check::allocations();
    Time concrete(10);
    LogicalTime& time = concrete;
    time += Interval(5);
    time -= Interval(3);
    CHECK(concrete.getTime() == 12);
    CHECK(time == Time(12) && time <= Time(12) && time >= Time(12));
    CHECK(time < Time(13) && time > Time(11) && !(time < Time(12)) && !(time > Time(12)));

    Interval distance;
    LogicalTimeInterval& interval = distance;
    CHECK(interval.isZero());
    interval.setToDifference(time, Time(2));
    interval += Interval(4);
    interval -= Interval(1);
    CHECK(distance.getInterval() == 13 && interval > Interval(12));

    time = Time(7);
    CHECK(Time(time).getTime() == 7);
    CHECK(check::allocations() == before);
}

template <class Time, class Interval>
void checkLimits() {
    Time time;
    Interval epsilon;
    epsilon.setEpsilon();
    CHECK(time.isInitial() && epsilon.isEpsilon() && !epsilon.isZero());
    CHECK_THROWS(IllegalTimeArithmetic, time -= epsilon);
    CHECK_THROWS(IllegalTimeArithmetic, Interval(1) -= Interval(2));
    CHECK_THROWS(IllegalTimeArithmetic, Interval().setToDifference(Time(1), Time(2)));
    CHECK(time.isInitial());

    time.setFinal();
    CHECK_THROWS(IllegalTimeArithmetic, time += epsilon);
    time += Interval();
    CHECK(time.isFinal());
    time -= epsilon;
    CHECK(!time.isFinal());
}

void checkFactory(std::wstring const& name, char const* last, char const* one) {
    auto const factory = LogicalTimeFactoryFactory::makeLogicalTimeFactory(name);
    CHECK(factory->getName() == name && factory->makeZero()->implementationName() == name);
    CHECK(hasBytes(factory->makeInitial()->encode(), "0000000000000000"));
    CHECK(hasBytes(factory->makeFinal()->encode(), last));
    CHECK(hasBytes(factory->makeEpsilon()->encode(), "0000000000000001"));
    CHECK(factory->decodeLogicalTime(bytes(last))->isFinal());
    CHECK(factory->decodeLogicalTimeInterval(bytes(one))->toString() == L"1");
    CHECK(factory->decodeLogicalTime(bytes(std::string("00000008") + one))->toString() == L"1");

    char buffer[9] = {};
    CHECK(factory->makeFinal()->encode(buffer, sizeof buffer) == 8);
    CHECK(factory->decodeLogicalTime(buffer, sizeof buffer)->isFinal());
    CHECK_THROWS(CouldNotEncode, factory->makeZero()->encode(buffer, 7));
    CHECK_THROWS(CouldNotDecode, factory->decodeLogicalTimeInterval(buffer, 7));
    CHECK_THROWS(CouldNotDecode, factory->decodeLogicalTime(nullptr, 8));
    CHECK_THROWS(CouldNotDecode, factory->decodeLogicalTime(VariableLengthData()));
}

} // namespace

TEST(times_compute_without_allocating) {
    checkArithmetic<HLAinteger64Time, HLAinteger64Interval>();
    checkArithmetic<HLAfloat64Time, HLAfloat64Interval>();
}

TEST(results_out_of_range_throw_and_change_nothing) {
    checkLimits<HLAinteger64Time, HLAinteger64Interval>();
    checkLimits<HLAfloat64Time, HLAfloat64Interval>();
}

TEST(a_float_step_is_never_rounded_away) {
    HLAfloat64Time time(1e9);
    time += HLAfloat64Interval(1e-30);
    CHECK(time.getTime() == std::nextafter(1e9, 2e9));
    time -= HLAfloat64Interval(1e-30);
    CHECK(time.getTime() == 1e9);
}

TEST(infinity_is_final_and_nan_is_refused) {
    CHECK(HLAfloat64Time(std::numeric_limits<double>::infinity()).isFinal());
    CHECK_THROWS(CouldNotDecode, HLAfloat64Time().decode(bytes("7FF8000000000000")));
    CHECK_THROWS(IllegalTimeArithmetic, HLAfloat64Time() += HLAfloat64Interval(std::nan("")));
}

TEST(time_types_do_not_mix) {
    HLAinteger64Time integer(1);
    LogicalTime& time = integer;
    HLAfloat64Time const other(1.0);
    CHECK_THROWS(InvalidLogicalTime, time = other);
    CHECK_THROWS(InvalidLogicalTime, time < other);
    CHECK_THROWS(InvalidLogicalTime, HLAfloat64Time(time));
    CHECK_THROWS(InvalidLogicalTime, HLAinteger64Interval().setToDifference(time, other));
    CHECK_THROWS(InvalidLogicalTimeInterval, time += HLAfloat64Interval(1.0));
}

TEST(a_derived_time_counts_as_its_base) {
    struct Stamp : HLAinteger64Time {
        Stamp() : HLAinteger64Time(4) {}
    };
    LogicalTime const& stamp = Stamp();
    CHECK(HLAinteger64Time(stamp).getTime() == 4);
}

TEST(times_print_in_full) {
    CHECK(HLAfloat64Time(0.1).toString() == L"0.1");
    CHECK(HLAfloat64Time(1234567.000001).toString() == L"1234567.000001");
    CHECK(HLAinteger64TimeFactory().makeFinal()->toString() == L"9223372036854775807");
}

TEST(factories_make_and_decode_their_type) {
    checkFactory(HLAinteger64TimeName, "7FFFFFFFFFFFFFFF", "0000000000000001");
    checkFactory(HLAfloat64TimeName, "7FEFFFFFFFFFFFFF", "3FF0000000000000");
    CHECK(HLAinteger64TimeFactory().makeLogicalTime(5)->getTime() == 5);
    CHECK(HLAinteger64TimeFactory().makeLogicalTimeInterval(6)->getInterval() == 6);
    CHECK(HLAfloat64TimeFactory().makeLogicalTime(0.5)->getTime() == 0.5);
    CHECK(HLAfloat64TimeFactory().makeLogicalTimeInterval(0.25)->getInterval() == 0.25);
}

TEST(an_empty_name_selects_float_time_and_an_unknown_one_nothing) {
    CHECK(HLAlogicalTimeFactoryFactory::makeLogicalTimeFactory(L"")->getName() ==
          HLAfloat64TimeName);
    CHECK(HLAlogicalTimeFactoryFactory::makeLogicalTimeFactory(L"Sundial").get() == nullptr);
}
