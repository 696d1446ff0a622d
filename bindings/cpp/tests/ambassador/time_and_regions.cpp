#include "federates.h"

TEST(stamped_messages_come_before_the_grant_and_can_be_retracted) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    for (Federate* federate : {&alice, &bob}) {
        federate->declareAll();
        federate->enableTime();
    }
    auto const object = alice.registerFor(bob);
    Values const values{{alice.speed, text("fast")}};
    auto const update = RTI(alice, updateAttributeValues(object, values, noTag, Time(2)));
    auto const interaction = RTI(alice, sendInteraction(alice.honk, {}, noTag, Time(3)));
    auto const early = RTI(alice, sendInteraction(alice.honk, {}, text("early"), Time(50)));
    auto const removal = RTI(alice, deleteObjectInstance(object, noTag, Time(4)));
    CHECK(RTI(bob, decodeMessageRetractionHandle(update.encode())) == update);
    CHECK_THROWS(InvalidLogicalTime, alice.rti->sendInteraction(alice.honk, {}, noTag, Time(0)));
    RTI(alice, timeAdvanceRequest(Time(10)));

    Time time;
    CHECK(RTI(bob, queryGALT(time)) && time == Time(11));
    CHECK(RTI(bob, queryLITS(time)) && time == Time(2));
    RTI(bob, nextMessageRequest(Time(10)));
    EXPECT(bob, "reflectAttributeValues", object, values, noTag, TIMESTAMP, RELIABLE, Time(2),
           TIMESTAMP, update);
    EXPECT(bob, "timeAdvanceGrant", Time(2));
    RTI(bob, nextMessageRequestAvailable(Time(10)));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, noTag, TIMESTAMP, RELIABLE, Time(3),
           TIMESTAMP, interaction);
    EXPECT(bob, "timeAdvanceGrant", Time(3));
    RTI(bob, timeAdvanceRequestAvailable(Time(4)));
    EXPECT(bob, "removeObjectInstance", object, noTag, TIMESTAMP, Time(4), TIMESTAMP, removal);
    EXPECT(bob, "timeAdvanceGrant", Time(4));
    RTI(bob, flushQueueRequest(Time(10)));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, text("early"), TIMESTAMP, RELIABLE,
           Time(50), TIMESTAMP, early);
    EXPECT(bob, "timeAdvanceGrant", Time(10));
    RTI(bob, queryLogicalTime(time));
    CHECK(time == Time(10));

    RTI(alice, retract(early));
    RTI(bob, enableAsynchronousDelivery());
    EXPECT(bob, "requestRetraction", early);
    RTI(bob, disableAsynchronousDelivery());
    CHECK_THROWS(MessageCanNoLongerBeRetracted, alice.rti->retract(update));
}

TEST(a_message_in_receive_order_keeps_its_stamp) {
    Federation const federation(L"HLAfloat64Time");
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    bob.declareAll();
    auto const object = alice.registerFor(bob);
    RTI(alice, enableTimeRegulation(HLAfloat64Interval(0.25)));
    EXPECT(alice, "timeRegulationEnabled", HLAfloat64Time(0));
    RTI(alice, changeAttributeOrderType(object, {alice.speed}, RECEIVE));
    RTI(alice, changeInteractionOrderType(alice.honk, RECEIVE));
    HLAfloat64Time const time(1.5);
    Values const values{{alice.speed, text("fast")}};
    CHECK(!RTI(alice, updateAttributeValues(object, values, noTag, time)).isValid());
    EXPECT(bob, "reflectAttributeValues", object, values, noTag, RECEIVE, RELIABLE, time, RECEIVE);
    RTI(alice, sendInteraction(alice.honk, {}, noTag, time));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, noTag, RECEIVE, RELIABLE, time,
           RECEIVE);

    HLAfloat64Interval lookahead;
    RTI(alice, modifyLookahead(HLAfloat64Interval(0.5)));
    RTI(alice, queryLookahead(lookahead));
    CHECK(lookahead.getInterval() == 0.5);
    RTI(alice, disableTimeRegulation());
    RTI(alice, deleteObjectInstance(object, noTag, time));
    EXPECT(bob, "removeObjectInstance", object, noTag, RECEIVE, time, RECEIVE);

    HLAfloat64Time galt(7);
    CHECK(!RTI(bob, queryGALT(galt)) && galt.getTime() == 7);
    RTI(bob, enableTimeConstrained());
    EXPECT(bob, "timeConstrainedEnabled", HLAfloat64Time(0));
    RTI(bob, disableTimeConstrained());
    CHECK_THROWS(TimeConstrainedIsNotEnabled, bob.rti->disableTimeConstrained());
}

namespace {

void move(Federate& federate, RegionHandle const& region, unsigned long lower) {
    RTI(federate, setRangeBounds(region, federate.road, RangeBounds(lower, lower + 10)));
    RTI(federate, commitRegionModifications({region}));
}

RegionHandle regionFrom(Federate& federate, unsigned long lower) {
    auto const region = RTI(federate, createRegion({federate.road}));
    move(federate, region, lower);
    return region;
}

} // namespace

