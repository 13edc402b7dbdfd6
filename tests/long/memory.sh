#!/usr/bin/env bash
# The recorder's memory with 100,000 short threads, with recursion 100,000 deep, and with a billion calls.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --release --package probe-tests --test suite -- --ignored --nocapture the_longest_runs
