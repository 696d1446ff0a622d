//! A TCP connection, with or without TLS, that one thread reads while others write.

use crate::lock;
use nix::sys::socket::{setsockopt, sockopt};
use std::io::{self, BufRead, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A peer whose host does not answer for this long counts as cut off.
const UNREACHABLE: Duration = Duration::from_secs(5);

pub(crate) struct Channel {
    pub socket: TcpStream,
    tls: Option<Mutex<rustls::ServerConnection>>,
    is_admitted: AtomicBool,
}

impl Channel {
    pub fn new(socket: TcpStream, tls: Option<&Arc<rustls::ServerConfig>>) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(UNREACHABLE))?;
        setsockopt(&socket, sockopt::KeepAlive, &true)?;
        setsockopt(&socket, sockopt::TcpKeepIdle, &1)?;
        setsockopt(&socket, sockopt::TcpKeepInterval, &1)?;
        setsockopt(&socket, sockopt::TcpUserTimeout, &(UNREACHABLE.as_millis() as u32))?;
        let tls = tls
            .map(|config| rustls::ServerConnection::new(config.clone()).map_err(io::Error::other))
            .transpose()?;
        Ok(Self { socket, tls: tls.map(Mutex::new), is_admitted: AtomicBool::new(false) })
    }

    /// Whether its client has connected, and so has given any password. Until then it is a stranger.
    pub fn is_admitted(&self) -> bool {
        self.is_admitted.load(Relaxed)
    }

    pub fn admit(&self) {
        self.is_admitted.store(true, Relaxed);
    }

    /// Reads plain text, given a reader of the socket.
    pub fn read(&self, socket: &mut impl BufRead, into: &mut [u8]) -> io::Result<usize> {
        let Some(tls) = &self.tls else { return socket.read(into) };
        loop {
            match lock(tls).reader().read(into) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => return read,
            }
            // It waits without the lock, so that callbacks can be written meanwhile.
            socket.fill_buf()?;
            let mut tls = lock(tls);
            tls.read_tls(socket)?;
            let processed = tls.process_new_packets();
            self.write_records(&mut tls)?;
            processed.map_err(|cause| io::Error::new(io::ErrorKind::ConnectionAborted, cause))?;
        }
    }

    fn write_records(&self, tls: &mut rustls::ServerConnection) -> io::Result<()> {
        while tls.wants_write() {
            tls.write_tls(&mut &self.socket)?;
        }
        Ok(())
    }

    pub fn close(&self) {
        _ = self.socket.shutdown(Shutdown::Both);
    }
}

/// The writing end of a channel.
pub(crate) struct Output(pub Arc<Channel>);

impl Write for Output {
    /// A write that fails closes the connection, and so its reader finds out.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let channel = &*self.0;
        let written = match channel.tls.as_ref().map(lock) {
            None => (&channel.socket).write_all(bytes).map(|()| bytes.len()),
            Some(mut tls) => (tls.writer().write(bytes))
                .and_then(|len| channel.write_records(&mut tls).map(|()| len)),
        };
        written.inspect_err(|_| channel.close())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
