#!/usr/bin/env bash
# Real compilers, pkg-config and CMake build C, C++, Fortran and mixed programs against the installed library.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_probe_c
use_programs --package probe-cli --bin probe
use_programs --manifest-path examples/mixed/Cargo.toml --target-dir "$target"
BUILT=$target/release python3 tests/tools/c/test_building.py --verbose
