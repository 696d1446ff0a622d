// The plain records of the API, and the bases of the two ambassadors.
#include <RTI/RTI1516.h>

namespace rti1516e {

std::wstring rtiName() { return L"Pacer"; }
std::wstring rtiVersion() { return L"" PACER_VERSION; }

FederateAmbassador::FederateAmbassador() = default;
FederateAmbassador::~FederateAmbassador() noexcept = default;

RTIambassador::RTIambassador() noexcept = default;
RTIambassador::~RTIambassador() = default;

RangeBounds::RangeBounds() : RangeBounds(0, 0) {}
RangeBounds::RangeBounds(unsigned long lower, unsigned long upper)
    : _lowerBound(lower), _upperBound(upper) {}
RangeBounds::RangeBounds(RangeBounds const&) = default;
RangeBounds& RangeBounds::operator=(RangeBounds const&) = default;
RangeBounds::~RangeBounds() noexcept = default;
unsigned long RangeBounds::getLowerBound() const { return _lowerBound; }
unsigned long RangeBounds::getUpperBound() const { return _upperBound; }
void RangeBounds::setLowerBound(unsigned long lower) { _lowerBound = lower; }
void RangeBounds::setUpperBound(unsigned long upper) { _upperBound = upper; }

FederateRestoreStatus::FederateRestoreStatus(FederateHandle const& before,
                                             FederateHandle const& after, RestoreStatus progress)
    : preRestoreHandle(before), postRestoreHandle(after), status(progress) {}

FederationExecutionInformation::FederationExecutionInformation(std::wstring const& federation,
                                                               std::wstring const& timeType)
    : federationExecutionName(federation), logicalTimeImplementationName(timeType) {}

#define PACER_DEFINE_SUPPLEMENTAL_INFO(Info)                                                \
    Info::Info() : hasProducingFederate(false), hasSentRegions(false) {}                    \
    Info::Info(FederateHandle const& producer)                                              \
        : hasProducingFederate(true), hasSentRegions(false), producingFederate(producer) {} \
    Info::Info(RegionHandleSet const& regions)                                              \
        : hasProducingFederate(false), hasSentRegions(true), sentRegions(regions) {}        \
    Info::Info(FederateHandle const& producer, RegionHandleSet const& regions)              \
        : hasProducingFederate(true), hasSentRegions(true), producingFederate(producer),    \
          sentRegions(regions) {}

PACER_DEFINE_SUPPLEMENTAL_INFO(SupplementalReflectInfo)
PACER_DEFINE_SUPPLEMENTAL_INFO(SupplementalReceiveInfo)

SupplementalRemoveInfo::SupplementalRemoveInfo() : hasProducingFederate(false) {}
SupplementalRemoveInfo::SupplementalRemoveInfo(FederateHandle const& producer)
    : hasProducingFederate(true), producingFederate(producer) {}

} // namespace rti1516e
