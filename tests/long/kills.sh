#!/usr/bin/env bash
# 1,000 kills at random moments of a traced run, 1,000 of a ring and 1,000 between checkpoints.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --release --package probe-tests --test suite -- --ignored --nocapture a_thousand_kills
