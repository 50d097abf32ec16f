// The metrics for text, lists, JSON and code.

import { expect, test } from "vitest";
import { segmentWords, splitWords } from "../../src/core/parsing/text.ts";
import { scoreFirstRow, scoreRow, scoreText, type TestRow } from "../support/metrics.ts";

test.each([
  ["exact", "O’Neil\u00a0Bay", "O'Neil Bay", 1],
  ["exact", "1990–1995…", "1990-1995...", 1],
  ["exact", "ＡＢ１２", "ab12", 1],
  ["exact", "「東京」。", "東京", 1],
  ["exact", '**"Refund."**', "refund", 1],
  ["exact", "_refund_", "refund", 1],
  ["exact", "```text\nrefund\n```", "refund", 1],
  ["exact", String.raw`$\boxed{\text{refund}}$`, "refund", 1],
  ["exact", "init", "__init__", 0],
  ["exact", "`__init__`", "__init__", 1],
  ["exact", "x2", "x²", 0],
  ["exact", "**refund** or **bug**", "refund", 0],
  ["contains", "It isn't really urgent.", "urgent", 0],
  ["contains", "non-urgent", "urgent", 0],
  ["contains", "No, urgent.", "urgent", 1],
  ["contains", "It is not only urgent", "urgent", 1],
  ["contains", "Not minor but urgent", "urgent", 1],
  ["contains", "首都是北京市", "北京", 1],
  ["contains", "这不是广告", "广告", 0],
  ["contains", "非常积极", "积极", 1],
  ["contains", "広告ではありません", "広告", 0],
  ["contains", "수도는 서울입니다", "서울", 1],
  ["contains", "ฉันชอบกินข้าว", "ข้าว", 1],
  ["contains", "温度是-5度", "5", 0],
  ["f1", "海上", "上海", 0],
  ["f1", "ฉันชอบกินข้าว", "ฉันชอบกินปลา", 0.75],
  ["f1", "keep rows where x < 3", "keep rows where x > 3", 5 / 6],
  ["rouge1", "दिन", "दान", 0],
  ["rouge1", "cafe\u0301", "café", 1],
  ["rouge2", "我喜欢猫", "我喜欢狗", 2 / 3],
  ["rougeL", "ฉันชอบกินข้าว", "ฉันชอบกินปลา", 0.75],
  ["set", '["Late Fee", "login"]', '["login","late fee"]', 1],
  ["set", "Topics:\n- **login**\n- late fee", '["login","late fee"]', 1],
  ["set", "1. late fee\n2. login", '["login","late fee"]', 1],
  ["set", "['late fee', 'login']", '["login","late fee"]', 1],
  ["set", "tax, login, and late fee.", '["login","late fee","tax"]', 1],
  ["set", "tax; health and safety", '["health and safety","tax"]', 1],
  ["set", "login tax", '["tax","login"]', 1],
  ["set", "退款、登录", '["登录","退款"]', 1],
  ["set", "2, 1", "[1,2]", 1],
  ["set", '[{"b":2,"a":1}]', '[{"a":1,"b":2}]', 1],
  ["set", "None", "[]", 1],
  ["set", "tax", "[]", 0],
  ["set", "login", '["login","late fee"]', 0],
  ["set", "login, tax, late fee", '["login","late fee"]', 0],
  ["set", "red oak, white pine", '["red pine","white oak"]', 0],
  ["set", '["b", "a"]', "a b", 1],
  ["json", '{"id": 9007199254740993}', '{"id":9007199254740992}', 0],
  ["json", '{"id": 9007199254740993, "n": 1.0}', '{"id":9007199254740993,"n":1}', 1],
  ["fields", '{"id": 9007199254740993}', '{"id":9007199254740992}', 0],
  ["fields", '{"a": null, "b": null, "c": [], "d": ""}', '{"a":"x","b":null,"c":[],"d":""}', 0],
  ["fields", '{"a": "x", "b": "y", "c": null}', '{"a":"x","b":null,"c":null}', 0.5],
  ["fields", '{"a": null, "b": {"c": null}}', '{"a":null,"b":{"c":null}}', 1],
  ["fields", '{"a": false, "b": 1}', '{"a":false,"b":0}', 0.5],
  ["code", "Here:\n```sql\nselect id\nfrom t where n<>2;\n```", "SELECT id FROM t WHERE n != 2", 1],
  ["code", "SELECT id FROM t WHERE n > 2", "SELECT id FROM t WHERE n >= 2", 0],
  ["code", "SELECT id FROM t WHERE s = 'a'", "SELECT id FROM t WHERE s = 'A'", 0],
  ["code", "`f(a+b)`", "f(a + b)", 1],
  ["code", "f(b - a)", "f(a - b)", 0],
  ["code", "if a:\n  b()\nc()", "if a:\n    b()\nc()", 1],
  ["code", "if a:\n  b()\n  c()", "if a:\n    b()\nc()", 0],
  ["code", "ls -R", "ls -r", 0],
  ["code", "ls -l / tmp", "ls -l /tmp", 0],
])("%s scores %j against %j as %d", async (metricName, text, expected, score) => {
  expect((await scoreText(metricName, text, expected)).score).toBeCloseTo(score);
});

