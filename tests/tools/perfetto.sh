#!/usr/bin/env bash
# Perfetto's own trace processor reads the exports.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_trace_processor
use_programs probe heat odd_names scripted_run server
python3 tests/tools/test_perfetto.py --verbose
