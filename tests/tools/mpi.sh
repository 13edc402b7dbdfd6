#!/usr/bin/env bash
# Four ranks under real Open MPI and MPICH, on loopback, and the lints of the feature `mpi`.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"
# shellcheck source=tests/tools/mpi/setup.sh
source tests/tools/mpi/setup.sh

use_python duckdb==2.0.1
python3 tests/tools/test_mpi.py --verbose

export MPICC=mpicc.openmpi CARGO_TARGET_DIR=$MPI_BUILDS/openmpi
cargo clippy "${with_mpi[@]}" --package probe-runtime --all-targets -- --deny warnings
RUSTDOCFLAGS='--deny warnings' cargo doc "${with_mpi[@]}" --package probe-runtime --no-deps --document-private-items
