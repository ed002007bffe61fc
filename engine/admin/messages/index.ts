import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import { LeaderRead } from "../../topics/routing/leader-read";
import type { Partition } from "../../topics/types";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import type { FindJob } from "../node-jobs";
import type {
  MessageAdmin,
  PartitionRef,
  ReplayAdmin,
  SchemaAdmin,
  SegmentAdmin,
  TraceAdmin,
} from "../types";
import { MessageReader, type ReadObserver } from "./message-reader";
import { Publisher } from "./publisher";
import { ReplayJobs } from "./replay-jobs";
import { requirePartition, requireTopic } from "./require";
import { createSchemaAdmin } from "./schemas";
import { SegmentBrowser } from "./segment-browser";
import { ConsumerTrace } from "./trace";

export interface MessageAdminOptions {
  readonly broker: Broker;
  readonly groups: GroupCoordinator;
  /** Told of the messages that each page serves, and their stored size. */
  readonly onRead: ReadObserver;
}

export function createMessageAdmin({ broker, groups, onRead }: MessageAdminOptions): Served<
  MessageAdmin & ReplayAdmin & SchemaAdmin & SegmentAdmin & TraceAdmin
> & {
  findJob: FindJob;
} {
  const publisher = new Publisher(broker.topics);
  const reader = new MessageReader(broker, onRead);
  const browser = new SegmentBrowser(broker.keyIndex, broker.mirror);
  const replays = new ReplayJobs(broker, reader, publisher);
  const consumers = new ConsumerTrace(broker, groups);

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
  const locate = onLeader("segments.locate", browser.locate);

  return {
    publish: (request, identity) => publisher.publish(request, broker.access.rates.of(identity)),
    readMessages: (request) => reader.read(request),
    getMessage: (request) => reader.get(request),
    async traceMessage(place, identity) {
      const [topic, sight] = [requireTopic(broker.topics, place.name), new Sight(identity)];
      const { gaps, ...stored } = await locate(place);
      const [groups, queues] = await Promise.all([
        consumers.groups(topic, { ...place, gaps }, sight),
        consumers.queues(topic, place, sight),
      ]);
      return { ...stored, groups, queues };
    },
    replayMessages: (request, identity) => replays.start(request, identity),
    findJob: (id, identity) => (replays.jobs.isOwn(id) ? replays.job(id, identity) : undefined),
    cancelReplay: ({ id }, identity) => replays.job(id, identity, true),
    ...createSchemaAdmin(broker.topics),
    tailMessages: (request) => reader.tail(request),
    listSegments: onLeader("segments.list", browser.listSegments),
    listIndexEntries: onLeader("segments.index", browser.listIndexEntries),
    getBatch: onLeader("segments.batch", browser.getBatch),
    getKeyIndex: (request, identity) =>
      keyIndexOf({ ...request, hidesOthers: !new Sight(identity, "read").isTotal }),
  };
}
