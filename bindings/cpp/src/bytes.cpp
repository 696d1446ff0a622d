#include "bytes.h"

#include <RTI/Exception.h>

#include <string>

namespace pacer {

void const* eightBytesOf(rti1516e::VariableLengthData const& encoded, wchar_t const* type) {
    auto const* bytes = static_cast<char const*>(encoded.data());
    if (encoded.size() == 8) {
        return bytes;
    }
    if (encoded.size() == 12 && fromBytes<std::uint32_t>(bytes) == 8) {
        return bytes + 4;
    }
    throw rti1516e::CouldNotDecode(std::wstring(type) +
                                   L" takes 8 bytes, alone or after a count of 8, but got " +
                                   std::to_wstring(encoded.size()) + L" bytes");
}

size_t copyEncoding(void const* bytes, size_t size, void* buffer, size_t capacity) {
    if (buffer == nullptr) {
        throw rti1516e::CouldNotEncode(L"the buffer is a null pointer");
    }
    if (capacity < size) {
        throw rti1516e::CouldNotEncode(L"the encoding takes " + std::to_wstring(size) +
                                       L" bytes, but the buffer holds " +
                                       std::to_wstring(capacity));
    }
    std::memcpy(buffer, bytes, size);
    return size;
}

} // namespace pacer
