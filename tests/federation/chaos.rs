//! SIGKILL and SIGSTOP at seeded moments, beside two survivors in lockstep who check every message.
//!
//! `$PACER_CHAOS_KILLS` sets the number of kills, and `$PACER_CHAOS_SEED` the seed.

use crate::peer::{Peer, joining, number_in, value};
use crate::site::{BACKLOG, FEDERATION, FOM, Process, Site, creation, eventually, hold, say};
use nix::sys::signal::Signal;
use pacer_rti::{Callback, Exception, FrameLoop, Joining, Result, Role};
use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::time::Duration;

const SURVIVORS: [&str; 2] = ["left", "right"];
const STAGES: [&str; 4] = ["creating", "joining", "sending", "saving"];

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn frame_loop(peer: &mut Peer) -> FrameLoop {
    FrameLoop::with_step(&mut peer.rti, "1us".parse().unwrap())
}

/// Says a digest of what the victims sent, which must be the same for both survivors.
fn survive(site: &Site, name: &str) {
    let progress = std::fs::File::create(site.folder.join(name)).unwrap();
    let mut peer = Peer::join(site, name).receiving().sending().regulating().constrained();
    say("ready");
    hold();
    let mut frames = frame_loop(&mut peer);
    let (mut counts, mut digest) = (BTreeMap::new(), crc32fast::Hasher::new());
    let (mut from_victims, mut from_survivor, mut last_stamp, mut frames_left) = (0, 0, 0, 5);
    while frames_left > 0 {
        let (granted, mut is_ending) = (peer.rti.logical_time().as_i64(), false);
        let frame = frames.next(&mut peer.rti, |_, callback| match callback {
            Callback::ReflectAttributeValues { object, mut values, delivery, .. } => {
                let (bytes, stamp) = (values.next().unwrap().1, delivery.time.unwrap().as_i64());
                assert!(stamp == granted + 1 && stamp >= last_stamp, "{stamp} after {granted}");
                last_stamp = stamp;
                let count: &mut u64 = counts.entry(object).or_default();
                assert_eq!(number_in(bytes), *count, "a value was lost or reordered");
                *count += 1;
                match delivery.tag {
                    [] => from_survivor += 1,
                    // An expelled federate's last message races the record of its loss.
                    b"expel" => {}
                    _ => {
                        from_victims += 1;
                        digest.update(&[&object.0.to_le_bytes(), &bytes[..16]].concat());
                    }
                }
            }
            Callback::FederateLost { name, .. } => assert!(!SURVIVORS.contains(&&*name)),
            Callback::Posted { topic, .. } => is_ending |= topic == "end",
            _ => {}
        });
        let frame = frame.unwrap().unwrap();
        if is_ending || frames_left < 5 {
            frames_left -= 1;
        } else {
            assert_eq!(from_survivor, frame.number, "a grant came before its data");
        }
        peer.try_send(frame.number, 16 + frame.number as usize % 3000, Some(frame.next_time))
            .unwrap();
        progress.write_all_at(&frame.number.to_ne_bytes(), 0).unwrap();
        site.keep_alive();
        std::thread::sleep(Duration::from_micros(100));
    }
    say(format_args!("{from_victims} values from victims, digest {}", digest.finalize()));
}

/// Does its stage over and over. Its name is its stage, its fate and its number.
fn suffer(site: &Site, name: &str) {
    let [stage, fate, number] = name.split(' ').collect::<Vec<_>>()[..] else { panic!("{name}") };
    let mut random = fastrand::Rng::with_seed(number.parse().unwrap());
    let creation = creation(FOM);
    let mut visit = || -> Result<()> {
        let rti = site.rti();
        if stage == "creating" {
            say("at work");
            rti.create_federation_execution_with("scratch", &creation)?;
            drop(Peer::new(&rti, "scratch", joining(name))?);
            return rti.destroy_federation_execution("scratch");
        }
        if stage == "joining" {
            say("at work");
        }
        let mut peer = Peer::new(&rti, FEDERATION, joining(name))?;
        peer.rti.publish_object_class_attributes(peer.class, &[peer.reliable])?;
        peer.rti.subscribe_object_class_attributes(peer.class, &[peer.reliable])?;
        let object = peer.rti.register_object_instance(peer.class)?;
        let (mut frames, mut count) = (frame_loop(&mut peer), 0);
        while let Some(frame) = frames.next(&mut peer.rti, |_, _| {})? {
            if count == 0 && stage != "joining" {
                say("at work");
            }
            for _ in 0..if stage == "sending" { 20 } else { 1 } {
                let most = random.choice([100, 100, 5000, 5000, 2 * BACKLOG]).unwrap();
                let values = [(peer.reliable, value(count, random.usize(16..most)))];
                let time = Some(frame.next_time);
                peer.rti.update_attribute_values(object, values, fate.as_bytes(), time)?;
                count += 1;
            }
            // This makes the log jump and shrink.
            peer.rti.post("filler", &"x".repeat(random.usize(..40_000)))?;
            match stage {
                "joining" => break,
                "saving" if count % 4 == 1 => _ = peer.rti.request_federation_save("chaos", None),
                _ => {}
            }
        }
        Ok(())
    };
    loop {
        use Exception::*;
        let Err(error) = visit() else { continue };
        match error.exception() {
            FederationExecutionAlreadyExists
            | FederationExecutionDoesNotExist
            | FederatesCurrentlyJoined
                if stage == "creating" => {}
            RTIinternalError if error.cause().contains("a process that has stopped") => {}
            SaveInProgress => {}
            NotConnected if fate == "expel" => return,
            _ => panic!("{name}: {error}"),
        }
    }
}

