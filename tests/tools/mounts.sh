#!/usr/bin/env bash
# Real disks that fill up, one of them with Btrfs, and real FUSE mounts, which the recorder takes for network file
# systems. The one with direct I/O refuses shared mappings.
# The mounts are in a namespace of this script's own, so nothing else sees them.
if [[ ${1:-} != --inside ]]; then
    exec unshare --mount bash "$0" --inside
fi
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_debian bindfs=1.14.7-1 libfuse2=2.9.9-6+b1 btrfs-progs=6.2-1+deb12u2
place=$(mktemp --directory)
export SMALL_MOUNT=$place/small BTRFS_MOUNT=$place/btrfs NETWORK_MOUNT=$place/network UNMAPPABLE_MOUNT=$place/unmappable
mounts=("$SMALL_MOUNT" "$BTRFS_MOUNT" "$NETWORK_MOUNT" "$UNMAPPABLE_MOUNT")
mkdir "${mounts[@]}" "$place/server"
trap 'umount "${mounts[@]}" && rm -r "$place"' EXIT
mount -t tmpfs -o size=1m tmpfs "$SMALL_MOUNT"
truncate --size 128M "$place/btrfs.img"
"$tools/sbin/mkfs.btrfs" "$place/btrfs.img" >/dev/null
mount -o loop "$place/btrfs.img" "$BTRFS_MOUNT"
libraries=$(echo "$tools"/lib/*-linux-gnu)
LD_LIBRARY_PATH=$libraries bindfs "$place/server" "$NETWORK_MOUNT"
LD_LIBRARY_PATH=$libraries bindfs -o direct_io "$place/server" "$UNMAPPABLE_MOUNT"

cargo test --test suite -- --ignored mounted_
