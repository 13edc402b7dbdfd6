const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
    configs.recommended,
    { files: ["**/*.cjs", "**/*.mjs"], languageOptions: { globals: globals.node } },
    // The report page, and the scripts that run functions inside it.
    { files: ["probe-cli/page/*.js", "**/html/*.cjs"], languageOptions: { globals: globals.browser } },
];
