//! An export that is a directory. It is built beside its place, and gets its name only once it is whole.
//!
//! Each has a list of what was written into it. A directory is replaced only if it holds nothing else.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::interrupt;
use super::output::{cannot_write, refuse_run_file_name};

/// Readers of Parquet pass over a name that begins with a dot.
const MANIFEST: &str = ".probe-export";

/// Dropping it unfinished leaves nothing behind.
pub struct Directory {
    /// Holds the new export, and for a moment the old one.
    staging: TempDir,
    /// As the user gave it.
    name: PathBuf,
    /// Where that leads, so that a symbolic link stays one.
    place: PathBuf,
}

impl Directory {
    pub fn create(name: &Path) -> Result<Self> {
        ensure!(name != Path::new("-"), "this format is a directory, and cannot go to stdout; give -o a name for it");
        refuse_run_file_name(name)?;
        let plain: PathBuf = name.components().collect();
        let place = fs::canonicalize(&plain).or_else(|_| std::path::absolute(&plain));
        let place = place.with_context(|| cannot_write(name))?;
        let is_current = std::env::current_dir().is_ok_and(|current| current.starts_with(&place));
        ensure!(!is_current, "{}: the export cannot replace the working directory; give -o a new name", name.display());
        check_replaceable(name, &place)?;
        let stage = || {
            interrupt::defer()?;
            let parent = place.parent().ok_or(ErrorKind::InvalidInput)?;
            // This error is plainer than that of a temporary name in it.
            fs::metadata(parent)?;
            let staging = tempfile::Builder::new().prefix(".probe-export.").tempdir_in(parent)?;
            fs::create_dir(staging.path().join("new")).map(|()| staging)
        };
        Ok(Self { staging: stage().with_context(|| cannot_write(name))?, name: name.to_owned(), place })
    }

    /// Where to write.
    pub fn path(&self) -> PathBuf {
        self.staging.path().join("new")
    }

    /// Returns how many bytes were written.
    pub fn finish(self) -> Result<u64> {
        let bytes = self.seal().with_context(|| cannot_write(&self.name))?;
        let replaces = check_replaceable(&self.name, &self.place)?;
        self.move_into_place(replaces).with_context(|| cannot_write(&self.name))?;
        Ok(bytes)
    }

    fn seal(&self) -> io::Result<u64> {
        let (root, mut manifest, mut bytes) = (self.path(), String::new(), 0);
        walk(&root, Path::new(""), &mut |entry| {
            manifest += &format!("{}\n", entry.display());
            interrupt::check()?;
            let file = fs::File::open(root.join(entry))?;
            bytes += file.metadata()?.len();
            // A network file system may tell of a full disk only now.
            file.sync_all()
        })?;
        fs::write(root.join(MANIFEST), manifest).and_then(|()| interrupt::check()).map(|()| bytes)
    }

    fn move_into_place(&self, replaces: bool) -> io::Result<()> {
        if !replaces {
            return fs::rename(self.path(), &self.place);
        }
        let old = self.staging.path().join("old");
        fs::rename(&self.place, &old)?;
        fs::rename(self.path(), &self.place).or_else(|error| fs::rename(&old, &self.place).and(Err(error)))
    }
}

/// Whether there is something to replace. It is an error if that is more than an export.
fn check_replaceable(name: &Path, place: &Path) -> Result<bool> {
    let shown = name.display();
    match fs::symlink_metadata(place) {
        Ok(found) => ensure!(found.is_dir(), "{shown} is a file, and this format is a directory; give -o another name"),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        Err(error) => bail!("{}: {error}", cannot_write(name)),
    }
    let manifest = fs::read_to_string(place.join(MANIFEST)).unwrap_or_default();
    let own: HashSet<_> = manifest.lines().chain([MANIFEST]).map(Path::new).collect();
    let checked = walk(place, Path::new(""), &mut |entry| match own.contains(entry) {
        true => Ok(()),
        false => Err(io::Error::other(format!("it holds `{}`, which no export wrote", entry.display()))),
    });
    match checked {
        Ok(()) => Ok(true),
        Err(error) => bail!("{shown} is left as it is: {error}; give -o a new or empty directory"),
    }
}

/// Visits all below `root/inner`, by paths from `root`, without following links.
fn walk(root: &Path, inner: &Path, visit: &mut impl FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(inner))? {
        let entry = entry?;
        let path = inner.join(entry.file_name());
        visit(&path)?;
        if entry.file_type()?.is_dir() {
            walk(root, &path, visit)?;
        }
    }
    Ok(())
}
