#!/usr/bin/env bash
# The cost of a Dr_Hook pair in Debian's libfiat and in probe: one program, each library, interleaved rounds.
# Both write a profile, since DrHook reads no clock without one. The status is 1 if our shared library takes more
# than a third. Debian has no static one.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/../../tests/tools/c/setup.sh"

rounds=15
status=0
use_fiat
use_probe_c
cc -O2 bench/drhook/pairs.c "${fiat[@]}" -o "$scratch/fiat"
# shellcheck disable=SC2046
cc -O2 bench/drhook/pairs.c $(pkg-config --cflags --libs probe) -o "$scratch/probe"
# shellcheck disable=SC2046
cc -O2 bench/drhook/pairs.c $(pkg-config --cflags --libs probe-static) -o "$scratch/static"

least() {
    sort -n "$1" | sed -n 1p
}

cd "$scratch"
export DR_HOOK=1 DR_HOOK_OPT=prof DR_HOOK_SILENT=1
printf '%7s %10s %9s %6s %10s %6s\n' regions 'DrHook ns' 'shared ns' ratio 'static ns' ratio
for regions in 1 100; do
    for ((round = 0; round < rounds; round++)); do
        for library in fiat probe static; do
            "./$library" "$regions" >>"$library.$regions" 2>errors || { cat errors >&2 && exit 1; }
        done
    done
    echo "$regions $(least "fiat.$regions") $(least "probe.$regions") $(least "static.$regions")" |
        awk '{ printf "%7d %10.1f %9.1f %6.3f %10.1f %6.3f\n", $1, $2, $3, $3 / $2, $4, $4 / $2; exit 3 * $3 > $2 }' || status=1
done
exit "$status"
