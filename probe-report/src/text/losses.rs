//! Why a trace lacks events, for reports and exports alike.

use probe_format::layout::header::flag;

use super::units::counted;

/// A sentence without its full stop, if any were lost. `flags` are those of the processes that lost them.
pub fn lost_events(lost: u64, flags: u64) -> Option<String> {
    let has = |flag| flags & flag != 0;
    let chunks = if has(flag::RING) {
        "the ring keeps only the latest, up to PROBE_TRACE_LIMIT"
    } else {
        "it reached PROBE_TRACE_LIMIT, or could not be written"
    };
    let fields = "it has no room for fields of over 64 KiB";
    let events = counted(lost, "event is", "events are");
    (lost > 0).then(|| match (has(flag::OVERSIZED), has(flag::DROPPED)) {
        (false, _) => format!("{events} not in the trace: {chunks}"),
        (true, false) => format!("{events} not whole in the trace: {fields}"),
        (true, true) => format!("{events} not in the trace, or not whole: {chunks}; and {fields}"),
    })
}
