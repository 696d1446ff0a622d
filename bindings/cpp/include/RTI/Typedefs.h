// The collections and small records that services and callbacks exchange.
#pragma once

#include <RTI/Enums.h>
#include <RTI/Handle.h>
#include <RTI/SpecificConfig.h>
#include <RTI/VariableLengthData.h>

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace rti1516e {

using AttributeHandleSet = std::set<AttributeHandle>;
using DimensionHandleSet = std::set<DimensionHandle>;
using FederateHandleSet = std::set<FederateHandle>;
using ParameterHandleSet = std::set<ParameterHandle>;
using RegionHandleSet = std::set<RegionHandle>;

using AttributeHandleValueMap = std::map<AttributeHandle, VariableLengthData>;
using ParameterHandleValueMap = std::map<ParameterHandle, VariableLengthData>;

using AttributeHandleSetRegionHandleSetPair = std::pair<AttributeHandleSet, RegionHandleSet>;
using AttributeHandleSetRegionHandleSetPairVector =
    std::vector<AttributeHandleSetRegionHandleSetPair>;

using FederateHandleSaveStatusPair = std::pair<FederateHandle, SaveStatus>;
using FederateHandleSaveStatusPairVector = std::vector<FederateHandleSaveStatusPair>;

/// How far one federate is through a restore, which may change its handle.
class RTI_EXPORT FederateRestoreStatus {
public:
    FederateRestoreStatus(FederateHandle const& before, FederateHandle const& after,
                          RestoreStatus progress);

    FederateHandle preRestoreHandle;
    FederateHandle postRestoreHandle;
    RestoreStatus status;
};
using FederateRestoreStatusVector = std::vector<FederateRestoreStatus>;

class RTI_EXPORT FederationExecutionInformation {
public:
    FederationExecutionInformation(std::wstring const& federation, std::wstring const& timeType);

    std::wstring federationExecutionName;
    std::wstring logicalTimeImplementationName;
};
using FederationExecutionInformationVector = std::vector<FederationExecutionInformation>;

// Who sent a message and with which regions. A field means something only if its flag is set.
#define PACER_DECLARE_SUPPLEMENTAL_INFO(Info)                                 \
    class RTI_EXPORT Info {                                                   \
    public:                                                                   \
        Info();                                                               \
        Info(FederateHandle const& producer);                                 \
        Info(RegionHandleSet const& regions);                                 \
        Info(FederateHandle const& producer, RegionHandleSet const& regions); \
                                                                              \
        bool hasProducingFederate;                                            \
        bool hasSentRegions;                                                  \
        FederateHandle producingFederate;                                     \
        RegionHandleSet sentRegions;                                          \
    };
PACER_DECLARE_SUPPLEMENTAL_INFO(SupplementalReflectInfo)
PACER_DECLARE_SUPPLEMENTAL_INFO(SupplementalReceiveInfo)
#undef PACER_DECLARE_SUPPLEMENTAL_INFO

class RTI_EXPORT SupplementalRemoveInfo {
public:
    SupplementalRemoveInfo();
    SupplementalRemoveInfo(FederateHandle const& producer);

    bool hasProducingFederate;
    FederateHandle producingFederate;
};

} // namespace rti1516e
