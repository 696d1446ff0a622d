// The execution control of the Space Reference FOM (SISO-STD-018), in the role that $1 names.
//
// "master" and "early" initialize and run. The master then starts "late", which asks for a freeze,
// for a run, and for the shutdown. Each prints the time at which it froze.
#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/encoding/BasicDataElements.h>
#include <RTI/time/HLAinteger64Interval.h>
#include <RTI/time/HLAinteger64Time.h>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace rti1516e;

namespace {

enum Mode : Integer16 { none, initializing, running, freeze, shutdown };

void require(bool holds, wchar_t const* what) {
    if (!holds) {
        throw FederateInternalError(what);
    }
}

class Federate : public NullFederateAmbassador {
public:
    explicit Federate(std::string const& role) : name(role.begin(), role.end()) {
        rti->connect(*this, HLA_EVOKED);
        self = rti->joinFederationExecution(name, name, L"spacefom");
        configuration = rti->getObjectClassHandle(L"ExecutionConfiguration");
        for (auto const& [attribute, element] :
             std::map<std::wstring, DataElement*>{{L"root_frame_name", &rootFrame},
                                                  {L"scenario_time_epoch", &epoch},
                                                  {L"current_execution_mode", &currentMode},
                                                  {L"next_execution_mode", &nextMode},
                                                  {L"next_mode_scenario_time", &nextModeTime},
                                                  {L"least_common_time_step", &step}}) {
            auto const handle = rti->getAttributeHandle(configuration, attribute);
            attributes.insert(handle);
            elements[handle] = element;
        }
        transition = rti->getInteractionClassHandle(L"ModeTransitionRequest");
        wantedMode = rti->getParameterHandle(transition, L"execution_mode");
        rti->enableAsynchronousDelivery();
    }

    void runMaster(char* program) {
        FederateHandleSet const early{self, awaitFederate(L"early")};
        for (auto const* label :
             {L"initialization_started", L"objects_discovered", L"root_frame_discovered"}) {
            rti->registerFederationSynchronizationPoint(label, {}, early);
        }
        meet(L"initialization_started");
        rti->publishObjectClassAttributes(configuration, attributes);
        rti->subscribeInteractionClass(transition);
        rti->reserveObjectInstanceName(L"ExCO");
        awaitAnswer();
        exco = rti->registerObjectInstance(configuration, L"ExCO");
        meet(L"objects_discovered");
        rootFrame = L"SolarSystemBarycentricInertial";
        epoch = 1e9;
        step = 10000;
        announce(initializing, initializing);
        meet(L"root_frame_discovered");
        enableTime();
        rti->registerFederationSynchronizationPoint(L"initialization_completed", {});
        command(running, L"mtr_run");

        advance(5);
        std::string role = "late";
        char* arguments[] = {program, role.data(), nullptr};
        pid_t late = 0;
        require(posix_spawn(&late, program, nullptr, nullptr, arguments, environ) == 0,
                L"no process");
        while (requested != freeze) {
            advance(1);
        }
        nextModeTime = epoch + static_cast<double>(now + 5 * step) / 1e6;
        announce(running, freeze);
        advanceToFreeze();
        command(freeze, L"mtr_freeze");
        until([&] { return requested == running; });
        command(running, L"mtr_run");
        while (requested != shutdown) {
            advance(1);
        }
        announce(running, shutdown);
        rti->registerFederationSynchronizationPoint(L"mtr_shutdown", {});
        int status = 1;
        leave();
        require(waitpid(late, &status, 0) == late && status == 0, L"the late joiner failed");
    }

    void runMember() {
        until([&] {
            return announced.count(L"initialization_started") +
                       announced.count(L"initialization_completed") !=
                   0;
        });
        bool const isLate = announced.count(L"initialization_started") == 0;
        require(isLate == (name == L"late"), L"it is wrong about having come late");
        if (isLate) {
            joinLate();
            advance(3);
            request(freeze);
        } else {
            joinEarly();
        }
        while (nextMode != freeze) {
            advance(1);
        }
        advanceToFreeze();
        meet(L"mtr_freeze");
        if (isLate) {
            // Long enough for the rig to fall behind its clock.
            rti->evokeMultipleCallbacks(0.3, 0.3);
            request(running);
        }
        meet(L"mtr_run");
        advance(3);
        if (isLate) {
            request(shutdown);
        }
        while (nextMode != shutdown) {
            advance(1);
        }
        until([&] { return announced.count(L"mtr_shutdown") != 0; });
        leave();
    }

