// Stands in for `pacer run` in the examples, until its value is dropped: the process becomes the
// federate "plant" of the rig "servo", which lasts five frames, in a folder that has servo.xml.
{
    use pacer_rti::manager::{Manager, MasterPlan};
    use pacer_rti::{Creation, FederatePlan, ObjectModel, Plan, Realtime, Rti, Scale, TimeType, Timebase};
    use std::time::Duration;

    let folder = tempfile::tempdir().unwrap();
    // SAFETY: each example is a process of its own, and has started no thread yet.
    unsafe {
        std::env::set_var("PACER_SHM_DIR", folder.path());
        std::env::set_var("PACER_FEDERATION", "servo");
        std::env::set_var("PACER_FEDERATE", "plant");
    }
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/doctests")).unwrap();

    let step = "1ms".parse().unwrap();
    let plan = Plan {
        timebase: Timebase::new(TimeType::Integer64, None, Duration::ZERO),
        step,
        scale: Scale::Real(1.0),
        end_ns: Some(5_000_000),
        realtime: Realtime::Off,
        saves: folder.path().into(),
        federates: [("plant".into(), FederatePlan::new(step))].into(),
    };
    let creation = Creation::new(ObjectModel::read(&["servo.xml"]).unwrap(), TimeType::Integer64);
    let (rti, master) = (Rti::connect().unwrap(), MasterPlan::default());
    let mut manager = Manager::create(rti, "servo", &creation, plan, master).unwrap();
    std::thread::spawn(move || while manager.poll(Duration::from_millis(1), |_, _| {}).is_ok() {});
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_secs(60));
        eprintln!("the example hangs");
        std::process::exit(1);
    });
    folder
}
