//! A medium in plain memory, for any number of federates on one thread.

use pacer_fom::{ObjectModel, Source};
use pacer_rti_core::{
    Address, Ambassador, Audience, Carriage, Creation, Error, Exception, Joining, Medium, Member,
    Result, Sending, Stamp, Word,
};
use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

/// How often a full ring turns a sender away. Its reader may be suspended further up this thread's
/// stack, so after that the ring grows, or a paced sender outruns the reader.
const ATTEMPTS: usize = 3;

/// Where a federate is within a service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    /// About to read or write something that is shared.
    Access,
    /// About to try to send.
    Send,
    /// It has just appended a record.
    Appended,
    /// It has just appended the record that resigns this dead federate.
    Buried(Address),
    /// It has just written a save.
    Saved,
}

type Hook = Rc<dyn Fn(Address, Point)>;

/// What tests may set.
pub struct Conditions {
    pub saves: BTreeMap<String, Vec<u8>>,
    pub is_disk_full: bool,
    pub ring_capacity: usize,
    pub is_paced: bool,
    /// The number of records between snapshots.
    pub snapshot_interval: usize,
    pub now_ns: u64,
    /// The latest time that the wall clock allows, and the time at which newcomers start.
    pub due: Stamp,
    pub present: Stamp,
}

struct Occupant {
    address: Address,
    is_alive: bool,
    has_parted: bool,
    /// By the sender's ticket.
    rings: Vec<VecDeque<Vec<u8>>>,
}

impl Occupant {
    fn ring(&mut self, sender: u64) -> &mut VecDeque<Vec<u8>> {
        self.rings.resize_with(self.rings.len().max(sender as usize + 1), VecDeque::new);
        &mut self.rings[sender as usize]
    }
}

struct Shared {
    model: Arc<ObjectModel>,
    snapshot: (usize, Vec<u8>),
    log: Vec<Vec<u8>>,
    /// By ticket.
    occupants: Vec<Occupant>,
    words: Vec<[u64; 8]>,
    /// Each with the reason that the others are given.
    deaths: Vec<(Address, String)>,
    conditions: Conditions,
    hook: Option<Hook>,
}

/// One federation execution.
#[derive(Clone)]
pub struct Hub(Rc<RefCell<Shared>>);

impl Hub {
    pub fn new(creation: &Creation) -> Self {
        let conditions = Conditions {
            saves: BTreeMap::new(),
            is_disk_full: false,
            ring_capacity: usize::MAX,
            is_paced: false,
            snapshot_interval: 7,
            now_ns: 0,
            due: Stamp::NEVER,
            present: Stamp::ZERO,
        };
        Self(Rc::new(RefCell::new(Shared {
            model: creation.model.clone(),
            snapshot: (0, creation.snapshot("test")),
            log: Vec::new(),
            occupants: Vec::new(),
            words: Vec::new(),
            deaths: Vec::new(),
            conditions,
            hook: None,
        })))
    }

