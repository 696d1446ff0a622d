//! The calls of a joined federate, by their numbers in `CallRequest`. The numbers in `m.get(n)` are
//! those of the fields of that call's message.

use super::values::{Pairs, coordinate, read_interval, read_time};
use crate::protobuf::{Field, Put, Set, envelope};
use pacer_rti::*;

/// A response has its call's number plus one, and its result as field 1.
pub(super) fn response(call: u32, result: impl Put) -> Vec<u8> {
    envelope(call + 1, &[&result])
}

/// A result that says whether it is valid.
fn optional<T: Put>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_some(), value)
}

/// Updates and interactions.
pub(super) fn is_send(call: u32) -> bool {
    matches!(call, 62..=65 | 121 | 122)
}

/// The requests to advance time.
pub(super) fn is_advance(call: u32) -> bool {
    matches!(call, 93..=FLUSH_QUEUE_REQUEST)
}

pub(super) const FLUSH_QUEUE_REQUEST: u32 = 97;
pub(super) const NORMALIZE_INSTANCE: u32 = 155;
pub(super) const SET_SERVICE_REPORTING: u32 = 169;

/// Makes the table of calls: a number, and what it does with the services and the message.
macro_rules! calls {
    ($call:ident: $($number:pat $(if $guard:expr)? => $service:expr,)* ; $otherwise:expr) => {
        match $call {
            $($number $(if $guard)? => Ok(response($call, $service?)),)*
            _ => $otherwise,
        }
    };
}

