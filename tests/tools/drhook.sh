#!/usr/bin/env bash
# The same C and Fortran programs against Debian's libfiat and against us, programs that have both, and ECMWF's ectrans.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_fiat
use_system ectrans-utils openmpi-bin
use_probe_c
use_programs probe
export FIAT_FLAGS=${fiat[*]}
python3 tests/tools/c/test_drhook.py --verbose
python3 tests/tools/c/test_fiat.py --verbose
