//! Cut and damaged run files give what is whole and say so, or fail with the cause.

mod crafted;
mod exercise;

use std::fs;
use std::io::{BufRead, BufReader, Cursor};
use std::ops::Range;
use std::path::Path;
use std::process::Stdio;

use exercise::{Outcome, exercise, read};
use fastrand::Rng;
use probe_format::chunks::Snapshot;
use probe_format::layout::{appended, header, snapshot};
use probe_report::process::Identity;
use probe_tests::scenario::{Run, STATS, TRACE};
use probe_tests::{probe, program};

const WORKLOAD: &str = env!("CARGO_BIN_EXE_workload");

fn recorded(path: &str, arguments: &str, variables: &str) -> Vec<u8> {
    fs::read(&Run::of(program(path), arguments, variables).files()[0]).unwrap()
}

/// Events, phases, detached intervals and decoders' texts.
fn events() -> Vec<u8> {
    recorded(env!("CARGO_BIN_EXE_events"), "tour", TRACE)
}

fn sampled() -> Vec<u8> {
    recorded(env!("CARGO_BIN_EXE_sampled"), "stages", "PROBE_SAMPLE=on")
}

fn ring() -> Vec<u8> {
    recorded(WORKLOAD, "", "PROBE_MODE=ring")
}

fn killed() -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let mut command = program(WORKLOAD);
    command.arg("wait").env("PROBE_MODE", "trace").env("PROBE_OUT", directory.path());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    fs::read(fs::read_dir(&directory).unwrap().next().unwrap().unwrap().path()).unwrap()
}

fn word(file: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(file.as_chunks().0[index])
}

/// The indices of the words of all segments.
fn statistics(file: &[u8]) -> Vec<usize> {
    let entries = (header::SEGMENTS..header::WORDS).step_by(2).map(|at| [at, at + 1].map(|at| word(file, at) / 8));
    entries.flat_map(|[start, length]| start as usize..(start + length) as usize).collect()
}

/// The words of each appended block of the trace.
fn appended_blocks(file: &[u8]) -> Vec<Range<usize>> {
    let statistics = statistics(file);
    let starts = (0..file.len() / 8).filter(|&at| word(file, at) == appended::MARK);
    let starts = starts.filter(|at| statistics.binary_search(at).is_err());
    let starts = starts.filter(|at| word(file, at + appended::LEAD) as u16 != snapshot::KIND);
    starts.map(|at| at..at + (word(file, at + appended::LEAD) >> 32) as usize).collect()
}

/// Most of a file is zeros, where a flip would find out little.
fn used(file: &[u8], words: impl IntoIterator<Item = usize>) -> Vec<usize> {
    words.into_iter().filter(|&at| word(file, at) != 0).collect()
}

fn flipped(file: &[u8], word: usize, bit: usize) -> Vec<u8> {
    let mut file = file.to_vec();
    file[8 * word + bit / 8] ^= 1 << (bit % 8);
    file
}

fn is_whole(outcome: &Outcome) -> bool {
    outcome.process.damage.is_none() && outcome.broken == 0
}

fn whole(file: &[u8]) -> Outcome {
    let outcome = exercise(file, 0).unwrap();
    assert!(is_whole(&outcome), "{:?}, and {} broken blocks", outcome.process.damage, outcome.broken);
    outcome
}

#[test]
fn a_flip_in_sealed_statistics_is_always_noticed() {
    let mut random = Rng::with_seed(1);
    for file in [recorded(WORKLOAD, "", STATS), events(), sampled()] {
        whole(&file);
        let all = statistics(&file);
        let used = used(&file, all.iter().copied());
        let chosen: Vec<_> =
            (0..150).map(|case| *random.choice(if case < 20 { &all } else { &used }).unwrap()).collect();
        for at in (0..=header::REQUEST).chain(header::SEGMENTS..header::SEGMENTS + 6).chain(chosen) {
            let bit = random.usize(..64);
            if let Ok(outcome) = exercise(&flipped(&file, at, bit), random.u32(..)) {
                assert!(outcome.process.damage.is_some(), "word {at}, bit {bit}");
            }
        }
    }
}

