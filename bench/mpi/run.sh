#!/usr/bin/env bash
# What `probe run --mpi` costs under Open MPI on two cores: single calls, and then Debian's hpcc, whose runs with and
# without the wrappers take turns.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/../../tests/tools/c/setup.sh"

rounds=${1:-5}
use_system openmpi-bin libopenmpi-dev hpcc
use_probe_c
use_programs probe
export MPICC=mpicc.openmpi PROBE_REPORT=off OPENBLAS_NUM_THREADS=1
launch=(mpirun.openmpi --allow-run-as-root --mca btl "self,vader" --mca oob_tcp_if_include lo -n 2)
"$MPICC" -O2 bench/mpi/calls.c -o "$scratch/calls"
cd "$scratch"
probe run --mpi -- "${launch[@]}" ./calls

# Without an input file, hpcc sizes its problems by the megabytes in this one.
echo Total=256 >hpccmemf.txt
run_hpcc() {
    local began=$EPOCHREALTIME
    rm -f hpccoutf.txt
    "$@" "${launch[@]}" hpcc >/dev/null 2>&1
    grep -q '^Success=1' hpccoutf.txt
    awk -F = -v seconds="$(awk "BEGIN { print $EPOCHREALTIME - $began }")" '
        { value[$1] = $2 }
        END {
            polling = value["MPIRandomAccess_time"] + value["MPIRandomAccess_LCG_time"]
            printf "%8.2f %8.2f %8.2f", seconds, polling, seconds - polling
        }' hpccoutf.txt
}
printf '\nSeconds of all, of the two RandomAccess tests, and of the rest:\n%26s | %26s | %26s\n' \
    plain 'with the wrappers' 'with polls filtered out'
for ((round = 0; round < rounds; round++)); do
    echo "$(run_hpcc) | $(run_hpcc probe run --mpi --) | $(run_hpcc probe run --mpi --filter '-MPI_Test*' --)"
done
