//! The tests of one host again, with their federates spread over several. The test's own process is
//! on the second host, and its children take the hosts in turn.

use crate::cables::Cables;
use crate::site::{FEDERATION, PATIENCE, Site};
use pacer_net::link::Link;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "zenoh"), allow(dead_code))]
pub struct Spread {
    pub hosts: usize,
    pub max_delay: Duration,
    /// Whether the hosts are those of `namespaces`, whether their clocks differ, and their timeout.
    pub has_namespaces: bool,
    pub has_own_clocks: bool,
    pub timeout: Duration,
}

thread_local! {
    /// What this test's sites are like.
    pub static SPREAD: Cell<Spread> = const { Cell::new(Spread::over(1)) };
}

impl Spread {
    pub const fn over(hosts: usize) -> Self {
        let (max_delay, timeout) = (Duration::ZERO, PATIENCE);
        Self { hosts, max_delay, has_namespaces: false, has_own_clocks: false, timeout }
    }

    #[cfg(feature = "zenoh")]
    pub const fn in_namespaces(hosts: usize) -> Self {
        Self { has_namespaces: true, has_own_clocks: true, ..Self::over(hosts) }
    }

    pub fn names(self) -> Vec<String> {
        ('a'..).take(self.hosts).map(String::from).collect()
    }
}

/// The links of all hosts, in this process.
pub struct Network {
    pub links: Vec<Option<Link>>,
    pub cables: Arc<Cables>,
}

impl Network {
    pub fn start(site: &Site) -> Self {
        let cables = Cables::new(site.spread.names(), site.spread.max_delay);
        let link = |host| {
            let start = if host == 0 { Link::lead } else { Link::follow };
            Some(start(&site.rti_on(host), FEDERATION, cables.end(host), None).unwrap())
        };
        Self { links: (0..site.spread.hosts).map(link).collect(), cables }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.links.clear();
        self.cables.close();
    }
}

macro_rules! spread {
    ($spread:expr; $($module:ident::$test:ident),* $(,)?) => {$(
        #[test]
        fn $test() {
            super::SPREAD.set($spread);
            #[cfg(feature = "zenoh")]
            if $spread.has_namespaces && !crate::namespaces::enter() {
                return;
            }
            crate::$module::$test();
        }
    )*};
}

macro_rules! time_order {
    ($spread:expr) => {
        spread! { $spread;
            time::nothing_is_delivered_until_the_slowest_regulator_has_advanced,
            time::request_for_the_final_time_is_granted_the_next_message,
            time::new_regulators_never_send_into_the_past_of_new_constrained_federates,
            time::sequence_goes_by_stamp_name_and_send_order_whatever_the_join_order,
            time::events_that_cause_each_other_come_in_order_across_idle_gaps,
            delivery::values_keep_their_order_as_an_attribute_goes_from_owner_to_owner,
            saves::save_is_restored_by_a_new_execution_with_the_messages_that_were_waiting,
            life_and_death::killed_regulator_is_resigned_and_can_rejoin_at_once_under_its_name,
            back_pressure::senders_that_fill_each_others_rings_do_not_deadlock,
        }
    };
}

macro_rules! services {
    ($spread:expr) => {
        time_order!($spread);
        spread! { $spread;
            delivery::discovery_updates_and_removal_are_seen_in_the_order_they_were_made,
            delivery::values_of_up_to_16_mb_arrive_whole_in_both_orders,
            delivery::immediate_callbacks_come_by_themselves_also_for_calls_from_other_threads,
            loans::loaned_values_keep_their_place_among_copied_ones_for_every_recipient,
            saves::save_refuses_joiners_and_concludes_when_a_federate_dies,
            life_and_death::synchronization_point_concludes_when_one_federate_dies_and_another_joins,
            life_and_death::stopped_federate_resumes_where_it_was,
            back_pressure::unpaced_sender_waits_for_a_slow_reader,
            back_pressure::death_of_its_reader_frees_a_blocked_sender,
            back_pressure::observer_holds_no_space_and_knows_its_gap,
            chaos::survivors_lose_nothing_and_never_hang_while_others_are_killed_and_stopped,
        }
    };
}

macro_rules! pacing {
    ($spread:expr) => {
        spread! { $spread;
            pacing::frames_come_without_a_burst_after_a_freeze,
            pacing::frames_come_without_a_burst_after_a_restore,
        }
    };
}

mod two_hosts {
    services!(super::Spread::over(2));
    pacing!(super::Spread::over(2));
    spread! { super::Spread::over(2);
        slow_readers::reader_many_rings_behind_a_paced_sender_gets_every_message,
        slow_readers::paced_sender_sends_values_larger_than_its_ring,
        slow_readers::readers_that_race_their_overflow_queues_get_ordered_and_complete_values,
        slow_readers::stopped_display_gets_the_newest_values_and_all_interactions_in_bounded_memory,
        slow_readers::sender_without_deadlines_in_a_paced_rig_does_not_wait_for_a_stopped_display,
        slow_readers::late_frame_loop_skips_to_the_present_with_the_newest_value,
        slow_readers::unpaced_sender_waits_for_a_recorder_with_large_and_loaned_values,
        slow_readers::stopped_observer_does_not_keep_the_log_and_gets_the_net_changes,
    }
}

mod three_hosts {
    services!(super::Spread::over(3));
    pacing!(super::Spread::over(3));
    spread! { super::Spread::over(3); pacing::federates_of_three_rates_each_get_their_own_deadlines }
}

mod three_hosts_with_delay {
    use super::{Duration, Spread};
    time_order!(Spread { max_delay: Duration::from_micros(500), ..Spread::over(3) });
}

#[cfg(feature = "zenoh")]
mod two_namespaces {
    use super::Spread;
    services!(Spread::in_namespaces(2));
    pacing!(Spread { has_own_clocks: false, ..Spread::in_namespaces(2) });
}

#[cfg(feature = "zenoh")]
mod three_namespaces {
    services!(super::Spread::in_namespaces(3));
}

#[cfg(feature = "zenoh")]
mod three_namespaces_with_delay_and_loss {
    use super::{Duration, Spread};
    time_order!(Spread { max_delay: Duration::from_millis(1), ..Spread::in_namespaces(3) });
}
