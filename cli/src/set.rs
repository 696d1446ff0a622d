//! `pacer set`: sends one interaction or update from JSON.

use crate::observe::{Names, Target, bad, class_name};
use crate::text::{print, printable, printable_json};
use anyhow::{Result, anyhow, bail};
use pacer_fom::{DataTypeHandle, ObjectModel};
use pacer_rt_clock::units::parse_duration;
use pacer_rti::ResignAction;
use pacer_rti::signals::{Carrier, list_bridge_signals};
use pacer_rti::{AttributeHandle, Callback, Federate, FederateHandle, ObjectInstanceHandle};
use serde_json::{Map, Value, json};
use std::time::{Duration, Instant};

/// Send an interaction, or update attributes of an instance, in receive order.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// An interaction class, or CLASS/INSTANCE for an update.
    subject: String,
    /// The parameters or attributes by name, such as '{"Gain": 2.5}'.
    #[arg(default_value = "{}", value_name = "JSON")]
    values: String,
    /// Ask the owners of the attributes to release them. Afterwards they are offered to all.
    #[arg(long)]
    acquire: bool,
    /// How long the owners have to answer.
    #[arg(long, default_value = "2s", value_parser = parse_duration, requires = "acquire")]
    timeout: Duration,
    /// Text to send as the tag.
    #[arg(long, default_value = "", hide_default_value = true)]
    tag: String,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let values: Map<String, Value> = serde_json::from_str(&args.values).map_err(|cause| {
        bad(format_args!("the values are not a JSON object such as '{{\"Gain\": 2.5}}': {cause}"))
    })?;
    let mut federate = args.target.join("set")?;
    // Whatever ends this process, it deletes nothing and keeps nothing.
    federate.set_automatic_resign_directive(ResignAction::UnconditionallyDivestAttributes)?;
    let sent = match args.subject.split_once('/') {
        Some((class, instance)) => update(&mut federate, class, instance, &values, args)?,
        None => interact(&mut federate, &values, args)?,
    };
    match json {
        true => print(printable_json(&json!({"sent": sent, "values": values}))?),
        false => print(printable(&format!("sent {sent} {}", Value::from(values)))),
    }
}

/// What has no data type is given as a list of bytes.
fn encode(
    model: &ObjectModel,
    name: &str,
    data_type: Option<DataTypeHandle>,
    value: &Value,
) -> Result<Vec<u8>> {
    match Names::codec(model, data_type) {
        Some(codec) => codec.encode(value).map_err(|cause| bad(format_args!("{name}: {cause}"))),
        None => serde_json::from_value(value.clone()).map_err(|_| {
            bad(format_args!(
                "{name} has no data type to encode by; give its bytes, as in [1, 255]"
            ))
        }),
    }
}

fn interact(federate: &mut Federate, values: &Map<String, Value>, args: &Args) -> Result<String> {
    let (model, name) = (federate.object_model().clone(), &args.subject);
    let class = model.interaction_class_handle(name).map_err(|cause| {
        match model.object_class_handle(name) {
            Ok(_) => bad(format_args!("{name} is an object class; name an instance: {name}/NAME")),
            Err(_) => bad(cause),
        }
    })?;
    let encoded = values.iter().map(|(name, value)| {
        let handle = model.parameter_handle(class, name).map_err(bad)?;
        let data_type = model.parameter(handle).and_then(|it| it.data_type);
        Ok((handle, encode(&model, name, data_type, value)?))
    });
    let encoded = encoded.collect::<Result<Vec<_>>>()?;
    federate.publish_interaction_class(class)?;
    federate.send_interaction(class, encoded, args.tag.as_bytes(), None)?;
    Ok(class_name(federate.get_interaction_class_name(class)?).into())
}

