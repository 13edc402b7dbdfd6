# shellcheck shell=bash
# Sourced after .ci/setup.sh. It installs Open MPI and the newest MPICH, and builds the Rust jobs for both.

use_system openmpi-bin libopenmpi-dev libclang-dev python3-venv

in_environment() {
    python3 -m venv "${tools:?}"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "$@"
}
install_once in_environment mpich==5.0.2
export MPICH_HOME=$tools MPI_BUILDS=${target:?}/mpi

use_programs probe
with_mpi=(--quiet --locked --package heat --package probe-test-mpi --features mpi)
# Cargo does not rebuild when MPICC changes, so each library has a target directory.
MPICC=$MPICH_HOME/bin/mpicc cargo build --target-dir "$MPI_BUILDS/mpich" "${with_mpi[@]}"
MPICC=mpicc.openmpi cargo build --target-dir "$MPI_BUILDS/openmpi" "${with_mpi[@]}"