TEST(regions_decide_who_gets_an_update) {
    Federation const federation;
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    DimensionHandleSet const road{alice.road};
    CHECK(RTI(alice, getAvailableDimensionsForClassAttribute(alice.car, alice.speed)) == road);
    CHECK(RTI(alice, getAvailableDimensionsForClassAttribute(alice.car, alice.fuel)).empty());
    CHECK(RTI(alice, getAvailableDimensionsForInteractionClass(alice.honk)) == road);
    CHECK(RTI(alice, getDimensionUpperBound(alice.road)) == 100);

    auto const here = regionFrom(alice, 20), there = regionFrom(bob, 25);
    CHECK(RTI(alice, getDimensionHandleSet(here)) == road);
    CHECK(RTI(alice, getRangeBounds(here, alice.road)).getUpperBound() == 30);
    CHECK(RTI(bob, decodeRegionHandle(here.encode())) == here);
    Attributes const speed{alice.speed};
    RTI(bob, enableAttributeScopeAdvisorySwitch());
    RTI(bob, subscribeObjectClassAttributesWithRegions(bob.car, {{speed, {there}}}));
    RTI(alice, reserveObjectInstanceName(L"mine"));
    auto const object =
        RTI(alice, registerObjectInstanceWithRegions(alice.car, {{speed, {here}}}, L"mine"));
    EXPECT(bob, "discoverObjectInstance", object, bob.car, L"mine");

    Values const values{{alice.speed, text("fast")}};
    RTI(alice, updateAttributeValues(object, values, noTag));
    EXPECT(bob, "reflectAttributeValues", object, values, noTag, RECEIVE, RELIABLE);
    RTI(bob, requestAttributeValueUpdateWithRegions(bob.car, {{speed, {there}}}, text("near")));
    EXPECT(alice, "provideAttributeValueUpdate", object, speed, text("near"));

    move(bob, there, 70);
    EXPECT(bob, "attributesOutOfScope", object, speed);
    RTI(alice, updateAttributeValues(object, values, noTag));
    CHECK(!bob.hasGot(L"reflectAttributeValues"));
    bob.lines.clear();
    auto const beyond = regionFrom(alice, 75);
    RTI(alice, associateRegionsForUpdates(object, {{speed, {beyond}}}));
    EXPECT(bob, "attributesInScope", object, speed);
    CHECK_THROWS(RegionInUseForUpdateOrSubscription, alice.rti->deleteRegion(beyond));
    RTI(alice, unassociateRegionsForUpdates(object, {{speed, {beyond}}}));
    EXPECT(bob, "attributesOutOfScope", object, speed);
    RTI(bob, disableAttributeScopeAdvisorySwitch());
    RTI(bob, unsubscribeObjectClassAttributesWithRegions(bob.car, {{speed, {there}}}));
    RTI(bob, deleteRegion(there));
    CHECK_THROWS(InvalidRegion, bob.rti->getDimensionHandleSet(there));
}

TEST(the_producer_and_the_regions_are_conveyed_if_the_switches_are_on) {
    Federation const federation(L"HLAinteger64Time", {modulePath(L"conveying.xml")});
    Federate alice(federation, L"alice"), bob(federation, L"bob");
    alice.declareAll();
    // More than a conversion keeps on the stack.
    RegionHandleSet here;
    for (unsigned long lower = 0; lower < 40; ++lower) {
        here.insert(regionFrom(alice, lower));
    }
    RegionHandleSet const there{regionFrom(bob, 25)};
    RTI(bob, subscribeObjectClassAttributes(bob.car, {bob.speed}));
    RTI(bob, subscribeInteractionClassWithRegions(bob.honk, there));

    auto const object =
        RTI(alice, registerObjectInstanceWithRegions(alice.car, {{{alice.speed}, here}}));
    EXPECT(bob, "discoverObjectInstance", object, bob.car, alice.rti->getObjectInstanceName(object),
           alice.self);
    Values const values{{alice.speed, text("fast")}};
    RTI(alice, updateAttributeValues(object, values, noTag));
    EXPECT(bob, "reflectAttributeValues", object, values, noTag, RECEIVE, RELIABLE, alice.self,
           here);
    RTI(alice, sendInteractionWithRegions(alice.honk, {}, here, noTag));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, noTag, RECEIVE, RELIABLE, alice.self,
           here);
    RTI(alice, sendInteractionWithRegions(alice.honk, {}, here, noTag, Time(1)));
    EXPECT(bob, "receiveInteraction", bob.honk, Parameters{}, noTag, RECEIVE, RELIABLE, Time(1),
           RECEIVE, alice.self, here);
    RTI(alice, deleteObjectInstance(object, noTag));
    EXPECT(bob, "removeObjectInstance", object, noTag, RECEIVE, alice.self);

    RTI(bob, unsubscribeInteractionClassWithRegions(bob.honk, there));
    RTI(alice, sendInteraction(alice.honk, {}, noTag));
    CHECK(!bob.hasGot(L"receiveInteraction"));
}
