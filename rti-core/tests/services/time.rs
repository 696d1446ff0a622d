//! Time management.

use crate::memory::{Hub, Point};
use crate::support::*;
use pacer_fom::{OrderType, ResignAction};
use pacer_rti_core::{LogicalTime, Medium, Result, Stamp, TimeType};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

type Request = fn(&mut Federate, LogicalTime) -> Result<()>;
const TAR: Request = Federate::time_advance_request;
const TARA: Request = Federate::time_advance_request_available;
const NMR: Request = Federate::next_message_request;
const NMRA: Request = Federate::next_message_request_available;
const FQR: Request = Federate::flush_queue_request;

#[test]
fn a_message_is_in_time_stamp_order_only_if_everything_says_so() {
    for (regulates, is_constrained, stamp, order, expected) in [
        (true, true, Some(5), OrderType::TimeStamp, "at 5 TSO"),
        (true, false, Some(5), OrderType::TimeStamp, "at 5 TSO-as-RO"),
        (false, true, Some(5), OrderType::TimeStamp, "at 5"),
        (false, false, Some(5), OrderType::TimeStamp, "at 5"),
        (true, true, Some(5), OrderType::Receive, "at 5"),
        (true, true, None, OrderType::TimeStamp, ""),
    ] {
        let [mut a, mut b] = declared(&integer());
        a.take_roles(regulates.then_some(1), false);
        b.take_roles(None, is_constrained);
        a.change_interaction_order_type(H.event, order).unwrap();
        let sent = a.send_interaction::<&[u8]>(H.event, [], &[], stamp.map(LogicalTime::Integer64));
        assert_eq!(sent.unwrap().is_some(), expected.contains("TSO"));
        a.time_advance_request(9).unwrap();
        b.time_advance_request(9).unwrap();
        assert_eq!(b.news(), format!("Receive Event {expected}").trim().to_owned() + "; Grant 9");
    }
}

#[test]
fn only_the_constrained_wait_and_only_for_regulators() {
    for (regulates, is_constrained) in [(true, true), (true, false), (false, true), (false, false)]
    {
        let [mut a, mut b] = join(&integer());
        a.take_roles(regulates.then_some(1), false);
        b.take_roles(None, is_constrained);
        b.time_advance_request(5).unwrap();
        assert_eq!(b.news(), if regulates && is_constrained { "" } else { "Grant 5" });
    }
}

#[test]
fn an_update_splits_by_order_and_transportation() {
    let [mut a, mut b] = timed(&integer(), 1);
    let car = a.register_object_instance(H.car).unwrap();
    a.update(car, &[H.position, H.fuel, H.gear], Some(3)).unwrap();
    a.time_advance_request(3).unwrap();
    b.time_advance_request(3).unwrap();
    assert_eq!(
        b.news(),
        "Discover 1 Car; Reflect 1 fuel at 3; Reflect 1 position at 3 TSO; Reflect 1 gear at 3 TSO; Grant 3"
    );
}

#[test]
fn receive_order_waits_for_an_advance_or_asynchronous_delivery() {
    let [mut a, mut b] = timed(&integer(), 1);
    a.note();
    a.register_object_instance(H.car).unwrap();
    assert_eq!(b.news(), "Discover 1 Car");
    b.enable_asynchronous_delivery().unwrap();
    assert_eq!(b.news(), "Receive Note");
    b.disable_asynchronous_delivery().unwrap();
    a.note();
    assert_eq!(b.news(), "");
    b.time_advance_request(5).unwrap();
    assert_eq!(b.news(), "Receive Note");
}

#[track_caller]
fn assert_floor(federate: &mut Federate, floor: i64) {
    assert_eq!([floor - 1, floor].map(|stamp| federate.event(0, stamp).is_ok()), [false, true]);
}

