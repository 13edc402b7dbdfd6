#!/usr/bin/env bash
# A second reader, which follows probe-format/FORMAT.md, agrees with `probe` on real runs.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_programs probe server control counters events workload waits parents over_time sampled
python3 tests/tools/test_format.py --verbose
