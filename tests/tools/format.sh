#!/usr/bin/env bash
# A second reader, which follows docs/format.md, agrees with `probe` on real runs.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_programs --package probe-cli --bin probe --package server --bin server \
    --package probe-tests --bin control --bin counters --bin events --bin workload
python3 tests/tools/test_format.py --verbose
