//! Labels and large integers in lines of text.

use crate::fixture::{DriverFixture, PseudoTerminal, RecordingSink};
use crate::support::bridge;
use pacer_hil_bridges::layout::Reject;
use pacer_rti::signals::Value;
use std::io::Write;

const ONE_COLUMN: &str = "input = [{ signal = 'S/a/X', column = 0 }]";

fn open_board(keys: &str) -> (PseudoTerminal, DriverFixture) {
    let terminal = PseudoTerminal::new();
    let head = format!("kind = 'serial'\nframing = 'lines'\ndevice = {:?}", terminal.path);
    let fixture = DriverFixture::open(&bridge(&format!("{head}\n{keys}")));
    (terminal, fixture)
}

fn read_lines(keys: &str, text: &str) -> RecordingSink {
    let (mut terminal, mut fixture) = open_board(keys);
    terminal.device.write_all(format!("\n{text}").as_bytes()).unwrap();
    fixture.poll_driver();
    fixture.sink
}

#[test]
fn each_label_feeds_the_message_that_has_it_as_its_prefix() {
    for suffix in ["", ":"] {
        let format_message = |label| {
            format!(
                "[[bridge.message]]\nprefix = '{label}{suffix}'\ninput = [{{ signal = 'S/a/{label}', column = 0 }}]\n"
            )
        };
        let sink = read_lines(
            &["Angle", "Speed"].map(format_message).concat(),
            "Angle:1\nSpeed:901\nAngle: 2\nSpeed=902\nAngleRate:77\nAngle:3,Speed:903\nTime:5 Speed:904\tAngle:4\n",
        );
        assert_eq!(sink.collect_values(0), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(sink.collect_values(1), [901.0, 902.0, 903.0, 904.0]);
        assert_eq!(sink.rejects, [Reject::Unknown]);
    }
}

#[test]
fn a_column_never_alternates_between_labels() {
    for (text, expected) in [
        ("Angle:1\nSpeed:900\n".repeat(5), vec![]),
        ("Angle:1\n900\n900\n".repeat(5), vec![]),
        ("Angle:1\nAngle:2\nError:5\nAngle:3\n".to_owned(), vec![2.0, 3.0]),
        ("Version:9\nA:1\nA:2\nA:3\nA:4\nA:5\nVersion:9\n".to_owned(), vec![4.0, 5.0]),
    ] {
        let sink = read_lines(ONE_COLUMN, &text);
        assert_eq!(sink.collect_values(0), expected, "{text}");
        assert_eq!(sink.rejects.last(), Some(&Reject::Labels));
    }
}

#[test]
fn columns_with_the_same_labels_are_read_in_any_notation() {
    let keys = "input = [{ signal = 'S/a/X', column = 0 }, { signal = 'S/a/Y', column = 1 }]";
    let sink = read_lines(keys, "x:0 y:0\nx:1, y: 4,\rx=2 y=5e1\ny:6 x:3\n");
    assert_eq!([0, 1].map(|index| sink.collect_values(index)), [[1.0, 2.0], [4.0, 50.0]]);
}

#[test]
fn integers_in_text_are_exact() {
    let integers = [1_799_216_616_123_456_789, i64::MIN + 1, i64::MAX].map(Value::I64);
    for value in integers.into_iter().chain([Value::U64(u64::MAX)]) {
        let sink = read_lines(ONE_COLUMN, &format!("{value}\n{value}.00\n"));
        assert_eq!(sink.readings[0], [(sink.now, value); 2]);

        let (mut terminal, mut fixture) =
            open_board("output = [{ signal = 'S/a/Y', column = 0, safe = 0 }]");
        fixture.send_values(&[value]);
        assert_eq!(terminal.read_available(), format!("{value}\n").as_bytes());
    }
}
