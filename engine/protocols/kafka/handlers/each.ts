import { Pacer } from "../../../common/pacer";
import type { Topics } from "../../../topics/types";
import { adminRefusalOf, ERROR, Refusal, refusalOf } from "../errors";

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

interface AskedTopic<Asked> {
  readonly name: string;
  readonly partitions: readonly Asked[];
}

/** Answers a request's partitions one at a time, for work that reads from disk. A failure is that partition's alone. */
export async function answerInTurn<Asked extends { readonly index: number }, Result>(
  asked: readonly AskedTopic<Asked>[],
  answer: (name: string, partition: Asked) => Promise<Result | Refusal>,
): Promise<AskedTopic<{ index: number } & (Result | Refusal)>[]> {
  const pacer = new Pacer();
  const topics = [];
  for (const topic of asked) {
    const partitions = [];
    for (const each of topic.partitions) {
      partitions.push({ index: each.index, ...(await answer(topic.name, each).catch(refusalOf)) });
      if (pacer.due) await pacer.rest();
    }
    topics.push({ name: topic.name, partitions });
  }
  return topics;
}

const NAMED_TWICE = new Refusal(ERROR.INVALID_REQUEST, "The request names this more than once");

/**
 * Starts one change for each distinct key. Items that share a key are refused together, with one result. Clients
 * take this node for the controller, so it first learns of every earlier change.
 */
export async function changeEach<Item, Result>(
  topics: Topics,
  items: readonly Item[],
  keyOf: (item: Item) => string,
  change: (item: Item) => Promise<Result | Refusal>,
): Promise<[Item, Result | Refusal][]> {
  const behind = await topics.catchUp().then(() => undefined, adminRefusalOf);
  const distinct = new Map<string, { item: Item; isRepeated: boolean }>();
  for (const item of items) distinct.set(keyOf(item), { item, isRepeated: distinct.has(keyOf(item)) });
  return startEach(distinct.values(), async ({ item, isRepeated }) => [
    item,
    isRepeated ? NAMED_TWICE : (behind ?? (await change(item).catch(adminRefusalOf))),
  ]);
}
