#include "federates.h"

#include <pacer.h>

#include <filesystem>

TEST(designators_for_other_rtis_may_name_this_machine) {
    Federate alice;
    for (auto const* local : {L"crcHost = localhost\n crcPort = 8989", L"crcAddress=127.0.0.1:8989",
                              L"localhost", L"rti://localhost:14321", L"thread://"}) {
        alice.rti->connect(alice, HLA_EVOKED, local);
        alice.rti->disconnect();
    }
    for (auto const* other :
         {L"crcHost = 10.0.0.1", L"rti://localhost.example", L"crcHost=[::2]"}) {
        CHECK_THROWS(InvalidLocalSettingsDesignator, alice.rti->connect(alice, HLA_EVOKED, other));
    }
}

TEST(a_federation_is_created_listed_joined_and_destroyed) {
    Federation const federation;
    Federate alice;
    RTI(alice, connect(alice, HLA_EVOKED, L"crcHost=localhost\ncrcPort=8989"));
    RTI(alice, createFederationExecution(L"Übung", modulePath(L"model.xml")));
    CHECK_THROWS(FederationExecutionAlreadyExists,
                 alice.rti->createFederationExecution(L"Übung", modulePath(L"model.xml")));
    RTI(alice, destroyFederationExecution(federation.name));
    RTI(alice, listFederationExecutions());
    EXPECT(alice, "reportFederationExecutions",
           FederationExecutionInformationVector{{L"Übung", L"HLAfloat64Time"}});

    auto const self = RTI(alice, joinFederationExecution(L"driver", L"Übung"));
    CHECK(RTI(alice, getFederateHandle(RTI(alice, getFederateName(self)))) == self);
    CHECK(RTI(alice, getTimeFactory())->getName() == L"HLAfloat64Time");
    CHECK_THROWS(FederateAlreadyExecutionMember,
                 alice.rti->joinFederationExecution(L"x", L"Übung"));
    CHECK_THROWS(FederatesCurrentlyJoined, alice.rti->destroyFederationExecution(L"Übung"));
    CHECK_THROWS(FederateIsExecutionMember, alice.rti->disconnect());
    RTI(alice, resignFederationExecution(NO_ACTION));
    CHECK(alice.rti->joinFederationExecution(L"driver", L"Übung") != self);
    RTI(alice, resignFederationExecution(NO_ACTION));
    RTI(alice, destroyFederationExecution(L"Übung"));
    CHECK_THROWS(FederationExecutionDoesNotExist,
                 alice.rti->joinFederationExecution(L"x", L"Übung"));
    RTI(alice, disconnect());
    CHECK_THROWS(NotConnected, alice.rti->listFederationExecutions());
}

TEST(a_module_is_named_by_its_path_or_its_file_url) {
    Federation const federation;
    std::string const path = federation.folder + "/my mödel.xml";
    std::filesystem::copy_file(modulePath(L"model.xml"), path);
    std::wstring const folder(federation.folder.begin(), federation.folder.end());
    std::wstring const encoded = folder + L"/my%20m%C3%B6del.xml";
    Federate alice;
    RTI(alice, connect(alice, HLA_EVOKED));
    for (auto const& designator :
         {folder + L"/my mödel.xml", std::wstring(path.begin(), path.end()), L"file:" + encoded,
          L"file://" + encoded, L"file://localhost" + encoded}) {
        RTI(alice, createFederationExecution(L"other", std::vector{designator}));
        RTI(alice, destroyFederationExecution(L"other"));
    }
    CHECK_THROWS(CouldNotOpenFDD, alice.rti->createFederationExecution(L"other", encoded));
    CHECK_THROWS(ErrorReadingFDD,
                 alice.rti->createFederationExecution(L"other", modulePath(L"federates.h")));
    CHECK_THROWS(CouldNotCreateLogicalTimeFactory,
                 alice.rti->createFederationExecution(L"other", modulePath(L"model.xml"), L"Mine"));
}

TEST(a_federation_can_have_a_mim_of_its_own) {
    Federation const federation;
    Federate alice;
    RTI(alice, connect(alice, HLA_EVOKED));
    auto const create = [&](std::wstring const& mim) {
        RTI(alice, createFederationExecutionWithMIM(L"other", {modulePath(L"model.xml")}, mim));
    };
    CHECK_THROWS(DesignatorIsHLAstandardMIM, create(L"HLAstandardMIM"));
    CHECK_THROWS(CouldNotOpenMIM, create(modulePath(L"missing.xml")));
    CHECK_THROWS(ErrorReadingMIM, create(modulePath(L"federates.h")));
    create(modulePath(L"conveying.xml"));
    RTI(alice, destroyFederationExecution(L"other"));
}

