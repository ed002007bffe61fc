import { firstIndexWhere } from "./search";

const MAX_RUN = 512;

interface Run<Value> {
  readonly keys: string[];
  readonly values: Value[];
}

/** A map in the order of its keys, as sorted runs that are never empty. An entry costs two array slots. */
export class SortedMap<Value> {
  size = 0;
  private readonly runs: Run<Value>[] = [];

  get(key: string): Value | undefined {
    const run = this.runs[this.runFrom(key)];
    if (!run) return undefined;
    const index = indexFrom(run, key);
    return run.keys[index] === key ? run.values[index] : undefined;
  }

  set(key: string, value: Value): void {
    if (this.runs.length === 0) this.runs.push({ keys: [], values: [] });
    const at = Math.min(this.runFrom(key), this.runs.length - 1);
    const run = this.runs[at] as Run<Value>;
    const index = indexFrom(run, key);
    if (run.keys[index] === key) {
      run.values[index] = value;
      return;
    }
    run.keys.splice(index, 0, key);
    run.values.splice(index, 0, value);
    this.size++;
    if (run.keys.length <= MAX_RUN) return;
    const part = (from: number, to?: number): Run<Value> => ({
      keys: run.keys.slice(from, to),
      values: run.values.slice(from, to),
    });
    this.runs.splice(at, 1, part(0, MAX_RUN / 2), part(MAX_RUN / 2));
  }

  delete(key: string): boolean {
    const at = this.runFrom(key);
    const run = this.runs[at];
    const index = run ? indexFrom(run, key) : 0;
    if (run?.keys[index] !== key) return false;
    run.keys.splice(index, 1);
    run.values.splice(index, 1);
    if (run.keys.length === 0) this.runs.splice(at, 1);
    this.size--;
    return true;
  }

  /** The first entry whose key is `key` or above. A walk by `keyAfter` is safe while the map changes. */
  firstFrom(key: string): [key: string, value: Value] | undefined {
    const run = this.runs[this.runFrom(key)];
    if (!run) return undefined;
    const index = indexFrom(run, key);
    return [run.keys[index] as string, run.values[index] as Value];
  }

  /** The map must not change meanwhile. */
  *entriesFrom(key: string): Generator<[key: string, value: Value]> {
    for (let at = this.runFrom(key); at < this.runs.length; at++) {
      const run = this.runs[at] as Run<Value>;
      for (let index = indexFrom(run, key); index < run.keys.length; index++)
        yield [run.keys[index] as string, run.values[index] as Value];
    }
  }

  private runFrom(key: string): number {
    const { runs } = this;
    return firstIndexWhere(runs.length, (at) => ((runs[at] as Run<Value>).keys.at(-1) as string) >= key);
  }
}

/** The least string above `key`. */
export const keyAfter = (key: string): string => `${key}\0`;

function indexFrom({ keys }: Run<unknown>, key: string): number {
  return firstIndexWhere(keys.length, (index) => (keys[index] as string) >= key);
}
