#include "variable_length_data.h"

#include <RTI/Exception.h>

#include <cstring>
#include <string>

namespace rti1516e {

namespace {

using Block = VariableLengthDataImplementation;

void checkBytes(void const* bytes, size_t size) {
    if (bytes == nullptr && size != 0) {
        throw RTIinternalError(L"VariableLengthData got a null pointer to " +
                               std::to_wstring(size) + L" bytes");
    }
}

void deleteArray(void* bytes) { delete[] static_cast<char*>(bytes); }

void useInPlace(Block*& block, void* bytes, size_t size, VariableLengthDataDeleteFunction deleter) {
    checkBytes(bytes, size);
    if (block == nullptr) {
        block = Block::create(0);
    }
    block->pointAt(bytes, size, bytes != nullptr ? deleter : nullptr);
}

} // namespace

VariableLengthData::VariableLengthData() : _impl(nullptr) {}

VariableLengthData::VariableLengthData(void const* bytes, size_t size) : _impl(nullptr) {
    setData(bytes, size);
}

VariableLengthData::VariableLengthData(VariableLengthData const& other)
    : VariableLengthData(other.data(), other.size()) {}

VariableLengthData& VariableLengthData::operator=(VariableLengthData const& other) {
    setData(other.data(), other.size());
    return *this;
}

VariableLengthData::~VariableLengthData() { Block::destroy(_impl); }

void const* VariableLengthData::data() const { return _impl != nullptr ? _impl->bytes : nullptr; }

size_t VariableLengthData::size() const { return _impl != nullptr ? _impl->size : 0; }

void VariableLengthData::setData(void const* bytes, size_t size) {
    checkBytes(bytes, size);
    if (size == 0) {
        if (_impl != nullptr) {
            _impl->pointAt(nullptr, 0, nullptr);
        }
        return;
    }
    // The bytes may be part of the old value, so that goes last.
    Block* block = _impl != nullptr && _impl->capacity >= size ? _impl : Block::create(size);
    std::memmove(block->storage(), bytes, size);
    block->pointAt(block->storage(), size, nullptr);
    if (block != _impl) {
        Block::destroy(_impl);
        _impl = block;
    }
}

void VariableLengthData::setDataPointer(void* bytes, size_t size) {
    useInPlace(_impl, bytes, size, nullptr);
}

void VariableLengthData::takeDataPointer(void* bytes, size_t size,
                                         VariableLengthDataDeleteFunction deleter) {
    useInPlace(_impl, bytes, size, deleter != nullptr ? deleter : deleteArray);
}

} // namespace rti1516e
