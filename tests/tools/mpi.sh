#!/usr/bin/env bash
# Four ranks under real Open MPI and MPICH, on loopback, and the lints of the feature `mpi`.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_system openmpi-bin libopenmpi-dev libclang-dev python3-venv

in_environment() {
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "$@"
}
install_once in_environment mpich==5.0.2
export MPICH_HOME=$tools MPI_BUILDS=$target/mpi

use_python duckdb==2.0.1
use_programs probe
with_mpi=(--quiet --locked --package heat --package probe-test-mpi --features mpi)
# Cargo does not rebuild when MPICC changes, so each library has a target directory.
MPICC=$MPICH_HOME/bin/mpicc cargo build --target-dir "$MPI_BUILDS/mpich" "${with_mpi[@]}"
export MPICC=mpicc.openmpi CARGO_TARGET_DIR=$MPI_BUILDS/openmpi
cargo build "${with_mpi[@]}"
python3 tests/tools/test_mpi.py --verbose

cargo clippy "${with_mpi[@]}" --package probe-runtime --all-targets -- --deny warnings
RUSTDOCFLAGS='--deny warnings' cargo doc "${with_mpi[@]}" --package probe-runtime --no-deps --document-private-items
