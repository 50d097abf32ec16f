// `npm run build`: bundles the CLI, the server, the extension and the webview into dist.

import { copyFile, mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import * as esbuild from "esbuild";
import { z } from "zod";
import manifest from "../package.json" with { type: "json" };
import { MarksFile } from "../src/formats/marks.ts";
import { buildNotices } from "./notices.ts";

const rootDirectory = path.join(import.meta.dirname, "..");
const outputDirectory = path.join(rootDirectory, "dist");
const commonOptions = {
  absWorkingDir: rootDirectory,
  bundle: true,
  sourcemap: true,
  metafile: true,
  logLevel: "warning",
} satisfies esbuild.BuildOptions;
/** The extension and the server run on VS Code's Node 22, and the CLI shares chunks with the server. */
const nodeOptions = { ...commonOptions, platform: "node", target: "node22" } satisfies esbuild.BuildOptions;

const bundles: esbuild.BuildOptions[] = [
  {
    ...nodeOptions,
    entryPoints: { cli: "src/cli/main.ts", server: "src/server/main.ts" },
    outdir: outputDirectory,
    format: "esm",
    splitting: true,
    external: Object.keys(manifest.dependencies),
    // The default UMD build of jsonc-parser has dynamic require calls, which esbuild cannot bundle.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    // Bundled CommonJS packages need require, __dirname and __filename, which ES modules do not define.
    banner: {
      js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url), __dirname = import.meta.dirname, __filename = import.meta.filename;',
    },
  },
  {
    ...nodeOptions,
    entryPoints: ["src/extension/main.ts"],
    outfile: path.join(outputDirectory, "extension.cjs"),
    format: "cjs",
    external: ["vscode"],
    minify: true,
  },
  {
    ...commonOptions,
    entryPoints: ["webview/main.tsx", "webview/main.css"],
    outdir: path.join(outputDirectory, "webview"),
    target: "chrome138",
    minify: true,
  },
];

await rm(outputDirectory, { recursive: true, force: true });
await mkdir(outputDirectory);
for (const name of ["tfjs-backend-wasm.wasm", "tfjs-backend-wasm-simd.wasm"]) {
  await copyFile(
    new URL(import.meta.resolve(`@tensorflow/tfjs-backend-wasm/dist/${name}`)),
    path.join(outputDirectory, name),
  );
}
await writeFile(
  path.join(outputDirectory, "instinct.schema.json"),
  JSON.stringify(z.toJSONSchema(MarksFile, { target: "draft-7" })),
);

if (process.argv.includes("--watch")) {
  for (const options of bundles) await (await esbuild.context({ ...options, logLevel: "info" })).watch();
} else {
  const results = await Promise.all(bundles.map((options) => esbuild.build(options)));
  const bundledFiles = results.flatMap(({ metafile }) => Object.keys(metafile!.inputs));
  await writeFile(
    path.join(outputDirectory, "THIRD-PARTY-NOTICES.txt"),
    buildNotices(bundledFiles.map((file) => path.resolve(rootDirectory, file))),
  );
}
