#!/usr/bin/env bash
# The real Prometheus scrapes `probe serve` while wrk loads the example service, and its promtool checks the format.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_system wrk
# Only unpacked, since installing the package would start a server.
use_debian prometheus
use_programs probe server counters events odd_names
python3 tests/tools/test_prometheus.py --verbose
