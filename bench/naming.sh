#!/usr/bin/env bash
# How long naming samples takes in a large binary: the command itself, unoptimised and with all its debug information.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/../tests/tools/c/setup.sh"

use_probe_c
use_programs probe heat
cargo build --quiet --bin probe --package probe-cli --target-dir "$target/large" \
    --config profile.dev.debug=2 --config 'profile.dev.package."*".debug=2'
large=$target/large/debug/probe

cd "$scratch"
# It has no probes, so a preloaded library opens a region in it.
# shellcheck disable=SC2046
cc -shared -fPIC -x c - $(pkg-config --cflags --libs probe) -o opens.so <<'END'
#include <probe.h>
__attribute__((constructor)) static void open_region(void) { probe_enter(probe_region_register("all", 0, 0, 0, 0)); }
END
PROBE_MODE=trace PROBE_OUT=heat PROBE_REPORT=off heat >/dev/null
LD_PRELOAD=./opens.so PROBE_SAMPLE=500us PROBE_REPORT=off "$large" export heat --format parquet -o heat.parquet
du --block-size=MB "$large"
time probe report --inside | sed -n '/CPU %/,+3p'
