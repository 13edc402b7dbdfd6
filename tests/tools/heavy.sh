#!/usr/bin/env bash
# Tests that need only Rust, but take too long for `cargo test` on a fresh clone to end within five minutes.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

cargo test --workspace --test suite -- --ignored ::heavy_
