// A federate's habits, in whichever C++ standard this is compiled as.
#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/encoding/BasicDataElements.h>
#include <RTI/encoding/HLAfixedArray.h>
#include <RTI/encoding/HLAfixedRecord.h>
#include <RTI/encoding/HLAopaqueData.h>
#include <RTI/encoding/HLAvariableArray.h>
#include <RTI/encoding/HLAvariantRecord.h>
#include <RTI/time/HLAfloat64TimeFactory.h>
#include <RTI/time/HLAinteger64Time.h>
#include <RTI/time/HLAinteger64TimeFactory.h>

using namespace rti1516e;

namespace {

class Federate : public NullFederateAmbassador {
public:
    void timeAdvanceGrant(LogicalTime const& time) throw() override { granted = time; }
    void federationSaved() noexcept override {}
    void federationRestored() override {}
    void federationRestoreBegun() RTI_THROW((FederateInternalError)) override {}
#if __cplusplus < 201703L
#pragma GCC diagnostic ignored "-Wdeprecated"
    void connectionLost(std::wstring const& /*fault*/) throw(FederateInternalError) override {}
#endif

    HLAinteger64Time granted;
};

} // namespace

int main() {
    std::unique_ptr<LogicalTimeFactory> const factory =
        LogicalTimeFactoryFactory::makeLogicalTimeFactory(HLAinteger64TimeName);
#if __cplusplus < 201703L
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    std::auto_ptr<LogicalTime> const time = factory->makeInitial();
#else
    std::unique_ptr<LogicalTime> const time = factory->makeInitial();
#endif
    *time += HLAinteger64Interval(7);

    Federate federate;
    FederateAmbassador& callbacks = federate;
    callbacks.timeAdvanceGrant(*time);
    callbacks.requestRetraction(MessageRetractionHandle());
    return HLAinteger64BE(federate.granted.getTime()).get() == 7 ? 0 : 1;
}