pub(super) fn perform(f: &mut Services, call: u32, m: Field<'_>) -> Result<Vec<u8>> {
    let time_type = f.time_type();
    let time = |number| read_time(m.get(number)?, time_type);
    let interval = |number| read_interval(m.get(number)?, time_type);
    let pairs = |number| m.get::<Pairs>(number);
    let attributes = |number| m.set::<(AttributeHandle, &[u8])>(number);
    let parameters = |number| m.set::<(ParameterHandle, &[u8])>(number);
    calls! { call:
        20 => f.register_federation_synchronization_point(m.get(1)?, m.get(2)?, &[]),
        21 => f.register_federation_synchronization_point(m.get(1)?, m.get(2)?, &m.set(3)?),
        22 => f.synchronization_point_achieved(m.get(1)?, m.get(2)?),
        23 => f.request_federation_save(m.get(1)?, None),
        24 => f.request_federation_save(m.get(1)?, Some(time(2)?)),
        25 => f.federate_save_begun(),
        26 => f.federate_save_complete(),
        27 => f.federate_save_not_complete(),
        28 => f.abort_federation_save(),
        29 => f.query_federation_save_status(),
        30 => f.request_federation_restore(m.get(1)?),
        31 => f.federate_restore_complete(),
        32 => f.federate_restore_not_complete(),
        33 => f.abort_federation_restore(),
        34 => f.query_federation_restore_status(),

        35 => f.publish_object_class_attributes(m.get(1)?, &m.set(2)?),
        36 => f.unpublish_object_class(m.get(1)?),
        37 => f.unpublish_object_class_attributes(m.get(1)?, &m.set(2)?),
        38 => f.publish_interaction_class(m.get(1)?),
        39 => f.unpublish_interaction_class(m.get(1)?),
        43..=46 => f.subscribe_object_class_attributes_with(m.get(1)?, &m.set(2)?, call < 45, Some(m.get(3)?)),
        47 => f.unsubscribe_object_class(m.get(1)?),
        48 => f.unsubscribe_object_class_attributes(m.get(1)?, &m.set(2)?),
        49 => f.subscribe_interaction_class(m.get(1)?),
        50 => f.subscribe_interaction_class_passively(m.get(1)?),
        51 => f.unsubscribe_interaction_class(m.get(1)?),

        56 => f.reserve_object_instance_name(m.get(1)?),
        57 => f.release_object_instance_name(m.get(1)?),
        58 => f.reserve_multiple_object_instance_name(&m.all::<&str>(1)?),
        59 => f.release_multiple_object_instance_name(&m.all::<&str>(1)?),
        60 => f.register_object_instance(m.get(1)?),
        61 => f.register_object_instance_with_name(m.get(1)?, m.get(2)?),
        62 => f.update_attribute_values(m.get(1)?, attributes(2)?, m.get(3)?, None),
        63 => f.update_attribute_values(m.get(1)?, attributes(2)?, m.get(3)?, Some(time(4)?)).map(optional),
        64 => f.send_interaction(m.get(1)?, parameters(2)?, m.get(3)?, None),
        65 => f.send_interaction(m.get(1)?, parameters(2)?, m.get(3)?, Some(time(4)?)).map(optional),
        68 => f.delete_object_instance(m.get(1)?, m.get(2)?, None),
        69 => f.delete_object_instance(m.get(1)?, m.get(2)?, Some(time(3)?)).map(optional),
        70 => f.local_delete_object_instance(m.get(1)?),
        71 => f.request_attribute_value_update(m.get(1)?, &m.set(2)?, m.get(3)?),
        72 => f.request_class_attribute_value_update(m.get(1)?, &m.set(2)?, m.get(3)?),
        73 => f.request_attribute_transportation_type_change(m.get(1)?, &m.set(2)?, m.get(3)?),
        75 => f.query_attribute_transportation_type(m.get(1)?, m.get(2)?),
        76 => f.request_interaction_transportation_type_change(m.get(1)?, m.get(2)?),
        77 => f.query_interaction_transportation_type(m.get(1)?, m.get(2)?),

        78 => f.unconditional_attribute_ownership_divestiture(m.get(1)?, &m.set(2)?),
        79 => f.negotiated_attribute_ownership_divestiture(m.get(1)?, &m.set(2)?, m.get(3)?),
        80 => f.confirm_divestiture(m.get(1)?, &m.set(2)?, m.get(3)?),
        81 => f.attribute_ownership_acquisition(m.get(1)?, &m.set(2)?, m.get(3)?),
        82 => f.attribute_ownership_acquisition_if_available(m.get(1)?, &m.set(2)?),
        83 => f.attribute_ownership_release_denied(m.get(1)?, &m.set(2)?),
        84 => f.attribute_ownership_divestiture_if_wanted(m.get(1)?, &m.set(2)?).map(Set),
        85 => f.cancel_negotiated_attribute_ownership_divestiture(m.get(1)?, &m.set(2)?),
        86 => f.cancel_attribute_ownership_acquisition(m.get(1)?, &m.set(2)?),
        87 => query_ownership(f, m.get(1)?, &m.set(2)?),
        88 => f.is_attribute_owned_by_federate(m.get(1)?, m.get(2)?),

        89 => f.enable_time_regulation(interval(1)?),
        90 => f.disable_time_regulation(),
        91 => f.enable_time_constrained(),
        92 => f.disable_time_constrained(),
        93 => f.time_advance_request(time(1)?),
        94 => f.time_advance_request_available(time(1)?),
        95 => f.next_message_request(time(1)?),
        96 => f.next_message_request_available(time(1)?),
        FLUSH_QUEUE_REQUEST => f.flush_queue_request(time(1)?),
        98 => f.enable_asynchronous_delivery(),
        99 => f.disable_asynchronous_delivery(),
        100 => f.query_galt().map(optional),
        101 => f.query_logical_time(),
        102 => f.query_lits().map(optional),
        103 => f.modify_lookahead(interval(1)?),
        104 => f.query_lookahead(),
        105 => f.retract(m.get(1)?),
        106 => f.change_attribute_order_type(m.get(1)?, &m.set(2)?, m.get(3)?),
        108 => f.change_interaction_order_type(m.get(1)?, m.get(2)?),

        109 => f.create_region(&m.set(1)?),
        110 => f.commit_region_modifications(&m.set(1)?),
        111 => f.delete_region(m.get(1)?),
        112 => f.register_object_instance_with_regions(m.get(1)?, &pairs(2)?.borrowed(), None),
        113 => f.register_object_instance_with_regions(m.get(1)?, &pairs(2)?.borrowed(), Some(m.get(3)?)),
        114 => f.associate_regions_for_updates(m.get(1)?, &pairs(2)?.borrowed()),
        115 => f.unassociate_regions_for_updates(m.get(1)?, &pairs(2)?.borrowed()),
        116 | 117 => f.subscribe_object_class_attributes_with_regions(m.get(1)?, &pairs(2)?.borrowed(), m.get(3)?, Some(m.get(4)?)),
        118 => f.unsubscribe_object_class_attributes_with_regions(m.get(1)?, &pairs(2)?.borrowed()),
        119 => f.subscribe_interaction_class_with_regions(m.get(1)?, &m.set(3)?, m.get(2)?),
        120 => f.unsubscribe_interaction_class_with_regions(m.get(1)?, &m.set(2)?),
        121 => f.send_interaction_with_regions(m.get(1)?, parameters(2)?, &m.set(3)?, m.get(4)?, None),
        122 => f.send_interaction_with_regions(m.get(1)?, parameters(2)?, &m.set(3)?, m.get(4)?, Some(time(5)?)).map(optional),
        123 => f.request_attribute_value_update_with_regions(m.get(1)?, &pairs(2)?.borrowed(), m.get(3)?),

        124 => f.get_federate_handle(m.get(1)?),
        125 => f.get_federate_name(m.get(1)?),
        126 => f.get_object_class_handle(m.get(1)?),
        127 => f.get_object_class_name(m.get(1)?),
        128 => f.get_known_object_class_handle(m.get(1)?),
        129 => f.get_object_instance_handle(m.get(1)?),
        130 => f.get_object_instance_name(m.get(1)?),
        131 => f.get_attribute_handle(m.get(1)?, m.get(2)?),
        132 => f.get_attribute_name(m.get(1)?, m.get(2)?),
        133 => f.get_update_rate_value(m.get(1)?),
        134 => f.get_update_rate_value_for_attribute(m.get(1)?, m.get(2)?),
        135 => f.get_interaction_class_handle(m.get(1)?),
        136 => f.get_interaction_class_name(m.get(1)?),
        137 => f.get_parameter_handle(m.get(1)?, m.get(2)?),
        138 => f.get_parameter_name(m.get(1)?, m.get(2)?),
        139 => f.get_order_type(m.get(1)?),
        140 => m.get(1).map(|order| f.get_order_name(order)),
        141 => f.get_transportation_type(m.get(1)?),
        142 => m.get(1).map(|transportation| f.get_transportation_name(transportation)),
        143 => class_dimensions(f, m.get(1)?).map(Set),
        144 => f.get_available_dimensions_for_interaction_class(m.get(1)?).map(Set),
        145 => f.get_dimension_handle(m.get(1)?),
        146 => f.get_dimension_name(m.get(1)?),
        147 => f.get_dimension_upper_bound(m.get(1)?).map(coordinate),
        148 => f.get_dimension_handle_set(m.get(1)?).map(Set),
        149 => f.get_range_bounds(m.get(1)?, m.get(2)?),
        150 => f.set_range_bounds(m.get(1)?, m.get(2)?, m.get(3)?),
        151 => m.get(1).map(|group| f.normalize_service_group(group)),
        152 => f.normalize_federate_handle(m.get(1)?),

        153 => m.get(1).and_then(|class: ObjectClassHandle| f.get_object_class_name(class).map(|_| u64::from(class.0))),
        154 => m.get(1).and_then(|class: InteractionClassHandle| f.get_interaction_class_name(class).map(|_| u64::from(class.0))),
        NORMALIZE_INSTANCE => normalize_instance(f, m.get(1)?),

        156 | 158 | 160 | 162 => f.refresh().map(|()| f.is_advisory_switch_enabled(advisory(call))),
        157 | 159 | 161 | 163 => set_advisory(f, advisory(call), m.get(1)?),
        164 => f.get_switch(MomSwitch::ConveyRegionDesignatorSets),
        165 => f.set_switch(MomSwitch::ConveyRegionDesignatorSets, m.get(1)?),
        166 => f.get_automatic_resign_directive(),
        167 => f.set_automatic_resign_directive(m.get(1)?),
        168 => f.get_switch(MomSwitch::ServiceReporting),
        SET_SERVICE_REPORTING => f.set_switch(MomSwitch::ServiceReporting, m.get(1)?),
        170 => f.get_switch(MomSwitch::ExceptionReporting),
        171 => f.set_switch(MomSwitch::ExceptionReporting, m.get(1)?),
        173 if !m.get::<bool>(1)? => f.refresh(),
        174 => f.get_switch(MomSwitch::AutoProvide),
        // Of the switches that HLA 4 adds, Pacer behaves as if only the non-regulated grant were on.
        172 | 175..=178 => f.refresh().map(|()| call == 178),
        ;
        Err(Error::new(Exception::RTIinternalError, format_args!("Pacer has no service for call {call} of the Federate Protocol")))
    }
}

