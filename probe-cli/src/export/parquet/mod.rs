//! A Parquet data set, partitioned as Hive does it: `rank=3/part-0.parquet`, with a file for each process.
//!
//! The rank is in the folder's name alone, since some readers refuse to find it in both places. Others fail if no
//! folder has a rank, so a run without ranks is not partitioned, and has a column of nulls instead.

mod columns;
mod rows;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::item::RowKind;
use super::labels::Labels;
use super::{Item, Sink, Source};
use rows::Rows;

pub struct Parquet {
    directory: PathBuf,
    partitioned: bool,
    files: u64,
    writer: Option<SerializedFileWriter<File>>,
    labels: Labels,
    /// By thread.
    threads: Vec<ByteArray>,
    /// By probe.
    names: Vec<ByteArray>,
    rows: Rows,
}

impl Parquet {
    pub fn new(directory: PathBuf, has_ranks: bool) -> Self {
        let (labels, threads, names, rows) = Default::default();
        Self { directory, partitioned: has_ranks, files: 0, writer: None, labels, threads, names, rows }
    }

    #[inline]
    fn add(&mut self, source: &Source, item: &Item, kind: RowKind) -> Result<()> {
        self.rows.push(source, item, kind);
        if self.rows.is_full() { self.write_rows() } else { Ok(()) }
    }

    fn write_rows(&mut self) -> Result<()> {
        let writer = self.writer.as_mut().context("a row belongs to no process")?;
        self.rows.write(writer, &self.threads, &self.names, self.partitioned).map_err(cause)
    }
}

impl Sink for Parquet {
    fn process(&mut self, source: &Source) -> Result<()> {
        let folder = self.directory.join(match source.process.facts.rank {
            Some(rank) => format!("rank={rank}"),
            None if self.partitioned => "rank=__HIVE_DEFAULT_PARTITION__".into(),
            None => "no-rank".into(),
        });
        fs::create_dir_all(&folder)?;
        let file = File::create_new(folder.join(format!("part-{}.parquet", self.files)))?;
        self.files += 1;
        let schema = Arc::new(parse_message_type(&rows::schema(self.partitioned))?);
        self.writer = Some(SerializedFileWriter::new(file, schema, Arc::new(properties())).map_err(cause)?);
        self.threads.clear();
        self.names = source.probes.iter().map(|probe| probe.name.as_str().into()).collect();
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        let label = self.labels.claim(source.process.facts.rank, source.threads[self.threads.len()].name.clone());
        self.threads.push(label.into_bytes().into());
        Ok(())
    }

    #[inline]
    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.add(source, item, item.interval_kind(source))
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.add(source, item, RowKind::Instant)
    }

    fn end_process(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.write_rows()?;
        }
        self.writer.take().map_or(Ok(()), |writer| writer.close().map(drop).map_err(cause))
    }
}

/// Only times have statistics, which let a query skip row groups. Page indexes would grow in memory with the file.
fn properties() -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    for time in ["begin_ns", "end_ns"] {
        properties = properties
            .set_column_dictionary_enabled(time.into(), false)
            .set_column_encoding(time.into(), Encoding::DELTA_BINARY_PACKED)
            .set_column_statistics_enabled(time.into(), EnabledStatistics::Chunk);
    }
    properties.build()
}

/// The system's own words for a full disk, without the library's around them.
fn cause(error: ParquetError) -> anyhow::Error {
    match error {
        ParquetError::External(cause) => anyhow::Error::from_boxed(cause),
        other => other.into(),
    }
}
