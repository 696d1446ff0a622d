// Counts frames, and fails if anybody else's count differs. It uses the standard's API alone.
#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/encoding/BasicDataElements.h>
#include <RTI/time/HLAinteger64Interval.h>
#include <RTI/time/HLAinteger64Time.h>

#include <cstdlib>
#include <cstring>
#include <iostream>

using namespace rti1516e;

namespace {

struct Listener : NullFederateAmbassador {
    void reflectAttributeValues(ObjectInstanceHandle /*object*/,
                                AttributeHandleValueMap const& values,
                                VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                TransportationType /*transportation*/, LogicalTime const& /*time*/,
                                OrderType /*receivedOrder*/, MessageRetractionHandle /*retraction*/,
                                SupplementalReflectInfo /*info*/) override {
        count.decode(values.begin()->second);
        if (!isRestored && count.get() != frame) {
            throw FederateInternalError(L"a count differs from the frame's number");
        }
    }
    void objectInstanceNameReservationSucceeded(std::wstring const& /*name*/) override {
        isAnswered = true;
    }
    void timeRegulationEnabled(LogicalTime const& /*time*/) override { isAnswered = true; }
    void timeConstrainedEnabled(LogicalTime const& /*time*/) override { isAnswered = true; }
    void timeAdvanceGrant(LogicalTime const& time) override {
        grantedTime = time;
        isAnswered = true;
        isRestored = false;
    }
    void connectionLost(std::wstring const& /*fault*/) override { isAnswered = true; }

    // The count follows from the time, so a save needs no state.
    void initiateFederateSave(std::wstring const& /*label*/) override {
        rti->federateSaveBegun();
        rti->federateSaveComplete();
    }
    void initiateFederateSave(std::wstring const& label, LogicalTime const& /*time*/) override {
        initiateFederateSave(label);
    }
    void initiateFederateRestore(std::wstring const& /*label*/, std::wstring const& /*name*/,
                                 FederateHandle /*handle*/) override {
        rti->federateRestoreComplete();
    }
    void federationRestored() override { isRestored = true; }

    void await() {
        for (isAnswered = false; !isAnswered;) {
            rti->evokeCallback(1);
        }
    }

    RTIambassador* rti = nullptr;
    HLAinteger64Time grantedTime;
    /// From a restore until the next grant, `frame` is outdated.
    bool isRestored = false;
    HLAinteger64BE count;
    Integer64 frame = 0;
    bool isAnswered = false;
};

std::wstring variable(char const* name) {
    char const* text = std::getenv(name);
    return text == nullptr ? L"" : std::wstring(text, text + std::strlen(text));
}

[[noreturn]] void run(Integer64 step) {
    Listener listener;
    auto const rti = RTIambassadorFactory().createRTIambassador();
    listener.rti = rti.get();
    auto const name = variable("PACER_FEDERATE");
    rti->connect(listener, HLA_EVOKED);
    rti->joinFederationExecution(name, name, variable("PACER_FEDERATION"));

    auto const counter = rti->getObjectClassHandle(L"Counter");
    auto const count = rti->getAttributeHandle(counter, L"Count");
    rti->publishObjectClassAttributes(counter, {count});
    rti->subscribeObjectClassAttributes(counter, {count});
    rti->reserveObjectInstanceName(name);
    listener.await();
    auto const object = rti->registerObjectInstance(counter, name);
    rti->enableTimeRegulation(HLAinteger64Interval(step));
    listener.await();
    rti->enableTimeConstrained();
    listener.await();

    for (AttributeHandleValueMap values;;) {
        rti->timeAdvanceRequest(HLAinteger64Time(listener.frame * step));
        listener.await();
        listener.frame = listener.grantedTime.getTime() / step + 1;
        listener.count.set(listener.frame);
        listener.count.encode(values[count]);
        rti->updateAttributeValues(object, values, {}, HLAinteger64Time(listener.frame * step));
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::wcerr << L"usage: counter_cpp STEP, in units of logical time\n";
        return 2;
    }
    try {
        run(std::atoll(argv[1]));
    } catch (NotConnected const&) {
        // That is how the standard's API says that the run is over.
        return EXIT_SUCCESS;
    } catch (Exception const& error) {
        std::wcerr << error << L'\n';
        return EXIT_FAILURE;
    }
}
