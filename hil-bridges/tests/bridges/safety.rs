use crate::support::{MS, unopened};
use pacer_hil_bridges::Nanos;
use pacer_hil_bridges::safety::{Arming, Command, Demand, Fault, Health, START_UP, Safety};

/// One output with limits of 100, a step of 5 ms and a timeout of 50 ms, on a virtual clock.
struct Rig {
    safety: Safety,
    now: Nanos,
    demand: Demand,
    frame: Nanos,
    device: Health,
}

impl Rig {
    fn new(bridge_keys: &str, keys: &str) -> Self {
        let output =
            format!("{{ signal = 'S/a/X', at = 0, type = 'f32', min = -100, max = 100, {keys} }}");
        let safety = Safety::new(&unopened(&format!(
            "timeout = '50ms'\n{bridge_keys}\noutput = [{output}]"
        )));
        Self { safety, now: 1000 * MS, demand: Demand::default(), frame: 0, device: Health::Good }
    }

    fn live(bridge_keys: &str) -> Self {
        let mut rig = Self::new(bridge_keys, "safe = -1");
        rig.order(Command::Arm);
        assert_eq!(rig.step(Some(7.0)), 7.0);
        rig
    }

    fn order(&mut self, command: Command) {
        self.safety.command(command, self.now);
    }

    /// A step in which the federation ends no frame.
    fn idle(&mut self) -> f64 {
        self.now += 5 * MS;
        self.safety.update(self.now, &[self.demand], self.frame, self.device);
        self.safety.values()[0].to_f64()
    }

    fn step(&mut self, value: Option<f64>) -> f64 {
        self.frame = self.now + 5 * MS;
        self.demand =
            value.map_or(self.demand, |value| Demand { value: value.into(), at: self.frame });
        self.idle()
    }

    fn steps<const N: usize>(&mut self, value: Option<f64>) -> [f64; N] {
        std::array::from_fn(|_| self.step(value))
    }

    #[track_caller]
    fn stays_tripped(&mut self, fault: Fault) {
        self.device = Health::Good;
        assert_eq!(self.steps(Some(7.0)), [-1.0; 20]);
        assert_eq!(self.safety.arming(), Arming::Tripped(fault));
        self.order(Command::Arm);
        assert_eq!(self.step(Some(7.0)), 7.0);
    }
}

#[test]
fn outputs_are_safe_until_armed_and_given_a_fresh_value() {
    let mut rig = Rig::new("", "safe = -1");
    assert_eq!(rig.step(Some(7.0)), -1.0);
    rig.steps::<10>(None);
    rig.order(Command::Arm);
    assert_eq!(rig.steps(None), [-1.0; 30]);
    assert_eq!([7.0, 1e9, -1e300].map(|value| rig.step(Some(value))), [7.0, 100.0, -100.0]);
    rig.order(Command::Disarm);
    assert_eq!(rig.step(Some(7.0)), -1.0);
}

#[test]
fn a_stale_source_disarms_at_its_timeout() {
    let mut rig = Rig::live("");
    assert_eq!(rig.safety.deadline(), rig.now + 50 * MS);
    assert_eq!(rig.steps(None), [7.0; 9]);
    assert_eq!(rig.step(None), -1.0);
    rig.stays_tripped(Fault::StaleSource(0));
}

#[test]
fn a_hung_frame_disarms_at_the_timeout() {
    let mut rig = Rig::live("");
    assert_eq!([(); 9].map(|()| rig.idle()), [7.0; 9]);
    assert_eq!(rig.idle(), -1.0);
    rig.stays_tripped(Fault::Stalled);
}

#[test]
fn a_process_that_was_stopped_wakes_disarmed() {
    let mut rig = Rig::live("");
    rig.now += 1000 * MS;
    rig.stays_tripped(Fault::Stalled);
}

#[test]
fn a_nan_or_an_infinity_disarms() {
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut rig = Rig::live("");
        assert_eq!(rig.step(Some(value)), -1.0);
        rig.stays_tripped(Fault::NotANumber(0));
    }
}

#[test]
fn arming_fails_while_the_device_has_a_fault() {
    for fault in [Fault::LinkDown, Fault::Interlock(0), Fault::SilentDevice(0)] {
        let mut rig = Rig::live("");
        rig.device = Health::Failed(fault);
        assert_eq!(rig.step(Some(7.0)), -1.0);
        rig.order(Command::Arm);
        assert_eq!(rig.step(Some(7.0)), -1.0);
        rig.stays_tripped(fault);
    }
}

