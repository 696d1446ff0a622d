//! A port's background thread: it notices deaths, and serves the overflow queues.

use crate::lock::proc_path;
use crate::{Address, ObsoleteFilter, OverflowWorker, Port, Result, SEATS, Seats, Segment};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::SigSet;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

/// The kernel reports a closed file just before it drops the file's locks, so a report is followed
/// by looks after these pauses, in milliseconds.
const PAUSES_AFTER_CLOSE: [u16; 6] = [1, 2, 10, 100, 1000, 10_000];
/// The pause between looks where inotify is used up; by default a user gets 128 instances.
const PAUSE_WITHOUT_INOTIFY: u16 = 20;
/// Whoever finds a death tells all, so in a crowd each can look less often.
const PAUSE_PER_OCCUPANT: u16 = 3;
/// Lossy readers can keep this many rings of ports that have left, and more only for the timeout.
const MAX_RINGS_FOR_LOSSY_READERS: usize = 2;
const LOSSY_READER_TIMEOUT: Duration = Duration::from_secs(1);
/// With less free shared memory, a new port releases the rings that only lossy readers need.
const LOW_MEMORY_BYTES: u64 = 16 << 20;

/// Keeps a [`Port`] marked as alive, and flags the ports that are not, from a thread of its own.
pub struct Sentinel {
    watched: Arc<Watched>,
    notification: Arc<EventFd>,
}

struct Watched {
    segment: Segment,
    ticket: u64,
    overflow_worker: Arc<OverflowWorker>,
    /// The seat that is alerted periodically, and the period.
    periodic_alert: OnceLock<(u8, Duration)>,
    is_stopping: AtomicBool,
}

impl Watched {
    fn seats(&self) -> Seats {
        Seats(self.segment.store().clone())
    }

    /// Whether a new port may find no seat or no memory.
    fn is_nearly_full(&self) -> bool {
        let seats = self.seats();
        seats.occupants().count() >= SEATS / seats.hosts().count() / 2
            || seats.0.get_free_bytes() < LOW_MEMORY_BYTES
    }

    /// See [`Seats::inspect`].
    fn inspect(&self, ignores_lossy_readers: bool) -> usize {
        let (locks, seats) = (self.segment.locks(), self.seats());
        let hosts = seats.hosts();
        let is_alive = |other: Address| {
            // A proxy lives as long as the link does.
            let other = hosts.link().filter(|_| hosts.is_remote(other.seat)).unwrap_or(other);
            other.ticket == self.ticket || locks.is_held_elsewhere(other.ticket)
        };
        seats.inspect(is_alive, ignores_lossy_readers)
    }
}

impl Sentinel {
    /// Opens a port on `segment`, as [`Port::open`] does, and starts to watch.
    pub fn open_port(
        segment: Segment,
        backlog: u64,
        notes_words: usize,
        filter: ObsoleteFilter,
    ) -> Result<(Self, Port, Vec<u8>)> {
        let store = segment.store().clone();
        let (sentinel, (mut port, snapshot)) = Self::start(segment, filter, |lock| {
            let opened = Port::open(store, backlog, notes_words, lock)?;
            Ok((opened.0.address().ticket, opened))
        })?;
        port.enable_overflow(sentinel.overflow_worker());
        Ok((sentinel, port, snapshot))
    }

