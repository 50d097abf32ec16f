// `npm run package`: builds the VSIX for the current platform and architecture, and validates its contents and size.

import { execSync } from "node:child_process";
import { cp, mkdir, mkdtempDisposable, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { createVSIX, listFiles } from "@vscode/vsce";
import manifest from "../package.json" with { type: "json" };

/** The size limit of Open VSX. */
const MAX_PACKAGE_BYTES = 256e6;
const PROJECT_PATHS = ["dist", "media", "examples", "docs", "README.md", "CHANGELOG.md", "LICENSE"];
/** The included node-llama-cpp builds: CPU, Vulkan and Metal for this architecture. CUDA exceeds the size limit. */
const INCLUDED_BUILD_PATTERN = new RegExp(
  `^${{ darwin: "mac", win32: "win" }[process.platform as string] ?? "linux"}-${process.arch}(-vulkan|-metal)?$`,
);
const EXCLUDED_FILE_PATTERN = /\.(map|d\.[cm]?ts|gguf)$|gitRelease\.bundle$|node-llama-cpp[\\/]templates/;
const FORBIDDEN_FILE_PATTERN = /-cuda[^/]*\/|\.(gguf|safetensors)$/;

const rootDirectory = path.join(import.meta.dirname, "..");
const target = `${process.platform}-${process.arch}`;

await using stagingDirectory = await mkdtempDisposable(path.join(tmpdir(), "instinct-package-"));
const dependencyPaths = execSync("npm ls --omit=dev --all --parseable", { cwd: rootDirectory, encoding: "utf8" })
  .trim()
  .split(/\r?\n/)
  .slice(1)
  .filter(
    (directory) =>
      path.basename(path.dirname(directory)) !== "@node-llama-cpp" ||
      INCLUDED_BUILD_PATTERN.test(path.basename(directory)),
  )
  .map((directory) => path.relative(rootDirectory, directory));
for (const relativePath of [...PROJECT_PATHS, ...dependencyPaths]) {
  await cp(path.join(rootDirectory, relativePath), path.join(stagingDirectory.path, relativePath), {
    recursive: true,
    filter: (file) => !EXCLUDED_FILE_PATTERN.test(file),
  });
}
const { scripts: _scripts, devDependencies: _devDependencies, files: _files, ...packagedManifest } = manifest;
await writeFile(path.join(stagingDirectory.path, "package.json"), JSON.stringify(packagedManifest, null, 2));
await writeFile(path.join(stagingDirectory.path, ".vscodeignore"), "**/.bin\n");

const files = await listFiles({ cwd: stagingDirectory.path });
const gpuLibraryPattern = { "linux-x64": /libggml-vulkan/, "win32-x64": /ggml-vulkan/, "darwin-arm64": /metal/ }[
  target
];
const requiredPatterns = [
  /^dist\/server\.js$/,
  /\.wasm$/,
  /koffi\.node$/,
  /llama-addon\.node$/,
  /THIRD-PARTY/,
  ...(gpuLibraryPattern ? [gpuLibraryPattern] : []),
];
const violations = [
  ...requiredPatterns
    .filter((pattern) => !files.some((file) => pattern.test(file)))
    .map((pattern) => `No file matches ${pattern}. Run "npm install" and "npm run build".`),
  ...files
    .filter((file) => FORBIDDEN_FILE_PATTERN.test(file))
    .map((file) => `${file} must not be packaged. Remove it, or add it to EXCLUDED_FILE_PATTERN.`),
];
if (violations.length > 0) throw new Error([`The package for ${target} is invalid:`, ...violations].join("\n"));

const packagePath = path.join(rootDirectory, "packages", `instinct-${target}.vsix`);
await mkdir(path.dirname(packagePath), { recursive: true });
await createVSIX({
  cwd: stagingDirectory.path,
  packagePath,
  target,
  allowMissingRepository: true,
  rewriteRelativeLinks: false,
});
const { size } = await stat(packagePath);
if (size > MAX_PACKAGE_BYTES)
  throw new Error(`${packagePath} has ${size} bytes, but the limit is ${MAX_PACKAGE_BYTES}. Exclude more files.`);
