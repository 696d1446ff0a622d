//! The calls that federates make and the callbacks that they get, in the model's terms.

use super::model::*;
use crate::support::{Federate, H};
use fastrand::Rng;
use pacer_fom::{AttributeHandle, OrderType, ResignAction};
use pacer_rti_core::{
    Callback, Delivery, MessageRetractionHandle, ObjectInstanceHandle, RangeBounds, Result,
};

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Join,
    Resign(ResignAction),
    Regulate(u64),
    StopRegulating,
    Constrain,
    StopConstraint,
    Lookahead(u64),
    Asynchronous(bool),
    Advance(Request),
    Send { id: Id, subject: Subject, stamp: Option<u64>, is_regional: bool },
    Retract(Id, MessageRetractionHandle),
    PublishEvents,
    Publish(bool),
    Subscribe { topic: usize, is_regional: bool, is_on: bool },
    CreateRegion,
    Move(Range),
    Register,
    Associate(usize, bool),
    Transfer(usize, usize, Step),
    Save(Option<u64>),
    AbortSave,
    SaveBegun,
    SaveComplete(bool),
    Restore,
    RestoreComplete(bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen {
    Message { id: Option<Id>, subject: Subject, stamp: Option<u64>, is_ordered: bool },
    Grant(u64),
    Regulating(u64),
    Constrained(u64),
    Retraction,
    Discover(usize),
    Ownership(News, usize, usize),
}

pub fn attribute_handles() -> [AttributeHandle; 3] {
    [H.position, H.fuel, H.privilege]
}

pub fn handle(object: usize) -> ObjectInstanceHandle {
    ObjectInstanceHandle(object as u64 + 1)
}

/// A callback as the model sees it: once for each attribute, or not at all.
pub fn translate(scale: Scale, callback: &Callback<'_>) -> Vec<Seen> {
    use Callback::*;
    let index = |object: &ObjectInstanceHandle| object.0 as usize - 1;
    let message = |subject, delivery: &Delivery<'_>| Seen::Message {
        id: delivery.tag.first_chunk().map(|&[sender, serial]| (sender, serial)),
        subject,
        stamp: delivery.time.map(|time| scale.rank(time)),
        is_ordered: delivery.received_order == OrderType::TimeStamp,
    };
    let each = |news, object, attributes: &[AttributeHandle]| {
        let has = |&attribute: &usize| attributes.contains(&attribute_handles()[attribute]);
        (0..3)
            .filter(has)
            .map(|attribute| Seen::Ownership(news, index(object), attribute))
            .collect()
    };
    vec![match callback {
        ReceiveInteraction { delivery, .. } => message(Subject::Event, delivery),
        ReflectAttributeValues { object, values, delivery, .. } => {
            let has = [H.position, H.fuel].map(|attribute| values.get(attribute).is_some());
            message(Subject::Update(index(object), has), delivery)
        }
        RemoveObjectInstance { object, delivery } => {
            message(Subject::Removal(index(object)), delivery)
        }
        TimeAdvanceGrant(time) => Seen::Grant(scale.rank(*time)),
        TimeRegulationEnabled(time) => Seen::Regulating(scale.rank(*time)),
        TimeConstrainedEnabled(time) => Seen::Constrained(scale.rank(*time)),
        RequestRetraction(_) => Seen::Retraction,
        DiscoverObjectInstance { object, .. } => Seen::Discover(index(object)),
        AttributeOwnershipAcquisitionNotification { object, attributes, .. } => {
            return each(News::Acquired, object, attributes);
        }
        AttributeOwnershipUnavailable { object, attributes } => {
            return each(News::Unavailable, object, attributes);
        }
        ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes } => {
            return each(News::Cancelled, object, attributes);
        }
        RequestAttributeOwnershipRelease { object, attributes, .. } => {
            return each(News::Release, object, attributes);
        }
        RequestDivestitureConfirmation { object, attributes } => {
            return each(News::Confirm, object, attributes);
        }
        RequestAttributeOwnershipAssumption { object, attributes, .. } => {
            return each(News::Offer, object, attributes);
        }
        _ => return Vec::new(),
    }]
}

