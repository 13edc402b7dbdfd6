#!/usr/bin/env bash
# 20 trials of `probe diff --fail-above 5%` on an unchanged program, and 20 on one with a region that is 20% slower.
# It measures real times, so it needs a machine with nothing else to do.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --package probe-tests --test diff -- --ignored --nocapture twenty_trials
