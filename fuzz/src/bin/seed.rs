//! Usage: `seed CORPUS FILE..`. Puts run files into the corpus, and checks that they still read as whole.

use std::error::Error;
use std::io::Cursor;
use std::path::PathBuf;
use std::{env, fs};

use probe_format::Image;
use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_report::trace::Timeline;

/// Whether it is whole, and the numbers of probes, threads and events.
fn summary(file: &[u8]) -> Result<(bool, usize, usize, u64), Box<dyn Error>> {
    let image = Image::read(&mut Cursor::new(file))?;
    let process = Process::parse(&image, Liveness::certain(State::Killed))?;
    let events = Timeline::open(Cursor::new(file), &image)?.events();
    Ok((process.damage.is_none(), process.probes.len(), process.threads.len(), events))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let corpus = paths.next().ok_or("usage: seed CORPUS FILE..")?;
    fs::create_dir_all(&corpus)?;
    for (number, path) in paths.enumerate() {
        let file = fs::read(&path)?;
        // Multiples of an odd number with mixed bits vary every part of the choice.
        for choice in (0..16_u32).map(|index| index.wrapping_mul(0x9e37_79b9)) {
            let input = probe_fuzz::input_of(&file, choice);
            assert_eq!(summary(&probe_fuzz::file_of(&input).0)?, summary(&file)?, "{}", path.display());
            fs::write(corpus.join(format!("seed-{number}-{choice:x}")), input)?;
        }
    }
    Ok(())
}
