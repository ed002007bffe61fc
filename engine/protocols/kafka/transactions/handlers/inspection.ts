/** What `kafka-transactions.sh` asks for. */
import { hasCode } from "../../../../common/errors";
import { addToGroup } from "../../../../common/groups";
import { Pacer } from "../../../../common/pacer";
import type { Partition, Topics } from "../../../../topics/types";
import type { Broker } from "../../../../types";
import type { Handlers } from "../../context";
import { ERROR, Refusal } from "../../errors";
import { coordinatorRefusalOf } from "../../groups/refusals";
import { answerInTurn, startEach } from "../../handlers/each";
import { findLedPartition } from "../../topic-lookup";
import type { TransactionCoordinator } from "../coordinator";
import { appendMarker } from "../markers";
import { participantOf } from "../participants";
import { type Identity, STATES, type Transaction } from "../producer";
import { NOT_OPEN, STALE_EPOCH } from "../refusals";

type Names = "ListTransactions" | "DescribeTransactions" | "DescribeProducers" | "WriteTxnMarkers";
type Asked = readonly { readonly name: string; readonly partitions: readonly number[] }[];

const KAFKA_STATES: readonly string[] = [...STATES, "PrepareEpochFence", "Dead"];
const NOT_FOUND = new Refusal(ERROR.TRANSACTIONAL_ID_NOT_FOUND, "There is no such transactional id");
const ONLY_ABORTS = new Refusal(ERROR.INVALID_REQUEST, "Only its coordinator commits a transaction");

function partitionsOf(transaction: Transaction | undefined, topics: Topics): Asked {
  const byName = new Map<string, number[]>();
  for (const participant of Array.from(transaction?.participants ?? [], participantOf)) {
    if ("groupId" in participant) continue;
    const name = topics.findById(participant.topicId)?.name;
    if (name) addToGroup(byName, name, participant.index);
  }
  return Array.from(byName, ([name, partitions]) => ({ name, partitions }));
}

/** A partition that is named again and again is answered once, since its answer can be large. */
function onLeaders<Result>(broker: Broker, asked: Asked, answer: (partition: Partition) => Promise<Result>) {
  const seenByName = new Map<string, Set<number>>();
  const topics = asked.map(({ name, partitions }) => {
    const seen = seenByName.get(name) ?? new Set();
    seenByName.set(name, seen);
    const fresh = partitions.filter((index) => seen.size < seen.add(index).size);
    return { name, partitions: fresh.map((index) => ({ index })) };
  });
  return answerInTurn(topics, async (name, { index }) => {
    const partition = findLedPartition(broker, name, index);
    return partition instanceof Refusal ? partition : answer(partition);
  });
}

/** An operator's way out for a transaction whose marker was lost to damage or a forced election. */
async function abortIn(partition: Partition, { producerId, producerEpoch }: Identity): Promise<object> {
  const producer = (await partition.producers()).find((each) => each.producerId === producerId);
  if (!producer || producer.transactionStartOffset < 0) throw NOT_OPEN;
  if (producer.epoch !== producerEpoch) throw STALE_EPOCH;
  await appendMarker(partition, {
    producerId,
    producerEpoch,
    number: producer.endedTransaction + 1,
    commits: false,
  });
  return {};
}

export function inspectionHandlers({ table }: TransactionCoordinator): Handlers<Names> {
  async function describe(transactionalId: string, topics: Topics) {
    const producer = (await table.stateOf(transactionalId)).entries.get(transactionalId)?.producer;
    if (!producer) throw NOT_FOUND;
    const { identity, timeoutMs, open, ending } = producer.fields;
    const transaction = open ?? ending;
    const startedAt = transaction?.startedAt ?? -1;
    return {
      ...identity,
      state: producer.state,
      timeoutMs,
      startedAt,
      topics: partitionsOf(transaction, topics),
    };
  }

  return {
    ListTransactions: async ({ states, producerIds, minAgeMs }) => {
      const [wantedStates, wantedIds] = [new Set(states), new Set(producerIds)];
      const transactions = [];
      const pacer = new Pacer();
      for (const shard of table.shards) {
        const loaded = await shard
          .whenLoaded()
          .catch((error) => (hasCode(error, "NOT_LEADER") ? undefined : coordinatorRefusalOf(error)));
        if (loaded instanceof Refusal) return loaded;
        for (const { id, producer } of loaded?.entries.values() ?? []) {
          const { state, fields } = producer;
          const { producerId } = fields.identity;
          const ageMs = Date.now() - ((fields.open ?? fields.ending)?.startedAt ?? Number.POSITIVE_INFINITY);
          const isWanted =
            (states.length === 0 || wantedStates.has(state)) &&
            (producerIds.length === 0 || wantedIds.has(producerId)) &&
            (minAgeMs < 0 || ageMs > minAgeMs);
          if (isWanted) transactions.push({ transactionalId: id, producerId, state });
          if (pacer.due) await pacer.rest();
        }
      }
      return {
        transactions,
        unknownStates: [...wantedStates].filter((state) => !KAFKA_STATES.includes(state)),
      };
    },

    DescribeTransactions: async ({ transactionalIds }, { node }) => ({
      transactions: await startEach(new Set(transactionalIds), async (transactionalId) => ({
        transactionalId,
        ...(await describe(transactionalId, node.broker.topics).catch(coordinatorRefusalOf)),
      })),
    }),

    DescribeProducers: async ({ topics }, { node }) => ({
      topics: await onLeaders(node.broker, topics, async (partition) => ({
        producers: await partition.producers(),
      })),
    }),

    WriteTxnMarkers: async (request, { node }) => {
      const markers = [];
      for (const marker of request.markers) {
        const write = (partition: Partition) =>
          marker.commits ? Promise.reject(ONLY_ABORTS) : abortIn(partition, marker);
        markers.push({
          producerId: marker.producerId,
          topics: await onLeaders(node.broker, marker.topics, write),
        });
      }
      return { markers };
    },
  };
}
