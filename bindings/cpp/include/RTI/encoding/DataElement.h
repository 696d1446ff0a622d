#pragma once

#include <RTI/SpecificConfig.h>
#include <RTI/VariableLengthData.h>
#include <RTI/encoding/EncodingConfig.h>
#include <RTI/encoding/EncodingExceptions.h>

#include <vector>

// What every element implements, each function ending in END.
// - A clone holds its own values, even where the original uses the caller's memory.
// - encodeInto pads the buffer to the element's octet boundary, then appends the element.
// - decodeFrom skips that padding, and returns the index that follows the element.
// - decode ignores bytes after the element, because some RTIs pad the end.
#define PACER_ELEMENT_FUNCTIONS(END)                                               \
    virtual RTI_UNIQUE_PTR<DataElement> clone() const END;                         \
    virtual VariableLengthData encode() const END;                                 \
    virtual void encode(VariableLengthData& encoded) const END;                    \
    virtual void encodeInto(std::vector<Octet>& buffer) const END;                 \
    virtual void decode(VariableLengthData const& encoded) END;                    \
    virtual size_t decodeFrom(std::vector<Octet> const& buffer, size_t index) END; \
    virtual size_t getEncodedLength() const END;                                   \
    virtual unsigned int getOctetBoundary() const END;

namespace rti1516e {

/// A value that knows its encoding under IEEE 1516.2.
///
/// A function whose name ends in Pointer makes the element read and write the caller's object in
/// place. That object must live for as long as the element uses it.
class RTI_EXPORT DataElement {
public:
    virtual ~DataElement() = 0;
    PACER_ELEMENT_FUNCTIONS(= 0)

    virtual bool isSameTypeAs(DataElement const& other) const;

    /// Equal for elements with equal encodings.
    virtual Integer64 hash() const;
};

} // namespace rti1516e
