//! The table that a program prints when it ends.
//!
//! This is all of the reader that every program links, so it leaves out what one process that has exited cannot need.

use probe_format::words::Words;
use probe_format::{Error, Image};

use super::{Options, render_with};
use crate::process::{Liveness, Process, State};
use crate::profile::Profile;

/// Shows each thread's slot and the words of its pages, so that only one thread is copied and parsed at a time.
pub type EachThreadsPages<'a> = &'a dyn Fn(&mut dyn FnMut(u32, &[u64]));

/// As [`super::render`], for a process whose `image` was made without its threads' pages.
pub fn render_at_exit(image: &Image, pages: EachThreadsPages, options: &Options) -> Result<String, Error> {
    let process = Process::parse(image, Liveness::certain(State::Exited))?;
    let profile = Profile::of_threads(&process, &|add| {
        pages(&mut |slot, words| add(&process.parse_thread(slot, &Vec::from_iter(Words(words).blocks().flatten()))));
    });
    Ok(render_with(&profile, options, None))
}
