//! Signals between federates of one process.

mod frames;
mod quality;
mod saves;

use pacer_rti::signals::{Output, Quality, Sample, Side, Signal, Signals, Update, Value, Writer};
use pacer_rti::{Creation, Federate, ObjectModel, Rti, Settings, Source, TimeType};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: assert_no_alloc::AllocDisabler = assert_no_alloc::AllocDisabler;

fn model() -> ObjectModel {
    ObjectModel::load(&[Source::new("servo.xml", include_str!("servo.xml"))]).unwrap()
}

fn signal(name: &str) -> Signal {
    name.parse().unwrap()
}

fn plain(name: &str) -> Writer {
    Writer::new(signal(name))
}

fn create_update(value: impl Into<Value>) -> Update {
    Update::Sample(Sample { value: value.into(), timestamp: None, quality: Quality::Valid })
}

struct Federation(Rti, #[expect(dead_code, reason = "it holds the segment")] tempfile::TempDir);

struct Party(Federate, Signals);

impl Federation {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (directory, saves) = (folder.path().into(), folder.path().into());
        let rti = Rti::connect_with(Settings { directory, group: None, backlog: 0, saves });
        let creation = Creation::new(model(), TimeType::Integer64);
        rti.create_federation_execution_with("f", &creation).unwrap();
        Self(rti, folder)
    }

    /// Destroys the federation, whose federates have left, and creates it again. Its saves stay.
    fn recreate(self) -> Self {
        self.0.destroy_federation_execution("f").unwrap();
        let creation = Creation::new(model(), TimeType::Integer64);
        self.0.create_federation_execution_with("f", &creation).unwrap();
        self
    }

    fn join(&self, read: &[&str], written: &[Writer]) -> Party {
        let mut federate = self.0.join_federation_execution_with("f", Default::default()).unwrap();
        let read: Vec<_> = read.iter().copied().map(signal).collect();
        let mut signals = Signals::new(federate.object_model(), &read, written).unwrap();
        signals.declare(&mut federate).unwrap();
        Party(federate, signals)
    }
}

impl Party {
    fn take_updates(&mut self) -> Vec<(usize, Update)> {
        while self.0.evoke_callback(Duration::ZERO, |rti, it| self.1.observe(rti, &it)).unwrap() {}
        self.1.take_updates().collect()
    }

    fn send(&mut self, values: &[Option<f64>]) -> pacer_rti::Result<()> {
        self.take_updates();
        self.1.send(&mut self.0, |index| values[index], &[], None)
    }
}

#[test]
fn two_federates_write_different_attributes_of_one_instance() {
    let federation = Federation::new();
    let (angle, command) = ("Servo/left/Angle", "Servo/left/Command");
    let mut device = federation.join(&[command], &[plain(angle), plain("Servo/right/Command")]);
    let mut control = federation.join(&[angle], &[plain(command)]);
    device.send(&[Some(1.5), Some(9.0)]).unwrap();
    assert_eq!(control.take_updates(), [(0, create_update(1.5))]);
    control.send(&[Some(-2.6)]).unwrap();
    assert_eq!(device.take_updates(), [(0, create_update(Value::I64(-3)))]);
    assert_eq!((device.take_updates(), device.1.get(0)), (vec![], Some(-3.0)));
    drop(device);
    assert_eq!((control.take_updates(), control.1.get(0)), (vec![(0, Update::Lost)], None));
}

#[test]
fn a_steady_exchange_allocates_nothing() {
    let federation = Federation::new();
    let names = ["Servo/left/Angle", "Servo/left/Place[1]", "Press/Force"];
    let (mut reader, mut writer) =
        (federation.join(&names, &[]), federation.join(&[], &names.map(plain)));
    writer.send(&[Some(0.0); 3]).unwrap();
    reader.take_updates();
    for value in (1..100).map(f64::from) {
        let heard = assert_no_alloc::assert_no_alloc(|| {
            writer.1.send(&mut writer.0, |_| Some(value), &[], None).unwrap();
            let Party(federate, signals) = &mut reader;
            while federate
                .evoke_callback(Duration::ZERO, |rti, it| signals.observe(rti, &it))
                .unwrap()
            {}
            signals.take_updates().filter(|update| update.1 == create_update(value)).count()
        });
        assert_eq!(heard, 3);
    }
}

