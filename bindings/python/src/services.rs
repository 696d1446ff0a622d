//! The table of services.

use crate::answers::{Answer, attribute_names};
use crate::arguments::*;
use crate::federate::Services;
use pacer_rti::Switch;
use pyo3::prelude::*;

/// A row is a Python signature. It calls the Rust service of that name with the resolved arguments,
/// those marked `as lent` by reference, unless it has a body.
macro_rules! services {
    (@call $services:ident $name:ident ($($argument:expr),*)) => { $services.$name($($argument),*) };
    (@call $services:ident $name:ident $arguments:tt $it:ident $body:expr) => {{
        let $it = $services;
        $body
    }};
    (@pass $argument:ident) => { $argument };
    (@pass $argument:ident $lend:ident) => { &$argument };
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($argument:ident $(as $lend:ident)?: $kind:ty $(= $default:expr)?),*)
        $(=> |$it:ident| $body:expr)?;
    )*) => {
        #[pymethods]
        impl Services {$(
            $(#[$attribute])*
            #[pyo3(signature = ($($argument $(= $default)?),*))]
            fn $name<'py>(
                &self,
                py: Python<'py>,
                $($argument: $kind),*
            ) -> PyResult<Bound<'py, PyAny>> {
                let result = self.call(py, |services| {
                    let scope = &mut Scope::new(services);
                    $(let $argument = $argument.resolve(scope)?;)*
                    let services = &mut *scope.services;
                    services!(
                        @call services $name ($(services!(@pass $argument $($lend)?)),*)
                        $($it $body)?
                    )
                });
                result?.answer(py)
            }
        )*}
    };
}

const NO_TAG: Tag = Ready(Vec::new());

