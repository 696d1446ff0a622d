//! What a frame costs a bridge, by its number of signals, against copying the same numbers into a
//! frame with a fixed layout.

use pacer_hil_bridges::safety::{Command, Demand, Health, Safety};
use pacer_hil_bridges::{Bridge, Mapping};
use pacer_rti::signals::Value;
use std::hint::black_box;
use std::time::Instant;

const STEP: u64 = 1_000_000;

/// A bridge with this many inputs and as many outputs, of mixed types and byte orders.
fn bridge(signals: usize) -> Bridge {
    let fields = |keys: &str| -> String {
        let field = |n: usize| {
            let (kind, order) = (["f32", "i16", "u32", "u8"][n % 4], ["little", "big"][n / 4 % 2]);
            format!(
                "{{signal='S/s/V{n}', at={}, type='{kind}', byte_order='{order}', scale=0.5{keys}}},",
                4 * n
            )
        };
        (0..signals).map(field).collect()
    };
    let text =
        format!("name='b'\nkind='custom'\ninput=[{}]\noutput=[{}]", fields(""), fields(", safe=0"));
    let table = toml::from_str(&text).expect("the table is well formed");
    Mapping::compile(&[table], &[], STEP, ".".as_ref())
        .expect("the mapping is right")
        .bridges
        .remove(0)
}

/// The median time of one call, in nanoseconds.
fn time(mut work: impl FnMut()) -> f64 {
    let mut batch = |_| {
        let start = Instant::now();
        (0..20).for_each(|_| work());
        start.elapsed().as_nanos() as f64 / 20.0
    };
    let mut times: Vec<_> = (0..201).map(&mut batch).collect();
    times.sort_by(f64::total_cmp);
    times[100]
}

fn main() {
    println!("signals  baseline ns  unpack ns  safety ns  pack ns  total/baseline");
    for signals in [10, 1000, 10_000] {
        let bridge = bridge(signals);
        let (mut values, mut frame) = (vec![1.0_f64; signals], vec![0; 4 * signals]);
        let baseline = time(|| {
            for (value, bytes) in
                black_box(&mut values).iter_mut().zip(black_box(&mut frame).as_chunks_mut().0)
            {
                *value =
                    f32::from_le_bytes(std::mem::replace(bytes, (*value as f32).to_le_bytes()))
                        .into();
            }
        });
        let demands: Vec<_> =
            (0..signals).map(|n| Demand { value: ((n % 200) as f64).into(), at: STEP }).collect();
        let mut safety = Safety::new(&bridge);
        safety.command(Command::Arm, STEP);
        let decide = time(|| _ = safety.update(STEP, black_box(&demands), STEP, Health::Good));
        assert!(safety.is_tracking(signals - 1));
        let pack =
            time(|| _ = black_box(bridge.outgoing[0].layout.pack(safety.values(), 0, &mut frame)));
        let mut inputs = vec![Value::default(); signals];
        let unpack = time(|| {
            bridge.incoming[0]
                .layout
                .unpack(black_box(&frame), &mut inputs)
                .expect("it was packed");
        });
        let ratio = (unpack + decide + pack) / baseline;
        println!(
            "{signals:7}  {baseline:11.0}  {unpack:9.0}  {decide:9.0}  {pack:7.0}  {ratio:14.1}"
        );
    }
}
