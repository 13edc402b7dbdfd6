#!/usr/bin/env bash
# Samples get their names in C, C++ and Fortran, in shared and unloaded libraries, and never a wrong one when stripped.
# shellcheck source=tests/tools/c/setup.sh
source "$(dirname "$0")/c/setup.sh"

use_probe_c
use_programs probe
python3 tests/tools/c/test_samples.py --verbose
