#!/usr/bin/env bash
# NVIDIA's own `nsys` records the ranges of a Rust and of a C program, and the lints of the feature `nvtx`.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_probe_c
# shellcheck disable=SC2046
cc -std=c99 -Wall -Wextra -Werror tests/tools/nsys_ranges.c $(pkg-config --cflags --libs probe) -o "$scratch/nsys_ranges"

# It takes 1.3 GB, and is the one package that has `nsys`. No GPU is needed.
use_conda nsight-compute=2026.1.0.9
NSYS=$(echo "$conda"/nsight-compute-*/host/target-linux-x64/nsys)

# Apart from the programs of `cargo test`, which are built without the feature.
export NSYS CARGO_TARGET_DIR=$target/nvtx
with_nvtx=(--quiet --locked --features probe-runtime/nvtx)
cargo build "${with_nvtx[@]}" --package probe-tests --bin forward
PATH=$scratch:$CARGO_TARGET_DIR/debug:$PATH python3 tests/tools/test_nsys.py --verbose

cargo clippy "${with_nvtx[@]}" --package probe-runtime --all-targets -- --deny warnings
RUSTDOCFLAGS='--deny warnings' cargo doc "${with_nvtx[@]}" --package probe-runtime --no-deps --document-private-items
