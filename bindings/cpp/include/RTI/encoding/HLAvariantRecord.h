#pragma once

#include <RTI/encoding/DataElement.h>

namespace rti1516e {

class HLAvariantRecordImplementation;

/// A discriminant, then the variant that it selects, if any. Adding or setting a variant selects
/// it.
class RTI_EXPORT HLAvariantRecord : public DataElement {
public:
    explicit HLAvariantRecord(DataElement const& discriminantPrototype);
    HLAvariantRecord(HLAvariantRecord const& other);
    HLAvariantRecord& operator=(HLAvariantRecord const&) = delete;
    ~HLAvariantRecord() override;

    PACER_ELEMENT_FUNCTIONS(override)
    bool isSameTypeAs(DataElement const& other) const override;

    /// Whether the variant for `discriminant` has the type of `value`.
    virtual bool isSameTypeAs(DataElement const& discriminant, DataElement const& value) const;
    virtual bool hasMatchingDiscriminantTypeAs(DataElement const& discriminant) const;

    /// Each discriminant may be added once.
    virtual void addVariant(DataElement const& discriminant, DataElement const& value);
    virtual void addVariantPointer(DataElement const& discriminant, DataElement* value);

    virtual void setDiscriminant(DataElement const& discriminant);
    virtual void setVariant(DataElement const& discriminant, DataElement const& value);
    virtual void setVariantPointer(DataElement const& discriminant, DataElement* value);

    virtual DataElement const& getDiscriminant() const;
    /// Throws if the discriminant selects no variant.
    virtual DataElement const& getVariant() const;

protected:
    HLAvariantRecordImplementation* _impl;
};

} // namespace rti1516e
