//! Drivers move frames to and from a device. They know nothing of signals or safety.

mod can;
mod framing;
mod joystick;
mod lines;
mod modbus;
mod sender_filter;
mod serial;
mod socket_owner;
mod udp;

pub(crate) use can::EXTENDED;
pub use framing::Framer;
pub use joystick::Stick;
pub(crate) use modbus::Block;
pub use serial::SerialLine;
pub use udp::AcceptedSenders;

use crate::layout::Reject;
use crate::{Bridge, NEVER, Nanos};
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

/// The most frames read in one call, so that a flood cannot keep the safety rules from running.
const BURST: usize = 64;

/// An open connection to a device. No method may block.
///
/// An error from any method means that the link is down: the outputs are disarmed, and the driver
/// is dropped and opened again.
pub trait Driver: Send {
    /// A descriptor that is readable when [`Self::receive`] has work.
    fn source(&self) -> Option<BorrowedFd<'_>>;

    /// When [`Self::receive`] must be called even if nothing is readable.
    fn deadline(&self) -> Nanos {
        NEVER
    }

    /// Hands the frames that have arrived to `sink`, stopping after a bounded number.
    fn receive(&mut self, now: Nanos, sink: &mut dyn Sink) -> io::Result<()>;

    /// Sends a frame. Returns false if the device cannot take it now; it is then built again later
    /// from newer values.
    fn send(&mut self, id: u32, frame: &[u8]) -> io::Result<bool>;

    /// Whether every frame given to [`Self::send`] has left this machine.
    fn is_drained(&mut self) -> io::Result<bool> {
        Ok(true)
    }

    /// Whether new frames would go out without waiting behind older ones.
    fn is_ready(&mut self) -> io::Result<bool> {
        self.is_drained()
    }
}

/// Takes what a [`Driver`] receives.
pub trait Sink {
    /// A whole frame. `id` is its message's id, or 0 if frames have none outside their bytes.
    fn frame(&mut self, id: u32, frame: &[u8]);

    /// Something arrived that is no frame.
    fn reject(&mut self, why: Reject);

    /// The device did not take a command, which disarms the outputs.
    fn unacknowledged(&mut self);
}

/// Opens a bridge's device: at the start, and again whenever the link has gone down.
pub trait Open: Send + 'static {
    /// May block, for no longer than about the bridge's timeout.
    fn open(&mut self, bridge: &Bridge) -> io::Result<Box<dyn Driver>>;

    /// Opens the device only to send it safe values. A stopped process may still have it open.
    fn open_to_send(&mut self, bridge: &Bridge) -> io::Result<Box<dyn Driver>> {
        self.open(bridge)
    }
}

/// How a device is reached.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Link {
    Udp { listen: Option<String>, send_to: Option<String>, senders: AcceptedSenders },
    Serial { line: SerialLine, framer: Framer },
    Can { interface: String, fd: bool },
    ModbusTcp { connect: String },
    ModbusRtu { line: SerialLine },
    Joystick { device: Option<PathBuf>, controls: Vec<Stick> },
    Custom { options: toml::Table },
}

/// Opens the driver that a bridge's `kind` names.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn;

impl Open for BuiltIn {
    fn open(&mut self, bridge: &Bridge) -> io::Result<Box<dyn Driver>> {
        Ok(match &bridge.link {
            Link::Udp { listen, send_to, senders } => {
                Box::new(udp::Udp::open(listen.as_deref(), send_to.as_deref(), senders, bridge)?)
            }
            Link::Serial { line, framer } => {
                Box::new(serial::Serial::open(line, Some(line.lock_port()?), framer, bridge)?)
            }
            Link::Can { interface, fd } => Box::new(can::Can::open(interface, *fd, bridge)?),
            Link::ModbusTcp { connect } => Box::new(modbus::Modbus::tcp(connect, bridge)?),
            Link::ModbusRtu { line } => {
                Box::new(modbus::Modbus::rtu(line, Some(line.lock_port()?), bridge)?)
            }
            Link::Joystick { device, controls } => {
                Box::new(joystick::Joystick::open(device.as_deref(), controls, bridge.policy.step)?)
            }
            Link::Custom { .. } => {
                return Err(io::Error::other(
                    "a custom bridge needs a program that has its driver",
                ));
            }
        })
    }

    fn open_to_send(&mut self, bridge: &Bridge) -> io::Result<Box<dyn Driver>> {
        Ok(match &bridge.link {
            Link::Udp { listen, send_to, .. } => {
                Box::new(udp::Udp::open_to_send(listen.as_deref(), send_to.as_deref())?)
            }
            Link::Serial { line, framer } => {
                Box::new(serial::Serial::open(line, None, framer, bridge)?)
            }
            Link::ModbusRtu { line } => Box::new(modbus::Modbus::rtu(line, None, bridge)?),
            _ => self.open(bridge)?,
        })
    }
}

/// Puts what was being done in front of an error.
fn context<E: Into<io::Error>>(doing: String) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{doing}: {error}"))
    }
}

/// Prefers IPv4, which is all that most devices speak.
fn resolve(address: &str) -> io::Result<SocketAddr> {
    let found =
        address.to_socket_addrs().map_err(context(format!("cannot resolve {address:?}")))?;
    let none = || io::Error::other(format!("{address:?} has no address"));
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(none)
}
