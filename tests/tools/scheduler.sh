#!/usr/bin/env bash
# Perfetto's own trace processor reads the events and phases of the scheduler example.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_trace_processor
use_programs probe scheduler
python3 tests/tools/test_scheduler.py --verbose
