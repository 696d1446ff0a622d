use crate::support::{MS, bridge, compile, hex, output, peers, python};
use pacer_hil_bridges::{Bridge, MappingError};
use pacer_rti::signals::Value;
use std::collections::HashMap;

const CAN: &str = "kind = 'can'\ninterface = 'vcan0'\nfd = true\ndbc = 'bench.dbc'\n";

fn fields<'a>(names: impl Iterator<Item = &'a String>, keys: &str) -> String {
    names.map(|name| format!("{{ signal = 'S/a/{name}', field = '{name}'{keys} }},")).collect()
}

#[test]
fn values_agree_with_cantools_in_both_directions() {
    #[derive(serde::Deserialize)]
    struct Case {
        id: u32,
        data: String,
        values: HashMap<String, f64>,
    }
    let Some(mut oracle) = python("can_frames.py") else { return };
    let cases: HashMap<String, Vec<Case>> =
        toml::from_str(&output(oracle.arg(peers().join("bench.dbc")))).unwrap();
    let all: std::collections::HashSet<_> =
        cases["case"].iter().flat_map(|case| case.values.keys()).collect();
    let reader = bridge(&format!("{CAN}input = [{}]", fields(all.iter().copied(), "")));
    assert_eq!((cases["case"].len(), all.len()), (400, 14));
    for Case { id, data, values } in &cases["case"] {
        let mut read = HashMap::new();
        for message in reader.incoming.iter().filter(|message| message.id == *id) {
            let mut numbers = vec![Value::default(); message.signals.len()];
            if message.layout.unpack(&hex(data), &mut numbers).is_ok() {
                read.extend(
                    reader.inputs[message.signals.clone()]
                        .iter()
                        .map(|it| it.signal.member.clone())
                        .zip(numbers.into_iter().map(Value::to_f64)),
                );
            }
        }
        assert_eq!(&read, values, "{data}");

        let writer =
            bridge(&format!("{CAN}output = [{}]", fields(values.keys(), ", safe = 'hold'")));
        let [message] = &writer.outgoing[..] else { panic!("{data} is one frame") };
        let numbers: Vec<_> =
            writer.outputs.iter().map(|output| values[&output.signal.member]).collect();
        assert_eq!(
            (message.id, message.layout.pack(&numbers, 0, &mut [0; 64])),
            (*id, Some(&hex(data)[..]))
        );
    }
}

#[test]
fn outputs_keep_to_the_limits_and_start_values_of_the_file() {
    let bridge = bridge(&format!(
        "{CAN}output = [{{ signal = 'S/a/T', field = 'Command.Torque', safe = 0 }}]"
    ));
    assert_eq!(bridge.outputs[0].rule.limits, (-100.0, 100.0));
    assert_eq!(
        bridge.outgoing[0].layout.pack(&[500.0], 0, &mut [0; 8]),
        Some(&hex("90010500")[..])
    );
}

#[test]
fn a_plain_output_is_on_every_page_that_is_sent() {
    let names = ["Level", "Volts", "Amps"].map(String::from);
    let bridge = bridge(&format!("{CAN}output = [{}]", fields(names.iter(), ", safe = 0")));
    let sent: Vec<_> = bridge.outputs.iter().map(|output| output.signal.member.as_str()).collect();
    assert_eq!((bridge.outgoing.len(), sent), (2, vec!["Volts", "Level", "Amps", "Level"]));
}

#[test]
fn a_misspelt_signal_is_refused_with_the_right_name() {
    let error = compile(&format!(
        "[[bridge]]\nname = 'b'\n{CAN}input = [{{ signal = 'S/a/T', field = 'torqe' }}]"
    ))
    .unwrap_err();
    assert_eq!(error.message, "the DBC file has no signal \"torqe\"; did you mean \"Torque\"?");
}

#[test]
fn a_slow_message_has_its_cycle_time_as_its_step() {
    let bridge = bridge(&format!("{CAN}input = [{{ signal = 'S/a/H', field = 'Hours' }}]"));
    assert_eq!((bridge.incoming[0].step, bridge.incoming[0].timeout), (Some(1000 * MS), 3000 * MS));
}

#[test]
fn outputs_of_one_message_may_not_be_spread_over_tables() {
    let table = |name| {
        format!(
            "[[bridge.message]]\noutput = [{{ signal = 'S/a/X', field = '{name}', safe = 0 }}]\n"
        )
    };
    let error =
        compile(&format!("[[bridge]]\nname = 'b'\n{CAN}{}{}", table("Volts"), table("Level")))
            .unwrap_err();
    assert!(error.message.contains("in one table"), "{error}");
}

/// Compiles a bridge with `keys` against a DBC file that has `messages`.
fn compile_with_file(messages: &str, keys: &str) -> Result<Bridge, MappingError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("VERSION \"\"\n\nNS_ :\n\nBS_:\n\nBU_: N\n\n{messages}\n"))
        .unwrap();
    let head = format!("name = 'b'\nkind = 'can'\ninterface = 'vcan0'\ndbc = {:?}", file.path());
    compile(&format!("[[bridge]]\n{head}\n{keys}")).map(|mut mapping| mapping.bridges.remove(0))
}

