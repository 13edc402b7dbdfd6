#!/usr/bin/env bash
# 20 trials of `probe diff --fail-above 5%` on an unchanged program, and 20 on one with a region that is 20% slower.
# It does so for a program that waits and for one that computes. The second needs a machine with nothing else to do.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --test suite -- --ignored --nocapture --test-threads=1 twenty_trials
