// Lint rules, including the order of the source directories.

import { globSync } from "node:fs";
import path from "node:path";
import { escapeRegExp } from "es-toolkit";
import { defineConfig, type OxlintOverride } from "oxlint";

/** A directory may import only from directories listed before it, so there is no cycle between directories. */
const DIRECTORY_ORDER = [
  "src/core/base",
  "src/core/model",
  "src/core/numerics",
  "src/core/parsing",
  "src/core/dataset",
  "src/core/prompt/document",
  "src/core/prompt/files",
  "src/core/prompt/code",
  "src/core/prompt",
  "src/core/metrics/builtin",
  "src/core/metrics",
  "src/core/task",
  "src/core/execution",
  "src/core/report",
  "src/core/search",
  "src/core/search/proposers",
  "src/core/search/selection",
  "src/core/search/paper",
  "src/core/search/optimizers",
  "src/formats",
  "src/adapters/files",
  "src/adapters/network",
  "src/adapters/store",
  "src/adapters/tensor",
  "src/adapters/llama",
  "src/adapters/providers",
  "src/run",
  "src/protocol",
  "src/server",
  "src/cli/terminal",
  "src/cli/options",
  "src/cli/commands",
  "src/cli",
  "src/extension",
  "webview",
];

/** Earlier directories that some directories still must not import. */
const HIDDEN_DIRECTORIES: [importers: RegExp, hidden: RegExp, message: string][] = [
  [/^src\/protocol/, /^src\/(adapters|run)/, "The protocol uses only types from core and formats."],
  [/^src\/(server|cli)/, /^src\/adapters/, "Use adapters through src/run."],
  [/^src\/cli/, /^src\/(protocol|server)/, "The command line does not use the server."],
  [
    /^src\/extension/,
    /^src\/(adapters|run|server|cli|core\/(numerics|metrics|execution|search))/,
    "Native code and numerics must not load in the extension host.",
  ],
  [/^webview/, /^src\/(?!protocol)/, "The webview imports only src/protocol/panel.ts."],
];

/** The only directories that may import these packages. */
const PACKAGE_OWNERS: [packages: string, importers: RegExp][] = [
  ["^node:", /^src\/(?!core|formats|protocol)/],
  ["^vscode$", /^src\/extension/],
  ["^(koffi|node-llama-cpp)", /^src\/adapters\/llama/],
  ["^(openai|undici)", /^src\/adapters\/(providers|network)/],
  ["^@tensorflow/", /^src\/(core\/numerics|adapters\/tensor)/],
];

const sourceFiles = globSync("{src,webview}/**/*.{ts,tsx}", { cwd: import.meta.dirname });
const unlistedFile = sourceFiles.find(
  (file) => !DIRECTORY_ORDER.includes(path.dirname(file).replaceAll(path.sep, "/")),
);
if (unlistedFile) throw new Error(`Add the directory of ${unlistedFile} to DIRECTORY_ORDER.`);

function restrictImports(directory: string, index: number): OxlintOverride {
  const forbid = (other: string, message: string): { regex: string; message: string } => ({
    regex: `^(\\./)?${escapeRegExp(path.posix.relative(directory, other))}/[^/]+$`,
    message,
  });
  const patterns = [
    ...DIRECTORY_ORDER.slice(index + 1).map((other) =>
      forbid(other, `${other} comes after ${directory} in DIRECTORY_ORDER.`),
    ),
    ...HIDDEN_DIRECTORIES.filter(([importers]) => importers.test(directory)).flatMap(([, hidden, message]) =>
      DIRECTORY_ORDER.filter((other) => hidden.test(other)).map((other) => forbid(other, message)),
    ),
    ...PACKAGE_OWNERS.filter(([, importers]) => !importers.test(directory)).map(([regex]) => ({
      regex,
      message: `${directory} must not use this package.`,
    })),
  ];
  return { files: [`${directory}/*`], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

export default defineConfig({
  plugins: ["typescript", "unicorn", "oxc", "import"],
  categories: { correctness: "error", suspicious: "error" },
  ignorePatterns: ["dist", "packages", "examples", "test/fixtures"],
  rules: {
    "import/no-cycle": "error",
    "import/no-unassigned-import": "off",
    "typescript/no-misused-promises": "error",
    "typescript/no-explicit-any": "error",
    "typescript/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    "typescript/consistent-return": "off",
    "unicorn/consistent-function-scoping": "off",
    "typescript/no-unnecessary-type-parameters": "off",
    "typescript/no-unsafe-class-instance-assignment": "off",
    "unicorn/require-post-message-target-origin": "off",
    "no-unused-vars": ["error", { ignoreRestSiblings: true, varsIgnorePattern: "^_", argsIgnorePattern: "^_" }],
    "no-underscore-dangle": "off",
  },
  overrides: [
    ...DIRECTORY_ORDER.map(restrictImports),
    // `using` needs the esnext.disposable types, which also declare these classes. Node 22 lacks them.
    {
      files: ["src/**"],
      rules: { "no-restricted-globals": ["error", "DisposableStack", "AsyncDisposableStack", "SuppressedError"] },
    },
    { files: ["test/**"], rules: { "typescript/no-unsafe-type-assertion": "off" } },
  ],
});
