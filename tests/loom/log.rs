//! The log, with chunks of two or three records. The state is the list of all records so far.

use crate::{check, open, spawn, store};
use pacer_shm_transport::{Error, Port, Result, Store};
use std::sync::Arc;

struct Replica {
    port: Port,
    state: Vec<u8>,
}

impl Replica {
    fn join(store: &Arc<Store>) -> Self {
        let (port, state) = open(store, 128);
        Self { port, state }
    }

    fn catch_up(&mut self) -> &[u8] {
        let mut record = Vec::new();
        while self.port.read_record(&mut record).unwrap() {
            assert_eq!(usize::from(record[1]), self.state.len(), "its writer had not read all");
            self.state.push(record[0]);
        }
        &self.state
    }

    fn try_append(&mut self, value: u8) -> Result<bool> {
        self.port.append_record(&[value, self.state.len() as u8], || self.state.clone())
    }

    fn append(&mut self, values: impl IntoIterator<Item = u8>) {
        for value in values {
            while !self.try_append(value).unwrap() {
                self.catch_up();
            }
            self.state.push(value);
        }
    }
}

/// Two writers append one record each, after `before` records.
fn race(before: u8) {
    check(3, move || {
        let store = store(8);
        let [mut first, mut second] = [(); 2].map(|()| Replica::join(&store));
        first.append(0..before);
        second.catch_up();
        let other = spawn(move || {
            second.append([20]);
            second
        });
        first.append([10]);
        let mut second = other.join().unwrap();
        assert_eq!(first.catch_up(), second.catch_up());
        assert_eq!(first.state, Replica::join(&store).catch_up());
        assert!(matches!(first.state[before.into()..], [10, 20] | [20, 10]));
        assert!(store.extents() <= 3 + 2, "a chunk that lost the race was kept");
    });
}

#[test]
fn racing_appends_end_in_one_order() {
    race(0);
}

#[test]
fn append_races_a_jump_to_the_next_chunk() {
    race(1);
}

#[test]
fn racing_jumps_agree_on_the_next_chunk() {
    race(2);
}

#[test]
fn joiner_never_starts_from_a_released_chunk() {
    check(2, || {
        let store = store(8);
        let mut member = Replica::join(&store);
        member.append(0..4);
        let shared = store.clone();
        let joining = spawn(move || Replica::join(&shared));
        member.append(4..12);
        assert_eq!(joining.join().unwrap().catch_up(), member.state);
    });
}

#[test]
fn expelled_writer_cannot_fork_the_log() {
    check(2, || {
        let store = store(8);
        let [mut member, mut expelled] = [(); 2].map(|()| Replica::join(&store));
        member.append(0..2);
        expelled.catch_up();
        member.append([2]);
        member.port.part(expelled.port.address());
        let late = spawn(move || expelled.try_append(99));
        member.append(3..10);
        let outcome = late.join().unwrap();
        assert!(matches!(outcome, Ok(false) | Err(Error::Expelled)), "{outcome:?}");
        assert_eq!(Replica::join(&store).catch_up(), member.catch_up());
    });
}