#[test]
fn the_lowest_stamp_follows_the_request_and_the_lookahead() {
    for (request, without_lookahead) in [(TAR, 11), (NMR, 11), (TARA, 10), (NMRA, 10), (FQR, 10)] {
        for (lookahead, floor) in [(3, 13), (0, without_lookahead)] {
            let [mut a] = timed(&integer(), lookahead);
            assert_floor(&mut a, lookahead);
            request(&mut a, 10.into()).unwrap();
            assert_floor(&mut a, floor);
            assert_eq!(a.news(), "Grant 10");
            assert_floor(&mut a, floor);
            a.time_advance_request_available(10).unwrap();
            assert_eq!(a.news(), "Grant 10");
            assert_floor(&mut a, floor);
        }
    }
}

#[test]
fn an_early_grant_lowers_the_floor_and_what_was_sent_meanwhile_can_be_retracted() {
    let [mut a, mut b] = timed(&integer(), 2);
    b.event(1, 4).unwrap();
    b.time_advance_request(20).unwrap();
    a.next_message_request(10).unwrap();
    let sent = a.event(2, 12).unwrap().unwrap();
    assert_eq!(a.news(), "Receive Event 1 at 4 TSO; Grant 4");
    assert_floor(&mut a, 6);
    a.retract(sent).unwrap();
}

#[test]
fn galt_and_lits_are_undefined_without_another_regulator() {
    let [mut a, mut b] = timed(&integer(), 2);
    let look = |federate: &mut Federate| {
        [federate.query_galt(), federate.query_lits()]
            .map(|time| time.unwrap().map(LogicalTime::as_i64))
    };
    assert_eq!(look(&mut a), [Some(2), Some(2)]);
    b.event(0, 3).unwrap();
    b.time_advance_request(5).unwrap();
    assert_eq!(look(&mut a), [Some(7), Some(3)]);
    b.disable_time_regulation().unwrap();
    assert_eq!(look(&mut a), [None, Some(3)]);
    a.disable_time_regulation().unwrap();
    assert_eq!(look(&mut b), [None, None]);
}

#[test]
fn each_request_is_granted_by_its_own_rule() {
    // GALT is 5, and messages wait at 3, 5 and 7.
    for (request, target, stamps, grant) in [
        (TAR, 0, &[][..], Some(0)),
        (TAR, 4, &[3], Some(4)),
        (TAR, 5, &[3], None),
        (TARA, 5, &[3, 5], Some(5)),
        (TARA, 6, &[3, 5], None),
        (NMR, 2, &[], Some(2)),
        (NMR, 9, &[3], Some(3)),
        (NMRA, 9, &[3], Some(3)),
        (FQR, 2, &[3, 5, 7], Some(2)),
        (FQR, 9, &[3, 5, 7], Some(3)),
    ] {
        for time_type in [TimeType::Integer64, TimeType::Float64] {
            let time = |value: i64| match time_type {
                TimeType::Integer64 => LogicalTime::from(value),
                TimeType::Float64 => LogicalTime::from(value as f64),
            };
            let [mut a, mut b] = timed(&hub(time_type), 1);
            [7, 3, 5].into_iter().for_each(|stamp| _ = a.event(0, time(stamp)).unwrap());
            a.time_advance_request(time(4)).unwrap();
            request(&mut b, time(target)).unwrap();
            let messages =
                stamps.iter().map(|&stamp| format!("Receive Event 0 at {} TSO", time(stamp)));
            let expected: Vec<_> =
                messages.chain(grant.map(|grant| format!("Grant {}", time(grant)))).collect();
            assert_eq!(b.news(), expected.join("; "));
        }
    }
}

#[test]
fn only_the_available_requests_are_granted_galt_itself() {
    for (request, expected) in [
        (NMR, ""),
        (NMRA, "Receive Event 0 at 1 TSO; Grant 1"),
        (FQR, "Receive Event 0 at 1 TSO; Grant 1"),
    ] {
        let [mut a, mut b] = timed(&integer(), 1);
        a.event(0, 1).unwrap();
        request(&mut b, 9.into()).unwrap();
        assert_eq!(b.news(), expected);
    }
}

