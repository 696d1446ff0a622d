//! The keys that say how a device is reached.

use super::{Direction, Group};
use crate::MappingError;
use crate::driver::{AcceptedSenders, Framer, Link, SerialLine};
use crate::error::{Result, refuse};
use crate::tables::{BridgeTable, Framing, Key, Kind, Parity, value};
use serialport::{DataBits, StopBits};
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use toml::Spanned;

const ANY: &str = "step timeout wait rearm on_freeze display depends_on accept_replay";
const PROCESS: &str = "optional host cpu priority on_loss";
const SERIAL_LINE: &str = "device baud data_bits parity stop_bits";
const BINARY: &str = "byte_order id_at id_type";

fn needed<T: Clone>(table: &BridgeTable, key: &Key<T>, what: &str) -> Result<T> {
    let missing = || format!("bridge {:?} needs {what}", table.name.get_ref());
    value(key).ok_or_else(|| MappingError::new(table.kind.span(), missing()))
}

fn address(key: &Key<String>) -> Result<Option<String>> {
    let Some(key) = key else { return Ok(None) };
    match key.get_ref().rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse().is_ok_and(|port: u16| port > 0) => {
            Ok(Some(key.get_ref().clone()))
        }
        _ => refuse!(key.span(), "write a host and a port, such as \"127.0.0.1:9100\""),
    }
}

/// An entry of `accept_from` as `host:port`, with port 0 if it names only a host.
fn parse_sender(entry: &Spanned<String>) -> Result<String> {
    let text = entry.get_ref();
    if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(SocketAddr::new(ip, 0).to_string());
    }
    let (host, port) = text.rsplit_once(':').unwrap_or((text, "0"));
    let is_host_name = !host.is_empty()
        && host.chars().all(|character| character.is_alphanumeric() || "-._".contains(character));
    if !(is_host_name && port.parse::<u16>().is_ok() || text.parse::<SocketAddr>().is_ok()) {
        refuse!(
            entry.span(),
            "write a host, such as \"192.0.2.7\", or a host and a port, such as \"127.0.0.1:9102\""
        );
    }
    Ok(format!("{host}:{port}"))
}

/// A number that `convert` accepts, or `usual`.
fn setting<N: Copy, T>(
    key: &Key<N>,
    usual: T,
    convert: impl Fn(N) -> Option<T>,
    hint: &str,
) -> Result<T> {
    let Some(key) = key else { return Ok(usual) };
    convert(*key.get_ref()).ok_or_else(|| MappingError::new(key.span(), hint))
}

fn serial_line(table: &BridgeTable, folder: &Path) -> Result<SerialLine> {
    let device = folder.join(needed(table, &table.device, "`device`, such as \"/dev/ttyUSB0\"")?);
    let baud = setting(&table.baud, 115_200, |n| (n > 0).then_some(n), "`baud` must be above 0")?;
    let data_bits =
        setting(&table.data_bits, DataBits::Eight, |n| n.try_into().ok(), "`data_bits` is 5 to 8")?;
    let stop_bits =
        setting(&table.stop_bits, StopBits::One, |n| n.try_into().ok(), "`stop_bits` is 1 or 2")?;
    Ok(SerialLine {
        device,
        baud,
        data_bits,
        stop_bits,
        parity: value(&table.parity).unwrap_or(Parity::None),
    })
}

fn serial(table: &BridgeTable, folder: &Path) -> Result<Link> {
    let framing =
        needed(table, &table.framing, "`framing`: \"fixed\", \"cobs\", \"slip\" or \"lines\"")?;
    let keys: &[&str] = match framing {
        Framing::Fixed => &[BINARY, "sync"],
        Framing::Cobs | Framing::Slip => &[BINARY],
        Framing::Lines => &["separator decimals"],
    };
    table.allow_only(
        &[&[PROCESS, ANY, SERIAL_LINE, "framing"], keys].concat(),
        "a serial bridge with this framing",
    )?;
    let is_separator = |c: char| (c == '\t' || " ,;|/".contains(c)).then_some(c);
    let decimals = |n: u8| (n <= 17).then_some(n.into());
    let framer = match framing {
        Framing::Fixed => Framer::Fixed,
        Framing::Cobs => Framer::Cobs,
        Framing::Slip => Framer::Slip,
        Framing::Lines => Framer::Lines {
            separator: setting(
                &table.separator,
                ',',
                is_separator,
                "`separator` is a space, a tab or one of , ; | /",
            )?,
            decimals: setting(&table.decimals, 6, decimals, "`decimals` is at most 17")?,
            prefixes: Vec::new(),
        },
    };
    Ok(Link::Serial { line: serial_line(table, folder)?, framer })
}

fn udp(table: &BridgeTable) -> Result<Link> {
    for group in Group::all(table) {
        match group.direction {
            Direction::In => needed(table, &table.listen, "`listen` for its inputs")?,
            Direction::Out => needed(table, &table.send_to, "`send_to` for its outputs")?,
        };
    }
    let has_inputs = Group::all(table).any(|group| group.direction == Direction::In);
    if let Some(key) = table.accept_from.as_ref().filter(|_| !has_inputs) {
        refuse!(key.span(), "`accept_from` has no meaning for a bridge without inputs");
    }
    let entries = table.accept_from.iter().flat_map(Spanned::get_ref);
    let senders = AcceptedSenders {
        listed: entries.map(parse_sender).collect::<Result<_>>()?,
        has_ephemeral_port: *table.kind.get_ref() == Kind::Flightgear,
    };
    Ok(Link::Udp { listen: address(&table.listen)?, send_to: address(&table.send_to)?, senders })
}

pub fn link(table: &BridgeTable, folder: &Path) -> Result<Link> {
    match table.kind.get_ref() {
        Kind::Udp => {
            table.allow_only(
                &[PROCESS, ANY, BINARY, "listen send_to accept_from sync"],
                "a UDP bridge",
            )?;
            udp(table)
        }
        Kind::Flightgear => {
            table.allow_only(
                &[PROCESS, "step timeout wait listen send_to accept_from"],
                "a FlightGear bridge",
            )?;
            udp(table)
        }
        Kind::Serial => serial(table, folder),
        Kind::Can => {
            let keys = if table.dbc.is_some() { "dbc" } else { "byte_order" };
            table.allow_only(&[PROCESS, ANY, "interface fd", keys], "this CAN bridge")?;
            let interface = needed(table, &table.interface, "`interface`, such as \"can0\"")?;
            Ok(Link::Can { interface, fd: value(&table.fd).unwrap_or(false) })
        }
        Kind::Modbus => {
            if let Some(connect) = address(&table.connect)? {
                table.allow_only(&[PROCESS, ANY, "connect unit byte_order"], "Modbus TCP")?;
                return Ok(Link::ModbusTcp { connect });
            }
            table.allow_only(&[PROCESS, ANY, SERIAL_LINE, "unit byte_order"], "Modbus")?;
            needed(table, &table.device, "`connect` for Modbus TCP, or `device` for Modbus RTU")?;
            Ok(Link::ModbusRtu { line: serial_line(table, folder)? })
        }
        Kind::Joystick => {
            table.allow_only(&[PROCESS, "step timeout wait device"], "a joystick")?;
            Ok(Link::Joystick {
                device: value(&table.device).map(|it| folder.join(it)),
                controls: Vec::new(),
            })
        }
        Kind::Custom => {
            table.allow_only(
                &[PROCESS, ANY, "byte_order command options"],
                "a custom bridge; put it in `options`",
            )?;
            Ok(Link::Custom { options: value(&table.options).unwrap_or_default() })
        }
    }
}
