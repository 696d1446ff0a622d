#pragma once

#include <RTI/Exception.h>
#include <RTI/SpecificConfig.h>
#include <RTI/VariableLengthData.h>

#include <iosfwd>
#include <string>

// clang-format off
#define PACER_HANDLES(X)       \
    X(FederateHandle)          \
    X(ObjectClassHandle)       \
    X(InteractionClassHandle)  \
    X(ObjectInstanceHandle)    \
    X(AttributeHandle)         \
    X(ParameterHandle)         \
    X(DimensionHandle)         \
    X(MessageRetractionHandle) \
    X(RegionHandle)
// clang-format on

// A handle is a small value that never allocates. One made by default is invalid. Its encoding is
// an HLAhandle, which any member of the federation turns back with RTIambassador::decode...Handle.
// Encoding into a buffer that is too short throws CouldNotEncode.
#define PACER_DECLARE_HANDLE(Handle)                             \
    class Handle##Implementation;                                \
    class RTI_EXPORT Handle {                                    \
    public:                                                      \
        Handle();                                                \
        Handle(Handle const& other);                             \
        Handle& operator=(Handle const& other);                  \
        ~Handle() noexcept;                                      \
                                                                 \
        bool isValid() const;                                    \
        bool operator==(Handle const& other) const;              \
        bool operator!=(Handle const& other) const;              \
        bool operator<(Handle const& other) const;               \
        long hash() const;                                       \
                                                                 \
        VariableLengthData encode() const;                       \
        void encode(VariableLengthData& encoded) const;          \
        size_t encode(void* buffer, size_t capacity) const;      \
        size_t encodedLength() const;                            \
        std::wstring toString() const;                           \
                                                                 \
    protected:                                                   \
        friend class Handle##Friend;                             \
        explicit Handle(Handle##Implementation* implementation); \
        explicit Handle(VariableLengthData const& encoded);      \
        Handle##Implementation const* getImplementation() const; \
        Handle##Implementation* getImplementation();             \
                                                                 \
        Handle##Implementation* _impl;                           \
    };                                                           \
    RTI_EXPORT std::wostream& operator<<(std::wostream& stream, Handle const& handle);

namespace rti1516e {
PACER_HANDLES(PACER_DECLARE_HANDLE)
} // namespace rti1516e

#undef PACER_DECLARE_HANDLE