TEST(evoking_works_before_joining_and_after_resigning) {
    Federation const federation;
    Federate alice;
    RTI(alice, connect(alice, HLA_EVOKED));
    RTI(alice, disableCallbacks());
    RTI(alice, listFederationExecutions());
    CHECK(!alice.rti->evokeCallback(0.01) && alice.lines.empty());
    RTI(alice, joinFederationExecution(L"driver", federation.name));
    RTI(alice, reserveObjectInstanceName(L"mine"));
    CHECK(!alice.rti->evokeMultipleCallbacks(0, 1) && alice.lines.empty());
    RTI(alice, enableCallbacks());
    CHECK(alice.rti->evokeCallback(0) && alice.lines.size() == 1);
    CHECK(!alice.rti->evokeCallback(0) && alice.lines.size() == 2);
    RTI(alice, resignFederationExecution(NO_ACTION));
    CHECK(!alice.rti->evokeCallback(0.01) && !alice.rti->evokeMultipleCallbacks(0.01, 1));
    CHECK(alice.lines.size() == 2);
}

TEST(an_expelled_federate_loses_its_connection_and_the_rest_hear_only_standard_callbacks) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    PacerRti judge{};
    PacerFederateHandle handle{};
    CHECK(pacer_connect(PACER_EVOKED, nullptr, nullptr, &judge) == PACER_OK);
    CHECK(pacer_join_federation_execution(judge, nullptr, "judge", "traffic", {}, &handle) ==
          PACER_OK);
    CHECK(pacer_get_federate_handle(judge, "alice", &handle) == PACER_OK);
    CHECK(pacer_post(judge, "topic", "text") == PACER_OK);
    CHECK(pacer_expel_federate(judge, handle, "too fast") == PACER_OK);
    CHECK(pacer_close(judge) == PACER_OK);

    RTI(bob, reserveObjectInstanceName(L"mine"));
    bob.rti->evokeCallback(0);
    CHECK(bob.lines == std::deque{lineOf("objectInstanceNameReservationSucceeded", L"mine")});

    CHECK(alice.hasGot(L"connectionLost") &&
          alice.lines.back().find(L"too fast") != std::wstring::npos);
    CHECK_THROWS(NotConnected, alice.rti->registerObjectInstance(alice.car));
    CHECK(!alice.rti->evokeCallback(0));
    RTI(alice, connect(alice, HLA_EVOKED));
    RTI(alice, joinFederationExecution(L"alice", L"alice", federation.name));
}

TEST(deleting_an_ambassador_resigns_it) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    CHECK(RTI(alice, getAutomaticResignDirective()) == CANCEL_THEN_DELETE_THEN_DIVEST);
    RTI(alice, setAutomaticResignDirective(DELETE_OBJECTS));
    CHECK(RTI(alice, getAutomaticResignDirective()) == DELETE_OBJECTS);
    alice.rti.reset();
    EXPECT(bob, "removeObjectInstance", object, noTag, RECEIVE);
}

TEST(federates_meet_at_synchronization_points) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    RTI(alice, registerFederationSynchronizationPoint(L"Start ✓", text("go")));
    EXPECT(alice, "synchronizationPointRegistrationSucceeded", L"Start ✓");
    RTI(bob, registerFederationSynchronizationPoint(L"Start ✓", noTag, {bob.self}));
    EXPECT(bob, "synchronizationPointRegistrationFailed", L"Start ✓",
           SYNCHRONIZATION_POINT_LABEL_NOT_UNIQUE);
    for (Federate* federate : {&alice, &bob}) {
        EXPECT(*federate, "announceSynchronizationPoint", L"Start ✓", text("go"));
        RTI(*federate, synchronizationPointAchieved(L"Start ✓", federate == &alice));
    }
    EXPECT(alice, "federationSynchronized", L"Start ✓", FederateHandleSet{bob.self});
}

