// A servo whose angle follows the last command, on the C++ API of IEEE 1516.1-2010.
#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/encoding/BasicDataElements.h>
#include <RTI/time/HLAinteger64Interval.h>
#include <RTI/time/HLAinteger64Time.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

using namespace rti1516e;

/// The step of rig.toml. A unit of its logical time is a microsecond.
constexpr Integer64 step = 10000;

class Plant : public NullFederateAmbassador {
public:
    /// Runs until the federation ends, which throws NotConnected.
    void run(std::wstring const& federation) {
        auto const ambassador = RTIambassadorFactory().createRTIambassador();
        rti = ambassador.get();
        rti->connect(*this, HLA_EVOKED);
        rti->joinFederationExecution(L"plant", federation);
        auto const servoClass = rti->getObjectClassHandle(L"Servo");
        auto const angle = rti->getAttributeHandle(servoClass, L"Angle");
        rti->publishObjectClassAttributes(servoClass, {angle});
        rti->subscribeObjectClassAttributes(servoClass,
                                            {rti->getAttributeHandle(servoClass, L"Command")});
        auto const servo = rti->registerObjectInstance(servoClass);

        rti->enableTimeRegulation(HLAinteger64Interval(step));
        awaitTime();
        rti->enableTimeConstrained();
        awaitTime();
        AttributeHandleValueMap values;
        // A federate that joins late starts at the next frame.
        for (Integer64 time = (now.getTime() + step - 1) / step * step;;) {
            rti->timeAdvanceRequest(HLAinteger64Time(time));
            awaitTime();
            // After a restore, the grant is the one that the saved federate had asked for.
            time = now.getTime() + step;
            position.set(position + (target - position) * step / 1e6);
            position.encode(values[angle]);
            rti->updateAttributeValues(servo, values, {}, HLAinteger64Time(time));
        }
    }

    HLAfloat64BE position{0.0};

private:
    void awaitTime() {
        for (isWaiting = true; isWaiting;) {
            rti->evokeCallback(1);
            if (isLost) {
                throw NotConnected(L"the federation is over");
            }
        }
    }

    void timeAdvanceGrant(LogicalTime const& time) override {
        now = time;
        isWaiting = false;
    }
    void timeRegulationEnabled(LogicalTime const& time) override { timeAdvanceGrant(time); }
    void timeConstrainedEnabled(LogicalTime const& time) override { timeAdvanceGrant(time); }
    void connectionLost(std::wstring const& /*fault*/) override { isLost = true; }

    // The saved states are kept in memory, so only this run can restore them.
    void initiateFederateSave(std::wstring const& label) override {
        rti->federateSaveBegun();
        savedStates[label] = State{position.get(), target.get()};
        rti->federateSaveComplete();
    }
    void initiateFederateSave(std::wstring const& label, LogicalTime const& /*time*/) override {
        initiateFederateSave(label);
    }
    void initiateFederateRestore(std::wstring const& label, std::wstring const& /*name*/,
                                 FederateHandle /*handle*/) override {
        restoredLabel = label;
        if (savedStates.count(label) == 0) {
            rti->federateRestoreNotComplete();
        } else {
            rti->federateRestoreComplete();
        }
    }
    void federationRestored() override {
        position.set(savedStates[restoredLabel].position);
        target.set(savedStates[restoredLabel].target);
    }

    // Command is all that this federate subscribes to. It may come with a stamp or without.
    void reflectAttributeValues(ObjectInstanceHandle /*object*/,
                                AttributeHandleValueMap const& values,
                                VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                TransportationType /*transportation*/,
                                SupplementalReflectInfo /*info*/) override {
        target.decode(values.begin()->second);
    }
    void reflectAttributeValues(ObjectInstanceHandle object, AttributeHandleValueMap const& values,
                                VariableLengthData const& tag, OrderType sentOrder,
                                TransportationType transportation, LogicalTime const& /*time*/,
                                OrderType /*receivedOrder*/,
                                SupplementalReflectInfo info) override {
        reflectAttributeValues(object, values, tag, sentOrder, transportation, info);
    }
    void reflectAttributeValues(ObjectInstanceHandle object, AttributeHandleValueMap const& values,
                                VariableLengthData const& tag, OrderType sentOrder,
                                TransportationType transportation, LogicalTime const& /*time*/,
                                OrderType /*receivedOrder*/, MessageRetractionHandle /*retraction*/,
                                SupplementalReflectInfo info) override {
        reflectAttributeValues(object, values, tag, sentOrder, transportation, info);
    }

    struct State {
        double position;
        double target;
    };

    RTIambassador* rti = nullptr;
    std::map<std::wstring, State> savedStates;
    std::wstring restoredLabel;
    HLAfloat64BE target{1.0};
    HLAinteger64Time now;
    bool isWaiting = false;
    bool isLost = false;
};

int main() {
    char const* federation = std::getenv("PACER_FEDERATION");
    if (federation == nullptr) {
        std::fputs("start this federate with `pacer run`\n", stderr);
        return EXIT_FAILURE;
    }
    Plant plant;
    try {
        plant.run(std::wstring(federation, federation + std::strlen(federation)));
    } catch (NotConnected const&) {
        std::printf("the servo has reached %.3f\n", plant.position.get());
        return EXIT_SUCCESS;
    } catch (Exception const& error) {
        std::fprintf(stderr, "%ls\n", error.what().c_str());
    }
    return EXIT_FAILURE;
}
