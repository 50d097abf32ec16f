// One line per metric. The exported name is the value of `--metric`.

export { choice } from "./choice.ts";
export { code } from "./code.ts";
export { contains } from "./contains.ts";
export { exact } from "./exact.ts";
export { f1 } from "./f1.ts";
export { fields } from "./fields.ts";
export { json } from "./json.ts";
export { judge } from "./judge.ts";
export { number } from "./number.ts";
export { paper } from "./paper.ts";
export { regex } from "./regex.ts";
export { rouge1, rouge2, rougeL } from "./rouge.ts";
export { set } from "./set.ts";
