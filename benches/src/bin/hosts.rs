//! What a link between two hosts costs, on loopback: `hosts CASE SECONDS [BYTES]`.
//!
//! | case | measures |
//! |---|---|
//! | `zenoh` | from a `put` to the subscriber's callback in another process, with the wire's settings |
//! | `remote` | from an update to its reflection on another host |
//! | `local` | the same within the first host, while the link is up |
//! | `alone` | the same in a rig of one host |
//! | `lockstep` | one `pacer load` on each host, at 1 kHz |
//!
//! The first four send a value each millisecond, with its number and the clock's reading.

use anyhow::{Context, Result, bail, ensure};
use pacer_net::link::wire::{Config, RUNTIME, session};
use pacer_rt_clock::clock::{now_ns, sleep_until};
use pacer_rt_clock::histogram::Distribution;
use pacer_rti::{Callback, Federate, ResignAction};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use zenoh::Wait;

const PERIOD_NS: u64 = 1_000_000;
const PATIENCE: Duration = Duration::from_secs(60);
const KEY: &str = "bench";

#[derive(Clone, Copy)]
struct Size {
    count: u64,
    bytes: usize,
}

impl Size {
    fn send(self, mut send: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut value, start) = (vec![0; self.bytes], now_ns());
        (0..self.count).try_for_each(|number| {
            sleep_until(start + (number + 1) * PERIOD_NS);
            value[..16].copy_from_slice([number, now_ns()].map(u64::to_ne_bytes).as_flattened());
            send(&value)
        })
    }

    /// Checks that a value is the next, and gives the instant at which it was sent.
    fn sent_at(self, value: &[u8], number: u64) -> Result<u64> {
        ensure!(
            value.len() == self.bytes && value[..8] == number.to_ne_bytes(),
            "a value is wrong"
        );
        Ok(u64::from_ne_bytes(value[8..16].try_into()?))
    }
}

fn figures(times: &Distribution) -> Value {
    let summary = times.summary();
    json!({ "one_way_p50_ns": summary.p50, "one_way_p99_ns": summary.p99, "one_way_p999_ns": summary.p999 })
}

/// On a loopback address that only the process `id` uses.
fn address(id: u32, host: u16) -> SocketAddr {
    (std::net::Ipv4Addr::from(0x7F80_0000 | id), 20_000 + host).into()
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let [case, seconds, bytes @ ..] = &words[..] else {
        bail!("usage: hosts CASE SECONDS [BYTES]")
    };
    let bytes = bytes.first().map_or(Ok(64), |bytes| bytes.parse())?;
    let size = Size { count: (seconds.parse::<f64>()? * 1e3) as u64, bytes };
    ensure!(size.count > 0 && bytes >= 16, "give at least 0.001 seconds and 16 bytes");
    ensure!(case != "zenoh" || bytes <= 32_000, "Zenoh's low-latency transport does not fragment");
    let own = |role: &str| -> Result<Vec<String>> {
        let program = std::env::current_exe()?.to_string_lossy().into_owned();
        Ok(vec![program, role.into(), seconds.clone(), bytes.to_string()])
    };
    let figures = match case.as_str() {
        "zenoh" => {
            let start = |role| -> Result<Child> {
                let words = own(role)?;
                let mut command = Command::new(&words[0]);
                Ok(command
                    .args(&words[1..])
                    .env(RUNTIME.0, RUNTIME.1)
                    .stdout(Stdio::piped())
                    .spawn()?)
            };
            let (subscriber, mut publisher) = (start("subscribe")?, start("put")?);
            let figures = output(subscriber);
            _ = publisher.kill().and_then(|()| publisher.wait());
            figures?
        }
        "remote" | "local" | "alone" => {
            let federate = |role, host| -> Result<String> {
                Ok(format!(
                    "[[federate]]\nname = {role:?}\ncommand = {:?}\ncritical = false\n{host}\n",
                    own(role)?
                ))
            };
            let far = if case == "remote" { "host = 'b'" } else { "" };
            let federates = federate("update", "")? + &federate("reflect", far)?;
            let folder = tempfile::tempdir()?;
            run(folder.path(), case != "alone", &format!("realtime = 'off'\n{federates}"), &[])?;
            serde_json::from_slice(&std::fs::read(folder.path().join("figures.json"))?)?
        }
        "lockstep" => lockstep(size)?,
        "put" => return put(size),
        "subscribe" => subscribe(size)?,
        "update" | "reflect" => return federate(case == "update", size),
        _ => bail!("there is no case {case:?}"),
    };
    println!("{figures}");
    Ok(())
}

