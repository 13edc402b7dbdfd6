#!/usr/bin/env bash
# ESLint on all JavaScript.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

use_node eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1
each_file '*.js' '*.cjs' '*.mjs' -- eslint --config .ci/lint/eslint.config.cjs --max-warnings 0
