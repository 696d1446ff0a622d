// Federates that write down their callbacks as text, and a record of which services and callbacks
// the tests have reached.
#pragma once

#include "../check.h"

#include <RTI/NullFederateAmbassador.h>
#include <RTI/RTI1516.h>
#include <RTI/time/HLAfloat64Interval.h>
#include <RTI/time/HLAfloat64Time.h>
#include <RTI/time/HLAinteger64Interval.h>
#include <RTI/time/HLAinteger64Time.h>

#include <deque>
#include <exception>
#include <memory>
#include <sstream>

using namespace rti1516e;

namespace coverage {

/// Overloaded like the services, but each returns its row of the table.
struct Rows {
    static constexpr int first = __COUNTER__ + 1;
#define PACER_ROW(Result, name, parameters) \
    std::integral_constant<int, __COUNTER__ - first> name parameters;
    PACER_SERVICES(PACER_ROW)
#undef PACER_ROW
};

extern std::set<int> services;
extern std::set<std::string> callbacks;

/// Counts a service as reached, unless it throws.
struct Call {
    ~Call() {
        if (std::uncaught_exceptions() == 0) {
            services.insert(row);
        }
    }
    int row;
};

} // namespace coverage

/// Calls a service, as in RTI(alice, timeAdvanceRequest(time)).
#define RTI(federate, ...) \
    (coverage::Call{decltype(coverage::Rows().__VA_ARGS__)::value}, (federate).rti->__VA_ARGS__)

/// Evokes until this callback has come, with exactly these arguments.
#define EXPECT(federate, ...) \
    check::expect((federate).takes(lineOf(__VA_ARGS__)), #__VA_ARGS__, __FILE__, __LINE__)

void show(std::wostream& out, VariableLengthData const& bytes);
void show(std::wostream& out, FederateRestoreStatus const& status);
void show(std::wostream& out, FederationExecutionInformation const& federation);
void show(std::wostream& out, SupplementalReflectInfo const& info);
void show(std::wostream& out, SupplementalReceiveInfo const& info);
void show(std::wostream& out, SupplementalRemoveInfo const& info);
inline void show(std::wostream& /*out*/, std::nullptr_t) {}

template <class Value>
auto show(std::wostream& out, Value const& value) -> decltype(void(out << value)) {
    out << value << L' ';
}

template <class First, class Second>
void show(std::wostream& out, std::pair<First, Second> const& pair) {
    show(out, pair.first);
    show(out, pair.second);
}

template <template <class...> class Collection, class... Types,
          class = std::enable_if_t<!std::is_same_v<Collection<Types...>, std::wstring>>,
          class = typename Collection<Types...>::iterator>
void show(std::wostream& out, Collection<Types...> const& collection) {
    out << L"[ ";
    for (auto const& element : collection) {
        show(out, element);
    }
    out << L"] ";
}

template <class... Arguments>
std::wstring lineOf(Arguments const&... arguments) {
    std::wostringstream out;
    (show(out, arguments), ...);
    return out.str();
}

VariableLengthData text(std::string const& characters);

/// The path of a file beside this one.
std::wstring modulePath(std::wstring const& name);

/// A federation of model.xml, in a folder of its own.
class Federation {
public:
    explicit Federation(std::wstring const& timeType = L"HLAinteger64Time",
                        std::vector<std::wstring> modules = {});
    Federation(Federation const&) = delete;
    Federation& operator=(Federation const&) = delete;
    ~Federation();

    std::wstring const name = L"traffic";
    std::string folder;

private:
    NullFederateAmbassador nobody;
    std::unique_ptr<RTIambassador> creator;
};

// Every name that a callback's parameter has, in their order. A parameter hides the null of its
// name, so one body serves all callbacks.
#define PACER_PARAMETERS                                                                           \
    fault, federations, label, federateName, federate, object, objectClass, interaction, name,     \
        names, attribute, attributes, values, tag, sentOrder, transportation, time, receivedOrder, \
        retraction, info, producer, owner, updateRate, reason, failed, statuses

class Recorder : public FederateAmbassador {
public:
#define PACER_OVERRIDE(name, parameters) void name parameters override;
    PACER_CALLBACKS(PACER_OVERRIDE)
#undef PACER_OVERRIDE

    std::deque<std::wstring> lines;

private:
    std::nullptr_t PACER_PARAMETERS;
};

class Federate : public Recorder {
public:
    /// Not connected.
    Federate();
    /// Joined, and with the handles of model.xml.
    Federate(Federation const& federation, std::wstring const& name,
             CallbackModel model = HLA_EVOKED);

    /// Publishes and subscribes to all of model.xml.
    void declareAll();
    /// Registers a Car, and waits until `other` has discovered it.
    ObjectInstanceHandle registerFor(Federate& other);
    /// Regulating with a lookahead of 1, and constrained.
    void enableTime();

    bool takes(std::wstring const& line);
    /// Whether a callback of that name is there to be taken.
    bool hasGot(std::wstring const& callback);

    FederateHandle self;
    ObjectClassHandle car;
    AttributeHandle speed, fuel;
    InteractionClassHandle honk;
    ParameterHandle volume;
    DimensionHandle road;
    std::unique_ptr<RTIambassador> rti;
};

inline VariableLengthData const noTag;
using Attributes = AttributeHandleSet;
using Values = AttributeHandleValueMap;
using Parameters = ParameterHandleValueMap;
using Time = HLAinteger64Time;
using Interval = HLAinteger64Interval;
