#!/usr/bin/env bash
# The matrix of a user's builds: older editions, PROBE_BUILD_LEVEL and PROBE_BUILD_CATEGORIES, and a fresh lock file.
# Most of them compile the macros and the runtime again, so `cargo test` makes only the plain build, in edition 2024.
# The tests of `probe cargo` are here too, since it starts by building an optimised recorder.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --workspace --test suite -- --ignored ::matrix_ cargo::
