// Run from the repository's root, as `.ci/browser` does.
import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type checker finds undefined names, and knows each file's globals.
  { rules: { "no-undef": "off" } },
  {
    // The report joins these files into one script, so they share their top-level names.
    files: ["src/report/html/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
