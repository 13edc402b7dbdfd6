//! Lets the runtime find the stand-in for the MPI wrappers, in the one program that has it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!(
            "cargo::rustc-link-arg-bin=mpi_rank=-Wl,-u,probe_mpi_attach_1,--export-dynamic-symbol=probe_mpi_attach_1"
        );
    }
    println!("cargo::rerun-if-changed=build.rs");
}