TEST(a_federation_is_saved_and_restored) {
    Federation const federation;
    Federate alice(federation, L"alice");
    auto const beginSave = [&] {
        RTI(alice, requestFederationSave(L"one"));
        EXPECT(alice, "initiateFederateSave", L"one");
        RTI(alice, federateSaveBegun());
    };
    beginSave();
    CHECK_THROWS(SaveInProgress, alice.rti->publishInteractionClass(alice.honk));
    RTI(alice, queryFederationSaveStatus());
    EXPECT(alice, "federationSaveStatusResponse",
           FederateHandleSaveStatusPairVector{{alice.self, FEDERATE_SAVING}});
    RTI(alice, federateSaveNotComplete());
    EXPECT(alice, "federationNotSaved", FEDERATE_REPORTED_FAILURE_DURING_SAVE);
    beginSave();
    RTI(alice, abortFederationSave());
    EXPECT(alice, "federationNotSaved", SAVE_ABORTED);
    beginSave();
    RTI(alice, federateSaveComplete());
    EXPECT(alice, "federationSaved");

    RTI(alice, requestFederationRestore(L"two"));
    EXPECT(alice, "requestFederationRestoreFailed", L"two");
    auto const beginRestore = [&] {
        RTI(alice, requestFederationRestore(L"one"));
        EXPECT(alice, "requestFederationRestoreSucceeded", L"one");
        EXPECT(alice, "federationRestoreBegun");
        EXPECT(alice, "initiateFederateRestore", L"one", L"alice", alice.self);
    };
    beginRestore();
    RTI(alice, queryFederationRestoreStatus());
    EXPECT(alice, "federationRestoreStatusResponse",
           FederateRestoreStatusVector{{alice.self, alice.self, FEDERATE_RESTORING}});
    RTI(alice, federateRestoreNotComplete());
    EXPECT(alice, "federationNotRestored", FEDERATE_REPORTED_FAILURE_DURING_RESTORE);
    beginRestore();
    RTI(alice, abortFederationRestore());
    EXPECT(alice, "federationNotRestored", RESTORE_ABORTED);
    beginRestore();
    RTI(alice, federateRestoreComplete());
    EXPECT(alice, "federationRestored");
}

TEST(a_save_waits_for_its_time) {
    Federation const federation;
    Federate alice(federation, L"alice");
    alice.enableTime();
    RTI(alice, requestFederationSave(L"later", Time(5)));
    CHECK(!alice.hasGot(L"initiateFederateSave"));
    RTI(alice, timeAdvanceRequest(Time(9)));
    EXPECT(alice, "initiateFederateSave", L"later", Time(5));
}

TEST(names_and_handles_are_looked_up_both_ways) {
    Federation const federation;
    Federate alice(federation, L"alice");
    CHECK(RTI(alice, getObjectClassName(alice.car)) == L"HLAobjectRoot.Car");
    CHECK(RTI(alice, getAttributeName(alice.car, alice.fuel)) == L"Fuel");
    CHECK(RTI(alice, getInteractionClassName(alice.honk)) == L"HLAinteractionRoot.Honk");
    CHECK(RTI(alice, getParameterName(alice.honk, alice.volume)) == L"Volume");
    CHECK(RTI(alice, getDimensionName(alice.road)) == L"Road");
    CHECK(RTI(alice, getOrderType(L"TimeStamp")) == TIMESTAMP);
    CHECK(RTI(alice, getOrderName(RECEIVE)) == L"Receive");
    CHECK(RTI(alice, getTransportationType(L"HLAbestEffort")) == BEST_EFFORT);
    CHECK(RTI(alice, getTransportationName(RELIABLE)) == L"HLAreliable");
    CHECK(RTI(alice, getUpdateRateValue(L"Slow")) == 2.5);
    CHECK(RTI(alice, normalizeFederateHandle(alice.self)) ==
          static_cast<unsigned long>(alice.self.hash()));
    CHECK(RTI(alice, normalizeServiceGroup(TIME_MANAGEMENT)) == 4);
    CHECK_THROWS(NameNotFound, alice.rti->getObjectClassHandle(L"Bus"));

    CHECK(RTI(alice, decodeFederateHandle(alice.self.encode())) == alice.self);
    CHECK(RTI(alice, decodeObjectClassHandle(alice.car.encode())) == alice.car);
    CHECK(RTI(alice, decodeAttributeHandle(alice.fuel.encode())) == alice.fuel);
    CHECK(RTI(alice, decodeInteractionClassHandle(alice.honk.encode())) == alice.honk);
    CHECK(RTI(alice, decodeParameterHandle(alice.volume.encode())) == alice.volume);
    CHECK(RTI(alice, decodeDimensionHandle(alice.road.encode())) == alice.road);
}
