#pragma once

#include <RTI/encoding/DataElement.h>

namespace rti1516e {

class HLAfixedArrayImplementation;

/// A set number of elements of one type. Each starts as a clone of the prototype.
class RTI_EXPORT HLAfixedArray : public DataElement {
public:
    explicit HLAfixedArray(DataElement const& prototype, size_t length);
    HLAfixedArray(HLAfixedArray const& other);
    HLAfixedArray& operator=(HLAfixedArray const&) = delete;
    ~HLAfixedArray() override;

    PACER_ELEMENT_FUNCTIONS(override)
    bool isSameTypeAs(DataElement const& other) const override;

    virtual bool hasPrototypeSameTypeAs(DataElement const& element) const;
    virtual size_t size() const;

    /// Copies the value into the element that is there, which must have the same type.
    virtual void set(size_t index, DataElement const& element);
    virtual void setElementPointer(size_t index, DataElement* element);
    virtual DataElement const& get(size_t index) const;
    DataElement const& operator[](size_t index) const;

protected:
    HLAfixedArrayImplementation* _impl;
};

} // namespace rti1516e