/// What a call gives back that the model must remember.
pub enum Answer {
    Nothing,
    Region(pacer_rti_core::RegionHandle),
    Sent(Option<MessageRetractionHandle>),
}

/// Makes any call but `Join`.
pub fn perform(
    rti: &mut Federate,
    who: usize,
    region: &[pacer_rti_core::RegionHandle],
    call: Call,
) -> Result<Answer> {
    let scale = Scale(rti.time_type());
    let class = if Model::deals_in_cars(who) { H.car } else { H.vehicle };
    let all = attribute_handles();
    match call {
        Call::Join => unreachable!(),
        Call::Resign(action) => rti.resign_federation_execution(action),
        Call::Regulate(lookahead) => rti.enable_time_regulation(scale.interval(lookahead)),
        Call::StopRegulating => rti.disable_time_regulation(),
        Call::Constrain => rti.enable_time_constrained(),
        Call::StopConstraint => rti.disable_time_constrained(),
        Call::Lookahead(lookahead) => rti.modify_lookahead(scale.interval(lookahead)),
        Call::Asynchronous(true) => rti.enable_asynchronous_delivery(),
        Call::Asynchronous(false) => rti.disable_asynchronous_delivery(),
        Call::Advance(Request { kind, target, is_available }) => match (kind, is_available) {
            (Kind::Step, false) => rti.time_advance_request(scale.time(target)),
            (Kind::Step, true) => rti.time_advance_request_available(scale.time(target)),
            (Kind::Flush, _) => rti.flush_queue_request(scale.time(target)),
            (_, false) => rti.next_message_request(scale.time(target)),
            (_, true) => rti.next_message_request_available(scale.time(target)),
        },
        Call::Send { id, subject, stamp, is_regional } => {
            let (tag, time) = (&[id.0, id.1], stamp.map(|stamp| scale.time(stamp)));
            let sent = match subject {
                Subject::Event if is_regional => {
                    rti.send_interaction_with_regions(H.crash, [(H.what, tag)], region, tag, time)
                }
                Subject::Event => rti.send_interaction(H.crash, [(H.what, tag)], tag, time),
                Subject::Update(object, has) => {
                    let values = (0..2).filter(|&index| has[index]).map(|index| (all[index], tag));
                    rti.update_attribute_values(handle(object), values, tag, time)
                }
                Subject::Removal(object) => rti.delete_object_instance(handle(object), tag, time),
            };
            return sent.map(Answer::Sent);
        }
        Call::Retract(_, message) => rti.retract(message),
        Call::PublishEvents => rti.publish_interaction_class(H.crash),
        Call::Publish(true) => rti.publish_object_class_attributes(class, &all),
        Call::Publish(false) => rti.unpublish_object_class(class),
        Call::Subscribe { topic: EVENT, is_regional, is_on } => match (is_regional, is_on) {
            (false, true) => rti.subscribe_interaction_class(H.event),
            (false, false) => rti.unsubscribe_interaction_class(H.event),
            (true, true) => rti.subscribe_interaction_class_with_regions(H.event, region, true),
            (true, false) => rti.unsubscribe_interaction_class_with_regions(H.event, region),
        },
        Call::Subscribe { topic, is_regional, is_on } => {
            let (one, within) = (&all[topic..=topic], &[(&all[topic..=topic], region)]);
            match (is_regional, is_on) {
                (false, true) => rti.subscribe_object_class_attributes(class, one),
                (false, false) => rti.unsubscribe_object_class_attributes(class, one),
                (true, true) => {
                    rti.subscribe_object_class_attributes_with_regions(class, within, true, None)
                }
                (true, false) => {
                    rti.unsubscribe_object_class_attributes_with_regions(class, within)
                }
            }
        }
        Call::CreateRegion => return rti.create_region(&[H.x]).map(Answer::Region),
        Call::Move((lower, upper)) => rti
            .set_range_bounds(region[0], H.x, RangeBounds { lower, upper })
            .and_then(|()| rti.commit_region_modifications(region)),
        Call::Register => rti.register_object_instance(class).map(drop),
        Call::Associate(object, true) => {
            rti.associate_regions_for_updates(handle(object), &[(&[H.position], region)])
        }
        Call::Associate(object, false) => {
            rti.unassociate_regions_for_updates(handle(object), &[(&[H.position], region)])
        }
        Call::Transfer(object, attribute, step) => {
            let (object, one) = (handle(object), &all[attribute..=attribute]);
            match step {
                Step::Divest => rti.unconditional_attribute_ownership_divestiture(object, one),
                Step::Negotiate => rti.negotiated_attribute_ownership_divestiture(object, one, &[]),
                Step::Confirm => rti.confirm_divestiture(object, one, &[]),
                Step::CancelNegotiation => {
                    rti.cancel_negotiated_attribute_ownership_divestiture(object, one)
                }
                Step::DivestIfWanted => {
                    rti.attribute_ownership_divestiture_if_wanted(object, one).map(drop)
                }
                Step::Deny => rti.attribute_ownership_release_denied(object, one),
                Step::Acquire => rti.attribute_ownership_acquisition(object, one, &[]),
                Step::AcquireIfAvailable => {
                    rti.attribute_ownership_acquisition_if_available(object, one)
                }
                Step::CancelAcquisition => rti.cancel_attribute_ownership_acquisition(object, one),
            }
        }
        Call::Save(time) => rti.request_federation_save("save", time.map(|time| scale.time(time))),
        Call::AbortSave => rti.abort_federation_save(),
        Call::SaveBegun => rti.federate_save_begun(),
        Call::SaveComplete(true) => rti.federate_save_complete(),
        Call::SaveComplete(false) => rti.federate_save_not_complete(),
        Call::Restore => rti.request_federation_restore("save"),
        Call::RestoreComplete(true) => rti.federate_restore_complete(),
        Call::RestoreComplete(false) => rti.federate_restore_not_complete(),
    }
    .map(|()| Answer::Nothing)
}

