const QUOTE = 0x22;
const BACKSLASH = 0x5c;

function endOfString(json: string, opening: number): number {
  let at = opening + 1;
  while (json.charCodeAt(at) !== QUOTE) at += json.charCodeAt(at) === BACKSLASH ? 2 : 1;
  return at;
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
      name = JSON.parse(json.slice(start, at));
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
  return source.startsWith('"') ? JSON.parse(source) : source;
}
