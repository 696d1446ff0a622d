#include "federates.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

std::set<int> coverage::services;
std::set<std::string> coverage::callbacks;

void show(std::wostream& out, VariableLengthData const& bytes) {
    auto const* first = static_cast<char const*>(bytes.data());
    out << L'"' << std::wstring(first, first + bytes.size()) << L"\" ";
}

void show(std::wostream& out, FederateRestoreStatus const& status) {
    out << lineOf(status.preRestoreHandle, status.postRestoreHandle, status.status);
}

void show(std::wostream& out, FederationExecutionInformation const& federation) {
    out << lineOf(federation.federationExecutionName, federation.logicalTimeImplementationName);
}

void show(std::wostream& out, SupplementalReflectInfo const& info) {
    out << (info.hasProducingFederate ? lineOf(info.producingFederate) : L"")
        << (info.hasSentRegions ? lineOf(info.sentRegions) : L"");
}

void show(std::wostream& out, SupplementalReceiveInfo const& info) {
    out << (info.hasProducingFederate ? lineOf(info.producingFederate) : L"")
        << (info.hasSentRegions ? lineOf(info.sentRegions) : L"");
}

void show(std::wostream& out, SupplementalRemoveInfo const& info) {
    out << (info.hasProducingFederate ? lineOf(info.producingFederate) : L"");
}

VariableLengthData text(std::string const& characters) {
    return {characters.data(), characters.size()};
}

std::wstring modulePath(std::wstring const& name) {
    return std::filesystem::path(__FILE__).parent_path().wstring() + L'/' + name;
}

Federation::Federation(std::wstring const& timeType, std::vector<std::wstring> modules)
    : folder(std::filesystem::temp_directory_path() / "pacer-test-XXXXXX"),
      creator(RTIambassadorFactory().createRTIambassador()) {
    CHECK(mkdtemp(folder.data()) != nullptr);
    setenv("PACER_SHM_DIR", folder.c_str(), 1);
    setenv("PACER_SAVES", (folder + "/saves").c_str(), 1);
    modules.insert(modules.begin(), modulePath(L"model.xml"));
    creator->connect(nobody, HLA_EVOKED);
    creator->createFederationExecution(name, modules, timeType);
}

Federation::~Federation() {
    creator.reset();
    std::filesystem::remove_all(folder);
}

Federate::Federate() : rti(RTIambassadorFactory().createRTIambassador()) {}

Federate::Federate(Federation const& federation, std::wstring const& name, CallbackModel model)
    : Federate() {
    RTI(*this, connect(*this, model));
    self = RTI(*this, joinFederationExecution(name, name, federation.name));
    car = RTI(*this, getObjectClassHandle(L"Car"));
    speed = RTI(*this, getAttributeHandle(car, L"Speed"));
    fuel = RTI(*this, getAttributeHandle(car, L"Fuel"));
    honk = RTI(*this, getInteractionClassHandle(L"Honk"));
    volume = RTI(*this, getParameterHandle(honk, L"Volume"));
    road = RTI(*this, getDimensionHandle(L"Road"));
}

void Federate::declareAll() {
    RTI(*this, publishObjectClassAttributes(car, {speed, fuel}));
    RTI(*this, subscribeObjectClassAttributes(car, {speed, fuel}));
    RTI(*this, publishInteractionClass(honk));
    RTI(*this, subscribeInteractionClass(honk));
}

ObjectInstanceHandle Federate::registerFor(Federate& other) {
    auto const object = RTI(*this, registerObjectInstance(car));
    EXPECT(other, "discoverObjectInstance", object, car, RTI(*this, getObjectInstanceName(object)));
    return object;
}

void Federate::enableTime() {
    RTI(*this, enableTimeRegulation(Interval(1)));
    EXPECT(*this, "timeRegulationEnabled", Time(0));
    RTI(*this, enableTimeConstrained());
    EXPECT(*this, "timeConstrainedEnabled", Time(0));
}

bool Federate::takes(std::wstring const& line) {
    auto const deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    do {
        if (auto const found = std::find(lines.begin(), lines.end(), line); found != lines.end()) {
            lines.erase(found);
            return true;
        }
        RTI(*this, evokeCallback(0.1));
    } while (std::chrono::steady_clock::now() < deadline);
    std::printf("expected: %ls\n", line.c_str());
    for (auto const& other : lines) {
        std::printf("     got: %ls\n", other.c_str());
    }
    return false;
}

bool Federate::hasGot(std::wstring const& callback) {
    while (RTI(*this, evokeMultipleCallbacks(0, 1))) {
    }
    return std::any_of(lines.begin(), lines.end(),
                       [&](auto const& line) { return line.rfind(callback + L' ', 0) == 0; });
}

#define PACER_RECORD(callback, parameters)                    \
    void Recorder::callback parameters {                      \
        coverage::callbacks.insert(#callback #parameters);    \
        lines.push_back(lineOf(#callback, PACER_PARAMETERS)); \
    }
PACER_CALLBACKS(PACER_RECORD)
