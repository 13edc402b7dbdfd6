#!/usr/bin/env bash
# Formatting, Clippy and rustdoc, with every warning an error.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

for manifest in Cargo.toml bench/Cargo.toml bench/annotated/Cargo.toml bench/peers/Cargo.toml fuzz/Cargo.toml; do
    cargo fmt --manifest-path "$manifest" --all --check
    cargo clippy --manifest-path "$manifest" --quiet --locked --workspace --all-targets -- --deny warnings
done
cargo clippy --manifest-path bench/Cargo.toml --quiet --locked --features library -- --deny warnings
RUSTDOCFLAGS='--deny warnings' cargo doc --quiet --locked --workspace --no-deps --document-private-items
