#!/usr/bin/env bash
# Ruff on all Python, and mypy on all but the tests.
# shellcheck source=.ci/setup.sh
source "$(dirname "$0")/../setup.sh"

use_python ruff==0.17.8 mypy==2.5.0 types-protobuf==7.37.0.20261218
export RUFF_CACHE_DIR=$target/ruff MYPY_CACHE_DIR=$target/mypy
each_file '*.py' -- ruff check --config .ci/lint/ruff.toml
each_file '*.py' -- ruff format --config .ci/lint/ruff.toml --check
each_file '*.py' ':!*/test_*.py' -- mypy --config-file .ci/lint/mypy.ini
