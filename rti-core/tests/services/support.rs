//! Federates of traffic.xml, and their callbacks as short lines of text.

use crate::memory::{Hub, Memory};
use pacer_fom::*;
use pacer_rti_core::{Result, *};
use std::sync::{Arc, LazyLock};

pub type Federate = Ambassador<Memory>;

pub fn module() -> Source {
    Source::new("traffic.xml", include_str!("traffic.xml"))
}

pub static MODEL: LazyLock<Arc<ObjectModel>> =
    LazyLock::new(|| ObjectModel::load(&[module()]).unwrap().into());

pub struct Handles {
    pub vehicle: ObjectClassHandle,
    pub car: ObjectClassHandle,
    pub privilege: AttributeHandle,
    pub position: AttributeHandle,
    pub fuel: AttributeHandle,
    pub gear: AttributeHandle,
    pub event: InteractionClassHandle,
    pub crash: InteractionClassHandle,
    pub note: InteractionClassHandle,
    pub what: ParameterHandle,
    pub force: ParameterHandle,
    pub x: DimensionHandle,
    pub y: DimensionHandle,
    pub z: DimensionHandle,
}

pub static H: LazyLock<Handles> = LazyLock::new(|| {
    let [vehicle, car] = ["Vehicle", "Car"].map(|name| MODEL.object_class_handle(name).unwrap());
    let [position, fuel, gear] =
        ["position", "fuel", "gear"].map(|name| MODEL.attribute_handle(car, name).unwrap());
    let [event, crash, note] =
        ["Event", "Crash", "Note"].map(|name| MODEL.interaction_class_handle(name).unwrap());
    let [what, force] = ["what", "force"].map(|name| MODEL.parameter_handle(crash, name).unwrap());
    let [x, y, z] = ["X", "Y", "Z"].map(|name| MODEL.dimension_handle(name).unwrap());
    let privilege = MODEL.privilege_to_delete();
    Handles {
        vehicle,
        car,
        privilege,
        position,
        fuel,
        gear,
        event,
        crash,
        note,
        what,
        force,
        x,
        y,
        z,
    }
});

pub fn hub(time_type: TimeType) -> Hub {
    Hub::new(&Creation::new(MODEL.clone(), time_type))
}

pub fn named(name: &str) -> Joining {
    Joining { name: Some(name.into()), federate_type: name.into(), ..Joining::default() }
}

/// Federates called a, b, c and so on, with the handles 1, 2, 3.
pub fn join<const N: usize>(hub: &Hub) -> [Federate; N] {
    std::array::from_fn(|index| hub.join(&named(&"abcdef"[index..=index])).unwrap())
}

pub fn integer() -> Hub {
    hub(TimeType::Integer64)
}

/// Federates that publish and subscribe to nearly everything.
pub fn declared<const N: usize>(hub: &Hub) -> [Federate; N] {
    let mut all = join(hub);
    all.iter_mut().for_each(Federate::declare_all);
    all
}

/// Declared federates that regulate and are constrained.
pub fn timed<const N: usize>(hub: &Hub, lookahead: i64) -> [Federate; N] {
    let mut all = declared(hub);
    all.iter_mut().for_each(|federate| federate.take_roles(Some(lookahead), true));
    all
}

/// Checks that `service` raises `exception` with this in its cause, and that nobody can tell.
#[track_caller]
pub fn assert_refused(
    hub: &Hub,
    exception: Exception,
    cause: &str,
    service: impl FnOnce() -> Result<()>,
) {
    let look = || {
        let (records, messages, mut words) = hub.traffic();
        words.retain(|words| words != &[0; 8]);
        (records, messages, words)
    };
    let before = look();
    let error = service().expect_err(exception.name());
    assert!(
        error.exception() == exception && error.cause().contains(cause),
        "{error} is not {exception:?} for {cause}"
    );
    assert_eq!(look(), before, "{error}");
}

