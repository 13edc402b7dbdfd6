#!/usr/bin/env bash
# A real crate, marked all over, still passes its tests, and its profile and its timeline open.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_trace_processor
use_programs probe
python3 tests/tools/test_regex_syntax.py --verbose
