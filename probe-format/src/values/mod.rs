//! Values as people type them, read in one way for the recorder's variables and the command's flags.
//!
//! Nothing here allocates or uses floating point, since the recorder's host may forbid either.

mod doubt;
mod number;

use crate::characters::trim;
use crate::layout::header::flag;
use crate::metrics::PERF_EVENTS;

pub use doubt::Doubt;
use number::Decimal;

const SECOND: u64 = 1_000_000_000;
const TIME_UNITS: [(&[&str], u64); 6] = [
    (&["ns"], 1),
    // The micro sign, and the Greek letter that looks the same.
    (&["us", "µs", "μs"], 1000),
    (&["ms"], 1_000_000),
    (&["s", "sec", "secs", "second", "seconds"], SECOND),
    (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
    (&["h", "hr", "hrs", "hour", "hours"], 3600 * SECOND),
];
const SIZE_UNITS: [(&[&str], u64); 5] =
    [(&[""], 1), (&["k"], 1 << 10), (&["m"], 1 << 20), (&["g"], 1 << 30), (&["t"], 1 << 40)];

/// How regions are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// A row for each region.
    #[default]
    Table,
    /// A row for each chain of calls.
    Tree,
}

/// The nearest number of nanoseconds to `1.5ms` or `1h 30m`, or the most that fit. A bare number is seconds.
pub fn duration(text: &str) -> Result<u64, &'static str> {
    let text = trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match sum_of_times(unsigned) {
        None => Err("expected a number and ns, us, ms, s, m or h, as in 1.5ms or 1h30m; a bare number is seconds"),
        Some(1..) if text.starts_with('-') => Err("a time cannot be negative"),
        Some(nanos) => Ok(nanos),
    }
}

fn sum_of_times(mut text: &str) -> Option<u64> {
    if let (seconds, "") = Decimal::split(text)? {
        return Some(seconds.times_rounded(SECOND));
    }
    let (mut sum, mut previous_unit) = (0u64, u64::MAX);
    while !text.is_empty() {
        let (number, rest) = Decimal::split(text)?;
        let (word, rest) = rest.split_at(
            rest.find(|it: char| it.is_ascii_digit() || it.is_whitespace() || it.is_ascii_punctuation())
                .unwrap_or(rest.len()),
        );
        let unit = unit(word, &TIME_UNITS).filter(|&unit| unit < previous_unit)?;
        (sum, previous_unit, text) = (sum.saturating_add(number.times_rounded(unit)), unit, trim(rest));
    }
    Some(sum)
}

/// The bytes in `64M` or `1.5 GiB`. Units are powers of 1,024, and a bare number is bytes.
pub fn size(text: &str) -> Option<u64> {
    let (number, word) = Decimal::split(trim(text))?;
    number.times(unit(word.trim_end_matches(['b', 'B']).trim_end_matches(['i', 'I']), &SIZE_UNITS)?)
}

/// What [`metrics`] takes.
pub const METRICS: &str = "`cpu`, `none`, or a list of `page-faults`, `context-switches`, `instructions`, `cycles`, \
                           `cache-misses` and `branch-misses`";

/// What is to be measured beside calls and times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metrics {
    /// Whether threads tell running from waiting.
    pub cpu_time: bool,
    /// The [`flag::counted`] of each perf event.
    pub perf_events: u64,
}

/// Events add to CPU time, unless the list has `none` too. Other names are shown to `unknown`, and passed over.
pub fn metrics(text: &str, unknown: &mut dyn FnMut(&str)) -> Option<Metrics> {
    let (mut cpu, mut none, mut perf_events) = (false, false, 0);
    for name in text.split([',', ' ']).map(trim).filter(|name| !name.is_empty()) {
        let is = |word: &str| name.eq_ignore_ascii_case(word);
        match PERF_EVENTS.iter().position(|event| is(event.figure.key) || event.alias.is_some_and(is)) {
            Some(event) => perf_events |= flag::counted(event),
            None if is("cpu") => cpu = true,
            None if is("none") || is("off") => none = true,
            None => unknown(name),
        }
    }
    (cpu != none || (!cpu && perf_events != 0)).then_some(Metrics { cpu_time: !none, perf_events })
}

/// What [`sample_interval`] takes.
pub const SAMPLE_INTERVALS: &str = "`on`, `off`, or an interval from 50us to 10s, as in `500us`";
/// The CPU time between two samples, in nanoseconds, unless the user chooses it. The usual kernel ticks more often,
/// so this adds no interrupts, which are dear in a virtual machine.
const USUAL_SAMPLE_INTERVAL: u64 = 5_000_000;

/// The nanoseconds between two samples, or `None` inside for `off`.
pub fn sample_interval(text: &str) -> Option<Option<u64>> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| trim(text).eq_ignore_ascii_case(word));
    match duration(text) {
        _ if is_any(["on", "1", "true", "yes"]) => Some(Some(USUAL_SAMPLE_INTERVAL)),
        _ if is_any(["off", "0", "false", "no"]) => Some(None),
        nanos => nanos.ok().filter(|nanos| (50_000..=10 * SECOND).contains(nanos)).map(Some),
    }
}

