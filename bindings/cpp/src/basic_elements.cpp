// Numbers, characters, strings and opaque data.
#include "elements.h"

#include <RTI/encoding/BasicDataElements.h>
#include <RTI/encoding/HLAopaqueData.h>

#include <string>
#include <utility>

using pacer::Buffer;
using pacer::countSize;
using pacer::Endian;

namespace rti1516e {
namespace {

template <class Wire>
struct FixedSize {
    static constexpr unsigned boundary = sizeof(Wire);
    template <class Value>
    static size_t length(Value const& /*value*/) {
        return sizeof(Wire);
    }
};

/// A value that travels as the number type Wire.
template <class Wire, Endian order = Endian::big>
struct NumberCodec : FixedSize<Wire> {
    static void write(Buffer& buffer, Wire value) { pacer::writeNumber<order>(buffer, value); }
    template <class Value>
    static void read(Buffer const& buffer, size_t& index, Value& value) {
        value = static_cast<Value>(pacer::readNumber<Wire, order>(buffer, index));
    }
};

/// The first octet of a pair is the more significant.
template <Endian order>
struct PairCodec : FixedSize<std::uint16_t> {
    static void write(Buffer& buffer, OctetPair pair) {
        std::array const octets{pair.first, pair.second};
        pacer::writeNumber<order>(buffer, pacer::fromBytes<std::uint16_t>(octets.data()));
    }
    static void read(Buffer const& buffer, size_t& index, OctetPair& pair) {
        auto const octets = pacer::toBytes(pacer::readNumber<std::uint16_t, order>(buffer, index));
        pair = {octets[0], octets[1]};
    }
};

constexpr char32_t lastCodeUnit = 0xFFFF;
constexpr char32_t lastCodePoint = 0x10FFFF;
constexpr char32_t highSurrogates = 0xD800;
constexpr char32_t lowSurrogates = 0xDC00;
constexpr char32_t surrogateBits = 0x3FF;
constexpr char32_t byteOrderMark = 0xFEFF;

char32_t codePoint(wchar_t character, char32_t last) {
    auto const code = static_cast<char32_t>(character);
    if (code > last) {
        throw EncoderException(L"character number " + std::to_wstring(code) +
                               L" is above this type's last, " + std::to_wstring(last));
    }
    return code;
}

void writeCodeUnit(Buffer& buffer, char32_t unit) {
    pacer::writeNumber(buffer, static_cast<char16_t>(unit));
}

struct UnicodeCharCodec : NumberCodec<char16_t> {
    static void write(Buffer& buffer, wchar_t character) {
        writeCodeUnit(buffer, codePoint(character, lastCodeUnit));
    }
};

struct AsciiStringCodec {
    static constexpr unsigned boundary = countSize;
    static size_t length(std::string const& text) { return countSize + text.size(); }
    static void write(Buffer& buffer, std::string const& text) {
        pacer::writeCount(buffer, text.size());
        pacer::append(buffer, text.data(), text.size());
    }
    static void read(Buffer const& buffer, size_t& index, std::string& text) {
        size_t const size = pacer::readCount(buffer, index, 1);
        text.assign(pacer::take(buffer, index, size), size);
    }
};

/// UTF-16, big-endian. A surrogate without its partner passes through unchanged, both ways.
struct UnicodeStringCodec {
    static constexpr unsigned boundary = countSize;

    static size_t codeUnits(std::wstring const& text) {
        size_t units = 0;
        for (wchar_t const character : text) {
            units += codePoint(character, lastCodePoint) > lastCodeUnit ? 2 : 1;
        }
        return units;
    }

    static size_t length(std::wstring const& text) { return countSize + 2 * codeUnits(text); }

    static void write(Buffer& buffer, std::wstring const& text) {
        pacer::writeCount(buffer, codeUnits(text));
        for (wchar_t const character : text) {
            auto const code = static_cast<char32_t>(character);
            if (code > lastCodeUnit) {
                writeCodeUnit(buffer, highSurrogates | (code - 0x10000) >> 10);
                writeCodeUnit(buffer, lowSurrogates | (code & surrogateBits));
            } else {
                writeCodeUnit(buffer, code);
            }
        }
    }

