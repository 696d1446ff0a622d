//! The cases. Both federates run the same function, and the first one's figures count.

use crate::peer::Peer;
use anyhow::{Context, Result, bail, ensure};
use pacer_rt_clock::clock::now_ns;
use pacer_rti::{ObjectInstanceHandle, RangeBounds, RegionHandle};
use serde_json::{Value, json};

/// Runs a case. Its figures are nanoseconds for each operation.
pub fn run(case: &str, size: u64, rounds: u64, is_first: bool) -> Result<Value> {
    let peer = &mut Peer::join(is_first)?;
    let each = match case {
        "lockstep" => {
            let own = paired(peer)?;
            steps(peer, own, rounds)?
        }
        "watched" => {
            let class = peer.rti.get_object_class_handle("HLAfederate")?;
            let time = peer.rti.get_attribute_handle(class, "HLAlogicalTime")?;
            let own = paired(peer)?;
            peer.rti.subscribe_object_class_attributes(class, &[time])?;
            steps(peer, own, rounds)?
        }
        "event" => event(peer, size as i64, rounds)?,
        "one-way" => one_way(peer, rounds)?,
        "ownership" => ownership(peer, rounds)?,
        "objects" => return objects(peer, size),
        "regions" => return regions(peer, size, rounds),
        _ => {
            bail!("the cases are lockstep, watched, event, one-way, ownership, objects and regions")
        }
    };
    Ok(json!({ "each_ns": each }))
}

/// Gives each federate an instance that the other knows. Returns its own.
fn paired(peer: &mut Peer) -> Result<ObjectInstanceHandle> {
    peer.rti.subscribe_object_class_attributes(peer.class, &[peer.payload])?;
    let own = peer.rti.register_object_instance(peer.class)?;
    peer.until(|heard| heard.discoveries == 1)?;
    Ok(own)
}

fn manage_time(peer: &mut Peer) -> Result<()> {
    peer.rti.enable_time_regulation(1)?;
    peer.rti.enable_time_constrained()?;
    peer.until(|heard| heard.grants == 2)?;
    peer.heard.grants = 0;
    Ok(())
}

/// In each step, both send an update in time stamp order and get the other's.
fn steps(peer: &mut Peer, own: ObjectInstanceHandle, rounds: u64) -> Result<f64> {
    manage_time(peer)?;
    peer.time(rounds, |peer| {
        (1..=rounds).try_for_each(|step| {
            peer.update(own, Some(step as i64))?;
            peer.rti.time_advance_request(step as i64)?;
            peer.until(|heard| heard.grants == step)?;
            ensure!(peer.heard.reflections == step, "a grant came before its step's data");
            Ok(())
        })
    })
}

/// Each event causes the next in the other federate, `gap` later. The lookahead is 1.
fn event(peer: &mut Peer, gap: i64, rounds: u64) -> Result<f64> {
    let own = paired(peer)?;
    manage_time(peer)?;
    peer.time(2 * rounds, |peer| {
        if peer.is_first {
            peer.update(own, Some(gap))?;
        }
        for round in 1..=rounds {
            peer.rti.next_message_request(i64::MAX / 2)?;
            peer.until(|heard| heard.grants == round)?;
            ensure!(peer.heard.reflections == round, "a grant came without its event");
            peer.update(own, Some(peer.rti.logical_time().as_i64() + gap))?;
        }
        Ok(peer.rti.disable_time_regulation()?)
    })
}

fn one_way(peer: &mut Peer, rounds: u64) -> Result<f64> {
    let own = paired(peer)?;
    peer.time(2 * rounds, |peer| {
        (1..=rounds).try_for_each(|round| {
            let due = round - u64::from(peer.is_first);
            peer.until(|heard| heard.reflections >= due)?;
            peer.update(own, None)
        })
    })
}

