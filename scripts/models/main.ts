// `npm run -s models -- small|large|xlarge`: prints the path of a development model, and builds it if it is missing.

import { Argument, program } from "commander";
import { buildDevelopmentModel, DEVELOPMENT_MODELS, type DevelopmentModelSize } from "./build.ts";

await program
  .addArgument(new Argument("<size>").choices(Object.keys(DEVELOPMENT_MODELS)))
  .action(async (size: DevelopmentModelSize) => console.log(await buildDevelopmentModel(size)))
  .parseAsync();
