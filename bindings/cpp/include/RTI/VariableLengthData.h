#pragma once

#include <RTI/SpecificConfig.h>

namespace rti1516e {

class VariableLengthDataImplementation;

using VariableLengthDataDeleteFunction = void (*)(void* data);

/// The bytes of an attribute, a parameter or a tag. A copy always has its own bytes. Storage is
/// kept from one value to the next, so an object that is reused stops allocating.
class RTI_EXPORT VariableLengthData {
public:
    VariableLengthData();
    VariableLengthData(void const* bytes, size_t size);
    VariableLengthData(VariableLengthData const& other);
    VariableLengthData& operator=(VariableLengthData const& other);
    ~VariableLengthData();

    /// Good until this object changes or ends.
    void const* data() const;
    size_t size() const;

    /// Copies the bytes.
    void setData(void const* bytes, size_t size);

    /// Borrows the bytes: keep them alive until this object changes or ends.
    void setDataPointer(void* bytes, size_t size);

    /// Adopts the bytes, and later frees them with `deleter`, or else as an array from `new
    /// char[]`.
    void takeDataPointer(void* bytes, size_t size,
                         VariableLengthDataDeleteFunction deleter = nullptr);

private:
    friend class VariableLengthDataFriend;

    VariableLengthDataImplementation* _impl;
};

} // namespace rti1516e
