/**
 * When the subscriptions that may match a topic last changed, so that a change spares the routes of other topics.
 * A filter stamps the slot of its levels before the first wildcard, and a topic looks at the slots of all its
 * beginnings. Two that share a slot only cost a needless match.
 */
const SLOT_BITS = 14;
const SLASH = 0x2f;
const PLUS = 0x2b;
const HASH = 0x23;
const FNV_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

const mix = (hash: number, code: number): number => Math.imul(hash ^ code, FNV_PRIME);
const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS);

export class ChangeStamps {
  private readonly slots = new Float64Array(2 ** SLOT_BITS);

  /** `filter` has no `$share/`, and `version` only rises. */
  stamp(filter: string, version: number): void {
    let hash = FNV_BASIS;
    for (let at = 0; at <= filter.length; at++) {
      const code = at < filter.length ? filter.charCodeAt(at) : SLASH;
      if (code === PLUS || code === HASH) break;
      hash = mix(hash, code);
    }
    this.slots[slotOf(hash)] = version;
  }

  latestOf(topic: string): number {
    let hash = FNV_BASIS;
    let latest = this.slots[slotOf(hash)] as number;
    for (let at = 0; at <= topic.length; at++) {
      const code = at < topic.length ? topic.charCodeAt(at) : SLASH;
      hash = mix(hash, code);
      if (code === SLASH) latest = Math.max(latest, this.slots[slotOf(hash)] as number);
    }
    return latest;
  }
}