#[test]
fn equal_stamps_come_by_sender_name_and_then_as_sent() {
    let hub = integer();
    let [mut z, mut m, mut a] = ["z", "m", "a"].map(|name| hub.join(&named(name)).unwrap());
    for federate in [&mut z, &mut m, &mut a] {
        federate.declare_all();
        federate.take_roles(Some(1), true);
    }
    for tag in [1, 2] {
        z.event(tag + 2, 1).unwrap();
        a.event(tag, 1).unwrap();
    }
    for federate in [&mut z, &mut m, &mut a] {
        federate.time_advance_request(1).unwrap();
    }
    assert_eq!(
        m.news(),
        [1, 2, 3, 4].map(|tag| format!("Receive Event {tag} at 1 TSO; ")).concat() + "Grant 1"
    );
}

#[test]
fn two_that_wait_for_the_next_message_do_not_block_each_other() {
    for (lookahead, galt) in [(1, 12), (0, 12)] {
        let [mut a, mut b] = timed(&integer(), lookahead);
        a.next_message_request(10).unwrap();
        b.next_message_request(20).unwrap();
        assert_eq!(
            [&mut a, &mut b].map(|one| one.query_galt().unwrap()),
            [Some(galt.into()), Some(11.into())]
        );
        assert_eq!([a.news(), b.news()], ["Grant 10", ""]);
    }
}

#[test]
fn a_late_regulator_starts_where_it_cannot_reach_into_the_past() {
    for (request, lookahead, start) in [(TAR, 5, 96), (TARA, 5, 95), (TAR, 0, 101), (TAR, 500, 0)] {
        let [mut a, mut b] = join(&integer());
        a.take_roles(None, true);
        request(&mut a, 100.into()).unwrap();
        a.news();
        b.enable_time_regulation(lookahead).unwrap();
        assert_eq!(b.news(), format!("TimeRegulationEnabled {start}"));
    }
}

#[test]
fn a_constrained_newcomer_first_gets_the_messages_up_to_its_start() {
    let [mut a, mut b] = declared(&integer());
    a.take_roles(Some(1), true);
    b.take_roles(None, true);
    a.event(0, 50).unwrap();
    a.advance_to(100);
    b.enable_time_regulation(5).unwrap();
    assert_eq!(b.news(), "Receive Event 0 at 50 TSO; TimeRegulationEnabled 96");
}

#[test]
fn constraint_ahead_of_galt_waits_for_it() {
    let [mut a, mut b] = join(&integer());
    a.take_roles(Some(1), false);
    b.advance_to(10);
    b.enable_time_constrained().unwrap();
    a.advance_to(8);
    assert_eq!(b.news(), "");
    a.advance_to(9);
    assert_eq!(b.news(), "TimeConstrainedEnabled 10");
}

#[test]
fn a_regulator_that_goes_releases_those_who_wait() {
    let ways: [(fn(Federate) -> Option<Federate>, &str); 3] = [
        (|mut a| a.disable_time_regulation().map(|()| a).ok(), ""),
        (|mut a| a.resign_federation_execution(ResignAction::NoAction).map(|()| a).ok(), ""),
        (|_| None, "FederateLost 1 a process 0 died; "),
    ];
    for (leave, loss) in ways {
        let [mut a, mut b] = timed(&integer(), 1);
        a.event(0, 3).unwrap();
        b.time_advance_request(5).unwrap();
        assert_eq!(b.news(), "");
        let _a = leave(a);
        assert_eq!(b.news(), format!("{loss}Receive Event 0 at 3 TSO; Grant 5"));
    }
}

#[test]
fn disabling_constraint_releases_the_queue_and_the_grant() {
    let [mut a, mut b] = timed(&integer(), 1);
    a.event(0, 30).unwrap();
    b.next_message_request(5).unwrap();
    b.disable_time_constrained().unwrap();
    assert_eq!(b.news(), "Receive Event 0 at 30 TSO-as-RO; Grant 5");
    assert_eq!(a.query_galt().unwrap(), Some(6.into()));
}