    /// `take_seat` gets the means to mark a ticket as alive, and returns that ticket.
    pub(crate) fn start<T>(
        segment: Segment,
        filter: ObsoleteFilter,
        take_seat: impl FnOnce(&dyn Fn(u64) -> Result<()>) -> Result<(u64, T)>,
    ) -> Result<(Self, T)> {
        let closes =
            Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok().filter(|inotify| {
                inotify
                    .add_watch(&*proc_path(segment.store().file()), AddWatchFlags::IN_CLOSE_WRITE)
                    .is_ok()
            });
        // A dying process closes its newest descriptors first, and closing inotify is slow.
        let segment_clone = segment.try_clone()?;
        let notification =
            Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?);
        let worker_notification = notification.clone();
        let mut watched = Watched {
            segment: segment_clone,
            ticket: 0,
            overflow_worker: OverflowWorker::new(filter, move || _ = worker_notification.write(1)),
            periodic_alert: OnceLock::new(),
            is_stopping: AtomicBool::new(false),
        };
        watched.inspect(watched.is_nearly_full());
        let lock = |ticket| watched.segment.locks().try_exclusive(ticket).map(drop);
        let (ticket, seated) = take_seat(&lock)?;
        watched.ticket = ticket;
        let sentinel = Self { watched: Arc::new(watched), notification: notification.clone() };
        let watched = Arc::downgrade(&sentinel.watched);
        let thread =
            std::thread::Builder::new().name("pacer-sentinel".into()).stack_size(128 << 10);
        thread.spawn(move || watch(&watched, closes.as_ref(), &notification))?;
        Ok((sentinel, seated))
    }

    /// The segment.
    pub fn segment(&self) -> &Segment {
        &self.watched.segment
    }

    /// Flags the dead now, without waiting for the thread to do so.
    pub fn inspect(&self) {
        self.watched.inspect(false);
    }

    /// Makes [`Port::has_news`] true for the port at `address` once in every `period`.
    pub fn start_periodic_alert(&self, address: Address, period: Duration) {
        self.watched.periodic_alert.get_or_init(|| (address.seat, period));
        _ = self.notification.write(1);
    }

    pub(crate) fn overflow_worker(&self) -> &Arc<OverflowWorker> {
        &self.watched.overflow_worker
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        if self.segment().is_inherited() {
            return;
        }
        self.watched.is_stopping.store(true, SeqCst);
        _ = self.notification.write(1);
        // The hold must end here, not in a thread that the process may not wait for.
        while Arc::strong_count(&self.watched) > 1 {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

/// When the background thread next inspects the seats.
struct InspectionTimer {
    deadline: Option<Instant>,
    pauses_ms: std::slice::Iter<'static, u16>,
    has_inotify: bool,
    /// When the rings that only lossy readers need are released, if there are too many.
    release_deadline: Option<Instant>,
}

impl InspectionTimer {
    fn inspect_if_due(&mut self, watched: &Watched, now: Instant) {
        let is_release_due = self.release_deadline.is_some_and(|deadline| now >= deadline);
        let is_inspection_due = self.deadline.is_some_and(|deadline| now >= deadline);
        if !is_inspection_due && !is_release_due {
            return;
        }
        if watched.inspect(false) <= MAX_RINGS_FOR_LOSSY_READERS {
            self.release_deadline = None;
        } else if is_release_due {
            watched.inspect(true);
            self.release_deadline = None;
        } else {
            self.release_deadline.get_or_insert(now + LOSSY_READER_TIMEOUT);
        }
        if is_inspection_due {
            let participant_count = watched.seats().present().count() as u16;
            let poll_interval_ms =
                PAUSE_WITHOUT_INOTIFY.max(participant_count * PAUSE_PER_OCCUPANT);
            let pause_ms =
                self.pauses_ms.next().copied().or((!self.has_inotify).then_some(poll_interval_ms));
            self.deadline = pause_ms.map(|pause_ms| now + Duration::from_millis(pause_ms.into()));
        }
    }
}

fn watch(watched: &Weak<Watched>, closes: Option<&Inotify>, notification: &EventFd) {
    // Signals are for the program's own threads.
    _ = SigSet::all().thread_block();
    let sources = [Some(notification.as_fd()), closes.map(AsFd::as_fd)];
    let mut sources: Vec<_> =
        sources.into_iter().flatten().map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    let mut timer = InspectionTimer {
        deadline: closes.is_none().then(Instant::now),
        pauses_ms: [].iter(),
        has_inotify: closes.is_some(),
        release_deadline: None,
    };
    let mut alert_deadline = None;
    loop {
        let deadline =
            [timer.deadline, timer.release_deadline, alert_deadline].into_iter().flatten().min();
        let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout_ms = timeout.map(|timeout| timeout.as_micros().div_ceil(1000) as u16);
        _ = poll(&mut sources, PollTimeout::from(timeout_ms));
        let is_notified = notification.read().is_ok();
        let Some(watched) = watched.upgrade().filter(|watched| !watched.is_stopping.load(SeqCst))
        else {
            return;
        };
        let now = Instant::now();
        if let Some(events) = closes.and_then(|inotify| inotify.read_events().ok()) {
            // The kernel may end the watch on a file that was removed.
            timer.has_inotify &=
                !events.iter().any(|event| event.mask.contains(AddWatchFlags::IN_IGNORED));
            (timer.deadline, timer.pauses_ms) = (Some(now), PAUSES_AFTER_CLOSE.iter());
        }
        timer.inspect_if_due(&watched, now);
        if is_notified {
            watched.overflow_worker.serve_requests();
        }
        if let Some(&(seat, period)) = watched.periodic_alert.get()
            && alert_deadline.is_none_or(|deadline| now >= deadline)
        {
            watched.seats().alert(seat.into());
            alert_deadline = Some(now + period);
        }
    }
}
