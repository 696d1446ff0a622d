//! Hosts as a kernel can fake them, with Zenoh between them. Each has a network namespace, a file
//! system for its shared memory and a clock of its own, and a veth cable to a switch.

use crate::hosts::is_allowed;
use crate::life_and_death::{assert_survives, linger};
use crate::links::assert_is_cut_off;
use crate::peer::{Event, Peer, lost};
use crate::rig::{Rig, plan, run_frames};
use crate::site::{FEDERATION, Process, Site, eventually, hold, say};
use crate::spread::{SPREAD, Spread};
use nix::sys::signal::Signal;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};
use pacer_net::Guard;
use pacer_net::link::Link;
use pacer_net::link::wire::{Config, Mesh};
use pacer_rt_clock::clock::now_ns;
use pacer_rti::Phase;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

const INSIDE: &str = "PACER_TEST_INSIDE";
const SECOND_NS: u64 = 1_000_000_000;

/// Runs the calling test again where it may make networks. True in that run.
pub fn enter() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let wrapper = ["unshare", "--map-root-user", "--net", "--mount"];
    let trial = "ip link add type veth && ip link add type bridge && nsenter -V && unshare -T true";
    if is_allowed(&wrapper, &["sh", "-c", trial]) {
        let mut again = Command::new(wrapper[0]);
        again.args(&wrapper[1..]).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
        let output =
            again.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
        let [said, complaints] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success() && said.contains("1 passed"), "{said}{complaints}");
    }
    false
}

