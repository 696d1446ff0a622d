// What is behind a VariableLengthData.
#pragma once

#include <RTI/VariableLengthData.h>

#include <cstddef>
#include <new>

namespace rti1516e {

/// One allocation: this header, then `capacity` bytes of storage, aligned for any type. The value
/// is in that storage, or borrowed, or adopted; the storage stays through all three.
class alignas(std::max_align_t) VariableLengthDataImplementation {
public:
    static VariableLengthDataImplementation* create(size_t capacity) {
        size_t total = 0;
        if (__builtin_add_overflow(sizeof(VariableLengthDataImplementation), capacity, &total)) {
            throw std::bad_alloc();
        }
        auto* block = new (::operator new(total)) VariableLengthDataImplementation;
        block->capacity = capacity;
        return block;
    }

    static void destroy(VariableLengthDataImplementation* block) {
        if (block != nullptr) {
            block->pointAt(nullptr, 0, nullptr);
            ::operator delete(block);
        }
    }

    void* storage() { return this + 1; }

    void pointAt(void* newBytes, size_t newSize, VariableLengthDataDeleteFunction newDeleter) {
        // Adopted bytes that are named again must stay alive, and stay ours to free.
        if (newBytes != bytes || newDeleter != nullptr) {
            if (deleter != nullptr && newBytes != bytes) {
                deleter(bytes);
            }
            deleter = newDeleter;
        }
        bytes = newBytes;
        size = newSize;
    }

    void* bytes = nullptr;
    size_t size = 0;
    size_t capacity = 0;
    VariableLengthDataDeleteFunction deleter = nullptr;
};

class VariableLengthDataFriend {
public:
    /// Makes `value` borrow. Changing the result's bytes and size then borrows others.
    static VariableLengthDataImplementation& borrower(VariableLengthData& value) {
        value.setDataPointer(nullptr, 0);
        return *value._impl;
    }
};

} // namespace rti1516e
