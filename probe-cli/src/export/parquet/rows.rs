//! The schema, and the rows of one row group while they gather.

use std::fs::File;

use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::SerializedFileWriter;
use probe_format::schema::Value;

use super::columns::{Group, Map, Optional};
use crate::export::arguments::{Arguments, widen};
use crate::export::item::RowKind;
use crate::export::{Item, Source};

const MAX_ROWS: usize = 1 << 18;
/// For the texts and fields of a row group.
const MAX_PAYLOAD_BYTES: usize = 16 << 20;
/// What a text or a field takes in memory beside its characters, roughly.
const BYTES_FOR_EACH_VALUE: usize = 128;

/// Fields are in a map for each type, so that all programs and all ranks have one schema.
pub fn schema(partitioned: bool) -> String {
    let map = |name, value| {
        let entry = format!("required binary key (STRING); required {value};");
        format!("required group {name} (MAP) {{ repeated group key_value {{ {entry} }} }}")
    };
    let maps = [
        map("integers", "int64 value"),
        map("floats", "double value"),
        map("flags", "boolean value"),
        map("texts", "binary value (STRING)"),
    ];
    format!(
        "message probe {{
            {rank}
            required binary thread (STRING);
            required int64 begin_ns;
            required int64 end_ns;
            required int32 depth;
            required binary kind (STRING);
            required binary name (STRING);
            optional binary details (STRING);
            optional binary outcome (STRING);
            required boolean unfinished;
            required boolean clipped;
            {maps}
            required boolean start_lost;
            required boolean end_lost;
        }}",
        rank = if partitioned { "" } else { "optional int32 rank;" },
        maps = maps.concat(),
    )
}

#[derive(Default)]
pub struct Rows {
    threads: Vec<u32>,
    begins: Vec<i64>,
    ends: Vec<i64>,
    depths: Vec<i32>,
    kinds: Vec<u32>,
    probes: Vec<u32>,
    details: Optional<ByteArrayType>,
    outcomes: Optional<ByteArrayType>,
    unfinished: Vec<bool>,
    clipped: Vec<bool>,
    start_lost: Vec<bool>,
    end_lost: Vec<bool>,
    integers: Map<Int64Type>,
    floats: Map<DoubleType>,
    flags: Map<BoolType>,
    texts: Map<ByteArrayType>,
    payload_bytes: usize,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.begins.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.begins.len() >= MAX_ROWS || self.payload_bytes >= MAX_PAYLOAD_BYTES
    }

    #[inline]
    pub fn push(&mut self, source: &Source, item: &Item, kind: RowKind) {
        if item.payload.is_some() || !item.messages.is_empty() {
            self.push_payload(source, item);
        }
        let signed = |time: u64| time.try_into().unwrap_or(i64::MAX);
        self.threads.push(item.entry.thread as u32);
        self.begins.push(signed(item.entry.begin));
        self.ends.push(signed(item.end));
        self.depths.push(item.depth as i32);
        self.kinds.push(kind as u32);
        self.probes.push(item.entry.probe as u32);
        self.unfinished.push(item.unfinished);
        self.clipped.push(item.clipped);
        self.start_lost.push(item.start_lost);
        self.end_lost.push(item.end_lost);
    }

    fn push_payload(&mut self, source: &Source, item: &Item) {
        let row = self.begins.len();
        let mut text = |text: String| {
            self.payload_bytes += BYTES_FOR_EACH_VALUE + text.capacity();
            ByteArray::from(text.into_bytes())
        };
        if let Some(details) = item.details(source) {
            self.details.set(row, text(details));
        }
        if let Some(outcome) = item.outcome(source) {
            self.outcomes.set(row, text(outcome.into()));
        }
        for (name, value) in Arguments::fields(source, item).0 {
            let name = text(name);
            match value {
                Value::Unsigned(number) if i64::try_from(number).is_ok() => self.integers.add(row, name, number as i64),
                Value::Signed(number) if i64::try_from(number).is_ok() => self.integers.add(row, name, number as i64),
                Value::F32(number) => self.floats.add(row, name, widen(number)),
                Value::F64(number) => self.floats.add(row, name, number),
                Value::Bool(flag) => self.flags.add(row, name, flag),
                Value::None => {}
                other => self.texts.add(row, name, text(other.to_string())),
            }
        }
    }

    /// Writes them as a row group, in the order of the [`schema`], and starts anew.
    pub fn write(
        &mut self,
        file: &mut SerializedFileWriter<File>,
        threads: &[ByteArray],
        names: &[ByteArray],
        partitioned: bool,
    ) -> Result<()> {
        let mut group = Group { writer: file.next_row_group()?, rows: self.begins.len() };
        if !partitioned {
            group.optional(&mut Optional::<Int32Type>::default())?;
        }
        group.indexed(&mut self.threads, threads)?;
        group.required::<Int64Type>(&mut self.begins)?;
        group.required::<Int64Type>(&mut self.ends)?;
        group.required::<Int32Type>(&mut self.depths)?;
        group.indexed(&mut self.kinds, &RowKind::WORDS.map(ByteArray::from))?;
        group.indexed(&mut self.probes, names)?;
        group.optional(&mut self.details)?;
        group.optional(&mut self.outcomes)?;
        group.required::<BoolType>(&mut self.unfinished)?;
        group.required::<BoolType>(&mut self.clipped)?;
        group.map(&mut self.integers)?;
        group.map(&mut self.floats)?;
        group.map(&mut self.flags)?;
        group.map(&mut self.texts)?;
        group.required::<BoolType>(&mut self.start_lost)?;
        group.required::<BoolType>(&mut self.end_lost)?;
        self.payload_bytes = 0;
        group.writer.close().map(drop)
    }
}