#[test]
fn lookahead_grows_at_once_and_shrinks_as_time_advances() {
    let [mut a] = timed(&integer(), 2);
    a.advance_to(10);
    a.modify_lookahead(5).unwrap();
    assert_floor(&mut a, 15);
    a.modify_lookahead(1).unwrap();
    for (time, floor) in [(10, 15), (12, 15), (20, 21)] {
        a.advance_to(time);
        assert_floor(&mut a, floor);
        assert_eq!(a.query_lookahead().unwrap(), (floor - time).into());
    }
}

#[test]
fn a_retracted_message_vanishes_or_is_called_back() {
    let [mut a, mut queued, mut flushed, mut free] = timed(&integer(), 1);
    free.disable_time_constrained().unwrap();
    let message = a.event(0, 5).unwrap().unwrap();
    flushed.flush_queue_request(0).unwrap();
    assert_eq!(
        [flushed.news(), free.news()],
        ["Receive Event 0 at 5 TSO; Grant 0", "Receive Event 0 at 5 TSO-as-RO"]
    );
    a.retract(message).unwrap();
    queued.flush_queue_request(0).unwrap();
    assert_eq!(
        [queued.news(), flushed.news(), free.news()],
        ["Grant 0", "RequestRetraction", "RequestRetraction"]
    );
}

#[test]
fn long_rows_of_equal_stamps_keep_their_order_through_growth_and_retraction() {
    let [mut a, mut b, mut c] = timed(&integer(), 1);
    let mut expected = Vec::new();
    for number in 0..240 {
        let (is_from_b, stamp) = (number / 30 % 2 == 0, 7 - i64::from(number / 20 % 3));
        let sender = if is_from_b { &mut b } else { &mut a };
        let message = sender.event(number, stamp).unwrap().unwrap();
        if number == 70 {
            sender.retract(message).unwrap();
        } else {
            expected.push((stamp, is_from_b, number));
        }
        if number % 7 == 0 {
            assert_eq!(c.news(), "");
        }
    }
    c.news();
    assert_eq!(c.queue_lengths(), (0, expected.len()));
    expected.sort();
    let line = |&(stamp, _, number): &_| format!("Receive Event {number} at {stamp} TSO; ");
    c.flush_queue_request(0).unwrap();
    assert_eq!(c.news(), expected.iter().map(line).collect::<String>() + "Grant 0");
}

#[test]
fn a_retracted_deletion_brings_the_instance_back() {
    let [mut a, mut b, mut c] = timed(&integer(), 1);
    c.disable_time_constrained().unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    let deletion = a.delete_object_instance(car, &[], Some(5.into())).unwrap().unwrap();
    assert_eq!(c.news(), "Discover 1 Car; Remove 1 at 5 TSO-as-RO");
    a.retract(deletion).unwrap();
    a.update(car, &[H.fuel], None).unwrap();
    b.flush_queue_request(0).unwrap();
    assert_eq!(b.news(), "Discover 1 Car; Reflect 1 fuel; Grant 0");
    assert_eq!(c.news(), "RequestRetraction; Discover 1 Car; Reflect 1 fuel");
}

#[test]
fn updates_count_until_a_timed_deletion_even_if_the_deleter_has_left() {
    let [mut a, mut b, mut c] = timed(&integer(), 1);
    let car = a.register_object_instance(H.car).unwrap();
    a.unconditional_attribute_ownership_divestiture(car, &[H.position]).unwrap();
    b.news();
    b.attribute_ownership_acquisition(car, &[H.position], &[]).unwrap();
    c.news();
    a.delete_object_instance(car, &[], Some(5.into())).unwrap();
    a.resign_federation_execution(ResignAction::NoAction).unwrap();
    for stamp in [3, 7] {
        b.update(car, &[H.position], Some(stamp)).unwrap();
    }
    for federate in [&mut b, &mut c] {
        federate.time_advance_request(9).unwrap();
    }
    assert_eq!(c.news(), "Reflect 1 position at 3 TSO; Remove 1 at 5 TSO; Grant 9");
}

