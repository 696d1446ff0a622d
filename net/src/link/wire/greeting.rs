//! How two hosts come to know each other: the later one in the rig knocks, and the earlier answers.

use super::limits::GREETING_BYTES;
use super::mesh::Shared;
use super::{Config, session};
use crate::lock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::net::TcpStream;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use zenoh::{Session, Wait};

/// The version of these messages and of the frames.
const FORMAT: u32 = 1;
const VERSION_TERM: &str = "version of Pacer";
const KNOCK_EVERY: Duration = Duration::from_millis(20);
/// A host that listens has answered by then, if it is going to.
const PROBE_EVERY: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
struct Knock {
    /// Tells this process from any other that claims to be the same host.
    id: u64,
    name: String,
    terms: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    host: usize,
    /// The id of the host that answers, or why it refuses.
    verdict: Result<u64, String>,
}

enum Message {
    Knock(Knock),
    Answer(Answer),
}

pub(super) struct Doorman {
    shared: Arc<Shared>,
    session: Session,
    own: Knock,
    messages: mpsc::Receiver<Message>,
    /// The id under which each host is known.
    ids: Vec<Option<u64>>,
    /// The latest that were refused, so that each is reported once.
    refused: VecDeque<u64>,
}

fn door(host: usize) -> String {
    format!("pacer/door/{host}")
}

fn stream(to: u64, from: usize) -> String {
    format!("pacer/{to:x}/{from}")
}

fn answers(to: u64) -> String {
    format!("pacer/{to:x}/answer")
}

fn terms(config: &Config) -> Vec<(String, String)> {
    let (release, layout) = (env!("CARGO_PKG_VERSION"), pacer_rti::mirror::VERSION);
    let version = format!("{release} (wire {FORMAT}, layout {layout:x})");
    [(VERSION_TERM.into(), version)].into_iter().chain(config.terms.clone()).collect()
}

/// Fails at the first of `local_terms` that `remote_terms` lacks.
fn compare_terms(
    local_terms: &[(String, String)],
    remote_terms: &[(String, String)],
) -> Result<(), String> {
    let Some((key, local_value)) = local_terms.iter().find(|term| !remote_terms.contains(term))
    else {
        return Ok(());
    };
    let cause = format!("the two do not have the same {key}");
    Err(match remote_terms.iter().find(|term| term.0 == *key && key == VERSION_TERM) {
        Some((_, remote_value)) => format!(
            "{cause}: the refusing host has {local_value}, and the other has {}; \
             install the same build on all hosts",
            remote_value.escape_debug()
        ),
        None => cause,
    })
}

fn forward<T: DeserializeOwned + 'static>(
    to: mpsc::SyncSender<Message>,
    wrap: fn(T) -> Message,
) -> impl Fn(&[u8]) + Send + Sync + 'static {
    // A knock is repeated, so one that finds no room can be dropped.
    move |bytes| {
        let parsed = (bytes.len() <= GREETING_BYTES).then(|| serde_json::from_slice(bytes).ok());
        _ = parsed.flatten().map(|message| to.try_send(wrap(message)));
    }
}

impl Doorman {
    /// Subscribes to all that this host can be sent, before anybody knows where to send it.
    pub fn new(shared: Arc<Shared>, session: Session) -> zenoh::Result<Self> {
        let config = &shared.config;
        let id = getrandom::u64().map_err(|cause| cause.to_string())?;
        let name = shared.names[config.here].clone();
        for from in shared.others() {
            let shared = shared.clone();
            session::subscribe(&session, stream(id, from), move |frame| shared.take(from, frame))?;
        }
        let (inbox, messages) = mpsc::sync_channel(256);
        session::subscribe(&session, answers(id), forward(inbox.clone(), Message::Answer))?;
        session::subscribe(&session, door(config.here), forward(inbox, Message::Knock))?;
        let (own, ids) = (Knock { id, name, terms: terms(config) }, vec![None; config.hosts.len()]);
        Ok(Self { shared, session, own, messages, ids, refused: VecDeque::new() })
    }

