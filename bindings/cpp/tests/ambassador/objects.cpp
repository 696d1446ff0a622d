#include "federates.h"

#include <pacer.h>

#include <cstring>

TEST(updates_interactions_and_removals_arrive) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    CHECK(RTI(bob, getKnownObjectClassHandle(object)) == bob.car);
    CHECK(RTI(bob, decodeObjectInstanceHandle(object.encode())) == object);

    // The receiver reuses its map, so the sets of attributes vary.
    Values const both{{alice.speed, text("fast")}, {alice.fuel, text("")}};
    for (auto const& values : {both, both, Values{{alice.fuel, text("low")}},
                               Values{{alice.speed, text(std::string(100000, 'x'))}}, both}) {
        RTI(alice, updateAttributeValues(object, values, text("tag")));
        EXPECT(bob, "reflectAttributeValues", object, values, text("tag"), RECEIVE, RELIABLE);
    }
    for (auto const& values : {Parameters{{alice.volume, text("loud")}}, Parameters{}}) {
        RTI(alice, sendInteraction(alice.honk, values, noTag));
        EXPECT(bob, "receiveInteraction", bob.honk, values, noTag, RECEIVE, RELIABLE);
    }

    RTI(bob, requestAttributeValueUpdate(object, {bob.speed}, text("one")));
    EXPECT(alice, "provideAttributeValueUpdate", object, Attributes{alice.speed}, text("one"));
    RTI(bob, requestAttributeValueUpdate(bob.car, {bob.fuel}, text("all")));
    EXPECT(alice, "provideAttributeValueUpdate", object, Attributes{alice.fuel}, text("all"));

    RTI(bob, localDeleteObjectInstance(object));
    EXPECT(bob, "discoverObjectInstance", object, bob.car,
           alice.rti->getObjectInstanceName(object));
    RTI(alice, deleteObjectInstance(object, text("gone")));
    EXPECT(bob, "removeObjectInstance", object, text("gone"), RECEIVE);
    CHECK_THROWS(ObjectInstanceNotKnown, alice.rti->updateAttributeValues(object, both, noTag));
}

TEST(instances_get_reserved_names) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    std::set<std::wstring> const names{L"a", L"b"};
    RTI(alice, reserveMultipleObjectInstanceName(names));
    EXPECT(alice, "multipleObjectInstanceNameReservationSucceeded", names);
    RTI(bob, reserveMultipleObjectInstanceName(names));
    EXPECT(bob, "multipleObjectInstanceNameReservationFailed", names);
    RTI(bob, reserveObjectInstanceName(L"a"));
    EXPECT(bob, "objectInstanceNameReservationFailed", L"a");
    RTI(alice, releaseMultipleObjectInstanceName(names));
    RTI(bob, reserveObjectInstanceName(L"a"));
    EXPECT(bob, "objectInstanceNameReservationSucceeded", L"a");
    RTI(bob, releaseObjectInstanceName(L"a"));

    CHECK_THROWS(ObjectInstanceNameNotReserved, alice.rti->registerObjectInstance(alice.car, L"a"));
    RTI(alice, reserveObjectInstanceName(L"a"));
    auto const object = RTI(alice, registerObjectInstance(alice.car, L"a"));
    CHECK(RTI(alice, getObjectInstanceHandle(L"a")) == object);
}

