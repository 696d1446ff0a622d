//! Whole rigs on a virtual clock, with random faults and commands.
//!
//! The device cycles, the control blocks and their replication, the output controller and the
//! failsafe's cycle are the real ones. The devices, the frames and the processes are modelled.
//! `$PACER_SAFETY_SEEDS` sets the number of rigs.

mod oracle;
mod process;
mod rig;

use crate::time::MILLISECOND;
use crate::{Mapping, Nanos, RigSnapshot};
use fastrand::Rng;
use rig::{Action, ModelState, SimulatedRig};

#[global_allocator]
static ALLOCATOR: assert_no_alloc::AllocDisabler = assert_no_alloc::AllocDisabler;

const TICK: Nanos = MILLISECOND;
const STEP: Nanos = 5 * MILLISECOND;
/// The rate of each bridge's ramped output, in units per second.
const RAMP: f64 = 2000.0;
/// What outputs are forced to. The model sends values from 50 to 100, and the safe value is 0.
const FORCED_VALUE: f64 = 7.0;

/// Two to four bridges. Each output message has an output with no ramp, one with a ramp and a held one.
fn generate_mapping(random: &mut Rng) -> Mapping {
    let bridge_count = random.usize(2..=4);
    let has_inputs = Vec::from_iter((0..bridge_count).map(|_| random.u8(..4) > 0));
    let mut text = String::from("[clock]\nstep = '5ms'\n");
    for index in 0..bridge_count {
        let timeout_ms = 4 * random.u32(5..20);
        text += &format!(
            "[[bridge]]\nname = 'b{index}'\nkind = 'custom'\ntimeout = '{timeout_ms}ms'\n"
        );
        if has_inputs[index] {
            let interlock = if random.u8(..3) == 0 { ", interlock = 1" } else { "" };
            text += &format!("optional = {}\n", random.u8(..4) == 0);
            text += &format!(
                "input = [{{ signal = 'S/b{index}/In', at = 0, type = 'u8'{interlock} }}]\n"
            );
        }
        if index == 0 || !has_inputs[index] || random.bool() {
            text += &format!(
                "on_freeze = '{}'\nrearm = '{}'\noutput = [
                    {{ signal = 'S/b{index}/Direct', at = 0, type = 'f64', safe = 0 }},
                    {{ signal = 'S/b{index}/Ramped', at = 8, type = 'f64', min = 0, max = 100, safe = 0, ramp = {RAMP} }},
                    {{ signal = 'S/b{index}/Held', at = 16, type = 'f64', safe = 'hold', initial = -1 }},
                ]\n",
                if random.bool() { "safe" } else { "hold" },
                if random.u8(..5) == 0 { "auto" } else { "manual" },
            );
            if random.u8(..3) == 0 {
                let sources =
                    (0..bridge_count).filter(|source| has_inputs[*source] && random.bool());
                text += &format!(
                    "depends_on = {:?}\n",
                    Vec::from_iter(sources.map(|source| format!("b{source}")))
                );
            }
        }
    }
    RigSnapshot { text: text.into(), ..RigSnapshot::default() }.compile().unwrap()
}

fn generate_action(random: &mut Rng, bridge_count: usize) -> Action {
    let bridge = random.usize(..bridge_count);
    let host = random.usize(..2);
    let duration = TICK * if random.bool() { random.u64(1..20) } else { random.u64(20..150) };
    match random.u8(..25) {
        0..8 => Action::Arm { host, timeout: TICK * random.u64(3..150) },
        8 => Action::Disarm { host },
        9 => Action::Silence { bridge, duration },
        10 => Action::OpenGate { bridge, duration },
        11 => Action::Unplug { bridge, duration },
        12 => Action::StopProcess { bridge, duration },
        13 => Action::KillProcess { bridge, duration },
        14 | 15 => Action::BlockManager { duration },
        16 | 17 => Action::Freeze { duration },
        18 => Action::StopTimeMaster { duration },
        19 | 20 => {
            let states = [ModelState::Mute, ModelState::SendsNan, ModelState::Dead];
            Action::FailModel { state: states[random.usize(..3)], duration }
        }
        21 | 22 => Action::ForceOutput { bridge, timeout: TICK * random.u64(3..150) },
        23 => Action::OpenGateForOneFrame { bridge },
        _ => Action::WithholdInput { bridge, duration },
    }
}

#[test]
fn no_output_is_live_without_an_arm_newer_than_its_last_fault() {
    let seed_count =
        std::env::var("PACER_SAFETY_SEEDS").map_or(150, |count| count.parse().unwrap());
    let (mut live_tick_count, mut reaction_count) = (0, 0);
    for seed in 0..seed_count {
        let mut random = Rng::with_seed(seed);
        let mapping = generate_mapping(&mut random);
        let mut rig = SimulatedRig::new(&mapping, seed, &mut random);
        for _ in 0..60 {
            rig.apply_action(generate_action(&mut random, mapping.bridges.len()));
            rig.run_for(
                TICK * if random.u8(..3) == 0 { random.u64(..4) } else { random.u64(..100) },
            );
        }
        rig.run_for(400 * TICK);
        rig.assert_healthy_rig_stays_live();
        live_tick_count += rig.oracle.live_tick_count;
        reaction_count += rig.oracle.reaction_count;
    }
    // Otherwise the rigs would pass by never going live.
    assert!(live_tick_count > 500 * seed_count, "{live_tick_count} live ticks");
    assert!(reaction_count > 4 * seed_count, "{reaction_count} faults of live outputs");
}
