// Numbers as bytes, and as the bits of a pointer.
#pragma once

#include <RTI/VariableLengthData.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace pacer {

static_assert(sizeof(void*) == sizeof(std::uint64_t), "handles and times live in a pointer's bits");

// NOLINTBEGIN(bugprone-sizeof-expression): the size of a pointer is meant
template <class To, class From>
To bitCast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof(To));
    return to;
}
// NOLINTEND(bugprone-sizeof-expression)

enum class Endian {
    big = __ORDER_BIG_ENDIAN__,
    little = __ORDER_LITTLE_ENDIAN__,
    native = __BYTE_ORDER__
};

template <class Number>
using Bytes = std::array<char, sizeof(Number)>;

template <Endian order = Endian::big, class Number>
Bytes<Number> toBytes(Number number) {
    auto bytes = bitCast<Bytes<Number>>(number);
    if (order != Endian::native) {
        std::reverse(bytes.begin(), bytes.end());
    }
    return bytes;
}

template <class Number, Endian order = Endian::big>
Number fromBytes(void const* source) {
    Number stored;
    std::memcpy(&stored, source, sizeof stored);
    return bitCast<Number>(toBytes<order>(stored));
}

/// The eight bytes of an encoded handle or time. They come bare or, as in the management object
/// model, after a count. Throws CouldNotDecode for anything else.
void const* eightBytesOf(rti1516e::VariableLengthData const& encoded, wchar_t const* type);

/// Copies an encoding into a caller's buffer and returns its size. Throws CouldNotEncode.
size_t copyEncoding(void const* bytes, size_t size, void* buffer, size_t capacity);

} // namespace pacer
