#!/usr/bin/env bash
# Usage: `bash fuzz/run.sh [SECONDS]`. Fuzzes the reader on one core, from fresh runs of the test programs.
# It needs a nightly toolchain and `cargo install --locked cargo-fuzz`. Findings go to fuzz/artifacts.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../.ci/setup.sh"

runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT
cargo build --quiet --package probe-tests --bin workload --bin events --bin known_run --bin scripted_run
(
    export PATH=$target/debug:$PATH PROBE_OUT=$runs PROBE_REPORT=off
    known_run "$runs/known.probe" troubled
    scripted_run "$runs"
    workload
    PROBE_MODE=ring PROBE_SAMPLE=50us PROBE_METRICS=page-faults workload
    PROBE_MODE=trace events tour >/dev/null
    coproc PROBE_MODE=trace exec workload wait
    waiting=$COPROC_PID
    read -r _ <&"${COPROC[0]}"
    kill -KILL "$waiting"
    wait "$waiting" 2>/dev/null || true
)
cargo run --quiet --manifest-path fuzz/Cargo.toml --bin seed -- fuzz/corpus/reader "$runs"/*.probe

# The reader has no unsafe code for a sanitizer to watch. Debug assertions bring overflow checks.
cargo +nightly fuzz run --sanitizer none --release --debug-assertions reader -- \
    -max_total_time="${1:-600}" -max_len=16384 -timeout=5 -malloc_limit_mb=64 -print_final_stats=1
