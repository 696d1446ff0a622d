// Arrays and records. Each pads ahead of its parts itself, since a user's own element may not.
#include "parts.h"

#include <RTI/encoding/HLAfixedArray.h>
#include <RTI/encoding/HLAfixedRecord.h>
#include <RTI/encoding/HLAvariableArray.h>
#include <RTI/encoding/HLAvariantRecord.h>

#include <algorithm>
#include <map>
#include <string>

using pacer::aligned;
using pacer::Buffer;
using pacer::checkType;
using pacer::countSize;
using pacer::notNull;
using pacer::Part;
using pacer::Sequence;

namespace rti1516e {

#define PACER_DEFINE_CONSTRUCTED_ELEMENT(Element) \
    PACER_DEFINE_ELEMENT(Element)                 \
    Element::Element(Element const& other) : _impl(new Element##Implementation(*other._impl)) {}

#define PACER_DEFINE_SEQUENCE(Element)                                                      \
    PACER_DEFINE_CONSTRUCTED_ELEMENT(Element)                                               \
    size_t Element::size() const { return _impl->parts.size(); }                            \
    void Element::set(size_t index, DataElement const& element) {                           \
        _impl->parts.at(index).setValue(element);                                           \
    }                                                                                       \
    void Element::setElementPointer(size_t index, DataElement* element) {                   \
        _impl->parts.at(index).setPointer(element);                                         \
    }                                                                                       \
    DataElement const& Element::get(size_t index) const { return *_impl->parts.at(index); } \
    DataElement const& Element::operator[](size_t index) const { return get(index); }

// Fixed records

class HLAfixedRecordImplementation {
public:
    Sequence parts;
};

PACER_DEFINE_SEQUENCE(HLAfixedRecord)

HLAfixedRecord::HLAfixedRecord() : _impl(new HLAfixedRecordImplementation) {}

void HLAfixedRecord::encodeInto(Buffer& buffer) const {
    pacer::pad(buffer, getOctetBoundary());
    _impl->parts.encodeInto(buffer);
}

size_t HLAfixedRecord::decodeFrom(Buffer const& buffer, size_t index) {
    return _impl->parts.decodeFrom(buffer, aligned(index, getOctetBoundary()));
}

size_t HLAfixedRecord::getEncodedLength() const { return _impl->parts.endOffset(0); }

unsigned int HLAfixedRecord::getOctetBoundary() const {
    unsigned boundary = 1;
    for (Part const& field : _impl->parts) {
        boundary = std::max(boundary, field->getOctetBoundary());
    }
    return boundary;
}

bool HLAfixedRecord::isSameTypeAs(DataElement const& other) const {
    auto const* record = dynamic_cast<HLAfixedRecord const*>(&other);
    return record != nullptr &&
           std::equal(_impl->parts.begin(), _impl->parts.end(), record->_impl->parts.begin(),
                      record->_impl->parts.end(), [](Part const& ours, Part const& theirs) {
                          return ours.isSameTypeAs(theirs);
                      });
}

bool HLAfixedRecord::hasElementSameTypeAs(size_t index, DataElement const& element) const {
    return index < size() && get(index).isSameTypeAs(element);
}

void HLAfixedRecord::appendElement(DataElement const& element) {
    _impl->parts.append(Part(element));
}

void HLAfixedRecord::appendElementPointer(DataElement* element) {
    _impl->parts.append(Part(element));
}

// Fixed arrays

class HLAfixedArrayImplementation {
public:
    Part prototype;
    Sequence parts;
};

PACER_DEFINE_SEQUENCE(HLAfixedArray)

HLAfixedArray::HLAfixedArray(DataElement const& prototype, size_t length)
    : _impl(new HLAfixedArrayImplementation{Part(prototype), Sequence(length, prototype)}) {}

void HLAfixedArray::encodeInto(Buffer& buffer) const { _impl->parts.encodeInto(buffer); }

size_t HLAfixedArray::decodeFrom(Buffer const& buffer, size_t index) {
    return _impl->parts.decodeFrom(buffer, index);
}

size_t HLAfixedArray::getEncodedLength() const { return _impl->parts.endOffset(0); }

unsigned int HLAfixedArray::getOctetBoundary() const {
    return _impl->prototype->getOctetBoundary();
}

bool HLAfixedArray::isSameTypeAs(DataElement const& other) const {
    auto const* array = dynamic_cast<HLAfixedArray const*>(&other);
    return array != nullptr && size() == array->size() &&
           hasPrototypeSameTypeAs(*array->_impl->prototype);
}

bool HLAfixedArray::hasPrototypeSameTypeAs(DataElement const& element) const {
    return _impl->prototype->isSameTypeAs(element);
}

// Variable arrays

class HLAvariableArrayImplementation {
public:
    Part prototype;
    Sequence parts;
};

PACER_DEFINE_SEQUENCE(HLAvariableArray)

HLAvariableArray::HLAvariableArray(DataElement const& prototype)
    : _impl(new HLAvariableArrayImplementation{Part(prototype), Sequence()}) {}

void HLAvariableArray::encodeInto(Buffer& buffer) const {
    pacer::pad(buffer, getOctetBoundary());
    pacer::writeCount(buffer, _impl->parts.size());
    _impl->parts.encodeInto(buffer);
}

size_t HLAvariableArray::decodeFrom(Buffer const& buffer, size_t index) {
    index = aligned(index, getOctetBoundary());
    size_t const count = pacer::readCount(buffer, index, 1);
    // One element at a time, so that a wrong count allocates no more than the data can fill.
    _impl->parts.resize(0, *_impl->prototype);
    for (size_t i = 0; i < count; ++i) {
        _impl->parts.resize(i + 1, *_impl->prototype);
        index = _impl->parts.at(i).decodeAligned(buffer, index);
    }
    return index;
}

size_t HLAvariableArray::getEncodedLength() const { return _impl->parts.endOffset(countSize); }

unsigned int HLAvariableArray::getOctetBoundary() const {
    return std::max(countSize, _impl->prototype->getOctetBoundary());
}

bool HLAvariableArray::isSameTypeAs(DataElement const& other) const {
    auto const* array = dynamic_cast<HLAvariableArray const*>(&other);
    return array != nullptr && hasPrototypeSameTypeAs(*array->_impl->prototype);
}

bool HLAvariableArray::hasPrototypeSameTypeAs(DataElement const& element) const {
    return _impl->prototype->isSameTypeAs(element);
}

void HLAvariableArray::addElement(DataElement const& element) {
    checkType(*_impl->prototype, element);
    _impl->parts.append(Part(element));
}

void HLAvariableArray::addElementPointer(DataElement* element) {
    checkType(*_impl->prototype, notNull(element));
    _impl->parts.append(Part(element));
}

// Variant records

class HLAvariantRecordImplementation {
public:
    /// The variant that `key` selects, or null.
    Part* find(DataElement const& key) {
        pacer::Scratch scratch;
        key.encodeInto(scratch.buffer());
        auto const found = variants.find(scratch.buffer());
        return found == variants.end() ? nullptr : &found->second;
    }

    Part& at(DataElement const& key) {
        checkType(*discriminant, key);
        if (Part* variant = find(key)) {
            return *variant;
        }
        throw EncoderException(L"the discriminant selects no variant");
    }

    void add(DataElement const& key, Part variant) {
        checkType(*discriminant, key);
        Buffer encoded;
        key.encodeInto(encoded);
        if (!variants.emplace(std::move(encoded), std::move(variant)).second) {
            throw EncoderException(L"the discriminant already has a variant");
        }
        discriminant.setValue(key);
    }

    /// Every variant starts at the largest boundary of them all.
    unsigned variantBoundary() const {
        unsigned boundary = 1;
        for (auto const& [key, variant] : variants) {
            boundary = std::max(boundary, variant->getOctetBoundary());
        }
        return boundary;
    }

    Part discriminant;
    /// By the encoding of their discriminants, which cannot collide as a hash can.
    std::map<Buffer, Part> variants;
};

PACER_DEFINE_CONSTRUCTED_ELEMENT(HLAvariantRecord)

HLAvariantRecord::HLAvariantRecord(DataElement const& discriminantPrototype)
    : _impl(new HLAvariantRecordImplementation{Part(discriminantPrototype), {}}) {}

void HLAvariantRecord::encodeInto(Buffer& buffer) const {
    pacer::pad(buffer, getOctetBoundary());
    _impl->discriminant->encodeInto(buffer);
    if (Part const* variant = _impl->find(*_impl->discriminant)) {
        pacer::pad(buffer, _impl->variantBoundary());
        (*variant)->encodeInto(buffer);
    }
}

size_t HLAvariantRecord::decodeFrom(Buffer const& buffer, size_t index) {
    index = _impl->discriminant->decodeFrom(buffer, aligned(index, getOctetBoundary()));
    Part const* variant = _impl->find(*_impl->discriminant);
    return variant == nullptr
               ? index
               : (*variant)->decodeFrom(buffer, aligned(index, _impl->variantBoundary()));
}

size_t HLAvariantRecord::getEncodedLength() const {
    size_t const length = _impl->discriminant->getEncodedLength();
    Part const* variant = _impl->find(*_impl->discriminant);
    return variant == nullptr
               ? length
               : aligned(length, _impl->variantBoundary()) + (*variant)->getEncodedLength();
}

unsigned int HLAvariantRecord::getOctetBoundary() const {
    return std::max(_impl->discriminant->getOctetBoundary(), _impl->variantBoundary());
}

bool HLAvariantRecord::isSameTypeAs(DataElement const& other) const {
    auto const* record = dynamic_cast<HLAvariantRecord const*>(&other);
    return record != nullptr && _impl->discriminant.isSameTypeAs(record->_impl->discriminant) &&
           std::equal(
               _impl->variants.begin(), _impl->variants.end(), record->_impl->variants.begin(),
               record->_impl->variants.end(), [](auto const& ours, auto const& theirs) {
                   return ours.first == theirs.first && ours.second.isSameTypeAs(theirs.second);
               });
}

bool HLAvariantRecord::isSameTypeAs(DataElement const& discriminant,
                                    DataElement const& value) const {
    return _impl->at(discriminant)->isSameTypeAs(value);
}

bool HLAvariantRecord::hasMatchingDiscriminantTypeAs(DataElement const& discriminant) const {
    return _impl->discriminant->isSameTypeAs(discriminant);
}

void HLAvariantRecord::addVariant(DataElement const& discriminant, DataElement const& value) {
    _impl->add(discriminant, Part(value));
}

void HLAvariantRecord::addVariantPointer(DataElement const& discriminant, DataElement* value) {
    _impl->add(discriminant, Part(value));
}

void HLAvariantRecord::setDiscriminant(DataElement const& discriminant) {
    _impl->discriminant.setValue(discriminant);
}

void HLAvariantRecord::setVariant(DataElement const& discriminant, DataElement const& value) {
    _impl->at(discriminant).setValue(value);
    _impl->discriminant.setValue(discriminant);
}

void HLAvariantRecord::setVariantPointer(DataElement const& discriminant, DataElement* value) {
    _impl->at(discriminant).setPointer(value);
    _impl->discriminant.setValue(discriminant);
}

DataElement const& HLAvariantRecord::getDiscriminant() const { return *_impl->discriminant; }

DataElement const& HLAvariantRecord::getVariant() const { return *_impl->at(*_impl->discriminant); }

} // namespace rti1516e
