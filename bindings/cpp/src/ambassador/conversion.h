// Between the standard's types and those of pacer.h. What toC returns converts to the C type, and
// holds whatever that points at, so it must live until the call returns.
#pragma once

#include "../handles.h"
#include "../logical_time.h"

#include <RTI/RangeBounds.h>
#include <RTI/Typedefs.h>
#include <pacer.h>

#include <array>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

namespace pacer {

// A number that is too large for its kind of handle becomes the invalid one.
#define PACER_CONVERT_HANDLE(Handle)                                                     \
    inline Pacer##Handle toC(rti1516e::Handle const& handle) {                           \
        using Id = decltype(Pacer##Handle::id);                                          \
        auto const number = numberOf(handle);                                            \
        return {number <= std::numeric_limits<Id>::max() ? static_cast<Id>(number) : 0}; \
    }                                                                                    \
    inline rti1516e::Handle fromC(Pacer##Handle handle) {                                \
        return makeHandle<rti1516e::Handle>(handle.id);                                  \
    }
PACER_HANDLES(PACER_CONVERT_HANDLE)
#undef PACER_CONVERT_HANDLE

// These have the same numbers in both APIs.
#define PACER_CONVERT_ENUM(Standard, C)                                      \
    inline C toC(rti1516e::Standard value) { return static_cast<C>(value); } \
    inline rti1516e::Standard fromC(C value) { return static_cast<rti1516e::Standard>(value); }
PACER_CONVERT_ENUM(CallbackModel, PacerCallbackModel)
PACER_CONVERT_ENUM(OrderType, PacerOrderType)
PACER_CONVERT_ENUM(TransportationType, PacerTransportationType)
PACER_CONVERT_ENUM(ResignAction, PacerResignAction)
PACER_CONVERT_ENUM(ServiceGroup, PacerServiceGroup)
PACER_CONVERT_ENUM(SynchronizationPointFailureReason, PacerPointFailure)
PACER_CONVERT_ENUM(SaveStatus, PacerSaveStatus)
PACER_CONVERT_ENUM(RestoreStatus, PacerRestoreStatus)
#undef PACER_CONVERT_ENUM

/// What needs no conversion.
template <class Value>
std::enable_if_t<std::is_trivial_v<Value>, Value> toC(Value value) {
    return value;
}
template <class Number>
std::enable_if_t<std::is_arithmetic_v<Number>, Number> fromC(Number number) {
    return number;
}

class Text {
public:
    /// Throws RTIinternalError for what has no UTF-8 form.
    explicit Text(std::wstring const& text);
    operator char const*() const { return bytes.c_str(); }

private:
    std::string bytes;
};
inline Text toC(std::wstring const& text) { return Text(text); }
std::wstring fromC(char const* text);
std::wstring fromC(PacerTimeType type);

/// Text that stands for none if it is empty.
struct UnlessEmpty {
    explicit UnlessEmpty(std::wstring const& wide) : text(wide) {}
    operator char const*() const {
        return *text != '\0' ? text : static_cast<char const*>(nullptr);
    }
    Text text;
};
inline UnlessEmpty const& toC(UnlessEmpty const& text) { return text; }

inline PacerBytes toC(rti1516e::VariableLengthData const& bytes) {
    return {bytes.data(), bytes.size()};
}

inline PacerRangeBounds toC(rti1516e::RangeBounds const& bounds) {
    return {bounds.getLowerBound(), bounds.getUpperBound()};
}
inline rti1516e::RangeBounds fromC(PacerRangeBounds bounds) { return {bounds.lower, bounds.upper}; }

PacerTime toC(rti1516e::LogicalTime const& time);
PacerInterval toC(rti1516e::LogicalTimeInterval const& interval);

/// Calls `use` with the time as an object of its class.
template <class Use>
void withTime(PacerTime time, Use use) {
    if (time.kind == PACER_INTEGER64) {
        use(rti1516e::HLAinteger64Time(time.value.integer64));
    } else {
        use(rti1516e::HLAfloat64Time(time.value.float64));
    }
}

/// False if there is no time. Throws RTIinternalError if `target` is of the other type.
bool assign(rti1516e::LogicalTime& target, PacerOptionalTime time);
void assign(rti1516e::LogicalTimeInterval& target, PacerInterval interval);

/// The items of a list. A few fit in the object; more take a buffer that the thread keeps.
template <class List>
class Items {
public:
    using Item = std::remove_const_t<std::remove_pointer_t<decltype(List::items)>>;

