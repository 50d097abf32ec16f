// Proposes the teacher model's rewrite of the parent's instruction, given the parent's failures.

import { getInstruction, replaceInstruction } from "../../model/candidate.ts";
import type { ChatRequest } from "../../model/chat.ts";
import { formatInputs } from "../../model/dataset-row.ts";
import { normalizeLineEndings } from "../../parsing/text.ts";
import { findLeakedRow } from "../../prompt/leakage.ts";
import { InstructionEditor } from "../instruction-editor.ts";
import { refersToExamples } from "../proposal-filters.ts";
import type { ProposalContext, Proposer } from "../proposer.ts";

const MIN_REWRITE_LENGTH = 12;

export const teacherRewrite: Proposer = {
  stage: "refinement",
  ablation: "rewrites",
  async proposeCandidates(parent, context) {
    const { task, formats, examples, promptSource } = context;
    const instruction = getInstruction(parent);
    const { editableText } = new InstructionEditor(instruction, promptSource.tagPattern);
    const output = await context.askTeacher(createRewriteRequest(editableText, examples));
    if (!output || output.truncated) return [];
    const text = stripPreamble(output.text);
    if (text.length < MIN_REWRITE_LENGTH || quotesExamples(text, context)) return [];
    // The rewrite must retain the user's rules, but not sentences that the search added.
    const rewrite = new InstructionEditor(task.components[0]!.text, promptSource.tagPattern).applyRewrite(text);
    if (rewrite === undefined) return [];
    const format = formats.findSentence(instruction);
    return [
      {
        components: replaceInstruction(parent, format ? formats.applySentence(format, rewrite) : rewrite),
        demonstrations: parent.demonstrations,
        origin: "black-box rewrite",
      },
    ];
  },
};

function createRewriteRequest(instruction: string, examples: ProposalContext["examples"]): ChatRequest {
  const blocks = examples.map(({ row, result }) => {
    const wrongOutput = result && result.score < 1 ? `\nWrong output: ${result.output.text.slice(0, 400)}` : "";
    return `Input: ${formatInputs(row).slice(0, 2000)}${wrongOutput}\nRight output: ${row.expected[0]}`;
  });
  const content = [
    `A model follows this instruction:\n${instruction}`,
    ...blocks,
    "Improve the instruction so that the model gives the right output for any such input. Keep every rule and placeholder, " +
      "in its own words. Do not quote the examples. Reply with only the improved instruction.",
  ]
    .join("\n\n")
    .toWellFormed();
  const maxTokens = 96 + Math.ceil(instruction.length / 2);
  return { messages: [{ role: "user", content }], temperature: 0, maxTokens, isLimitRaisable: true, extra: {} };
}

function stripPreamble(text: string): string {
  const body = text
    .replace(/^\W*(the )?(improved |new )?instruction( is)?\W*:[\s*]*/i, "")
    .trim()
    .replace(/^"([^"]*)"$/, "$1");
  return normalizeLineEndings(body).trim();
}

function quotesExamples(text: string, { task, settings, trainingRows }: ProposalContext): boolean {
  const originalText = task.components[0]!.text;
  return (
    /^(right |wrong )?(in|out)put:/im.test(text) ||
    (refersToExamples(text) && !refersToExamples(originalText)) ||
    (settings.maxDemonstrations === 0 && findLeakedRow(text, originalText, trainingRows) !== undefined)
  );
}