    pub fn conditions(&self) -> RefMut<'_, Conditions> {
        RefMut::map(self.0.borrow_mut(), |shared| &mut shared.conditions)
    }

    /// Calls `hook` at every [`Point`] of every federate. It may let the others act.
    pub fn set_hook(&self, hook: impl Fn(Address, Point) + 'static) {
        // The former hook may own a federate, whose death needs the hub.
        let former = self.0.borrow_mut().hook.replace(Rc::new(hook));
        drop(former);
    }

    /// Takes the lowest free seat, and follows the log from the latest snapshot.
    pub fn open(&self) -> Result<Ambassador<Memory>> {
        let mut shared = self.0.borrow_mut();
        let is_free = |&seat: &u8| {
            let mut all = shared.occupants.iter().filter(|one| one.address.seat == seat);
            all.all(|one| !one.is_alive && one.has_parted)
        };
        let seat = (0..=u8::MAX).find(is_free).unwrap();
        let address = Address { seat, ticket: shared.occupants.len() as u64 };
        shared.occupants.push(Occupant {
            address,
            is_alive: true,
            has_parted: false,
            rings: vec![],
        });
        match shared.words.get_mut(usize::from(seat)) {
            Some(words) => *words = [0; 8],
            None => shared.words.push([0; 8]),
        }
        let (position, snapshot) = shared.snapshot.clone();
        drop(shared);
        let (seats, tickets) = Default::default();
        let memory = Memory { hub: self.clone(), address, position, deaths: 0, seats, tickets };
        Ambassador::open(memory, &snapshot)
    }

    /// Joins a federate. Dropping it without resigning is its death.
    pub fn join(&self, joining: &Joining) -> Result<Ambassador<Memory>> {
        let mut federate = self.open()?;
        federate.join(joining).map(|_| federate)
    }

    /// Ends a federate, even in the middle of a service: nothing that it does has an effect now.
    pub fn kill(&self, address: Address) {
        let mut shared = self.0.borrow_mut();
        let occupant = &mut shared.occupants[address.ticket as usize];
        if std::mem::take(&mut occupant.is_alive) && !occupant.has_parted {
            shared.deaths.push((address, format!("process {} died", address.ticket)));
        }
    }

    /// How many records and unread messages there are, and everybody's words.
    pub fn traffic(&self) -> (usize, usize, Vec<[u64; 8]>) {
        let shared = self.0.borrow();
        let rings = shared.occupants.iter().flat_map(|one| &one.rings);
        (shared.log.len(), rings.map(VecDeque::len).sum(), shared.words.clone())
    }
}

/// One federate's access to a [`Hub`].
pub struct Memory {
    hub: Hub,
    address: Address,
    /// How many records and deaths it knows of.
    position: usize,
    deaths: usize,
    /// Those whom it has met.
    seats: Vec<u8>,
    tickets: Vec<u64>,
}

impl Memory {
    fn pass(&self, point: Point) {
        let hook = self.hub.0.borrow().hook.clone();
        hook.inspect(|hook| hook(self.address, point));
    }

    fn reach(&self, point: Point) -> Result<RefMut<'_, Shared>> {
        self.pass(point);
        let shared = self.hub.0.borrow_mut();
        match shared.occupants[self.address.ticket as usize].is_alive {
            true => Ok(shared),
            false => Err(Error::new(Exception::RTIinternalError, "this process is dead")),
        }
    }

    fn index(&self, seat: u8) -> Option<usize> {
        self.seats.iter().position(|&met| met == seat)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.hub.kill(self.address);
    }
}

impl Medium for Memory {
    type Loan = Vec<u8>;
    type Borrowed = Vec<u8>;

    const PREFAULTS: bool = false;

    fn address(&self) -> Address {
        self.address
    }

    fn load_model(&self, modules: &[Source]) -> Result<Arc<ObjectModel>> {
        let model = self.hub.0.borrow().model.clone();
        Ok(if model.sources() == modules { model } else { ObjectModel::load(modules)?.into() })
    }