const CASE_ROWS: TestRow[] = [
  ["bo flew to rome", "Bo flew to Rome."],
  ["it is may", "It is May."],
];
const TYPO_ROWS: TestRow[] = [
  ["lets eat, Bo", "Let's eat, Bo"],
  ["teh cat", "the cat"],
  ["a dgo", "a dog"],
];

test.each<[string, TestRow[], string, number]>([
  ["contains", ["safe", "safe with care"], "It is safe with care", 0],
  ["contains", ["safe with care", "safe"], "It is safe with care", 1],
  ["contains", ["positive", "very positive"], "Not very positive? No: positive.", 1],
  ["contains", ["toxic", "not toxic"], "toxic or not toxic", 0],
  ["contains", ["not toxic", "toxic"], "toxic or not toxic", 0],
  ["contains", ["refund", "bug"], "Refund, although it mentions a bug", 1],
  ["contains", ["B", "B-", "A"], "Grade: B-", 0],
  ["contains", ["<=50K", ">50K"], "It is >50K", 0],
  ["contains", ["<=50K", ">50K"], "It is <=50k", 1],
  ["exact", CASE_ROWS, "Bo flew to Rome.", 1],
  ["exact", CASE_ROWS, "Bo flew to rome.", 0],
  ["exact", CASE_ROWS, "Bo flew to Rome", 0],
  ["exact", [['say "hi"', "say “hi”"]], 'say "hi"', 0],
  ["exact", [["ann lee", "Ann Lee"], ...TYPO_ROWS.slice(1)], "ann lee", 0],
  ["exact", [["Refund", "refund"], "bug", "login"], "Refund", 1],
  ["exact", ["mW", "MW", "kg"], "MW", 0],
  ["exact", ["mW", "MW", "kg"], "mW.", 1],
  ["exact", ["kg", "mW", "MW"], "KG", 1],
  ["exact", ["Bug", "bug.", "login"], "BUG", 1],
  ["exact", ["No", "no", "yes"], "NO", 1],
  ["f1", TYPO_ROWS, "lets eat, Bo", 2 / 3],
])("%s with the rows %j scores %j as %d", async (metricName, rows, text, score) => {
  expect(await scoreFirstRow(rows, text, metricName)).toBeCloseTo(score);
});

test.each([
  ["equals", "Oak", "Oak", 1],
  ["equals", "oak", "Oak", 0],
  ["equals", "Oak.", "Oak", 0],
  ["contains", "not Oaks", "Oak", 1],
  ["contains", "an oak", "Oak", 0],
  ["icontains", "soaked", "Oak", 1],
  ["icontains", "it’s", "it's", 0],
] as const)("the assertion %s scores %j against %j as %d", async (assertion, text, expected, score) => {
  for (const name of ["exact", "contains"])
    expect(await scoreRow({ name }, text, { inputs: {}, expected: [expected], assertion, line: 1 })).toEqual({ score });
});

test("splitWords keeps numbers whole, and only segmentWords joins Chinese characters", () => {
  expect(splitWords("It's -3.5, C++ or 1,200—7")).toEqual(["it", "s", "-3.5", "c++", "or", "1,200", "7"]);
  expect(splitWords("北京-1.5度")).toEqual(["北", "京", "-1.5", "度"]);
  expect(segmentWords("北京-1.5度")).toEqual(["北京", "-1.5", "度"]);
});

test.each(["choice", "code", "contains", "exact", "f1", "fields", "number", "rougeL", "set"])(
  "%s scores a repetitive 1 MB output in linear time",
  async (metricName) => {
    const units = [
      " ",
      "\n",
      "1",
      "1,",
      "11,",
      "1.111",
      "1 111",
      "1/",
      "a",
      "A ",
      "A, ",
      "(A)",
      "*",
      '"',
      "\\'",
      "{",
      "[",
      "\\frac{",
      "\\text{",
      "answer is ",
      "not a ",
      "字",
      "ก",
    ];
    const expected = { fields: '{"a":1}', set: '["a"]', number: "1" }[metricName] ?? "a";
    for (const unit of units) {
      const start = performance.now();
      await scoreText(metricName, `\`\`\`${unit.repeat(1e6 / Buffer.byteLength(unit))}x!`, expected);
      // Quadratic time would take minutes.
      expect(performance.now() - start, JSON.stringify(unit)).toBeLessThan(10_000);
    }
  },
);
