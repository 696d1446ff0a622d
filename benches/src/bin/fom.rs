//! Generated code against `memcpy`, and loading against `xmllint`.
//!
//! `fom encoding ROUNDS` and `fom loading ROUNDS RPR_FOM` print JSON.

use anyhow::{Result, bail, ensure};
use pacer_fom::{ObjectModel, typed::Encoding};
use pacer_fom_generated::rover::State;
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::histogram::Distribution;
use serde_json::{Value, json};
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        // Loading is timed in a new process, as xmllint is and as a federate does it.
        ["--load", file] => drop(black_box(ObjectModel::read(&[file])?)),
        ["encoding", rounds] => println!("{}", encoding(rounds.parse()?)?),
        ["loading", rounds, rpr] => println!("{}", loading(rounds.parse()?, rpr.as_ref())?),
        _ => bail!("usage: fom encoding ROUNDS, or fom loading ROUNDS RPR_FOM"),
    }
    Ok(())
}

/// Runs all in turn, and returns their median nanoseconds.
fn medians<const N: usize>(
    rounds: u32,
    mut runs: [&mut dyn FnMut() -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Distribution::default());
    for _ in 0..rounds {
        for (run, times) in runs.iter_mut().zip(&mut times) {
            let start = now_ns();
            run()?;
            times.record(now_ns() - start);
        }
    }
    Ok(times.map(|times| times.percentile(50.0) as f64))
}

fn encoding(rounds: u32) -> Result<Value> {
    const RECORDS: usize = 100_000;
    let state = State { position: [1.0, 2.0, 3.0], heading: 0.5, ..State::default() };
    let (mut encoded, mut ours, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    State::encode(&state, &mut encoded)?;
    let mut encode = || {
        for _ in 0..RECORDS {
            ours.clear();
            State::encode(black_box(&state), black_box(&mut ours))?;
        }
        Ok(())
    };
    let mut copy = || {
        for _ in 0..RECORDS {
            theirs.clear();
            black_box(&mut theirs).extend_from_slice(black_box(&encoded[..]));
        }
        Ok(())
    };
    let [encode, copy] = medians(rounds, [&mut encode, &mut copy])?.map(|ns| ns / RECORDS as f64);
    Ok(json!({ "encode_ns": encode, "copy_ns": copy }))
}

fn loading(rounds: u32, rpr: &Path) -> Result<Value> {
    let large = tempfile::NamedTempFile::new()?;
    std::fs::write(&large, tenfold(&std::fs::read_to_string(rpr)?))?;
    let attributes = |file: &Path| ObjectModel::read(&[file]).map(|it| it.counts().attributes);
    ensure!(attributes(large.path())? == 10 * attributes(rpr)?, "the copies have merged");
    let run = |program: &Path, flag: &str, file: &Path| {
        ensure!(Command::new(program).arg(flag).arg(file).status()?.success(), "{flag} has failed");
        Ok(())
    };
    let this = std::env::current_exe()?;
    let [load, xmllint, tenfold] = medians(
        rounds,
        [
            &mut || run(&this, "--load", rpr),
            &mut || run("xmllint".as_ref(), "--noout", rpr),
            &mut || run(&this, "--load", large.path()),
        ],
    )?;
    Ok(json!({ "load_ns": load, "xmllint_ns": xmllint, "tenfold_ns": tenfold }))
}

/// The tables ten times over, each time with other names for all that is not the standard's.
fn tenfold(fom: &str) -> String {
    let (start, end) = (fom.find("<objects").unwrap(), fom.rfind("</objectModel").unwrap());
    let mut large = fom[..start].to_string();
    for copy in 0..10 {
        for piece in fom[start..end].split_inclusive('<') {
            let (tag, text) = piece.split_once('>').unwrap_or_default();
            let names = ["name", "dataType", "representation", "enumerator"]
                .contains(&tag.split(' ').next().unwrap());
            if names
                && text.starts_with(char::is_alphanumeric)
                && !text.starts_with("HLA")
                && text != "NA<"
            {
                large += &format!("{tag}>C{copy}{text}");
            } else {
                large += piece;
            }
        }
    }
    large + &fom[end..]
}