#[test]
fn a_flip_in_an_appended_block_is_always_noticed_and_costs_only_that_block() {
    let mut random = Rng::with_seed(2);
    for file in [events(), ring(), killed()] {
        let (before, blocks) = (whole(&file), appended_blocks(&file));
        assert!(blocks.len() >= 2);
        for block in blocks {
            // The lowest bits turn a kind, a thread or a sequence number into that of another block.
            let head = block.clone().take(appended::BODY).flat_map(|at| [0, 1, 16, 32, 33, 63].map(|bit| (at, bit)));
            let anywhere: Vec<_> = (0..20).map(|_| (random.usize(block.clone()), random.usize(..64))).collect();
            let thread = word(&file, block.start + appended::THREAD) as u32;
            let is_chunk = word(&file, block.start + appended::LEAD) as u16 == appended::CHUNK_KIND;
            for (at, bit) in head.chain(anywhere) {
                let after = read(&flipped(&file, at, bit)).unwrap();
                let case = format!("word {} of {block:?}, bit {bit}", at - block.start);
                assert!(after.broken > 0 && after.process.damage.is_none(), "{case}");
                assert!(after.spans.iter().all(|span| before.spans.contains(span)), "{case}");
                let mut lost = before.spans.iter().filter(|span| !after.spans.contains(span));
                assert!(lost.all(|(threads, ..)| is_chunk && threads.contains(&thread)), "{case}");
            }
        }
    }
}

#[test]
fn a_cut_file_gives_what_is_before_the_cut() {
    let mut random = Rng::with_seed(3);
    for file in [recorded(WORKLOAD, "", STATS), events(), ring()] {
        let before = whole(&file);
        let used = used(&file, 0..file.len() / 8);
        let cuts = (0..60).map(|_| 8 * random.choice(&used).unwrap() + random.usize(..8));
        let mut cuts: Vec<_> = cuts.chain([0, 7, 8, 4095, 4096, file.len() - 1]).collect();
        cuts.sort_unstable();
        let mut given = (0, 0);
        for cut in cuts {
            let Ok(after) = exercise(&file[..cut], random.u32(..)) else {
                assert!(cut < 8 * header::WORDS, "{cut} bytes give nothing");
                continue;
            };
            assert!(after.process.damage.is_some(), "cut at {cut}");
            assert!(after.spans.iter().all(|span| before.spans.contains(span)), "cut at {cut}");
            assert!(after.process.probes.len() >= given.0 && after.process.threads.len() >= given.1, "cut at {cut}");
            given = (after.process.probes.len(), after.process.threads.len());
        }
        assert_eq!(given, (before.process.probes.len(), before.process.threads.len()));
    }
}

#[test]
fn a_killed_file_survives_many_flips_although_nothing_checks_its_figures() {
    let (mut random, file) = (Rng::with_seed(4), killed());
    let used = used(&file, 0..file.len() / 8);
    let damage = |random: &mut Rng| {
        let flips = 0..random.usize(1..12);
        flips.fold(file.clone(), |file, _| flipped(&file, *random.choice(&used).unwrap(), random.usize(..64)))
    };
    let opened = (0..200).filter(|_| exercise(&damage(&mut random), random.u32(..)).is_ok()).count();
    assert!(opened > 100, "only {opened} of 200 opened");
}

#[test]
fn a_snapshot_is_whole_or_passed_over_and_no_words_in_it_do_harm() {
    let (mut random, file) = (Rng::with_seed(6), recorded(env!("CARGO_BIN_EXE_over_time"), "steps 3", STATS));
    let snapshots = |file: &[u8]| {
        let mut file = Cursor::new(file);
        let found = Snapshot::find_all(&mut file).unwrap();
        Vec::from_iter(found.iter().filter_map(|it| Some((it.tick, it.steps, it.load(&mut file).unwrap()?))))
    };
    let before = snapshots(&file);
    assert!(before.len() >= 3);
    let is_piece = |&at: &usize| word(&file, at) == appended::MARK;
    let pieces = (0..file.len() / 8).filter(is_piece).flat_map(|at| at..at + snapshot::BYTES + 4);
    for at in pieces.take(50) {
        let after = snapshots(&flipped(&file, at, random.usize(..64)));
        assert!(after.iter().all(|it| before.contains(it)) && after.len() + 1 >= before.len(), "word {at}");
    }
    for _ in 0..100 {
        exercise(&file, random.u32(..) | 4).unwrap();
    }
}

