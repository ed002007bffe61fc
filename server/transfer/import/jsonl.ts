import { messageOf } from "../../../engine/common/errors";
import { type FieldName, fieldNamed, RowBuilder } from "./fields";
import { membersOf, parseJson, textOf } from "./json-members";
import { atLine, BadRow, checkRowLength, quote, type Reading, type Row } from "./row";

function checkIsObject(json: string): void {
  const rule = "Each line must hold one JSON object.";
  if (!json.startsWith("{")) throw new BadRow(`it starts with ${quote(json)}. ${rule}`);
  try {
    parseJson(json);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new BadRow(`it is not JSON (${messageOf(error)}). ${rule}`);
  }
}

function rowOf(json: string, line: number, reading: Reading): Row {
  checkIsObject(json);
  const row = new RowBuilder(line, reading);
  const seen: FieldName[] = [];
  for (const [name, source] of membersOf(json)) {
    const field = fieldNamed(name);
    if (!field) {
      row.setExtra(name, textOf(source));
      continue;
    }
    if (seen.includes(field)) throw new BadRow(`it has "${field}" twice.`);
    seen.push(field);
    // A JSON number is milliseconds however small, since an export writes every timestamp so.
    if (field === "timestamp" && /^[-\d]/.test(source)) row.setEpochMs(Number(source));
    else row.set(field, textOf(source));
  }
  return row.build();
}

export async function* readJsonLines(
  text: () => AsyncIterable<string>,
  reading: Reading,
): AsyncGenerator<Row[]> {
  let line = 0;

  function rowsOf(lines: string[]): Row[] {
    const rows: Row[] = [];
    for (const content of lines) {
      line++;
      const json = content.trim();
      try {
        if (json !== "") rows.push(rowOf(json, line, reading));
      } catch (error) {
        throw atLine(line, error);
      }
    }
    return rows;
  }

  let unfinished = "";
  for await (const piece of text()) {
    const lines = piece.split("\n");
    lines[0] = unfinished + lines[0];
    checkRowLength(lines[0].length, line + 1, reading);
    unfinished = lines.pop() ?? "";
    yield rowsOf(lines);
  }
  yield rowsOf([unfinished]);
}
