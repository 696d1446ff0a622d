//! The wire between hosts, over Zenoh on loopback.

mod site;

use pacer_net::link::wire::{Config, Mesh, Network, Wire};
use pacer_net::{Guard, StartError};
use site::{Cable, configs, link, until};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

fn refusal(config: Config) -> String {
    let mesh = Mesh::open(config).unwrap();
    until(|| mesh.awaited().err())
}

#[test]
fn batches_of_any_size_arrive_in_order_between_all_hosts() {
    let hosts = link(configs(3).into_iter().rev());
    let sizes = [0, 1, 32_000, 100_000, 3, 5_000_000].into_iter().chain([40; 1000]);
    let batches = Vec::from_iter(sizes.enumerate().map(|(at, size)| vec![at as u8; size]));
    let pairs = [(0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1)];
    for (from, to) in pairs {
        batches.iter().for_each(|batch| hosts[from].0.send(to, batch));
    }
    for (from, to) in pairs {
        assert!(hosts[to].1.batches(from, batches.len()) == batches);
    }
}

#[test]
fn host_says_whom_it_waits_for() {
    let configs = configs(3);
    let [b, c] = [1, 2].map(|host| Mesh::open(configs[host].clone()).unwrap());
    let first = vec![format!("a ({})", configs[0].hosts[0].1)];
    until(|| (b.awaited().unwrap() == first && c.awaited().unwrap() == first).then_some(()));
}

#[test]
fn all_that_was_sent_before_leaving_arrives_before_the_loss() {
    let hosts = link(configs(2));
    hosts[1].0.send(0, &vec![7; 10_000_000]);
    hosts[1].0.send_note(0, b"last");
    hosts[1].0.close("it is done");
    assert_eq!(hosts[0].1.loss(1), "it is done");
    assert_eq!(hosts[0].1.batches(1, 1)[0].len(), 10_000_000);
    assert_eq!(hosts[0].0.take_note(1).unwrap(), b"last");
}

#[test]
fn hosts_on_one_clock_find_no_offset_beyond_the_uncertainty() {
    let hosts = link(configs(2));
    let offset = hosts[1].0.offset();
    assert!(offset.ns.unsigned_abs() <= offset.uncertainty_ns && offset.uncertainty_ns > 0);
    assert_eq!(hosts[0].0.offset(), Default::default());
}

#[test]
fn other_terms_are_refused_and_the_right_host_still_gets_in() {
    let configs = configs(2);
    let first = Mesh::open(configs[0].clone()).unwrap();
    let terms = vec![("FOM".into(), "another".into())];
    assert_eq!(
        refusal(Config { terms, ..configs[1].clone() }),
        "host a refuses this one: the two do not have the same FOM"
    );
    let _second = Mesh::open(configs[1].clone()).unwrap();
    until(|| first.awaited().unwrap().is_empty().then_some(()));
}

#[test]
fn second_host_of_one_name_is_refused_and_so_is_one_that_was_lost() {
    let configs = configs(2);
    let hosts = link(configs.clone());
    let mut twin = configs[1].clone();
    assert!(matches!(Mesh::open(twin.clone()), Err(StartError::Listen(..))));
    twin.hosts[1].1 = site::address();
    assert!(refusal(twin.clone()).ends_with("there is a host b already"));
    hosts[0].0.send(1, b"still here");
    assert_eq!(hosts[1].1.batches(0, 1), [b"still here"]);

    hosts[0].0.cut(1, "enough");
    assert_eq!(hosts[1].1.loss(0), "it has given this host up, saying \"enough\"");
    assert!(refusal(twin).ends_with("a host cannot come back into a run"));
}

#[test]
fn other_addresses_need_a_guard() {
    let mut config = configs(2).remove(0);
    config.hosts[1].1 = "192.0.2.1:7447".parse().unwrap();
    assert!(matches!(Mesh::open(config), Err(StartError::Exposed(_))));
}

