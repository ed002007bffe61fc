import type { Access } from "../../../access";
import { BrokerError } from "../../../common/errors";
import type { Targets } from "../../../queues/types";
import { isAmqpQueue } from "../queues/directory";
import type { QueueData } from "../topology/types";
import { isPrivate, requireSending } from "./needs";

/**
 * A queue sends its dead letters with the present rights of the user who declared it. This throws FORBIDDEN for
 * those that may not go to `targets`, and the queue then keeps them and shows why.
 */
export function requirePassing(access: Access, queue: QueueData, targets: Targets): void {
  const { declarer, vhost, name, deadLetterExchange = "" } = queue;
  if (declarer === undefined) return;
  const identity = access.identityOfUser("amqp", declarer);
  if (!identity)
    throw new BrokerError(
      "FORBIDDEN",
      `The user ${JSON.stringify(declarer)}, who declared the queue, is deleted`,
    );
  if (!isPrivate(queue)) identity.require("read", "topic", name, vhost);
  if (deadLetterExchange !== "") requireSending(identity, vhost, deadLetterExchange, "");
  else
    for (const { data } of targets.queues.filter(isAmqpQueue))
      if (!isPrivate(data)) requireSending(identity, vhost, "", data.name);
}
