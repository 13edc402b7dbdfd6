//! The names beside a run file, by which it can be read after a rebuild or on another machine.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use probe_report::process::Object;

use super::Name;
use crate::terminal::warn;

const EXTENSION: &str = "names";

/// By object and offset. An object's key has all that identifies it, so the names of another run cannot mislead.
type Names = BTreeMap<String, BTreeMap<u64, Name>>;

pub struct Saved {
    path: PathBuf,
    names: Names,
}

fn key(Object { path, bytes, modified_ns, checksum }: &Object) -> String {
    format!("{bytes} {modified_ns} {checksum:016x} {path}")
}

fn read(path: &Path) -> Result<Names> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Names::new()),
        found => ensure!(found?.is_file(), "not a regular file"),
    }
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

impl Saved {
    /// Empty if there are none.
    pub fn beside(run_file: &Path) -> Self {
        let path = run_file.with_extension(EXTENSION);
        let names = read(&path).inspect_err(|error| warn(format_args!("ignoring {}: {error}", path.display())));
        Self { names: names.unwrap_or_default(), path }
    }

    pub fn get(&self, object: &Object, offset: u64) -> Option<Name> {
        self.names.get(&key(object))?.get(&offset).cloned()
    }

    pub fn keep(&mut self, object: &Object, offset: u64, name: Name) -> Name {
        self.names.entry(key(object)).or_default().insert(offset, name.clone());
        name
    }

    pub fn write(&self) -> Result<()> {
        let write = || {
            let mut file = AtomicWriteFile::open(&self.path)?;
            file.write_all(&serde_json::to_vec(&self.names)?)?;
            anyhow::Ok(file.commit()?)
        };
        write().with_context(|| self.path.display().to_string())
    }
}
