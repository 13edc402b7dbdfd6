#!/usr/bin/env bash
# A real disk that fills up, and a real FUSE mount, which the recorder takes for a network file system.
# The mounts are in a namespace of this script's own, so nothing else sees them.
if [[ ${1:-} != --inside ]]; then
    exec unshare --mount bash "$0" --inside
fi
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_debian bindfs=1.14.7-1 libfuse2=2.9.9-6+b1
place=$(mktemp --directory)
export SMALL_MOUNT=$place/small NETWORK_MOUNT=$place/network
mkdir "$SMALL_MOUNT" "$NETWORK_MOUNT" "$place/server"
trap 'umount "$SMALL_MOUNT" "$NETWORK_MOUNT" && rm -r "$place"' EXIT
mount -t tmpfs -o size=1m tmpfs "$SMALL_MOUNT"
LD_LIBRARY_PATH=$(echo "$tools"/lib/*-linux-gnu) bindfs "$place/server" "$NETWORK_MOUNT"

cargo test --test faults --test long_runs -- --ignored mounted_
