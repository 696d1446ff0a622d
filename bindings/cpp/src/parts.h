// The parts that arrays and records are made of.
#pragma once

#include "elements.h"

#include <memory>
#include <string>
#include <vector>

namespace pacer {

using rti1516e::DataElement;
using rti1516e::EncoderException;

inline void checkType(DataElement const& expected, DataElement const& given) {
    if (!expected.isSameTypeAs(given)) {
        throw EncoderException(
            L"the element's type is not the one that this array or record holds there");
    }
}

/// One part of an array or record: a clone of its own, or the caller's element. A copy is a clone.
class Part {
public:
    explicit Part(DataElement const& element) : _own(element.clone()), _element(_own.get()) {}
    explicit Part(DataElement* element) : _element(&notNull(element)) {}
    Part(Part const& other) : Part(*other) {}
    Part(Part&&) noexcept = default;
    Part& operator=(Part&&) noexcept = default;

    DataElement& operator*() const { return *_element; }
    DataElement* operator->() const { return _element; }

    bool isSameTypeAs(Part const& other) const { return _element->isSameTypeAs(*other); }

    size_t decodeAligned(Buffer const& buffer, size_t index) const {
        return _element->decodeFrom(buffer, aligned(index, _element->getOctetBoundary()));
    }

    /// Goes through the encoding, the only way to reach the caller's memory behind any element.
    void setValue(DataElement const& value) {
        checkType(*_element, value);
        Scratch scratch;
        value.encodeInto(scratch.buffer());
        _element->decodeFrom(scratch.buffer(), 0);
    }

    void setPointer(DataElement* element) {
        checkType(*_element, notNull(element));
        _element = element;
    }

private:
    std::unique_ptr<DataElement> _own;
    DataElement* _element;
};

/// Parts in a row, each at its own octet boundary. Those past `size` are kept to decode into.
class Sequence {
public:
    Sequence() = default;
    Sequence(size_t size, DataElement const& prototype) { resize(size, prototype); }
    Sequence(Sequence const& other) : _parts(other.begin(), other.end()), _size(other._size) {}

    size_t size() const { return _size; }
    Part const* begin() const { return _parts.data(); }
    Part const* end() const { return _parts.data() + _size; }

    Part& at(size_t index) {
        if (index >= _size) {
            throw EncoderException(L"there is no element " + std::to_wstring(index) + L" among " +
                                   std::to_wstring(_size));
        }
        return _parts[index];
    }

    void append(Part part) {
        if (_size < _parts.size()) {
            _parts[_size] = std::move(part);
        } else {
            _parts.push_back(std::move(part));
        }
        ++_size;
    }

    void resize(size_t size, DataElement const& prototype) {
        while (_parts.size() < size) {
            _parts.emplace_back(prototype);
        }
        _size = size;
    }

    void encodeInto(Buffer& buffer) const {
        for (Part const& part : *this) {
            pad(buffer, part->getOctetBoundary());
            part->encodeInto(buffer);
        }
    }

    size_t decodeFrom(Buffer const& buffer, size_t index) const {
        for (Part const& part : *this) {
            index = part.decodeAligned(buffer, index);
        }
        return index;
    }

    /// The offset that follows the last part, when the first may start at `offset`.
    size_t endOffset(size_t offset) const {
        for (Part const& part : *this) {
            offset = aligned(offset, part->getOctetBoundary()) + part->getEncodedLength();
        }
        return offset;
    }

private:
    std::vector<Part> _parts;
    size_t _size = 0;
};

} // namespace pacer
