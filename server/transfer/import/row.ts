import type { NewMessage } from "../../../engine/admin/types";
import { BrokerError, type ErrorCode } from "../../../engine/common/errors";

/** One message of a file, and the line on which it starts. */
export interface Row {
  readonly line: number;
  readonly partition: number | undefined;
  readonly message: NewMessage;
}

export type DateOrder = "dmy" | "mdy";

/** What is learnt about a file, and has to be assumed, while it is checked. */
export interface Reading {
  /** The user's choice, or else that of the first date that can be read only one way. */
  dateOrder: DateOrder | undefined;
  /** The first date that was met before the order was known, and has two readings. */
  undecidedDate?: { text: string; line: number };
  readonly maxRowCharacters: number;
  readonly extraFields: Set<string>;
  titleLines: number;
  assumedUtc: boolean;
}

const MAX_QUOTED_CHARACTERS = 60;

/** What is wrong with a row, thrown by code that does not know its line. */
export class BadRow extends BrokerError {
  constructor(problem: string) {
    super("INVALID_ARGUMENT", problem);
  }
}

export function lineError(line: number, problem: string, code: ErrorCode = "INVALID_ARGUMENT"): BrokerError {
  return new BrokerError(code, `Nothing was imported: line ${line}: ${problem}`);
}

export function atLine(line: number, error: unknown): unknown {
  return error instanceof BrokerError ? lineError(line, error.message, error.code) : error;
}

export function checkRowLength(characters: number, line: number, { maxRowCharacters }: Reading): void {
  if (characters <= maxRowCharacters) return;
  const problem = `the row is over ${maxRowCharacters} characters long. Is a line end or a closing quote missing?`;
  throw lineError(line, problem, "MESSAGE_TOO_LARGE");
}

/** Users' text, made short and safe for a message. */
export function quote(text: string): string {
  return JSON.stringify(
    text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text,
  );
}
