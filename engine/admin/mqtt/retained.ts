import { BrokerError } from "../../common/errors";
import { filterProblem, hasWildcard } from "../../common/mqtt-filter";
import { Pacer } from "../../common/pacer";
import { recordOf } from "../../protocols/mqtt/records/write-record";
import type { Page, PageRequest } from "../../protocols/mqtt/retained/retained-shard";
import type { RetainedStore } from "../../protocols/mqtt/retained/retained-store";
import { decodeRetained } from "../../protocols/mqtt/retained/stored";
import type { RetainedMessage } from "../../protocols/mqtt/retained/types";
import { contentOf } from "../../protocols/mqtt/wire/publish-packet";
import { TopicName } from "../../protocols/mqtt/wire/topic-name";
import type { Topics } from "../../topics/types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { viewOf } from "../messages/message-view";
import { mergeParts } from "./sorted-parts";
import type { MqttAdmin, RetainedView } from "./types";
import { cursorOf, finiteOrNull, keyOf, PREVIEW_BYTES, payloadViewOf } from "./views";

/** A filter that matches little among very many ends its page after this, with a cursor. */
const SEARCH_MS = 1_000;
/** For one who may not read them all. */
const SIFTED_AT_ONCE = 500;
const NO_BYTES = Buffer.alloc(0);

function checkFilter(filter: string): void {
  const problem = filterProblem(filter);
  if (problem) throw new BrokerError("INVALID_ARGUMENT", `The filter ${problem}`);
}

function retainedViewOf(message: RetainedMessage, maxValueBytes: number): RetainedView {
  const { topic, qos, timestamp, properties } = message;
  const record = recordOf(
    TopicName.of(topic),
    contentOf({ qos, retain: false, properties, payload: NO_BYTES }),
    undefined,
  );
  return {
    topic,
    qos,
    timestamp,
    expiresAt: finiteOrNull(message.expiresAt),
    headers: viewOf(0, { ...record, offset: 0 }).headers,
    ...payloadViewOf(message.payload, maxValueBytes),
  };
}

export function createRetainedAdmin(
  retained: RetainedStore,
  topics: Topics,
): Served<Pick<MqttAdmin, "listRetained" | "getRetained" | "deleteRetained">> {
  return {
    async listRetained({ filter, cursor, limit }, identity) {
      const sight = new Sight(identity, "read");
      if (filter !== undefined) checkFilter(filter);
      const deadline = performance.now() + SEARCH_MS;
      const pacer = new Pacer();
      const items: RetainedView[] = [];
      let next: string | undefined = sight.nextFrom(keyOf(cursor));
      while (next !== undefined && items.length < limit && performance.now() < deadline) {
        const request: PageRequest = {
          filter,
          from: next,
          limit: sight.isTotal ? limit - items.length : SIFTED_AT_ONCE,
        };
        const parts: Page[] = [];
        for (const shard of retained.calls.shards) {
          parts.push(await retained.page(shard, request));
          if (pacer.due) await pacer.rest();
        }
        const merged = mergeParts(parts, request.limit);
        const seen = merged.entries.filter(([topic]) => sight.has("topic", topic));
        const [firstLeft] = seen.splice(limit - items.length);
        for (const [topic, [value]] of seen)
          items.push(retainedViewOf(decodeRetained(topic, value as Buffer), PREVIEW_BYTES));
        next = firstLeft?.[0] ?? (merged.next && sight.nextFrom(merged.next));
      }
      return { items, nextCursor: cursorOf(next) };
    },

    async getRetained({ topic, maxValueBytes = Infinity }, identity) {
      const holder = topics.captureOf(topic) ?? topics.find(topic);
      const storedIn = holder && new Sight(identity).hasTopic(holder) ? holder.name : null;
      if (!hasWildcard(topic))
        for await (const [message] of retained.matching(topic))
          return { ...retainedViewOf(message as RetainedMessage, maxValueBytes), storedIn };
      throw new BrokerError("MESSAGE_NOT_FOUND", `No message is retained for ${JSON.stringify(topic)}`);
    },

    async deleteRetained({ filter, dryRun = false }) {
      checkFilter(filter);
      const removes = { messages: 0, bytes: 0 };
      for await (const page of retained.matching(filter)) {
        removes.messages += page.length;
        for (const { payload } of page) removes.bytes += payload.length;
        if (!dryRun) await Promise.all(page.map(({ topic }) => retained.remove(topic)));
      }
      return { filter, dryRun, removes };
    },
  };
}
