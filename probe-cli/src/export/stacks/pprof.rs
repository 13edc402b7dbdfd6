//! pprof's gzipped protocol buffer: a sample for each stack. Names and tags are those of `profile.proto`.
//!
//! Messages that are written end to end read as one, so samples go out one at a time.

use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use probe_format::characters::escape;
use probe_format::metrics::{self, Unit};
use prost::Message;

use super::{CallTree, Weight};
use crate::export::Output;

/// Each with its unit. Those of the metrics that were measured follow.
const SAMPLE_TYPES: [(&str, &str); 2] = [("calls", "count"), ("time", "nanoseconds")];
/// These come last, so that the others keep their indices.
const CPU_TYPES: [(&str, Weight); 2] = [("cpu", Weight::Cpu), ("waiting", Weight::Waiting)];
const TIME_TYPE: usize = 1;
const MAPPING_ID: u64 = 1;

pub fn write(tree: &CallTree, weight: Weight, output: &mut Output) -> Result<()> {
    output.refuse_terminal("a pprof profile")?;
    let of_metrics = metrics::measured(tree.flags).map(|(_, figure)| match figure.unit {
        Unit::Count => (figure.pprof_type, "count"),
        Unit::Bytes => (figure.pprof_type, "bytes"),
    });
    let of_cpu = if tree.lacks_cpu_time { &[] } else { &CPU_TYPES[..] };
    let mut types: Vec<_> = SAMPLE_TYPES.into_iter().chain(of_metrics).collect();
    let default_type = of_cpu.iter().position(|&(_, its)| its == weight).map_or(TIME_TYPE, |place| types.len() + place);
    types.extend(of_cpu.iter().map(|&(name, _)| (name, "nanoseconds")));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&tables(tree, &types, default_type).encode_to_vec())?;
    for stack in &tree.stacks {
        let amounts = metrics::measured(tree.flags).map(|(index, _)| stack.amounts.get(index));
        let times = of_cpu.iter().map(|&(_, weight)| stack.nanos(weight));
        let sample = Sample {
            location_id: tree.frames_of(stack).map(|frame| frame as u64 + 1).collect(),
            value: [stack.calls, stack.self_ns].into_iter().chain(amounts).chain(times).map(signed).collect(),
        };
        gzip.write_all(&Profile { sample: Some(sample), ..Profile::default() }.encode_to_vec())?;
        output.write(&std::mem::take(gzip.get_mut()))?;
    }
    output.write(&gzip.finish()?)
}

fn signed(figure: u64) -> i64 {
    figure.try_into().unwrap_or(i64::MAX)
}

/// All but the samples.
fn tables(tree: &CallTree, types: &[(&str, &str)], default_type: usize) -> Profile {
    let mut string_table = vec![String::new()];
    // pprof prints names on a terminal as they are.
    let mut string = |text: &str| {
        string_table.push(escape(text).into_owned());
        string_table.len() as i64 - 1
    };
    let sample_type: Vec<_> =
        types.iter().map(|(name, unit)| ValueType { r#type: string(name), unit: string(unit) }).collect();
    let (mut function, mut location) = (Vec::new(), Vec::new());
    for (id, probe) in (1..).zip(&tree.frames) {
        let line = probe.line.into();
        function.push(Function { id, name: string(&probe.name), filename: string(&probe.file), start_line: line });
        location.push(Location { id, mapping_id: MAPPING_ID, line: Some(Line { function_id: id, line }) });
    }
    Profile {
        default_sample_type: sample_type[default_type].r#type,
        sample_type,
        sample: None,
        mapping: Some(Mapping { id: MAPPING_ID, has_functions: true, has_filenames: true, has_line_numbers: true }),
        location,
        function,
        string_table,
        time_nanos: signed(tree.started_unix_ns.unwrap_or(0)),
        duration_nanos: signed(tree.wall_ns.values().copied().fold(0, u64::saturating_add)),
    }
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, optional, tag = "2")]
    sample: Option<Sample>,
    #[prost(message, optional, tag = "3")]
    mapping: Option<Mapping>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(int64, tag = "14")]
    default_sample_type: i64,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    r#type: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
}

/// Tells pprof not to look for a binary to take names from.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_filenames: bool,
    #[prost(bool, tag = "9")]
    has_line_numbers: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, optional, tag = "4")]
    line: Option<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

/// Without `system_name`: where that equals the name, pprof takes it for C++ and cuts out what is in brackets.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
    #[prost(int64, tag = "5")]
    start_line: i64,
}
