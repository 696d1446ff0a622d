//! What bridges cost: the delay of an edge from UDP to UDP at 1 kHz, timed from outside and by the
//! report, and the time of a frame with 1,000 signals.
//!
//! `bridges edge BRIDGES FEDERATES SECONDS` and `bridges attributes|elements SIGNALS SECONDS` run
//! the `pacer` that is beside this program, and print JSON.

use anyhow::{Context, Result, bail, ensure};
use pacer_rt_clock::clock::{now_ns, sleep_until};
use pacer_rt_clock::histogram::Distribution;
use pacer_rt_clock::realtime;
use pacer_rti::signals::{Signals, Writer};
use pacer_rti::{Federate, FrameLoop};
use serde_json::{Value, json};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// No multiple of the frame, so that edges come at every phase of it.
const EDGE_NS: u64 = 1_618_034;
const SIGNALS: usize = 1000;

/// Names the attribute, or the part of one, that holds a signal.
type Member = fn(usize) -> String;

/// The far end of the bridges. It sends frames whose first four bytes count them.
struct Device {
    socket: UdpSocket,
    bridge: SocketAddr,
}

impl Device {
    fn new() -> Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.set_read_timeout(Some(Duration::from_millis(100)))?;
        Ok(Self { socket, bridge: UdpSocket::bind("127.0.0.1:0")?.local_addr()? })
    }

    /// A `[[bridge]]` with these signals, each a `u32`.
    fn bridge(&self, name: &str, inputs: &[String], outputs: &[String]) -> Result<String> {
        let fields = |signals: &[String], keys: &str| -> String {
            let field =
                |(n, it)| format!("{{ signal = '{it}', at = {}, type = 'u32'{keys} }},\n", 4 * n);
            signals.iter().enumerate().map(field).collect()
        };
        let listen =
            if inputs.is_empty() { String::new() } else { format!("listen = '{}'", self.bridge) };
        Ok(format!(
            "[[bridge]]\nname = '{name}'\nkind = 'udp'\n{listen}\nsend_to = '{}'\ntimeout = '1s'\n\
             input = [{}]\noutput = [{}]\n",
            self.socket.local_addr()?,
            fields(inputs, ""),
            fields(outputs, ", safe = 0"),
        ))
    }

    /// Runs a rig. Returns its report, and the time from each frame sent to its first echo.
    fn run(&self, tables: &str, bytes: usize, seconds: &str) -> Result<(Value, Distribution)> {
        let folder = tempfile::tempdir()?;
        let name = format!("bridges-{}", std::process::id());
        let head =
            format!("[federation]\nname = '{name}'\nfom = 'fom.xml'\n[clock]\nstep = '1ms'\n");
        std::fs::write(folder.path().join("rig.toml"), head + tables)?;
        std::fs::write(folder.path().join("fom.xml"), fom())?;
        let mut run = Command::new(std::env::current_exe()?.with_file_name("pacer"));
        run.args(["run", "rig.toml", "--arm", "--json", "--for", &format!("{seconds}s")]);
        let is_over = AtomicBool::new(false);
        let (output, sent, echoes) = std::thread::scope(|scope| {
            let sent = scope.spawn(|| self.send(bytes, &is_over));
            let echoes = scope.spawn(|| self.listen(&is_over));
            let output = run.current_dir(&folder).stdin(Stdio::null()).output();
            is_over.store(true, Relaxed);
            (output, sent.join().expect("it cannot panic"), echoes.join().expect("it cannot panic"))
        });
        let output = output.context("cannot start pacer; build it with the same profile")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut delays = Distribution::default();
        echoes.into_iter().for_each(|(number, at)| delays.record(at - sent[number as usize - 1]));
        Ok((serde_json::from_slice(&output.stdout)?, delays))
    }

    fn send(&self, bytes: usize, is_over: &AtomicBool) -> Vec<u64> {
        prepare();
        let (mut sent, mut frame) = (Vec::with_capacity(1 << 20), vec![0; bytes]);
        while !is_over.load(Relaxed) {
            frame[..4].copy_from_slice(&(sent.len() as u32 + 1).to_le_bytes());
            let now = now_ns();
            sent.push(now);
            _ = self.socket.send_to(&frame, self.bridge);
            sleep_until(now + EDGE_NS);
        }
        sent
    }

    fn listen(&self, is_over: &AtomicBool) -> Vec<(u32, u64)> {
        prepare();
        let (mut echoes, mut last, mut bytes) = (Vec::with_capacity(1 << 20), 0, [0; 4]);
        while !is_over.load(Relaxed) {
            if self.socket.recv(&mut bytes).is_ok() && u32::from_le_bytes(bytes) > last {
                last = u32::from_le_bytes(bytes);
                echoes.push((last, now_ns()));
            }
        }
        echoes
    }
}

