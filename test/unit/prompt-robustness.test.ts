// Prompt files with unusual keys, escapes and template expressions.

import { expect, test, vi } from "vitest";
import { captureError, prepareTestTask } from "../support/tasks.ts";

test("a parameter named like a property of Object is ignored", () => {
  const { task } = prepareTestTask(["p.json", { constructor: 1, messages: [{ role: "user", content: "{{text}}" }] }]);
  expect(Object.values(task.parameters)).not.toContain(1);
});

test("an out-of-range escape in another literal does not prevent reading the prompt", () => {
  const source = 'const a = tag`\\u{110000}`;\nconst prompt = "Give the opposite of the word.";';
  const { task } = prepareTestTask(["p.ts", source], undefined, { literal: { name: "prompt" } });
  expect(task.components[0]!.text).toBe("Give the opposite of the word.");
});

test("a collection key in a YAML prompt emits no warning", () => {
  using emitWarning = vi.spyOn(process, "emitWarning");
  prepareTestTask(["p.yaml", "name: {{name}}\nmessages:\n  - {role: system, content: Answer.}\n"]);
  expect(emitWarning).not.toHaveBeenCalled();
});

test("Jinja multiplies numbers and strings, and breaks out of loops", () => {
  const template =
    '{{ 3 * "-" }}{% for i in range(1, 9) %}{% if i > 2 %}{% break %}{% endif %}{{ i * 2 }}{% endfor %}{{ text }}';
  expect(prepareTestTask(["p.j2", template]).request.messages[0]!.content).toBe("---24hot");
});

test.each([
  ["p.j2", "{% set a = range(5000) %}{% for i in a %}{% for j in a %}{% endfor %}{% endfor %}"],
  ["p.j2", '{{ "ab" * 900000000 }}'],
  ["p.j2", `{% set a = "ab" %}${"{% set a = a ~ a %}".repeat(40)}`],
  ["p.j2", `{% set a = [1] %}${"{% set a = [a, a] %}".repeat(40)}{{ a }}`],
  ["p.hbs", `${"{{#items}}".repeat(12)}x${"{{/items}}".repeat(12)}`],
])("an expensive template in %s exceeds a limit (%#)", (fileName, template) => {
  const rows = [{ items: [1, 2, 3, 4, 5, 6], output: "a" }];
  expect(captureError(() => prepareTestTask([fileName, template], ["a.json", rows])).code).toBe("limitExceeded");
});
