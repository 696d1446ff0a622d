//! The MOM of a rig, seen from another process.

use crate::harness::{PATIENCE, Rig, load, order};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pacer_rti::control::Command as Order;
use pacer_rti::{Callback, Joining, Source, TIMING_MODULE};

#[test]
fn a_monitor_sees_timing_figures_and_a_death() {
    let rig = Rig::new(&format!("step = '5ms'\n{}{}", load("a", ""), load("b", "")));
    let running = rig.start(&[]);
    let mut operator = rig.operator();
    order(&mut operator, Order::Freeze);
    order(&mut operator, Order::Step(3));

    let joining =
        Joining { modules: vec![Source::new("timing", TIMING_MODULE)], ..Joining::default() };
    let mut monitor = rig.rti().join_federation_execution_with("test", joining).unwrap();
    let class = monitor.get_object_class_handle("PacerTiming").unwrap();
    let grants = monitor.get_attribute_handle(class, "Grants").unwrap();
    let lost = monitor.get_interaction_class_handle("HLAreportFederateLost").unwrap();
    let stamp = monitor.get_parameter_handle(lost, "HLAtimeStamp").unwrap();
    monitor.subscribe_object_class_attributes(class, &[grants]).unwrap();
    monitor.subscribe_interaction_class(lost).unwrap();
    monitor.request_class_attribute_value_update(class, &[grants], &[]).unwrap();
    let victim = monitor.members().find(|member| member.name == "a").unwrap().process;
    kill(Pid::from_raw(victim as i32), Signal::SIGKILL).unwrap();

    let number = |bytes: &[u8]| i64::from_be_bytes(*bytes.last_chunk().unwrap());
    let (mut steps, mut last_time) = (None, None);
    while last_time.is_none() {
        let heard = monitor.evoke_callback(PATIENCE, |rti, callback| match callback {
            Callback::ReflectAttributeValues { object, values, .. }
                if rti.get_object_instance_name(object).unwrap() == "HLAtiming.a" =>
            {
                steps = values.get(grants).map(number)
            }
            Callback::ReceiveInteraction { values, .. } => {
                last_time = values.get(stamp).map(number)
            }
            _ => {}
        });
        assert!(heard.unwrap());
    }
    // The last grant may fall between the request and the death.
    assert!(steps.unwrap() >= 2);
    assert!([0, 5000].contains(&(last_time.unwrap() - steps.unwrap() * 5000)));
    drop(monitor);
    order(&mut operator, Order::Stop);
    running.finish().exits(1);
}
