// Declares the commands. Each command's module is imported only when it runs.

import { Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import {
  createModelOptions,
  createRuntimeOptions,
  createSchemaOption,
  createTaskOptions,
} from "./options/definitions.ts";
import { createRangeParser } from "./options/parsers.ts";

export function createProgram(): Command {
  const program = new Command("instinct").description(manifest.description).version(manifest.version).exitOverride();
  const jsonOption = new Option("--json", "Print only JSON on standard output.");
  const addCommand = (name: string, description: string, ...options: Option[]): Command =>
    options.reduce((command, option) => command.addOption(option), program.command(name).description(description));
  const addTaskCommand = (name: string, description: string): Command =>
    addCommand(
      name,
      description,
      jsonOption,
      ...createTaskOptions(),
      ...createModelOptions(),
      ...createRuntimeOptions(),
    ).argument(
      "<prompt>",
      "The prompt file. FILE:LINE or FILE:NAME selects a string in TypeScript, JavaScript or Python.",
    );
  const addRunCommand = (name: string, description: string, ...options: Option[]): Command =>
    addCommand(name, description, ...options).argument("<run>", 'A run id, or "last".');

  addTaskCommand("optimize", "Search for a better instruction. It never edits the prompt.")
    .option("--from <run>", "Start from that run's top candidates, and compare with its best.")
    .action(async (prompt, flags) => (await import("./commands/optimize.ts")).runOptimize(prompt, flags));
  addTaskCommand("evaluate", "Score the unchanged prompt on every row that it does not quote.")
    .option(
      "--min-score <score>",
      "Exit with status 1 below this score, from 0 to 1. No cache is used, and a row with no output scores 0.",
      createRangeParser(0, 1),
    )
    .action(async (prompt, flags) => (await import("./commands/evaluate.ts")).runEvaluate(prompt, flags));
  addTaskCommand("inspect", "Show how the files were read. It loads no model.").action(async (prompt, flags) =>
    (await import("./commands/inspect.ts")).runInspect(prompt, flags),
  );
  addRunCommand("accept", "Write the run's best candidate into the prompt.", jsonOption)
    .option("--candidate <id>", "Write this candidate instead.")
    .option("--force", "Replace the instruction even if it was edited after the run started.")
    .action(async (run, flags) => (await import("./commands/accept.ts")).runAccept(run, flags));
  addRunCommand(
    "resume",
    "Continue a paused, cancelled or killed run.",
    jsonOption,
    createSchemaOption("maxCalls"),
    createSchemaOption("maxCost"),
    ...createRuntimeOptions(),
  ).action(async (run, flags) => (await import("./commands/resume.ts")).runResume(run, flags));
  addRunCommand(
    "try",
    "Score your own instruction on the run's validation rows.",
    jsonOption,
    ...createRuntimeOptions(),
  )
    .argument("<instruction>")
    .option("--like <id>", "Use the demonstrations of this candidate.")
    .action(async (run, instruction, flags) => (await import("./commands/try.ts")).runTry(run, instruction, flags));
  addRunCommand(
    "confirm",
    "Score the winner and the baseline on more held-out rows.",
    jsonOption,
    ...createRuntimeOptions(),
  ).action(async (run, flags) => (await import("./commands/confirm.ts")).runConfirm(run, flags));
  addCommand("runs", "List the stored runs.", jsonOption).action(async (flags) =>
    (await import("./commands/runs.ts")).runList(flags),
  );
  addRunCommand("show", "Show a run.", jsonOption)
    .option("--candidate <id>", "Show this candidate in full, instead of the best.")
    .action(async (run, flags) => (await import("./commands/show.ts")).runShow(run, flags));
  addRunCommand(
    "export",
    "Print a run as a file.",
    new Option("--format <format>").choices(["md", "csv", "json"]).default("md"),
  ).action(async (run, flags) => (await import("./commands/export.ts")).runExport(run, flags));
  addCommand(
    "doctor",
    "Check the device, the models and the endpoint.",
    jsonOption,
    ...createModelOptions(),
    ...createRuntimeOptions(),
  ).action(async (flags) => (await import("./commands/doctor.ts")).runDoctor(flags));
  return program;
}
