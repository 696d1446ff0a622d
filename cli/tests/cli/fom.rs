use crate::pacer;
use serde_json::{Value, json};

const ROVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fom/tests/fom/rover.xml");

fn output(arguments: &[&str]) -> String {
    let output = pacer(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn parsed(arguments: &[&str]) -> Value {
    serde_json::from_str(&output(arguments)).unwrap()
}

#[test]
fn check_gives_the_counts_of_every_load_set() {
    let keys = ["object_classes", "attributes", "interaction_classes", "parameters"];
    let summary = parsed(&["fom", "check", "--json", ROVER]);
    assert_eq!(keys.map(|key| summary[key].clone()), [2, 8, 1, 2]);
    let Ok(folder) = std::env::var("PACER_TEST_FOMS") else {
        // Unlike `eprintln!`, this bypasses the output capture.
        let notice = b"skipped the public FOMs in cli::fom: $PACER_TEST_FOMS is not set\n";
        return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
    };
    for row in std::fs::read_to_string(format!("{folder}/LOADSETS.tsv")).unwrap().lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let files: Vec<_> = cells[1].split(' ').map(|file| format!("{folder}/{file}")).collect();
        let arguments =
            ["--json", "fom", "check"].into_iter().chain(files.iter().map(String::as_str));
        let summary = parsed(&arguments.collect::<Vec<_>>());
        assert_eq!(keys.map(|key| summary[key].to_string()), cells[2..6], "{}", cells[0]);
    }
}

#[test]
fn decode_is_the_inverse_of_encode() {
    let hex = output(&["fom", "encode", "--type", "Motion", "--value", r#"{"Angle": -2}"#, ROVER]);
    assert_eq!(hex, "0100000000000000fffe\n");
    assert_eq!(
        parsed(&["fom", "decode", "--type", "Motion", "--hex", &hex, ROVER]),
        json!({"Mode": "Turning", "Angle": -2})
    );
    assert_eq!(
        parsed(&["fom", "encode", "--json", "--type", "HLAinteger16BE", "--value", "-1"])["hex"],
        "ffff"
    );
}

#[test]
fn show_lists_inherited_members_and_offsets() {
    let text = output(&["fom", "show", "--class", "Rover", ROVER]);
    let has =
        |words: &[&str]| text.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has(&[".State", "BestEffort, TimeStamp, Area", "from Vehicle"]), "{text}");
    assert!(has(&["52", "Heading", "HLAfloat32BE"]), "{text}");
    assert_eq!(
        parsed(&["fom", "show", "--json", "--type", "State", ROVER])["data_types"][0]["size"],
        64
    );
}

#[test]
fn codegen_covers_only_the_named_classes() {
    let code = output(&["fom", "codegen", "--class", "Stop", ROVER]);
    assert!(code.contains("pub struct StopHandles") && !code.contains("Rover"));
}

#[test]
fn an_unmet_som_fails_and_a_bad_call_is_told_apart() {
    let fed = ROVER.replace(".xml", ".fed");
    assert_eq!(pacer(&["fom", "check", "--som", ROVER, &fed]).status.code(), Some(1));
    assert_eq!(pacer(&["fom", "check", "--som", ROVER, ROVER]).status.code(), Some(0));
    assert_eq!(pacer(&["fom", "check", "absent.xml"]).status.code(), Some(2));
    assert_eq!(
        pacer(&["fom", "decode", "--type", "Pair", "--hex", "00", ROVER]).status.code(),
        Some(2)
    );
}

#[test]
fn decoded_text_cannot_drive_the_terminal() {
    let text = output(&["fom", "decode", "--type", "HLAASCIIstring", "--hex", "00000002 9b7f"]);
    assert_eq!(text, "\"\\u009b\\u007f\"\n");
}
