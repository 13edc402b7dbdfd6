#!/usr/bin/env bash
# Chromium and Firefox open the pages of real runs from file://, and use them by mouse and by keyboard.
# shellcheck source=tests/tools/html/setup.sh
source "$(dirname "$0")/html/setup.sh"

use_programs probe heat scheduler known_run markup misleading mpi_rank rank rare_work scripted_run waits over_time server tasks
# A debug build has source lines, and keeps its idle loops.
cargo build --quiet --workspace --bin=sampled
export SAMPLED=$target/debug/sampled
for browser in chromium firefox; do
    echo "In $browser:"
    PAGE_BROWSER=$browser node --test-reporter=spec tests/tools/html/test_page.cjs
done
