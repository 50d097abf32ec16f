// One line per proposer of the default search. Within a stage they run in order of exported name.

export { demonstrationVariants } from "./demonstration-variants.ts";
export { formatVariants } from "./format-variants.ts";
export { previousRun } from "./previous-run.ts";
export { softPrompts } from "./soft-prompts.ts";
export { startingVariants } from "./starting-variants.ts";
export { teacherRewrite } from "./teacher-rewrite.ts";
