//! A test's own folder for shared memory, and its child processes.

#[cfg(feature = "zenoh")]
use crate::namespaces::{Mount, Stations, clock_wrapper};
use crate::spread::{Network, SPREAD, Spread};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::{Creation, ObjectModel, Rti, Settings, Source, TimeType};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::time::{Duration, Instant};

/// Nothing takes this long, unless it is stuck.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const FEDERATION: &str = "test";
pub const FOM: &str = include_str!("probe.xml");
pub const BACKLOG: usize = 256 << 10;

/// What a child process does. It gets its name.
pub type Part = fn(&Site, &str);

pub struct Site {
    pub folder: PathBuf,
    pub spread: Spread,
    /// The host of this process, and of its last child.
    pub host: usize,
    last_host: AtomicUsize,
    network: Mutex<Option<Network>>,
    #[cfg(feature = "zenoh")]
    namespaces: Mutex<(Option<Stations>, Vec<Mount>)>,
    /// In the test's own process: removes the folder.
    _owner: Option<tempfile::TempDir>,
    watchdog: mpsc::Sender<()>,
}

impl Site {
    pub fn new() -> Self {
        let owner = tempfile::tempdir_in("/dev/shm").unwrap();
        let site = Self::at(owner.path().into(), 1 % SPREAD.get().hosts, Some(owner));
        site.directories().for_each(|directory| std::fs::create_dir(directory).unwrap());
        #[cfg(feature = "zenoh")]
        if site.spread.has_namespaces {
            site.namespaces
                .lock()
                .unwrap()
                .1
                .extend(site.directories().map(|one| Mount::new(&one)));
        }
        site
    }

    /// A site with the federation, which lasts while the connection does.
    pub fn with_federation() -> (Self, Rti) {
        let site = Self::new();
        let rti = site.create();
        (site, rti)
    }

    fn at(folder: PathBuf, host: usize, _owner: Option<tempfile::TempDir>) -> Self {
        let (watchdog, signs) = mpsc::channel();
        let test = std::thread::current();
        std::thread::spawn(move || {
            if std::iter::repeat_with(|| signs.recv_timeout(2 * PATIENCE)).find_map(Result::err)
                == Some(Timeout)
            {
                _ = writeln!(std::io::stderr(), "{:?} hangs", test.name());
                std::process::exit(1);
            }
        });
        let (spread, last_host, network) = (SPREAD.get(), host.into(), Mutex::default());
        Self {
            folder,
            spread,
            host,
            last_host,
            network,
            #[cfg(feature = "zenoh")]
            namespaces: Mutex::default(),
            _owner,
            watchdog,
        }
    }

    /// Restarts the timeout that ends a process which hangs.
    pub fn keep_alive(&self) {
        self.watchdog.send(()).unwrap();
    }

    pub fn settings(&self) -> Settings {
        self.settings_on(self.host)
    }

    pub fn settings_on(&self, host: usize) -> Settings {
        let [directory, saves] =
            ["shm", "saves"].map(|name| self.folder.join(format!("{name}{host}")));
        Settings { directory, saves, group: None, backlog: BACKLOG as u64 }
    }

    pub fn rti(&self) -> Rti {
        Rti::connect_with(self.settings())
    }

    pub fn rti_on(&self, host: usize) -> Rti {
        Rti::connect_with(self.settings_on(host))
    }

    /// A connection whose federations span all hosts, once they are linked.
    pub fn creator(&self) -> Rti {
        self.rti_on(0).with_hosts(self.spread.names().into_iter().filter(|_| self.spread.hosts > 1))
    }

    pub fn link(&self) {
        #[cfg(feature = "zenoh")]
        if self.spread.has_namespaces {
            self.namespaces.lock().unwrap().0 = Some(Stations::start(self));
            return;
        }
        *self.network.lock().unwrap() = (self.spread.hosts > 1).then(|| Network::start(self));
    }

    pub fn with_network<T>(&self, action: impl FnOnce(&mut Network) -> T) -> T {
        action(self.network.lock().unwrap().as_mut().unwrap())
    }

    #[cfg(feature = "zenoh")]
    pub fn with_stations<T>(&self, action: impl FnOnce(&mut Stations) -> T) -> T {
        action(self.namespaces.lock().unwrap().0.as_mut().unwrap())
    }

    /// For a child that lives as long as its parent, which has the timeout.
    #[cfg(feature = "zenoh")]
    pub fn outlast_watchdog(&self) {
        let signs = self.watchdog.clone();
        std::thread::spawn(move || {
            while signs.send(()).is_ok() {
                std::thread::sleep(PATIENCE);
            }
        });
    }