fn visitor(site: &Site) -> Peer {
    let joining = Joining { role: Role::Observer, ..joining("visitor") };
    Peer::new(&site.rti(), FEDERATION, joining).unwrap()
}

fn strike(site: &Site, victim: Process, name: &str, random: &mut fastrand::Rng) {
    let mut pause = || std::thread::sleep(Duration::from_micros(random.u64(..15_000)));
    pause();
    if !name.contains("kill") {
        victim.signal(Signal::SIGSTOP);
        // Wherever it has stopped, it holds no lock on the seats or the log.
        let mut visitor = visitor(site);
        (0..3).for_each(|_| visitor.rti.post("filler", &"x".repeat(300_000)).unwrap());
        let member = visitor.rti.members().find(|member| member.name == name);
        if let Some(federate) =
            member.map(|member| member.handle).filter(|_| name.contains("expel"))
        {
            // It may have been just resigning.
            _ = visitor.rti.expel_federate(federate, "it hangs");
            (0..5).for_each(|_| visitor.rti.post("filler", &"x".repeat(300_000)).unwrap());
        }
        drop(visitor);
        pause();
        victim.signal(Signal::SIGCONT);
        pause();
    }
    victim.kill();
}

#[test]
pub fn survivors_lose_nothing_and_never_hang_while_others_are_killed_and_stopped() {
    let mut random = fastrand::Rng::with_seed(setting("PACER_CHAOS_SEED", 1));
    let (site, rti) = Site::with_federation();
    let mut survivors = SURVIVORS.map(|name| site.spawn(name, survive).heard("ready"));
    survivors.iter_mut().for_each(Process::release);
    let progress = |name| {
        let bytes = std::fs::read(site.folder.join(name)).unwrap();
        bytes.try_into().map_or(0, u64::from_ne_bytes)
    };
    // Two at a time, so that one can die while it clears up after the other.
    for _ in 0..setting("PACER_CHAOS_KILLS", 40).div_ceil(2) {
        let victims = [(); 2].map(|()| {
            let fate = random.choice(["kill", "kill", "stop", "expel"]).unwrap();
            let name = format!("{} {fate} {}", random.choice(STAGES).unwrap(), random.u32(..));
            (site.spawn(&name, suffer).heard("at work"), name)
        });
        println!("{:?}", victims.each_ref().map(|(_, name)| name));
        for (victim, name) in victims {
            strike(&site, victim, &name, &mut random);
        }
        // Nothing touches the federation now, so a missed wake-up would show.
        for name in SURVIVORS {
            let before = progress(name);
            eventually(|| progress(name) > before + 2);
        }
        site.keep_alive();
    }
    visitor(&site).rti.post("end", "").unwrap();
    let [left, right] = survivors.each_mut().map(Process::hear);
    println!("{left}; {} kB of shared memory", site.shared_bytes() >> 10);
    assert!(left == right && !left.starts_with("0 "), "{left}, but {right}");
    survivors.into_iter().for_each(Process::finish);
    // A file whose last holder was killed goes with the next look at the folder.
    drop(rti);
    site.unlink();
    for host in 0..site.spread.hosts {
        eventually(|| site.rti_on(host).list_federation_executions().unwrap().is_empty());
    }
    assert!(site.files().is_empty(), "{:?}", site.files());
}