/// What [`throttle`] takes.
pub const THROTTLES: &str = "a percentage above 0 and up to 100, as in `5%`, or `off`";

/// The millionths that a throttle allows, or `None` inside for `off`.
pub fn throttle(text: &str) -> Option<Option<u64>> {
    if trim(text).eq_ignore_ascii_case("off") { Some(None) } else { budget(text).map(Some) }
}

/// As [`share`], and above 0.
pub fn budget(text: &str) -> Option<u64> {
    share(text).filter(|&millionths| millionths > 0)
}

/// The millionths in a percentage from 0 to 100, with or without its `%`.
pub fn share(text: &str) -> Option<u64> {
    let text = trim(text);
    let (percent, rest) = Decimal::split(text.strip_prefix('+').unwrap_or(text))?;
    percent.times(10_000).filter(|millionths| rest.trim_matches('%').is_empty() && *millionths <= 1_000_000)
}

fn unit(word: &str, units: &[(&[&str], u64)]) -> Option<u64> {
    units.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(word))).map(|&(_, unit)| unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        let cases: [(u64, &[&str]); 7] = [
            (1_500_000, &["1500000ns", "1500us", "1500 µs", "1500μS", " 1.5 MS ", ".0015s", "+0.0015", "1.5E-3"]),
            (90 * SECOND, &["90", "90.", "9e+1s", "90 sec", "1.5m", "1.5 Min", "1m30s", "1 minute 30 seconds"]),
            (5400 * SECOND, &["1.5h", "90m", "1h30m", "1 hour 29min 60s"]),
            (0, &["0", "-0", "0h", "0e99999999999", "0.4ns", "1e-99999999999"]),
            (1, &["0.5ns", "0.00000000099999999999999999999999999999999999999999999999"]),
            (86_400 * SECOND + 1, &["86400.000000001", "24h1ns"]),
            (u64::MAX, &["18446744073709551615ns", "1e30", "1e99999999999", "9999999h 59m"]),
        ];
        for (nanos, texts) in cases {
            texts.iter().for_each(|text| assert_eq!(duration(text), Ok(nanos), "{text}"));
        }
    }

    #[test]
    fn anything_else_is_no_duration() {
        for text in ["", ".", "ms", "1,5s", "nan", "infs", "1e", "1 2", "1h30", "30m1h", "1s1s", "1:30", "1h-5m", "++1"]
        {
            assert!(duration(text).is_err_and(|error| error.starts_with("expected")), "{text}");
        }
        assert_eq!(duration("-1m"), Err("a time cannot be negative"));
    }

    #[test]
    fn a_duration_is_what_floating_point_makes_of_it_where_that_is_exact() {
        for (digits, exponent) in (0..2000).flat_map(|digits| (-7..3).map(move |exponent| (digits, exponent))) {
            let text = format!("{}.{:02}e{exponent}", digits / 100, digits % 100);
            assert_eq!(duration(&text), Ok((text.parse::<f64>().unwrap() * 1e9).round() as u64), "{text}");
        }
    }

    #[test]
    fn lists_of_metrics_read_as_people_type_them() {
        let read = |text| {
            let mut unknown = Vec::new();
            let found = metrics(text, &mut |name| unknown.push(name.to_owned()));
            (found.map(|found| (found.cpu_time, found.perf_events >> 32)), unknown.join("|"))
        };
        assert_eq!(read(" CPU, "), (Some((true, 0)), String::new()));
        assert_eq!(read("off"), (Some((false, 0)), String::new()));
        assert_eq!(read("Page-Faults cs, cpu-cycles"), (Some((true, 0b1011)), String::new()));
        assert_eq!(read("none,instructions"), (Some((false, 0b100)), String::new()));
        assert_eq!(read("flops,faults,watts"), (Some((true, 1)), "flops|watts".to_owned()));
        assert_eq!(["", ",", "cpu,none", "flops"].map(|text| read(text).0), [None; 4]);
        assert!(PERF_EVENTS.iter().all(|event| METRICS.contains(event.figure.key)));
    }

    #[test]
    fn a_sample_interval_is_a_switch_or_a_time_within_limits() {
        let usual = Some(USUAL_SAMPLE_INTERVAL);
        let read = ["ON", "1", "off", "0", "500 µs", "1s"].map(sample_interval);
        assert_eq!(read, [usual, usual, None, None, Some(500_000), Some(SECOND)].map(Some));
        assert_eq!(["", "49us", "1000", "1kHz", "-1ms"].map(sample_interval), [None; 5]);
    }

    #[test]
    fn sizes_and_budgets_read_as_people_type_them() {
        let sizes = ["64M", "64 MiB", "1.5g", "10kb", "512", "64B"];
        assert_eq!(sizes.map(size), [64 << 20, 64 << 20, 1536 << 20, 10240, 512, 64].map(Some));
        assert_eq!(["", "M", "-1M", "1,5M", "1E", "9999999999T"].map(size), [None; 6]);
        assert_eq!(["2", "2%", " +2.0 % ", "2e0", "0.02"].map(budget), [20_000, 20_000, 20_000, 20_000, 200].map(Some));
        assert_eq!(["", "%", "0", "0.00001", "101%", "-1", "2x"].map(budget), [None; 7]);
    }
}
