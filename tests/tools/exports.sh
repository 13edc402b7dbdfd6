#!/usr/bin/env bash
# Each export is read back by the tool that it is for. Arguments name the tests to run, as `Otf2`.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../../.ci/setup.sh"

use_debian otf2-tools=3.0.2-2 libopen-trace-format2-10=3.0.2-2 golang-1.19-go=1.19.8-2
LD_LIBRARY_PATH=$(echo "$tools"/usr/lib/*-linux-gnu)
export LD_LIBRARY_PATH GOROOT=$tools/usr/lib/go-1.19
PATH=$GOROOT/bin:$PATH
use_trace_processor
use_python duckdb==2.0.1
use_programs probe heat scheduler odd_names scripted_run workload known_run
python3 tests/tools/test_exports.py --verbose "$@"
