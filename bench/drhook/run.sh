#!/usr/bin/env bash
# The cost of a Dr_Hook pair in Debian's libfiat and in probe: one program, two shared libraries, interleaved rounds.
# Both write a profile, since DrHook reads no clock without one.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/../../tests/tools/c/setup.sh"

rounds=15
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
    awk -v regions="$regions" 'FNR == 1 || $1 < best[FILENAME] { best[FILENAME] = $1 }
        END { printf "%7d %10.1f %9.1f %6.2f\n", regions, best[ARGV[1]], best[ARGV[2]], best[ARGV[2]] / best[ARGV[1]] }' \
        "fiat.$regions" "probe.$regions"
done
