/** What a transactional producer asks of its coordinator. */
import { type OpenConnection, ProtocolError } from "../../../socket/types";
import type { Handlers, RequestContext } from "../../context";
import { ERROR, Refusal } from "../../errors";
import { hasPartition } from "../../groups/handlers/offset-commit";
import { checkGroupId, coordinatorRefusalOf } from "../../groups/refusals";
import { initProducerId } from "../../handlers/init-producer-id";
import type { TransactionCoordinator } from "../coordinator";
import { groupName, partitionName } from "../participants";
import type { Identity } from "../producer";
import {
  BAD_TIMEOUT,
  FENCED,
  HALF_AN_IDENTITY,
  MAX_TIMEOUT_MS,
  NO_TRANSACTIONAL_ID,
  STALE_EPOCH,
} from "../refusals";
import type { Entry, TransactionShard } from "../transaction-shard";

type Caller = Identity & { readonly transactionalId: string };
type Names = "InitProducerId" | "AddPartitionsToTxn" | "AddOffsetsToTxn" | "EndTxn";

const FIRST_VERSION_WITH_FENCED = { init: 4, other: 2 } as const;
const OK = { errorCode: ERROR.NONE };

function noteConnection(entry: Entry, { serial }: OpenConnection): void {
  entry.connection = Math.max(serial, entry.connection ?? serial);
}

/**
 * EndTxn does not say which transaction it means. One that was held up in the network, while its client gave up
 * the connection, tried again and went on, would end the next. A client that is still there just reconnects.
 */
function refuseIfOvertaken(
  shard: TransactionShard,
  entry: Entry,
  { serial, openedAt }: OpenConnection,
): void {
  const isOld = entry.connection === undefined ? openedAt < shard.loadedAt : serial < entry.connection;
  if (isOld && entry.producer.fields.open)
    throw new ProtocolError("An EndTxn came on a connection that its producer may have given up");
}

export function producingHandlers({ table }: TransactionCoordinator): Handlers<Names> {
  async function coordinate<Result>(
    id: string,
    knowsFenced: boolean,
    act: (shard: TransactionShard) => Promise<Result>,
  ): Promise<Result | Refusal> {
    try {
      if (id === "") throw NO_TRANSACTIONAL_ID;
      const shard = table.loadedStateOf(id) ?? (await table.stateOf(id));
      return await act(shard).catch(async (error) => {
        // The state that refused may not be committed yet, or may be that of a coordinator that was replaced.
        if (error instanceof Refusal) await shard.proveCurrent(id);
        throw error;
      });
    } catch (error) {
      return error === FENCED && !knowsFenced ? STALE_EPOCH : coordinatorRefusalOf(error);
    }
  }

  function add(
    caller: Caller,
    participants: string[],
    context: RequestContext,
  ): Promise<{ errorCode: number }> {
    return coordinate(
      caller.transactionalId,
      context.version >= FIRST_VERSION_WITH_FENCED.other,
      async (shard) => {
        const entry = shard.require(caller.transactionalId);
        shard.change(entry, (producer, now) => producer.add(caller, participants, now));
        noteConnection(entry, context.connection);
        await shard.whenSettled(entry);
        return OK;
      },
    );
  }

  return {
    InitProducerId: async (request, context) => {
      const { transactionalId: id, transactionTimeoutMs: timeoutMs, producerId, producerEpoch } = request;
      if (producerId < 0 !== producerEpoch < 0) return HALF_AN_IDENTITY;
      if (id === null) return initProducerId(request, context);
      if (id !== "" && (timeoutMs <= 0 || timeoutMs > MAX_TIMEOUT_MS)) return BAD_TIMEOUT;
      return coordinate(id, context.version >= FIRST_VERSION_WITH_FENCED.init, async (shard) => {
        const spareId = await context.node.broker.allocateProducerId();
        const caller = producerId < 0 ? undefined : { producerId, producerEpoch };
        const known = shard.entries.get(id);
        if (known) shard.change(known, (producer, now) => producer.restart(caller, timeoutMs, spareId, now));
        const entry = known ?? shard.create(id, spareId, timeoutMs);
        const { identity } = entry.producer.fields;
        noteConnection(entry, context.connection);
        await shard.whenSettled(entry);
        return identity;
      });
    },

    AddPartitionsToTxn: async (request, context) => {
      const { topics } = context.node.broker;
      const asked = request.topics.map(({ name, partitions }) => ({
        name,
        partitions,
        topic: topics.find(name),
      }));
      const names = asked.flatMap(({ topic, partitions }) =>
        partitions.map((index) => (hasPartition(topic, index) ? partitionName(topic.id, index) : "")),
      );
      const { errorCode } = names.includes("")
        ? { errorCode: ERROR.OPERATION_NOT_ATTEMPTED }
        : await add(request, names, context);
      return {
        topics: asked.map(({ name, topic, partitions }) => ({
          name,
          partitions: partitions.map((index) => ({
            index,
            errorCode: hasPartition(topic, index) ? errorCode : ERROR.UNKNOWN_TOPIC_OR_PARTITION,
          })),
        })),
      };
    },

    AddOffsetsToTxn: async (request, context) => {
      try {
        checkGroupId(request.groupId);
      } catch (error) {
        return coordinatorRefusalOf(error);
      }
      return add(request, [groupName(request.groupId)], context);
    },

    // It is answered once the outcome is committed. The markers follow, beside the next transaction's first write.
    EndTxn: (request, { version, connection }) =>
      coordinate(request.transactionalId, version >= FIRST_VERSION_WITH_FENCED.other, async (shard) => {
        const entry = shard.require(request.transactionalId);
        if (entry.producer.isHeldBy(request)) refuseIfOvertaken(shard, entry, connection);
        const isRepeat = !entry.producer.fields.open;
        shard.change(entry, (producer, now) => producer.end(request, request.commits, now));
        noteConnection(entry, connection);
        // A coordinator that was replaced would take the end of a later transaction for a repeat of its last.
        await (isRepeat ? shard.proveCurrent(entry.id) : entry.saving);
        return OK;
      }),
  };
}
