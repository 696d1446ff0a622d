//! Rigs with FMUs, all of which are `model.c`.

mod checking;
mod initialization;
mod quality;
mod saves;
mod verdict;

use crate::harness::{Rig, Running, by_hand};
use pacer_rti::FrameLoop;
use pacer_rti::signals::{Output, Sample, Signal, Signals, Writer};
use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

/// The real variables with their causalities, in the order of their value references.
const REAL_VARIABLES: [(&str, &str); 12] = [
    ("u", "input"),
    ("v", "input"),
    ("y", "output"),
    ("integral", "output"),
    ("initial_u", "output"),
    ("model_time", "output"),
    ("gain", "parameter"),
    ("offset", "parameter"),
    ("slope", "parameter"),
    ("initialization_s", "parameter"),
    ("trace", "parameter"),
    ("pause_s", "parameter"),
];

static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("model.c"), include_str!("model.c")).unwrap();
    let arguments = ["-shared", "-fPIC", "-o", "model.so", "model.c"];
    assert!(Command::new("cc").args(arguments).current_dir(&directory).status().unwrap().success());
    std::fs::read(directory.path().join("model.so")).unwrap()
});

/// Writes `fmi2.fmu` or `fmi3.fmu`, with more `attributes` in `<CoSimulation>` and more `elements`.
fn write_fmu(rig: &Rig, version: u8, attributes: &str, elements: &str) {
    let mut variables = String::new();
    for (reference, (name, causality)) in REAL_VARIABLES.iter().enumerate() {
        let common = format!("name='{name}' valueReference='{reference}' causality='{causality}'");
        variables += &match version {
            2 => format!("<ScalarVariable {common}><Real start='0'/></ScalarVariable>"),
            _ => format!("<Float64 {common} start='0'/>"),
        };
    }
    for kind in ["Int64", "UInt64", "Boolean"].iter().filter(|_| version == 3) {
        for causality in ["input", "output"] {
            variables += &format!(
                "<{kind} name='{kind}_{causality}' valueReference='99' causality='{causality}' start='0'/>"
            );
        }
    }
    let description = format!(
        "<fmiModelDescription fmiVersion='{version}.0' guid='model' instantiationToken='model'>\
         <CoSimulation modelIdentifier='model' canSerializeFMUstate='true' {attributes}/>{elements}\
         <ModelVariables>{variables}</ModelVariables></fmiModelDescription>"
    );
    let platform =
        if version == 2 { "linux64".into() } else { format!("{}-linux", std::env::consts::ARCH) };
    let file = std::fs::File::create(rig.path(&format!("fmi{version}.fmu"))).unwrap();
    let mut archive = zip::ZipWriter::new(file);
    let library_name = format!("binaries/{platform}/model.so");
    for (name, content) in
        [("modelDescription.xml", description.as_bytes()), (&library_name, &LIBRARY)]
    {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap();
}

/// A rig on `nodes.xml` with both FMUs. `rest` goes on in `[clock]`.
fn create_rig(rest: &str) -> Rig {
    let head = "[federation]\nname = 'test'\nfom = 'nodes.xml'\n[clock]\nrealtime = 'off'\n";
    let rig = Rig::with_file(&format!("{head}{rest}"));
    rig.write("nodes.xml", include_str!("nodes.xml"));
    [2, 3].into_iter().for_each(|version| write_fmu(&rig, version, "", ""));
    rig
}

/// An unpaced rig with a step of 100 ms, and the federate `probe` for [`run_probe`].
fn create_probed_rig(tables: &str) -> Rig {
    create_rig(&format!("step = '100ms'\nscale = 'max'\n{}{tables}", by_hand("probe", "")))
}

/// An `[[fmu]]` whose real outputs are the attributes of the `Node` with its name.
fn format_fmu(name: &str, version: u8, keys: &str) -> String {
    format!(
        "\n[[fmu]]\nname = '{name}'\nfile = 'fmi{version}.fmu'\n{keys}\n\
         outputs.y = 'Node/{name}/Y'\noutputs.integral = 'Node/{name}/Integral'\n\
         outputs.initial_u = 'Node/{name}/InitialU'\noutputs.model_time = 'Node/{name}/Time'\n"
    )
}

/// Runs the frames of `probe`, and returns for each the samples of the `read` signals. It sends
/// `get_output(n)` as `Node/probe/Y` for frame `n`.
fn run_probe(
    rig: &Rig,
    read: &[&str],
    get_output: impl Fn(u64) -> Output,
) -> Vec<Vec<Option<Sample>>> {
    let mut federate = rig.join("probe");
    let parse = |name: &&str| format!("Node/{name}").parse::<Signal>().unwrap();
    let (read, written) =
        (Vec::from_iter(read.iter().map(parse)), [Writer::new(parse(&"probe/Y"))]);
    let mut signals = Signals::new(federate.object_model(), &read, &written).unwrap();
    signals.declare(&mut federate).unwrap();
    let (mut frames, mut rows) = (FrameLoop::new(&mut federate).unwrap(), Vec::new());
    while let Some(frame) = frames
        .next(&mut federate, |services, callback| signals.observe(services, &callback))
        .unwrap()
    {
        rows.push(Vec::from_iter((0..read.len()).map(|index| signals.sample(index))));
        let output = get_output(frame.number + 1);
        signals.send_outputs(&mut federate, |_| output, &[], Some(frame.next_time)).unwrap();
    }
    rows
}

/// The value of `key` in each line that a model with `trace` has printed.
fn parse_trace(run: &Running, key: &str) -> Vec<f64> {
    let (stderr, prefix) = (run.stderr(), format!("{key}="));
    let lines = stderr.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let fields = lines.filter(|line| line.contains("trace:")).flat_map(str::split_whitespace);
    fields
        .filter_map(|field| field.strip_prefix(&prefix))
        .map(|text| text.parse().unwrap())
        .collect()
}
