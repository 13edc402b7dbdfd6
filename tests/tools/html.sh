#!/usr/bin/env bash
# Chromium opens the pages of real runs from file://, and uses them by mouse and by keyboard.
# shellcheck source=tests/tools/html/setup.sh
source "$(dirname "$0")/html/setup.sh"

use_programs probe heat scheduler known_run markup mpi_rank rank rare_work waits over_time server tasks
# A debug build has source lines, and keeps its idle loops.
cargo build --quiet --workspace --bin=sampled
export SAMPLED=$target/debug/sampled
node --test-reporter=spec tests/tools/html/test_page.cjs