TEST(publishers_are_advised_of_subscriptions) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    RTI(alice, enableObjectClassRelevanceAdvisorySwitch());
    RTI(alice, enableAttributeRelevanceAdvisorySwitch());
    RTI(alice, enableInteractionRelevanceAdvisorySwitch());
    alice.declareAll();
    auto const object = RTI(alice, registerObjectInstance(alice.car));

    RTI(bob, subscribeInteractionClass(bob.honk, false));
    CHECK(!alice.hasGot(L"turnInteractionsOn"));
    RTI(bob, subscribeInteractionClass(bob.honk));
    EXPECT(alice, "turnInteractionsOn", alice.honk);
    RTI(bob, unsubscribeInteractionClass(bob.honk));
    EXPECT(alice, "turnInteractionsOff", alice.honk);

    RTI(bob, subscribeObjectClassAttributes(bob.car, {bob.speed}));
    EXPECT(alice, "startRegistrationForObjectClass", alice.car);
    EXPECT(alice, "turnUpdatesOnForObjectInstance", object, Attributes{alice.speed});
    RTI(bob, subscribeObjectClassAttributes(bob.car, {bob.fuel}, true, L"Slow"));
    EXPECT(alice, "turnUpdatesOnForObjectInstance", object, Attributes{alice.fuel}, L"Slow");
    RTI(bob, unsubscribeObjectClassAttributes(bob.car, {bob.speed}));
    EXPECT(alice, "turnUpdatesOffForObjectInstance", object, Attributes{alice.speed});

    RTI(alice, unsubscribeObjectClass(alice.car));
    CHECK(RTI(alice, getUpdateRateValueForAttribute(object, alice.fuel)) == 2.5);
    RTI(bob, unsubscribeObjectClass(bob.car));
    EXPECT(alice, "stopRegistrationForObjectClass", alice.car);

    RTI(alice, disableObjectClassRelevanceAdvisorySwitch());
    RTI(alice, disableAttributeRelevanceAdvisorySwitch());
    RTI(alice, disableInteractionRelevanceAdvisorySwitch());
    CHECK_THROWS(AttributeRelevanceAdvisorySwitchIsOff,
                 alice.rti->disableAttributeRelevanceAdvisorySwitch());

    RTI(alice, unpublishObjectClassAttributes(alice.car, {alice.fuel}));
    CHECK(!RTI(alice, isAttributeOwnedByFederate(object, alice.fuel)));
    RTI(alice, unpublishObjectClass(alice.car));
    CHECK_THROWS(ObjectClassNotPublished, alice.rti->registerObjectInstance(alice.car));
    RTI(alice, unpublishInteractionClass(alice.honk));
    CHECK_THROWS(InteractionClassNotPublished, alice.rti->sendInteraction(alice.honk, {}, noTag));
}

TEST(transportation_is_changed_and_reported) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    RTI(alice, requestAttributeTransportationTypeChange(object, {alice.speed}, BEST_EFFORT));
    EXPECT(alice, "confirmAttributeTransportationTypeChange", object, Attributes{alice.speed},
           BEST_EFFORT);
    RTI(bob, queryAttributeTransportationType(object, bob.speed));
    EXPECT(bob, "reportAttributeTransportationType", object, bob.speed, BEST_EFFORT);
    RTI(alice, requestInteractionTransportationTypeChange(alice.honk, BEST_EFFORT));
    EXPECT(alice, "confirmInteractionTransportationTypeChange", alice.honk, BEST_EFFORT);
    RTI(bob, queryInteractionTransportationType(alice.self, bob.honk));
    EXPECT(bob, "reportInteractionTransportationType", alice.self, bob.honk, BEST_EFFORT);
    RTI(alice, sendInteraction(alice.honk, {}, noTag));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, noTag, RECEIVE, BEST_EFFORT);
}

TEST(an_owner_hands_attributes_over) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    Attributes const speed{alice.speed};

    RTI(alice, negotiatedAttributeOwnershipDivestiture(object, speed, text("offer")));
    EXPECT(bob, "requestAttributeOwnershipAssumption", object, speed, text("offer"));
    RTI(alice, cancelNegotiatedAttributeOwnershipDivestiture(object, speed));
    RTI(bob, attributeOwnershipAcquisitionIfAvailable(object, speed));
    EXPECT(bob, "attributeOwnershipUnavailable", object, speed);

    RTI(alice, negotiatedAttributeOwnershipDivestiture(object, speed, noTag));
    RTI(bob, attributeOwnershipAcquisition(object, speed, noTag));
    EXPECT(alice, "requestDivestitureConfirmation", object, speed);
    RTI(alice, confirmDivestiture(object, speed, text("yours")));
    EXPECT(bob, "attributeOwnershipAcquisitionNotification", object, speed, text("yours"));
    CHECK(RTI(bob, isAttributeOwnedByFederate(object, bob.speed)));
    RTI(alice, queryAttributeOwnership(object, alice.speed));
    EXPECT(alice, "informAttributeOwnership", object, alice.speed, bob.self);

    RTI(bob, unconditionalAttributeOwnershipDivestiture(object, speed));
    RTI(alice, queryAttributeOwnership(object, alice.speed));
    EXPECT(alice, "attributeIsNotOwned", object, alice.speed);
}

