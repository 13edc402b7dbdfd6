//! A call that ends while its file is being read is counted once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::UNIX_EPOCH;

use probe_format::Image;
use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_tests::child::run_files;

use super::Live;

/// A file that gives a few words at a time, and lets the program go on before each.
struct Interrupted<'a>(File, &'a mut dyn FnMut());

impl Read for Interrupted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1();
        (&self.0).take(256).read(buffer)
    }
}

impl Seek for Interrupted<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// The calls of `held`, open or not, their ticks, and the ticks of the interval inside them.
fn held(path: &Path, meanwhile: &mut dyn FnMut()) -> [u64; 3] {
    let mut file = Interrupted(File::open(path).unwrap(), meanwhile);
    let mut image = Image::read(&mut file).unwrap();
    let alive_at = UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    image.steady_from(&mut file).unwrap();
    let process = Process::parse(&image, Liveness { alive_at, ..Liveness::certain(State::Running) }).unwrap();
    let main = &process.threads[0];
    let open =
        main.open.iter().filter(|open| process.probes[&open.probe].name == "Held").map(|open| open.certain_ticks);
    let node = main.nodes.values().find(|node| process.probes[&node.probe].name == "held").unwrap();
    [node.calls + u64::from(node.open), node.total, main.rows.values().map(|row| row.total).chain(open).sum()]
}

#[test]
fn no_figure_falls_wherever_in_a_reading_a_call_ends() {
    let directory = tempfile::tempdir().unwrap();
    let mut live = Live::start("in-and-out", directory.path(), &[]);
    let path = &run_files(directory.path())[0];
    for call in 1.. {
        live.round();
        let (before, mut reads) = (held(path, &mut || ()), 0);
        let during = held(path, &mut || {
            reads += 1;
            (reads == call).then(|| live.round());
        });
        if reads < call {
            return assert!(call > 100, "the file was read in only {reads} pieces");
        }
        let after = held(path, &mut || ());
        assert_eq!([before[0], during[0], after[0]], [call; 3]);
        let rises = |figure: usize| [before, during, after].is_sorted_by_key(|reading| reading[figure]);
        assert!(rises(1) && rises(2), "at read {call}: {before:?} {during:?} {after:?}");
    }
}
