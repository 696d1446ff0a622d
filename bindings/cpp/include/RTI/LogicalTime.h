#pragma once

#include <RTI/Exception.h>
#include <RTI/SpecificConfig.h>
#include <RTI/VariableLengthData.h>

#include <iosfwd>
#include <string>

// What times and intervals share, each function ending in END. An operand of another time type
// throws InvalidLogicalTime or InvalidLogicalTimeInterval, and a result that the type cannot hold
// throws IllegalTimeArithmetic.
#define PACER_TIME_OPERATORS(Base, END)                                \
    virtual Base& operator=(Base const& other) END;                    \
    virtual Base& operator+=(LogicalTimeInterval const& interval) END; \
    virtual Base& operator-=(LogicalTimeInterval const& interval) END; \
    virtual bool operator>(Base const& other) const END;               \
    virtual bool operator<(Base const& other) const END;               \
    virtual bool operator==(Base const& other) const END;              \
    virtual bool operator>=(Base const& other) const END;              \
    virtual bool operator<=(Base const& other) const END;

// A short buffer throws CouldNotEncode, and bytes that are no time throw CouldNotDecode.
#define PACER_TIME_CONVERSIONS(END)                                 \
    virtual VariableLengthData encode() const END;                  \
    virtual size_t encode(void* buffer, size_t capacity) const END; \
    virtual size_t encodedLength() const END;                       \
    virtual void decode(VariableLengthData const& encoded) END;     \
    virtual void decode(void* buffer, size_t size) END;             \
    virtual std::wstring toString() const END;                      \
    virtual std::wstring implementationName() const END;

#define PACER_TIME_FUNCTIONS(END)          \
    virtual void setInitial() END;         \
    virtual bool isInitial() const END;    \
    virtual void setFinal() END;           \
    virtual bool isFinal() const END;      \
    PACER_TIME_OPERATORS(LogicalTime, END) \
    PACER_TIME_CONVERSIONS(END)

namespace rti1516e {

class LogicalTimeInterval;

/// A point on the federation's time axis. The two time types are in RTI/time/.
class RTI_EXPORT LogicalTime {
public:
    virtual ~LogicalTime() noexcept = 0;
    PACER_TIME_FUNCTIONS(= 0)
};

RTI_EXPORT std::wostream& operator<<(std::wostream& stream, LogicalTime const& time);

} // namespace rti1516e
