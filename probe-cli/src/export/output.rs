//! Where an export goes. A file gets its name only once it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use probe_format::layout::EXTENSION;

use super::interrupt;

const BUFFER_BYTES: usize = 256 << 10;
/// Names of open descriptors. Even where one leads to a file, replacing that would cut off the shell that opened it.
const DESCRIPTORS: [&str; 3] = ["/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// A file or a stream. Dropping it unfinished leaves no file behind.
pub struct Output {
    writer: BufWriter<File>,
    /// The same file, unless this is a stream.
    pending: Option<AtomicWriteFile>,
    path: PathBuf,
    bytes: u64,
}

impl Output {
    /// `-` is stdout. It refuses to write to a run file.
    pub fn create(path: &Path, run_files: &[PathBuf]) -> Result<Self> {
        let path = if path == Path::new("-") { Path::new("/dev/stdout") } else { path };
        let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
        let is_input = identity(path).is_some_and(|own| run_files.iter().any(|file| identity(file) == Some(own)));
        let place = path.display();
        ensure!(!is_input, "{place} is a file of this run; give -o another name");
        refuse_run_file_name(path)?;
        let is_directory = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(!is_directory, "{place} names a directory; give -o the name of a file");
        let (file, pending) = open(path).with_context(|| cannot_write(path))?;
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), pending, path: path.to_owned(), bytes: 0 })
    }

    pub fn is_stream(&self) -> bool {
        self.pending.is_none()
    }

    /// For a binary format.
    pub(super) fn refuse_terminal(&self, what: &str) -> Result<()> {
        ensure!(
            !self.writer.get_ref().is_terminal(),
            "{what} is binary, and not for a terminal; give -o a file's name"
        );
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        self.writer.write_all(bytes).with_context(|| cannot_write(&self.path))
    }

    /// Returns how many bytes were written.
    pub fn finish(mut self) -> Result<u64> {
        let flushed = self.writer.flush().and_then(|()| interrupt::check());
        let committed = flushed.and_then(|()| self.pending.map_or(Ok(()), AtomicWriteFile::commit));
        committed.with_context(|| cannot_write(&self.path))?;
        Ok(self.bytes)
    }
}

pub(super) fn refuse_run_file_name(path: &Path) -> Result<()> {
    let is_taken = path.extension().is_some_and(|extension| extension == EXTENSION);
    ensure!(!is_taken, "{}: only run files end in .{EXTENSION}; give -o another name", path.display());
    Ok(())
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn open(path: &Path) -> io::Result<(File, Option<AtomicWriteFile>)> {
    if path == Path::new("/dev/stdout") {
        return Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None));
    }
    let place = match fs::metadata(path) {
        Ok(found) if !found.is_file() || DESCRIPTORS.iter().any(|prefix| path.starts_with(prefix)) => {
            return Ok((File::options().append(true).open(path)?, None));
        }
        // Through a symbolic link, which stays one.
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => path.to_owned(),
    };
    interrupt::defer()?;
    let pending = AtomicWriteFile::open(place)?;
    Ok((pending.as_file().try_clone()?, Some(pending)))
}
