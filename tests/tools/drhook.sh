#!/usr/bin/env bash
# The same C and Fortran programs against Debian's libfiat and against us, and its drhook-merge on our profiles.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_fiat
use_probe_c
FIAT_FLAGS=${fiat[*]} python3 tests/tools/c/test_drhook.py --verbose
