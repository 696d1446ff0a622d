//! The one-way time of an update between a remote federate and one on shared memory.
//!
//! `serve pacer SECONDS [BYTES]` has the two answer each other's updates through a server of the
//! Federate Protocol, each of the three in a process of its own. `serve tcp SECONDS [BYTES]` is the
//! baseline, a bare echo. The client, the echo and the server all wait in a blocking `read`.
//! A value starts with the time at which it was sent, so each direction is also timed by itself.

use anyhow::{Context, Result, bail, ensure};
use pacer_net::frame::{Header, Number, kind};
use pacer_net::protobuf::{Field, Get, Put, Set, envelope};
use pacer_net::{Config, Server};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::histogram::Distribution;
use pacer_rt_clock::realtime::IdleLatency;
use pacer_rti::*;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const USAGE: &str = "usage: serve pacer|tcp SECONDS [BYTES]";
const PATIENCE: Duration = Duration::from_secs(60);
const WARM_UP_ROUNDS: u64 = 200;
/// When the value was sent, and when it was sent back.
const STAMP_BYTES: usize = 16;
const FOM: &str = "(FED (Federation serve) (FEDversion v1.3)
    (objects (class ObjectRoot (class Probe (attribute Payload reliable receive)))))";

/// This program in another role, until this is dropped.
struct Helper(Child);

impl Helper {
    /// Also gives the line that it prints when it is ready.
    fn start(role: &str, argument: &str) -> Result<(Self, String)> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([role, argument]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut helper, mut line) = (Self(command.spawn()?), String::new());
        BufReader::new(helper.0.stdout.take().context("no pipe")?).read_line(&mut line)?;
        Ok((helper, line.trim().into()))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn stamp(value: &mut [u8], index: usize) {
    value.as_chunks_mut().0[index] = now_ns().to_le_bytes();
}

fn be_echo(bytes: usize) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?);
    let (mut socket, mut value) = (listener.accept()?.0, vec![0; bytes]);
    socket.set_nodelay(true)?;
    while socket.read_exact(&mut value).is_ok() {
        stamp(&mut value, 1);
        socket.write_all(&value)?;
    }
    Ok(())
}

fn be_server() -> Result<()> {
    let config = Config { listen: "127.0.0.1:0".parse()?, ..Config::new(Settings::from_env()?) };
    let server = Server::start(config)?;
    println!("{}", server.address());
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn be_local(federation: &str) -> Result<()> {
    let mut federate = Rti::connect()?.join_federation_execution("local", "", federation, &[])?;
    let class = federate.get_object_class_handle("Probe")?;
    let payload = federate.get_attribute_handle(class, "Payload")?;
    federate.publish_object_class_attributes(class, &[payload])?;
    federate.subscribe_object_class_attributes(class, &[payload])?;
    let (object, mut value) = (federate.register_object_instance(class)?, Vec::new());
    println!();
    while federate.evoke_callback(PATIENCE, |_, callback| {
        if let Callback::ReflectAttributeValues { values, .. } = callback {
            value.extend_from_slice(values.get(payload).unwrap_or_default());
        }
    })? {
        if !value.is_empty() {
            stamp(&mut value, 1);
            federate.update_attribute_values(object, [(payload, &value)], &[], None)?;
            value.clear();
        }
    }
    Ok(())
}

/// As much of a client as it takes. What it sends goes out when it next waits.
struct Client {
    input: BufReader<TcpStream>,
    output: BufWriter<TcpStream>,
    next: Header,
    payload: Vec<u8>,
}

impl Client {
    fn start(socket: TcpStream) -> Result<Self> {
        let mut client = Self {
            input: BufReader::new(socket.try_clone()?),
            output: BufWriter::new(socket),
            next: Header { number: Number(0), session: 0, received: Number::NONE, kind: 0 },
            payload: Vec::new(),
        };
        client.send(kind::NEW_SESSION, &[&1u32.to_be_bytes()])?;
        client.output.flush()?;
        client.next.session = Header::read(&mut client.input, 64, &mut client.payload)?.session;
        Ok(client)
    }

    fn send(&mut self, kind: u32, payload: &[&[u8]]) -> Result<()> {
        Header { kind, ..self.next }.write(&mut self.output, payload)?;
        self.next.number = self.next.number.next();
        Ok(())
    }

    /// Makes a call, and reads until the response or the callback with the number `wanted`.
    fn call(&mut self, call: u32, fields: &[&dyn Put], wanted: (u32, u32)) -> Result<Field<'_>> {
        self.send(kind::HLA_CALL_REQUEST, &[&envelope(call, fields)])?;
        self.output.flush()?;
        let start = loop {
            let header = Header::read(&mut self.input, usize::MAX, &mut self.payload)?;
            self.next.received = header.number;
            let start = if header.kind == kind::HLA_CALL_RESPONSE { 4 } else { 0 };
            let (number, message) = Field::of(&self.payload[start..]).chosen()?;
            ensure!(number != 1, "call {call} failed: {:?}", message.get::<&str>(2));
            if header.kind == kind::HLA_CALLBACK_REQUEST {
                let answered = header.number.0.to_be_bytes();
                self.send(kind::HLA_CALLBACK_RESPONSE, &[&answered, &envelope(1, &[])])?;
            }
            if (header.kind, number) == wanted {
                break start;
            }
        };
        Ok(Field::of(&self.payload[start..]).chosen()?.1)
    }

    fn ask<'a, T: Get<'a>>(&'a mut self, call: u32, fields: &[&dyn Put]) -> Result<T> {
        Ok(self.call(call, fields, (kind::HLA_CALL_RESPONSE, call + 1))?.get(1)?)
    }
}