/// What a federation's calls are about. Each leaves some out, so that the rest go deep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    Advance,
    Event,
    Update,
    Retraction,
    Roles,
    Objects,
    Ownership,
    Regions,
    Declarations,
    Membership,
    Saves,
}

fn advance(model: &Model, who: usize, rng: &mut Rng) -> Call {
    let kind =
        [Kind::Step, Kind::Step, Kind::NextMessage, Kind::NextMessage, Kind::Flush][rng.usize(..5)];
    let target =
        model.scale.add(model.member(who).time, [0, 1, 1, 2, 3, 5, 8, 100][rng.usize(..8)]);
    Call::Advance(Request { kind, target, is_available: kind == Kind::Flush || rng.u8(..3) == 0 })
}

fn send(model: &mut Model, who: usize, subject: Subject, rng: &mut Rng) -> Call {
    let me = model.member(who);
    let floor = if me.regulation == Mode::On { model.floor(who) } else { me.time };
    let stamp = match rng.u64(..12) {
        0 | 1 => None,
        2 if me.request.is_none() => floor.checked_sub(1),
        choice => Some(model.scale.add(floor, choice.saturating_sub(6))),
    };
    let is_regional = me.range.is_some() && rng.bool();
    Call::Send { id: model.next_id(who), subject, stamp, is_regional }
}

