#!/usr/bin/env bash
# The cost of a Dr_Hook pair in Debian's libfiat and in probe: one program, two shared libraries, interleaved rounds.
# Both write a profile, since DrHook reads no clock without one. The status is 1 if probe takes more than a third.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/../../tests/tools/c/setup.sh"

rounds=15
status=0
use_fiat
use_probe_c
cc -O2 bench/drhook/pairs.c "${fiat[@]}" -o "$scratch/fiat"
# shellcheck disable=SC2046
cc -O2 bench/drhook/pairs.c $(pkg-config --cflags --libs probe) -o "$scratch/probe"

cd "$scratch"
export DR_HOOK=1 DR_HOOK_OPT=prof DR_HOOK_SILENT=1
printf '%7s %10s %9s %6s\n' regions 'DrHook ns' 'probe ns' ratio
for regions in 1 100; do
    for ((round = 0; round < rounds; round++)); do
        for library in fiat probe; do
            "./$library" "$regions" >>"$library.$regions" 2>errors || { cat errors >&2 && exit 1; }
        done
    done
    theirs=$(sort -n "fiat.$regions" | sed -n 1p) ours=$(sort -n "probe.$regions" | sed -n 1p)
    awk -v regions="$regions" -v theirs="$theirs" -v ours="$ours" \
        'BEGIN { printf "%7d %10.1f %9.1f %6.2f\n", regions, theirs, ours, ours / theirs; exit 3 * ours > theirs }' || status=1
done
exit "$status"
