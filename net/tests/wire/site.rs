//! Hosts in one process, and a cable between two of them.

use pacer_net::link::wire::{Config, Listener, Mesh, Wire};
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

#[track_caller]
pub fn until<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A port on a loopback address that only this process uses.
pub fn address() -> SocketAddr {
    static PORT: AtomicU16 = AtomicU16::new(20_000);
    let [_, a, b, c] = std::process::id().to_be_bytes();
    SocketAddr::from(([127, a | 0x80, b, c], PORT.fetch_add(1, Relaxed)))
}

pub fn configs(count: usize) -> Vec<Config> {
    let hosts =
        Vec::from_iter(["a", "b", "c"][..count].iter().map(|&name| (name.into(), address())));
    let config = |here| Config {
        hosts: hosts.clone(),
        here,
        guard: Default::default(),
        timeout: Duration::from_secs(30),
        terms: vec![("FOM".into(), "one".into())],
        priority: None,
        on_refusal: |_, _| {},
    };
    (0..count).map(config).collect()
}

/// Opens them in the order given, and gives them in the order of the rig once all are linked.
pub fn link(configs: impl IntoIterator<Item = Config>) -> Vec<(Mesh, Arc<Heard>)> {
    let open = |config| (Mesh::open(config).unwrap(), Arc::<Heard>::default());
    let mut hosts = Vec::from_iter(configs.into_iter().map(open));
    hosts.sort_by_key(|(mesh, _)| mesh.here());
    for (mesh, heard) in &hosts {
        until(|| mesh.awaited().unwrap().is_empty().then_some(()));
        mesh.listen(heard.clone());
    }
    hosts
}

type Batches = Vec<Vec<u8>>;

/// Each other host's batches and loss, and the host whose loss was heard of first.
#[derive(Default)]
pub struct Heard([Mutex<(Batches, Option<String>)>; 3], pub OnceLock<usize>);

impl Heard {
    pub fn batches(&self, from: usize, count: usize) -> Vec<Vec<u8>> {
        until(|| {
            let (batches, loss) = &*self.0[from].lock().unwrap();
            assert!(batches.len() >= count || loss.is_none(), "{loss:?} after {}", batches.len());
            (batches.len() >= count).then(|| batches.clone())
        })
    }

    pub fn loss(&self, host: usize) -> String {
        until(|| self.0[host].lock().unwrap().1.clone())
    }
}

impl Listener for Heard {
    fn batch(&self, from: usize, batch: &[u8]) {
        let (batches, loss) = &mut *self.0[from].lock().unwrap();
        assert_eq!(*loss, None);
        batches.push(batch.to_vec());
    }

    fn lost(&self, host: usize, cause: &str) {
        _ = self.1.set(host);
        assert_eq!(self.0[host].lock().unwrap().1.replace(cause.into()), None);
    }
}

/// A relay that a connection passes through.
#[derive(Default)]
pub struct Cable {
    is_stalled: AtomicBool,
    sockets: Mutex<Vec<TcpStream>>,
}

impl Cable {
    pub fn lay(configs: &mut [Config], from: usize, to: usize) -> Arc<Self> {
        // Hosts find each other's secret by address, and the relay changes one.
        configs.iter_mut().for_each(|config| config.guard.password = Some("password".into()));
        let relay = address();
        let target = std::mem::replace(&mut configs[from].hosts[to].1, relay);
        let (listener, cable) = (TcpListener::bind(relay).unwrap(), Arc::<Self>::default());
        let theirs = cable.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(target) else { continue };
                theirs.carry(&near, &far);
                theirs.carry(&far, &near);
                theirs.sockets.lock().unwrap().extend([near, far]);
            }
        });
        cable
    }

    fn carry(self: &Arc<Self>, from: &TcpStream, to: &TcpStream) {
        let (cable, mut from, mut to) =
            (self.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = from.read(&mut bytes) {
                if cable.is_stalled.load(Relaxed) || to.write_all(&bytes[..count]).is_err() {
                    return;
                }
            }
            _ = to.shutdown(Shutdown::Write);
        });
    }

    /// Carries nothing more, and tells neither end.
    pub fn stall(&self) {
        self.is_stalled.store(true, Relaxed);
    }

    /// Closes the connections, and accepts new ones.
    pub fn reset(&self) {
        self.sockets.lock().unwrap().iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}
