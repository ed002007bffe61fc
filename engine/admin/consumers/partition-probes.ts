/** What a group's figures need to know of partitions, from whichever node leads each. One call for each node. */
import { BrokerError } from "../../common/errors";
import { forEachConcurrently } from "../../common/serial";
import { indexOf, type PartitionKey, topicIdOf } from "../../protocols/kafka/groups/consumer/partition-sets";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { countBetween, NO_GAPS, type Range } from "../../topics/gaps";
import type { Partition } from "../../topics/types";
import type { Broker } from "../../types";
import { NodeMethod, SLOW_ANSWER_MS } from "../live-nodes";

const PROBES_AT_ONCE = 16;
const LOOKAHEAD_BYTES = 4_096;

export interface OffsetRange {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly gaps?: readonly Range[];
}

type Question = readonly [key: PartitionKey, argument: number];

class Probe<Result> {
  private readonly method: NodeMethod<readonly Question[], (Result | undefined)[]>;

  constructor(
    private readonly broker: Broker,
    name: string,
    look: (partition: Partition, argument: number) => Promise<Result | undefined>,
    timeoutMs?: number,
  ) {
    const answer = async (questions: readonly Question[]): Promise<(Result | undefined)[]> => {
      const results: (Result | undefined)[] = questions.map(() => undefined);
      await forEachConcurrently(questions.entries(), PROBES_AT_ONCE, async ([at, [key, argument]]) => {
        const partition = this.partitionOf(key);
        try {
          if (partition?.role === "leader") results[at] = await look(partition, argument);
        } catch (error) {
          if (!(error instanceof BrokerError)) throw error;
        }
      });
      return results;
    };
    this.method = new NodeMethod(broker, name, answer, timeoutMs);
  }

  /** In the order of the questions. Undefined where the leader did not answer. */
  async ask(questions: readonly Question[]): Promise<(Result | undefined)[]> {
    const byLeader = new Map<number, Question[]>();
    const places = questions.map((question) => {
      const leader = this.partitionOf(question[0])?.replicaState.leader ?? this.broker.nodeId;
      const asked = byLeader.get(leader) ?? [];
      byLeader.set(leader, asked);
      return { leader, at: asked.push(question) - 1 };
    });
    const answers = await this.method.askEach(byLeader);
    return places.map(({ leader, at }) => answers.get(leader)?.[at]);
  }

  private partitionOf(key: PartitionKey): Partition | undefined {
    const { topics } = this.broker;
    const topic = topics.findById(topicIdOf(key));
    return topic && topics.partition(topic, indexOf(key));
  }
}

/** Steps over a few markers and aborted batches, which leave a group with a lag and nothing to read. */
async function nextMessageFrom(partition: Partition, offset: number): Promise<number> {
  const view = await partition.stableView();
  let next = offset;
  for (const batch of batchesIn(await partition.read(offset, LOOKAHEAD_BYTES, view.endOffset))) {
    if (view.shows(batch)) break;
    next = endOffsetOf(batch);
  }
  return next;
}

/** From the index, by the broker's clock, so that a producer's timestamps do not mislead it. */
async function ageAt(partition: Partition, from: number): Promise<number> {
  const offset = partition.hasTransactions ? await nextMessageFrom(partition, from) : from;
  for (const { log, endOffset } of partition.spans) {
    const [entry] = endOffset > offset ? await log.entries(offset, 1) : [];
    if (entry) return Math.max(0, Date.now() - entry.appendedAt);
  }
  return 0;
}

export class PartitionProbes {
  /** Takes an offset, and gives the milliseconds since the message there was appended. */
  readonly ages: Probe<number>;
  /** Takes a time, and gives the first offset whose timestamp is no earlier, or the end. */
  readonly offsetsAt: Probe<number>;
  private readonly ranges: Probe<OffsetRange>;

  constructor(broker: Broker) {
    this.ages = new Probe(broker, "consumers.ages", ageAt);
    this.ranges = new Probe(broker, "consumers.ranges", async ({ startOffset, highWatermark, gaps }) => ({
      startOffset,
      endOffset: highWatermark,
      gaps,
    }));
    const offsetAt = async (partition: Partition, time: number): Promise<number> => {
      const { highWatermark } = partition;
      return (await partition.findByTime(time))?.offset ?? highWatermark;
    };
    this.offsetsAt = new Probe(broker, "consumers.offsetsAt", offsetAt, SLOW_ANSWER_MS);
  }

  async rangesOf(keys: Iterable<PartitionKey>): Promise<Map<PartitionKey, OffsetRange | undefined>> {
    const unique = [...new Set(keys)];
    const ranges = await this.ranges.ask(unique.map((key) => [key, 0]));
    return new Map(unique.map((key, at) => [key, ranges[at]]));
  }
}

/** What retention has removed is not owed any more. */
export const lagOf = (offset: number, { startOffset, endOffset, gaps = NO_GAPS }: OffsetRange): number =>
  countBetween(gaps, Math.max(offset, startOffset), endOffset);