#[test]
fn an_id_above_0x7ff_has_29_bits_without_bit_31() {
    // The low 16 bits of the first two ids are equal.
    let messages = r#"BO_ 291 Short: 8 N
 SG_ Value : 16|32@1- (1,0) [0|0] "" N

BO_ 274923811 Long: 8 N
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" N
 SG_ Mode : 8|8@1+ (1,0) [0|0] "" N
 SG_ Value m1 : 16|32@1- (1,0) [0|0] "" N

BO_ 2048 Lowest: 1 N
 SG_ Value : 0|8@1+ (1,0) [0|0] "" N

BO_ 1073741824 Unassigned: 1 N
 SG_ Value : 0|8@1+ (1,0) [0|0] "" N

BA_DEF_ SG_ "GenSigStartValue" INT 0 65535;
BA_DEF_ BO_ "GenMsgCycleTime" INT 0 65535;
BA_ "GenMsgCycleTime" BO_ 274923811 500;
BA_ "GenSigStartValue" SG_ 274923811 Mode 5;
SIG_VALTYPE_ 274923811 Value : 1;
SG_MUL_VAL_ 274923811 Value Page 3-4;"#;
    let map_value = |name: &str| {
        let field = format!("signal = 'S/a/X', field = '{name}.Value'");
        compile_with_file(
            messages,
            &format!("input = [{{ {field} }}]\noutput = [{{ {field}, safe = 0 }}]"),
        )
    };
    for (name, id, step, bytes) in [
        ("Short", 0x123, None, "0000010000000000"),
        ("Long", 0x9063_0123, Some(500 * MS), "03050000803f0000"),
        ("Lowest", 0x8000_0800, None, "01"),
    ] {
        let bridge = map_value(name).unwrap();
        let message = &bridge.outgoing[0];
        assert_eq!((bridge.incoming[0].id, message.id, message.step), (id, id, step));
        assert_eq!(message.layout.pack(&[1.0], 0, &mut [0; 8]), Some(&hex(bytes)[..]), "{name}");
    }
    assert!(map_value("Unassigned").unwrap_err().message.contains("more than 29 bits"));
}

#[test]
fn the_limits_of_the_rig_hold_or_are_refused() {
    let messages = r#"BO_ 1 Steering: 5 N
 SG_ Torque : 0|16@1- (1,0) [0|1] "" N
 SG_ Rate : 16|16@1- (1,0) [-100|100] "" N
 SG_ Gain : 32|8@1+ (1,0) [0|255] "" N

BO_ 2 Pedal: 3 N
 SG_ Enable : 0|1@1+ (1,0) [0|1] "" N
 SG_ Mode : 1|2@1+ (1,0) [0|1] "" N
 SG_ Fraction : 8|8@1+ (0.003921568627451,0) [0|1] "" N
 SG_ Travel : 16|8@1+ (0.01,0) [0|1] "" N"#;
    let map_output = |keys: &str| {
        compile_with_file(messages, &format!("output = [{{ signal = 'S/a/Y', safe = 0, {keys} }}]"))
    };
    let bridge = map_output("field = 'Torque', min = -1500, max = 1500").unwrap();
    for (value, bytes) in [(-500.0, "0cfe000000"), (2000.0, "dc05000000")] {
        assert_eq!(bridge.outgoing[0].layout.pack(&[value], 0, &mut [0; 8]), Some(&hex(bytes)[..]));
    }
    for (keys, expected) in [
        ("field = 'Torque'", "holds -32768 to 32767, but has the placeholder limits"),
        ("field = 'Mode'", "[0|1]: give both `min` and `max`"),
        ("field = 'Travel', min = 0", "[0|1]: give both `min` and `max`"),
        ("field = 'Torque', min = -1500", "[0|1]: give both `min` and `max`"),
        (
            "field = 'Rate', min = -50, max = 101",
            "`max` is outside the DBC file's limits [-100|100]",
        ),
    ] {
        let error = map_output(keys).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
    for (keys, limits) in [
        ("field = 'Rate', min = -50", (-50.0, 100.0)),
        ("field = 'Enable'", (0.0, 1.0)),
        ("field = 'Travel', min = 0, max = 1", (0.0, 1.0)),
        ("field = 'Gain', max = 999", (0.0, 255.0)),
    ] {
        assert_eq!(map_output(keys).unwrap().outputs[0].rule.limits, limits);
    }

    let bridge = map_output("field = 'Fraction' }, { field = 'Mode', constant = 3").unwrap();
    assert_eq!(bridge.outgoing[0].layout.pack(&[2.0], 0, &mut [0; 8]), Some(&hex("06ff00")[..]));

    let input = "input = [{ signal = 'S/a/X', field = 'Torque' }]";
    let (bridge, mut values) = (compile_with_file(messages, input).unwrap(), [Value::default()]);
    assert_eq!(bridge.incoming[0].layout.unpack(&hex("0cfe000000"), &mut values), Ok(false));
    assert_eq!(values, [Value::I64(-500)]);
}
