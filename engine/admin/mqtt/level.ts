/** One level of a tree of names, out of a list in name order, at the cost of one search for each entry. */

import type { Claim } from "../../access/types";
import { keyAfter } from "../../common/sorted-map";
import type { Sight } from "../gate/sight";
import type { Part } from "./sorted-parts";

/** Names that are passed over count too, so that no call runs long. */
const MAX_STEPS = 20_000;

export interface LevelRequest {
  readonly prefix: string;
  readonly from: string;
  readonly limit: number;
  readonly claim: Claim | undefined;
}

/**
 * A branch has its last slash, and no value. `describe` leaves a name out by returning undefined.
 * A branch shows only if the reader may read a name in it.
 */
export function levelOf<Source, Value>(
  firstFrom: (name: string) => readonly [name: string, source: Source] | undefined,
  { prefix, from, limit }: LevelRequest,
  reader: Sight,
  describe: (source: Source, name: string) => Value | undefined,
): Part<Value | undefined> {
  const entries: [string, Value | undefined][] = [];
  let next = from > prefix ? from : prefix;
  for (let step = 0; step < MAX_STEPS; step++) {
    const start = reader.nextFrom(next);
    const [name, source] = (start !== undefined && firstFrom(start)) || [];
    if (!name?.startsWith(prefix)) return { entries, next: undefined };
    if (!reader.has("topic", name)) {
      next = keyAfter(name);
      continue;
    }
    const slash = name.indexOf("/", prefix.length);
    const path = slash < 0 ? name : name.slice(0, slash + 1);
    if (entries.length === limit) return { entries, next: path };
    const value = slash < 0 ? describe(source as Source, name) : undefined;
    if (slash >= 0 || value !== undefined) entries.push([path, value]);
    // "0" is the character after the slash.
    next = slash < 0 ? keyAfter(name) : `${name.slice(0, slash)}0`;
  }
  return { entries, next };
}
