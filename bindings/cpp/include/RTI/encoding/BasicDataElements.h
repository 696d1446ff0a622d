// Numbers, characters and strings.
#pragma once

#include <RTI/encoding/DataElement.h>

#include <string>

// clang-format off
#define PACER_BASIC_ELEMENTS(X)   \
    X(HLAoctet, Octet)            \
    X(HLAbyte, Octet)             \
    X(HLAoctetPairBE, OctetPair)  \
    X(HLAoctetPairLE, OctetPair)  \
    X(HLAboolean, bool)           \
    X(HLAinteger16BE, Integer16)  \
    X(HLAinteger16LE, Integer16)  \
    X(HLAinteger32BE, Integer32)  \
    X(HLAinteger32LE, Integer32)  \
    X(HLAinteger64BE, Integer64)  \
    X(HLAinteger64LE, Integer64)  \
    X(HLAfloat32BE, float)        \
    X(HLAfloat32LE, float)        \
    X(HLAfloat64BE, double)       \
    X(HLAfloat64LE, double)       \
    X(HLAASCIIchar, char)         \
    X(HLAASCIIstring, std::string) \
    X(HLAunicodeChar, wchar_t)    \
    X(HLAunicodeString, std::wstring)
// clang-format on

// An element made from a pointer uses the caller's variable, unless the pointer is null. Assignment
// changes the value and leaves that link as it is.
#define PACER_DECLARE_BASIC_ELEMENT(Element, Value)   \
    class Element##Implementation;                    \
    class RTI_EXPORT Element : public DataElement {   \
    public:                                           \
        Element();                                    \
        explicit Element(Value const& value);         \
        explicit Element(Value* variable);            \
        Element(Element const& other);                \
        Element& operator=(Element const& other);     \
        Element& operator=(Value value);              \
        ~Element() override;                          \
                                                      \
        PACER_ELEMENT_FUNCTIONS(override)             \
        Integer64 hash() const override;              \
                                                      \
        virtual void setDataPointer(Value* variable); \
        virtual void set(Value value);                \
        virtual Value get() const;                    \
        operator Value() const;                       \
                                                      \
    protected:                                        \
        Element##Implementation* _impl;               \
    };

namespace rti1516e {
PACER_BASIC_ELEMENTS(PACER_DECLARE_BASIC_ELEMENT)
} // namespace rti1516e

#undef PACER_DECLARE_BASIC_ELEMENT