#[test]
fn a_removal_without_a_stamp_waits_for_the_updates_before_it() {
    let [mut a, mut b] = timed(&integer(), 1);
    let car = a.register_object_instance(H.car).unwrap();
    a.update(car, &[H.position], Some(3)).unwrap();
    a.resign_federation_execution(ResignAction::DeleteObjects).unwrap();
    b.time_advance_request(9).unwrap();
    assert_eq!(b.news(), "Discover 1 Car; Reflect 1 position at 3 TSO; Remove 1; Grant 9");
}

#[test]
fn a_removal_does_not_overtake_held_updates_while_regulation_is_enabled() {
    let [mut a, mut b] = timed(&integer(), 1);
    b.disable_time_regulation().unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    a.update(car, &[H.fuel], None).unwrap();
    a.delete_object_instance(car, &[], Some(3.into())).unwrap();
    a.advance_to(9);
    b.enable_time_regulation(1).unwrap();
    assert_eq!(
        b.news(),
        "Discover 1 Car; Reflect 1 fuel; Remove 1 at 3 TSO; TimeRegulationEnabled 9"
    );
}

#[test]
fn a_removal_stamped_before_the_constraint_is_never_in_time_stamp_order() {
    let [mut a, mut b] = declared(&integer());
    a.take_roles(Some(1), false);
    b.advance_to(5);
    b.enable_time_constrained().unwrap();
    let car = a.register_object_instance(H.car).unwrap();
    a.update(car, &[H.position], Some(7)).unwrap();
    a.delete_object_instance(car, &[], Some(2.into())).unwrap();
    a.advance_to(9);
    b.news();
    b.time_advance_request(9).unwrap();
    assert_eq!(b.news(), "Reflect 1 position at 7 TSO; Remove 1 at 2 TSO-as-RO; Grant 9");
}

#[test]
fn time_types_have_the_standards_names_and_final_times() {
    for (name, last) in [
        ("HLAinteger64Time", LogicalTime::from(i64::MAX)),
        ("HLAfloat64Time", f64::MAX.into()),
        ("", f64::MAX.into()),
    ] {
        assert_eq!(TimeType::from_name(name).unwrap().final_time(), last);
    }
}

#[test]
fn a_float_floor_moves_by_at_least_one_step() {
    for (lookahead, time) in [(0.0, 0.0), (0.0, 1.0), (1e-9, 1e18_f64)] {
        let [mut a] = declared(&hub(TimeType::Float64));
        a.enable_time_regulation(lookahead).unwrap();
        a.news();
        a.time_advance_request(time).unwrap();
        assert_eq!([time, time.next_up()].map(|stamp| a.event(0, stamp).is_ok()), [false, true]);
    }
}

#[test]
fn a_late_message_overtakes_an_earlier_one_with_a_later_stamp() {
    let [mut a, mut b, mut c] = timed(&integer(), 1);
    c.time_advance_request(10).unwrap();
    a.event(0, 8).unwrap();
    a.time_advance_request(10).unwrap();
    assert_eq!(c.news(), "");
    b.event(0, 3).unwrap();
    assert_eq!(c.news(), "");
    b.time_advance_request(10).unwrap();
    assert_eq!(c.news(), "Receive Event 0 at 3 TSO; Receive Event 0 at 8 TSO; Grant 10");
}

#[test]
fn waiting_for_the_end_of_time_gives_the_next_message_and_at_last_the_end() {
    for (time_type, five, end) in [
        (TimeType::Integer64, LogicalTime::from(5), LogicalTime::from(i64::MAX)),
        (TimeType::Float64, 5.0.into(), f64::MAX.into()),
        (TimeType::Float64, 5.0.into(), f64::INFINITY.into()),
    ] {
        let [mut a, mut b] = timed(&hub(time_type), 1);
        a.next_message_request(end).unwrap();
        assert_eq!(a.news(), "");
        b.event(0, five).unwrap();
        b.next_message_request(end).unwrap();
        assert_eq!(a.news(), format!("Receive Event 0 at {five} TSO; Grant {five}"));
        assert_eq!(b.news(), "");
        a.next_message_request(end).unwrap();
        assert_eq!([b.news(), a.news()], [(); 2].map(|()| format!("Grant {end}")));
    }
}