/// A callback's name and fields, with names for the FOM's handles.
fn line(model: &ObjectModel, callback: &Callback<'_>) -> String {
    let how = |delivery: &Delivery<'_>| {
        let time = delivery.time.map(|time| format!("at {time}")).unwrap_or_default();
        let order = match (delivery.sent_order, delivery.received_order) {
            (_, OrderType::TimeStamp) => "TSO",
            (OrderType::TimeStamp, _) => "TSO-as-RO",
            _ => "",
        };
        format!("{:?} {time} {order}", delivery.tag)
    };
    let text = match callback {
        Callback::ReflectAttributeValues { object, values, delivery, .. } => {
            let attributes: Vec<_> = values.clone().map(|value| value.0).collect();
            format!("Reflect {object} {attributes:?} {}", how(delivery))
        }
        Callback::ReceiveInteraction { class, values, delivery } => {
            let parameters: Vec<_> = values.clone().map(|value| value.0).collect();
            format!("Receive {class:?} {parameters:?} {}", how(delivery))
        }
        Callback::RemoveObjectInstance { object, delivery } => {
            format!("Remove {object} {}", how(delivery))
        }
        Callback::DiscoverObjectInstance { object, class, .. } => {
            format!("Discover {object} {class:?}")
        }
        Callback::TimeAdvanceGrant(time) => format!("Grant {time}"),
        Callback::RequestRetraction(_) => "RequestRetraction".into(),
        other => format!("{other:?}"),
    };
    let mut words = text.split(|c| " ,(){}[]\"\\".contains(c)).filter(|word| !word.is_empty());
    let mut line = Vec::new();
    while let Some(word) = words.next() {
        let mut handle = || words.next().unwrap().parse().unwrap();
        let name = match word {
            "AttributeHandle" => &model.attribute(AttributeHandle(handle())).unwrap().name,
            "ParameterHandle" => &model.parameter(ParameterHandle(handle())).unwrap().name,
            "ObjectClassHandle" => &model.object_class(ObjectClassHandle(handle())).unwrap().name,
            "InteractionClassHandle" => {
                &model.interaction_class(InteractionClassHandle(handle())).unwrap().name
            }
            "Some" | "None" | "Integer64" | "Float64" => continue,
            _ if word.ends_with(':') || word.ends_with("Handle") => continue,
            _ => {
                line.push(word);
                continue;
            }
        };
        line.extend(name.rsplit('.').next());
    }
    line.join(" ")
}

/// Short ways to say what most tests need.
pub trait Shorthand {
    /// The next callback, if there is one.
    fn one(&mut self) -> Option<String>;
    /// All callbacks that are due, with "; " between them.
    fn news(&mut self) -> String;
    /// Sends an Event with this tag.
    fn event(
        &mut self,
        tag: u8,
        time: impl Into<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>>;
    fn note(&mut self);
    fn update(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        time: Option<i64>,
    ) -> Result<Option<MessageRetractionHandle>>;
    /// Publishes and subscribes to Event, Note and all of Car.
    fn declare_all(&mut self);
    /// Enables regulation if there is a `lookahead`, and constraint, and takes the callbacks.
    fn take_roles(&mut self, lookahead: Option<i64>, is_constrained: bool);
    /// Makes an advance that nobody holds back.
    fn advance_to(&mut self, time: i64);
    /// A committed region.
    fn region_of(&mut self, ranges: &[(DimensionHandle, u64, u64)]) -> RegionHandle;
}

impl Shorthand for Federate {
    fn take_roles(&mut self, lookahead: Option<i64>, is_constrained: bool) {
        match (lookahead, self.time_type()) {
            (Some(value), TimeType::Integer64) => self.enable_time_regulation(value).unwrap(),
            (Some(value), TimeType::Float64) => self.enable_time_regulation(value as f64).unwrap(),
            (None, _) => {}
        }
        if is_constrained {
            self.enable_time_constrained().unwrap();
        }
        self.news();
    }

    fn advance_to(&mut self, time: i64) {
        self.time_advance_request(time).unwrap();
        assert!(self.news().ends_with(&format!("Grant {time}")));
    }

    fn one(&mut self) -> Option<String> {
        let mut parcel = Parcel::default();
        let callback = self.next_callback(&mut parcel).unwrap()?;
        Some(line(self.object_model(), &callback))
    }

    fn news(&mut self) -> String {
        std::iter::from_fn(|| self.one()).collect::<Vec<_>>().join("; ")
    }

    fn event(
        &mut self,
        tag: u8,
        time: impl Into<LogicalTime>,
    ) -> Result<Option<MessageRetractionHandle>> {
        self.send_interaction::<&[u8]>(H.event, [], &[tag], Some(time.into()))
    }

    fn note(&mut self) {
        self.send_interaction::<&[u8]>(H.note, [], &[], None).unwrap();
    }

    fn update(
        &mut self,
        object: ObjectInstanceHandle,
        attributes: &[AttributeHandle],
        time: Option<i64>,
    ) -> Result<Option<MessageRetractionHandle>> {
        let values = attributes.iter().map(|&attribute| (attribute, b"value"));
        self.update_attribute_values(object, values, &[], time.map(Into::into))
    }

    fn declare_all(&mut self) {
        for class in [H.event, H.note] {
            self.publish_interaction_class(class).unwrap();
            self.subscribe_interaction_class(class).unwrap();
        }
        self.publish_object_class_attributes(H.car, &[H.position, H.fuel, H.gear]).unwrap();
        self.subscribe_object_class_attributes(H.car, &[H.position, H.fuel, H.gear]).unwrap();
    }

    fn region_of(&mut self, ranges: &[(DimensionHandle, u64, u64)]) -> RegionHandle {
        let dimensions: Vec<_> = ranges.iter().map(|range| range.0).collect();
        let region = self.create_region(&dimensions).unwrap();
        for &(dimension, lower, upper) in ranges {
            self.set_range_bounds(region, dimension, RangeBounds { lower, upper }).unwrap();
        }
        self.commit_region_modifications(&[region]).unwrap();
        region
    }
}
