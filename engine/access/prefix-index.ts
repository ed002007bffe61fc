import { addToGroup } from "../common/groups";

const NONE: readonly never[] = [];

/** Finds the values whose key is the start of a name, with one lookup for each length that keys have. */
export class PrefixIndex<Value> {
  private readonly byLength: { readonly length: number; readonly byKey: Map<string, Value[]> }[] = [];

  get lengthCount(): number {
    return this.byLength.length;
  }

  /** Those with a key of the `at`th length. */
  startsOf(name: string, at: number): readonly Value[] {
    const keys = this.byLength[at];
    return (keys && keys.length <= name.length && keys.byKey.get(name.slice(0, keys.length))) || NONE;
  }

  *values(): Generator<Value> {
    for (const { byKey } of this.byLength) for (const values of byKey.values()) yield* values;
  }

  add(key: string, value: Value): void {
    let keys = this.byLength.find(({ length }) => length === key.length);
    if (!keys) {
      keys = { length: key.length, byKey: new Map() };
      this.byLength.push(keys);
    }
    addToGroup(keys.byKey, key, value);
  }

  delete(key: string, isIt: (value: Value) => boolean): void {
    const at = this.byLength.findIndex(({ length }) => length === key.length);
    const byKey = this.byLength[at]?.byKey;
    const kept = byKey?.get(key)?.filter((value) => !isIt(value)) ?? [];
    if (kept.length > 0) byKey?.set(key, kept);
    else byKey?.delete(key);
    if (byKey?.size === 0) this.byLength.splice(at, 1);
  }
}
