import { BrokerError, hasCode } from "../../../common/errors";
import { buildBatch } from "../../../records/build-batch";
import type { Partition } from "../../../topics/types";
import { recordOf } from "../records/write-record";
import type { Relay } from "../relay/types";
import type { Retained } from "../retained/types";
import type { DueWill } from "../sessions/types";
import type { QoS } from "../subscriptions/types";
import { type Content, contentOf } from "../wire/publish-packet";
import { TopicName } from "../wire/topic-name";
import type { Live } from "./live";
import { retainedOf } from "./retaining";
import { Destination, type Router } from "./router";

/** What all of a node's publishers share. */
export interface Publishing {
  readonly router: Router;
  readonly live: Live;
  readonly retained: Retained;
  readonly relay: Relay;
}

/** No less than the size of a batch that holds only this message. A header is at most twice its property. */
export const sizeBoundOf = (topic: TopicName, { propertiesStart, payloadStart, end }: Content): number =>
  320 + topic.raw.length + (payloadStart - propertiesStart) + (end - propertiesStart);

/** Before anything is stored, since a message that its topic refuses must reach no subscriber either. */
export function checkSize(
  partition: Partition,
  topic: TopicName,
  content: Content,
  publisher?: string,
): void {
  const limit = partition.topic.settings.maxMessageBytes;
  if (sizeBoundOf(topic, content) <= limit) return;
  const { length } = buildBatch([recordOf(topic, content, publisher)]);
  if (length <= limit) return;
  throw new BrokerError(
    "MESSAGE_TOO_LARGE",
    `The message takes ${length} bytes, and its topic's maxMessageBytes is ${limit}`,
  );
}

/** An idle topic can vanish under a write, which then stores nothing. This makes it again, and repeats the write. */
export function rewriteAfter(
  error: unknown,
  router: Router,
  destination: Destination,
  qos: QoS,
  write: (partition: Partition) => Promise<void>,
): Promise<void> {
  return hasCode(error, "TOPIC_NOT_FOUND")
    ? router.prepare(destination, qos).then(write)
    : Promise.reject(error);
}

export async function publishWill({ router, retained, relay }: Publishing, will: DueWill): Promise<void> {
  const topic = TopicName.of(will.topic);
  const content = contentOf(will);
  const partition = await router.prepare(new Destination(topic), 1);
  checkSize(partition, topic, content);
  // A note is saved only after this, so a later attempt cannot retain "offline" over "online".
  if (will.retain && !will.note) {
    await retained.store(retainedOf(topic, content)).catch((error) => {
      // With no room to retain it, a will is still published.
      if (!hasCode(error, "LIMIT_REACHED")) throw error;
    });
  }
  await relay.publishWill(will, partition, recordOf(topic, content, undefined));
}
