#!/usr/bin/env bash
# Real compilers, pkg-config and CMake build C, C++, Fortran and mixed programs against the installed library.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_system clang
use_probe_c
use_programs probe
# Apart, since its `libprobe_c` has other features and the same file name as the installed one.
mixed=(--quiet --locked --manifest-path examples/mixed/Cargo.toml --target-dir "$target/mixed")
cargo build "${mixed[@]}"
BUILT=$target/mixed/debug python3 tests/tools/c/test_building.py --verbose
for checks in names mistakes sleep trees; do
    python3 "tests/tools/c/test_$checks.py" --verbose
done

# Here, since the example's build script needs gfortran.
cargo fmt --manifest-path examples/mixed/Cargo.toml --check
cargo clippy "${mixed[@]}" --all-targets -- --deny warnings
