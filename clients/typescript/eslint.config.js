import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/build/", "**/dist/"] },
  js.configs.recommended,
  ...typescript.configs.strict,
  { files: ["**/test/**"], rules: { "@typescript-eslint/no-non-null-assertion": "off" } },
];
