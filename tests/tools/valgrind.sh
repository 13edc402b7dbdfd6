#!/usr/bin/env bash
# The examples are clean under Valgrind's memcheck, with statistics in memory and with each way of writing a trace.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

# Installed, not unpacked: it needs the symbols of the system's own C library.
command -v valgrind >/dev/null || { apt-get -qq update && apt-get -qq install valgrind; }
use_programs probe heat scheduler server
runs=$(mktemp --directory)
trap 'rm -r "$runs"' EXIT

# check PROGRAM ARGUMENT..
check() {
    local variables
    for variables in PROBE_LEVEL=all PROBE_MODE=trace 'PROBE_MODE=ring PROBE_TRACE_LIMIT=128K PROBE_CHECKPOINT=50ms'; do
        echo "$variables $*"
        [[ $variables == PROBE_LEVEL=* ]] || variables+=" PROBE_OUT=$runs"
        # shellcheck disable=SC2086 # The words are assignments of their own.
        if ! env $variables valgrind --quiet --fair-sched=yes --error-exitcode=99 --leak-check=full \
            --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect \
            "$@" >/dev/null 2>"$runs/stderr" || ! grep --quiet "^$1: .* elapsed" "$runs/stderr"; then
            cat "$runs/stderr" >&2
            return 1
        fi
    done
    probe report "$runs" --json | grep --fixed-strings '"state": "exited"'
}

check heat --size 64 --steps 2000 --threads 3
check scheduler --workers 3 --queens 9 --numbers 50000
check server --clients 2 --requests 20
