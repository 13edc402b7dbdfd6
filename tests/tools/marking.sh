#!/usr/bin/env bash
# Marked code under other crates' attributes, clippy's stricter lints and LLVM's coverage, and with the oldest `inventory`.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

rustup --quiet component add llvm-tools
export CARGO_TARGET_DIR=$target/marking
manifest=tests/tools/marking/Cargo.toml
cargo fmt --manifest-path $manifest --check
PROBE_LEVEL=all PROBE_REPORT=off cargo test --quiet --locked --manifest-path $manifest --test stacked
python3 tests/tools/test_marking.py --verbose
