//! The transport as rti-core's medium, without pacing, saves or deaths.

use loom::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use pacer_rti_core::{Address, Audience, Carriage, Medium, Member, Result, Sending, Word};
use pacer_shm_transport::{self as transport, Port, Urgency};

pub struct Modelled(pub Port);

fn seated(Address { seat, ticket }: Address) -> transport::Address {
    transport::Address { seat, ticket }
}

impl Medium for Modelled {
    type Loan = Vec<u8>;
    type Borrowed = Vec<u8>;

    fn address(&self) -> Address {
        let transport::Address { seat, ticket } = self.0.address();
        Address { seat, ticket }
    }

    fn has_news(&self) -> bool {
        self.0.has_news()
    }

    fn read_record(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let is_read = self.0.read_record(into).unwrap();
        self.take_absent().map(|_| is_read)
    }

    fn append_record(&mut self, record: &[u8], _: impl FnOnce() -> Vec<u8>) -> Result<bool> {
        let is_appended = self.0.append_record(record, || panic!("one chunk is enough")).unwrap();
        self.take_absent().map(|_| is_appended)
    }

    fn take_absent(&mut self) -> Result<Vec<(Address, String)>> {
        self.0.take_news().unwrap();
        Ok(Vec::new())
    }

    fn meet(&mut self, member: &Member) -> Result<()> {
        self.0.meet(seated(member.address), pacer_shm_transport::ReaderKind::Reliable).unwrap();
        Ok(())
    }

    fn part(&mut self, address: Address) {
        self.0.part(seated(address));
    }

    fn send(
        &mut self,
        to: &Audience,
        bytes: &[u8],
        _: Carriage,
        at: &mut usize,
    ) -> Result<Sending> {
        let urgency = Urgency { is_owed: true, is_urgent: false };
        assert_eq!(self.0.send(&to.0, bytes, at, urgency), None, "the ring is large enough");
        Ok(Sending::Done)
    }

    fn senders(&self) -> &[u8] {
        self.0.senders()
    }

    fn max_waiting(&self, seat: u8) -> usize {
        self.0.max_waiting(seat)
    }

    fn receive(&mut self, seat: u8, into: &mut Vec<u8>) -> Result<bool> {
        Ok(self.0.receive(seat, into).unwrap())
    }

    fn load(&self, seat: u8, word: Word) -> u64 {
        self.0.seats().board(seat)[word as usize].load(Acquire)
    }

    fn store(&mut self, word: Word, value: u64) {
        self.0.seats().board(self.0.address().seat)[word as usize].store(value, Release);
    }

    fn fence(&self) {
        transport::fence(SeqCst);
    }

    fn announce(&mut self) {}

    fn write_save(&mut self, _: &str, _: &[u8]) -> std::result::Result<(), String> {
        Err("the model has no disk".into())
    }

    fn read_save(&mut self, _: &str) -> std::result::Result<Vec<u8>, String> {
        Err("the model has no disk".into())
    }

    fn now_ns(&self) -> u64 {
        0
    }
}
