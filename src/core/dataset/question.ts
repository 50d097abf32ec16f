// The error for input that has several plausible readings. The user selects one with an option or a picker.

import { type ErrorCode, InputError } from "../base/errors.ts";

/** The choices of one question. */
export interface Question {
  /** For `ambiguousColumns`: the columns that might contain the expected output, or that might be inputs. */
  columnNames?: string[];
  /** Set if the question is about the inputs: those of `columnNames` that certainly are inputs. */
  inputColumnNames?: string[];
  /** The metrics to select from. Empty if any metric resolves the question. */
  metricNames?: string[];
  /** The sheets of a workbook that contain a table. */
  sheetNames?: string[];
}

export class QuestionError extends InputError {
  readonly question: Question;

  constructor(code: ErrorCode, message: string, question: Question) {
    super(code, message);
    this.question = question;
  }
}
