#!/usr/bin/env bash
# The default limits of a ring and a trace, and the size at which an export warns. It needs 5 GB in $TMPDIR.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --release --package probe-tests --test suite -- --ignored --nocapture --test-threads=1 at_full_size
