//! Compiles the Fortran into a static library. It links no `libprobe_c`: the crate `probe-c` has those symbols.

use std::path::Path;
use std::process::Command;

fn main() {
    let out = std::env::var("OUT_DIR").expect("Cargo sets it");
    let sources = ["../../probe-c/fortran/yomhook.f90", "integrate.f90"];
    let run = |command: &mut Command| {
        let status = command.current_dir(&out).status();
        assert!(status.as_ref().is_ok_and(|status| status.success()), "{command:?} failed: {status:?}");
    };
    let paths = sources.map(|source| Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
    run(Command::new("gfortran").args(["-c", "-O2", "-fPIC"]).args(paths));
    run(Command::new("ar").args(["crs", "libintegrate.a", "yomhook.o", "integrate.o"]));

    sources.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    println!("cargo::rustc-link-search={out}");
    println!("cargo::rustc-link-lib=static=integrate");
}
