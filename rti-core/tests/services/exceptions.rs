//! Each precondition gives the standard's exception, names the cause, and changes nothing.

use crate::support::*;
use pacer_fom::TransportationType::BestEffort;
use pacer_fom::*;
use pacer_rti_core::*;

/// Federate a has MINE, called "mine", and the region NEAR. Federate b has THEIRS and FAR.
const MINE: ObjectInstanceHandle = ObjectInstanceHandle(1);
const THEIRS: ObjectInstanceHandle = ObjectInstanceHandle(2);
const NEAR: RegionHandle = RegionHandle(1);
const FAR: RegionHandle = RegionHandle(2);
const NOTHING: ObjectInstanceHandle = ObjectInstanceHandle(99);
const NONE: [(ParameterHandle, &[u8]); 0] = [];

fn bounds(lower: u64, upper: u64) -> RangeBounds {
    RangeBounds { lower, upper }
}

/// Each row is an exception, a part of its cause, and the call that `$a` makes, after any steps
/// that lead up to it. All start with `$a` regulating and constrained at 10, with lookahead 2.
macro_rules! refusals {
    ($test:ident, $a:ident: $($exception:ident $cause:literal $([$($step:expr),+])? => $call:expr;)+) => {
        #[test]
        fn $test() {$({
            let hub = integer();
            let [mut $a, _b] = scene(&hub);
            $($(_ = $step;)+)?
            assert_refused(&hub, Exception::$exception, $cause, || $call.map(drop));
            assert_eq!($a.logical_time(), 10.into());
        })+}
    };
}

fn scene(hub: &crate::memory::Hub) -> [Federate; 2] {
    let [mut a, mut b] = declared(hub);
    a.take_roles(Some(2), true);
    a.reserve_object_instance_name("mine").unwrap();
    a.register_object_instance_with_name(H.car, "mine").unwrap();
    b.register_object_instance(H.car).unwrap();
    for one in [&mut a, &mut b] {
        one.region_of(&[(H.y, 0, 10)]);
    }
    a.advance_to(10);
    [a, b]
}

refusals! { federation_management_refuses, a:
    FederateAlreadyExecutionMember "joined" => a.join(&named("again"));
    FederateOwnsAttributes "\"mine\"" => a.resign_federation_execution(ResignAction::NoAction);
    SynchronizationPointLabelNotAnnounced "\"go\"" => a.synchronization_point_achieved("go", true);
    LogicalTimeAlreadyPassed "9" => a.request_federation_save("s", Some(9.into()));
    InvalidLogicalTime "-1" => a.request_federation_save("s", Some((-1).into()));
    SaveNotInitiated "not told" => a.federate_save_begun();
    FederateHasNotBegunSave "not saving" => a.federate_save_complete();
    FederateHasNotBegunSave "not saving" => a.federate_save_not_complete();
    SaveNotInProgress "no save" => a.abort_federation_save();
    RestoreNotRequested "not told" => a.federate_restore_complete();
    RestoreNotRequested "not told" => a.federate_restore_not_complete();
    RestoreNotInProgress "no restore" => a.abort_federation_restore();
}

refusals! { declaration_and_object_management_refuse, a:
    ObjectClassNotDefined "999" => a.publish_object_class_attributes(ObjectClassHandle(999), &[]);
    AttributeNotDefined "gear" => a.subscribe_object_class_attributes(H.vehicle, &[H.fuel, H.gear]);
    InteractionClassNotDefined "999" => a.subscribe_interaction_class(InteractionClassHandle(999));
    InvalidUpdateRateDesignator "Warp" => a.subscribe_object_class_attributes_with(H.car, &[H.gear], true, Some("Warp"));
    IllegalName "\"\"" => a.reserve_object_instance_name("");
    IllegalName "HLAx" => a.reserve_multiple_object_instance_name(&["x", "HLAx"]);
    NameSetWasEmpty "no name" => a.reserve_multiple_object_instance_name(&[""; 0]);
    ObjectInstanceNameNotReserved "\"x\"" => a.release_multiple_object_instance_name(&["mine", "x"]);
    ObjectInstanceNameNotReserved "\"x\"" => a.register_object_instance_with_name(H.car, "x");
    ObjectInstanceNameInUse "\"mine\"" => a.register_object_instance_with_name(H.car, "mine");
    ObjectClassNotPublished "Vehicle" => a.register_object_instance(H.vehicle);
    ObjectInstanceNotKnown "99" => a.update(NOTHING, &[H.fuel], None);
    ObjectInstanceNotKnown "1" [a.delete_object_instance(MINE, &[], None)] => a.update(MINE, &[H.fuel], None);
    AttributeNotOwned "fuel" => a.update(THEIRS, &[H.fuel], None);
    AttributeNotDefined "999" => a.update(MINE, &[H.fuel, AttributeHandle(999)], None);
    InvalidLogicalTime "11 is before 12" => a.update(MINE, &[H.fuel, H.position], Some(11));
    InteractionClassNotPublished "Crash" => a.send_interaction(H.crash, NONE, &[], None);
    InteractionClassNotPublished "Event" [a.event(0, 12), a.unpublish_interaction_class(H.event)] => a.event(0, 12);
    InteractionParameterNotDefined "Event" => a.send_interaction(H.event, [(H.force, b"")], &[], None);
    DeletePrivilegeNotHeld "HLAobject2" => a.delete_object_instance(THEIRS, &[], None);
    InvalidLogicalTime "11" => a.delete_object_instance(MINE, &[], Some(11.into()));
    FederateOwnsAttributes "\"mine\"" => a.local_delete_object_instance(MINE);
    AttributeNotOwned "fuel" => a.change_attribute_order_type(THEIRS, &[H.fuel], OrderType::Receive);
    AttributeAlreadyBeingChanged "fuel" [a.request_attribute_transportation_type_change(MINE, &[H.fuel], BestEffort)]
        => a.request_attribute_transportation_type_change(MINE, &[H.fuel], BestEffort);
    InteractionClassAlreadyBeingChanged "Note" [a.request_interaction_transportation_type_change(H.note, BestEffort)]
        => a.request_interaction_transportation_type_change(H.note, BestEffort);
}

