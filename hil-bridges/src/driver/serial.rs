//! Frames on a serial line.

use super::framing::{Framer, Splitter};
use super::{Driver, Sink, context};
use crate::tables::Parity;
use crate::{Bridge, Nanos, os};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::termios::{FlushArg, tcflush};
use serialport::{DataBits, StopBits};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// A serial port and its settings.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct SerialLine {
    pub device: PathBuf,
    pub baud: u32,
    pub data_bits: DataBits,
    pub parity: Parity,
    pub stop_bits: StopBits,
}

/// Keeps other bridges from a serial port, until it is dropped or its process ends.
///
/// This is an open file description lock. Unlike `TIOCEXCL`, it also binds root, and it leaves the
/// port open to the process that sends safe values for a stopped bridge.
pub(super) struct PortLock(File);

impl PortLock {
    fn set_lock(&self, lock_type: libc::c_int) -> nix::Result<()> {
        let whole_file = libc::flock {
            l_type: lock_type as libc::c_short,
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: 0,
            l_len: 0,
            l_pid: 0,
        };
        fcntl(&self.0, FcntlArg::F_OFD_SETLK(&whole_file)).map(drop)
    }
}

impl Drop for PortLock {
    fn drop(&mut self) {
        // Closing would not release the lock while a forked child has the descriptor.
        let _ = self.set_lock(libc::F_UNLCK);
    }
}

impl SerialLine {
    /// Call this before [`Self::open`], which changes the port's settings and flushes its queues.
    pub(super) fn lock_port(&self) -> io::Result<PortLock> {
        let add_context = context(format!("cannot open {:?}", self.device));
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK);
        let locked = options.open(&self.device).map(PortLock).and_then(|lock| {
            match lock.set_lock(libc::F_WRLCK) {
                Ok(()) => Ok(lock),
                Err(Errno::EAGAIN | Errno::EACCES) => Err(io::Error::new(
                    io::ErrorKind::ResourceBusy,
                    "another bridge is using this port; stop its rig, or set another `device`",
                )),
                Err(error) => Err(error.into()),
            }
        });
        locked.map_err(add_context)
    }

    /// Opens the port for I/O that does not block, with nothing left in its queues.
    pub(super) fn open(&self) -> io::Result<File> {
        let parity = match self.parity {
            Parity::None => serialport::Parity::None,
            Parity::Even => serialport::Parity::Even,
            Parity::Odd => serialport::Parity::Odd,
        };
        let port = serialport::new(self.device.to_string_lossy(), self.baud)
            .data_bits(self.data_bits)
            .parity(parity)
            .stop_bits(self.stop_bits)
            // Safe values must get through while a stopped bridge holds the port.
            .exclusive(false)
            .open_native()
            .map_err(context(format!("cannot open {:?}", self.device)))?;
        let file = os::into_file(port);
        os::set_nonblocking(&file)?;
        tcflush(&file, FlushArg::TCIOFLUSH)?;
        Ok(file)
    }
}

/// Reads what has arrived on a stream, whose end is an error.
pub(super) fn read_some(mut stream: impl Read, buffer: &mut [u8]) -> io::Result<&[u8]> {
    match os::unless_busy(stream.read(buffer))? {
        Some(0) => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the device hung up")),
        length => Ok(&buffer[..length.unwrap_or(0)]),
    }
}

pub struct Serial {
    port: File,
    _port_lock: Option<PortLock>,
    framer: Framer,
    splitter: Splitter,
    /// The part of a frame that the port has not taken yet.
    unsent: Vec<u8>,
}

impl Serial {
    pub(super) fn open(
        line: &SerialLine,
        lock: Option<PortLock>,
        framer: &Framer,
        bridge: &Bridge,
    ) -> io::Result<Self> {
        Ok(Self {
            port: line.open()?,
            _port_lock: lock,
            framer: framer.clone(),
            splitter: Splitter::new(framer, &bridge.incoming),
            unsent: Vec::with_capacity(framer.longest_on_wire(&bridge.outgoing)),
        })
    }

    fn write_unsent(&mut self) -> io::Result<bool> {
        if !self.unsent.is_empty() {
            let written = os::unless_busy(self.port.write(&self.unsent))?;
            self.unsent.drain(..written.unwrap_or(0));
        }
        Ok(self.unsent.is_empty())
    }
}

impl Driver for Serial {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.port.as_fd())
    }

    fn receive(&mut self, _: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        let mut buffer = [0; 4096];
        self.splitter.feed(&self.framer, read_some(&self.port, &mut buffer)?, sink);
        Ok(())
    }

    fn send(&mut self, id: u32, frame: &[u8]) -> io::Result<bool> {
        if !self.write_unsent()? {
            return Ok(false);
        }
        self.framer.encode(id, frame, &mut self.unsent);
        let length = self.unsent.len();
        self.write_unsent()?;
        // Only a frame that has begun must be finished; any other is built again from newer values.
        let begun = self.unsent.len() < length;
        if !begun {
            self.unsent.clear();
        }
        Ok(begun)
    }

    fn is_drained(&mut self) -> io::Result<bool> {
        Ok(self.write_unsent()? && os::terminal_is_drained(&self.port)?)
    }
}

impl Drop for Serial {
    fn drop(&mut self) {
        // Closing would wait for a stuck queue, and deliver its old commands if it came free.
        if os::terminal_is_drained(&self.port).is_ok_and(|drained| !drained) {
            let _ = tcflush(&self.port, FlushArg::TCOFLUSH);
        }
    }
}
