#!/usr/bin/env bash
# The kernel's own events, by region, against known amounts and against `perf stat`. It needs the right to count them.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_system linux-perf
use_programs probe perf_events
python3 tests/tools/test_perf_events.py --verbose
