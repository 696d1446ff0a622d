#pragma once

#include <RTI/encoding/DataElement.h>

namespace rti1516e {

class HLAvariableArrayImplementation;

/// A count, then that many elements of one type. Decoding sets the size, filling the elements that
/// are there before it clones the prototype for more.
class RTI_EXPORT HLAvariableArray : public DataElement {
public:
    explicit HLAvariableArray(DataElement const& prototype);
    HLAvariableArray(HLAvariableArray const& other);
    HLAvariableArray& operator=(HLAvariableArray const&) = delete;
    ~HLAvariableArray() override;

    PACER_ELEMENT_FUNCTIONS(override)
    bool isSameTypeAs(DataElement const& other) const override;

    virtual size_t size() const;
    virtual bool hasPrototypeSameTypeAs(DataElement const& element) const;
    virtual void addElement(DataElement const& element);
    virtual void addElementPointer(DataElement* element);

    /// Copies the value into the element that is there, which must have the same type.
    virtual void set(size_t index, DataElement const& element);
    virtual void setElementPointer(size_t index, DataElement* element);
    virtual DataElement const& get(size_t index) const;
    DataElement const& operator[](size_t index) const;

protected:
    HLAvariableArrayImplementation* _impl;
};

} // namespace rti1516e
