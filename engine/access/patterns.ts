/**
 * A pattern is a name in which `+` stands for one whole level and a last level of `#` for any number, as in
 * MQTT; a last `*` for any rest; and `{user}` and `{clientId}` for those names.
 */

const SLASH = 0x2f;
const MAX_PATTERN_BYTES = 1_024;
const TOKEN = /(\{user\}|\{clientId\}|(?<=^|\/)\+(?=\/|$)|(?:^|\/)#$|\*$)/;

/** A string is matched as it is. */
const USER = 0;
const CLIENT_ID = 1;
const LEVEL = 2;
const LEVELS = 3;
const REST = 4;
type Part = string | typeof USER | typeof CLIENT_ID | typeof LEVEL | typeof LEVELS | typeof REST;

const PARTS: Readonly<Record<string, Part>> = {
  "{user}": USER,
  "{clientId}": CLIENT_ID,
  "+": LEVEL,
  "/#": LEVELS,
  "#": REST,
  "*": REST,
};

/** What fills the placeholders. A pattern matches nothing where one is absent. */
export interface Names {
  readonly user: string | undefined;
  readonly clientId: string | undefined;
}

export function patternProblem(text: string): string | undefined {
  if (text === "") return "it is empty";
  if (Buffer.byteLength(text) > MAX_PATTERN_BYTES) return `it is longer than ${MAX_PATTERN_BYTES} bytes`;
  const literal = new Pattern(text).literalText;
  if (literal.includes("*")) return "`*` may only come last";
  if (literal.includes("#")) return "`#` must be the whole last level";
  if (literal.includes("+")) return "`+` must be a whole level";
  if (/[{}]|%[uc]\b/.test(literal)) return "the placeholders are {user} and {clientId}";
  return undefined;
}

export class Pattern {
  private readonly parts: readonly Part[];

  constructor(text: string) {
    this.parts = text
      .split(TOKEN)
      .map((piece, at) => (at % 2 === 1 ? (PARTS[piece] as Part) : piece))
      .filter((part) => part !== "");
  }

  /** Every name that it matches starts with this. */
  get prefix(): string {
    const [first] = this.parts;
    return typeof first === "string" ? first : "";
  }

  /** The same, with the placeholders filled. Absent if it matches nothing. */
  startFor(names: Names): string | undefined {
    let start = "";
    for (const part of this.parts) {
      if (part === REST || part === LEVEL || part === LEVELS) break;
      const text = textOf(part, names);
      if (text === undefined) return undefined;
      start += text;
    }
    return start;
  }

  get literalText(): string {
    return this.parts.filter((part) => typeof part === "string").join(" ");
  }

  matches(name: string, names: Names): boolean {
    let at = 0;
    for (const part of this.parts) {
      if (part === REST) return true;
      if (part === LEVELS) return at === name.length || name.charCodeAt(at) === SLASH;
      if (part === LEVEL) {
        const end = name.indexOf("/", at);
        at = end < 0 ? name.length : end;
        continue;
      }
      const text = textOf(part, names);
      if (text === undefined || !name.startsWith(text, at)) return false;
      at += text.length;
    }
    return at === name.length;
  }

  /** Whether it matches `some` or `all` of the names that an MQTT filter does. */
  matchesFilter(filter: string, names: Names, extent: "some" | "all"): boolean {
    const own = this.levelsFor(names);
    if (!own) return false;
    const levels = filter.split("/");
    for (const [at, level] of levels.entries()) {
      const mine = own[at];
      if (mine?.kind === "levels") return true;
      if (level === "#") return extent === "some" || (at === 0 && mine?.kind === "start" && mine.text === "");
      if (!mine) return false;
      const isAny = mine.kind === "any" || (mine.kind === "start" && mine.text === "");
      const fits =
        level === "+"
          ? isAny || extent === "some"
          : mine.kind === "exact"
            ? level === mine.text
            : level.startsWith(mine.text);
      if (!fits || mine.kind === "start") return fits;
    }
    return own.length === levels.length || own[levels.length]?.kind === "levels";
  }

  private levelsFor(names: Names): Level[] | undefined {
    const levels: Level[] = [{ kind: "exact", text: "" }];
    for (const part of this.parts) {
      const last = levels.at(-1) as Level;
      if (part === REST) last.kind = "start";
      else if (part === LEVEL) last.kind = "any";
      else if (part === LEVELS) levels.push({ kind: "levels", text: "" });
      else {
        const [head, ...others] = textOf(part, names)?.split("/") ?? [];
        if (head === undefined) return undefined;
        last.text += head;
        levels.push(...others.map((text): Level => ({ kind: "exact", text })));
      }
    }
    return levels;
  }
}

/** `start` begins with its text and takes all that follows. `levels` is none or more. */
interface Level {
  kind: "exact" | "any" | "start" | "levels";
  text: string;
}

function textOf(part: string | typeof USER | typeof CLIENT_ID, names: Names): string | undefined {
  return part === USER ? names.user : part === CLIENT_ID ? names.clientId : part;
}
