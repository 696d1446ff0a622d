#include "federates.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace {

/// As many federates do, it takes one mutex both in its callbacks and around its calls.
struct Guarded : NullFederateAmbassador {
    Guarded(Federation const& federation, CallbackModel model) {
        rti->connect(*this, model);
        rti->joinFederationExecution(L"guarded", federation.name);
        honk = rti->getInteractionClassHandle(L"Honk");
        rti->publishInteractionClass(honk);
        rti->subscribeInteractionClass(honk);
    }

    void receiveInteraction(InteractionClassHandle /*interaction*/, Parameters const& /*values*/,
                            VariableLengthData const& tag, OrderType /*sentOrder*/,
                            TransportationType /*transportation*/,
                            SupplementalReceiveInfo /*info*/) override {
        isWaiting = true;
        count([&] { rti->sendInteraction(honk, {}, tag); });
    }
    void objectInstanceNameReservationSucceeded(std::wstring const& /*name*/) override {
        count([] { throw FederateInternalError(L"this is expected"); });
    }
    void reportFederationExecutions(FederationExecutionInformationVector const& /*all*/) override {
        count([] {});
    }

    template <class Action>
    void count(Action action) {
        std::lock_guard const lock(mutex);
        ++callbacks;
        changed.notify_all();
        action();
    }

    bool reaches(int number) {
        std::unique_lock lock(mutex);
        return changed.wait_for(lock, std::chrono::seconds(30),
                                [&] { return callbacks == number; });
    }

    std::mutex mutex;
    std::condition_variable changed;
    int callbacks = 0;
    std::atomic<bool> isWaiting{false};
    InteractionClassHandle honk;
    std::unique_ptr<RTIambassador> rti = RTIambassadorFactory().createRTIambassador();
};

/// Counts what comes, and allocates nothing.
struct Counting : Federate {
    using Federate::Federate;
    void reflectAttributeValues(ObjectInstanceHandle /*object*/, Values const& values,
                                VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                TransportationType /*transportation*/, LogicalTime const& /*time*/,
                                OrderType /*receivedOrder*/, MessageRetractionHandle /*retraction*/,
                                SupplementalReflectInfo /*info*/) override {
        received += values.size();
    }
    void timeAdvanceGrant(LogicalTime const& /*time*/) override { ++grants; }
    size_t received = 0;
    int grants = 0;
};

} // namespace

TEST(immediate_callbacks_come_unasked_and_survive_an_exception) {
    Federation const federation;
    Guarded alice(federation, HLA_IMMEDIATE);
    alice.rti->reserveObjectInstanceName(L"mine");
    CHECK(alice.reaches(1));
    alice.rti->listFederationExecutions();
    CHECK(alice.reaches(2));
    CHECK(!alice.rti->evokeCallback(0));
    alice.rti->resignFederationExecution(NO_ACTION);
    alice.rti->listFederationExecutions();
    CHECK(alice.reaches(3));
    alice.rti->joinFederationExecution(L"guarded", federation.name);
    alice.rti->reserveObjectInstanceName(L"again");
    CHECK(alice.reaches(4));
}

TEST(a_service_can_be_called_while_a_callback_waits_for_the_callers_mutex) {
    Federation const federation;
    Guarded alice(federation, HLA_IMMEDIATE);
    Federate bob(federation, L"bob");
    bob.declareAll();
    {
        std::lock_guard const lock(alice.mutex);
        bob.rti->sendInteraction(bob.honk, {}, text("echo"));
        while (!alice.isWaiting) {
            std::this_thread::yield();
        }
        alice.rti->sendInteraction(alice.honk, {}, text("first"));
        EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, text("first"), RECEIVE, RELIABLE);
    }
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, text("echo"), RECEIVE, RELIABLE);
}

TEST(threads_send_while_others_evoke) {
    Federation const federation;
    Guarded alice(federation, HLA_EVOKED);
    Federate bob(federation, L"bob");
    bob.rti->publishInteractionClass(bob.honk);
    std::vector<std::thread> threads;
    for (int pair = 0; pair < 3; ++pair) {
        threads.emplace_back([&] {
            for (int number = 0; number < 1000; ++number) {
                bob.rti->sendInteraction(bob.honk, {}, noTag);
            }
        });
        // Disconnecting must end these long waits.
        threads.emplace_back([&] {
            CHECK_THROWS(RTIinternalError, [&] {
                for (;;) {
                    alice.rti->evokeCallback(1000);
                }
            }());
        });
    }
    CHECK(alice.reaches(3000));
    alice.rti->resignFederationExecution(NO_ACTION);
    alice.rti->disconnect();
    for (auto& thread : threads) {
        thread.join();
    }
}

TEST(a_steady_step_allocates_nothing) {
    Federation const federation;
    Counting alice(federation, L"alice"), bob(federation, L"bob");
    for (Counting* federate : {&alice, &bob}) {
        federate->declareAll();
        federate->enableTime();
    }
    auto const object = alice.registerFor(bob);
    Values const one{{alice.fuel, text("low")}},
        two{{alice.speed, text("1")}, {alice.fuel, text("2")}};
    auto const tag = text("tag");
    size_t before = 0;
    for (int step = 1; step <= 100; ++step) {
        before = step == 10 ? check::allocations() : before;
        alice.rti->updateAttributeValues(object, step % 2 == 0 ? one : two, tag, Time(step));
        alice.rti->timeAdvanceRequest(Time(step));
        bob.rti->timeAdvanceRequest(Time(step));
        while (alice.grants < step || bob.grants < step) {
            alice.rti->evokeCallback(0);
            bob.rti->evokeMultipleCallbacks(0, 1);
        }
    }
    CHECK(check::allocations() == before && bob.received == 150);
}