refusals! { ownership_management_refuses, a:
    AttributeNotOwned "fuel" => a.unconditional_attribute_ownership_divestiture(THEIRS, &[H.fuel]);
    AttributeAlreadyBeingDivested "fuel" [a.negotiated_attribute_ownership_divestiture(MINE, &[H.fuel], &[])]
        => a.negotiated_attribute_ownership_divestiture(MINE, &[H.gear, H.fuel], &[]);
    NoAcquisitionPending "fuel" [a.negotiated_attribute_ownership_divestiture(MINE, &[H.fuel], &[])]
        => a.confirm_divestiture(MINE, &[H.fuel], &[]);
    AttributeDivestitureWasNotRequested "fuel" => a.confirm_divestiture(MINE, &[H.fuel], &[]);
    AttributeDivestitureWasNotRequested "fuel" => a.cancel_negotiated_attribute_ownership_divestiture(MINE, &[H.fuel]);
    ObjectClassNotPublished "Car" [a.unpublish_object_class(H.car)] => a.attribute_ownership_acquisition(THEIRS, &[H.fuel], &[]);
    AttributeNotPublished "fuel" [a.unpublish_object_class_attributes(H.car, &[H.fuel])]
        => a.attribute_ownership_acquisition_if_available(THEIRS, &[H.fuel]);
    FederateOwnsAttributes "fuel" => a.attribute_ownership_acquisition(MINE, &[H.fuel], &[]);
    AttributeAlreadyBeingAcquired "fuel" [a.attribute_ownership_acquisition(THEIRS, &[H.fuel], &[])]
        => a.attribute_ownership_acquisition_if_available(THEIRS, &[H.fuel]);
    OwnershipAcquisitionPending "HLAobject2" [a.attribute_ownership_acquisition(THEIRS, &[H.fuel], &[])]
        => a.unpublish_object_class(H.car);
    OwnershipAcquisitionPending "HLAobject2" [a.attribute_ownership_acquisition(THEIRS, &[H.fuel], &[])]
        => a.local_delete_object_instance(THEIRS);
    AttributeAlreadyOwned "fuel" => a.cancel_attribute_ownership_acquisition(MINE, &[H.fuel]);
    AttributeAcquisitionWasNotRequested "fuel" => a.cancel_attribute_ownership_acquisition(THEIRS, &[H.fuel]);
}

refusals! { time_management_refuses, a:
    LogicalTimeAlreadyPassed "9 is before" => a.time_advance_request(9);
    InvalidLogicalTime "HLAinteger64Time" => a.next_message_request(11.0);
    InTimeAdvancingState "not yet granted" [a.time_advance_request(11)] => a.flush_queue_request(12);
    InTimeAdvancingState "not yet granted" [a.time_advance_request(11)] => a.modify_lookahead(1);
    InTimeAdvancingState "not yet granted" [a.disable_time_regulation(), a.time_advance_request(11)] => a.enable_time_regulation(1);
    InTimeAdvancingState "not yet granted" [a.disable_time_constrained(), a.time_advance_request(11)] => a.enable_time_constrained();
    RequestForTimeRegulationPending "wait" [a.disable_time_regulation(), a.enable_time_regulation(1)] => a.time_advance_request(11);
    RequestForTimeRegulationPending "wait" [a.disable_time_regulation(), a.enable_time_regulation(1)] => a.enable_time_regulation(1);
    RequestForTimeConstrainedPending "wait" [a.disable_time_constrained(), a.enable_time_constrained()] => a.time_advance_request(11);
    TimeRegulationAlreadyEnabled "already" => a.enable_time_regulation(1);
    TimeConstrainedAlreadyEnabled "already" => a.enable_time_constrained();
    TimeRegulationIsNotEnabled "not regulate" [a.disable_time_regulation()] => a.disable_time_regulation();
    TimeRegulationIsNotEnabled "not regulate" [a.disable_time_regulation()] => a.query_lookahead();
    TimeRegulationIsNotEnabled "not regulate" [a.disable_time_regulation()] => a.retract(MessageRetractionHandle(1));
    TimeConstrainedIsNotEnabled "not time-constrained" [a.disable_time_constrained()] => a.disable_time_constrained();
    InvalidLookahead "-1" => a.modify_lookahead(-1);
    AsynchronousDeliveryAlreadyEnabled "already" [a.enable_asynchronous_delivery()] => a.enable_asynchronous_delivery();
    AsynchronousDeliveryAlreadyDisabled "already" => a.disable_asynchronous_delivery();
    InvalidMessageRetractionHandle "7" => a.retract(MessageRetractionHandle(7));
    CouldNotCreateLogicalTimeFactory "Sundial" [a.refresh()] => TimeType::from_name("Sundial");
}

