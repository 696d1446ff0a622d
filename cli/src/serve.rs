//! `pacer serve`, and the `[serve]` table of a rig file, which has the same keys.

use crate::exit::BadInput;
use crate::text::printable;
use anyhow::Result;
use pacer_net::{Config, Guard, Server};
use pacer_rt_clock::units::Period;
use pacer_rti::{Settings, Source};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

const STOP_WITHIN: Duration = Duration::from_secs(5);

/// Let federates on other machines join, by the Federate Protocol of HLA 4.
#[derive(Clone, Debug, clap::Args, serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [serve]")]
pub struct Args {
    /// The address and port [default: 127.0.0.1:15164]
    #[arg(long, value_name = "ADDRESS")]
    #[serde(default, deserialize_with = "crate::rig::some_address")]
    listen: Option<SocketAddr>,
    /// Use TLS, with the certificate chain in this PEM file.
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// The certificate's key, as PEM.
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Admit only clients that give the password on this file's first line.
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Listen beyond loopback without TLS and a password.
    #[arg(long)]
    #[serde(default)]
    trusted_network: bool,
    /// How long a cut-off federate has to resume, before it is lost [default: 10s]
    #[arg(long, value_name = "TIME")]
    resume_timeout: Option<Period>,
}

impl Args {
    /// Whether the keys allow the address. It opens no file.
    pub fn check_exposure(&self) -> Result<(), pacer_net::StartError> {
        let guard = Guard {
            tls: self.certificate.clone().zip(self.key.clone()),
            password: self.password_file.as_ref().map(|_| "unread".into()),
            trusts_network: self.trusted_network,
            group: None,
        };
        self.listen.map_or(Ok(()), |address| guard.covers(address))
    }

    /// The checked configuration. Paths are relative to `folder`.
    pub fn config(&self, folder: &Path) -> Result<Config, BadInput> {
        let bad = |cause: &dyn std::fmt::Display| BadInput(cause.to_string());
        let mut config = Config::new(Settings::from_env().map_err(|error| bad(&error.cause()))?);
        config.listen = self.listen.unwrap_or(config.listen);
        let (tls, password) = ([&self.certificate, &self.key], &self.password_file);
        config.guard = guard(folder, tls, password, self.trusted_network)?;
        config.resume_timeout = self
            .resume_timeout
            .map_or(config.resume_timeout, |timeout| Duration::from_nanos(timeout.frame_ns(1)));
        config.on_fault = |peer, cause| {
            eprintln!(
                "notice: the connection from {peer} has ended: {}",
                printable(&cause.to_string())
            )
        };
        config.check().map_err(|error| bad(&error))?;
        Ok(config)
    }
}

/// What the keys `certificate`, `key`, `password_file` and `trusted_network` come to, with the
/// group in `$PACER_GROUP`.
pub fn guard(
    folder: &Path,
    tls: [&Option<PathBuf>; 2],
    password_file: &Option<PathBuf>,
    trusts_network: bool,
) -> Result<Guard, BadInput> {
    let tls = match tls {
        [Some(certificate), Some(key)] => Some((folder.join(certificate), folder.join(key))),
        [None, None] => None,
        _ => return Err(BadInput("TLS needs both a certificate and its key".into())),
    };
    let read = |path| {
        let file = Source::read(folder.join(path)).map_err(|error| BadInput(error.to_string()))?;
        let password = file.text.lines().next().filter(|line| !line.is_empty()).map(Into::into);
        password.ok_or_else(|| BadInput(format!("{} has no password on its first line", file.name)))
    };
    let password = password_file.as_ref().map(read).transpose()?;
    let settings = Settings::from_env().map_err(|error| BadInput(error.cause().into()))?;
    Ok(Guard { tls, password, trusts_network, group: settings.group })
}

/// Starts a server, and says where.
pub fn start(config: Config) -> Result<Server> {
    let server = Server::start(config)?;
    eprintln!("Serving the Federate Protocol on {}", server.address());
    Ok(server)
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let stops = crate::signals::block_stops()?;
    let server = start(args.config(Path::new(""))?)?;
    if json {
        println!("{}", serde_json::json!({ "listen": server.address() }));
    }
    stops.wait()?;
    // A remote federate's send waits for as long as its reader is stopped.
    let (stopping, stopped) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(move || drop((server, stopping)));
    _ = stopped.recv_timeout(STOP_WITHIN);
    Ok(())
}