#[test]
fn host_without_the_password_stays_out_and_says_so() {
    let mut configs = configs(2);
    let guard = |password: &str| Guard { password: Some(password.into()), ..Guard::default() };
    configs.iter_mut().for_each(|config| config.guard = guard(" sésame: ouvre "));
    let first = Mesh::open(configs[0].clone()).unwrap();
    let strangers = [Guard::default(), guard("sésame: ouvre")].map(|guard| {
        let mut config = Config { guard, ..configs[1].clone() };
        config.hosts[1].1 = site::address();
        Mesh::open(config).unwrap()
    });
    for stranger in &strangers {
        until(|| stranger.awaited().unwrap()[0].contains("does not answer").then_some(()));
    }
    let _second = Mesh::open(configs[1].clone()).unwrap();
    until(|| first.awaited().unwrap().is_empty().then_some(()));
}

#[test]
fn link_is_not_complete_while_another_user_has_a_connection_to_a_host() {
    if !nix::unistd::geteuid().is_root() {
        let notice = "skipped a test of the link: only root can create another user's socket";
        return writeln!(std::io::stderr(), "{notice}").unwrap();
    }
    let configs = configs(2);
    let (address, hosts) = (configs[0].hosts[0].1, link(configs));
    let connect = move || {
        nix::unistd::setfsuid(61_040.into());
        TcpStream::connect(address).unwrap()
    };
    let connection = std::thread::spawn(connect).join().unwrap();
    until(|| hosts[1].0.awaited().unwrap().concat().contains("uid 61040").then_some(()));
    drop(connection);
    until(|| hosts[1].0.awaited().unwrap().is_empty().then_some(()));
}

#[test]
fn garbage_oversized_and_silent_connections_end_alone() {
    let configs = configs(2);
    let hosts = link(configs.clone());
    let noise =
        Vec::from_iter((0..200_000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8));
    let sockets = [&noise[..], &[0xff; 70_000], &[9, 0, 1], &[]].map(|bytes| {
        let mut socket = TcpStream::connect(configs[0].hosts[0].1).unwrap();
        _ = socket.write_all(bytes);
        socket
    });
    for mut socket in sockets {
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let ended = socket.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert!(matches!(ended, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ended:?}");
    }
    hosts[1].0.send(0, b"unharmed");
    assert_eq!(hosts[0].1.batches(1, 1), [b"unharmed"]);
}

#[test]
fn silent_host_is_lost_and_never_holds_up_a_sender() {
    let mut configs = configs(2);
    configs.iter_mut().for_each(|config| config.timeout = Duration::from_secs(3));
    let cable = Cable::lay(&mut configs, 1, 0);
    let hosts = link(configs);
    cable.stall();
    (0..2000).for_each(|_| hosts[0].0.send(1, &[0; 20_000]));
    assert!(hosts[0].0.queued(1) > 0);
    for (host, other) in [(0, 1), (1, 0)] {
        assert!(hosts[host].1.loss(other).starts_with("nothing has come from it for 3"));
    }
}

#[test]
fn connection_that_is_made_again_is_a_loss() {
    let mut configs = configs(2);
    let cable = Cable::lay(&mut configs, 1, 0);
    let hosts = link(configs);
    cable.reset();
    assert_eq!([hosts[0].1.loss(1), hosts[1].1.loss(0)], ["its connection has closed"; 2]);
}

#[test]
fn of_two_that_lose_each_other_one_stays_and_the_other_never_goes_on_without_it() {
    let mut configs = configs(3);
    let cable = Cable::lay(&mut configs, 2, 1);
    let hosts = link(configs);
    cable.reset();
    let gone = until(|| [1, 2].into_iter().find(|&host| hosts[0].0.loss(host).is_some()));
    let kept = 3 - gone;
    assert!(hosts[gone].1.loss(0).contains("reports"));
    assert_eq!(hosts[gone].1.1.get(), Some(&0));
    hosts[kept].1.loss(gone);
    hosts[kept].0.send(0, b"on");
    assert_eq!(hosts[0].1.batches(kept, 1), [b"on"]);
    assert_eq!(hosts[0].0.loss(kept), None);
}
