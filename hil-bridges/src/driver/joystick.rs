//! Joysticks, pedals and game pads through evdev, presented as a frame of little-endian `f64`.

use super::{Driver, Sink, context};
use crate::{Nanos, os};
use evdev::raw_stream::{self, RawDevice};
use evdev::{AbsoluteAxisCode, KeyCode};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

/// `BTN_JOYSTICK` to the last of `BTN_GAMEPAD`, which tell a joystick from a touch pad.
const JOYSTICK_BUTTONS: std::ops::Range<u16> = 0x120..0x140;

/// One control of a joystick.
#[derive(Clone, Copy, Debug)]
pub enum Stick {
    /// Reads from -1 to 1.
    Axis {
        /// Which axis.
        code: AbsoluteAxisCode,
        /// The share of the travel on each side of the centre that reads as 0.
        dead_zone: f64,
        /// The raw values at one end, the centre and the other end, if not the device's own.
        calibration: Option<[i32; 3]>,
    },
    /// Reads 1 while it is pressed.
    Button(KeyCode),
}

impl Stick {
    fn is_on(self, device: &RawDevice) -> bool {
        match self {
            Self::Axis { code, .. } => {
                device.supported_absolute_axes().is_some_and(|all| all.contains(code))
            }
            Self::Button(code) => device.supported_keys().is_some_and(|all| all.contains(code)),
        }
    }
}

fn deflection(raw: f64, [low, centre, high]: [f64; 3], dead_zone: f64) -> f64 {
    let travel = if raw < centre { centre - low } else { high - centre };
    let share = if travel > 0.0 { (raw - centre) / travel } else { 0.0 };
    ((share.abs() - dead_zone) / (1.0 - dead_zone)).clamp(0.0, 1.0).copysign(share)
}

pub struct Joystick {
    device: RawDevice,
    controls: Vec<Stick>,
    frame: Vec<u8>,
    step: Nanos,
    due: Nanos,
}

impl Joystick {
    pub fn open(path: Option<&Path>, controls: &[Stick], step: Nanos) -> io::Result<Self> {
        let device = match path {
            Some(path) => {
                RawDevice::open(path).map_err(context(format!("cannot open {path:?}")))?
            }
            None => Self::find(controls)?,
        };
        if let Some(missing) = controls.iter().find(|control| !control.is_on(&device)) {
            let control = match missing {
                Stick::Axis { code, .. } => format!("{code:?}"),
                Stick::Button(code) => format!("{code:?}"),
            };
            return Err(io::Error::other(format!(
                "{:?} has no {control}",
                device.name().unwrap_or_default()
            )));
        }
        os::set_nonblocking(&device)?;
        Ok(Self {
            device,
            controls: controls.to_vec(),
            frame: vec![0; 8 * controls.len()],
            step,
            due: 0,
        })
    }

    fn find(controls: &[Stick]) -> io::Result<RawDevice> {
        let fits = |device: &RawDevice| {
            JOYSTICK_BUTTONS.into_iter().any(|code| Stick::Button(KeyCode(code)).is_on(device))
                && controls.iter().all(|control| control.is_on(device))
        };
        let mut found: Vec<_> =
            raw_stream::enumerate().filter(|(_, device)| fits(device)).collect();
        if found.len() > 1 {
            let paths: Vec<_> = found.iter().map(|(path, _)| path).collect();
            return Err(io::Error::other(format!(
                "set `device` to one of the joysticks {paths:?}"
            )));
        }
        let none = "no joystick with these controls can be read in /dev/input";
        Ok(found.pop().ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, none))?.1)
    }
}

impl Driver for Joystick {
    fn source(&self) -> Option<BorrowedFd<'_>> {
        Some(self.device.as_fd())
    }

    /// A joystick at rest sends nothing, so it is asked for its state each step.
    fn deadline(&self) -> Nanos {
        self.due
    }

    fn receive(&mut self, now: Nanos, sink: &mut dyn Sink) -> io::Result<()> {
        // Events only wake us. The state is read whole, so that none lost in a flood matters.
        os::unless_busy(self.device.fetch_events().map(Iterator::count))?;
        let (axes, buttons) = (self.device.get_abs_state()?, self.device.get_key_state()?);
        for (control, column) in self.controls.iter().zip(self.frame.as_chunks_mut().0) {
            *column = f64::to_le_bytes(match *control {
                Stick::Button(code) => buttons.contains(code).into(),
                Stick::Axis { code, dead_zone, calibration } => {
                    let axis = axes[usize::from(code.0)];
                    let (low, high) = (f64::from(axis.minimum), f64::from(axis.maximum));
                    let own = [low, low.midpoint(high), high];
                    deflection(
                        axis.value.into(),
                        calibration.map_or(own, |raw| raw.map(f64::from)),
                        dead_zone,
                    )
                }
            });
        }
        sink.frame(0, &self.frame);
        self.due = now + self.step;
        Ok(())
    }

    fn send(&mut self, _: u32, _: &[u8]) -> io::Result<bool> {
        Err(io::Error::other("a joystick has no outputs"))
    }
}

#[cfg(test)]
mod tests {
    use super::deflection;

    #[test]
    fn an_axis_is_centred_by_its_calibration_and_smooth_past_its_dead_zone() {
        let at = |raw| deflection(raw, [100.0, 500.0, 1300.0], 0.5);
        assert_eq!([0.0, 100.0, 200.0, 300.0, 500.0].map(at), [-1.0, -1.0, -0.5, 0.0, 0.0]);
        assert_eq!([900.0, 1100.0, 1300.0, 2000.0].map(at), [0.0, 0.5, 1.0, 1.0]);
    }
}
