#include "elements.h"

#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <typeinfo>

using rti1516e::DataElement;
using rti1516e::EncoderException;

namespace pacer {
namespace {

/// This thread's spare buffers, one for each depth of borrowing.
struct Spares {
    ~Spares() { gone = true; }

    std::array<Buffer, 4> buffers;
    size_t borrowed = 0;
    /// A static object's destructor may encode after the thread's objects have ended.
    static inline thread_local bool gone = false;
};

Spares* spares() {
    if (Spares::gone) {
        return nullptr;
    }
    thread_local Spares instance;
    return &instance;
}

void checkRoom(Buffer const& buffer, size_t index, size_t size) {
    if (index > buffer.size() || size > buffer.size() - index) {
        throw EncoderException(L"the value needs " + std::to_wstring(size) + L" bytes at offset " +
                               std::to_wstring(index) + L", but the data ends at " +
                               std::to_wstring(buffer.size()));
    }
}

} // namespace

Scratch::Scratch() {
    Spares* pool = spares();
    if (pool != nullptr && pool->borrowed < pool->buffers.size()) {
        _borrowed = &pool->borrowed;
        _buffer = &pool->buffers[pool->borrowed++];
        _buffer->clear();
    }
}

Scratch::~Scratch() {
    if (_borrowed != nullptr) {
        --*_borrowed;
    }
}

void append(Buffer& buffer, char const* bytes, size_t size) {
    buffer.insert(buffer.end(), bytes, bytes + size);
}

char const* take(Buffer const& buffer, size_t& index, size_t size) {
    checkRoom(buffer, index, size);
    index += size;
    return buffer.data() + (index - size);
}

void writeCount(Buffer& buffer, size_t count) {
    if (count > std::numeric_limits<std::int32_t>::max()) {
        throw EncoderException(std::to_wstring(count) + L" items are too many for a 32-bit count");
    }
    writeNumber(buffer, static_cast<std::int32_t>(count));
}

size_t readCount(Buffer const& buffer, size_t& index, size_t itemSize) {
    size_t const count = readNumber<std::uint32_t>(buffer, index);
    checkRoom(buffer, index, count * itemSize);
    return count;
}

void encodeElement(DataElement const& element, rti1516e::VariableLengthData& encoded) {
    Scratch scratch;
    element.encodeInto(scratch.buffer());
    encoded.setData(scratch.buffer().data(), scratch.buffer().size());
}

void decodeElement(DataElement& element, rti1516e::VariableLengthData const& encoded) {
    Scratch scratch;
    append(scratch.buffer(), static_cast<char const*>(encoded.data()), encoded.size());
    element.decodeFrom(scratch.buffer(), 0);
}

} // namespace pacer

namespace rti1516e {

DataElement::~DataElement() = default;

bool DataElement::isSameTypeAs(DataElement const& other) const {
    auto const typeOf = [](DataElement const& element) -> auto const& { return typeid(element); };
    // A class derived from a helper, such as an enumeration, counts as what it clones to.
    return typeOf(*this) == typeOf(other) || typeOf(*clone()) == typeOf(*other.clone());
}

Integer64 DataElement::hash() const {
    pacer::Scratch scratch;
    encodeInto(scratch.buffer());
    std::string_view const bytes(scratch.buffer().data(), scratch.buffer().size());
    return static_cast<Integer64>(std::hash<std::string_view>()(bytes));
}

} // namespace rti1516e