#[test]
fn a_message_can_be_retracted_once_and_only_while_it_is_above_the_floor() {
    let hub = integer();
    let [mut a, _b] = scene(&hub);
    let [at_floor, retracted, passed] =
        [12, 13, 13].map(|stamp| a.event(0, stamp).unwrap().unwrap());
    a.retract(retracted).unwrap();
    for message in [at_floor, retracted] {
        assert_refused(&hub, Exception::MessageCanNoLongerBeRetracted, "12", || a.retract(message));
    }
    a.time_advance_request(11).unwrap();
    assert_refused(&hub, Exception::MessageCanNoLongerBeRetracted, "13", || a.retract(passed));
}

refusals! { data_distribution_management_refuses, a:
    InvalidDimensionHandle "99" => a.create_region(&[DimensionHandle(99)]);
    InvalidRangeBound "[5, 5)" => a.set_range_bounds(NEAR, H.y, bounds(5, 5));
    InvalidRangeBound "[0, 100)" => a.set_range_bounds(NEAR, H.y, bounds(5, 101));
    RegionDoesNotContainSpecifiedDimension "lacks" => a.get_range_bounds(NEAR, H.x);
    RegionNotCreatedByThisFederate "federate 2" => a.set_range_bounds(FAR, H.y, bounds(0, 1));
    RegionNotCreatedByThisFederate "federate 2" => a.delete_region(FAR);
    InvalidRegion "never set" [a.create_region(&[H.x])] => a.commit_region_modifications(&[NEAR, RegionHandle(3)]);
    InvalidRegion "never committed" [a.create_region(&[H.x])] => a.subscribe_interaction_class_with_regions(H.event, &[RegionHandle(3)], true);
    InvalidRegion "no region 1" [a.send_interaction_with_regions(H.event, NONE, &[NEAR], &[], None), a.delete_region(NEAR)]
        => a.send_interaction_with_regions(H.event, NONE, &[NEAR], &[], None);
    InvalidRegionContext "\"Y\"" => a.associate_regions_for_updates(MINE, &[(&[H.fuel], &[NEAR])]);
    RegionInUseForUpdateOrSubscription "1" [a.associate_regions_for_updates(MINE, &[(&[H.position], &[NEAR])])] => a.delete_region(NEAR);
    RegionInUseForUpdateOrSubscription "1" [a.subscribe_interaction_class_with_regions(H.event, &[NEAR], true)] => a.delete_region(NEAR);
}

refusals! { the_support_services_refuse, a:
    NameNotFound "Boat" => a.get_object_class_handle("Boat");
    NameNotFound "\"z\"" => a.get_federate_handle("z");
    FederateHandleNotKnown "9" => a.get_federate_name(FederateHandle(9));
    ObjectInstanceNotKnown "\"x\"" [a.refresh()] => a.get_object_instance_handle("x");
    InvalidObjectClassHandle "999" => a.get_attribute_handle(ObjectClassHandle(999), "fuel");
    InvalidAttributeHandle "999" [a.refresh()] => a.get_attribute_name(H.car, AttributeHandle(999));
    InvalidInteractionClassHandle "999" => a.get_parameter_handle(InteractionClassHandle(999), "what");
    InvalidParameterHandle "999" [a.refresh()] => a.get_parameter_name(H.event, ParameterHandle(999));
}

#[test]
fn an_advisory_switch_refuses_the_position_that_it_is_in() {
    use {Exception::*, Switch::*};
    let hub = integer();
    let [mut a] = join(&hub);
    for (switch, is_on, is_off) in [
        (
            ObjectClassRelevance,
            ObjectClassRelevanceAdvisorySwitchIsOn,
            ObjectClassRelevanceAdvisorySwitchIsOff,
        ),
        (
            AttributeRelevance,
            AttributeRelevanceAdvisorySwitchIsOn,
            AttributeRelevanceAdvisorySwitchIsOff,
        ),
        (AttributeScope, AttributeScopeAdvisorySwitchIsOn, AttributeScopeAdvisorySwitchIsOff),
        (
            InteractionRelevance,
            InteractionRelevanceAdvisorySwitchIsOn,
            InteractionRelevanceAdvisorySwitchIsOff,
        ),
    ] {
        assert_refused(&hub, is_off, "already off", || a.disable_advisory_switch(switch));
        a.enable_advisory_switch(switch).unwrap();
        assert_refused(&hub, is_on, "already on", || a.enable_advisory_switch(switch));
    }
}