fn query_ownership(
    f: &mut Services,
    object: ObjectInstanceHandle,
    attributes: &[AttributeHandle],
) -> Result<()> {
    // All are checked first, so that a refused call causes no callback.
    attributes
        .iter()
        .try_for_each(|&attribute| f.is_attribute_owned_by_federate(object, attribute).map(drop))?;
    attributes.iter().try_for_each(|&attribute| f.query_attribute_ownership(object, attribute))
}

fn class_dimensions(
    f: &Services,
    class: ObjectClassHandle,
) -> Result<std::collections::BTreeSet<DimensionHandle>> {
    f.get_object_class_name(class)?;
    let model = f.object_model();
    let attributes = model.object_class(class).into_iter().flat_map(|class| &class.attributes);
    Ok(attributes
        .filter_map(|&attribute| model.attribute(attribute))
        .flat_map(|attribute| attribute.dimensions.iter().copied())
        .collect())
}

/// A coordinate need not be unique.
fn normalize_instance(f: &Services, object: ObjectInstanceHandle) -> Result<u64> {
    f.get_known_object_class_handle(object)?;
    Ok(u64::from(object.0 as u32))
}

fn advisory(call: u32) -> Switch {
    use Switch::*;
    [ObjectClassRelevance, AttributeRelevance, AttributeScope, InteractionRelevance]
        [(call as usize - 156) / 2]
}

/// In HLA 4 it is no error to set a switch to what it is.
fn set_advisory(f: &mut Services, switch: Switch, is_on: bool) -> Result<()> {
    match is_on {
        _ if f.is_advisory_switch_enabled(switch) == is_on => f.refresh(),
        true => f.enable_advisory_switch(switch),
        false => f.disable_advisory_switch(switch),
    }
}
