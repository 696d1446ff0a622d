//! How long a survivor is held up when the regulator that it waits for gets SIGKILL.
//!
//! `recovery [KILLS]` times each kill until the survivor's grant, and prints JSON. The baseline is
//! the time until the kernel tells the parent of the same death.

use anyhow::{Context, Result, ensure};
use pacer_rt_clock::clock::now_ns;
use pacer_rt_clock::histogram::Distribution;
use pacer_rti::{Callback, Creation, Federate, Joining, ObjectModel, Rti, TimeType};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);

/// Takes callbacks until the pending request is answered. Returns how many federates were lost.
fn settle(federate: &mut Federate) -> Result<usize> {
    let mut losses = 0;
    while federate.is_time_advancing() {
        let has_come = federate.evoke_callback(PATIENCE, |_, callback| {
            losses += usize::from(matches!(callback, Callback::FederateLost { .. }));
        })?;
        ensure!(has_come, "no callback came");
    }
    Ok(losses)
}

fn be_victim() -> Result<()> {
    let mut federate = Federate::join_rig()?;
    federate.enable_time_regulation(1)?;
    settle(&mut federate)?;
    println!();
    std::thread::sleep(PATIENCE);
    Ok(())
}

/// The nanoseconds from a kill until the grant, and until the parent knows.
fn kill_one(survivor: &mut Federate) -> Result<[u64; 2]> {
    let mut victim = Command::new(std::env::current_exe()?)
        .arg("victim")
        .env("PACER_FEDERATION", survivor.federation_name())
        .env("PACER_FEDERATE", "victim")
        .stdout(Stdio::piped())
        .spawn()?;
    victim.stdout.take().context("no pipe")?.read_exact(&mut [0])?;
    let time = survivor.logical_time().as_i64();
    survivor.time_advance_request(time + 10)?;
    let killer = std::thread::spawn(move || -> Result<[u64; 2]> {
        // Long enough for the survivor to fall asleep, and to be done with the join.
        std::thread::sleep(Duration::from_millis(150));
        let killed_at = now_ns();
        victim.kill()?;
        victim.wait()?;
        Ok([killed_at, now_ns()])
    });
    let (losses, granted_at) = (settle(survivor)?, now_ns());
    let [killed_at, reaped_at] = killer.join().ok().context("the killer has panicked")??;
    ensure!(losses == 1 && granted_at > killed_at, "the grant did not wait for the victim");
    Ok([granted_at - killed_at, reaped_at - killed_at])
}

fn main() -> Result<()> {
    let kills: usize = match std::env::args().nth(1).as_deref() {
        Some("victim") => return be_victim(),
        kills => kills.unwrap_or("100").parse().context("usage: recovery [KILLS]")?,
    };
    let (rti, federation) = (Rti::connect()?, format!("recovery-{}", std::process::id()));
    let creation = Creation::new(ObjectModel::load(&[])?, TimeType::Integer64);
    rti.create_federation_execution_with(&federation, &creation)?;
    let mut survivor = rti.join_federation_execution_with(&federation, Joining::default())?;
    survivor.enable_time_constrained()?;
    settle(&mut survivor)?;
    let (mut resumed, mut reaped) = (Distribution::default(), Distribution::default());
    for _ in 0..kills {
        let [grant_ns, reap_ns] = kill_one(&mut survivor)?;
        resumed.record(grant_ns);
        reaped.record(reap_ns);
    }
    let figures = serde_json::json!({
        "grant_p50_ns": resumed.percentile(50.0),
        "grant_max_ns": resumed.max(),
        "waitpid_p50_ns": reaped.percentile(50.0),
        "waitpid_max_ns": reaped.max(),
    });
    println!("{figures}");
    Ok(())
}
