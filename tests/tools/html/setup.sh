# shellcheck shell=bash
# Sourced by the scripts that drive the report page. It installs the browsers and their driver.
# shellcheck source=.ci/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../.ci/setup.sh"

use_system chromium firefox-esr fonts-dejavu-core
use_node playwright-core@1.64.1
CHROMIUM=$(command -v chromium)
FIREFOX=$(command -v firefox-esr)
export CHROMIUM FIREFOX