    fn has_news(&self) -> bool {
        let has_news = |shared: RefMut<'_, Shared>| {
            shared.log.len() > self.position || shared.deaths.len() > self.deaths
        };
        self.reach(Point::Access).map_or(true, has_news)
    }

    fn read_record(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let shared = self.reach(Point::Access)?;
        let is_read = shared.log.get(self.position).map(|record| into.clone_from(record)).is_some();
        drop(shared);
        self.position += usize::from(is_read);
        Ok(is_read)
    }

    fn append_record(&mut self, record: &[u8], snapshot: impl FnOnce() -> Vec<u8>) -> Result<bool> {
        let mut shared = self.reach(Point::Access)?;
        if shared.log.len() > self.position {
            return Ok(false);
        }
        if self.position >= shared.snapshot.0 + shared.conditions.snapshot_interval {
            shared.snapshot = (self.position, snapshot());
        }
        shared.log.push(record.into());
        let buried = shared.deaths.iter().find(|death| record.ends_with(death.1.as_bytes()));
        let point = buried.map_or(Point::Appended, |death| Point::Buried(death.0));
        drop(shared);
        self.position += 1;
        self.pass(point);
        Ok(true)
    }

    fn take_absent(&mut self) -> Result<Vec<(Address, String)>> {
        let absent = self.reach(Point::Access)?.deaths[self.deaths..].to_vec();
        self.deaths += absent.len();
        Ok(absent)
    }

    fn meet(&mut self, member: &Member) -> Result<()> {
        assert_eq!(self.index(member.address.seat), None, "two members have one seat");
        self.seats.push(member.address.seat);
        self.tickets.push(member.address.ticket);
        Ok(())
    }

    fn part(&mut self, address: Address) {
        self.hub.0.borrow_mut().occupants[address.ticket as usize].has_parted = true;
        if let Some(index) = self.tickets.iter().position(|&met| met == address.ticket) {
            self.seats.remove(index);
            self.tickets.remove(index);
        }
    }

    fn send(
        &mut self,
        to: &Audience,
        message: &[u8],
        _: Carriage,
        attempts: &mut usize,
    ) -> Result<Sending> {
        let shared = &mut *self.reach(Point::Send)?;
        let (me, Conditions { ring_capacity, is_paced, .. }) =
            (self.address.ticket, &shared.conditions);
        let is_reader = |one: &&mut Occupant| {
            one.is_alive
                && to.contains(one.address.seat)
                && self.tickets.contains(&one.address.ticket)
        };
        for reader in shared.occupants.iter_mut().filter(is_reader) {
            if reader.ring(me).len() >= *ring_capacity {
                *attempts += 1;
                if *attempts <= ATTEMPTS {
                    return Ok(Sending::Blocked);
                } else if *is_paced {
                    return Ok(Sending::Outruns(Box::new((reader.address, "it lags".into()))));
                }
            }
        }
        let readers = shared.occupants.iter_mut().filter(is_reader);
        readers.for_each(|reader| reader.ring(me).push_back(message.into()));
        Ok(Sending::Done)
    }

    fn senders(&self) -> &[u8] {
        &self.seats
    }

    fn max_waiting(&self, seat: u8) -> usize {
        let sender = self.tickets[self.index(seat).unwrap()];
        self.hub.0.borrow_mut().occupants[self.address.ticket as usize].ring(sender).len() + 1
    }

    fn receive(&mut self, seat: u8, into: &mut Vec<u8>) -> Result<bool> {
        let sender = self.tickets[self.index(seat).unwrap()];
        let mut shared = self.reach(Point::Access)?;
        let message = shared.occupants[self.address.ticket as usize].ring(sender).pop_front();
        Ok(message.map(|message| *into = message).is_some())
    }

    fn load(&self, seat: u8, word: Word) -> u64 {
        self.reach(Point::Access).map_or(0, |shared| shared.words[usize::from(seat)][word as usize])
    }

    fn store(&mut self, word: Word, value: u64) {
        if let Ok(mut shared) = self.reach(Point::Access) {
            shared.words[usize::from(self.address.seat)][word as usize] = value;
        }
    }

    fn fence(&self) {}

    fn announce(&mut self) {}

    fn write_save(&mut self, label: &str, content: &[u8]) -> std::result::Result<(), String> {
        let mut shared = self.reach(Point::Access).map_err(|error| error.to_string())?;
        if shared.conditions.is_disk_full {
            return Err("the disk is full".into());
        }
        shared.conditions.saves.insert(label.into(), content.into());
        drop(shared);
        self.pass(Point::Saved);
        Ok(())
    }

    fn read_save(&mut self, label: &str) -> std::result::Result<Vec<u8>, String> {
        self.hub.conditions().saves.get(label).cloned().ok_or("there is no such save".into())
    }

    fn now_ns(&self) -> u64 {
        self.hub.conditions().now_ns
    }

    fn present(&self) -> Stamp {
        self.hub.conditions().present
    }

    fn is_near(&mut self, time: Stamp) -> bool {
        self.is_due(time)
    }

    fn is_due(&mut self, time: Stamp) -> bool {
        time <= self.hub.conditions().due
    }
}
