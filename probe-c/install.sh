#!/usr/bin/env bash
# Builds the C library, and lays it out under a prefix that may be moved afterwards.
set -euo pipefail

if [[ -z ${1:-} || $1 == -* ]]; then
    echo "usage: $0 PREFIX [--without-nvtx] [--quiet] [--locked] [--offline]" >&2
    exit 2
fi
prefix=$1
features=nvtx
shift
if [[ ${1:-} == --without-nvtx ]]; then
    features=
    shift
fi
here=$(dirname "$0")
manifest=(--manifest-path "$here/Cargo.toml")

if ! cargo build --release "${manifest[@]}" --features "$features" "$@"; then
    [[ -z $features ]] || echo "NVTX needs a C compiler and libclang. Put --without-nvtx after the prefix to leave it out." >&2
    exit 1
fi
built=$(cargo metadata --no-deps --format-version 1 "${manifest[@]}" | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
version=$(cargo pkgid "${manifest[@]}" | sed 's/.*[#@]//')

install -D -m 755 -t "$prefix/lib" "$built/release/libprobe_c.so"
install -D -m 644 -t "$prefix/lib" "$built/release/libprobe_c.a"
install -D -m 644 -t "$prefix/include/probe" "$here"/include/*.h
install -D -m 644 -t "$prefix/share/probe" "$here"/fortran/*.f90
install -D -m 644 -t "$prefix/lib/pkgconfig" "$here"/package/*.pc
install -D -m 644 -t "$prefix/lib/cmake/probe" "$here"/package/*.cmake
sed -i "s/@VERSION@/$version/" "$prefix"/lib/pkgconfig/probe{,-static}.pc "$prefix"/lib/cmake/probe/*-version.cmake
echo "Installed. Add $prefix/lib/pkgconfig to PKG_CONFIG_PATH, or $prefix to CMAKE_PREFIX_PATH."
