const { configs } = require("@eslint/js");

// tsc knows the browser's globals, so undefined names are left to it.
module.exports = [configs.recommended, { rules: { "no-undef": "off", curly: "error", eqeqeq: "error", "prefer-const": "error" } }];
