# shellcheck shell=bash
# Sourced by the scripts that build C and Fortran. It gives them `scratch`, a folder that goes when they end.
# shellcheck source=.ci/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/setup.sh"

unset "${!DR_HOOK@}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Installs our library, and lets pkg-config and CMake find it. All scripts share the one release build.
use_probe_c() {
    use_system g++ gfortran make cmake pkg-config libclang-dev
    probe-c/install.sh "$scratch/prefix" --quiet --locked >/dev/null
    export PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig CMAKE_PREFIX_PATH=$scratch/prefix
}

# Sets `fiat` to the flags that build C or Fortran against the real DrHook.
use_fiat() {
    use_system libfiat-dev fiat-utils
    local files
    files=$(dpkg-query --listfiles libfiat-dev)
    # shellcheck disable=SC2034
    fiat=("-I$(dirname "$(grep /drhook.h <<<"$files")")" "-I$(dirname "$(grep /yomhook.mod <<<"$files")")" -lfiat)
}