fn update(
    federate: &mut Federate,
    class: &str,
    instance: &str,
    values: &Map<String, Value>,
    args: &Args,
) -> Result<String> {
    let model = federate.object_model().clone();
    let class = model.object_class_handle(class).map_err(bad)?;
    let encoded = values.iter().map(|(name, value)| {
        let handle = model.attribute_handle(class, name).map_err(bad)?;
        let data_type = model.attribute(handle).and_then(|it| it.data_type);
        Ok((handle, encode(&model, name, data_type, value)?))
    });
    let encoded = encoded.collect::<Result<Vec<_>>>()?;
    let attributes = Vec::from_iter(encoded.iter().map(|value| value.0));
    if attributes.is_empty() {
        return Err(bad("an update needs at least one attribute, as in '{\"Gain\": 2.5}'"));
    }

    // Every instance has the privilege, and nobody updates it.
    let privilege = [model.privilege_to_delete()];
    federate.subscribe_object_class_attributes_with(class, &privilege, false, None)?;
    let mut instances = Vec::new();
    while federate.evoke_callback(Duration::ZERO, |_, callback| {
        if let Callback::DiscoverObjectInstance { name, .. } = callback {
            instances.push(name);
        }
    })? {}
    let class_name = class_name(federate.get_object_class_name(class)?).to_owned();
    let object = federate.get_object_instance_handle(instance).map_err(|_| {
        let more = if instances.len() > 10 { " and more" } else { "" };
        instances.truncate(10);
        bad(format_args!("{class_name} has no instance {instance:?}; it has {instances:?}{more}"))
    })?;

    federate.publish_object_class_attributes(class, &attributes)?;
    if args.acquire {
        refuse_bridge_signals(federate, instance, &attributes)?;
    }
    acquire(federate, object, instance, &attributes, args)?;
    federate.update_attribute_values(object, encoded, args.tag.as_bytes(), None)?;
    Ok(format!("{class_name}/{instance}"))
}

/// Fails if a bridge reads a signal in one of the `attributes` of `instance`. Taking that from its
/// owner would interrupt the source of an output.
fn refuse_bridge_signals(
    federate: &Federate,
    instance: &str,
    attributes: &[AttributeHandle],
) -> Result<()> {
    let model = federate.object_model();
    let definitions = attributes.iter().filter_map(|&handle| model.attribute(handle));
    let carriers =
        Vec::from_iter(definitions.map(|attribute| Carrier::Attribute(instance, &attribute.name)));
    for (bridge, signal) in list_bridge_signals(federate) {
        if carriers.contains(&signal.carrier()) {
            let federation = federate.federation_name();
            bail!(
                "nothing was sent: {signal} feeds the bridge {bridge:?}, so it cannot be taken from \
                 its owner; use `pacer ctl {federation} force {signal} VALUE`"
            );
        }
    }
    Ok(())
}

/// Gets all of `attributes`, or says who keeps one.
fn acquire(
    federate: &mut Federate,
    object: ObjectInstanceHandle,
    instance: &str,
    attributes: &[AttributeHandle],
    args: &Args,
) -> Result<()> {
    if args.acquire {
        federate.attribute_ownership_acquisition(object, attributes, args.tag.as_bytes())?;
        let (began, mut is_denied) = (Instant::now(), false);
        while !is_denied && began.elapsed() < args.timeout {
            if kept(federate, object, attributes)?.is_none() {
                break;
            }
            federate.evoke_callback(Duration::from_millis(10), |_, callback| {
                is_denied = matches!(callback, Callback::AttributeOwnershipUnavailable { .. });
            })?;
        }
    } else {
        federate.attribute_ownership_acquisition_if_available(object, attributes)?;
    }
    let Some(attribute) = kept(federate, object, attributes)? else { return Ok(()) };
    refuse_bridge_signals(federate, instance, attributes)?;
    let (name, owner) = (attribute_name(federate, attribute), owner(federate, object, attribute)?);
    let remedy = match args.acquire {
        true => "which did not release it",
        false => "and only an owner can update; --acquire asks it to release the attribute",
    };
    bail!("nothing was sent: {name} of {:?} is owned by {owner}, {remedy}", args.subject)
}

/// The first of `attributes` that this federate does not own.
fn kept(
    federate: &mut Federate,
    object: ObjectInstanceHandle,
    attributes: &[AttributeHandle],
) -> Result<Option<AttributeHandle>> {
    for &attribute in attributes {
        if !federate.is_attribute_owned_by_federate(object, attribute)? {
            return Ok(Some(attribute));
        }
    }
    Ok(None)
}

fn attribute_name(federate: &Federate, attribute: AttributeHandle) -> String {
    printable(federate.object_model().attribute(attribute).map_or("", |it| &it.name))
}

fn owner(
    federate: &mut Federate,
    object: ObjectInstanceHandle,
    attribute: AttributeHandle,
) -> Result<String> {
    federate.query_attribute_ownership(object, attribute)?;
    let mut found = None;
    while federate.evoke_callback(Duration::ZERO, |_, callback| match callback {
        Callback::InformAttributeOwnership { owner, .. } => found = Some(owner),
        Callback::AttributeIsOwnedByRti { .. } => found = Some(FederateHandle::RTI),
        _ => {}
    })? {}
    match found.ok_or_else(|| anyhow!("nothing was sent: the owner has just left; try again"))? {
        FederateHandle::RTI => Ok("the RTI".into()),
        owner => Ok(format!("{:?}", federate.get_federate_name(owner)?)),
    }
}
