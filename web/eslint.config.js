import js from "@eslint/js";
import globals from "globals";

const MARKUP = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/";

export default [
  js.configs.recommended,
  {
    files: ["src/**"],
    languageOptions: {globals: globals.browser},
    rules: {
      "no-restricted-syntax": [
        "error",
        {selector: `Identifier[name=${MARKUP}]`, message: "Names from the program are text."},
      ],
      // The modules are embedded as data URLs, which have no neighbours.
      "no-restricted-imports": ["error", {patterns: [{regex: "^\\.", message: "Use page/..."}]}],
    },
  },
  {files: ["test/**"], languageOptions: {globals: {...globals.node, ...globals.browser}}},
  {rules: {eqeqeq: ["error", "smart"], "prefer-const": "error"}},
];
