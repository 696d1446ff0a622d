#include "conversion.h"

#include <algorithm>
#include <codecvt>
#include <locale>
#include <stdexcept>

using namespace rti1516e;

namespace pacer {
namespace {

// Deprecated, but the standard library has nothing else that ignores the locale.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
using Utf8 = std::wstring_convert<std::codecvt_utf8<wchar_t>>;
#pragma GCC diagnostic pop

template <class Integer, class Float, class Invalid, class Base>
PacerTime numberIn(Base const& time) {
    PacerTime converted{};
    // Testing for one class is quick if it is that class, so both exact tests come first.
    bool const isFloat = typeid(time) == typeid(Float);
    if (auto const* integer = isFloat ? nullptr : timeCast<Integer>(time)) {
        converted.kind = PACER_INTEGER64;
        converted.value.integer64 = *integer;
    } else if (auto const* real = timeCast<Float>(time)) {
        converted.kind = PACER_FLOAT64;
        converted.value.float64 = *real;
    } else {
        throw Invalid(time.implementationName() +
                      L" is neither HLAinteger64Time nor HLAfloat64Time");
    }
    return converted;
}

template <class Concrete, class Base>
void assignSameType(Base& target, Concrete const& value) {
    if (timeCast<Concrete>(target) == nullptr) {
        throw RTIinternalError(L"the federation uses " + value.implementationName() + L", not " +
                               target.implementationName());
    }
    target = value;
}

template <class Handle>
auto listOf(std::set<Handle> const& set) {
    std::vector<decltype(toC(Handle()))> list;
    list.reserve(set.size());
    for (Handle const& handle : set) {
        list.push_back(toC(handle));
    }
    return list;
}

} // namespace

Text::Text(std::wstring const& text) {
    if (text.find(L'\0') != std::wstring::npos) {
        throw RTIinternalError(L"a name has a zero character after \"" +
                               std::wstring(text.c_str()) + L'"');
    }
    // Many programs widen a path byte by byte, which makes those beyond ASCII negative.
    if (std::any_of(text.begin(), text.end(), [](wchar_t unit) { return int32_t(unit) < 0; })) {
        bytes.assign(text.begin(), text.end());
        return;
    }
    try {
        bytes = Utf8().to_bytes(text);
    } catch (std::range_error const&) {
        throw RTIinternalError(L"a name has a character that is not in Unicode");
    }
}

std::wstring fromC(char const* text) { return Utf8().from_bytes(text); }

std::wstring fromC(PacerTimeType type) {
    return type == PACER_INTEGER64 ? L"HLAinteger64Time" : L"HLAfloat64Time";
}

std::set<std::wstring> fromC(PacerTexts texts) {
    std::set<std::wstring> set;
    for (size_t index = 0; index < texts.count; ++index) {
        set.insert(fromC(texts.items[index]));
    }
    return set;
}

PacerTime toC(LogicalTime const& time) {
    return numberIn<HLAinteger64Time, HLAfloat64Time, InvalidLogicalTime>(time);
}

PacerInterval toC(LogicalTimeInterval const& interval) {
    return numberIn<HLAinteger64Interval, HLAfloat64Interval, InvalidLookahead>(interval);
}

bool assign(LogicalTime& target, PacerOptionalTime time) {
    if (time.kind == PACER_NO_TIME) {
        return false;
    }
    withTime(time, [&](auto const& value) { assignSameType(target, value); });
    return true;
}

void assign(LogicalTimeInterval& target, PacerInterval interval) {
    if (interval.kind == PACER_INTEGER64) {
        assignSameType(target, HLAinteger64Interval(interval.value.integer64));
    } else {
        assignSameType(target, HLAfloat64Interval(interval.value.float64));
    }
}

Pairs::Pairs(AttributeHandleSetRegionHandleSetPairVector const& standard) {
    for (auto const& [attributeSet, regionSet] : standard) {
        auto const& first = attributes.emplace_back(listOf(attributeSet));
        auto const& second = regions.emplace_back(listOf(regionSet));
        pairs.push_back({{first.data(), first.size()}, {second.data(), second.size()}});
    }
}

} // namespace pacer
