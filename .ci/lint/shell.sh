#!/usr/bin/env bash
# ShellCheck on every shell script.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

use_debian shellcheck=0.9.0-1
each_file .ci/run '*.sh' -- shellcheck --external-sources
