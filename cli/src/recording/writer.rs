//! Writes events to an MCAP file.

use super::{EVENTS, Header, METADATA, VERSION};
use crate::observe::{Event, Message, Names, Seen};
use anyhow::Result;
use mcap::records::{MessageHeader, Metadata};
use mcap::{Attachment, Compression, WriteOptions};
use pacer_fom::{DataTypeHandle, Module, ObjectModel};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::BufWriter;
use std::sync::Arc;
use std::time::SystemTime;

/// What one federate sends of one class.
struct Channel {
    id: u16,
    /// The attributes that a `Publish` event has named.
    published: HashSet<String>,
}

pub struct Writer {
    mcap: mcap::Writer<BufWriter<File>>,
    events: u16,
    /// By federate, class, and whether that is an object class.
    channels: HashMap<(Arc<str>, Arc<str>, bool), Channel>,
    /// How many FOM modules are attached.
    modules: usize,
    sequence: u32,
    json: Vec<u8>,
}

fn unix_ns() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

impl Writer {
    pub fn new(file: File, header: &Header, model: &ObjectModel) -> Result<Self> {
        // Without seeking, a chunk goes to the file whole, and nothing before it is touched again.
        let mut mcap = WriteOptions::new()
            .library(concat!("pacer ", env!("CARGO_PKG_VERSION")))
            .compression(Some(Compression::Lz4))
            .disable_seeking(true)
            .create(BufWriter::new(file))?;
        let metadata = [("version", VERSION.into()), ("header", serde_json::to_string(header)?)];
        let metadata = metadata.map(|(key, value)| (key.to_owned(), value)).into();
        mcap.write_metadata(&Metadata { name: METADATA.into(), metadata })?;
        let schema = json!({"type": "object", "required": ["event"], "properties": {
            "event": {"type": "string"},
            "federate": {"type": "string"},
            "class": {"type": "string"},
            "object": {"type": "string"},
            "reason": {"type": "string"},
            "missed": {"type": "integer"},
            "logical_s": {"type": "number"},
            "bridge": {"type": "string"},
            "signal": {"type": "string"},
            "state": {"type": "string"},
            "sent": {"type": ["number", "null"]},
            "cause": {"type": "string"},
            "sender": {"type": "string"},
            "step": {"type": "integer"},
            "late_ns": {"type": "integer"},
        }});
        let schema = mcap.add_schema("pacer.Event", "jsonschema", schema.to_string().as_bytes())?;
        let events = mcap.add_channel(schema, EVENTS, "json", &BTreeMap::new())?;
        let mut writer = Self {
            mcap,
            events,
            channels: HashMap::new(),
            modules: 0,
            sequence: 0,
            json: Vec::new(),
        };
        writer.attach_modules(model)?;
        writer.flush()?;
        Ok(writer)
    }

    fn attach_modules(&mut self, model: &ObjectModel) -> Result<()> {
        for source in model.modules().iter().skip(self.modules).map(Module::source) {
            let name = std::path::Path::new(&source.name).file_name().unwrap_or_default();
            self.mcap.attach(&Attachment {
                log_time: 0,
                create_time: unix_ns(),
                name: name.to_string_lossy().into(),
                media_type: "text/plain; charset=utf-8".into(),
                data: source.text.as_bytes().into(),
            })?;
        }
        self.modules = model.modules().len();
        Ok(())
    }

    pub fn write(&mut self, Seen { at_ns, event }: &Seen, model: &ObjectModel) -> Result<()> {
        self.attach_modules(model)?;
        let channel = match event {
            Event::Update(message) | Event::Interaction(message) => {
                self.channel(*at_ns, message, model)?
            }
            _ => self.events,
        };
        self.put(channel, *at_ns, event)
    }

    fn put(&mut self, channel_id: u16, log_time: u64, event: &Event) -> Result<()> {
        self.json.clear();
        serde_json::to_writer(&mut self.json, event)?;
        self.sequence = self.sequence.wrapping_add(1);
        let header = MessageHeader {
            channel_id,
            sequence: self.sequence,
            log_time,
            publish_time: unix_ns(),
        };
        Ok(self.mcap.write_to_known_channel(&header, &self.json)?)
    }

    /// The channel for a message. What replay must publish for it is written down first.
    fn channel(&mut self, at_ns: u64, message: &Message, model: &ObjectModel) -> Result<u16> {
        let (federate, class) = (message.federate.clone(), message.class.clone());
        let is_update = message.object.is_some();
        let channel = match self.channels.entry((federate.clone(), class.clone(), is_update)) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                let schema = schema(model, &class, is_update)?.to_string();
                let schema = self.mcap.add_schema(&class, "jsonschema", schema.as_bytes())?;
                let topic =
                    format!("/{}/{class}", if is_update { "objects" } else { "interactions" });
                let metadata = [("federate".into(), federate.to_string())].into();
                let id = self.mcap.add_channel(schema, &topic, "json", &metadata)?;
                new.insert(Channel { id, published: HashSet::new() })
            }
        };
        let is_new = |name: &&String| is_update && !channel.published.contains(*name);
        let attributes = Vec::from_iter(message.bytes.keys().filter(is_new).cloned());
        channel.published.extend(attributes.iter().cloned());
        let id = channel.id;
        if !attributes.is_empty() {
            self.put(self.events, at_ns, &Event::Publish { federate, class, attributes })?;
        }
        Ok(id)
    }

    /// Ends the chunk, so that all so far survives this process.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.mcap.flush()?)
    }

    /// Writes the index.
    pub fn finish(mut self) -> Result<()> {
        self.mcap.finish()?;
        self.mcap.into_inner().into_inner().map_err(std::io::IntoInnerError::into_error)?;
        Ok(())
    }
}

/// The JSON Schema of the messages of a class.
fn schema(model: &ObjectModel, class: &str, is_update: bool) -> Result<Value> {
    let members: Vec<(&String, Option<DataTypeHandle>)> = if is_update {
        let class = model.object_class(model.object_class_handle(class)?);
        let handles = class.into_iter().flat_map(|class| &class.attributes);
        handles.filter_map(|&it| model.attribute(it)).map(|it| (&it.name, it.data_type)).collect()
    } else {
        let class = model.interaction_class(model.interaction_class_handle(class)?);
        let handles = class.into_iter().flat_map(|class| &class.parameters);
        handles.filter_map(|&it| model.parameter(it)).map(|it| (&it.name, it.data_type)).collect()
    };
    let typed = members.into_iter().filter_map(|(name, data_type)| {
        Some((name.clone(), Names::codec(model, data_type)?.json_schema()))
    });
    let texts = json!({"type": "object", "additionalProperties": {"type": "string"}});
    Ok(json!({"title": class, "type": "object", "properties": {
        "event": {"type": "string"},
        "federate": {"type": "string"},
        "class": {"type": "string"},
        "object": {"type": "string"},
        "handle": {"type": "integer"},
        "time": {"type": ["number", "null"]},
        "order": {"type": "string"},
        "transportation": {"type": "string"},
        "tag": {"type": "string"},
        "values": {"type": "object", "properties": Map::from_iter(typed)},
        "bytes": texts,
        "errors": texts,
    }}))
}
