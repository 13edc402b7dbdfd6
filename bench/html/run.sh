#!/usr/bin/env bash
# The size of the page for 5,000 regions on 256 ranks, and how long it takes to answer. The run takes 1 GB of disk.
# shellcheck source=tests/tools/html/setup.sh
source "$(dirname "$0")/../../tests/tools/html/setup.sh"

use_programs probe
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cargo run --quiet --release --manifest-path bench/Cargo.toml --bin many_regions -- "$work"
TIMEFORMAT='probe html: %1R s'
time probe html "$work" -o "$work/page.html"
node bench/html/clicks.cjs "$work/page.html"
