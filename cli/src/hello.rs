//! `pacer hello`: a country of `configs/hello-world.toml`.

use anyhow::Result;
use pacer_rt_clock::clock::sleep_until;
use pacer_rti::{Callback, Federate, Frame, FrameLoop};
use std::collections::BTreeMap;

const YEARS: u64 = 100;
/// The part of a step for which `--hold` keeps an update. The rest is for it to arrive in time.
const HELD: f64 = 0.9;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    population: f64,
    /// In percent per step.
    #[arg(long)]
    growth: f64,
    /// Hold each update until the step's end.
    #[arg(long)]
    hold: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut federate = Federate::join_rig()?;
    let me = federate.federate_handle();
    let name = federate.get_federate_name(me)?.to_owned();
    let class = federate.get_object_class_handle("Country")?;
    let population = federate.get_attribute_handle(class, "Population")?;
    federate.publish_object_class_attributes(class, &[population])?;
    federate.subscribe_object_class_attributes(class, &[population])?;
    let country = federate.register_object_instance(class)?;

    // A function of the year, so that a restore has nothing to put back.
    let people_in = |year: u64| args.population * (1.0 + args.growth / 100.0).powf(year as f64);
    let mut others = BTreeMap::new();
    let mut frames = FrameLoop::new(&mut federate)?;
    frames.declare_stateless();
    while let Some(frame) = frames.next(&mut federate, |services, callback| {
        if let Callback::ReflectAttributeValues { values, delivery, .. } = callback
            && let Some(Ok(bytes)) = values.get(population).map(TryInto::try_into)
            && let Ok(other) = services.get_federate_name(delivery.producer)
        {
            others.insert(other.to_owned(), f64::from_be_bytes(bytes));
        }
    })? {
        if frame.number % 10 == 1 {
            let news = others.iter().map(|(other, people)| format!("{other} {people:.0}"));
            let (year, news) = (frame.number, Vec::from_iter(news).join(", "));
            let people = people_in(year);
            crate::text::print(format_args!(
                "year {year:2}: {name} has {people:.0} people, and hears of {news}"
            ))?;
        }
        if frame.number >= YEARS {
            break;
        }
        if args.hold {
            hold(&federate, &frame);
        }
        let values = [(population, people_in(frame.number + 1).to_be_bytes())];
        federate.update_attribute_values(country, values, &[], Some(frame.next_time))?;
    }
    Ok(())
}

/// Sleeps until just before the step's end, by the time master's schedule.
fn hold(federate: &Federate, frame: &Frame) {
    let time = ((frame.elapsed_s + HELD * frame.step_s) * 1e9) as u64;
    sleep_until(federate.schedule().tie_for(time).instant(time));
}
