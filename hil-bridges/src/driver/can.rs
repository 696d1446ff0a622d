//! CAN and CAN FD through SocketCAN.

use super::{BURST, Driver, Sink, context};
use crate::layout::Reject;
use crate::{Bridge, Nanos, os};
use socketcan::id::FdFlags;
use socketcan::{
    CanAnyFrame, CanDataFrame, CanFdFrame, CanFdSocket, EmbeddedFrame, ExtendedId, Frame, Id,
    Socket, SocketOptions, StandardId,
};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

/// Marks a 29-bit id, as SocketCAN and DBC files both do.
pub const EXTENDED: u32 = libc::CAN_EFF_FLAG;

pub struct Can {
    socket: CanFdSocket,
    fd: bool,
}

impl Can {
    pub fn open(interface: &str, fd: bool, bridge: &Bridge) -> io::Result<Self> {
        let socket = CanFdSocket::open(interface)
            .map_err(context(format!("cannot open CAN interface {interface:?}")))?;
        socket.set_nonblocking(true)?;
        // Binding to an interface that is down succeeds, and leaves an error on the socket.
        if let Some(error) = socket.as_raw_socket().take_error()? {
            return Err(context(format!("CAN interface {interface:?} is not up"))(error));
        }
        // A controller that is still bus-off takes frames and drops them, so it must not count as open.
        if os::lacks_carrier(interface)? {
            return Err(io::Error::other(format!("CAN interface {interface:?} is bus-off")));
        }
        let mask = EXTENDED | libc::CAN_RTR_FLAG | libc::CAN_EFF_MASK;
        let mut filters: Vec<_> =
            bridge.incoming.iter().map(|message| (message.id, mask)).collect();
        filters.sort_unstable();
        filters.dedup();
        match filters.len() {
            0 => socket.set_filter_drop_all()?,
            count if count <= libc::CAN_RAW_FILTER_MAX as usize => socket.set_filters(&filters)?,
            _ => {}
        }
        socket.set_error_filter_accept_all()?;
        Ok(Self { socket, fd })
    }
}

impl Driver for Can {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.socket.as_fd())
    }

    fn receive(&mut self, _: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        for _ in 0..BURST {
            match os::unless_busy(self.socket.read_frame())? {
                None => break,
                Some(CanAnyFrame::Error(error))
                    if error.error_bits() & libc::CAN_ERR_BUSOFF != 0 =>
                {
                    return Err(io::Error::other("the CAN controller is bus-off"));
                }
                Some(CanAnyFrame::Error(_)) => sink.reject(Reject::Bus),
                Some(CanAnyFrame::Remote(_)) => {}
                Some(frame) => sink.frame(frame.id_word(), frame.data()),
            }
        }
        Ok(())
    }

    fn send(&mut self, id: u32, frame: &[u8]) -> io::Result<bool> {
        let id = match id & EXTENDED {
            0 => StandardId::new(id as u16).map(Id::from),
            _ => ExtendedId::new(id & !EXTENDED).map(Id::from),
        };
        let frame = id.and_then(|id| match self.fd {
            true => CanFdFrame::with_flags(id, frame, FdFlags::BRS).map(CanAnyFrame::from),
            false => CanDataFrame::new(id, frame).map(CanAnyFrame::from),
        });
        let frame = frame.ok_or_else(|| io::Error::other("the frame does not fit on a CAN bus"))?;
        Ok(os::unless_busy(self.socket.write_frame(&frame))?.is_some())
    }

    fn is_drained(&mut self) -> io::Result<bool> {
        os::socket_is_drained(&self.socket)
    }
}
