// Both standard time types. Each object keeps its number in the bits of its one pointer.
#include "logical_time.h"

#include "bytes.h"

#include <RTI/time/HLAfloat64TimeFactory.h>
#include <RTI/time/HLAinteger64TimeFactory.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <ostream>
#include <type_traits>

using pacer::bitCast;

namespace rti1516e {
namespace {

template <class Number>
constexpr Number finalValue = std::numeric_limits<Number>::max();

template <class Number>
constexpr Number epsilon = std::is_integral_v<Number> ? 1
                                                      : std::numeric_limits<Number>::denorm_min();

/// The shortest text that reads back as the same number, in any locale.
template <class Number>
std::wstring toText(Number number) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

enum class Sign : wchar_t { plus = L'+', minus = L'-' };

template <class Number>
[[noreturn]] void refuse(Number left, Sign sign, Number right) {
    throw IllegalTimeArithmetic(toText(left) + L' ' + static_cast<wchar_t>(sign) + L' ' +
                                toText(right) + L" is not between 0 and " +
                                toText(finalValue<Number>));
}

Integer64 compute(Integer64 left, Sign sign, Integer64 right) {
    Integer64 result = 0;
    bool const overflow = sign == Sign::plus ? __builtin_add_overflow(left, right, &result)
                                             : __builtin_sub_overflow(left, right, &result);
    if (overflow || result < 0) {
        refuse(left, sign, right);
    }
    return result;
}

double compute(double left, Sign sign, double right) {
    double const step = sign == Sign::plus ? right : -right;
    double result = left + step;
    // Rounding must not swallow a step, or time plus lookahead could equal time.
    if (result == left && step != 0) {
        result = std::nextafter(left, std::copysign(HUGE_VAL, step));
    }
    if (!std::isfinite(result) || result < 0) {
        refuse(left, sign, right);
    }
    return result;
}

template <class Number>
Number decodeNumber(void const* buffer, size_t size) {
    if (buffer == nullptr) {
        throw CouldNotDecode(L"the buffer is a null pointer");
    }
    if (size < sizeof(Number)) {
        throw CouldNotDecode(L"a time takes 8 bytes, but got " + std::to_wstring(size));
    }
    auto const number = pacer::fromBytes<Number>(buffer);
    if (std::isnan(number)) {
        throw CouldNotDecode(L"the encoded time is not a number");
    }
    return number;
}

template <class Concrete, class Invalid, class Base>
Concrete const& expect(Base const& value, wchar_t const* type) {
    if (auto const* concrete = pacer::timeCast<Concrete>(value)) {
        return *concrete;
    }
    throw Invalid(std::wstring(L"expected the time type ") + type + L", but got " +
                  value.implementationName());
}

template <class Concrete, class... Source>
std::unique_ptr<Concrete> decodeNew(Source const&... source) {
    auto decoded = std::make_unique<Concrete>();
    decoded->decode(source...);
    return decoded;
}

} // namespace

LogicalTime::~LogicalTime() noexcept = default;
LogicalTimeInterval::~LogicalTimeInterval() noexcept = default;
LogicalTimeFactory::~LogicalTimeFactory() noexcept = default;

std::wostream& operator<<(std::wostream& stream, LogicalTime const& time) {
    return stream << time.toString();
}

std::wostream& operator<<(std::wostream& stream, LogicalTimeInterval const& interval) {
    return stream << interval.toString();
}

#define PACER_DEFINE_COMPARISON(Class, Base, Number, op) \
    bool Class::operator op(Base const& other) const {   \
        return Number(*this) op Number(Class(other));    \
    }

// What a time and an interval share. Kind is Time or Interval.
#define PACER_DEFINE_TIME_VALUE(Class, Kind, Base, Number, Argument, Interval, typeName)         \
    Class::Class() : Class(Number{0}) {}                                                         \
    Class::Class(Argument value) : _impl(bitCast<Class##Impl*>(value)) {}                        \
    Class::Class(Base const& other)                                                              \
        : _impl(expect<Class, Invalid##Base>(other, typeName)._impl) {}                          \
    Class::Class(Class const& other) : Class(Number(other)) {}                                   \
    Class::~Class() noexcept = default;                                                          \
                                                                                                 \
    Class::operator Number() const { return bitCast<Number>(_impl); }                            \
    Number Class::get##Kind() const { return *this; }                                            \
    void Class::set##Kind(Number value) { _impl = bitCast<Class##Impl*>(value); }                \
                                                                                                 \
    Class& Class::operator=(Class const& other) {                                                \
        Class::set##Kind(other);                                                                 \
        return *this;                                                                            \
    }                                                                                            \
    Base& Class::operator=(Base const& other) { return Class::operator=(Class(other)); }         \
    Base& Class::operator+=(LogicalTimeInterval const& interval) {                               \
        Class::set##Kind(compute(Number(*this), Sign::plus, Number(Interval(interval))));        \
        return *this;                                                                            \
    }                                                                                            \
    Base& Class::operator-=(LogicalTimeInterval const& interval) {                               \
        Class::set##Kind(compute(Number(*this), Sign::minus, Number(Interval(interval))));       \
        return *this;                                                                            \
    }                                                                                            \
    PACER_DEFINE_COMPARISON(Class, Base, Number, >)                                              \
    PACER_DEFINE_COMPARISON(Class, Base, Number, <)                                              \
    PACER_DEFINE_COMPARISON(Class, Base, Number, ==)                                             \
    PACER_DEFINE_COMPARISON(Class, Base, Number, >=)                                             \
    PACER_DEFINE_COMPARISON(Class, Base, Number, <=)                                             \
                                                                                                 \
    VariableLengthData Class::encode() const {                                                   \
        return {pacer::toBytes(Number(*this)).data(), sizeof(Number)};                           \
    }                                                                                            \
    size_t Class::encode(void* buffer, size_t capacity) const {                                  \
        return pacer::copyEncoding(pacer::toBytes(Number(*this)).data(), sizeof(Number), buffer, \
                                   capacity);                                                    \
    }                                                                                            \
    size_t Class::encodedLength() const { return sizeof(Number); }                               \
    void Class::decode(VariableLengthData const& encoded) {                                      \
        Class::set##Kind(                                                                        \
            decodeNumber<Number>(pacer::eightBytesOf(encoded, L"" #Class), sizeof(Number)));     \
    }                                                                                            \
    void Class::decode(void* buffer, size_t size) {                                              \
        Class::set##Kind(decodeNumber<Number>(buffer, size));                                    \
    }                                                                                            \
    std::wstring Class::toString() const { return toText(Number(*this)); }                       \
    std::wstring Class::implementationName() const { return typeName; }

#define PACER_DEFINE_TIME_TYPE(TimeClass, IntervalClass, Factory, Number, TimeArgument)          \
    PACER_DEFINE_TIME_VALUE(TimeClass, Time, LogicalTime, Number, TimeArgument, IntervalClass,   \
                            L"" #TimeClass)                                                      \
    void TimeClass::setInitial() { setTime(0); }                                                 \
    bool TimeClass::isInitial() const { return getTime() == 0; }                                 \
    void TimeClass::setFinal() { setTime(finalValue<Number>); }                                  \
    /* Some RTIs and programs use infinity as the final time. */                                 \
    bool TimeClass::isFinal() const { return getTime() >= finalValue<Number>; }                  \
                                                                                                 \
    PACER_DEFINE_TIME_VALUE(IntervalClass, Interval, LogicalTimeInterval, Number, Number,        \
                            IntervalClass, L"" #TimeClass)                                       \
    void IntervalClass::setZero() { setInterval(0); }                                            \
    bool IntervalClass::isZero() const { return getInterval() == 0; }                            \
    void IntervalClass::setEpsilon() { setInterval(epsilon<Number>); }                           \
    bool IntervalClass::isEpsilon() const { return getInterval() == epsilon<Number>; }           \
    void IntervalClass::setToDifference(LogicalTime const& later, LogicalTime const& earlier) {  \
        setInterval(compute(Number(TimeClass(later)), Sign::minus, Number(TimeClass(earlier)))); \
    }                                                                                            \
                                                                                                 \
    Factory::Factory() = default;                                                                \
    Factory::~Factory() noexcept = default;                                                      \
    std::wstring Factory::getName() const { return L"" #TimeClass; }                             \
    std::unique_ptr<TimeClass> Factory::makeLogicalTime(Number value) {                          \
        return std::make_unique<TimeClass>(value);                                               \
    }                                                                                            \
    std::unique_ptr<IntervalClass> Factory::makeLogicalTimeInterval(Number value) {              \
        return std::make_unique<IntervalClass>(value);                                           \
    }                                                                                            \
    std::unique_ptr<LogicalTime> Factory::makeInitial() { return makeLogicalTime(0); }           \
    std::unique_ptr<LogicalTime> Factory::makeFinal() {                                          \
        return makeLogicalTime(finalValue<Number>);                                              \
    }                                                                                            \
    std::unique_ptr<LogicalTimeInterval> Factory::makeZero() {                                   \
        return makeLogicalTimeInterval(0);                                                       \
    }                                                                                            \
    std::unique_ptr<LogicalTimeInterval> Factory::makeEpsilon() {                                \
        return makeLogicalTimeInterval(epsilon<Number>);                                         \
    }                                                                                            \
    std::unique_ptr<LogicalTime> Factory::decodeLogicalTime(VariableLengthData const& encoded) { \
        return decodeNew<TimeClass>(encoded);                                                    \
    }                                                                                            \
    std::unique_ptr<LogicalTime> Factory::decodeLogicalTime(void* buffer, size_t size) {         \
        return decodeNew<TimeClass>(buffer, size);                                               \
    }                                                                                            \
    std::unique_ptr<LogicalTimeInterval> Factory::decodeLogicalTimeInterval(                     \
        VariableLengthData const& encoded) {                                                     \
        return decodeNew<IntervalClass>(encoded);                                                \
    }                                                                                            \
    std::unique_ptr<LogicalTimeInterval> Factory::decodeLogicalTimeInterval(void* buffer,        \
                                                                            size_t size) {       \
        return decodeNew<IntervalClass>(buffer, size);                                           \
    }

PACER_DEFINE_TIME_TYPE(HLAinteger64Time, HLAinteger64Interval, HLAinteger64TimeFactory, Integer64,
                       Integer64)
PACER_DEFINE_TIME_TYPE(HLAfloat64Time, HLAfloat64Interval, HLAfloat64TimeFactory, double,
                       double const&)

std::unique_ptr<LogicalTimeFactory>
HLAlogicalTimeFactoryFactory::makeLogicalTimeFactory(std::wstring const& timeType) {
    if (timeType.empty() || timeType == HLAfloat64TimeName) {
        return std::make_unique<HLAfloat64TimeFactory>();
    }
    if (timeType == HLAinteger64TimeName) {
        return std::make_unique<HLAinteger64TimeFactory>();
    }
    return nullptr;
}

} // namespace rti1516e
