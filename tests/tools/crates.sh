#!/usr/bin/env bash
# Five published crates of different kinds pass their tests under `probe cargo`. `crates.py` without names tries thirty.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_programs probe
CARGO_TARGET_DIR=$target/crates python3 tests/tools/crates.py scopeguard block-buffer async-channel httparse walkdir