#[test]
fn a_fault_of_the_federation_disarms_however_short() {
    let mut rig = Rig::live("");
    rig.order(Command::Inhibit(Some(Fault::ScaledClock)));
    rig.order(Command::Inhibit(None));
    rig.stays_tripped(Fault::ScaledClock);
}

#[test]
fn a_required_input_has_only_the_start_up_time_to_be_heard() {
    let mut rig = Rig::new("", "safe = -1");
    rig.device = Health::Unheard(Fault::SilentDevice(0), START_UP);
    rig.order(Command::Arm);
    assert_eq!((rig.steps(Some(7.0)), rig.safety.arming()), ([-1.0; 100], Arming::Armed));
    rig.now += START_UP;
    rig.step(Some(7.0));
    rig.stays_tripped(Fault::SilentDevice(0));
}

#[test]
fn auto_rearm_follows_a_fault_but_not_the_operator() {
    let mut rig = Rig::live("rearm = 'auto'");
    rig.steps::<30>(None);
    assert_eq!(rig.safety.arming(), Arming::Tripped(Fault::StaleSource(0)));
    assert_eq!(rig.step(Some(8.0)), 8.0);
    rig.order(Command::Disarm);
    assert_eq!(rig.steps(Some(8.0)), [-1.0; 20]);
}

#[test]
fn a_freeze_is_safe_and_resumes_only_with_a_new_value() {
    let mut rig = Rig::live("");
    rig.order(Command::Freeze);
    assert_eq!([(); 100].map(|()| rig.idle()), [-1.0; 100]);
    rig.order(Command::Resume);
    assert_eq!([rig.step(None), rig.step(Some(8.0))], [-1.0, 8.0]);
}

#[test]
fn a_source_that_died_in_a_freeze_disarms_after_it() {
    let mut rig = Rig::live("");
    rig.order(Command::Freeze);
    rig.steps::<100>(None);
    rig.order(Command::Resume);
    rig.steps::<10>(None);
    rig.stays_tripped(Fault::StaleSource(0));
}

#[test]
fn a_freeze_holds_only_while_it_is_confirmed() {
    let mut rig = Rig::live("on_freeze = 'hold'");
    for _ in 0..100 {
        rig.order(Command::Freeze);
        assert_eq!(rig.idle(), 7.0);
    }
    rig.order(Command::Resume);
    assert_eq!([rig.step(None), rig.step(Some(8.0))], [7.0, 8.0]);
    rig.order(Command::Freeze);
    assert_eq!([(); 10].map(|()| rig.idle())[8..], [8.0, -1.0]);
}

#[test]
fn without_max_rate_a_ramp_limits_only_the_way_out_of_and_into_the_safe_value() {
    let mut rig = Rig::new("", "safe = 0, ramp = 400, max_rate = 'none'");
    rig.step(None);
    rig.order(Command::Arm);
    assert_eq!(rig.steps(Some(5.0)), [2.0, 4.0, 5.0]);
    assert_eq!(rig.step(Some(-7.0)), -7.0);
    rig.order(Command::Disarm);
    assert_eq!((rig.step(None), rig.safety.deadline()), (-5.0, rig.now + 5 * MS));
    rig.now += 30 * MS;
    assert_eq!(rig.steps(None), [-1.0, 0.0]);
}

#[test]
fn a_ramp_is_not_resumed_on_a_device_that_was_unplugged() {
    let mut rig = Rig::new("", "safe = 0, ramp = 400");
    rig.order(Command::Arm);
    assert_eq!(rig.steps::<60>(Some(100.0))[59], 100.0);
    rig.device = Health::Failed(Fault::LinkDown);
    assert_eq!(rig.step(Some(100.0)), 0.0);
}

#[test]
fn a_held_output_has_nothing_to_send_and_then_keeps_its_last_value() {
    let mut rig = Rig::new("", "safe = 'hold'");
    assert!(rig.step(Some(3.0)).is_nan());
    rig.order(Command::Arm);
    assert_eq!([3.0, f64::NAN, 9.0].map(|value| rig.step(Some(value))), [3.0; 3]);
}

