// Hands the callbacks of pacer.h to a FederateAmbassador.
#pragma once

#include "borrowed_values.h"

#include <RTI/FederateAmbassador.h>

#include <atomic>
#include <mutex>

namespace pacer {

/// Callbacks never overlap, so only what is read outside them is guarded.
class Callbacks {
public:
    /// A PacerHandler, whose context is a Callbacks. It lets no exception through.
    static void handle(void* context, PacerCallback const* callback) noexcept;

    /// Only while there is no connection.
    void attach(rti1516e::FederateAmbassador& recipient, rti1516e::CallbackModel callbackModel);

    /// For the evoke services. Throws RTIinternalError if the federate has thrown since the last
    /// call. True if a callback was one of Pacer's own, which the federate did not get.
    bool takeSurprises() {
        return hasSurprise.load(std::memory_order_relaxed) && reportSurprises();
    }

    /// Whether the federate was told connectionLost.
    std::atomic<bool> isLost{false};

private:
    void dispatch(PacerCallback const& callback);
    void dispatchRare(PacerCallback const& callback);
    void reflect(PacerCallback const& callback);
    void receive(PacerCallback const& callback);
    void remove(PacerCallback const& callback);
    rti1516e::VariableLengthData const& tagOf(PacerCallback const& callback);
    void noteException() noexcept;
    bool reportSurprises();

    rti1516e::FederateAmbassador* federate = nullptr;
    rti1516e::CallbackModel model = rti1516e::HLA_EVOKED;
    BorrowedValues<rti1516e::AttributeHandle> attributes;
    BorrowedValues<rti1516e::ParameterHandle> parameters;
    rti1516e::VariableLengthData tag;
    rti1516e::VariableLengthData const noTag;

    std::atomic<bool> hasSurprise{false};
    std::mutex mutex;
    /// What the federate threw first.
    std::wstring thrown;
};

} // namespace pacer