/// A real device would not wait for this machine's cores.
fn prepare() {
    _ = realtime::tighten_timer_slack();
    _ = realtime::set_fifo(realtime::MASTER_PRIORITY + 1);
}

fn fom() -> String {
    let attribute = |name: &str, data_type: &str| {
        format!(
            "<attribute><name>{name}</name><dataType>{data_type}</dataType>\
             <transportation>HLAreliable</transportation><order>TimeStamp</order></attribute>"
        )
    };
    let single: String =
        (0..SIGNALS).map(|n| attribute(&format!("V{n}"), "HLAfloat64BE")).collect();
    format!(
        "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2010'><objects><objectClass>\
         <name>HLAobjectRoot</name><objectClass><name>Bus</name>{single}{}</objectClass>\
         </objectClass></objects><dataTypes><arrayDataTypes><arrayData><name>Numbers</name>\
         <dataType>HLAfloat64BE</dataType><cardinality>{SIGNALS}</cardinality>\
         <encoding>HLAfixedArray</encoding></arrayData></arrayDataTypes></dataTypes></objectModel>",
        attribute("All", "Numbers")
    )
}

fn stage(number: usize) -> String {
    format!("Bus/stage{number}/V0")
}

/// A federate that copies one stage to the next.
fn relay(number: usize) -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let [from, to] = [number, number + 1].map(|it| stage(it).parse().expect("it is a signal"));
    let mut signals = Signals::new(federate.object_model(), &[from], &[Writer::new(to)])?;
    signals.declare(&mut federate)?;
    let mut frames = FrameLoop::new(&mut federate)?;
    while let Some(frame) = frames.next(&mut federate, |rti, it| signals.observe(rti, &it))? {
        let value = signals.get(0);
        signals.send(&mut federate, |_| value, &[], Some(frame.next_time))?;
    }
    Ok(())
}

fn edge(bridges: usize, relays: usize, seconds: &str) -> Result<Value> {
    let (device, from, to) = (Device::new()?, [stage(0)], [stage(relays)]);
    let mut tables = match bridges {
        1 => device.bridge("both", &from, &to)?,
        _ => device.bridge("in", &from, &[])? + &device.bridge("out", &[], &to)?,
    };
    let via: Vec<_> = (0..relays).map(|number| format!("relay{number}")).collect();
    tables += &format!("[[path]]\nfrom = '{}'\nvia = {via:?}\nto = '{}'\n", from[0], to[0]);
    for (number, name) in via.iter().enumerate() {
        let program = std::env::current_exe()?;
        tables += &format!(
            "[[federate]]\nname = '{name}'\ncommand = [{program:?}, 'relay', '{number}']\n"
        );
    }
    let (report, outside) = device.run(&tables, 4, seconds)?;
    ensure!(outside.count() > 0, "no edge came back");
    Ok(json!({
        "edges": outside.count(),
        "delay_p50_ns": outside.percentile(50.0),
        "delay_p99_ns": outside.percentile(99.0),
        "reported_p99_ns": report["paths"][0]["host_delay_ns"]["p99"],
    }))
}

/// A bridge whose outputs are its own inputs, so that all of its work is inside its frame.
fn frame(count: usize, member: Member, seconds: &str) -> Result<Value> {
    let device = Device::new()?;
    let signals: Vec<_> = (0..count / 2).map(|n| format!("Bus/bus/{}", member(n))).collect();
    let (report, echoes) =
        device.run(&device.bridge("both", &signals, &signals)?, 2 * count, seconds)?;
    ensure!(echoes.count() > 0, "no value came back");
    let compute = &report["federates"][0]["compute_ns"];
    Ok(json!({ "frame_p50_ns": compute["p50"], "frame_p99_ns": compute["p99"] }))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let figures = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["relay", number] => return relay(number.parse()?),
        ["edge", bridges, relays, seconds] => edge(bridges.parse()?, relays.parse()?, seconds)?,
        ["attributes", count, seconds] => frame(count.parse()?, |n| format!("V{n}"), seconds)?,
        ["elements", count, seconds] => frame(count.parse()?, |n| format!("All[{n}]"), seconds)?,
        _ => bail!("usage: bridges (edge BRIDGES FEDERATES | attributes|elements SIGNALS) SECONDS"),
    };
    println!("{figures}");
    Ok(())
}