#[test]
fn an_attribute_waits_for_all_its_parts() {
    let federation = Federation::new();
    let names = ["Servo/left/Place[0]", "Servo/left/Place[1]"];
    let (mut reader, mut writer) =
        (federation.join(&names, &[]), federation.join(&[], &names.map(plain)));
    writer.send(&[Some(1.0), None]).unwrap();
    assert_eq!(reader.take_updates(), []);
    writer.send(&[Some(1.0), Some(2.0)]).unwrap();
    assert_eq!(reader.take_updates(), [(0, create_update(1.0)), (1, create_update(2.0))]);
}

#[test]
fn an_interaction_is_sent_whole_when_any_part_changes() {
    let federation = Federation::new();
    let names = ["Press/Key", "Press/Force"];
    let mut reader = federation.join(&names, &[]);
    let mut writer = federation.join(&[], &names.map(|it| Writer { on_change: true, ..plain(it) }));
    for (force, heard) in [(0.5, 2), (0.5, 0), (0.25, 2)] {
        writer.send(&[Some(7.0), Some(force)]).unwrap();
        assert_eq!(reader.take_updates().len(), heard);
    }
}

#[test]
fn a_second_writer_is_refused_unless_it_acquires() {
    let federation = Federation::new();
    let name = "Servo/left/Angle";
    let (mut reader, mut model) =
        (federation.join(&[name], &[]), federation.join(&[], &[plain(name)]));
    let refusal = federation.join(&[], &[plain(name)]).send(&[Some(0.0)]).unwrap_err();
    assert!(refusal.cause().contains("two writers"), "{refusal}");

    let mut device = federation.join(&[], &[Writer { acquires: true, ..plain(name) }]);
    device.take_updates();
    model.send(&[Some(1.0)]).unwrap();
    device.send(&[Some(2.0)]).unwrap();
    model.send(&[Some(3.0)]).unwrap();
    assert_eq!(
        (reader.take_updates(), model.1.unowned().count()),
        (vec![(0, create_update(2.0))], 1)
    );
    drop(device);
    model.send(&[Some(4.0)]).unwrap();
    assert_eq!(reader.take_updates(), [(0, create_update(4.0))]);
}

#[test]
fn a_number_that_does_not_fit_is_refused_unless_it_saturates() {
    let federation = Federation::new();
    let name = "Servo/left/Command";
    assert!(federation.join(&[], &[plain(name)]).send(&[Some(1e6)]).is_err());
    let mut writer = federation.join(&[name], &[Writer { saturates: true, ..plain(name) }]);
    writer.send(&[Some(1e6)]).unwrap();
    assert_eq!((writer.1.get(0), writer.1.saturation_count()), (Some(32767.0), 1));
    for (value, expected_count) in [
        (Value::F64(32767.0), 1),
        (Value::I64(-32768), 1),
        (Value::I64(-32769), 2),
        (Value::F64(f64::NEG_INFINITY), 3),
    ] {
        writer.1.send_outputs(&mut writer.0, |_| Output::Valid(value), &[], None).unwrap();
        assert_eq!(writer.1.saturation_count(), expected_count, "{value}");
    }
}

#[test]
fn a_wrong_name_is_reported_with_its_position() {
    for (name, cause) in [
        ("Servo/left/Angel", "did you mean \"Angle\""),
        ("Servo/Angle", "needs its instance"),
        ("Servo/left/Place", "not one number"),
        ("HLAobjectRoot.Servo/left/Command", "two writers"),
    ] {
        let written = [plain("Servo/left/Command"), plain(name)];
        let error = Signals::new(&model(), &[], &written).err().unwrap();
        assert_eq!((error.side, error.index), (Side::Written, 1));
        assert!(error.message.contains(cause), "{error}");
    }
}
