#!/usr/bin/env bash
# Builds for other targets with the oldest Rust that we support, and runs the heat example on AArch64 under QEMU.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

arm=aarch64-unknown-linux-gnu
checked=(x86_64-apple-darwin x86_64-pc-windows-msvc wasm32-unknown-unknown)
oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)

packages=("rust=$oldest")
for triple in x86_64-unknown-linux-gnu "$arm" "${checked[@]}"; do
    packages+=("rust-std-$triple=$oldest")
done
use_programs probe
use_conda "${packages[@]}"
use_system qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

export RUSTFLAGS='--deny warnings' CARGO_TARGET_DIR=$target/oldest
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
for triple in "${checked[@]}"; do
    cargo check --quiet --locked --package heat --target "$triple"
done
cargo build --quiet --locked --release --package heat --target "$arm"
cargo build --quiet --locked --package heat

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# QEMU looks for files under this root first. The clock source there makes the recorder read the CPU's counter.
mkdir -p "$scratch/root/sys/devices/system/clocksource/clocksource0"
echo arch_sys_counter >"$scratch/root/sys/devices/system/clocksource/clocksource0/current_clocksource"
ln -s /usr/aarch64-linux-gnu/lib "$scratch/root/lib"

# counts NAME COMMAND..: the regions of a traced run, with the number of intervals of each in its export.
counts() {
    PROBE_REPORT=off probe run --trace --out "$scratch/$1" -- "${@:2}" --size 32 --steps 100 --threads 2 >/dev/null
    probe export "$scratch/$1" --format csv -o - | cut -d , -f 6- | sort | uniq -c
}
counts native "$CARGO_TARGET_DIR/debug/heat" >"$scratch/native.txt"
counts arm qemu-aarch64 -L "$scratch/root" "$CARGO_TARGET_DIR/$arm/release/heat" >"$scratch/arm.txt"
grep --quiet 'halo exchange' "$scratch/arm.txt"
diff "$scratch/native.txt" "$scratch/arm.txt"
probe report "$scratch/arm"