#[test]
fn steps_from_a_large_epoch_are_exact() {
    let [mut a, mut b] = timed(&integer(), 1000);
    for time in (0..1000).map(|step| 1_600_000_000_000_000 + 1000 * step) {
        a.event(0, time).unwrap();
        for federate in [&mut a, &mut b] {
            federate.time_advance_request(time).unwrap();
        }
        assert_eq!(
            [a.news(), b.news()],
            [format!("Grant {time}"), format!("Receive Event 0 at {time} TSO; Grant {time}")]
        );
    }
}

#[test]
fn the_wall_clock_holds_each_rate_to_its_own_deadlines_and_newcomers_start_now() {
    let hub = integer();
    let mut all = timed::<3>(&hub, 1);
    let periods = [16, 8, 1];
    all.iter_mut().zip(periods).for_each(|(one, period)| one.time_advance_request(period).unwrap());
    for now in 1..=100 {
        hub.conditions().due = Stamp(now as u64);
        for (federate, period) in all.iter_mut().zip(periods) {
            assert_eq!(federate.one(), (now % period == 0).then(|| format!("Grant {now}")));
            if now % period == 0 {
                federate.time_advance_request(now + period).unwrap();
            }
        }
    }
    hub.conditions().present = Stamp(100);
    let mut late = hub.join(&named("late")).unwrap();
    late.enable_time_constrained().unwrap();
    assert_eq!(late.news(), "TimeConstrainedEnabled 100");
}

/// Runs `meanwhile` at the `nth` point of whatever `first` does next. The result says if it ran.
fn interrupt(
    hub: &Hub,
    first: &Federate,
    nth: usize,
    meanwhile: impl FnOnce() + 'static,
) -> Rc<Cell<bool>> {
    let (address, left, has_run) =
        (first.medium().address(), Cell::new(nth), Rc::new(Cell::new(false)));
    let (meanwhile, flag) = (Cell::new(Some(meanwhile)), has_run.clone());
    hub.set_hook(move |who, _: Point| {
        if who == address && left.replace(left.get().wrapping_sub(1)) == 0 {
            flag.set(true);
            meanwhile.take().unwrap()();
        }
    });
    has_run
}

#[test]
fn regulation_and_a_joiners_constraint_both_complete_in_every_interleaving() {
    fn regulate(federate: &mut Federate) {
        federate.take_roles(Some(1), false);
    }
    fn constrain(federate: &mut Federate) {
        federate.join(&named("b")).unwrap();
        federate.take_roles(None, true);
        federate.time_advance_request(10).unwrap();
        federate.news();
    }
    for swap in [false, true] {
        for nth in 0.. {
            let hub = integer();
            let [a] = join(&hub);
            let mut parts = [(a, regulate as fn(&mut Federate)), (hub.open().unwrap(), constrain)];
            parts.rotate_left(swap.into());
            let [(mut first, begin), (second, meanwhile)] = parts;
            let second = Rc::new(RefCell::new(second));
            let other = second.clone();
            let has_run = interrupt(&hub, &first, nth, move || meanwhile(&mut other.borrow_mut()));
            begin(&mut first);
            hub.set_hook(|_, _| {});
            if !has_run.get() {
                break;
            }
            let second = &mut *second.borrow_mut();
            let (a, b) = if swap { (second, &mut first) } else { (&mut first, second) };
            assert!(a.is_time_regulating() && b.is_time_constrained());
            assert!(a.logical_time() >= b.logical_time(), "a could send into b's past");
        }
    }
}

#[test]
fn a_regulator_that_leaves_during_the_last_look_is_not_slept_through() {
    for nth in 0.. {
        let hub = integer();
        let [mut a, mut b] = timed(&hub, 1);
        b.time_advance_request(5).unwrap();
        let has_run = interrupt(&hub, &b, nth, move || a.resign_automatically().unwrap());
        let first = b.one();
        hub.set_hook(|_, _| {});
        if !has_run.get() {
            break;
        }
        assert!(first.is_some() || b.medium().has_news(), "nothing would wake it");
    }
}
