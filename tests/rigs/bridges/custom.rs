//! A bridge with a driver of the user's own. Its program is this test binary.

use super::device::{COMMAND, LIVE, Process, SAFE, rig};
use crate::harness::eventually;
use nix::sys::signal::Signal;
use pacer_hil_bridges::driver::{Driver, Open, Sink};
use pacer_hil_bridges::{Bridge, Nanos};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::BorrowedFd;

/// Appends each frame to a file.
struct Log(File);

impl Driver for Log {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn receive(&mut self, _: Nanos, _: &mut dyn Sink) -> io::Result<()> {
        Ok(())
    }

    fn send(&mut self, _: u32, frame: &[u8]) -> io::Result<bool> {
        self.0.write_all(frame).map(|()| true)
    }
}

struct Opener;

impl Open for Opener {
    fn open(&mut self, _: &Bridge) -> io::Result<Box<dyn Driver>> {
        Ok(Box::new(Log(File::options().create(true).append(true).open("frames")?)))
    }
}

#[test]
fn a_custom_drivers_program_is_run_again_for_the_safe_values_that_the_run_began_with() {
    if std::env::var_os("PACER_FEDERATE").is_some() {
        return pacer_hil_bridges::serve(Opener).unwrap();
    }
    let (program, test) = (std::env::current_exe().unwrap(), "a_custom_drivers_program");
    let tables = format!(
        "[[bridge]]\nname = 'own'\nkind = 'custom'\ncommand = [{program:?}, '{test}']\n\
         timeout = '2s'\noutput = [{{ {} }}]",
        COMMAND.replace("Command", "Target").replace("max = 1", "min = -0.25, max = 1")
    );
    let rig = rig("", &tables);
    let run = rig.start(&["--arm"]);
    let process = Process::of(&rig, "own");
    super::device::ctl(&rig, &["force", "Servo/left/Target", "1"]).exits(0);
    let has = |value: f32| {
        std::fs::read(rig.path("frames")).is_ok_and(|frames| frames.ends_with(&value.to_le_bytes()))
    };
    eventually("it is live", || has(LIVE));
    let text = std::fs::read_to_string(rig.path("rig.toml")).unwrap();
    rig.write("rig.toml", &text.replace("safe = -0.25", "safe = 0.75"));
    process.signal(Signal::SIGKILL);
    run.finish().exits(1).says("own is lost");
    assert!(has(SAFE));
}
