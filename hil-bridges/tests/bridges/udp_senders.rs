//! Which senders a UDP bridge accepts, and how it finds that its device is absent.

use crate::fixture::DriverFixture;
use crate::support::{MS, Process, bridge, datagrams, eventually, udp_device};
use pacer_hil_bridges::layout::Reject;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::OwnedFd;
use std::process::Command;

const INPUT: &str = "input = [{ signal = 'S/a/X', at = 0, type = 'u8' }]";
const OUTPUT: &str = "output = [{ signal = 'S/a/Y', at = 0, type = 'u8', safe = 0 }]";

fn bind_socket(host: &str) -> UdpSocket {
    UdpSocket::bind((host, 0)).unwrap()
}

struct Listener {
    fixture: DriverFixture,
    address: SocketAddr,
    /// The socket at `send_to`, if the bridge has that key.
    device: UdpSocket,
}

impl Listener {
    /// `SEND_TO` in `keys` is replaced with the address of `device`.
    fn open(keys: &str) -> Self {
        let (device, _) = udp_device();
        let address = device.peer_addr().unwrap();
        let keys = keys.replace("SEND_TO", &device.local_addr().unwrap().to_string());
        let fixture = DriverFixture::open(&bridge(&format!("listen = '{address}'\n{keys}")));
        Self { fixture, address, device }
    }

    /// Sends `datagram` from `socket`, and returns whether it gave a value.
    fn is_accepted(&mut self, socket: &UdpSocket, datagram: &[u8]) -> bool {
        self.fixture.sink.now += MS;
        self.fixture.sink.readings[0].clear();
        self.fixture.sink.rejects.clear();
        socket.send_to(datagram, self.address).unwrap();
        eventually(|| {
            self.fixture.poll_driver();
            !self.fixture.sink.readings[0].is_empty() || !self.fixture.sink.rejects.is_empty()
        });
        self.fixture.sink.rejects.is_empty()
    }
}

#[test]
fn only_send_to_and_accept_from_are_accepted() {
    let [unlisted, listed] = ["127.0.0.1"; 2].map(bind_socket);
    let mut listener = Listener::open(&format!(
        "kind = 'udp'\nsend_to = 'SEND_TO'\naccept_from = ['{}', '127.0.0.3']\n{INPUT}",
        listed.local_addr().unwrap()
    ));
    let device = listener.device.try_clone().unwrap();
    for _ in 0..2 {
        assert!(!listener.is_accepted(&unlisted, &[1]));
        let expected = format!(
            "its sender {} is not the device; to accept it, add \"127.0.0.1\" to `accept_from`",
            unlisted.local_addr().unwrap()
        );
        assert_eq!(listener.fixture.sink.rejects[0].to_string(), expected);
        for socket in [&device, &listed, &bind_socket("127.0.0.3")] {
            assert!(listener.is_accepted(socket, &[1]));
        }
        listener.fixture.sink.now += 10_000 * MS;
    }
}

#[test]
fn a_local_device_may_send_from_a_second_socket_until_send_to_is_heard() {
    let mut listener = Listener::open(&format!("kind = 'udp'\nsend_to = 'SEND_TO'\n{INPUT}"));
    let [second, third] = ["0.0.0.0", "127.0.0.1"].map(bind_socket);
    assert!(listener.is_accepted(&second, &[1]));
    assert!(!listener.is_accepted(&third, &[1]));
    assert!(listener.is_accepted(&listener.device.try_clone().unwrap(), &[1]));
    assert!(!listener.is_accepted(&second, &[1]));
}

#[test]
fn another_process_is_rejected_even_if_it_sends_before_the_device() {
    let mut listener = Listener::open(&format!("kind = 'udp'\nsend_to = 'SEND_TO'\n{INPUT}"));
    // The socket at `send_to` moves to a child process before the sender's exists.
    let device = std::mem::replace(&mut listener.device, bind_socket("127.0.0.1"));
    let _owner =
        Process(Command::new("sleep").arg("600").stdin(OwnedFd::from(device)).spawn().unwrap());
    let sender = bind_socket("127.0.0.1");
    for _ in 0..3 {
        assert!(!listener.is_accepted(&sender, &[1]));
        assert_eq!(listener.fixture.sink.rejects, [Reject::Sender(sender.local_addr().unwrap())]);
        listener.fixture.sink.now += 600 * MS;
    }
}

