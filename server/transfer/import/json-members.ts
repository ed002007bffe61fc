import { BadRow } from "./row";

const MAX_JSON_ITEMS = 1_000_000;

function endOfString(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}

/** Counts before it parses: each item takes many times its text in memory, and too many end the process. */
export function parseJson(json: string): unknown {
  for (let at = 0, items = 0; json.length > MAX_JSON_ITEMS && at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = endOfString(json, at);
    else if ((character === "," || character === "[" || character === "{") && ++items > MAX_JSON_ITEMS) {
      throw new BadRow(`its JSON has over ${MAX_JSON_ITEMS} items. Give a value that large as a string.`);
    }
  }
  return JSON.parse(json);
}

function contentOf(jsonString: string): string {
  return jsonString.includes("\\") ? JSON.parse(jsonString) : jsonString.slice(1, -1);
}

/**
 * The members of a JSON object or array as they were written, repeated names included; an array's have the
 * name "". `JSON.parse` alone would round big numbers and reorder names. `json` must have passed it.
 */
export function membersOf(json: string): [name: string, source: string][] {
  const members: [string, string][] = [];
  let depth = 0;
  let start = 0;
  let name = "";
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      at = endOfString(json, at);
    } else if (character === "{" || character === "[") {
      if (++depth === 1) start = at + 1;
    } else if (depth > 1) {
      if (character === "}" || character === "]") depth--;
    } else if (character === ":") {
      name = contentOf(json.slice(start, at).trim());
      start = at + 1;
    } else if (character === "," || character === "}" || character === "]") {
      const source = json.slice(start, at).trim();
      if (source !== "") members.push([name, source]);
      start = at + 1;
    }
  }
  return members;
}

/** A JSON string gives its content, null gives null, and anything else its exact text. */
export function textOf(source: string): string | null {
  if (source === "null") return null;
  return source.startsWith('"') ? contentOf(source) : source;
}
