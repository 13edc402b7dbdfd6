#!/usr/bin/env bash
# ESLint on all JavaScript, TypeScript's checker on that of the report page, and Prettier on the page and its tests.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

use_node eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript@7.1.2 prettier@3.10.3
each_file '*.js' '*.cjs' '*.mjs' -- eslint --config .ci/lint/eslint.config.cjs --max-warnings 0
tsc --project .ci/lint/tsconfig.json
each_file probe-cli/page '*/html/*.cjs' -- prettier --print-width 120 --tab-width 4 --log-level warn --check
