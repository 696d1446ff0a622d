use crate::pacer;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Output;

const FOM: &str = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><objects>
<objectClass><name>HLAobjectRoot</name><objectClass><name>Servo</name><sharing>SHARING</sharing>
<attribute><name>Angle</name><dataType>HLAfloat64BE</dataType><sharing>SHARING</sharing>
<transportation>HLAreliable</transportation><order>TimeStamp</order></attribute>
</objectClass></objectClass></objects></objectModel>"#;

const RIG: &str = r#"[federation]
name = "sérvo"
fom = ["servo.xml"]
# federation
[clock]
step = "250µs"
# clock
[[federate]]
name = "plant"
command = ["./plant", "--fast"]
# federate
"#;

/// A folder with a FOM, SOMs and a program, which is not the folder that `pacer` runs in.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        for (name, text) in [
            ("servo.xml", FOM.replace("SHARING", "PublishSubscribe")),
            ("sender.xml", FOM.replace("SHARING", "Publish")),
            ("listener.xml", FOM.replace("SHARING", "Subscribe")),
            ("stranger.xml", FOM.replace("SHARING", "Publish").replace("Angle", "Torque")),
            ("broken.xml", FOM.replace("</attribute>", "")),
            ("plant", "#!/bin/sh\n".into()),
        ] {
            fs::write(bench.path(name), text).unwrap();
        }
        fs::set_permissions(bench.path("plant"), fs::Permissions::from_mode(0o755)).unwrap();
        bench
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn check(&self, rig: impl AsRef<[u8]>) -> Output {
        fs::write(self.path("rig.toml"), rig).unwrap();
        pacer(&["check", "--json", &self.path("rig.toml")])
    }

    fn accept(&self, rig: impl AsRef<[u8]>) -> Value {
        let output = self.check(rig);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn refuse(&self, rig: impl AsRef<[u8]>) -> String {
        let output = self.check(&rig);
        assert_eq!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(rig.as_ref()));
        assert!(output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn defaults_are_filled_in_and_paths_are_relative_to_the_file() {
    let bench = Bench::new();
    let rig = bench.accept(RIG);
    assert_eq!([&rig["time"], &rig["unit"], &rig["step"]], ["integer64", "1us", "250us"]);
    let plant = &rig["federates"][0];
    assert_eq!([&plant["step"], &plant["on_loss"]], ["250us", "continue"]);
    assert_eq!(plant["program"], bench.path("plant"));
    assert_eq!(plant["cwd"], bench.path(""));
    assert_eq!((&plant["critical"], &rig["warnings"]), (&json!(true), &json!([])));
}

#[test]
fn every_key_is_accepted() {
    let federation = "time = 'float64'\nunit = '1ms'\nnever_achieve = []\nsaves = 'kept'";
    let federation = format!("{federation}\ngroup = '{}'", nix::unistd::getegid());
    let cpu = pacer_rt_clock::realtime::allowed_cpus()[0];
    let clock = format!(
        "start = '1.6e9s'\nscale = 2\non_overrun = 'slip'\nmax_lag = '1s'\nrealtime = 'off'
         cpu = {cpu}\npriority = 40\nmode = 'pace'\nsource = 'tai'\npause_on = ['mtr_freeze']"
    );
    let federates = format!(
        "cpu = {cpu}\nenv = {{ A = 'b' }}\ncwd = '..'\nstep = '120Hz'\njoin_timeout = '1min'
         timeout = '2s'\ncritical = false\non_loss = 'restart'\nsom = 'sender.xml'
         ownership_priority = -3\nbacklog = '8MB'
         [[federate]]\nname = 'load'\ncommand = ['pacer', 'load']\npriority = 7"
    );
    let rig = RIG.replace("# federation", &federation).replace("# clock", &clock);
    let rig = Bench::new().accept(rig.replace("# federate", &federates));
    let [plant, load] = [0, 1].map(|index| &rig["federates"][index]);
    assert_eq!([&plant["step"], &plant["on_loss"]], ["120Hz", "restart"]);
    assert_eq!([&plant["priority"], &load["priority"]], [39, 7]);
    assert!(load["program"].as_str().unwrap().ends_with("/pacer"));
}

#[test]
fn a_rate_need_not_be_a_whole_number_of_units() {
    for (rate, step) in [("120Hz", "120Hz"), ("128 Hz", "7.8125ms")] {
        assert_eq!(Bench::new().accept(RIG.replace("250µs", rate))["step"], step);
    }
}

#[test]
fn the_way_that_a_file_is_saved_changes_nothing() {
    let bench = Bench::new();
    let windows = format!("\u{feff}{}", RIG.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let latin_comment = [RIG.as_bytes(), b"# 20 \xb0C"].concat();
    let clean = bench.accept(RIG);
    for saved in
        [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin_comment]
    {
        assert_eq!(bench.accept(saved), clean);
    }
    let latin_values: Vec<u8> = RIG.chars().map(|c| c as u8).collect();
    assert!(bench.refuse(latin_values).contains("save the file as UTF-8"));
}

#[test]
fn each_fault_shows_file_line_and_cause() {
    let bench = Bench::new();
    let command = r#"["./plant", "--fast"]"#;
    for (old, new, line, cause) in [
        ("# clock", "scael = 2", 7, "unknown key `scael`; did you mean `scale`?"),
        ("# federate", "scale = 2", 11, "it belongs under [clock]"),
        ("[[federate]]", "[[federates]]", 8, "did you mean `federate`?"),
        ("[[federate]]", "[federate]", 8, "[[double brackets]]"),
        ("# clock", "on_overrun = 'catchup'", 7, "did you mean `catch-up`?"),
        ("# clock", "source = 'TAI'", 7, "did you mean `tai`?"),
        ("# clock", "source = './plant'", 7, "no PTP device"),
        ("# clock", "scale = 'max'\nsource = 'tai'", 8, "nothing is paced"),
        ("# clock", "scale = 5000", 7, "from 0.01 to 1000"),
        ("# clock", "max_lag = 100", 7, "needs a unit"),
        ("# clock", "start = '1500ns'", 7, "no whole number"),
        ("# clock", "priority = 0", 7, "from 1 to 99"),
        ("# clock", "step = '1ms'", 7, "duplicate key"),
        ("step = \"250µs\"", "", 5, "missing key `step`"),
        ("\"250µs\"", "250us", 6, "quoted"),
        ("\"250µs\"", "“250us”", 6, "curly quotes"),
        ("step =", "step\u{a0}=", 6, "no-break space"),
        ("250µs", "8.3333ms", 6, "no whole number"),
        ("250µs", "2MHz", 6, "shorter than the `unit`"),
        ("sérvo", " ", 2, "must not be empty"),
        ("servo.xml", "absent.xml", 3, "absent.xml: cannot read"),
        ("servo.xml", "broken.xml", 3, "broken.xml:5:"),
        ("[\"servo.xml\"]", "[]", 3, "at least one file"),
        ("# federation", "group = 'no such group'", 4, "has no group"),
        ("# federation", "saves = 'plant'", 4, "is no folder"),
        ("./plant", "./absent", 10, "not found"),
        ("./plant", "./servo.xml", 10, "not executable"),
        ("./plant", "servo.xml", 10, "did you mean \"./servo.xml\"?"),
        (command, "'./plant --fast'", 10, command),
        (command, "[]", 10, "needs a program"),
        ("# federate", "cpu = 1023", 11, "CPU 1023"),
        ("# federate", "cwd = 'absent'", 11, "no folder"),
        ("# federate", "timeout = '0s'", 11, "more than zero"),
        ("# federate", "backlog = 8", 11, "64KB"),
        ("# federate", "env.PACER_FEDERATE = 'x'", 11, "sets PACER_FEDERATE itself"),
        ("# federate", "som = 'absent.xml'", 11, "absent.xml: cannot read"),
        ("# federate", "som = 'stranger.xml'", 11, "Torque"),
        ("# federate", "[[federate]]\nname = 'plant'", 12, "also named \"plant\""),
    ] {
        let message = bench.refuse(RIG.replace(old, new));
        let place = format!("rig.toml:{line}:");
        assert!(message.contains(&place) && message.contains(cause), "{new}: {message}");
    }
}

#[test]
fn all_faults_of_meaning_come_at_once() {
    let rig = RIG.replace("./plant", "./absent").replace("servo.xml", "absent.xml");
    assert_eq!(Bench::new().refuse(rig).matches("error: ").count(), 2);
}

#[test]
fn a_subscription_that_no_som_publishes_is_a_warning() {
    let bench = Bench::new();
    let alone = RIG.replace("# federate", "som = 'listener.xml'");
    let warnings = bench.accept(&alone)["warnings"].to_string();
    assert!(warnings.contains("Servo.Angle") && warnings.contains("rig.toml:11:"), "{warnings}");
    let served = format!("{alone}[[federate]]\nname = 'model'\nsom = 'sender.xml'");
    assert_eq!(bench.accept(served)["warnings"], json!([]));
}

#[test]
fn a_rig_holds_254_federates() {
    let bench = Bench::new();
    let more: String = (1..254).map(|n| format!("[[federate]]\nname = 'f{n}'\n")).collect();
    assert_eq!(bench.accept(format!("{RIG}{more}"))["federates"][253]["name"], "f253");
    assert!(bench.refuse(format!("{RIG}{more}[[federate]]\nname = 'x'")).contains("may have 254"));
}

#[test]
fn leaving_out_a_command_only_warns_of_keys_that_need_it() {
    let rig = RIG.replace("command", "# command").replace("# federate", "cwd = 'absent'");
    let warnings = Bench::new().accept(rig)["warnings"].to_string();
    assert!(warnings.contains("`cwd` has no effect") && warnings.contains("rig.toml:11:"));
}

#[test]
fn text_from_the_file_cannot_drive_the_terminal() {
    let bench = Bench::new();
    for line in ["\"\\u001b[2J\" = 1", "mode = \"\\u001b[2J\"", "# \x1b[2J"] {
        assert!(!bench.refuse(RIG.replace("# clock", line)).contains('\x1b'));
    }
}

#[test]
fn the_example_in_the_manual_is_valid() {
    let manual = include_str!("../../../docs/rig-files.md");
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("toml");
    let rig = Bench::new().accept(example.replace("python3", "sh"));
    assert_eq!(rig["federates"][1]["step"], "60Hz");
}
