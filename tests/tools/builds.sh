#!/usr/bin/env bash
# The tests that build programs as a user would: the shapes of functions, the macros' errors, older editions, the
# build's variables, a fresh lock file, and `probe cargo`. They compile the runtime again, so `cargo test` leaves them out.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --workspace --test suite --test snapshots -- --ignored matrix_ cargo::
