import type { Handler } from "../../context";
import { ERROR, Refusal } from "../../errors";
import type { GroupCoordinator } from "../../groups/coordinator";
import { acceptOffsets, refuseAll } from "../../groups/handlers/offset-commit";
import { coordinatorRefusalOf, WRONG_GENERATION } from "../../groups/refusals";
import { isUnconfirmed } from "../confirmations";
import type { TransactionCoordinator } from "../coordinator";
import { groupName } from "../participants";

/** Runs on the group's coordinator, which keeps the offsets pending until the transaction's marker comes. */
export function txnOffsetCommit(
  { confirmations, groupMarkers }: TransactionCoordinator,
  groups: GroupCoordinator,
): Handler<"TxnOffsetCommit"> {
  return async (request, { node }) => {
    const { transactionalId, groupId, producerId, producerEpoch } = request;
    const claim = { transactionalId, producerId, producerEpoch, participant: groupName(groupId) };
    try {
      // Taken first: while this state lasts, no other node can have taken the marker.
      const shard = await groups.table.stateOf(groupId);
      groups.requireRoomFor(groupId);
      const keep = (number: number) =>
        shard.change(groupId, (group, now) => {
          if (request.generation >= 0 && group.isBlank) throw WRONG_GENERATION;
          group.membership.checkCommit(request, true, now);
          return acceptOffsets(node.broker.topics, request.topics, -1, (topicId, index, committed) =>
            group.offsets.setPending({ producerId, number, topicId, index, committed }),
          );
        });
      const topics = await groupMarkers.whileOpen(groupId, producerId, () => confirmations.ask(claim), keep);
      await shard.writer.settled();
      return { topics };
    } catch (error) {
      return { topics: refuseAll(request.topics, errorCodeOf(error)) };
    }
  };
}

function errorCodeOf(error: unknown): number {
  // The client need not look for the group's coordinator again.
  if (error instanceof Refusal && isUnconfirmed(error)) return ERROR.COORDINATOR_LOAD_IN_PROGRESS;
  const { errorCode } = coordinatorRefusalOf(error);
  // A producer knows nothing of member epochs.
  return errorCode === ERROR.STALE_MEMBER_EPOCH ? ERROR.ILLEGAL_GENERATION : errorCode;
}
