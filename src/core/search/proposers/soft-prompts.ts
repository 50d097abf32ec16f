// Proposes instructions that the local model generates from soft prompts, using several meta-prompts.

import { range, uniqBy } from "es-toolkit";
import { Random } from "../../base/random.ts";
import { type CandidateDraft, getInstruction, replaceInstruction } from "../../model/candidate.ts";
import type { DatasetRow } from "../../model/dataset-row.ts";
import type { MetaPrompt } from "../../model/soft-prompt-model.ts";
import { normalizeText } from "../../parsing/text.ts";
import { findLeakedRow } from "../../prompt/leakage.ts";
import type { TrainingContext } from "../context.ts";
import { InstructionEditor } from "../instruction-editor.ts";
import {
  createSoftPromptSpace,
  formatExamples,
  PAPER_PREFILL,
  REASONING_META_PROMPT,
  truncateMiddle,
} from "../meta-prompts.ts";
import { extractFirstSentence, isValidInstruction, refersToExamples } from "../proposal-filters.ts";
import type { Proposer } from "../proposer.ts";

interface SentenceTemplate {
  metaPrompt: MetaPrompt;
  /** Builds an instruction from the text generated after the assistant prefill. */
  buildSentence(completion: string): string;
}

const MAX_SENTENCE_TOKENS = 40;
const MIN_SENTENCE_COUNT = 7;
const MAX_SENTENCE_COUNT = 48;
/** Each retry uses other examples, other soft prompts and less probable first tokens. */
const MAX_ATTEMPT_COUNT = 3;
const MAX_BATCH_SIZE = 16;
/** If the parent has no demonstrations and scores below this, proposals include the default format sentence. */
const FORMAT_FALLBACK_SCORE = 0.1;

export const softPrompts: Proposer = {
  stage: "exploration",
  ablation: "proposals",
  prefetch: generateSentences,
  /** Each sentence gets the parent's format sentence and demonstrations. The first is also proposed without demonstrations. */
  async proposeCandidates(parent, context) {
    const { task, settings, formats, parentScore, promptSource } = context;
    const editor = new InstructionEditor(task.components[0]!.text, promptSource.tagPattern);
    const defaultFormat = formats.findSentence(editor.editableText) ?? formats.sentences[0];
    const needsFormat = parent.demonstrations.length === 0 && parentScore < FORMAT_FALLBACK_SCORE;
    const parentFormat = formats.findSentence(getInstruction(parent)) ?? (needsFormat ? defaultFormat : undefined);
    return (await generateSentences(context)).flatMap((sentence, index) => {
      const instruction = settings.chainOfThought ? editor.replaceText(sentence) : editor.mergeSentence(sentence);
      const createDraft = (format: string | undefined, demonstrations: DatasetRow[]): CandidateDraft => ({
        components: replaceInstruction(parent, format ? formats.applySentence(format, instruction) : instruction),
        demonstrations,
        origin: "soft prompt",
      });
      return [
        createDraft(parentFormat, parent.demonstrations),
        ...(index === 0 ? [createDraft(defaultFormat, [])] : []),
      ];
    });
  },
};

async function generateSentences(context: TrainingContext): Promise<string[]> {
  // Without demonstrations, the sentence determines the score and features are cheaper, so more sentences are tried.
  const callsPerSentence = context.settings.maxDemonstrations > 0 ? 30 : 15;
  const targetCount = Math.min(
    MAX_SENTENCE_COUNT,
    Math.max(MIN_SENTENCE_COUNT, Math.round(context.maxCallCount / callsPerSentence)),
  );
  const sufficientCount = Math.max(MIN_SENTENCE_COUNT, 0.7 * targetCount);
  let sentences: string[] = [];
  for (let attemptIndex = 0; attemptIndex < MAX_ATTEMPT_COUNT && sentences.length < sufficientCount; attemptIndex++) {
    const batchSize = Math.min(MAX_BATCH_SIZE, 1.5 * (targetCount - sentences.length));
    sentences = uniqBy([...sentences, ...(await generateBatch(context, batchSize, attemptIndex))], normalizeText);
  }
  return sentences.slice(0, targetCount);
}