    void announceSynchronizationPoint(std::wstring const& label,
                                      VariableLengthData const& /*tag*/) override {
        announced.insert(label);
    }
    void federationSynchronized(std::wstring const& label,
                                FederateHandleSet const& failed) override {
        require(failed.empty() && label != L"initialization_completed", L"a point ended wrongly");
        synchronized.insert(label);
    }
    void discoverObjectInstance(ObjectInstanceHandle object, ObjectClassHandle /*objectClass*/,
                                std::wstring const& instance) override {
        require(instance == L"ExCO", L"the configuration has the wrong name");
        exco = object;
    }
    void reflectAttributeValues(ObjectInstanceHandle /*object*/,
                                AttributeHandleValueMap const& values,
                                VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                TransportationType /*transportation*/,
                                SupplementalReflectInfo /*info*/) override {
        for (auto const& [handle, bytes] : values) {
            elements.at(handle)->decode(bytes);
        }
    }
    void provideAttributeValueUpdate(ObjectInstanceHandle /*object*/,
                                     AttributeHandleSet const& /*attributes*/,
                                     VariableLengthData const& /*tag*/) override {
        announce(currentMode, nextMode);
    }
    void receiveInteraction(InteractionClassHandle /*interaction*/,
                            ParameterHandleValueMap const& values,
                            VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                            TransportationType /*transportation*/,
                            SupplementalReceiveInfo /*info*/) override {
        requested.decode(values.at(wantedMode));
    }
    void objectInstanceNameReservationSucceeded(std::wstring const& /*name*/) override {
        isAnswered = true;
    }
    void timeRegulationEnabled(LogicalTime const& time) override { timeAdvanceGrant(time); }
    void timeConstrainedEnabled(LogicalTime const& time) override { timeAdvanceGrant(time); }
    void timeAdvanceGrant(LogicalTime const& time) override {
        now = HLAinteger64Time(time).getTime();
        isAnswered = true;
    }
    void connectionLost(std::wstring const& fault) override { throw FederateInternalError(fault); }

private:
    template <class Condition>
    void until(Condition isMet) {
        while (!isMet()) {
            rti->evokeCallback(1);
        }
    }

    void awaitAnswer() {
        isAnswered = false;
        until([&] { return isAnswered; });
    }

    FederateHandle awaitFederate(std::wstring const& required) {
        for (;;) {
            try {
                return rti->getFederateHandle(required);
            } catch (NameNotFound const&) {
                rti->evokeCallback(0.01);
            }
        }
    }

    void meet(std::wstring const& label) {
        until([&] { return announced.erase(label) != 0; });
        rti->synchronizationPointAchieved(label);
        until([&] { return synchronized.erase(label) != 0; });
    }

    void announce(Integer16 current, Integer16 next) {
        currentMode = current;
        nextMode = next;
        AttributeHandleValueMap values;
        for (auto const& [handle, element] : elements) {
            values[handle] = element->encode();
        }
        rti->updateAttributeValues(exco, values, {});
    }

    void command(Mode mode, std::wstring const& label) {
        announce(currentMode, mode);
        rti->registerFederationSynchronizationPoint(label, {});
        meet(label);
        currentMode = mode;
    }

    void request(Mode mode) {
        rti->sendInteraction(transition, {{wantedMode, HLAinteger16LE(mode).encode()}}, {});
    }

    void discoverConfiguration() {
        rti->subscribeObjectClassAttributes(configuration, attributes);
        rti->publishInteractionClass(transition);
        until([&] { return exco.isValid(); });
    }

    void joinEarly() {
        meet(L"initialization_started");
        discoverConfiguration();
        meet(L"objects_discovered");
        until([&] { return !rootFrame.get().empty() && step != 0; });
        meet(L"root_frame_discovered");
        enableTime();
        meet(L"mtr_run");
    }

    void joinLate() {
        discoverConfiguration();
        rti->requestAttributeValueUpdate(exco, attributes, {});
        until([&] { return currentMode == running && step != 0; });
        enableTime();
        HLAinteger64Time galt;
        require(rti->queryGALT(galt) && galt.getTime() >= 5 * step, L"the others have not run");
        advanceTo((galt.getTime() / step + 1) * step);
    }

    void enableTime() {
        rti->enableTimeConstrained();
        awaitAnswer();
        rti->enableTimeRegulation(HLAinteger64Interval(step.get()));
        awaitAnswer();
    }

    void advanceTo(Integer64 time) {
        rti->timeAdvanceRequest(HLAinteger64Time(time));
        awaitAnswer();
        require(now == time, L"it was granted another time");
    }

    void advance(int frames) {
        for (; frames > 0; --frames) {
            advanceTo(now + step);
        }
    }

    void advanceToFreeze() {
        Integer64 const time = std::llround((nextModeTime - epoch) * 1e6);
        while (now < time) {
            advance(1);
        }
        require(now == time, L"it has passed the time of the freeze");
        std::printf("%ls froze at %lld\n", name.c_str(), now);
    }

    void leave() {
        rti->resignFederationExecution(CANCEL_THEN_DELETE_THEN_DIVEST);
        rti->disconnect();
    }

    std::wstring const name;
    FederateHandle self;
    ObjectClassHandle configuration;
    ObjectInstanceHandle exco;
    AttributeHandleSet attributes;
    std::map<AttributeHandle, DataElement*> elements;
    InteractionClassHandle transition;
    ParameterHandle wantedMode;

    HLAunicodeString rootFrame;
    HLAfloat64LE epoch, nextModeTime;
    HLAinteger16LE currentMode, nextMode, requested;
    HLAinteger64BE step;

    std::set<std::wstring> announced, synchronized;
    Integer64 now = 0;
    bool isAnswered = false;
    std::unique_ptr<RTIambassador> const rti = RTIambassadorFactory().createRTIambassador();
};

} // namespace

int main(int /*argc*/, char** argv) try {
    alarm(100);
    std::string const role = argv[1];
    Federate federate(role);
    if (role == "master") {
        federate.runMaster(argv[0]);
    } else {
        federate.runMember();
    }
    return EXIT_SUCCESS;
} catch (Exception const& error) {
    std::fprintf(stderr, "%ls\n", error.what().c_str());
    return EXIT_FAILURE;
}
