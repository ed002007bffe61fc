import { byText } from "../../common/lists";
import { Pacer } from "../../common/pacer";
import type { AmqpScope } from "../amqp/scope";
import { ruleEntryOf, ruleKeyOf, userEntryOf } from "./accounts";
import { readTopology } from "./amqp-entries";
import { entryOf, isSetUp } from "./topic-entries";
import type { Setup } from "./types";

/** In an order that depends only on the entries, so that two dumps can be compared as text. */
export async function dump(scope: AmqpScope): Promise<Setup> {
  const { topics, access } = scope.broker;
  const pacer = new Pacer();
  async function listOf<Item, Entry>(
    items: Iterable<Item>,
    keyed: (item: Item) => [key: string, entry: Entry] | false,
  ): Promise<Entry[]> {
    const entries = new Map<string, Entry>();
    for (const item of [...items]) {
      if (pacer.due) await pacer.rest();
      const pair = keyed(item);
      if (pair) entries.set(...pair);
    }
    return [...entries].sort(([a], [b]) => byText(a, b)).map(([, entry]) => entry);
  }
  const entriesOf = <Entry>(found: Map<string, { entry: Entry }>): Promise<Entry[]> =>
    listOf(found, ([key, { entry }]) => [key, entry]);

  const topology = await readTopology(scope, pacer);
  return {
    version: 1,
    topics: await listOf(topics.all(), (topic) => isSetUp(topic) && [topic.name, entryOf(topic)]),
    vhosts: await entriesOf(topology.vhosts),
    exchanges: await entriesOf(topology.exchanges),
    queues: await entriesOf(topology.queues),
    bindings: await entriesOf(topology.bindings),
    users: await listOf(access.store.users.values(), (user) => [user.name, userEntryOf(user)]),
    rules: await listOf(access.store.book.rules.values(), (rule) => [ruleKeyOf(rule), ruleEntryOf(rule)]),
  };
}