fn output(child: Child) -> Result<Value> {
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "a process has failed: {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Runs a rig with the `pacer` beside this program, and gives its report. `rest` goes on in `[clock]`.
fn run(folder: &std::path::Path, is_linked: bool, rest: &str, options: &[&str]) -> Result<Value> {
    let mut rig =
        format!("[federation]\nname = 'bench'\nfom = 'probe.xml'\n[clock]\nstep = '1ms'\n{rest}");
    let names = if is_linked { &["a", "b"][..] } else { &["a"] };
    for (host, name) in (0..).zip(names) {
        rig += &format!(
            "[[host]]\nname = '{name}'\naddress = '{}'\n",
            address(std::process::id(), host)
        );
    }
    std::fs::write(folder.join("rig.toml"), rig)?;
    std::fs::write(folder.join("probe.xml"), include_str!("../../../cli/src/bench/probe.xml"))?;
    let pacer = std::env::current_exe()?.with_file_name("pacer");
    let start = |name: &&str| {
        let memory = tempfile::tempdir_in("/dev/shm")?;
        let mut command = Command::new(&pacer);
        command
            .args(["run", "rig.toml", "--json", "--host", name])
            .args(options)
            .current_dir(folder);
        let child = command.env("PACER_SHM_DIR", memory.path()).stdout(Stdio::piped()).spawn();
        Ok((child.with_context(|| format!("cannot start {pacer:?}"))?, memory))
    };
    let hosts = names.iter().map(start).collect::<Result<Vec<_>>>()?;
    let reports = Vec::from_iter(hosts.into_iter().map(|(child, _memory)| output(child)));
    reports.into_iter().collect::<Result<Vec<_>>>().map(|mut reports| reports.swap_remove(0))
}

fn lockstep(size: Size) -> Result<Value> {
    let bytes = size.bytes.to_string();
    let command =
        ["pacer", "load", "--class", "Probe", "--attribute", "Payload", "--bytes", &bytes];
    let federate =
        |host| format!("[[federate]]\nname = '{host}'\nhost = '{host}'\ncommand = {command:?}\n");
    let (folder, length) = (tempfile::tempdir()?, format!("{}ms", size.count));
    let report = run(folder.path(), true, &(federate("a") + &federate("b")), &["--for", &length])?;
    let worst =
        |key| (0..2).filter_map(|at| report["federates"][at]["lateness_ns"][key].as_u64()).max();
    Ok(json!({
        "frames": report["steps"],
        "overruns": report["overruns"],
        "slips": report["slips"],
        "lateness_p50_ns": worst("p50"),
        "lateness_p99_ns": worst("p99"),
        "clock_uncertainty_ns": report["hosts"][1]["uncertainty_ns"],
    }))
}

fn open(here: usize) -> Result<zenoh::Session> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let parent = std::os::unix::process::parent_id();
    let config = Config {
        hosts: [0, 1].map(|host| (String::new(), address(parent, host))).into(),
        here,
        guard: Default::default(),
        timeout: PATIENCE,
        terms: Vec::new(),
        priority: None,
        on_refusal: |_, _| {},
    };
    session::open(&config).map_err(anyhow::Error::from_boxed)
}

fn put(size: Size) -> Result<()> {
    let session = open(0)?;
    let publisher = session::publisher(&session, KEY.into()).map_err(anyhow::Error::from_boxed)?;
    while !session::is_heard(&publisher) {
        std::thread::sleep(Duration::from_millis(10));
    }
    size.send(|value| publisher.put(value).wait().map_err(anyhow::Error::from_boxed))?;
    std::thread::sleep(PATIENCE);
    Ok(())
}

/// Also gives the time until a thread of the program's own has the value, as a federate's does.
fn subscribe(size: Size) -> Result<Value> {
    let (session, (arrivals, inbox)) = (open(1)?, std::sync::mpsc::channel());
    let take = move |value: &[u8]| _ = arrivals.send((now_ns(), value.to_vec()));
    session::subscribe(&session, KEY.into(), take).map_err(anyhow::Error::from_boxed)?;
    let (mut times, mut to_thread) = (Distribution::default(), Distribution::default());
    for number in 0..size.count {
        let (arrived, value) = inbox.recv_timeout(PATIENCE)?;
        let (now, sent) = (now_ns(), size.sent_at(&value, number)?);
        times.record(arrived - sent);
        to_thread.record(now - sent);
    }
    let mut figures = figures(&times);
    figures["to_thread_p50_ns"] = to_thread.summary().p50.into();
    figures["to_thread_p99_ns"] = to_thread.summary().p99.into();
    Ok(figures)
}

fn federate(is_sender: bool, size: Size) -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let class = federate.get_object_class_handle("Probe")?;
    let attribute = federate.get_attribute_handle(class, "Payload")?;
    // So that whoever discovers the other's instance knows that it listens.
    federate.subscribe_object_class_attributes(class, &[attribute])?;
    federate.publish_object_class_attributes(class, &[attribute])?;
    let probe = federate.register_object_instance(class)?;
    let (mut times, mut is_discovered, mut checked) = (Distribution::default(), false, Ok(()));
    while if is_sender { !is_discovered } else { times.count() < size.count } {
        let has_come = federate.evoke_callback(PATIENCE, |_, callback| match callback {
            Callback::DiscoverObjectInstance { .. } => is_discovered = true,
            Callback::ReflectAttributeValues { values, .. } => {
                let (now, value) = (now_ns(), values.get(attribute).unwrap_or_default());
                checked = size.sent_at(value, times.count()).map(|sent| times.record(now - sent));
            }
            _ => {}
        })?;
        ensure!(has_come, "nothing has come");
        std::mem::replace(&mut checked, Ok(()))?;
    }
    if is_sender {
        size.send(|value| {
            Ok(federate
                .update_attribute_values(probe, [(attribute, value)], &[], None)
                .map(drop)?)
        })?;
    } else {
        std::fs::write("figures.json", figures(&times).to_string())?;
    }
    Ok(federate.resign_federation_execution(ResignAction::DeleteObjects)?)
}