fn connect(address: &str) -> Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(socket)
}

/// `exchange` sends a value, and replaces it with the answer.
fn measure(
    seconds: f64,
    bytes: usize,
    mut exchange: impl FnMut(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    // Or a case that keeps its CPUs out of deep idle states would look the quicker.
    let _awake = IdleLatency::hold();
    let [mut one_way, mut inbound, mut outbound] = [(); 3].map(|()| Distribution::default());
    let (mut value, mut end, mut round) = (Vec::new(), u64::MAX, 0);
    while now_ns() < end || round <= WARM_UP_ROUNDS {
        value.clear();
        value.resize(bytes, round as u8);
        stamp(&mut value, 0);
        exchange(&mut value)?;
        let now = now_ns();
        let is_intact =
            value.len() == bytes && value[STAMP_BYTES..].iter().all(|&b| b == round as u8);
        ensure!(is_intact, "round {round} came back changed");
        let [sent, turned] = [0, 1].map(|index| u64::from_le_bytes(value.as_chunks().0[index]));
        if round == WARM_UP_ROUNDS {
            end = now + (seconds * 1e9) as u64;
        }
        if round >= WARM_UP_ROUNDS {
            one_way.record((now - sent) / 2);
            inbound.record(turned - sent);
            outbound.record(now - turned);
        }
        round += 1;
    }
    let figures = serde_json::json!({
        "round_trips": round - WARM_UP_ROUNDS,
        "one_way_p50_ns": one_way.percentile(50.0),
        "one_way_p99_ns": one_way.percentile(99.0),
        "one_way_p999_ns": one_way.percentile(99.9),
        "inbound_p50_ns": inbound.percentile(50.0),
        "outbound_p50_ns": outbound.percentile(50.0),
    });
    println!("{figures}");
    Ok(())
}

fn measure_tcp(seconds: f64, bytes: usize) -> Result<()> {
    let (_echo, address) = Helper::start("echo", &bytes.to_string())?;
    let mut socket = connect(&address)?;
    measure(seconds, bytes, |value| {
        socket.write_all(value)?;
        Ok(socket.read_exact(value)?)
    })
}

fn measure_pacer(seconds: f64, bytes: usize) -> Result<()> {
    let (rti, federation) = (Rti::connect()?, format!("serve-{}", std::process::id()));
    let model = ObjectModel::load(&[Source::new("serve.fed", FOM)])?;
    rti.create_federation_execution_with(&federation, &Creation::new(model, TimeType::Integer64))?;
    let (_server, address) = Helper::start("server", "")?;
    let _local = Helper::start("local", &federation)?;
    let mut client = Client::start(connect(&address)?)?;
    // Connect, join, look up, publish, subscribe and register.
    client.ask::<bool>(1, &[])?;
    client.ask::<bool>(17, &[&"remote", &"remote", &federation])?;
    let class: ObjectClassHandle = client.ask(126, &[&"Probe"])?;
    let payload: AttributeHandle = client.ask(131, &[&class, &"Payload"])?;
    client.ask::<bool>(35, &[&class, &Set([payload])])?;
    client.ask::<bool>(43, &[&class, &Set([payload])])?;
    let object: ObjectInstanceHandle = client.ask(60, &[&class])?;
    measure(seconds, bytes, |value| {
        let update: [&dyn Put; 2] = [&object, &Set([(payload, &*value)])];
        let reflection = client.call(62, &update, (kind::HLA_CALLBACK_REQUEST, 31))?;
        let (_, answer): (Field<'_>, &[u8]) = reflection.get::<Field<'_>>(2)?.get(1)?;
        answer.clone_into(value);
        Ok(())
    })
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let argument = |index: usize| arguments.get(index).context(USAGE);
    let bytes = argument(2).map_or(Ok(64), |bytes| bytes.parse()).context(USAGE)?.max(STAMP_BYTES);
    match argument(0)?.as_str() {
        "pacer" => measure_pacer(argument(1)?.parse().context(USAGE)?, bytes),
        "tcp" => measure_tcp(argument(1)?.parse().context(USAGE)?, bytes),
        "echo" => be_echo(argument(1)?.parse()?),
        "server" => be_server(),
        "local" => be_local(argument(1)?),
        _ => bail!(USAGE),
    }
}
