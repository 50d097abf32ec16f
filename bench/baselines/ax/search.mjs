// Runs Ax on the trial in stdin. Prints the optimized program's outputs for the test rows, as a JSON array.

import { json } from "node:stream/consumers";
import { ai, ax, optimize } from "@ax-llm/ax";

const trial = await json(process.stdin);
const createModel = (apiURL, maxTokens) =>
  ai({
    name: "openai-compatible",
    apiURL,
    apiKey: "unused",
    config: { model: "bench", stream: false, temperature: 0, maxTokens },
  });
const convertToExamples = (rows) =>
  rows.map(({ input, expected }) => ({ inputText: input, outputText: expected[0], expected }));
const scorePrediction = async ({ prediction, example }) => {
  const { metricName } = trial;
  const body = JSON.stringify({ metricName, output: prediction.outputText ?? "", expected: example.expected });
  return (await fetch(`${trial.url}/score`, { method: "POST", body })).json();
};

// Ax's outputs start with the field name, which takes additional tokens.
const maxOutputTokens = trial.maxTokens + 8;
const program = ax("inputText:string -> outputText:string");
program.setInstruction(trial.initialInstruction);
// These demonstrations replace Ax's bootstrap, which is unseeded and sends every training row in each of up to 48 calls.
const traces = convertToExamples(trial.demonstrations).map(({ inputText, outputText }) => ({ inputText, outputText }));
const demonstrations = [{ programId: program.getId(), traces }];
program.setDemos(demonstrations);
const { optimizedProgram } = await optimize(program, convertToExamples(trial.trainingRows), scorePrediction, {
  studentAI: createModel(trial.url, maxOutputTokens),
  teacherAI: createModel(trial.url, trial.maxTeacherTokens),
  validationExamples: convertToExamples(trial.validationRows),
  paretoSetSize: trial.validationRows.length,
  // maxMetricCalls excludes teacher calls, which add about 25%.
  maxMetricCalls: Math.round(trial.maxCalls * 0.8),
  bootstrap: false,
  numTrials: trial.maxCalls,
  earlyStoppingTrials: trial.maxCalls,
  minibatch: true,
  minibatchSize: 3,
  seed: trial.seed,
});
if (optimizedProgram) program.applyOptimization(optimizedProgram);
// applyOptimization clears the demonstrations.
program.setDemos(demonstrations);

const unmeteredModel = createModel(trial.unmeteredUrl, maxOutputTokens);
const generateOutput = ({ inputText }) =>
  program.forward(unmeteredModel, { inputText }).then(
    ({ outputText }) => outputText,
    () => "",
  );
console.log(JSON.stringify(await Promise.all(convertToExamples(trial.testRows).map(generateOutput))));