services! {
    // Federation management
    fn resign_federation_execution(action: Action);
    fn resign_automatically();
    fn expel_federate(federate: Peer, reason as lent: Text);
    fn register_federation_synchronization_point(
        label as lent: Text, tag as lent: Tag = NO_TAG, federates as lent: Many<Peer> = Many(Vec::new())
    );
    fn synchronization_point_achieved(label as lent: Text, successfully: Flag = Ready(true));
    fn request_federation_save(label as lent: Text, time: Option<Time> = None);
    fn federate_save_begun();
    fn store_federate_state(state as lent: Tag);
    fn get_restored_federate_state() => |services| Ok(services.get_restored_federate_state().to_vec());
    fn federate_save_complete();
    fn federate_save_not_complete();
    fn abort_federation_save();
    fn query_federation_save_status();
    fn request_federation_restore(label as lent: Text);
    fn federate_restore_complete();
    fn federate_restore_not_complete();
    fn abort_federation_restore();
    fn query_federation_restore_status();
    fn post(topic as lent: Text, text as lent: Text);

    // Declaration management
    fn publish_object_class_attributes(object_class: ObjectClass, attributes as lent: Attributes);
    fn unpublish_object_class(object_class: ObjectClass);
    fn unpublish_object_class_attributes(object_class: ObjectClass, attributes as lent: Attributes);
    fn publish_interaction_class(interaction_class: InteractionClass);
    fn unpublish_interaction_class(interaction_class: InteractionClass);
    fn subscribe_object_class_attributes(
        object_class: ObjectClass, attributes: Attributes, active: Flag = Ready(true), rate: Option<Text> = None
    )
        => |it| it.subscribe_object_class_attributes_with(object_class, &attributes, active, rate.as_deref());
    fn unsubscribe_object_class(object_class: ObjectClass);
    fn unsubscribe_object_class_attributes(
        object_class: ObjectClass, attributes as lent: Attributes
    );
    fn subscribe_interaction_class(interaction_class: InteractionClass, active: Flag = Ready(true))
        => |it| match active {
            true => it.subscribe_interaction_class(interaction_class),
            false => it.subscribe_interaction_class_passively(interaction_class),
        };
    fn unsubscribe_interaction_class(interaction_class: InteractionClass);

    // Object management
    fn reserve_object_instance_name(name as lent: Text);
    fn release_object_instance_name(name as lent: Text);
    fn reserve_multiple_object_instance_name(names as lent: Many<Text>);
    fn release_multiple_object_instance_name(names as lent: Many<Text>);
    fn register_object_instance(object_class: ObjectClass, name: Option<Text> = None)
        => |it| match name {
            Some(name) => it.register_object_instance_with_name(object_class, &name),
            None => it.register_object_instance(object_class),
        };
    fn local_delete_object_instance(object: Object);
    fn request_attribute_value_update(
        object: Object, attributes as lent: Attributes, tag as lent: Tag = NO_TAG
    );
    fn request_class_attribute_value_update(
        object_class: ObjectClass, attributes as lent: Attributes, tag as lent: Tag = NO_TAG
    );
    fn request_attribute_transportation_type_change(
        object: Object, attributes as lent: Attributes, transportation: Transportation
    );
    fn query_attribute_transportation_type(object: Object, attribute: Attribute);
    fn request_interaction_transportation_type_change(
        interaction_class: InteractionClass, transportation: Transportation
    );
    fn query_interaction_transportation_type(federate: Peer, interaction_class: InteractionClass);

    // Ownership management
    fn unconditional_attribute_ownership_divestiture(
        object: Object, attributes as lent: Attributes
    );
    fn negotiated_attribute_ownership_divestiture(
        object: Object, attributes as lent: Attributes, tag as lent: Tag = NO_TAG
    );
    fn confirm_divestiture(
        object: Object, attributes as lent: Attributes, tag as lent: Tag = NO_TAG
    );
    fn attribute_ownership_acquisition(
        object: Object, attributes as lent: Attributes, tag as lent: Tag = NO_TAG
    );
    fn attribute_ownership_acquisition_if_available(object: Object, attributes as lent: Attributes);
    fn attribute_ownership_release_denied(object: Object, attributes as lent: Attributes);
    fn attribute_ownership_divestiture_if_wanted(object: Object, attributes: Attributes)
        => |it| {
            let divested = it.attribute_ownership_divestiture_if_wanted(object, &attributes)?;
            Ok(attribute_names(it.object_model(), &divested))
        };
    fn cancel_negotiated_attribute_ownership_divestiture(
        object: Object, attributes as lent: Attributes
    );
    fn cancel_attribute_ownership_acquisition(object: Object, attributes as lent: Attributes);
    fn query_attribute_ownership(object: Object, attribute: Attribute);
    fn is_attribute_owned_by_federate(object: Object, attribute: Attribute);

    // Time management
    fn enable_time_regulation(lookahead: Interval);
    fn disable_time_regulation();
    fn enable_time_constrained();
    fn disable_time_constrained();
    fn time_advance_request(time: Time);
    fn time_advance_request_available(time: Time);
    fn next_message_request(time: Time);
    fn next_message_request_available(time: Time);
    fn flush_queue_request(time: Time);
    fn enable_asynchronous_delivery();
    fn disable_asynchronous_delivery();
    fn query_galt();
    fn query_logical_time();
    fn query_lits();
    fn modify_lookahead(lookahead: Interval);
    fn query_lookahead();
    fn retract(message: Retraction);
    fn change_attribute_order_type(object: Object, attributes as lent: Attributes, order: Order);
    fn change_interaction_order_type(interaction_class: InteractionClass, order: Order);

    // Data distribution management
    fn create_region(dimensions as lent: Many<Dimension>);
    fn commit_region_modifications(regions as lent: Regions);
    fn delete_region(region: Region);
    fn register_object_instance_with_regions(
        object_class: ObjectClass, regions: Associations, name: Option<Text> = None
    )
        => |it| it.register_object_instance_with_regions(object_class, &lend(&regions), name.as_deref());
    fn associate_regions_for_updates(object: Object, regions: Associations)
        => |it| it.associate_regions_for_updates(object, &lend(&regions));
    fn unassociate_regions_for_updates(object: Object, regions: Associations)
        => |it| it.unassociate_regions_for_updates(object, &lend(&regions));
    fn subscribe_object_class_attributes_with_regions(
        object_class: ObjectClass, regions: Associations, active: Flag = Ready(true), rate: Option<Text> = None
    )
        => |it| it.subscribe_object_class_attributes_with_regions(object_class, &lend(&regions), active, rate.as_deref());
    fn unsubscribe_object_class_attributes_with_regions(
        object_class: ObjectClass, regions: Associations
    )
        => |it| it.unsubscribe_object_class_attributes_with_regions(object_class, &lend(&regions));
    fn subscribe_interaction_class_with_regions(
        interaction_class: InteractionClass, regions as lent: Regions, active: Flag = Ready(true)
    );
    fn unsubscribe_interaction_class_with_regions(
        interaction_class: InteractionClass, regions as lent: Regions
    );
    fn request_attribute_value_update_with_regions(
        object_class: ObjectClass, regions: Associations, tag: Tag = NO_TAG
    )
        => |it| it.request_attribute_value_update_with_regions(object_class, &lend(&regions), &tag);

    // Support services
    fn get_automatic_resign_directive();
    fn set_automatic_resign_directive(action: Action);
    fn get_federate_handle(name as lent: Text);
    fn get_federate_name(federate: Peer)
        => |it| it.get_federate_name(federate).map(String::from);
    fn get_object_class_handle(name as lent: Text);
    fn get_object_class_name(object_class: ObjectClass)
        => |it| it.get_object_class_name(object_class).map(String::from);
    fn get_known_object_class_handle(object: Object);
    fn get_object_instance_handle(name as lent: Text);
    fn get_object_instance_name(object: Object);
    fn get_attribute_handle(object_class: ObjectClass, name as lent: Text);
    fn get_attribute_name(object_class: ObjectClass, attribute: Attribute)
        => |it| it.get_attribute_name(object_class, attribute).map(String::from);
    fn get_update_rate_value(name as lent: Text);
    fn get_update_rate_value_for_attribute(object: Object, attribute: Attribute);
    fn get_interaction_class_handle(name as lent: Text);
    fn get_interaction_class_name(interaction_class: InteractionClass)
        => |it| it.get_interaction_class_name(interaction_class).map(String::from);
    fn get_parameter_handle(interaction_class: InteractionClass, name as lent: Text);
    fn get_parameter_name(interaction_class: InteractionClass, parameter: Parameter)
        => |it| it.get_parameter_name(interaction_class, parameter).map(String::from);
    fn get_order_type(name as lent: Text);
    fn get_order_name(order: Order)
        => |it| Ok(it.get_order_name(order).to_owned());
    fn get_transportation_type(name as lent: Text);
    fn get_transportation_name(transportation: Transportation)
        => |it| Ok(it.get_transportation_name(transportation).to_owned());
    fn get_available_dimensions_for_class_attribute(
        object_class: ObjectClass, attribute: Attribute
    )
        => |it| it.get_available_dimensions_for_class_attribute(object_class, attribute).map(Vec::from);
    fn get_available_dimensions_for_interaction_class(interaction_class: InteractionClass)
        => |it| it.get_available_dimensions_for_interaction_class(interaction_class).map(Vec::from);
    fn get_dimension_handle(name as lent: Text);
    fn get_dimension_name(dimension: Dimension)
        => |it| it.get_dimension_name(dimension).map(String::from);
    fn get_dimension_upper_bound(dimension: Dimension);
    fn get_dimension_handle_set(region: Region);
    fn get_range_bounds(region: Region, dimension: Dimension);
    fn set_range_bounds(region: Region, dimension: Dimension, bounds: Bounds);
    fn normalize_federate_handle(federate: Peer);
    fn normalize_service_group(group: Group)
        => |it| Ok(it.normalize_service_group(group));
    fn enable_object_class_relevance_advisory_switch()
        => |it| it.enable_advisory_switch(Switch::ObjectClassRelevance);
    fn disable_object_class_relevance_advisory_switch()
        => |it| it.disable_advisory_switch(Switch::ObjectClassRelevance);
    fn enable_attribute_relevance_advisory_switch()
        => |it| it.enable_advisory_switch(Switch::AttributeRelevance);
    fn disable_attribute_relevance_advisory_switch()
        => |it| it.disable_advisory_switch(Switch::AttributeRelevance);
    fn enable_attribute_scope_advisory_switch()
        => |it| it.enable_advisory_switch(Switch::AttributeScope);
    fn disable_attribute_scope_advisory_switch()
        => |it| it.disable_advisory_switch(Switch::AttributeScope);
    fn enable_interaction_relevance_advisory_switch()
        => |it| it.enable_advisory_switch(Switch::InteractionRelevance);
    fn disable_interaction_relevance_advisory_switch()
        => |it| it.disable_advisory_switch(Switch::InteractionRelevance);
    fn enable_callbacks();
    fn disable_callbacks();
}

/// Its time and tag are keywords, like those of the other messages.
#[pymethods]
impl Services {
    #[pyo3(signature = (object, *, time=None, tag=NO_TAG))]
    fn delete_object_instance<'py>(
        &self,
        py: Python<'py>,
        object: Object,
        time: Option<Time>,
        tag: Tag,
    ) -> PyResult<Bound<'py, PyAny>> {
        let result = self.call(py, |services| {
            let scope = &mut Scope::new(services);
            let (object, time) = (object.resolve(scope)?, time.resolve(scope)?);
            services.delete_object_instance(object, &tag.0, time)
        });
        result?.answer(py)
    }
}

macro_rules! states {
    ($($name:ident = |$it:ident| $value:expr;)*) => {
        #[pymethods]
        impl Services {$(
            #[getter]
            fn $name<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.call(py, |$it| Ok($value))?.answer(py)
            }
        )*}
    };
}

states! {
    federation_name = |it| it.federation_name().to_owned();
    handle = |it| it.federate_handle();
    name = |it| {
        let own = it.members().find(|member| member.handle == it.federate_handle());
        own.map(|member| member.name.clone())
    };
    is_joined = |it| it.is_joined();
    time_type = |it| it.time_type();
    phase = |it| it.phase();
}
