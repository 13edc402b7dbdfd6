#!/usr/bin/env bash
# Jobs under a real Slurm of one node. It runs in a network namespace that has only loopback, because `srun` listens on
# every address that it finds.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

if [[ ${1:-} != --inside ]]; then
    # Slurm loads PMIx by the name that only the development package has.
    use_system slurmctld slurmd slurm-client munge libpmix-dev iproute2 openmpi-bin libopenmpi-dev
    cargo build --quiet --workspace --bin probe --bin rank
    use_probe_c
    export MPICC=mpicc.openmpi XDG_CACHE_HOME=$target/wrappers MPI_PROGRAM=$scratch/calls OMPI_MCA_btl=self,vader
    "$MPICC" -pthread tests/tools/wrappers/calls.c -o "$MPI_PROGRAM"
    unshare --net --uts bash tests/tools/slurm.sh --inside
    exit
fi
ip link set lo up
# Slurm looks up the host's name, and only for kinds of address that the host has. 127.0.0.1 does not count as one.
ip address add 127.0.0.2/8 dev lo
hostname localhost

place=$scratch
unset "${!SLURM_@}"
export SLURM_CONF=$place/slurm.conf PATH=$target/debug:$PATH
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$place/munge.sock,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
LaunchParameters=use_interactive_step
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
StateSaveLocation=$place/state
SlurmdSpoolDir=$place/spool
SlurmctldPidFile=$place/slurmctld.pid
SlurmdPidFile=$place/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
END

daemons=()
start() {
    "$@" >"$place/$1.log" 2>&1 &
    daemons+=($!)
}
stop() {
    (($? == 0)) || tail "$place"/*.log
    timeout 10 scancel --partition all || true
    kill "${daemons[@]}" || true
    wait
    rm -r "$place"
}
trap stop EXIT

mungekey --create --keyfile "$place/munge.key"
start munged --foreground --force --key-file "$place/munge.key" --socket "$place/munge.sock" \
    --pid-file "$place/munge.pid" --seed-file "$place/munge.seed"
timeout 60 bash -c "until [[ -S $place/munge.sock ]]; do sleep 0.1; done"
start slurmctld -D
start slurmd -D -N localhost
timeout 120 srun true

python3 tests/tools/test_slurm.py --verbose