#[test]
fn the_identity_needs_only_the_start_of_a_file() {
    let file = recorded(WORKLOAD, "", "PROBE_MODE=trace PROBE_RUN=nightly PMI_RANK=2 PMI_SIZE=4");
    let process = whole(&file).process;
    let identity = |length: usize| Identity::read(&mut Cursor::new(&file[..length]));
    let Identity { facts, clock, flags } = identity(6 << 10).unwrap();
    assert_eq!((&*facts.run, facts.rank, facts.size, facts.pid), ("nightly", Some(2), Some(4), process.facts.pid));
    assert_eq!((clock.first, flags), (process.clock.first, process.flags));
    assert!(identity(4100).unwrap_err().to_string().contains("cut short"));
}

/// Runs `report`, `list` and `export`. Each gives its status and its stderr.
fn commands(path: &Path, file: &[u8]) -> [(i32, String); 3] {
    fs::write(path, file).unwrap();
    ["report", "list", "export --format csv -o -"].map(|arguments| {
        let output = probe().args(arguments.split(' ')).arg(path).output().unwrap();
        let (status, stderr) = (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(status == 0 && !output.stdout.is_empty() || status == 2, "{arguments} gave {status}: {stderr}");
        (status, stderr)
    })
}

#[test]
fn the_command_warns_or_fails_with_the_cause() {
    let (mut random, file, directory) = (Rng::with_seed(5), events(), tempfile::tempdir().unwrap());
    let path = directory.path().join("hurt.probe");
    assert_eq!(commands(&path, &file), [const { (0, String::new()) }; 3]);
    let used = used(&file, statistics(&file).into_iter().skip(header::WORDS));
    for _ in 0..6 {
        let at = *random.choice(&used).unwrap();
        for damaged in [flipped(&file, at, random.usize(..64)), file[..8 * at].to_vec()] {
            for (_, stderr) in commands(&path, &damaged) {
                assert!(stderr.contains("hurt.probe: the run file is damaged"), "word {at}: {stderr}");
            }
        }
    }
    for block in appended_blocks(&file) {
        let [report, _, export] = commands(&path, &flipped(&file, random.usize(block), random.usize(..64)));
        assert_eq!((report, export.0), ((0, String::new()), 0));
        assert!(export.1.contains("damaged or missing"), "{}", export.1);
    }
    let newer = flipped(&file, header::VERSION, 1);
    for (bytes, cause) in [(&newer[..], "format version 3"), (&file[..100], "cut short"), (&[], "empty")] {
        for (status, stderr) in commands(&path, bytes) {
            assert!(status == 2 && stderr.contains(cause), "{status}: {stderr}");
        }
    }
}

/// The blocks of an MPI rank, of which a killed one has no checksum to keep damage away.
#[test]
#[cfg(target_os = "linux")]
fn a_ranks_file_bears_any_flip_and_packs_to_the_same_figures() {
    let first_file = |job: tempfile::TempDir| {
        let mut paths = fs::read_dir(&job).unwrap().map(|entry| entry.unwrap().path());
        fs::read(paths.find(|path| path.extension().is_some_and(|it| it == "probe")).unwrap()).unwrap()
    };
    let mut random = Rng::with_seed(19);
    for (mode, recording) in [("deadlock", "trace"), ("even", "stats")] {
        let file = first_file(crate::mpi::job(mode, &[("PROBE_MODE", recording)]));
        let words = used(&file, 2..file.len() / 8);
        for _ in 0..300 {
            let damaged = flipped(&file, words[random.usize(..words.len())], random.usize(..64));
            drop(exercise(&damaged, random.u32(..)));
        }
    }

    let whole = recorded(env!("CARGO_BIN_EXE_over_time"), "steps 5", STATS);
    let packed = probe_format::packing::pack(&mut Cursor::new(&whole)).unwrap();
    let contents = |bytes: &[u8]| {
        let snapshots = Snapshot::find_all(&mut Cursor::new(bytes)).unwrap();
        let loaded = snapshots.iter().map(|it| (it.tick, it.steps, it.load(&mut Cursor::new(bytes)).unwrap().unwrap()));
        (format!("{:?}", read(bytes).unwrap().process), Vec::from_iter(loaded))
    };
    assert!(contents(&whole) == contents(&packed) && contents(&packed).1.len() >= 5 && packed.len() < whole.len() / 2);
}
