#pragma once

#include <RTI/encoding/DataElement.h>

namespace rti1516e {

class HLAfixedRecordImplementation;

/// Fields of any types, in the order in which they were appended.
class RTI_EXPORT HLAfixedRecord : public DataElement {
public:
    HLAfixedRecord();
    HLAfixedRecord(HLAfixedRecord const& other);
    HLAfixedRecord& operator=(HLAfixedRecord const&) = delete;
    ~HLAfixedRecord() override;

    PACER_ELEMENT_FUNCTIONS(override)
    bool isSameTypeAs(DataElement const& other) const override;

    virtual bool hasElementSameTypeAs(size_t index, DataElement const& element) const;
    virtual size_t size() const;
    virtual void appendElement(DataElement const& element);
    virtual void appendElementPointer(DataElement* element);

    /// Copies the value into the element that is there, which must have the same type.
    virtual void set(size_t index, DataElement const& element);
    virtual void setElementPointer(size_t index, DataElement* element);
    virtual DataElement const& get(size_t index) const;
    DataElement const& operator[](size_t index) const;

protected:
    HLAfixedRecordImplementation* _impl;
};

} // namespace rti1516e
