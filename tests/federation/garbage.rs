//! Garbage in a segment gives an error, not a crash or a hang.
//!
//! `$PACER_GARBAGE_ROUNDS` sets the number of federations that each test damages.

use crate::chaos::setting;
use crate::peer::{Event, Peer, joining, value};
use crate::rig::{Rig, plan};
use crate::site::{BACKLOG, FEDERATION, Site, hold, say};
use pacer_rti::{Callback, Plan, Result, Scale};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// Extents start on multiples of this, with their length. The control area comes before them.
const ALIGNMENT: usize = 64 << 10;
const CONTROL: Range<usize> = 0..3 * ALIGNMENT;

/// The segment's file, and the offsets of the words in use in each area: control, log and rings.
fn survey(site: &Site, rings: &[usize]) -> (File, [Vec<usize>; 3]) {
    let file = File::options().read(true).write(true).open(&site.files()[0]).unwrap();
    let bytes = std::fs::read(&site.files()[0]).unwrap();
    let word = |at: usize| usize::from_ne_bytes(*bytes[at..].first_chunk().unwrap());
    let mut areas = [const { Vec::new() }; 3];
    let mut extent = CONTROL;
    loop {
        let area =
            if extent == CONTROL { 0 } else { 1 + usize::from(rings.contains(&extent.start)) };
        for page in extent.clone().step_by(4096).filter(|&at| bytes[at..][..4096] != [0; 4096]) {
            areas[area].extend((page..page + 4096).step_by(8).filter(|&at| word(at) != 0));
        }
        // An extent's header would otherwise hardly ever be hit.
        areas[area].extend((0..300).map(|index| extent.start + index % 10 * 8));
        if extent.end == bytes.len() {
            return (file, areas);
        }
        extent = extent.end..extent.end + word(extent.end).max(ALIGNMENT);
    }
}

fn scribble(file: &File, words: &[usize], random: &mut fastrand::Rng) {
    let most = random.choice([2, 10, 100]).unwrap();
    for _ in 0..random.usize(1..most) {
        let at = (random.choice(words).unwrap() + random.choice([0, 0, 0, 8]).unwrap()) as u64;
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes, at).unwrap();
        let flipped = u64::from_ne_bytes(bytes) ^ 1 << random.u32(..64);
        let kinds = [0, u64::MAX, random.u64(..), random.u64(..2000), flipped, flipped];
        file.write_all_at(&random.choice(kinds).unwrap().to_ne_bytes(), at).unwrap();
    }
}

/// A bit of everything that reads shared memory.
fn work(peer: &mut Peer, round: u64) -> Result<()> {
    peer.rti.evoke_multiple_callbacks(Duration::ZERO, Duration::from_secs(1), |_, callback| {
        _ = format!("{callback:?}");
    })?;
    if !peer.rti.is_time_advancing() {
        let next = peer.rti.logical_time().as_i64().saturating_add(1000);
        peer.try_send(round, 16, Some(next.into()))?;
        match round % 2 {
            0 => peer.rti.time_advance_request(next)?,
            _ => peer.rti.next_message_request(next)?,
        }
    }
    peer.try_send(round, 40, None)?;
    peer.rti.register_object_instance(peer.class)?;
    peer.rti.query_lits()?;
    for member in peer.rti.members().filter(|_| round.is_multiple_of(4)) {
        _ = (peer.rti.figures(member).lateness.summary(), peer.rti.pace(member));
    }
    Ok(())
}

/// Damages one area, named by its index, of one federation after another. Says if that was noticed.
fn damage(site: &Site, area: &str) {
    for seed in seeds() {
        let mut random = fastrand::Rng::with_seed(seed);
        let plan = Plan { scale: Scale::Real(1000.0), ..plan(site, None, &[]) };
        let mut rig = (seed % 3 == 0).then(|| Rig::new(site, plan));
        let _rti = rig.is_none().then(|| site.create());
        let mut peers = ["a", "b", "c"].map(|name| Peer::join(site, name).sending().receiving());
        for peer in &mut peers {
            peer.rti.enable_time_regulation(1).unwrap();
            peer.rti.enable_time_constrained().unwrap();
        }
        let rings: Vec<_> = peers[2].rti.members().map(|all| all.address.ticket as usize).collect();
        let mut errors = Vec::new();
        for round in 0..10 {
            if round == 5 {
                assert_eq!(errors, []);
                // So that much is unread.
                (0..100).for_each(|number| peers[0].send(number, 16));
                let (file, areas) = survey(site, &rings);
                scribble(&file, &areas[area.parse::<usize>().unwrap()], &mut random);
                errors.extend(Peer::new(&site.rti(), FEDERATION, joining("late")).err());
            }
            let polled = rig.as_mut().map(|rig| rig.manager.poll(Duration::ZERO, |_, _| {}));
            errors.extend(polled.and_then(Result::err));
            errors.extend(peers.iter_mut().filter_map(|peer| work(peer, round).err()));
        }
        errors.extend(peers[0].rti.post("jump", &"x".repeat(300_000)).err());
        say(errors.iter().any(|error| error.cause().contains("corrupt")));
        site.keep_alive();
    }
}

fn seeds() -> Range<u64> {
    0..setting("PACER_GARBAGE_ROUNDS", 30)
}

/// Random damage can hit words that are never read again, or values, which have no checksum.
fn assert_noticed_without_crash(area: &str, min_noticed_percent: u64) {
    let site = Site::new();
    let mut child = site.spawn(area, damage);
    let noticed = seeds().filter(|seed| {
        println!("seed {seed}");
        site.keep_alive();
        child.hear() == "true"
    });
    let (noticed_count, round_count) = (noticed.count() as u64, seeds().end);
    assert!(
        100 * noticed_count >= min_noticed_percent * round_count,
        "the damage was noticed in only {noticed_count} of {round_count} rounds"
    );
    child.finish();
    assert!(site.files().is_empty());
}