fn run(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

/// Gives a host its own file system, until this is dropped.
pub struct Mount(String);

impl Mount {
    pub fn new(folder: &std::path::Path) -> Self {
        run(&format!("mount -t tmpfs tmpfs {}", folder.display()));
        Self(format!("umount --lazy {}", folder.display()))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        run(&self.0);
    }
}

/// The test's own process is on the second host, and has the true time.
fn clock_lead_s(spread: Spread, host: usize) -> u64 {
    if spread.has_own_clocks { [1000, 0, 70_000][host] } else { 0 }
}

/// The command by which a process gets its host's clock.
pub fn clock_wrapper(spread: Spread, host: usize) -> Vec<String> {
    let lead = format!("--monotonic={}", clock_lead_s(spread, host));
    ["unshare", "--time", &lead]
        .map(String::from)
        .into_iter()
        .filter(|_| spread.has_own_clocks)
        .collect()
}

/// A host's link. Its name is the timeout in milliseconds.
fn link(site: &Site, timeout: &str) {
    say("started");
    hold();
    let address = |host: usize| ([10, 0, 0, host as u8 + 1], 7447).into();
    let mesh = Mesh::open(Config {
        hosts: site.spread.names().into_iter().zip((0..).map(address)).collect(),
        here: site.host,
        guard: Guard { trusts_network: true, ..Guard::default() },
        timeout: Duration::from_millis(timeout.parse().unwrap()),
        terms: Vec::new(),
        priority: None,
        on_refusal: |name, cause| panic!("{name}: {cause}"),
    });
    let mesh = Arc::new(mesh.unwrap());
    eventually(|| mesh.awaited().unwrap().is_empty());
    let start = if site.host == 0 { Link::lead } else { Link::follow };
    let _link = start(&site.rti(), FEDERATION, mesh.clone(), None).unwrap();
    say("linked");
    site.outlast_watchdog();
    hold();
}

/// The processes that have the links.
pub struct Stations(pub Vec<Option<Process>>);

impl Stations {
    pub fn start(site: &Site) -> Self {
        let (hosts, timeout) = (0..site.spread.hosts, site.spread.timeout.as_millis().to_string());
        let start =
            |host| site.spawn_on(host, &["unshare", "--net"], &timeout, link).heard("started");
        let mut links = Vec::from_iter(hosts.map(start));
        // A test may make its network anew.
        run("for old in v0 v1 v2 switch; do ip link delete $old 2>/dev/null || true; done");
        run("ip link add switch up type bridge");
        for (host, link) in links.iter().enumerate() {
            let (process, number) = (link.id(), host + 1);
            run(&format!(
                "ip link add v{host} up type veth peer name eth netns {process}
                nsenter -n -t {process} sh -ec 'ip address add 10.0.0.{number}/24 dev eth; ip link set eth up gso_max_segs 1'"
            ));
        }
        match site.spread.max_delay {
            Duration::ZERO => {
                (0..links.len()).for_each(|host| run(&format!("ip link set v{host} master switch")))
            }
            max_delay => start_bad_hub(links.len(), max_delay),
        }
        links.iter_mut().for_each(Process::release);
        Self(links.into_iter().map(|link| Some(link.heard("linked"))).collect())
    }
}

impl Drop for Stations {
    fn drop(&mut self) {
        for mut link in self.0.drain(..).flatten().filter(|_| !std::thread::panicking()) {
            link.release();
            link.finish();
        }
    }
}

/// In place of the switch, and of netem, which few kernels for testing have: delays each Ethernet
/// frame, and drops one in 200.
fn start_bad_hub(hosts: usize, max_delay: Duration) {
    let open = |host| {
        let (family, all) = (AddressFamily::Packet, SockProtocol::EthAll);
        let port = socket::socket(family, SockType::Raw, SockFlag::SOCK_CLOEXEC, all).unwrap();
        let cable = nix::ifaddrs::getifaddrs()
            .unwrap()
            .filter(|one| one.interface_name == format!("v{host}"));
        let address = cable.filter_map(|one| one.address?.as_link_addr().copied()).next().unwrap();
        socket::bind(port.as_raw_fd(), &address).unwrap();
        // Each frame then has a header that says whether its checksum is still to be made.
        let (on, size) = (1 as libc::c_int, size_of::<libc::c_int>() as libc::socklen_t);
        // SAFETY: the option is an int, which outlives the call.
        let set = unsafe {
            libc::setsockopt(
                port.as_raw_fd(),
                libc::SOL_PACKET,
                libc::PACKET_VNET_HDR,
                (&raw const on).cast(),
                size,
            )
        };
        assert_eq!(set, 0);
        port
    };
    let ports: Arc<[_]> = (0..hosts).map(open).collect();
    for from in 0..hosts {
        let (inlet, outlets, (line, delayed)) =
            (ports.clone(), ports.clone(), mpsc::channel::<(Instant, Vec<u8>)>());
        std::thread::spawn(move || {
            let (mut random, mut frame) = (fastrand::Rng::with_seed(from as u64), vec![0; 1 << 17]);
            while let Ok(len) = socket::recv(inlet[from].as_raw_fd(), &mut frame, MsgFlags::empty())
            {
                if random.u8(..200) != 0 {
                    line.send((
                        Instant::now() + max_delay.mul_f32(random.f32()),
                        frame[..len].into(),
                    ))
                    .unwrap();
                }
            }
        });
        std::thread::spawn(move || {
            for (due, frame) in delayed {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                for to in (0..hosts).filter(|&to| to != from) {
                    _ = socket::send(outlets[to].as_raw_fd(), &frame, MsgFlags::empty());
                }
            }
        });
    }
}

/// Three hosts that soon give a silent one up.
fn impatient() -> Option<Site> {
    SPREAD.set(Spread { timeout: Duration::from_secs(3), ..Spread::in_namespaces(3) });
    enter().then(|| Site::with_federation().0)
}

fn assert_third_host_is_lost_by(strike: impl FnOnce(&Site), cause: &'static str) {
    let Some(site) = impatient() else { return };
    let mut survivor = Peer::join(&site, "survivor").receiving().constrained();
    let victim = site.spawn_on(2, &["env"], cause, |site, cause| {
        let mut peer = Peer::join(site, "victim").sending().regulating();
        peer.send_at(1, 1);
        peer.synchronize();
        say("ready");
        assert_is_cut_off(&mut peer, cause);
    });
    let victim = victim.heard("ready");
    strike(&site);
    assert_survives(&mut survivor, "victim");
    victim.finish();
    site.spawn_on(0, &["env"], "late", linger).heard("ready").kill();
    assert_survives(&mut survivor, "late");
}

#[test]
fn pulled_cable_stops_its_host_and_the_others_go_on() {
    assert_third_host_is_lost_by(|_| run("ip link set v2 down"), "nothing has come");
}

#[test]
fn dead_host_is_the_loss_of_its_federates() {
    let kill = |site: &Site| site.with_stations(|stations| stations.0[2].take()).unwrap().kill();
    assert_third_host_is_lost_by(kill, "has ended");
}

#[test]
fn host_that_was_stopped_for_long_does_not_run_on() {
    let Some(site) = impatient() else { return };
    let mut judge = Peer::join(&site, "judge");
    let victim = site.spawn_on(2, &["env"], "victim", |site, name| {
        let mut peer = Peer::join(site, name);
        say("ready");
        assert_is_cut_off(&mut peer, "cut off");
    });
    let victim = victim.heard("ready");
    let signal =
        |signal| site.with_stations(|stations| stations.0[2].as_ref().unwrap().signal(signal));
    signal(Signal::SIGSTOP);
    judge.until(lost("victim"));
    signal(Signal::SIGCONT);
    victim.finish();
}

#[test]
fn of_two_hosts_that_cannot_reach_each_other_one_goes() {
    let Some(site) = impatient() else { return };
    let witness = site.spawn_on(0, &["env"], "witness", |site, name| {
        let mut peer = Peer::join(site, name);
        say("ready");
        let Event::Lost(name) = peer.next() else { panic!() };
        say(name);
        peer.synchronize();
        say(peer.rti.members().count());
    });
    let mut witness = witness.heard("ready");
    let mut rivals = [1, 2].map(|host| {
        let rival = site.spawn_on(host, &["env"], &host.to_string(), |site, name| {
            let mut peer = Peer::join(site, name);
            say("ready");
            say(format_args!("{:?}", peer.next()));
            hold();
        });
        rival.heard("ready")
    });
    run("for port in v1 v2; do ip link set $port type bridge_slave isolated on; done");
    let gone: usize = witness.hear().parse().unwrap();
    assert!(rivals[gone - 1].hear().starts_with("Disconnected"));
    assert_eq!(rivals[2 - gone].hear(), format!("Lost(\"{gone}\")"));
    assert_eq!(witness.hear(), "2");
}

#[test]
fn nobody_is_granted_early_by_the_first_hosts_clock_though_theirs_are_hours_off() {
    const FRAMES: u64 = 300;
    SPREAD.set(Spread::in_namespaces(3));
    if !enter() {
        return;
    }
    let site = Site::new();
    let mut manager = site.spawn_on(0, &["env"], "manager", |site, _| {
        let mut rig = Rig::unlinked(site, plan(site, Some(FRAMES), &[("1", "1ms"), ("2", "1ms")]));
        say("created");
        rig.reach(Phase::PostProcessing);
        say(rig.manager.federate().schedule().tie.wall0);
        rig.until(|rig| rig.manager.federate().members().count() == 1);
        assert!(
            rig.manager.take_departed().iter().map(|(_, figures)| figures.grants).eq([FRAMES; 2])
        );
    });
    assert_eq!(manager.hear(), "created");
    site.link();
    let federates = [1, 2].map(|host| {
        site.spawn_on(host, &["env"], &host.to_string(), |site, name| {
            let (mut peer, mut instants) = (Peer::join(site, name), Vec::new());
            run_frames(&mut peer, |_, _| instants.push(now_ns()));
            let (offset, uncertainty) = peer.rti.clock_offset().unwrap();
            [offset, uncertainty as i64]
                .into_iter()
                .chain(instants.into_iter().map(|at| at as i64))
                .for_each(say);
        })
    });
    let wall0: i64 = manager.hear().parse().unwrap();
    for (host, mut federate) in (1..).zip(federates) {
        let [first, own] =
            [0, host].map(|host| (clock_lead_s(site.spread, host) * SECOND_NS) as i64);
        let mut hear = || federate.hear().parse::<i64>().unwrap();
        assert!((hear() - (first - own)).abs() <= hear());
        for frame in 0..FRAMES as i64 {
            assert!(hear() + first - own >= wall0 + frame * 1_000_000, "frame {frame} is early");
        }
    }
    manager.finish();
}