TEST(an_owner_is_asked_for_attributes) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    Attributes const speed{alice.speed};
    auto const ask = [&] {
        RTI(bob, attributeOwnershipAcquisition(object, speed, text("please")));
        EXPECT(alice, "requestAttributeOwnershipRelease", object, speed, text("please"));
    };
    ask();
    RTI(alice, attributeOwnershipReleaseDenied(object, speed));
    EXPECT(bob, "attributeOwnershipUnavailable", object, speed);
    ask();
    RTI(bob, cancelAttributeOwnershipAcquisition(object, speed));
    EXPECT(bob, "confirmAttributeOwnershipAcquisitionCancellation", object, speed);
    ask();
    Attributes divested{alice.fuel};
    RTI(alice, attributeOwnershipDivestitureIfWanted(object, {alice.speed, alice.fuel}, divested));
    CHECK(divested == speed && bob.hasGot(L"attributeOwnershipAcquisitionNotification"));
}

TEST(the_rti_owns_the_management_objects) {
    Federation const federation;
    Federate alice(federation, L"alice");
    auto const managed =
        RTI(alice, getObjectClassHandle(L"HLAobjectRoot.HLAmanager.HLAfederation"));
    auto const name = RTI(alice, getAttributeHandle(managed, L"HLAfederationName"));
    RTI(alice, subscribeObjectClassAttributes(managed, {name}));
    CHECK(alice.hasGot(L"discoverObjectInstance"));
    std::wistringstream words(alice.lines.at(0));
    std::wstring word, instance;
    words >> word >> word >> word >> instance;
    auto const object = RTI(alice, getObjectInstanceHandle(instance));
    RTI(alice, queryAttributeOwnership(object, name));
    EXPECT(alice, "attributeIsOwnedByRTI", object, name);
}

TEST(a_loaned_value_is_read_where_it_was_written) {
    struct Peeking : Federate {
        using Federate::Federate;
        void reflectAttributeValues(ObjectInstanceHandle /*object*/, Values const& values,
                                    VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                    TransportationType /*transportation*/,
                                    SupplementalReflectInfo /*info*/) override {
            // A copy would not show this.
            std::memcpy(loan.data, "late", loan.size);
            lines.push_back(lineOf("values", values));
        }
        PacerLoan loan{};
    };
    Federation const federation;
    Peeking bob(federation, L"bob");
    bob.declareAll();

    PacerRti sender{};
    PacerFederateHandle federate{};
    PacerObjectClassHandle car{};
    PacerObjectInstanceHandle object{};
    PacerAttributeHandle both[2]{};
    auto const ok = [](PacerStatus status) { CHECK(status == PACER_OK); };
    ok(pacer_connect(PACER_EVOKED, nullptr, nullptr, &sender));
    ok(pacer_join_federation_execution(sender, nullptr, "camera", "traffic", {}, &federate));
    ok(pacer_get_object_class_handle(sender, "Car", &car));
    ok(pacer_get_attribute_handle(sender, car, "Speed", &both[0]));
    ok(pacer_get_attribute_handle(sender, car, "Fuel", &both[1]));
    ok(pacer_publish_object_class_attributes(sender, car, {both, 2}));
    ok(pacer_register_object_instance(sender, car, &object));
    ok(pacer_reserve_loans(sender, 1, 4));
    ok(pacer_loan(sender, 4, &bob.loan));
    // The loaned value goes last, so the message's order is not the map's.
    PacerAttributeValue const fuel{both[1], {"low", 3}};
    ok(pacer_update_attribute_values_with_loan(sender, object, {&fuel, 1}, both[0], bob.loan, {},
                                               {}, nullptr));
    EXPECT(bob, "values", Values{{bob.speed, text("late")}, {bob.fuel, text("low")}});
    ok(pacer_close(sender));
}

// A const map has no operator[], so existing federates cast the const away.
TEST(a_federate_that_adds_to_or_erases_from_its_map_gets_the_next_one_right) {
    struct Casting : Federate {
        using Federate::Federate;
        void reflectAttributeValues(ObjectInstanceHandle /*object*/, Values const& values,
                                    VariableLengthData const& /*tag*/, OrderType /*sentOrder*/,
                                    TransportationType /*transportation*/,
                                    SupplementalReflectInfo /*info*/) override {
            kept.push_back(values);
            auto& changed = const_cast<Values&>(values);
            if (kept.size() == 1) {
                changed[fuel];
            } else {
                changed.erase(speed);
            }
            lines.push_back(lineOf("reflected"));
        }
        std::deque<Values> kept;
    };
    Federation const federation;
    Federate alice(federation, L"alice");
    Casting bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    std::deque<Values> sent;
    for (char const* speed : {"slow", "fast", "faster"}) {
        sent.push_back({{alice.speed, text(speed)}});
        RTI(alice, updateAttributeValues(object, sent.back(), noTag));
        EXPECT(bob, "reflected");
    }
    CHECK(lineOf(bob.kept) == lineOf(sent));
}