/// From asking for an attribute that the other owns, to being told that it is acquired.
fn ownership(peer: &mut Peer, rounds: u64) -> Result<f64> {
    let own = paired(peer)?;
    let object =
        if peer.is_first { peer.heard.last_discovered.context("no instance")? } else { own };
    let (attributes, mut total_ns) = ([peer.payload], 0);
    peer.meet()?;
    for turn in 0..2 * rounds {
        let round = turn / 2 + 1;
        if (turn % 2 == 0) == peer.is_first {
            let start = now_ns();
            peer.rti.attribute_ownership_acquisition(object, &attributes, &[])?;
            peer.until(|heard| heard.acquisitions == round)?;
            total_ns += now_ns() - start;
            // The other waits for this, so that no two transfers overlap.
            peer.update(object, None)?;
        } else {
            peer.until(|heard| heard.releases == round)?;
            peer.rti.attribute_ownership_divestiture_if_wanted(object, &attributes)?;
            peer.until(|heard| heard.reflections == round)?;
        }
    }
    peer.meet()?;
    Ok(total_ns as f64 / rounds as f64)
}

/// The first sends `count` updates, going round `objects`, and the second reflects them.
fn updates(peer: &mut Peer, objects: &[ObjectInstanceHandle], count: u64) -> Result<f64> {
    let due = peer.heard.reflections + count;
    peer.time(count, |peer| match peer.is_first {
        true => {
            objects.iter().cycle().take(count as usize).try_for_each(|&one| peer.update(one, None))
        }
        false => peer.until(|heard| heard.reflections == due),
    })
}

/// Registering and discovering; a first and a second update of each; as many updates of one.
fn objects(peer: &mut Peer, count: u64) -> Result<Value> {
    peer.rti.subscribe_object_class_attributes(peer.class, &[peer.payload])?;
    let mut all = Vec::with_capacity(count as usize);
    let register = peer.time(count, |peer| match peer.is_first {
        true => (0..count).try_for_each(|_| {
            all.push(peer.rti.register_object_instance(peer.class)?);
            Ok(())
        }),
        false => peer.until(|heard| heard.discoveries == count),
    })?;
    let (first, second) = (updates(peer, &all, count)?, updates(peer, &all, count)?);
    all.truncate(1);
    Ok(json!({
        "register_ns": register,
        "first_update_ns": first,
        "update_ns": second,
        "same_update_ns": updates(peer, &all, count)?,
    }))
}

fn place(peer: &mut Peer, region: RegionHandle, lower: u64) -> Result<()> {
    let dimension = peer.rti.get_dimension_handle("X")?;
    peer.rti.set_range_bounds(region, dimension, RangeBounds { lower, upper: lower + 50 })?;
    Ok(peer.rti.commit_region_modifications(&[region])?)
}

/// The first has `count` instances with a region each, and the second subscribes with as many.
/// Setting one pair up; an update; moving a region and then updating its instance.
fn regions(peer: &mut Peer, count: u64, rounds: u64) -> Result<Value> {
    let (dimension, attributes) = (peer.rti.get_dimension_handle("X")?, [peer.payload]);
    let (mut regions, mut objects) = (Vec::new(), Vec::new());
    let set_up = peer.time(count, |peer| {
        for index in 0..count {
            let region = peer.rti.create_region(&[dimension])?;
            place(peer, region, index * 100)?;
            let (rti, pair) = (&mut peer.rti, [(&attributes[..], &[region][..])]);
            match peer.is_first {
                true => objects
                    .push(rti.register_object_instance_with_regions(peer.class, &pair, None)?),
                false => rti.subscribe_object_class_attributes_with_regions(
                    peer.class, &pair, true, None,
                )?,
            }
            regions.push(region);
        }
        updates(peer, &objects, count).map(drop)
    })?;
    let update = updates(peer, &objects, 10 * rounds)?;
    let due = peer.heard.reflections + rounds;
    let moved = peer.time(rounds, |peer| match peer.is_first {
        true => (0..rounds).try_for_each(|round| {
            let index = round % count;
            place(peer, regions[index as usize], index * 100 + round % 7)?;
            peer.update(objects[index as usize], None)
        }),
        false => peer.until(|heard| heard.reflections == due),
    })?;
    Ok(json!({ "set_up_ns": set_up, "update_ns": update, "move_ns": moved }))
}