/// A call by `who`, which the RTI may have to refuse. `is_alone` if nobody is within a service.
pub fn choose(
    model: &mut Model,
    who: usize,
    theme: Theme,
    is_alone: bool,
    rng: &mut Rng,
) -> Option<Call> {
    let me = model.member(who);
    let object = rng.choice(0..model.objects.len());
    let owns = |attribute: usize| {
        object.is_some_and(|object| model.objects[object].holdings[attribute].owner == Some(who))
    };
    Some(match (theme, rng.u8(..8)) {
        (Theme::Advance, _) if me.is_waiting() && rng.u8(..8) > 0 => return None,
        (Theme::Advance, _) => advance(model, who, rng),
        (Theme::Event, _) => send(model, who, Subject::Event, rng),
        (Theme::Update, choice) => {
            let has =
                [POSITION, FUEL].map(|attribute| choice == 0 || owns(attribute) && rng.u8(..4) > 0);
            send(model, who, Subject::Update(object.filter(|_| has != [false; 2])?, has), rng)
        }
        (Theme::Retraction, _) => {
            let &(id, stamp, message) = rng.choice(me.retractable.iter().rev().take(3))?;
            let is_deletion = model.objects.iter().any(|object| object.deletion == Some(id));
            // While it waits for a grant, the RTI may already know that the floor will be lower.
            let is_clear = me.request.is_none() || stamp > model.floor(who);
            (is_clear && (is_alone || !is_deletion)).then_some(Call::Retract(id, message))?
        }
        (Theme::Roles, 0 | 1) => Call::Regulate(rng.u64(..4)),
        (Theme::Roles, 2 | 3) => Call::Constrain,
        (Theme::Roles, 4) => Call::StopRegulating,
        (Theme::Roles, 5) => Call::StopConstraint,
        (Theme::Roles, 6) => Call::Lookahead(rng.u64(..6)),
        (Theme::Roles, _) => Call::Asynchronous(!me.is_asynchronous),
        (Theme::Objects, 0..3) if model.objects.len() < 5 => Call::Register,
        (Theme::Objects, _) => send(model, who, Subject::Removal(object?), rng),
        (Theme::Ownership, choice) => {
            use Step::*;
            let attribute = [POSITION, POSITION, FUEL, PRIVILEGE][rng.usize(..4)];
            let steps: &[Step] = match owns(attribute) == (choice > 0) {
                true => &[
                    Divest,
                    Negotiate,
                    Negotiate,
                    Confirm,
                    CancelNegotiation,
                    DivestIfWanted,
                    Deny,
                ],
                false => &[Acquire, Acquire, AcquireIfAvailable, CancelAcquisition],
            };
            Call::Transfer(object?, attribute, *rng.choice(steps)?)
        }
        (Theme::Regions, _) if me.region.is_none() => Call::CreateRegion,
        (Theme::Regions, choice) if choice < 3 || me.range.is_none() => {
            let lower = rng.u64(..4);
            Call::Move((lower, lower + rng.u64(1..3)))
        }
        (Theme::Regions, 3..6) => Call::Associate(object?, rng.u8(..4) > 0),
        (Theme::Regions, _) => {
            Call::Subscribe { topic: rng.usize(..3), is_regional: true, is_on: rng.u8(..4) > 0 }
        }
        (Theme::Declarations, 0)
            if model.objects.iter().all(|object| object.deletion.is_none()) =>
        {
            Call::Publish(false)
        }
        (Theme::Declarations, 0..3) => Call::Publish(true),
        (Theme::Declarations, _) => {
            Call::Subscribe { topic: rng.usize(..3), is_regional: false, is_on: rng.bool() }
        }
        (Theme::Membership, 0) => Call::Resign(ResignAction::NoAction),
        (Theme::Membership, 1) => Call::Resign(ResignAction::UnconditionallyDivestAttributes),
        (Theme::Membership, 2) => Call::Resign(ResignAction::CancelThenDeleteThenDivest),
        (Theme::Saves, 0) => Call::Save(None),
        (Theme::Saves, 1) => Call::Save(Some(model.scale.add(me.time, rng.u64(..5)))),
        (Theme::Saves, 2) if rng.bool() => Call::AbortSave,
        (Theme::Saves, 3..6) => Call::Restore,
        _ => return None,
    })
}