    /// Answers for as long as the mesh lasts, so that a host that comes twice is told so.
    pub fn run(mut self) -> zenoh::Result<()> {
        let shared = self.shared.clone();
        let earlier = &shared.config.hosts[..shared.config.here];
        let (mut knocked, mut probed) = (Instant::now() - KNOCK_EVERY, Instant::now());
        let mut was_listening = vec![false; earlier.len()];
        while !shared.is_closed.load(Relaxed) {
            let unknown = Vec::from_iter((0..earlier.len()).filter(|&at| self.ids[at].is_none()));
            if knocked.elapsed() >= KNOCK_EVERY {
                knocked = Instant::now();
                unknown.iter().try_for_each(|&host| self.put(door(host), &self.own))?;
            }
            // Zenoh does not say why it cannot connect.
            if probed.elapsed() >= PROBE_EVERY {
                for &host in &unknown {
                    let is_listening =
                        TcpStream::connect_timeout(&earlier[host].1, KNOCK_EVERY).is_ok();
                    let was_listening = std::mem::replace(&mut was_listening[host], is_listening);
                    shared.peers[host].is_shut.store(was_listening && is_listening, Relaxed);
                }
                probed = Instant::now();
            }
            let patience = if unknown.is_empty() { PROBE_EVERY / 10 } else { KNOCK_EVERY };
            match self.messages.recv_timeout(patience) {
                Ok(Message::Knock(knock)) => self.answer(&knock)?,
                Ok(Message::Answer(Answer { host, verdict })) => {
                    let Some((name, _)) = earlier.get(host) else { continue };
                    match verdict {
                        Ok(id) => self.admit(host, id)?,
                        Err(cause) => shared.fail(format!("host {name} refuses this one: {cause}")),
                    }
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(())
    }

    fn put(&self, key: String, message: &impl Serialize) -> zenoh::Result<()> {
        self.session.put(key, serde_json::to_vec(message)?).wait()
    }

    fn answer(&mut self, knock: &Knock) -> zenoh::Result<()> {
        let verdict = self.judge(knock);
        match &verdict {
            Ok(host) => self.admit(*host, knock.id)?,
            Err(_) if self.refused.contains(&knock.id) => {}
            Err(cause) => {
                self.refused.truncate(15);
                self.refused.push_front(knock.id);
                (self.shared.config.on_refusal)(&knock.name, cause);
            }
        }
        let host = self.shared.config.here;
        self.put(answers(knock.id), &Answer { host, verdict: verdict.map(|_| self.own.id) })
    }

    /// Which host it is, or why it is refused.
    fn judge(&self, knock: &Knock) -> Result<usize, String> {
        compare_terms(&self.own.terms, &knock.terms)?;
        let Config { hosts, here, .. } = &self.shared.config;
        let host =
            hosts.iter().position(|(name, _)| *name == knock.name).filter(|host| host > here);
        let host = host.ok_or("the two do not have the same list of hosts")?;
        match self.ids[host] {
            _ if lock(&self.shared.peers[host].loss).is_some() => {
                Err("it was lost, and a host cannot come back into a run".into())
            }
            Some(id) if id != knock.id => Err(format!("there is a host {} already", knock.name)),
            _ => Ok(host),
        }
    }

    fn admit(&mut self, host: usize, id: u64) -> zenoh::Result<()> {
        if self.ids[host].is_some() {
            return Ok(());
        }
        self.ids[host] = Some(id);
        let publisher = session::publisher(&self.session, stream(id, self.shared.config.here))?;
        self.shared.connect(host, publisher)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn host_with_another_layout_is_refused_with_both_layouts() {
        let [local_terms, remote_terms] = ["3db", "7a1"]
            .map(|layout| [(VERSION_TERM.into(), format!("0.1.0 (wire 1, layout {layout})"))]);
        assert_eq!(compare_terms(&local_terms, &local_terms), Ok(()));
        let cause = compare_terms(&local_terms, &remote_terms).unwrap_err();
        assert!(cause.contains("layout 3db") && cause.contains("layout 7a1"), "{cause}");
    }
}
