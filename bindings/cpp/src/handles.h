// Handles to and from their numbers. Zero is the invalid handle.
#pragma once

#include "bytes.h"

#include <RTI/Handle.h>

#include <cstdint>

namespace pacer {

template <class Handle>
struct FriendOf;

} // namespace pacer

#define PACER_DEFINE_HANDLE_FRIEND(Handle)                                                  \
    namespace rti1516e {                                                                    \
    class Handle##Friend {                                                                  \
    public:                                                                                 \
        static Handle make(std::uint64_t number) {                                          \
            return Handle(pacer::bitCast<Handle##Implementation*>(number));                 \
        }                                                                                   \
        static Handle decode(VariableLengthData const& encoded) { return Handle(encoded); } \
        static std::uint64_t number(Handle const& handle) {                                 \
            return pacer::bitCast<std::uint64_t>(handle._impl);                             \
        }                                                                                   \
    };                                                                                      \
    }                                                                                       \
    template <>                                                                             \
    struct pacer::FriendOf<rti1516e::Handle> : rti1516e::Handle##Friend {};
PACER_HANDLES(PACER_DEFINE_HANDLE_FRIEND)
#undef PACER_DEFINE_HANDLE_FRIEND

namespace pacer {

template <class Handle>
Handle makeHandle(std::uint64_t number) {
    return FriendOf<Handle>::make(number);
}

/// Throws CouldNotDecode.
template <class Handle>
Handle decodeHandle(rti1516e::VariableLengthData const& encoded) {
    return FriendOf<Handle>::decode(encoded);
}

template <class Handle>
std::uint64_t numberOf(Handle const& handle) {
    return FriendOf<Handle>::number(handle);
}

} // namespace pacer
