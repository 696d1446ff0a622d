//! The services of a member. Each row exports the Rust API's method of that name.

use crate::status::Result;
use crate::types::*;
use std::ffi::c_char;

services! { with_services:
    // Synchronization points

    /// Opens a point for `federates`, or for all, later joiners included, if that is empty.
    register_federation_synchronization_point(
        label: *const c_char, tag: Bytes, federates: Federates
    );
    /// Reports that this federate has reached an announced point.
    synchronization_point_achieved(label: *const c_char, successfully: bool);

    // Save and restore

    /// Asks for a save: now, or once the constrained federates reach `time`.
    request_federation_save(label: *const c_char, time: OptionalTime);
    /// Reports that this federate has begun to save its own state.
    federate_save_begun();
    /// Reports that this federate has saved its own state.
    federate_save_complete();
    /// Fails the whole save.
    federate_save_not_complete();
    /// Fails the save that is requested or under way.
    abort_federation_save();
    /// Asks for PACER_FEDERATION_SAVE_STATUS_RESPONSE.
    query_federation_save_status();
    /// Asks for the federation to return to a save.
    request_federation_restore(label: *const c_char);
    /// Reports that this federate has restored its own state.
    federate_restore_complete();
    /// Fails the whole restore.
    federate_restore_not_complete();
    /// Fails the restore that is under way.
    abort_federation_restore();
    /// Asks for PACER_FEDERATION_RESTORE_STATUS_RESPONSE.
    query_federation_restore_status();

    // Declaration management

    /// Adds to what this federate publishes of a class.
    publish_object_class_attributes(object_class: ObjectClassHandle, attributes: Attributes);
    /// Stops publishing a class, and gives up the attributes of its instances.
    unpublish_object_class(object_class: ObjectClassHandle);
    /// Stops publishing attributes, and gives them up in all instances.
    unpublish_object_class_attributes(object_class: ObjectClassHandle, attributes: Attributes);
    /// Lets this federate send interactions of a class.
    publish_interaction_class(interaction_class: InteractionClassHandle);
    /// Stops publishing an interaction class.
    unpublish_interaction_class(interaction_class: InteractionClassHandle);
    /// Subscribes actively, and at the full rate, to attributes of a class and its subclasses.
    subscribe_object_class_attributes(object_class: ObjectClassHandle, attributes: Attributes);
    /// Subscribes, passively unless it `is_active`, and at the FOM's update `rate` of that name.
    subscribe_object_class_attributes_with(
        object_class: ObjectClassHandle, attributes: Attributes, is_active: bool, rate: OptionalText
    );
    /// Ends all subscriptions to a class that were made without regions.
    unsubscribe_object_class(object_class: ObjectClassHandle);
    /// Ends the subscriptions to attributes that were made without regions.
    unsubscribe_object_class_attributes(object_class: ObjectClassHandle, attributes: Attributes);
    /// Subscribes actively to an interaction class and its subclasses.
    subscribe_interaction_class(interaction_class: InteractionClassHandle);
    /// Subscribes to an interaction class without causing advisories.
    subscribe_interaction_class_passively(interaction_class: InteractionClassHandle);
    /// Ends the subscription to an interaction class that was made without regions.
    unsubscribe_interaction_class(interaction_class: InteractionClassHandle);

    // Object management

    /// Reserves a name for a new instance. A callback says whether it was free.
    reserve_object_instance_name(name: *const c_char);
    /// Gives up a reserved name.
    release_object_instance_name(name: *const c_char);
    /// Reserves all of `names`, or none.
    reserve_multiple_object_instance_name(names: Texts)
        = |services| services.reserve_multiple_object_instance_name(&names);
    /// Gives up reserved names.
    release_multiple_object_instance_name(names: Texts)
        = |services| services.release_multiple_object_instance_name(&names);
    /// Registers an instance, and owns the attributes that this federate publishes.
    register_object_instance(object_class: ObjectClassHandle) -> object: ObjectInstanceHandle;
    /// Registers an instance under a name that this federate has reserved.
    register_object_instance_with_name(
        object_class: ObjectClassHandle, name: *const c_char
    ) -> object: ObjectInstanceHandle;
    /// Sends an interaction of a class that this federate publishes.
    send_interaction(
        interaction_class: InteractionClassHandle, values: ParameterValues, tag: Bytes, time: OptionalTime
    ) -> retraction: MessageRetractionHandle;
    /// Deletes an instance whose HLAprivilegeToDeleteObject this federate owns.
    delete_object_instance(
        object: ObjectInstanceHandle, tag: Bytes, time: OptionalTime
    ) -> retraction: MessageRetractionHandle;
    /// Forgets an instance in this federate alone.
    local_delete_object_instance(object: ObjectInstanceHandle);
    /// Asks the owners for the values of one instance.
    request_attribute_value_update(
        object: ObjectInstanceHandle, attributes: Attributes, tag: Bytes
    );
    /// Asks the owners for the values of all instances of a class.
    request_class_attribute_value_update(
        object_class: ObjectClassHandle, attributes: Attributes, tag: Bytes
    );
    /// Changes the transportation of owned attributes, from the confirming callback on.
    request_attribute_transportation_type_change(
        object: ObjectInstanceHandle, attributes: Attributes, transportation: TransportationType
    );
    /// Asks for PACER_REPORT_ATTRIBUTE_TRANSPORTATION_TYPE.
    query_attribute_transportation_type(object: ObjectInstanceHandle, attribute: AttributeHandle);
    /// Changes the transportation of a published class, from the confirming callback on.
    request_interaction_transportation_type_change(
        interaction_class: InteractionClassHandle, transportation: TransportationType
    );
    /// Asks for PACER_REPORT_INTERACTION_TRANSPORTATION_TYPE.
    query_interaction_transportation_type(
        federate: FederateHandle, interaction_class: InteractionClassHandle
    );

    // Ownership management

    /// Gives up attributes at once.
    unconditional_attribute_ownership_divestiture(
        object: ObjectInstanceHandle, attributes: Attributes
    );
    /// Offers attributes, and keeps them until somebody wants them and this federate confirms.
    negotiated_attribute_ownership_divestiture(
        object: ObjectInstanceHandle, attributes: Attributes, tag: Bytes
    );
    /// Completes a negotiated divestiture.
    confirm_divestiture(object: ObjectInstanceHandle, attributes: Attributes, tag: Bytes);
    /// Takes unowned attributes, and asks the owners for the rest.
    attribute_ownership_acquisition(
        object: ObjectInstanceHandle, attributes: Attributes, tag: Bytes
    );
    /// Takes those of the attributes that are unowned or on offer.
    attribute_ownership_acquisition_if_available(
        object: ObjectInstanceHandle, attributes: Attributes
    );
    /// Turns down all who want the attributes.
    attribute_ownership_release_denied(object: ObjectInstanceHandle, attributes: Attributes);
    /// Hands over those of the attributes that somebody wants.
    attribute_ownership_divestiture_if_wanted(
        object: ObjectInstanceHandle, attributes: Attributes
    ) -> divested: Attributes;
    /// Withdraws an offer.
    cancel_negotiated_attribute_ownership_divestiture(
        object: ObjectInstanceHandle, attributes: Attributes
    );
    /// Withdraws a request for attributes.
    cancel_attribute_ownership_acquisition(object: ObjectInstanceHandle, attributes: Attributes);
    /// Asks, for a callback, who owns an attribute.
    query_attribute_ownership(object: ObjectInstanceHandle, attribute: AttributeHandle);
    /// Whether this federate owns an attribute.
    is_attribute_owned_by_federate(
        object: ObjectInstanceHandle, attribute: AttributeHandle
    ) -> is_owned: bool;

    // Time management

    /// Starts to send in time stamp order, and to hold the constrained back.
    enable_time_regulation(lookahead: Interval);
    /// Stops holding the constrained back.
    disable_time_regulation();
    /// Starts to receive in time stamp order.
    enable_time_constrained();
    /// Stops waiting for the regulators.
    disable_time_constrained();
    /// Asks for `time`. All messages up to and at it are delivered before the grant.
    time_advance_request(time: Time);
    /// Asks for `time`. Messages at exactly that time may still come after the grant.
    time_advance_request_available(time: Time);
    /// Asks for the stamp of the next message, or for `time` if that is earlier.
    next_message_request(time: Time);
    /// As pacer_next_message_request, but messages at the granted time may still come.
    next_message_request_available(time: Time);
    /// Asks for every queued message, and for as much of `time` as is safe.
    flush_queue_request(time: Time);
    /// Lets messages in receive order come while a constrained federate is not advancing.
    enable_asynchronous_delivery();
    /// Undoes pacer_enable_asynchronous_delivery.
    disable_asynchronous_delivery();
    /// The lowest stamp that another regulator may still send, if there is one.
    query_galt() -> time: OptionalTime;
    /// This federate's logical time.
    query_logical_time() -> time: Time;
    /// The lowest stamp that this federate may still receive in order, if there is one.
    query_lits() -> time: OptionalTime;
    /// Changes the lookahead. An increase counts at once, a decrease as time advances.
    modify_lookahead(lookahead: Interval);
    /// The lookahead in effect.
    query_lookahead() -> lookahead: Interval;
    /// Takes back a message that was sent in time stamp order.
    retract(retraction: MessageRetractionHandle);
    /// Changes the order in which this federate sends owned attributes.
    change_attribute_order_type(
        object: ObjectInstanceHandle, attributes: Attributes, order: OrderType
    );
    /// Changes the order in which this federate sends a published class.
    change_interaction_order_type(interaction_class: InteractionClassHandle, order: OrderType);

    // Data distribution management

    /// Creates a region. It can be used once all its ranges are set and committed.
    create_region(dimensions: Dimensions) -> region: RegionHandle;
    /// Makes the changes to regions count.
    commit_region_modifications(regions: Regions);
    /// Deletes a region that is no longer used.
    delete_region(region: RegionHandle);
    /// Registers an instance whose attributes are updated with regions.
    register_object_instance_with_regions(
        object_class: ObjectClassHandle, pairs: AttributeRegionPairs, name: OptionalText
    ) -> object: ObjectInstanceHandle
        = |services| services.register_object_instance_with_regions(object_class, &pairs, name);
    /// Adds update regions to attributes.
    associate_regions_for_updates(object: ObjectInstanceHandle, pairs: AttributeRegionPairs)
        = |services| services.associate_regions_for_updates(object, &pairs);
    /// Takes update regions away from attributes.
    unassociate_regions_for_updates(object: ObjectInstanceHandle, pairs: AttributeRegionPairs)
        = |services| services.unassociate_regions_for_updates(object, &pairs);
    /// Subscribes to attributes within regions.
    subscribe_object_class_attributes_with_regions(
        object_class: ObjectClassHandle, pairs: AttributeRegionPairs, is_active: bool, rate: OptionalText
    ) = |services| {
        services.subscribe_object_class_attributes_with_regions(object_class, &pairs, is_active, rate)
    };
    /// Ends subscriptions to attributes within regions.
    unsubscribe_object_class_attributes_with_regions(
        object_class: ObjectClassHandle, pairs: AttributeRegionPairs
    ) = |services| {
        services.unsubscribe_object_class_attributes_with_regions(object_class, &pairs)
    };
    /// Subscribes to an interaction class within regions.
    subscribe_interaction_class_with_regions(
        interaction_class: InteractionClassHandle, regions: Regions, is_active: bool
    );
    /// Ends a subscription to an interaction class within regions.
    unsubscribe_interaction_class_with_regions(
        interaction_class: InteractionClassHandle, regions: Regions
    );
    /// Sends an interaction to the subscribers whose regions overlap one of these.
    send_interaction_with_regions(
        interaction_class: InteractionClassHandle, values: ParameterValues, regions: Regions, tag: Bytes, time: OptionalTime
    ) -> retraction: MessageRetractionHandle;
    /// Asks for the values of the attributes whose update regions overlap these.
    request_attribute_value_update_with_regions(
        object_class: ObjectClassHandle, pairs: AttributeRegionPairs, tag: Bytes
    ) = |services| {
        services.request_attribute_value_update_with_regions(object_class, &pairs, tag)
    };

    // Support services

    /// What the RTI does with this federate's objects if it is lost.
    get_automatic_resign_directive() -> action: ResignAction;
    /// Sets what the RTI does with this federate's objects if it is lost.
    set_automatic_resign_directive(action: ResignAction);
    /// The joined federate with this name.
    get_federate_handle(name: *const c_char) -> federate: FederateHandle;
    /// The name of a joined federate.
    get_federate_name(federate: FederateHandle) -> name: *mut c_char;
    /// The class with this full name, with or without the root, or with this unique leaf name.
    get_object_class_handle(name: *const c_char) -> object_class: ObjectClassHandle;
    /// The full name of an object class.
    get_object_class_name(object_class: ObjectClassHandle) -> name: *mut c_char;
    /// The class by which this federate knows an instance.
    get_known_object_class_handle(object: ObjectInstanceHandle) -> object_class: ObjectClassHandle;
    /// The known instance with this name.
    get_object_instance_handle(name: *const c_char) -> object: ObjectInstanceHandle;
    /// The name of a known instance.
    get_object_instance_name(object: ObjectInstanceHandle) -> name: *mut c_char;
    /// The attribute with this name that a class declares or inherits.
    get_attribute_handle(
        object_class: ObjectClassHandle, name: *const c_char
    ) -> attribute: AttributeHandle;
    /// The name of an attribute.
    get_attribute_name(
        object_class: ObjectClassHandle, attribute: AttributeHandle
    ) -> name: *mut c_char;
    /// The update rate with this name. The full rate is 0.
    get_update_rate_value(name: *const c_char) -> hertz: f64;
    /// The highest rate at which anybody subscribes to an attribute. The full rate is 0.
    get_update_rate_value_for_attribute(
        object: ObjectInstanceHandle, attribute: AttributeHandle
    ) -> hertz: f64;
    /// The class with this full name, with or without the root, or with this unique leaf name.
    get_interaction_class_handle(name: *const c_char) -> interaction_class: InteractionClassHandle;
    /// The full name of an interaction class.
    get_interaction_class_name(interaction_class: InteractionClassHandle) -> name: *mut c_char;
    /// The parameter with this name that a class declares or inherits.
    get_parameter_handle(
        interaction_class: InteractionClassHandle, name: *const c_char
    ) -> parameter: ParameterHandle;
    /// The name of a parameter.
    get_parameter_name(
        interaction_class: InteractionClassHandle, parameter: ParameterHandle
    ) -> name: *mut c_char;
    /// The order with this name.
    get_order_type(name: *const c_char) -> order: OrderType;
    /// The name of an order.
    get_order_name(order: OrderType) -> name: *mut c_char
        = |services| Result::Ok(services.get_order_name(order));
    /// The transportation with this name.
    get_transportation_type(name: *const c_char) -> transportation: TransportationType;
    /// The name of a transportation.
    get_transportation_name(transportation: TransportationType) -> name: *mut c_char
        = |services| Result::Ok(services.get_transportation_name(transportation));
    /// The dimensions that regions for an attribute can have.
    get_available_dimensions_for_class_attribute(
        object_class: ObjectClassHandle, attribute: AttributeHandle
    ) -> dimensions: Dimensions;
    /// The dimensions that regions for an interaction class can have.
    get_available_dimensions_for_interaction_class(
        interaction_class: InteractionClassHandle
    ) -> dimensions: Dimensions;
    /// The dimension with this name.
    get_dimension_handle(name: *const c_char) -> dimension: DimensionHandle;
    /// The name of a dimension.
    get_dimension_name(dimension: DimensionHandle) -> name: *mut c_char;
    /// The first coordinate beyond a dimension.
    get_dimension_upper_bound(dimension: DimensionHandle) -> bound: u64;
    /// The dimensions of a region.
    get_dimension_handle_set(region: RegionHandle) -> dimensions: Dimensions;
    /// A region's range, with this federate's uncommitted changes.
    get_range_bounds(region: RegionHandle, dimension: DimensionHandle) -> bounds: RangeBounds;
    /// Changes a region's range, as of the next commit.
    set_range_bounds(region: RegionHandle, dimension: DimensionHandle, bounds: RangeBounds);
    /// A federate's coordinate in the dimension HLAfederate.
    normalize_federate_handle(federate: FederateHandle) -> coordinate: u64;
    /// A group's coordinate in the dimension HLAserviceGroup.
    normalize_service_group(group: ServiceGroup) -> coordinate: u64
        = |services| Result::Ok(services.normalize_service_group(group));
    /// Turns advisories on. Only changes from now on are reported.
    enable_advisory_switch(advisory: AdvisorySwitch);
    /// Turns advisories off.
    disable_advisory_switch(advisory: AdvisorySwitch);
    /// The federation's implementation of logical time.
    get_time_type() -> time_type: TimeType
        = |services| Result::Ok(services.time_type());
    /// Treats a federate as lost, and tells all the reason. This is not a standard service.
    expel_federate(federate: FederateHandle, reason: *const c_char);
    /// Stores this federate's own state in the save. Call it on PACER_INITIATE_FEDERATE_SAVE. This is
    /// not a standard service.
    store_federate_state(state: Bytes);
    /// What this federate stored in the save, which is empty if it stored nothing. Call it on
    /// PACER_FEDERATION_RESTORED. The bytes stay the RTI's, and last until the handler returns. This
    /// is not a standard service.
    get_restored_federate_state() -> state: Bytes
        = |services| Result::Ok(services.get_restored_federate_state());
    /// Gives every member PACER_POSTED. This is not a standard service.
    post(topic: *const c_char, text: *const c_char);
}
