import { LeaderRead } from "../../topics/routing/leader-read";
import type { Partition } from "../../topics/types";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import type { MessageAdmin, PartitionRef, SegmentAdmin } from "../types";
import { MessageReader, type ReadObserver } from "./message-reader";
import { Publisher } from "./publisher";
import { requirePartition, requireTopic } from "./require";
import { SegmentBrowser } from "./segment-browser";

export interface MessageAdminOptions {
  readonly broker: Broker;
  /** Told of the messages that each page serves, and their stored size. */
  readonly onRead: ReadObserver;
}

export function createMessageAdmin({
  broker,
  onRead,
}: MessageAdminOptions): Served<MessageAdmin & SegmentAdmin> {
  const publisher = new Publisher(broker.topics);
  const reader = new MessageReader(broker, onRead);
  const browser = new SegmentBrowser(broker.keyIndex);

  function onLeader<Request extends PartitionRef, Result>(
    name: string,
    browse: (partition: Partition, request: Request) => Promise<Result>,
  ): (request: Request) => Promise<Result> {
    const { topics } = broker;
    const read = new LeaderRead(broker, name, browse.bind(browser));
    return async (request) =>
      read.call(requirePartition(topics, requireTopic(topics, request.name), request.partition), request);
  }

  const keyIndexOf = onLeader("segments.keyIndex", browser.getKeyIndex);

  return {
    publish: (request, identity) => publisher.publish(request, broker.access.rates.of(identity)),
    readMessages: (request) => reader.read(request),
    tailMessages: (request) => reader.tail(request),
    listSegments: onLeader("segments.list", browser.listSegments),
    listIndexEntries: onLeader("segments.index", browser.listIndexEntries),
    getBatch: onLeader("segments.batch", browser.getBatch),
    getKeyIndex: (request, identity) =>
      keyIndexOf({ ...request, hidesOthers: !new Sight(identity, "read").isTotal }),
  };
}
