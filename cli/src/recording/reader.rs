//! Reads a recording from start to end, a chunk at a time.

use super::{EVENTS, Header, METADATA, READABLE_VERSIONS};
use crate::observe::{Event, Message, Seen, bad};
use anyhow::{Context, Result, bail};
use mcap::McapError;
use mcap::records::Record;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use pacer_fom::Source;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Room for the largest message in hex.
const MAX_RECORD_BYTES: usize = 3 * pacer_rti::MAX_MESSAGE_BYTES;

/// The attributes that a federate updates, by class.
pub type Publications = BTreeMap<Arc<str>, BTreeSet<String>>;

pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    mcap: LinearReader,
    /// The sender on each channel, or None for the events.
    channels: HashMap<u16, Option<Arc<str>>>,
    header: Option<Header>,
    modules: Vec<Source>,
    end_ns: u64,
    is_cut_off: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)
            .map_err(|cause| bad(format_args!("cannot read {}: {cause}", path.display())))?;
        let options = LinearReaderOptions::default()
            .with_prevalidate_chunk_crcs(true)
            .with_record_length_limit(MAX_RECORD_BYTES);
        Ok(Self {
            path: path.into(),
            file: BufReader::new(file),
            mcap: LinearReader::new_with_options(options),
            channels: HashMap::new(),
            header: None,
            modules: Vec::new(),
            end_ns: 0,
            is_cut_off: false,
        })
    }

    /// The next event. Updates and interactions are skipped unless their sender `is_wanted`.
    pub fn next(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Seen>> {
        self.read(is_wanted)
            .map_err(|cause| bad(format_args!("{}: {cause:#}", self.path.display())))
    }

    fn read(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Seen>> {
        while !self.is_cut_off {
            let (opcode, data) = match self.mcap.next_event() {
                None => break,
                Some(Ok(LinearReadEvent::Record { opcode, data })) => (opcode, data),
                Some(Ok(LinearReadEvent::ReadRequest(wanted))) => {
                    let count = self.file.read(self.mcap.insert(wanted.min(1 << 20)))?;
                    self.mcap.notify_read(count);
                    continue;
                }
                Some(Err(McapError::UnexpectedEof)) => {
                    self.is_cut_off = true;
                    break;
                }
                Some(Err(McapError::BadMagic)) => bail!("not an MCAP file"),
                Some(Err(cause)) => bail!("damaged: {cause}"),
            };
            match mcap::parse_record(opcode, data).context("damaged")? {
                Record::Metadata(record) if record.name == METADATA => {
                    let field = |key: &str| record.metadata.get(key).map_or("", String::as_str);
                    let version = field("version");
                    if !READABLE_VERSIONS.contains(&version) {
                        bail!(
                            "format version {version:?}, but this Pacer reads {READABLE_VERSIONS:?}"
                        );
                    }
                    self.header = Some(serde_json::from_str(field("header")).context("damaged")?);
                }
                Record::Attachment { header, data, .. } => {
                    self.modules.push(Source::new(header.name, String::from_utf8_lossy(&data)));
                }
                Record::Channel(channel) => {
                    let sender = channel.metadata.get("federate").map(|name| name.as_str().into());
                    if sender.is_some() || channel.topic == EVENTS {
                        self.channels.insert(channel.id, sender);
                    }
                }
                Record::Message { header, data } if self.header.is_some() => {
                    self.end_ns = self.end_ns.max(header.log_time);
                    let event = match self.channels.get(&header.channel_id) {
                        Some(None) => serde_json::from_slice(&data),
                        Some(Some(sender)) if is_wanted(sender) => serde_json::from_slice(&data)
                            .map(|message: Message| match message.object {
                                Some(_) => Event::Update(message),
                                None => Event::Interaction(message),
                            }),
                        _ => continue,
                    };
                    return Ok(Some(Seen {
                        at_ns: header.log_time,
                        event: event.context("damaged")?,
                    }));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// What must be known before a recording is played.
pub struct Survey {
    pub header: Header,
    pub modules: Vec<Source>,
    /// Those who joined, registered or sent.
    pub federates: BTreeMap<Arc<str>, Publications>,
    pub end_ns: u64,
    pub missed: u64,
    pub is_cut_off: bool,
    /// Whether it goes on beyond `end_ns`, after a restore.
    pub has_restore: bool,
}

impl Survey {
    /// Reads the whole file, so that damage shows before anything is sent.
    pub fn of(path: &Path) -> Result<Self> {
        let mut reader = Reader::open(path)?;
        let (mut federates, mut missed) = (BTreeMap::<_, Publications>::new(), 0_u64);
        let mut has_restore = false;
        while !has_restore && let Some(Seen { event, .. }) = reader.next(|_| false)? {
            match event {
                Event::Join { federate } => _ = federates.entry(federate).or_default(),
                Event::Discover { federate, class, .. } => {
                    federates.entry(federate).or_default().entry(class).or_default();
                }
                Event::Publish { federate, class, attributes } => {
                    let publications = federates.entry(federate).or_default();
                    publications.entry(class).or_default().extend(attributes);
                }
                Event::Gap { missed: more } => missed = missed.saturating_add(more),
                Event::Restore { .. } => has_restore = true,
                _ => {}
            }
        }
        let Reader { header, modules, channels, end_ns, is_cut_off, .. } = reader;
        channels
            .into_values()
            .flatten()
            .for_each(|sender| _ = federates.entry(sender).or_default());
        let header = header
            .ok_or_else(|| bad(format_args!("{} is not a recording by Pacer", path.display())))?;
        let end_ns = end_ns.max(header.start_ns);
        Ok(Self { header, modules, federates, end_ns, missed, is_cut_off, has_restore })
    }
}