    template <class Collection, class Convert>
    Items(Collection const& collection, Convert convert) : count(collection.size()) {
        items = count <= few.size() ? few.data() : borrow();
        // A step in a tree is a call, so there is none beyond the last element.
        auto element = collection.begin();
        for (size_t index = 0; index < count; ++index) {
            items[index] = convert(index == 0 ? *element : *++element);
        }
    }
    Items(Items const&) = delete;
    Items& operator=(Items const&) = delete;
    operator List() const { return {items, count}; }

private:
    /// No service has two lists of the same type.
    [[gnu::noinline]] Item* borrow() {
        thread_local std::vector<Item> many;
        many.resize(std::max(many.size(), count));
        return many.data();
    }

    std::array<Item, 16> few;
    size_t count;
    Item* items;
};

#define PACER_CONVERT_SET(Set, List)                                  \
    inline Items<List> toC(rti1516e::Set const& set) {                \
        return {set, [](auto const& handle) { return toC(handle); }}; \
    }                                                                 \
    inline rti1516e::Set fromC(List list) {                           \
        rti1516e::Set set;                                            \
        for (size_t index = 0; index < list.count; ++index) {         \
            set.insert(set.end(), fromC(list.items[index]));          \
        }                                                             \
        return set;                                                   \
    }
PACER_CONVERT_SET(FederateHandleSet, PacerFederates)
PACER_CONVERT_SET(AttributeHandleSet, PacerAttributes)
PACER_CONVERT_SET(DimensionHandleSet, PacerDimensions)
PACER_CONVERT_SET(RegionHandleSet, PacerRegions)
#undef PACER_CONVERT_SET

#define PACER_CONVERT_MAP(Map, Value)                                  \
    inline Items<Value##s> toC(rti1516e::Map const& map) {             \
        return {map, [](auto const& entry) {                           \
                    return Value{toC(entry.first), toC(entry.second)}; \
                }};                                                    \
    }
PACER_CONVERT_MAP(AttributeHandleValueMap, PacerAttributeValue)
PACER_CONVERT_MAP(ParameterHandleValueMap, PacerParameterValue)
#undef PACER_CONVERT_MAP

class Texts {
public:
    template <class Collection>
    explicit Texts(Collection const& collection)
        : texts(collection.begin(), collection.end()), pointers(texts.begin(), texts.end()) {}
    Texts(Texts const&) = delete;
    Texts& operator=(Texts const&) = delete;
    operator PacerTexts() const { return {pointers.data(), pointers.size()}; }

private:
    std::vector<Text> texts;
    std::vector<char const*> pointers;
};
inline Texts toC(std::vector<std::wstring> const& texts) { return Texts(texts); }
inline Texts toC(std::set<std::wstring> const& texts) { return Texts(texts); }
std::set<std::wstring> fromC(PacerTexts texts);

class Pairs {
public:
    explicit Pairs(rti1516e::AttributeHandleSetRegionHandleSetPairVector const& standard);
    Pairs(Pairs const&) = delete;
    Pairs& operator=(Pairs const&) = delete;
    operator PacerAttributeRegionPairs() const { return {pairs.data(), pairs.size()}; }

private:
    std::vector<std::vector<PacerAttributeHandle>> attributes;
    std::vector<std::vector<PacerRegionHandle>> regions;
    std::vector<PacerAttributeRegionPair> pairs;
};
inline Pairs toC(rti1516e::AttributeHandleSetRegionHandleSetPairVector const& pairs) {
    return Pairs(pairs);
}

} // namespace pacer
