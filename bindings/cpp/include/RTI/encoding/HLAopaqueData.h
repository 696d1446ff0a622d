#pragma once

#include <RTI/encoding/DataElement.h>

namespace rti1516e {

class HLAopaqueDataImplementation;

/// A count, then that many bytes.
class RTI_EXPORT HLAopaqueData : public DataElement {
public:
    HLAopaqueData();
    HLAopaqueData(Octet const* bytes, size_t size);
    /// As setDataPointer.
    HLAopaqueData(Octet** buffer, size_t capacity, size_t size);
    HLAopaqueData(HLAopaqueData const& other);
    HLAopaqueData& operator=(HLAopaqueData const&) = delete;
    ~HLAopaqueData() override;

    PACER_ELEMENT_FUNCTIONS(override)

    virtual size_t bufferLength() const;
    virtual size_t dataLength() const;

    /// Uses the memory at `*buffer`, whose first `size` bytes are the value. Setting or decoding
    /// more than `capacity` bytes then throws.
    virtual void setDataPointer(Octet** buffer, size_t capacity, size_t size);
    virtual void set(Octet const* bytes, size_t size);
    virtual Octet const* get() const;
    operator Octet const*() const;

protected:
    HLAopaqueDataImplementation* _impl;
};

} // namespace rti1516e