    pub fn unlink(&self) {
        #[cfg(feature = "zenoh")]
        self.namespaces.lock().unwrap().0.take();
        self.network.lock().unwrap().take();
    }

    pub fn create(&self) -> Rti {
        let rti = self.creator();
        rti.create_federation_execution_with(FEDERATION, &creation(FOM)).unwrap();
        self.link();
        rti
    }

    fn directories(&self) -> impl Iterator<Item = PathBuf> {
        (0..self.spread.hosts).map(|host| self.settings_on(host).directory)
    }

    /// What is in the folders for shared memory.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries =
            self.directories().flat_map(|directory| std::fs::read_dir(directory).unwrap());
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    pub fn shared_bytes(&self) -> usize {
        self.files().iter().map(|file| file.metadata().unwrap().blocks() as usize * 512).sum()
    }

    pub fn spawn(&self, name: &str, part: Part) -> Process {
        self.spawn_under(&["env"], name, part)
    }

    /// Starts a child by way of the command `wrapper`.
    pub fn spawn_under(&self, wrapper: &[&str], name: &str, part: Part) -> Process {
        let host = (self.last_host.fetch_add(1, Relaxed) + 1) % self.spread.hosts;
        self.spawn_on(host, wrapper, name, part)
    }

    pub fn spawn_on(&self, host: usize, wrapper: &[&str], name: &str, part: Part) -> Process {
        let place = format!("{}\n{host}\n{}", self.spread.hosts, self.folder.display());
        let offset = (part as usize).wrapping_sub(child as *const () as usize);
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]);
        #[cfg(feature = "zenoh")]
        command.args(clock_wrapper(self.spread, host));
        let mut child = command
            .args(std::env::var_os("PACER_TEST_EMULATOR"))
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", "site::child", "--nocapture"])
            .env("PACER_TEST_PART", format!("{offset}\n{name}\n{place}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Process { name: name.into(), child, output }
    }
}

/// Where a child process starts. Otherwise it does nothing.
#[test]
fn child() {
    let Ok(order) = std::env::var("PACER_TEST_PART") else { return };
    let [offset, name, hosts, host, folder] = order.splitn(5, '\n').collect::<Vec<_>>()[..] else {
        panic!()
    };
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL).unwrap();
    let address = (child as *const () as usize).wrapping_add(offset.parse().unwrap());
    // SAFETY: the parent runs this same program, and took the offset from a `Part`.
    let part = unsafe { std::mem::transmute::<usize, Part>(address) };
    SPREAD.set(Spread::over(hosts.parse().unwrap()));
    part(&Site::at(folder.into(), host.parse().unwrap(), None), name);
}

pub fn creation(fom: &str) -> Creation {
    Creation::new(ObjectModel::load(&[Source::new("probe.xml", fom)]).unwrap(), TimeType::Integer64)
}

/// In a child: a line for [`Process::hear`].
pub fn say(text: impl std::fmt::Display) {
    println!("\n> {text}");
}

/// In a child: waits for [`Process::release`].
pub fn hold() {
    if std::io::stdin().read_line(&mut String::new()).unwrap() == 0 {
        // The test is done with it. To return would be to resign.
        std::process::exit(0);
    }
}

/// Shows even when the test's output is captured.
pub fn skip(why: &str) {
    let test = std::thread::current();
    _ = writeln!(std::io::stderr(), "skipped {}: {why}", test.name().unwrap());
}

#[track_caller]
pub fn eventually(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A child, which is killed when this is dropped.
pub struct Process {
    name: String,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    /// The next thing that it has said.
    #[track_caller]
    pub fn hear(&mut self) -> String {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        let said = lines.find_map(|line| line.strip_prefix("> ").map(String::from));
        said.unwrap_or_else(|| panic!("{} has ended", self.name))
    }

    #[track_caller]
    pub fn heard(mut self, text: &str) -> Self {
        while self.hear() != text {}
        self
    }

    pub fn release(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.id(), signal).unwrap();
    }

    /// Kills it, and fails if it had already failed.
    #[track_caller]
    pub fn kill(mut self) {
        use std::os::unix::process::ExitStatusExt;
        self.signal(Signal::SIGKILL);
        let status = self.child.wait().unwrap();
        assert!(status.success() || status.signal() == Some(9), "{}: {status}", self.name);
    }

    /// Waits for it to succeed.
    #[track_caller]
    pub fn finish(mut self) {
        std::io::copy(&mut self.output, &mut std::io::sink()).unwrap();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{}: {status}", self.name);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
