// Collects the licenses of the packages bundled into dist. Unbundled packages ship with their own license files.

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";

const Manifest = z.object({ name: z.string(), version: z.string(), license: z.string().catch("see the package") });
const PACKAGE_DIRECTORY_PATTERN = /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/** Returns the text of THIRD-PARTY-NOTICES.txt for the packages that contain `bundledFiles`. */
export function buildNotices(bundledFiles: string[]): string {
  const packageDirectories = new Set(bundledFiles.flatMap((file) => PACKAGE_DIRECTORY_PATTERN.exec(file)?.[0] ?? []));
  const notices = [...packageDirectories].toSorted().map((directory) => {
    const readText = (fileName: string): string => readFileSync(path.join(directory, fileName), "utf8").trim();
    const { name, version, license } = Manifest.parse(JSON.parse(readText("package.json")));
    const licenseFiles = readdirSync(directory).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    return [`${name} ${version} (${license})`, ...licenseFiles.map(readText)].join("\n\n");
  });
  return `${["Instinct includes these libraries.", ...notices].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
