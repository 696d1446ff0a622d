//! Turns any bytes into calls and messages. The property tests and the fuzzer share this.

use crate::client::*;
use pacer_net::frame::{Header, Number, kind};
use pacer_net::protobuf::{Message, Put, Set};
use pacer_rti::*;
use std::io::Write;
use std::net::Shutdown;

/// A server with two federates that have something to talk about.
pub struct Target {
    clients: [Client; 2],
    /// The handles that it has, and those that the next objects, regions and messages get.
    handles: Vec<ObjectInstanceHandle>,
    site: Site,
}

impl Target {
    pub fn new() -> Self {
        let site = Site::new(|config| {
            config.rti.backlog = 0;
            config.resume_timeout = std::time::Duration::ZERO;
        });
        let mut handles = vec![ObjectInstanceHandle(0), ObjectInstanceHandle(u64::MAX)];
        let clients = ["a", "b"].map(|name| {
            let mut client = site.remote(name);
            let mut handle = |call, fields: &[&dyn Put]| {
                let handle: ObjectInstanceHandle = client.ok(call, fields).get(1);
                handles.push(handle);
                handle
            };
            let (speaker, shout) = (handle(126, &[&"Speaker"]), handle(135, &[&"Shout"]));
            let (words, room) = (handle(131, &[&speaker, &"Words"]), handle(145, &[&"Room"]));
            handle(137, &[&shout, &"Words"]);
            handle(124, &[&name]);
            handle(109, &[&Set([room])]);
            for (objects, interactions) in [(35, 38), (43, 49)] {
                client.ok(objects, &[&speaker, &Set([words])]);
                client.ok(interactions, &[&shout]);
            }
            handles.push(client.ok(60, &[&speaker]).get(1));
            client
        });
        Self { clients, handles, site }
    }

    /// Makes calls out of `bytes`. Each must get its response, or an exception with a cause.
    pub fn call(&mut self, mut bytes: &[u8]) {
        while let Some(&[call, shape]) = bytes.split_off(..2) {
            let (call, mut fields) = (u32::from(call % 180) + 1, Vec::new());
            (1..=u32::from(shape % 6))
                .for_each(|number| self.field(number, &mut bytes, &mut fields));
            let mut request = Vec::new();
            fields.put(call, &mut request);
            match self.clients[usize::from(shape >> 7)].call_raw(&request) {
                Ok((number, body)) => {
                    assert_eq!(number, call + 1);
                    if let 60 | 61 | 109 | 112 | 113 = call {
                        self.handles.push(body.get(1));
                    } else if let 63 | 65 | 69 | 122 = call {
                        self.handles.push(body.get::<(bool, _)>(1).1);
                    }
                }
                Err((name, cause)) => assert!(!name.is_empty() && !cause.is_empty()),
            }
        }
    }

    fn field(&self, number: u32, bytes: &mut &[u8], into: &mut Vec<u8>) {
        let Some(&[form, a, b]) = bytes.split_off(..3) else { return };
        let [x, y] = [a, b].map(|index| self.handles[usize::from(index) % self.handles.len()]);
        let raw = &bytes[..bytes.len().min(a.into())];
        let names = ["", "a", "b", "chat", "Speaker", "Words", "Slow", "HLAreliable", "../x"];
        let times = [-1, 0, 1, b.into(), i64::MAX - 1, i64::MAX].map(LogicalTime::from);
        let field: &dyn Put = match form % 13 {
            0 => return into.extend(raw),
            1 => &raw,
            2 => &x,
            3 => &ObjectInstanceHandle(a.into()),
            4 => &Set([x]),
            5 => &Set([x, y]),
            6 => &Set([(x, raw)]),
            7 => &Set([(Set([x]), Set([y]))]),
            8 => &names[usize::from(a) % names.len()],
            9 => &times[usize::from(a) % times.len()],
            10 => &(u64::from(a % 8) << (b % 2 * 61)),
            11 => &(u64::from(a), u64::from(b)),
            _ if a % 2 == 0 => &TransportationType::BestEffort,
            _ => &Message(&[&(), &raw]),
        };
        field.put(number, into);
    }

    /// Sends `bytes` to a new connection: as they are, or in a session and behind fitting headers.
    /// That connection must end, and no other.
    pub fn frame(&mut self, bytes: &[u8]) {
        let Some((&mode, mut bytes)) = bytes.split_first() else { return };
        let mut socket = self.site.socket();
        if mode % 4 > 0 {
            let mut client = Client::start(socket);
            if mode % 4 > 1 {
                client.ok(1, &[]);
            }
            socket = if mode % 4 > 2 { self.site.socket() } else { client.stream };
            while let Some(&[len, number, received, kind]) = bytes.split_off(..4) {
                let [number, received] =
                    [number, received].map(|byte| Number(u32::from(byte).rotate_right(1)));
                let kind = if kind < 128 { kind::HLA_CALL_REQUEST } else { u32::from(kind % 32) };
                let Some(payload) = bytes.split_off(..usize::from(len % 32)) else { break };
                let header = Header { number, session: client.session, received, kind };
                _ = socket.write_all(&header.frame(&[payload]));
            }
        }
        _ = socket.write_all(bytes).and_then(|()| socket.shutdown(Shutdown::Write));
        assert!(is_closed(&mut socket));
        self.clients[0].ok(126, &[&"Speaker"]);
    }
}