#[test]
fn accept_from_alone_replaces_the_first_sender() {
    let mut listener =
        Listener::open(&format!("kind = 'udp'\naccept_from = ['127.0.0.3']\n{INPUT}"));
    assert!(!listener.is_accepted(&bind_socket("127.0.0.1"), &[1]));
    assert!(listener.is_accepted(&bind_socket("127.0.0.3"), &[1]));
}

#[test]
fn the_first_valid_sender_is_replaced_only_by_its_own_restart() {
    let mut listener = Listener::open(&format!("kind = 'udp'\n{INPUT}"));
    let [stray, first, concurrent, restarted] = ["127.0.0.4"; 4].map(bind_socket);
    assert!(!listener.is_accepted(&stray, &[]));
    assert!(listener.is_accepted(&first, &[1]));
    assert!(!listener.is_accepted(&concurrent, &[1]));
    assert!(listener.is_accepted(&first, &[1]));

    listener.fixture.sink.now += 1000 * MS;
    assert!(!listener.is_accepted(&restarted, &[1]), "the first sender's port is still bound");
    let first_address = first.local_addr().unwrap();
    drop(first);
    // Another test's child process may hold the socket until its `exec`.
    eventually(|| UdpSocket::bind(first_address).is_ok());
    assert!(!listener.is_accepted(&concurrent, &[1]));
    assert!(!listener.is_accepted(&bind_socket("127.0.0.3"), &[1]));
    eventually(|| listener.is_accepted(&restarted, &[1]));

    drop(restarted);
    assert!(!listener.is_accepted(&stray, &[1]), "the inputs are not stale yet");
}

#[test]
fn flightgear_sends_from_an_ephemeral_port_of_its_host() {
    let mut listener = Listener::open(
        "kind = 'flightgear'\nsend_to = 'SEND_TO'\ninput = [{ signal = 'S/a/X', field = 'rudder' }]",
    );
    let mut packet = [0; 744];
    packet[3] = 27;
    let sockets = ["127.0.0.3", "127.0.0.1", "127.0.0.1"].map(bind_socket);
    assert_eq!(
        sockets.each_ref().map(|socket| listener.is_accepted(socket, &packet)),
        [false, true, false]
    );
}

#[test]
fn a_bridge_that_broadcasts_accepts_the_first_sender() {
    let mut listener =
        Listener::open(&format!("kind = 'udp'\nsend_to = '127.255.255.255:9'\n{INPUT}"));
    let sockets = ["127.0.0.3", "127.0.0.1"].map(bind_socket);
    assert_eq!(sockets.each_ref().map(|socket| listener.is_accepted(socket, &[1])), [true, false]);
}

#[test]
fn an_absent_device_without_inputs_is_a_fault_unless_it_is_a_display_or_optional() {
    // `reserved` keeps other tests from this port.
    let (reserved, _) = udp_device();
    let address = reserved.peer_addr().unwrap();
    let open_sender = |keys: &str| {
        DriverFixture::open(&bridge(&format!("kind = 'udp'\nsend_to = '{address}'\n{keys}")))
    };
    let display = format!("display = true\n{}", OUTPUT.replace(", safe = 0", ""));
    let mut fixtures = [OUTPUT, &display, &format!("optional = true\n{OUTPUT}")].map(open_sender);
    eventually(|| {
        for fixture in &mut fixtures {
            fixture.send_values(&[1.0]);
            fixture.poll_driver();
        }
        fixtures[0].sink.unacknowledged_count >= 3
    });
    let [mut actuator, display, optional] = fixtures;
    assert_eq!(actuator.sink.rejects[0], Reject::Unreachable(address));
    assert_eq!([display, optional].map(|fixture| fixture.sink.unacknowledged_count), [0, 0]);

    let device = UdpSocket::bind(address).unwrap();
    device.set_nonblocking(true).unwrap();
    eventually(|| {
        actuator.sink.rejects.clear();
        actuator.send_values(&[2.0]);
        actuator.poll_driver();
        datagrams(&device).contains(&vec![2]) && actuator.sink.rejects.is_empty()
    });
}
