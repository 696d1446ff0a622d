#pragma once

#include <RTI/LogicalTime.h>
#include <RTI/LogicalTimeInterval.h>

#include <string>

#define PACER_TIME_FACTORY_FUNCTIONS(END)                                                         \
    virtual RTI_UNIQUE_PTR<LogicalTime> makeInitial() END;                                        \
    virtual RTI_UNIQUE_PTR<LogicalTime> makeFinal() END;                                          \
    virtual RTI_UNIQUE_PTR<LogicalTimeInterval> makeZero() END;                                   \
    virtual RTI_UNIQUE_PTR<LogicalTimeInterval> makeEpsilon() END;                                \
    virtual RTI_UNIQUE_PTR<LogicalTime> decodeLogicalTime(VariableLengthData const& encoded) END; \
    virtual RTI_UNIQUE_PTR<LogicalTime> decodeLogicalTime(void* buffer, size_t size) END;         \
    virtual RTI_UNIQUE_PTR<LogicalTimeInterval> decodeLogicalTimeInterval(                        \
        VariableLengthData const& encoded) END;                                                   \
    virtual RTI_UNIQUE_PTR<LogicalTimeInterval> decodeLogicalTimeInterval(void* buffer,           \
                                                                          size_t size) END;       \
    virtual std::wstring getName() const END;

namespace rti1516e {

/// Makes the times and intervals of one time type.
class RTI_EXPORT LogicalTimeFactory {
public:
    virtual ~LogicalTimeFactory() noexcept = 0;
    PACER_TIME_FACTORY_FUNCTIONS(= 0)
};

class RTI_EXPORT HLAlogicalTimeFactoryFactory {
public:
    /// The factory for HLAinteger64Time, or for HLAfloat64Time, which an empty name also selects.
    /// Any other name gives a null pointer.
    static RTI_UNIQUE_PTR<LogicalTimeFactory> makeLogicalTimeFactory(std::wstring const& timeType);
};

/// The one class of libfedtime1516e. It answers as HLAlogicalTimeFactoryFactory does.
class RTI_EXPORT_FEDTIME LogicalTimeFactoryFactory {
public:
    static RTI_UNIQUE_PTR<LogicalTimeFactory> makeLogicalTimeFactory(std::wstring const& timeType);
};

} // namespace rti1516e
