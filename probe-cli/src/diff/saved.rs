//! The part of `probe report --json` that a diff reads. Other keys are passed over.
//!
//! The file may have a byte-order mark, be UTF-16 with one, have CRLF, and come from a pipe.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::json::SCHEMA;

const HOW_TO_SAVE: &str = "save a report with `probe report --json > FILE`";

#[derive(Deserialize)]
pub struct Report {
    #[serde(default)]
    pub processes: Vec<Process>,
    pub regions: Vec<Row>,
    #[serde(default)]
    pub events: Vec<Row>,
    #[serde(default)]
    pub repeats: Vec<Repeat>,
    pub ranks: Option<Ranks>,
    pub budget_percent: Option<f64>,
    #[serde(default)]
    pub estimated_metrics: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "the ranks")]
pub struct Ranks {
    #[serde(deserialize_with = "figure")]
    pub size: Option<f64>,
    pub missing: String,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a process")]
pub struct Process {
    pub program: String,
    pub run: String,
    pub host: String,
    pub state: String,
    #[serde(deserialize_with = "figure")]
    pub rank: Option<f64>,
    #[serde(deserialize_with = "figure")]
    pub repeat: Option<f64>,
    #[serde(deserialize_with = "figure")]
    pub wall_ns: Option<f64>,
    pub damaged: bool,
    pub incomplete: bool,
    pub metadata: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a repeat")]
pub struct Repeat {
    pub regions: Vec<Row>,
    #[serde(default)]
    pub events: Vec<Row>,
}

/// A region or an event. A missing figure is an error only if it is the one to compare.
#[derive(Deserialize)]
#[serde(expecting = "a region")]
pub struct Row {
    pub name: String,
    pub path: String,
    #[serde(default)]
    pub file: String,
    #[serde(default, deserialize_with = "figure")]
    pub line: Option<f64>,
    pub outcome: Option<String>,
    #[serde(default, alias = "count", deserialize_with = "figure")]
    pub calls: Option<f64>,
    #[serde(default, alias = "open", deserialize_with = "figure")]
    pub open_calls: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub total_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub rank_max_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub self_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub self_cpu_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub lost_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub unexplained_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub p99_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub min_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub p50_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub wait_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub latency_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub latency_p50_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub latency_p99_ns: Option<f64>,
    #[serde(default, deserialize_with = "figure")]
    pub allocs: Option<f64>,
    #[serde(default)]
    pub self_metrics: BTreeMap<String, Count>,
    #[serde(default)]
    pub estimated: bool,
    #[serde(default)]
    pub self_estimated: bool,
    #[serde(default)]
    pub throttled: bool,
}

#[derive(Deserialize)]
pub struct Count(#[serde(deserialize_with = "figure")] pub Option<f64>);

/// A float, since tools that rewrite JSON may spell a large number as one.
fn figure<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let number = Option::<serde_json::Number>::deserialize(from)?.and_then(|number| number.as_f64());
    match number {
        Some(number) if !(0.0..=u64::MAX as f64).contains(&number) => {
            Err(de::Error::custom(format_args!("{number:?} is not a time or a count")))
        }
        _ => Ok(number),
    }
}

impl Report {
    /// Reads UTF-8, or after a byte-order mark the UTF-16 that PowerShell's `>` writes.
    pub fn read(bytes: impl Read) -> Result<Self> {
        let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
        ensure!(!text.fill_buf()?.is_empty(), "the file is empty; {HOW_TO_SAVE}");
        let document: Value = match serde_json::from_reader(text) {
            Ok(document) => document,
            Err(error) if error.is_io() => bail!(error),
            Err(error) if error.is_eof() => bail!("the JSON is cut short ({error}); {HOW_TO_SAVE}"),
            Err(error) => bail!("neither a run file nor valid JSON ({error}); {HOW_TO_SAVE}"),
        };
        let lacks = |key| format!("this JSON is not a report, since it has no `{key}`; {HOW_TO_SAVE}");
        let schema = document.get("schema").with_context(|| lacks("schema"))?;
        ensure!(schema.as_f64() == Some(SCHEMA.into()), "its `schema` is {schema}, and this release reads {SCHEMA}");
        let regions = document.get("regions").with_context(|| lacks("regions"))?;
        ensure!(
            !regions
                .as_array()
                .into_iter()
                .flatten()
                .any(|row| ["rank", "thread", "step"].iter().any(|key| row.get(key).is_some())),
            "the report is split by rank, thread or step; save it without --by"
        );
        Ok(serde_path_to_error::deserialize(document)?)
    }
}
