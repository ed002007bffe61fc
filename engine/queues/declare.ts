/** Making a queue: its topic first, so that a crash between the two leaves only an empty topic, to be adopted. */

import { randomBytes } from "node:crypto";
import { BrokerError, hasCode } from "../common/errors";
import { requireWithinLimit } from "../common/node-limits";
import { forEachConcurrently } from "../common/serial";
import type { Partition, Topic } from "../topics/types";
import type { QueueContext } from "./context";
import type { Definition } from "./definitions";
import type { QueueRequest } from "./types";

const PARTITIONS_AT_ONCE = 32;
/** Each attempt that fails has lost a race with a deletion. */
const MAX_ATTEMPTS = 8;

export async function declareQueue(context: QueueContext, request: QueueRequest): Promise<Definition> {
  const { definitions, topics } = context;
  const name = [request.kind, request.namespace, request.name] as const;
  await definitions.table.whenCurrent();
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const known = definitions.find(...name);
    if (known?.topic) await topics.keep(known.topic);
    if (known && !known.topic) await topics.catchUp();
    if (known?.topic) return known;
    if (known) await definitions.remove(known);

    requireWithinLimit("queues", definitions.byId.size + 1);
    const topic = await topicFor(context, request);
    if (!topic) continue;
    const owns = request.creates !== undefined && topic.origin === "queue";
    await definitions.add(name, {
      version: 1,
      id: randomBytes(12).toString("base64url"),
      topicId: topic.id,
      createdAt: Date.now(),
      owns,
      ...(owns ? { starts: [] } : await startsIn(context, topic, request)),
      rules: request.rules ?? {},
      data: request.data,
    });
  }
  throw new BrokerError("LEADER_NOT_READY", `The queue ${JSON.stringify(request.name)} keeps being deleted`);
}

async function topicFor({ topics }: QueueContext, request: QueueRequest): Promise<Topic | undefined> {
  const { name, namespace, creates } = request;
  // It may be that of a deleted queue, on a node that is behind.
  if (topics.find(name, namespace)?.origin === "queue") await topics.catchUp();
  const known = topics.find(name, namespace);
  if (known) return known;
  if (creates) {
    const { durable, storage } = creates;
    try {
      const origin = { kind: "queue", durable } as const;
      return await topics.create({ name, namespace, origin, ...(storage && { storage }) });
    } catch (error) {
      if (!hasCode(error, "TOPIC_EXISTS") && !hasCode(error, "TOPIC_NOT_FOUND")) throw error;
    }
  }
  await topics.catchUp();
  const topic = topics.find(name, namespace);
  if (topic || creates) return topic;
  throw new BrokerError("TOPIC_NOT_FOUND", `There is no topic ${JSON.stringify(name)}`);
}

async function startsIn(
  { topics, logs }: QueueContext,
  topic: Topic,
  request: QueueRequest,
): Promise<{ starts: number[]; startEpochs: number[] }> {
  const starts = new Array<number>(topic.partitionCount).fill(0);
  const startEpochs = [...starts];
  await forEachConcurrently(starts.keys(), PARTITIONS_AT_ONCE, async (index) => {
    const partition = topics.partition(topic, index) as Partition;
    starts[index] = await logs.locate.call(partition, request.start);
    startEpochs[index] = partition.replicaState.leaderEpoch;
  });
  return { starts, startEpochs };
}
