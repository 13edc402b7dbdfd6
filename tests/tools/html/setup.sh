# shellcheck shell=bash
# Sourced by the scripts that drive the report page. It installs the browser and its driver.
# shellcheck source=.ci/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/setup.sh"

use_system chromium fonts-dejavu-core
use_node playwright-core@1.64.1
CHROMIUM=$(command -v chromium)
export CHROMIUM
