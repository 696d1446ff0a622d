#include "handles.h"

#include <ostream>

using pacer::numberOf;

namespace rti1516e {
namespace {

/// An HLAhandle: a count of eight, then the handle's number, both big-endian.
struct HandleEncoding {
    explicit HandleEncoding(std::uint64_t value) : number(pacer::toBytes(value)) {}

    pacer::Bytes<std::uint32_t> count = pacer::toBytes(std::uint32_t{8});
    pacer::Bytes<std::uint64_t> number;
};
static_assert(sizeof(HandleEncoding) == 12);

std::wstring describe(wchar_t const* type, std::uint64_t number) {
    return type + (L'(' + (number == 0 ? L"invalid" : std::to_wstring(number)) + L')');
}

} // namespace

// The copy constructor and the destructor must stay out of line: a trivial class would be passed in
// a register, and the standard's is passed in memory.
#define PACER_DEFINE_HANDLE(Handle)                                                           \
    Handle::Handle() : _impl(nullptr) {}                                                      \
    Handle::Handle(Handle##Implementation* implementation) : _impl(implementation) {}         \
    Handle::Handle(VariableLengthData const& encoded)                                         \
        : _impl(pacer::bitCast<Handle##Implementation*>(                                      \
              pacer::fromBytes<std::uint64_t>(pacer::eightBytesOf(encoded, L"" #Handle)))) {} \
    Handle::Handle(Handle const&) = default;                                                  \
    Handle& Handle::operator=(Handle const&) = default;                                       \
    Handle::~Handle() noexcept = default;                                                     \
                                                                                              \
    Handle##Implementation const* Handle::getImplementation() const { return _impl; }         \
    Handle##Implementation* Handle::getImplementation() { return _impl; }                     \
                                                                                              \
    bool Handle::isValid() const { return _impl != nullptr; }                                 \
    bool Handle::operator==(Handle const& other) const { return _impl == other._impl; }       \
    bool Handle::operator!=(Handle const& other) const { return _impl != other._impl; }       \
    bool Handle::operator<(Handle const& other) const {                                       \
        return numberOf(*this) < numberOf(other);                                             \
    }                                                                                         \
    long Handle::hash() const { return static_cast<long>(numberOf(*this)); }                  \
                                                                                              \
    VariableLengthData Handle::encode() const {                                               \
        VariableLengthData encoded;                                                           \
        encode(encoded);                                                                      \
        return encoded;                                                                       \
    }                                                                                         \
    void Handle::encode(VariableLengthData& encoded) const {                                  \
        HandleEncoding const bytes(numberOf(*this));                                          \
        encoded.setData(&bytes, sizeof bytes);                                                \
    }                                                                                         \
    size_t Handle::encode(void* buffer, size_t capacity) const {                              \
        HandleEncoding const bytes(numberOf(*this));                                          \
        return pacer::copyEncoding(&bytes, sizeof bytes, buffer, capacity);                   \
    }                                                                                         \
    size_t Handle::encodedLength() const { return sizeof(HandleEncoding); }                   \
                                                                                              \
    std::wstring Handle::toString() const { return describe(L"" #Handle, numberOf(*this)); }  \
    std::wostream& operator<<(std::wostream& stream, Handle const& handle) {                  \
        return stream << handle.toString();                                                   \
    }

PACER_HANDLES(PACER_DEFINE_HANDLE)

} // namespace rti1516e
