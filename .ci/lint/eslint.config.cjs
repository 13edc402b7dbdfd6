const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [configs.recommended, { files: ["**/*.cjs", "**/*.mjs"], languageOptions: { globals: globals.node } }];
