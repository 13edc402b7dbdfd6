//! What the `DR_HOOK*` variables mean for the runtime, as values for those of its own that are unset.
//!
//! The runtime asks at its first probe, which may be a Rust one. It holds its lock, so nothing here allocates.

use std::ffi::CStr;
use std::io::{Cursor, Write};
use std::time::Duration;

use probe::host::Host;

use super::options::{is_on, number};
use crate::text::with_variable;

pub const SPAM_CALLS: [&CStr; 2] = [c"DR_HOOK_NVTX_SPAM_CALL_COUNT", c"DR_HOOK_ROCTX_SPAM_CALL_COUNT"];
pub const SPAM_TIME: [&CStr; 2] = [c"DR_HOOK_NVTX_SPAM_WT", c"DR_HOOK_ROCTX_SPAM_WT"];
/// With one of these the user has asked probe itself to record, and expects its table.
const ASKING: [&CStr; 7] = [
    c"PROBE_LEVEL",
    c"SCOREPLVL",
    c"PROBE_MODE",
    c"PROBE_OUT",
    c"PROBE_FILTER",
    c"PROBE_CATEGORIES",
    c"PROBE_COUNTERS",
];

static HOST: Host = Host(supply);

probe::__private::submit! { &HOST }

/// A linker takes from a static library only the objects that something refers to.
pub fn keep_host_linked() {
    std::hint::black_box((&HOST, &super::fiat::AT_LOAD));
}

/// DrHook takes seconds in any form that C reads, such as `1e-4`.
pub fn nanoseconds(seconds: &[u8]) -> Option<u64> {
    Duration::try_from_secs_f64(number(seconds)?).ok()?.as_nanos().try_into().ok()
}

fn supply(name: &CStr, give: &mut dyn FnMut(&[u8])) {
    if !is_on(c"DR_HOOK") {
        return;
    }
    let mut give_number = |names: [&CStr; 2], parse: fn(&[u8]) -> Option<u64>, unit: &str| {
        let mut text = Cursor::new([0; 24]);
        let number = names.into_iter().find_map(|name| with_variable(name, parse)?);
        if number.is_some_and(|number| write!(text, "{number}{unit}").is_ok()) {
            give(&text.get_ref()[..text.position() as usize]);
        }
    };
    match name.to_bytes() {
        b"PROBE_SPAM_CALLS" => give_number(SPAM_CALLS, number, ""),
        b"PROBE_SPAM_TIME" => give_number(SPAM_TIME, nanoseconds, "ns"),
        // The last variable that the level is read from, so that the user's own comes first.
        b"SCOREPLVL" => give(b"all"),
        b"PROBE_REPORT" if ASKING.iter().all(|name| with_variable(name, |_| ()).is_none()) => give(b"off"),
        b"PROBE_FORWARD" => match (is_on(c"DR_HOOK_NVTX"), is_on(c"DR_HOOK_ROCTX")) {
            (true, true) => give(b"nvtx,roctx"),
            (true, false) => give(b"nvtx"),
            (false, true) => give(b"roctx"),
            (false, false) => {}
        },
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_read_as_in_c() {
        let read = ["0.0001", "1e-4", "2", "0", "-1", "nan", "1e99", "soon"].map(|text| nanoseconds(text.as_bytes()));
        assert_eq!(read, [Some(100_000), Some(100_000), Some(2_000_000_000), Some(0), None, None, None, None]);
    }
}
