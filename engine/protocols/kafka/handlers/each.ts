import { Pacer } from "../../../common/pacer";

/**
 * Starts `work` for every item in order, in slices, and then waits for all of it, so that the changes of one
 * request share their syncs.
 */
export async function startEach<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Result | Promise<Result>,
): Promise<Result[]> {
  const pacer = new Pacer();
  const started: (Result | Promise<Result>)[] = [];
  for (const item of items) {
    const result = work(item);
    // A rejection is reported below. Until then it must not count as unhandled.
    if (result instanceof Promise) result.catch(() => {});
    started.push(result);
    if (pacer.due) await pacer.rest();
  }
  const results: Result[] = [];
  for (const result of started) results.push(result instanceof Promise ? await result : result);
  return results;
}
