#include <RTI/LogicalTimeFactory.h>

namespace rti1516e {

std::unique_ptr<LogicalTimeFactory>
LogicalTimeFactoryFactory::makeLogicalTimeFactory(std::wstring const& timeType) {
    return HLAlogicalTimeFactoryFactory::makeLogicalTimeFactory(timeType);
}

} // namespace rti1516e
