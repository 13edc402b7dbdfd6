#!/usr/bin/env bash
# clang-format and clang-tidy on all C and C++, and Fortitude on all Fortran.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

use_system libopenmpi-dev
use_python clang-format==23.1.3 clang-tidy==23.1.4 fortitude-lint==0.10.0
each_file '*.c' '*.cpp' '*.h' -- clang-format --style=file:.ci/lint/clang-format.yml --dry-run --Werror
C_INCLUDE_PATH=$(mpicc.openmpi --showme:incdirs | tr " " :)
export C_INCLUDE_PATH CPLUS_INCLUDE_PATH=$C_INCLUDE_PATH
# The last `--` tells clang-tidy to look for no build directory.
# shellcheck disable=SC2016
each_file '*.c' '*.cpp' -- sh -c 'clang-tidy --quiet --config-file=.ci/lint/clang-tidy.yml "$@" --' sh
# Left out: C takes texts as assumed-size arrays, and DrHook's callers expect two procedures outside any module.
# One test is there to use `mpif.h`, which declares no interfaces.
each_file '*.f90' -- fortitude check --line-length 120 \
    --per-file-ignores 'probe-c/fortran/*:C071,yomhook.f90:C092,bindings.f90:OB201,bindings.f90:C091'