    static void read(Buffer const& buffer, size_t& index, std::wstring& text) {
        size_t const units = pacer::readCount(buffer, index, 2);
        char const* bytes = pacer::take(buffer, index, 2 * units);
        text.clear();
        char32_t previous = 0;
        for (size_t i = 0; i < units; ++i) {
            char32_t const unit = pacer::fromBytes<char16_t>(bytes + 2 * i);
            if ((previous & ~surrogateBits) == highSurrogates &&
                (unit & ~surrogateBits) == lowSurrogates) {
                text.back() = static_cast<wchar_t>(
                    0x10000 + ((previous & surrogateBits) << 10 | (unit & surrogateBits)));
            } else if (i != 0 || unit != byteOrderMark) { // Portico starts with a mark.
                text.push_back(static_cast<wchar_t>(unit));
            }
            previous = unit;
        }
    }
};

using HLAoctetCodec = NumberCodec<Octet>;
using HLAbyteCodec = NumberCodec<Octet>;
using HLAoctetPairBECodec = PairCodec<Endian::big>;
using HLAoctetPairLECodec = PairCodec<Endian::little>;
using HLAbooleanCodec = NumberCodec<Integer32>;
using HLAinteger16BECodec = NumberCodec<Integer16>;
using HLAinteger16LECodec = NumberCodec<Integer16, Endian::little>;
using HLAinteger32BECodec = NumberCodec<Integer32>;
using HLAinteger32LECodec = NumberCodec<Integer32, Endian::little>;
using HLAinteger64BECodec = NumberCodec<Integer64>;
using HLAinteger64LECodec = NumberCodec<Integer64, Endian::little>;
using HLAfloat32BECodec = NumberCodec<float>;
using HLAfloat32LECodec = NumberCodec<float, Endian::little>;
using HLAfloat64BECodec = NumberCodec<double>;
using HLAfloat64LECodec = NumberCodec<double, Endian::little>;
using HLAASCIIcharCodec = NumberCodec<char>;
using HLAASCIIstringCodec = AsciiStringCodec;
using HLAunicodeCharCodec = UnicodeCharCodec;
using HLAunicodeStringCodec = UnicodeStringCodec;

} // namespace

#define PACER_DEFINE_BASIC_ELEMENT(Element, Value)                                              \
    class Element##Implementation {                                                             \
    public:                                                                                     \
        Value own{};                                                                            \
        Value* value = &own;                                                                    \
    };                                                                                          \
                                                                                                \
    Element::Element() : _impl(new Element##Implementation) {}                                  \
    Element::Element(Value const& value) : _impl(new Element##Implementation{value}) {}         \
    Element::Element(Value* variable) : Element() {                                             \
        if (variable != nullptr) {                                                              \
            _impl->value = variable;                                                            \
        }                                                                                       \
    }                                                                                           \
    Element::Element(Element const& other) : Element(*other._impl->value) {}                    \
    Element& Element::operator=(Element const& other) {                                         \
        if (this != &other) {                                                                   \
            *_impl->value = *other._impl->value;                                                \
        }                                                                                       \
        return *this;                                                                           \
    }                                                                                           \
    Element& Element::operator=(Value value) {                                                  \
        std::swap(*_impl->value, value);                                                        \
        return *this;                                                                           \
    }                                                                                           \
    PACER_DEFINE_ELEMENT(Element)                                                               \
                                                                                                \
    void Element::encodeInto(Buffer& buffer) const {                                            \
        Element##Codec::write(buffer, *_impl->value);                                           \
    }                                                                                           \
    size_t Element::decodeFrom(Buffer const& buffer, size_t index) {                            \
        Element##Codec::read(buffer, index, *_impl->value);                                     \
        return index;                                                                           \
    }                                                                                           \
    size_t Element::getEncodedLength() const { return Element##Codec::length(*_impl->value); }  \
    unsigned int Element::getOctetBoundary() const { return Element##Codec::boundary; }         \
    Integer64 Element::hash() const { return DataElement::hash(); }                             \
                                                                                                \
    void Element::setDataPointer(Value* variable) { _impl->value = &pacer::notNull(variable); } \
    void Element::set(Value value) { std::swap(*_impl->value, value); }                         \
    Value Element::get() const { return *_impl->value; }                                        \
    Element::operator Value() const { return *_impl->value; }

PACER_BASIC_ELEMENTS(PACER_DEFINE_BASIC_ELEMENT)

class HLAopaqueDataImplementation {
public:
    Buffer own;
    Octet* bytes = nullptr;
    size_t capacity = 0;
    size_t size = 0;
    bool borrowed = false;
};

HLAopaqueData::HLAopaqueData() : _impl(new HLAopaqueDataImplementation) {}

HLAopaqueData::HLAopaqueData(Octet const* bytes, size_t size) : HLAopaqueData() {
    HLAopaqueData::set(bytes, size);
}

HLAopaqueData::HLAopaqueData(Octet** buffer, size_t capacity, size_t size) : HLAopaqueData() {
    HLAopaqueData::setDataPointer(buffer, capacity, size);
}

HLAopaqueData::HLAopaqueData(HLAopaqueData const& other)
    : HLAopaqueData(other._impl->bytes, other._impl->size) {}

PACER_DEFINE_ELEMENT(HLAopaqueData)

void HLAopaqueData::encodeInto(Buffer& buffer) const {
    pacer::writeCount(buffer, _impl->size);
    pacer::append(buffer, _impl->bytes, _impl->size);
}

size_t HLAopaqueData::decodeFrom(Buffer const& buffer, size_t index) {
    size_t const size = pacer::readCount(buffer, index, 1);
    HLAopaqueData::set(pacer::take(buffer, index, size), size);
    return index;
}

size_t HLAopaqueData::getEncodedLength() const { return countSize + _impl->size; }
unsigned int HLAopaqueData::getOctetBoundary() const { return countSize; }
size_t HLAopaqueData::bufferLength() const { return _impl->capacity; }
size_t HLAopaqueData::dataLength() const { return _impl->size; }
Octet const* HLAopaqueData::get() const { return _impl->bytes; }
HLAopaqueData::operator Octet const*() const { return _impl->bytes; }

namespace {

void checkFits(size_t size, size_t capacity) {
    if (size > capacity) {
        throw EncoderException(std::to_wstring(size) +
                               L" bytes of opaque data do not fit in the caller's buffer of " +
                               std::to_wstring(capacity));
    }
}

} // namespace

void HLAopaqueData::setDataPointer(Octet** buffer, size_t capacity, size_t size) {
    Octet* bytes = &pacer::notNull(pacer::notNull(buffer));
    if (capacity == 0) {
        throw EncoderException(L"the caller's buffer for opaque data has no room");
    }
    checkFits(size, capacity);
    _impl->bytes = bytes;
    _impl->capacity = capacity;
    _impl->size = size;
    _impl->borrowed = true;
}

void HLAopaqueData::set(Octet const* bytes, size_t size) {
    if (size != 0) {
        pacer::notNull(bytes);
        if (size > _impl->capacity && !_impl->borrowed) {
            _impl->own.resize(size);
            _impl->bytes = _impl->own.data();
            _impl->capacity = size;
        }
        checkFits(size, _impl->capacity);
        std::memmove(_impl->bytes, bytes, size);
    }
    _impl->size = size;
}

} // namespace rti1516e
