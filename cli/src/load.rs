//! `pacer load`: a stand-in federate for sizing a rig.

use crate::exit::BadInput;
use anyhow::{Result, bail};
use pacer_rt_clock::units::parse_duration;
use pacer_rti::{
    AttributeHandle, Callback, Delivery, Federate, FederateHandle, FrameLoop, LogicalTime,
    ObjectModel, OrderType, Services, TimeType, TransportationType,
};
use std::time::{Duration, Instant};

/// Stand in for a federate of a rig: update objects each step, and check the other stand-ins' data.
#[derive(clap::Args)]
pub struct Args {
    /// The object class to publish and subscribe to.
    #[arg(long)]
    class: String,
    /// The attribute to update, reliably and in time stamp order. May be repeated.
    #[arg(long, required = true)]
    attribute: Vec<String>,
    /// How many objects to update.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    objects: u32,
    /// The size of each value [default: that of a zero of its data type]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=64 << 20))]
    bytes: Option<u32>,
    /// How long to keep the CPU busy in each step.
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_duration)]
    work: Duration,
}

pub fn run(args: &Args) -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let unknown = |error: pacer_rti::Error| BadInput(error.cause().into());
    let class = federate.get_object_class_handle(&args.class).map_err(unknown)?;
    let attributes = args.attribute.iter().map(|name| federate.get_attribute_handle(class, name));
    let mut attributes = attributes.collect::<Result<Vec<_>, _>>().map_err(unknown)?;
    attributes.sort();
    attributes.dedup();
    let value = |&attribute| (attribute, args.value(federate.object_model(), attribute));
    let values = Vec::from_iter(attributes.iter().map(value));
    federate.publish_object_class_attributes(class, &attributes)?;
    federate.subscribe_object_class_attributes(class, &attributes)?;
    let mut objects = Vec::new();
    for _ in 0..args.objects {
        let object = federate.register_object_instance(class)?;
        federate.change_attribute_order_type(object, &attributes, OrderType::TimeStamp)?;
        let reliable = TransportationType::Reliable;
        federate.request_attribute_transportation_type_change(object, &attributes, reliable)?;
        objects.push(object);
    }

    let mut frames = FrameLoop::new(&mut federate)?;
    frames.declare_save_handler();
    let plan = federate.plan().expect("a frame loop without a step needs a rig").clone();
    let me = federate.federate_handle();
    let step = plan.federate(federate.get_federate_name(me)?).step;
    let mut peers = Peers::default();
    while let Some(frame) = frames.next(&mut federate, |services, callback| match callback {
        Callback::ReflectAttributeValues { delivery, .. } => peers.reflect(services, &delivery),
        Callback::TimeAdvanceGrant(time) => peers.grant(services, time),
        Callback::FederationRestored => {
            peers.all.clear();
            // A save of another run has other handles.
            objects = services.registered_object_instances();
        }
        _ => {}
    })? {
        peers.check_updates(&federate)?;
        let start = Instant::now();
        while start.elapsed() < args.work {}
        let after_next = plan.timebase.frame_time(step, frame.number + 2);
        let next = stamp(federate.time_type(), after_next);
        let tag = Promise { objects: objects.len() as u32, next }.tag();
        for &object in &objects {
            let values = values.iter().map(|(attribute, value)| (*attribute, value));
            federate.update_attribute_values(object, values, &tag, Some(frame.next_time))?;
        }
    }
    peers.check_updates(&federate)
}

impl Args {
    fn value(&self, model: &ObjectModel, attribute: AttributeHandle) -> Vec<u8> {
        let zero = || model.codec(model.attribute(attribute)?.data_type?).ok()?.zero().ok();
        self.bytes.map(|bytes| vec![0; bytes as usize]).or_else(zero).unwrap_or_else(|| vec![0; 8])
    }
}

/// A number that sorts as `time` does.
fn stamp(time_type: TimeType, time: LogicalTime) -> u64 {
    time_type.stamp(time).map_or(u64::MAX, |stamp| stamp.0)
}

/// What the tag of each update says: how many have its stamp, and which stamp comes next.
#[derive(Clone, Copy)]
struct Promise {
    objects: u32,
    next: u64,
}

impl Promise {
    const SIGNATURE: [u8; 4] = *b"load";

    fn tag(self) -> [u8; 16] {
        let mut tag = [0; 16];
        tag[..4].copy_from_slice(&Self::SIGNATURE);
        tag[4..8].copy_from_slice(&self.objects.to_be_bytes());
        tag[8..].copy_from_slice(&self.next.to_be_bytes());
        tag
    }

    fn read(tag: &[u8]) -> Option<Self> {
        let (objects, next) = tag.strip_prefix(&Self::SIGNATURE)?.split_first_chunk()?;
        let next = u64::from_be_bytes(next.try_into().ok()?);
        Some(Self { objects: u32::from_be_bytes(*objects), next })
    }
}

/// Another stand-in that sends in time stamp order.
struct Peer {
    federate: FederateHandle,
    /// The last stamp heard of, how many updates with it are still to come, and the next stamp.
    stamp: u64,
    owed: u32,
    next: u64,
}

#[derive(Default)]
struct Peers {
    all: Vec<Peer>,
    fault: Option<String>,
}

impl Peers {
    fn reflect(&mut self, services: &mut Services, delivery: &Delivery<'_>) {
        // Who is not critical does not regulate, and so promises nothing.
        let time = delivery.time.filter(|_| delivery.received_order == OrderType::TimeStamp);
        let Some((time, promise)) = time.zip(Promise::read(delivery.tag)) else { return };
        let (federate, stamp, next) =
            (delivery.producer, stamp(services.time_type(), time), promise.next);
        let Some(peer) = self.all.iter_mut().find(|peer| peer.federate == federate) else {
            // Part of this step may have been sent before the subscription.
            return self.all.push(Peer { federate, stamp, owed: 0, next });
        };
        if stamp != peer.stamp {
            let is_whole = peer.owed == 0 && stamp == peer.next;
            *peer = Peer { federate, stamp, owed: promise.objects, next };
            if !is_whole {
                self.fault.get_or_insert(missing(services, federate, "before", time));
            }
        }
        peer.owed = peer.owed.saturating_sub(1);
    }

    fn grant(&mut self, services: &mut Services, time: LogicalTime) {
        let granted = stamp(services.time_type(), time);
        let is_short = |peer: &mut Peer| peer.owed > 0 || peer.next <= granted;
        for peer in self.all.extract_if(.., is_short) {
            if services.members().any(|member| member.handle == peer.federate) {
                self.fault.get_or_insert(missing(services, peer.federate, "at the grant of", time));
            }
        }
    }

    /// A stand-in that is not critical may have skipped updates.
    fn check_updates(&self, federate: &Federate) -> Result<()> {
        match &self.fault {
            Some(fault) if federate.missed_messages() == 0 => bail!("{fault}"),
            _ => Ok(()),
        }
    }
}

fn missing(services: &mut Services, from: FederateHandle, when: &str, time: LogicalTime) -> String {
    let name = services.get_federate_name(from).unwrap_or("a federate that has left");
    format!("updates from {name:?} are missing {when} time {time}")
}
