#!/usr/bin/env bash
# `probe run --mpi` under Open MPI 4.1, MPICH 4.0 and MPICH 5.0. Arguments name the tests to run, as `test_causes.Waits`.
# It runs in a network namespace of its own, in which one test makes a second host.
if [[ ${1:-} != --inside ]]; then
    # shellcheck source=tests/tools/c/setup.sh
    source "$(dirname "$0")/c/setup.sh"
    # shellcheck source=tests/tools/mpi/setup.sh
    source tests/tools/mpi/setup.sh
    use_system mpich libmpich-dev hpcc otf2-tools iproute2
    use_probe_c
    use_trace_processor
    export SCRATCH=$scratch XDG_CACHE_HOME=$target/wrappers PYTHONPATH=$PWD/tests/tools:$PYTHONPATH
    unshare --net bash tests/tools/wrappers.sh --inside "$@"
    exit
fi
set -euo pipefail
shift
ip link set lo up
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
export UCX_TLS=self,sm FI_PROVIDER=sockets FI_SOCKETS_IFACE=lo PYTHONDONTWRITEBYTECODE=1
cd tests/tools/wrappers
python3 -m unittest --verbose "$@"
