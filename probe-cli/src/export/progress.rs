//! A bar on the terminal, once an export has gone on for a while. It follows the bytes read from the run's files.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::interrupt;
use crate::terminal::warn;

const QUIET_TIME: Duration = Duration::from_millis(500);
const TEMPLATE: &str = "exporting {wide_bar} {percent:>3}%, {eta} left";

/// Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    /// Whether the bar is yet to be shown.
    waiting: bool,
    /// Where the bar stands at the end of the present file.
    file_end: u64,
}

impl Progress {
    /// There is no bar unless it is `wanted` and stderr is a terminal.
    pub fn new(files: &[PathBuf], wanted: bool) -> Self {
        let total = files.iter().map(|path| size(path)).sum();
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style).with_finish(ProgressFinish::AndClear), waiting: wanted, file_end: 0 }
    }

    /// The files before this one are done.
    pub fn begin_file(&mut self, path: &Path) -> io::Result<()> {
        let rest = self.file_end - self.bar.position();
        self.advance(rest)?;
        self.file_end += size(path);
        Ok(())
    }

    /// Reading through this moves the bar, and fails after Ctrl-C.
    pub fn watch<R>(&mut self, file: R) -> Watched<'_, R> {
        Watched { file, progress: self }
    }

    /// A line on stderr, above the bar.
    pub fn warn(&self, message: impl Display) {
        self.bar.suspend(|| warn(message));
    }

    fn advance(&mut self, bytes: u64) -> io::Result<()> {
        if self.waiting && self.bar.elapsed() > QUIET_TIME {
            self.waiting = false;
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(self.file_end.min(self.bar.position() + bytes));
        interrupt::check()
    }
}

fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |found| found.len())
}

pub struct Watched<'a, R> {
    file: R,
    progress: &'a mut Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(buffer)?;
        self.progress.advance(bytes as u64).map(|()| bytes)
    }
}

impl<R: Seek> Seek for Watched<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
