//! One piece of work, with a fault before it or in the middle of it.

use std::os::unix::fs::PermissionsExt;
use std::sync::Barrier;
use std::{fs, io, thread};

use probe::Region;
use probe_tests::child::run_files;

use crate::{argument, limit, memory, steps};

pub fn scenario(name: &str) -> Option<fn()> {
    Some(match name {
        "no-fault" => || work(|| {}, || {}),
        "file-limit" => || work(limit_files, || {}),
        "file-limit-on-one-thread" => || {
            limit_files();
            steps(200_000);
            finish();
        },
        "later-file-limit" => || work(|| {}, limit_files),
        "read-only" => || work(read_only, || {}),
        "no-working-directory" => || work(|| fs::remove_dir(std::env::current_dir().unwrap()).unwrap(), || {}),
        "deleted-directory" => || work(|| {}, || fs::remove_dir_all("probe-runs").unwrap()),
        "deleted-file" => || work(|| {}, || fs::remove_file(&run_files("probe-runs".as_ref())[0]).unwrap()),
        "copied-over" => {
            || work(|| {}, || _ = fs::copy("/proc/version", &run_files("probe-runs".as_ref())[0]).unwrap())
        }
        "disk-fills" => || work(|| {}, fill_disk),
        "memory-limit" => || exhaust_memory(0),
        "later-memory-limit" => || exhaust_memory(1000),
        "exit-with-little-memory" => exit_with_little_memory,
        _ => return None,
    })
}

/// 200,000 calls of `step`, and enough names and threads that the statistics need more room after the second fault.
fn work(before: fn(), midway: fn()) {
    before();
    steps(40_000);
    midway();
    (0..1000).for_each(|number| drop(Region::named(format!("name{number}")).register().enter()));
    let all = Barrier::new(4);
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| (steps(1), all.wait(), steps(39_999))))));
    finish();
}

fn finish() {
    println!("the result");
    std::process::exit(7);
}

fn limit_files() {
    limit(libc::RLIMIT_FSIZE as _, argument(2));
}

/// Takes all room on the disk of the run file, after that has been written out, as it is within a minute of any run.
fn fill_disk() {
    let directory = std::path::PathBuf::from(std::env::var_os("PROBE_OUT").unwrap());
    let mut ballast = fs::File::create(directory.join("ballast")).unwrap();
    // Writing out frees what was set aside for it, so it takes several rounds.
    for _ in 0..5 {
        run_files(&directory).iter().for_each(|file| fs::File::open(file).unwrap().sync_all().unwrap());
        let _ = ballast.sync_all();
        assert_eq!(io::copy(&mut io::repeat(1), &mut ballast).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}

fn read_only() {
    fs::set_permissions(".", fs::Permissions::from_mode(0o555)).unwrap();
    const NOBODY: libc::uid_t = 65534;
    // SAFETY: the calls touch no memory. Permissions do not bind root.
    assert!(unsafe { libc::geteuid() != 0 || libc::seteuid(NOBODY) == 0 });
}

/// Leaves itself only so much address space, and then nests calls until the recorder has used that up.
fn exhaust_memory(steps_before: u64) {
    let mut guards = Vec::with_capacity(400_000);
    print!("");
    steps(steps_before);
    limit(libc::RLIMIT_AS as _, memory("VmSize") + argument::<u64>(2));
    steps(1000 - steps_before);
    let level = Region::named("level").register();
    guards.extend((0..guards.capacity()).map(|_| level.enter()));
    guards.drain(..).rev().for_each(drop);
    finish();
}

/// Leaves only so much address space for a report of 10,000 regions.
fn exit_with_little_memory() {
    (0..10_000).for_each(|number| drop(Region::named(format!("name{number}")).register().enter()));
    print!("");
    limit(libc::RLIMIT_AS as _, memory("VmSize") + argument::<u64>(2));
    finish();
}