/** Returns the valid sentences, interleaved by template. */
async function generateBatch(context: TrainingContext, batchSize: number, attemptIndex: number): Promise<string[]> {
  const { localModel, signal, trainingRows, task, settings } = context;
  const templates = createTemplates(context, attemptIndex);
  const countPerTemplate = Math.ceil(batchSize / templates.length);
  const space = createSoftPromptSpace(context);
  const samples = templates.flatMap((template, templateIndex) =>
    range(countPerTemplate).map((sampleIndex) => ({
      template,
      sampleIndex,
      request: {
        metaPrompt: template.metaPrompt,
        softPrompt: space.getSoftPrompt(100 * attemptIndex + templateIndex * countPerTemplate + sampleIndex),
        firstTokenRank: sampleIndex + attemptIndex,
        maxTokens: MAX_SENTENCE_TOKENS,
      },
    })),
  );
  const results = await localModel.generate(
    samples.map(({ request }) => request),
    signal,
  );
  signal.throwIfAborted();
  return samples
    .map((sample, index) => ({ ...sample, completion: extractFirstSentence(results[index]!) }))
    .toSorted((a, b) => a.sampleIndex - b.sampleIndex)
    .flatMap(({ template, completion }) =>
      completion !== undefined && /^[\p{L}\p{N}"']/u.test(completion) ? [template.buildSentence(completion)] : [],
    )
    .filter((sentence) => !refersToExamples(sentence) && isValidInstruction(sentence, trainingRows))
    .filter(
      (sentence) => settings.maxDemonstrations > 0 || !findLeakedRow(sentence, task.components[0]!.text, trainingRows),
    );
}

/** Two example sets with two meta-prompts each. The soft prompt follows the examples, so that their KV cache is shared. */
function createTemplates(context: TrainingContext, attemptIndex: number): SentenceTemplate[] {
  const { settings, trainingRows, task, promptSource } = context;
  if (settings.chainOfThought)
    return [dropPrefill({ ...REASONING_META_PROMPT, prefix: REASONING_META_PROMPT.suffix, suffix: "" })];
  const random = new Random(settings.seed, `frames ${attemptIndex}`);
  const [firstExamples = "", secondExamples = ""] = range(2).map(
    () => `${formatExamples(context, random.sample(trainingRows, settings.proposerExampleCount))}\n\n`,
  );
  const { editableText } = new InstructionEditor(task.components[0]!.text, promptSource.tagPattern);
  return [
    {
      metaPrompt: {
        prefix: firstExamples,
        suffix: "How does each output relate to its input? Answer in one sentence.",
        assistantPrefill: "Each output is",
      },
      buildSentence: (completion) =>
        `${/^(the|an?) /.test(completion) ? "Reply with" : "Each output is"} ${completion}`,
    },
    dropPrefill({
      prefix: firstExamples,
      suffix: "What instruction was followed to write these outputs?",
      assistantPrefill: PAPER_PREFILL,
    }),
    keepPrefill({
      prefix: secondExamples,
      suffix: "Write one instruction that turns such inputs into such outputs.",
      assistantPrefill: "For each input,",
    }),
    keepPrefill({
      prefix: `${secondExamples}The instruction for these was too vague: ${JSON.stringify(truncateMiddle(context, editableText))}\n\n`,
      suffix: "Write one sentence that says exactly what to reply.",
      assistantPrefill: "Reply with",
    }),
  ];
}

function keepPrefill(metaPrompt: MetaPrompt): SentenceTemplate {
  return { metaPrompt, buildSentence: (completion) => `${metaPrompt.assistantPrefill} ${completion}` };
}

function dropPrefill(metaPrompt: MetaPrompt): SentenceTemplate {
  return { metaPrompt, buildSentence: (completion) => completion[0]!.toUpperCase() + completion.slice(1) };
}
