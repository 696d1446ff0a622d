//! Zenoh, set up for latency and to talk to nobody but the rig's hosts.
//!
//! Its low-latency transport writes to the socket on the sender's thread, and calls back on the
//! thread that read it. It drops nothing while a connection lasts, but blocks without limit on a
//! full socket, drops what is put with no connection, and reconnects without a word. The rest of
//! the wire makes up for those three.
//!
//! Its TLS link lets a read and a write use one connection's state at once, which loses messages
//! or worse. So with TLS it gets its ordinary transport, which writes on Zenoh's own thread, and
//! must have only one of those.
//!
//! It blocks that thread while it closes a connection, unless the program keeps sockets from
//! lingering, as `pacer run` does.

use super::limits::{CONNECTIONS, GREETING};
use super::{Config, RUNTIME, issuers};
use nix::sys::memfd::{MFdFlags, memfd_create};
use serde_json::json;
use std::io::Write;
use std::os::fd::AsRawFd;
use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;
use zenoh::{Session, Wait};

const DAY_MS: u64 = 86_400_000;

/// Opens this host's port, and keeps trying those of the hosts before it.
pub fn open(config: &Config) -> zenoh::Result<Session> {
    let is_tls = config.guard.tls.is_some();
    if is_tls && std::env::var_os(RUNTIME.0).is_none_or(|value| value != RUNTIME.1) {
        return Err(format!("TLS needs ${} to be {:?}", RUNTIME.0, RUNTIME.1).into());
    }
    issuers::restrict_issuers(&config.guard)?;
    let scheme = if is_tls { "tls" } else { "tcp" };
    let endpoints = Vec::from_iter(config.hosts.iter().map(|(_, at)| format!("{scheme}/{at}")));
    let greeting = GREETING.as_millis() as u64;
    let mut settings = json!({
        "mode": "peer",
        "listen": { "endpoints": [endpoints[config.here]] },
        "connect": {
            "endpoints": endpoints[..config.here],
            "retry": { "period_init_ms": 50, "period_max_ms": 250, "period_increase_factor": 2 },
        },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "adminspace": { "enabled": false },
        "transport": {
            "unicast": {
                "lowlatency": !is_tls,
                "qos": { "enabled": false },
                "open_timeout": greeting,
                "accept_timeout": greeting,
                "accept_pending": CONNECTIONS,
                "max_sessions": CONNECTIONS,
            },
            "link": {
                // The wire has its own timeout, so Zenoh's are a day long.
                "tx": {
                    "lease": DAY_MS,
                    "queue": {
                        "size": { "data": 16 },
                        "congestion_control": { "block": { "wait_before_close": DAY_MS * 1000 } },
                    },
                },
                // The kernel grants twice `net.core.wmem_max`: 416 KiB by default.
                scheme: { "so_sndbuf": 4 << 20 },
            },
        },
    });
    if let Some((chain, key)) = &config.guard.tls {
        let tls = &mut settings["transport"]["link"]["tls"];
        tls["listen_private_key"] = key.to_string_lossy().into();
        tls["listen_certificate"] = chain.to_string_lossy().into();
        tls["root_ca_certificate"] = chain.to_string_lossy().into();
    }
    // Zenoh takes passwords only from a file, which it trims.
    let mut dictionary = std::fs::File::from(memfd_create(c"pacer", MFdFlags::MFD_CLOEXEC)?);
    if let Some(password) = &config.guard.password {
        let password = format!("{password:?}");
        writeln!(dictionary, "pacer:{password}")?;
        let path = format!("/proc/self/fd/{}", dictionary.as_raw_fd());
        settings["transport"]["auth"] =
            json!({ "usrpwd": { "user": "pacer", "password": password, "dictionary_file": path } });
    }
    zenoh::open(zenoh::Config::from_json5(&settings.to_string())?).wait()
}

/// A publisher that sends at once, and waits rather than drops.
pub fn publisher(session: &Session, key: String) -> zenoh::Result<Publisher<'static>> {
    session.declare_publisher(key).express(true).congestion_control(CongestionControl::Block).wait()
}

/// Calls `take` with each payload for `key`, on the thread that read it.
pub fn subscribe(
    session: &Session,
    key: String,
    take: impl Fn(&[u8]) + Send + Sync + 'static,
) -> zenoh::Result<()> {
    let take = move |sample: zenoh::sample::Sample| take(&sample.payload().to_bytes());
    session.declare_subscriber(key).callback(take).background().wait()
}

/// Whether anybody would get what it puts.
pub fn is_heard(publisher: &Publisher<'_>) -> bool {
    publisher.matching_status().wait().is_ok_and(|status| status.matching())
}