#[test]
fn garbage_in_the_control_area_is_no_crash() {
    assert_noticed_without_crash("0", 50);
}

#[test]
fn garbage_in_the_log_is_no_crash() {
    assert_noticed_without_crash("1", 50);
}

#[test]
fn garbage_in_the_rings_is_no_crash() {
    assert_noticed_without_crash("2", 10);
}

/// The segment's file, and the offset of the only occurrence of `marker` in it.
fn find_marker(site: &Site, marker: &[u8]) -> (File, u64) {
    let path = &site.files()[0];
    let bytes = std::fs::read(path).unwrap();
    let offset = bytes.windows(marker.len()).position(|window| window == marker).unwrap();
    (File::options().read(true).write(true).open(path).unwrap(), offset as u64)
}

fn flip_bit(file: &File, offset: u64, bit_index: u64) {
    let (mut byte, offset) = ([0], offset + bit_index / 8);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0] ^ 1 << (bit_index % 8)], offset).unwrap();
}

/// Asserts that `reader` reports corruption, and delivers no value and no notice before that.
#[track_caller]
fn assert_corruption_is_reported(reader: &mut Peer, case: &str) {
    let result =
        reader.rti.evoke_multiple_callbacks(Duration::ZERO, Duration::MAX, |_, callback| {
            let is_data = matches!(
                callback,
                Callback::ReflectAttributeValues { .. } | Callback::Posted { .. }
            );
            assert!(!is_data, "{case}: {callback:?}");
        });
    assert!(
        result.as_ref().is_err_and(|error| error.cause().contains("corrupt")),
        "{case}: {result:?}"
    );
}

#[test]
fn every_flipped_bit_in_an_unread_log_record_is_reported() {
    const TEXT: &str = "the text of a notice";
    for seed in seeds() {
        let (site, _rti) = Site::with_federation();
        let [mut reader, mut writer] = ["reader", "writer"].map(|name| Peer::join(&site, name));
        writer.rti.post("t", TEXT).unwrap();
        let (file, text_offset) = find_marker(&site, TEXT.as_bytes());
        // Less than a word of the record precedes the text. Before that are its size and checksum.
        let header_offset = text_offset / 8 * 8 - 8;
        let bit_count = 8 * (text_offset + TEXT.len() as u64 - header_offset);
        let bit_index = fastrand::Rng::with_seed(seed).u64(..bit_count);
        flip_bit(&file, header_offset, bit_index);
        assert_corruption_is_reported(&mut reader, &format!("bit {bit_index}"));
    }
}

#[test]
fn damage_to_the_structure_of_an_unread_message_is_reported() {
    // Each field, its distance in bytes before the value, and the bits to flip.
    let cases: [(&str, u64, &[u64]); 8] = [
        ("record size", 40, &[25]),
        ("loan flag", 40, &[27]),
        ("log position", 32, &[40]),
        ("message kind", 16, &[0, 1]),
        ("order without a timestamp", 16, &[2]),
        ("region count", 16, &[30]),
        ("tag length", 16, &[50]),
        ("value length", 8, &[45]),
    ];
    for (field, distance, bit_indices) in cases {
        let (site, _rti) = Site::with_federation();
        let mut reader = Peer::join(&site, "reader").receiving();
        let mut sender = Peer::join(&site, "sender").sending();
        // The first record also has its audience.
        sender.send(0, 64);
        assert_eq!(reader.pending(), [Event::Value(0)]);
        sender.send(1, 64);
        let (file, value_offset) = find_marker(&site, &value(1, 64));
        bit_indices
            .iter()
            .for_each(|&bit_index| flip_bit(&file, value_offset - distance, bit_index));
        assert_corruption_is_reported(&mut reader, field);
    }
}

#[test]
fn damage_to_the_segment_header_fails_the_join() {
    let cases = [
        ("magic", 0, "corrupt"),
        ("layout", 1, "layout"),
        ("log start", 3, "corrupt"),
        ("label offset", 4, "corrupt"),
        ("label size", 5, "corrupt"),
    ];
    let (site, _rti) = Site::with_federation();
    let file = File::options().read(true).write(true).open(&site.files()[0]).unwrap();
    for (field, word_index, expected_cause) in cases {
        for bit_index in [0, 13, 40] {
            flip_bit(&file, 8 * word_index, bit_index);
            let error = Peer::new(&site.rti(), FEDERATION, joining("late")).err();
            assert!(
                error.as_ref().is_some_and(|error| error.cause().contains(expected_cause)),
                "{field}, bit {bit_index}: {error:?}"
            );
            flip_bit(&file, 8 * word_index, bit_index);
        }
    }
    Peer::join(&site, "late");
}

#[test]
fn sender_does_not_wait_for_a_reader_whose_records_were_wiped() {
    let (site, _rti) = Site::with_federation();
    let reader = Peer::join(&site, "reader").receiving();
    let mut sender = site.spawn("sender", |site, name| {
        let mut peer = Peer::join(site, name).sending();
        peer.send(0, 16);
        say(peer.rti.members().last().unwrap().address.ticket);
        hold();
        let error = peer.try_send(1, 2 * BACKLOG, None).unwrap_err();
        assert!(error.cause().contains("corrupt"), "{error}");
    });
    let ring: u64 = sender.hear().parse().unwrap();
    let file = File::options().write(true).open(&site.files()[0]).unwrap();
    // The first records, which follow the readers' cursors.
    file.write_all_at(&[0; 8192], ring + (16 << 10)).unwrap();
    sender.release();
    sender.finish();
    drop(reader);
}