#[test]
fn a_display_needs_no_arming_and_holds() {
    let mut rig = Rig::new("display = true", "scale = 1");
    assert_eq!([3.0, f64::NAN].map(|value| rig.step(Some(value))), [3.0; 2]);
    assert_eq!(rig.steps(None), [3.0; 50]);
}

#[test]
fn sleeping_through_a_safe_freeze_is_no_stall() {
    let mut rig = Rig::live("");
    rig.order(Command::Freeze);
    rig.idle();
    rig.now += 1000 * MS;
    rig.order(Command::Resume);
    assert_eq!(rig.step(Some(8.0)), 8.0);
}

#[test]
fn a_freeze_that_began_while_the_process_was_stopped_does_not_hide_the_stall() {
    let mut rig = Rig::live("");
    rig.now += 1000 * MS;
    rig.order(Command::Freeze);
    rig.idle();
    rig.order(Command::Resume);
    rig.stays_tripped(Fault::Stalled);
}

#[test]
fn a_process_that_was_stopped_goes_on_from_what_was_sent_for_it() {
    for (keys, expected) in [("safe = 0, ramp = 400", [1.0, 0.0, 0.0]), ("safe = 'hold'", [3.0; 3])]
    {
        let mut rig = Rig::new("", keys);
        rig.order(Command::Arm);
        assert_eq!(rig.steps::<60>(Some(50.0))[59], 50.0);
        rig.now += 1000 * MS;
        rig.safety.resume_from([3.0.into()], rig.now);
        assert_eq!(rig.steps(Some(50.0)), expected, "{keys}");
    }
}

#[test]
fn max_rate_defaults_to_the_ramp_and_passes_slower_changes_as_they_are() {
    let mut rig = Rig::new("", "safe = 0, ramp = 400");
    rig.order(Command::Arm);
    assert_eq!(rig.steps::<5>(Some(5.0))[4], 5.0);
    assert_eq!(rig.steps(Some(0.5)), [3.0, 1.0, 0.5]);
    // An update just before the frame, as when an input arrives, takes nothing from its allowance.
    rig.safety.update(rig.now + 4 * MS, &[rig.demand], rig.frame, rig.device);
    assert_eq!((rig.step(Some(2.5)), rig.safety.summary().is_rate_limited), (2.5, false));
    assert_eq!((rig.step(Some(50.0)), rig.safety.summary().is_rate_limited), (4.5, true));
}

#[test]
fn max_rate_alone_does_not_delay_the_safe_value() {
    let mut rig = Rig::new("", "safe = 0, max_rate = 400");
    rig.step(None);
    rig.order(Command::Arm);
    assert_eq!(rig.steps(Some(5.0)), [2.0, 4.0, 5.0]);
    rig.order(Command::Disarm);
    assert_eq!(rig.step(Some(5.0)), 0.0);
}

#[test]
fn an_arm_moves_nothing_until_it_is_committed_and_must_be_newer_than_the_last_fault() {
    let mut rig = Rig::new("", "safe = -1");
    let issued_at = rig.now;
    rig.order(Command::Prepare { issued_at });
    assert_eq!(rig.steps(Some(7.0)), [-1.0; 3]);
    rig.order(Command::Commit);
    assert_eq!(rig.step(Some(7.0)), 7.0);
    rig.order(Command::Trip(Fault::LinkDown));
    rig.order(Command::Prepare { issued_at });
    assert_eq!(
        (rig.step(Some(7.0)), rig.safety.arming()),
        (-1.0, Arming::Refused(Fault::LinkDown))
    );
    assert_eq!(rig.safety.trip_count(), 1);
}

#[test]
fn a_value_that_its_source_marks_as_stale_disarms_at_once() {
    let mut rig = Rig::live("");
    rig.demand = Demand::default();
    assert_eq!(rig.step(None), -1.0);
    rig.stays_tripped(Fault::StaleSource(0));
}

#[test]
fn a_fault_ends_a_hold_even_with_auto_rearm() {
    let mut rig = Rig::live("on_freeze = 'hold'\nrearm = 'auto'");
    rig.order(Command::Freeze);
    rig.order(Command::Trip(Fault::LostSource(0)));
    assert_eq!([rig.idle(), rig.idle()], [-1.0; 2]);
}
