// What all the encoding helpers share.
#pragma once

#include "bytes.h"

#include <RTI/encoding/DataElement.h>

#include <vector>

namespace pacer {

using Buffer = std::vector<rti1516e::Octet>;

/// The size and the octet boundary of the count that starts a string or a variable array.
constexpr unsigned countSize = 4;

inline size_t aligned(size_t offset, unsigned boundary) {
    // Only a user's own element can have a boundary that is no power of two.
    if ((boundary & (boundary - 1)) != 0) {
        return (offset + boundary - 1) / boundary * boundary;
    }
    return boundary == 0 ? offset : (offset + boundary - 1) & ~size_t{boundary - 1};
}

inline void pad(Buffer& buffer, unsigned boundary) {
    for (size_t const end = aligned(buffer.size(), boundary); buffer.size() < end;) {
        buffer.push_back(0);
    }
}

void append(Buffer& buffer, char const* bytes, size_t size);

/// Returns the `size` bytes at `index`, and moves `index` past them. Throws if the buffer ends
/// first.
char const* take(Buffer const& buffer, size_t& index, size_t size);

template <Endian order = Endian::big, class Number>
void writeNumber(Buffer& buffer, Number number) {
    pad(buffer, sizeof number);
    append(buffer, toBytes<order>(number).data(), sizeof number);
}

template <class Number, Endian order = Endian::big>
Number readNumber(Buffer const& buffer, size_t& index) {
    take(buffer, index, aligned(index, sizeof(Number)) - index);
    return fromBytes<Number, order>(take(buffer, index, sizeof(Number)));
}

void writeCount(Buffer& buffer, size_t count);

/// Throws if that many items of `itemSize` bytes cannot follow, before anybody allocates for them.
size_t readCount(Buffer const& buffer, size_t& index, size_t itemSize);

/// An empty buffer, borrowed from this thread's spares so that steady encoding allocates nothing.
class Scratch {
public:
    Scratch();
    Scratch(Scratch const&) = delete;
    Scratch& operator=(Scratch const&) = delete;
    ~Scratch();

    Buffer& buffer() { return *_buffer; }

private:
    Buffer _own;
    Buffer* _buffer = &_own;
    size_t* _borrowed = nullptr;
};

void encodeElement(rti1516e::DataElement const& element, rti1516e::VariableLengthData& encoded);
void decodeElement(rti1516e::DataElement& element, rti1516e::VariableLengthData const& encoded);

template <class T>
T& notNull(T* pointer) {
    if (pointer == nullptr) {
        throw rti1516e::EncoderException(L"an encoding helper got a null pointer");
    }
    return *pointer;
}

} // namespace pacer

// The functions that are the same in every helper.
#define PACER_DEFINE_ELEMENT(Element)                            \
    Element::~Element() { delete _impl; }                        \
    std::unique_ptr<DataElement> Element::clone() const {        \
        return std::unique_ptr<DataElement>(new Element(*this)); \
    }                                                            \
    VariableLengthData Element::encode() const {                 \
        VariableLengthData encoded;                              \
        pacer::encodeElement(*this, encoded);                    \
        return encoded;                                          \
    }                                                            \
    void Element::encode(VariableLengthData& encoded) const {    \
        pacer::encodeElement(*this, encoded);                    \
    }                                                            \
    void Element::decode(VariableLengthData const& encoded) {    \
        pacer::decodeElement(*this, encoded);                    \
    }
