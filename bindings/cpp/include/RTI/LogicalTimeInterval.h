#pragma once

#include <RTI/LogicalTime.h>

// Epsilon is the smallest interval above zero.
#define PACER_INTERVAL_FUNCTIONS(END)                                                       \
    virtual void setZero() END;                                                             \
    virtual bool isZero() const END;                                                        \
    virtual void setEpsilon() END;                                                          \
    virtual bool isEpsilon() const END;                                                     \
    PACER_TIME_OPERATORS(LogicalTimeInterval, END)                                          \
    virtual void setToDifference(LogicalTime const& later, LogicalTime const& earlier) END; \
    PACER_TIME_CONVERSIONS(END)

namespace rti1516e {

/// A distance between two logical times, such as a lookahead.
class RTI_EXPORT LogicalTimeInterval {
public:
    virtual ~LogicalTimeInterval() noexcept = 0;
    PACER_INTERVAL_FUNCTIONS(= 0)
};

RTI_EXPORT std::wostream& operator<<(std::wostream& stream, LogicalTimeInterval const& interval);

} // namespace rti1516e
