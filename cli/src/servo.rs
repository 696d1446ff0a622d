//! `pacer servo`: the controller and the simulated device of `configs/servo.toml`.

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use pacer_rt_clock::clock::{now_ns, sleep_until};
use pacer_rti::signals::{Signals, Update, Writer};
use pacer_rti::{Federate, FrameLoop, Phase};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A frame is these, a 16-bit number of ten-thousandths, and a CRC-32 of all that.
const SYNC: [u8; 2] = [0xAA, 0x55];
const FRAME: usize = 8;
const UNIT: f64 = 1e-4;
const STEP_NS: u64 = 1_000_000;
/// The device lets go when it has had no command for this long.
const WATCHDOG_NS: u64 = 100_000_000;

#[derive(clap::Subcommand)]
pub enum Part {
    /// Make the servo follow a sine.
    Controller,
    /// Be a servo on a pseudo-terminal, which `link` then leads to.
    Device { link: PathBuf },
}

pub fn run(part: &Part) -> Result<()> {
    match part {
        Part::Controller => control(),
        Part::Device { link } => {
            let pair = nix::pty::openpty(None, None)?;
            let mut modes = tcgetattr(&pair.slave)?;
            cfmakeraw(&mut modes);
            tcsetattr(&pair.slave, SetArg::TCSANOW, &modes)?;
            fcntl(&pair.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
            // A link that outlives this process then leads nowhere, and not to somebody's terminal.
            let own = format!("/proc/{}/fd/{}", std::process::id(), pair.slave.as_raw_fd());
            replace_link(Path::new(&own), link).with_context(|| format!("cannot make {link:?}"))?;
            let simulated = simulate(pair.master.into());
            std::fs::remove_file(link).map_err(Into::into).and(simulated)
        }
    }
}

fn replace_link(target: &Path, link: &Path) -> Result<()> {
    if let Ok(found) = link.symlink_metadata() {
        ensure!(found.is_symlink(), "a file has that name");
        std::fs::remove_file(link)?;
    }
    Ok(std::os::unix::fs::symlink(target, link)?)
}

fn control() -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let signal = |name| format!("Servo/left/{name}").parse().expect("the names are signals");
    let written = ["Command", "Target"].map(|name| Writer::new(signal(name)));
    let mut signals = Signals::new(federate.object_model(), &[signal("Angle")], &written)?;
    signals.declare(&mut federate)?;
    let (mut frames, mut squares, mut count) = (FrameLoop::new(&mut federate)?, 0.0, 0.0);
    // The sums are statistics of the whole run, and no command depends on them.
    frames.declare_stateless();
    while let Some(frame) = frames.next(&mut federate, |rti, it| signals.observe(rti, &it))? {
        let target = 0.5 * (std::f64::consts::PI * frame.elapsed_s).sin();
        // Without a new angle there is no command, so the bridge notices a silent device twice over.
        let is_fresh =
            signals.take_updates().any(|(_, update)| matches!(update, Update::Sample(_)));
        let error = signals.get(0).filter(|_| is_fresh).map(|angle| target - angle);
        let values = [error.map(|error| 8.0 * error), Some(target)];
        signals.send(&mut federate, |index| values[index], &[], Some(frame.next_time))?;
        (squares, count) = error.map_or((squares, count), |it| (squares + it * it, count + 1.0));
    }
    if count > 0.0 {
        eprintln!(
            "controller: the servo was {:.3} rad off its target, RMS",
            f64::sqrt(squares / count)
        );
    }
    Ok(())
}

fn frame(value: f64) -> [u8; FRAME] {
    let [low, high] = ((value / UNIT).round() as i16).to_le_bytes();
    let head = [SYNC[0], SYNC[1], low, high];
    let frame = [head, crc32fast::hash(&head).to_le_bytes()];
    frame.as_flattened().try_into().expect("two halves make a frame")
}

/// A motor with a time constant of 10 ms, which turns at 10 rad/s at full drive.
fn simulate(mut line: File) -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let (mut angle, mut speed, mut command, mut commanded_at) = (0.0, 0.0, 0.0, 0);
    let (mut window, mut due) = ([0; FRAME], now_ns());
    // It serves until the bridge has sent its last frames and left.
    let is_alone = |it: &Federate| it.members().filter(|it| !it.role.is_bystander()).count() < 2;
    let mut ends_at = u64::MAX;
    while due < ends_at {
        let mut bytes = [0; 1024];
        let count = line.read(&mut bytes).unwrap_or(0);
        for &byte in &bytes[..count] {
            window.rotate_left(1);
            window[FRAME - 1] = byte;
            let value = f64::from(i16::from_le_bytes([window[2], window[3]])) * UNIT;
            if window == frame(value) {
                (command, commanded_at) = (value, due);
            }
        }
        let (drive, seconds) = (if due > commanded_at + WATCHDOG_NS { 0.0 } else { command }, 1e-3);
        speed += (10.0 * drive - speed) * seconds / 0.01;
        angle += speed * seconds;
        // A real line drops what nobody reads, too.
        _ = line.write(&frame(angle));
        // Like the hardware that it simulates, it is not rewound by a restore.
        let is_over = federate.evoke_callback(Duration::ZERO, |_, _| {}).is_err()
            || federate.complete_save_or_restore().is_err()
            || federate.phase() >= Some(Phase::PostProcessing) && is_alone(&federate);
        if is_over {
            ends_at = ends_at.min(due + WATCHDOG_NS);
        }
        due = (due + STEP_NS).max(now_ns());
        sleep_until(due);
    }
    Ok(())
}
