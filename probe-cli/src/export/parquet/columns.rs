//! The shapes of columns, with Parquet's definition and repetition levels. Rows that have no value cost nothing here.

use std::fs::File;

use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::SerializedRowGroupWriter;

/// Small enough to stay in the processor's cache.
const BATCH_ROWS: usize = 1024;

pub struct Optional<T: DataType> {
    values: Vec<T::T>,
    definitions: Vec<i16>,
}

impl<T: DataType> Default for Optional<T> {
    fn default() -> Self {
        Self { values: Vec::new(), definitions: Vec::new() }
    }
}

impl<T: DataType> Optional<T> {
    /// Rows come in order, and those passed over are null.
    pub fn set(&mut self, row: usize, value: T::T) {
        self.definitions.resize(row, 0);
        self.definitions.push(1);
        self.values.push(value);
    }
}

pub struct Map<T: DataType> {
    keys: Vec<ByteArray>,
    values: Vec<T::T>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// How many rows the levels cover.
    rows: usize,
}

impl<T: DataType> Default for Map<T> {
    fn default() -> Self {
        Self { keys: Vec::new(), values: Vec::new(), definitions: Vec::new(), repetitions: Vec::new(), rows: 0 }
    }
}

impl<T: DataType> Map<T> {
    /// Rows come in order, and those passed over have empty maps.
    pub fn add(&mut self, row: usize, key: ByteArray, value: T::T) {
        self.pad(row);
        self.definitions.push(1);
        self.repetitions.push((self.rows > row).into());
        self.rows = row + 1;
        self.keys.push(key);
        self.values.push(value);
    }

    fn pad(&mut self, rows: usize) {
        let length = self.definitions.len() + rows.saturating_sub(self.rows);
        self.definitions.resize(length, 0);
        self.repetitions.resize(length, 0);
    }
}

/// A row group. Each method writes the next column, and empties what it was given.
pub struct Group<'a> {
    pub writer: SerializedRowGroupWriter<'a, File>,
    pub rows: usize,
}

impl Group<'_> {
    fn column<T: DataType>(&mut self, fill: impl FnOnce(&mut ColumnWriterImpl<T>) -> Result<usize>) -> Result<()> {
        let missing = || ParquetError::General("the schema lacks a column".into());
        let mut column = self.writer.next_column()?.ok_or_else(missing)?;
        fill(column.typed())?;
        column.close()
    }

    pub fn required<T: DataType>(&mut self, values: &mut Vec<T::T>) -> Result<()> {
        self.column::<T>(|column| column.write_batch(values, None, None))?;
        values.clear();
        Ok(())
    }

    /// Texts by their indices in a table.
    pub fn indexed(&mut self, indices: &mut Vec<u32>, table: &[ByteArray]) -> Result<()> {
        // Copying a text counts a reference, so a slot that already has the right one is left alone.
        let (mut batch, mut held) = (vec![ByteArray::new(); BATCH_ROWS], [None; BATCH_ROWS]);
        self.column::<ByteArrayType>(|column| {
            let write = |indices: &[u32]| {
                for ((slot, held), &index) in batch.iter_mut().zip(&mut held).zip(indices) {
                    if held.replace(index) != Some(index) {
                        *slot = table[index as usize].clone();
                    }
                }
                column.write_batch(&batch[..indices.len()], None, None)
            };
            indices.chunks(BATCH_ROWS).map(write).sum()
        })?;
        indices.clear();
        Ok(())
    }

    pub fn optional<T: DataType>(&mut self, optional: &mut Optional<T>) -> Result<()> {
        let Optional { values, mut definitions } = std::mem::take(optional);
        definitions.resize(self.rows, 0);
        self.column::<T>(|column| column.write_batch(&values, Some(&definitions), None))
    }

    pub fn map<T: DataType>(&mut self, map: &mut Map<T>) -> Result<()> {
        let mut map = std::mem::take(map);
        map.pad(self.rows);
        let (definitions, repetitions) = (Some(&map.definitions[..]), Some(&map.repetitions[..]));
        self.column::<ByteArrayType>(|column| column.write_batch(&map.keys, definitions, repetitions))?;
        self.column::<T>(|column| column.write_batch(&map.values, definitions, repetitions))
    }
}
