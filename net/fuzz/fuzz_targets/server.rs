//! Any bytes, as messages or as calls, get an answer or end their own connection.
//!
//! The server runs in this process, on a loopback port.
#![no_main]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/serve/client.rs"]
mod client;
#[path = "../../tests/serve/garbage.rs"]
mod garbage;

use garbage::Target;
use std::sync::Mutex;

/// A federation takes long to set up, so it serves for several inputs.
const INPUTS_PER_TARGET: u32 = 100;

/// One for messages and one for calls, whose federates may resign.
static TARGETS: Mutex<[(u32, Option<Target>); 2]> = Mutex::new([(0, None), (0, None)]);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, bytes)) = bytes.split_first() else { return };
    let (inputs, target) = &mut TARGETS.lock().unwrap()[usize::from(choice % 2)];
    *inputs += 1;
    target.take_if(|_| inputs.is_multiple_of(INPUTS_PER_TARGET));
    let target = target.get_or_insert_with(Target::new);
    if choice % 2 == 0 { target.frame(bytes) } else { target.call(bytes) }
});
