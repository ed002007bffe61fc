/** Takes one ready message out of the middle of a queue. */
import { BrokerError } from "../../../common/errors";
import { Pacer } from "../../../common/pacer";
import type { Delivery, Queues, Receiver } from "../../../queues/types";
import type { AmqpQueue } from "../topology/types";

/** Those before it are held for the moment, and then put back unseen. */
const MAX_PASSED = 10_000;

/**
 * Calls `replace` while nobody else can get the message, and acknowledges it
 * once that resolves. So a failure or a crash leaves it in the queue.
 */
export async function takeOut(
  queues: Queues,
  queue: AmqpQueue,
  place: { partition: number; offset: number },
  replace: () => Promise<void>,
): Promise<void> {
  const passed: Delivery[] = [];
  let wanted: Delivery | undefined;
  const receiver: Receiver = {
    hasRoom: true,
    onMessage(delivery: Delivery): void {
      if (delivery.partition === place.partition && delivery.offset === place.offset) wanted = delivery;
      else passed.push(delivery);
    },
    onReset() {},
    onEnded() {},
  };
  const consumer = await queues.consume(queue, { label: "resend", prefetch: 0, polls: true }, receiver);
  const putBack = (): void => {
    for (const delivery of passed.splice(0)) consumer.putBack(delivery);
  };
  try {
    const pacer = new Pacer();
    while (!wanted) {
      if (passed.length >= MAX_PASSED)
        throw refusal(`More than ${MAX_PASSED.toLocaleString("en")} messages lie before it`);
      if ((await consumer.poll()) === undefined) throw refusal("The message is no longer ready");
      if (pacer.due) await pacer.rest();
    }
    putBack();
    await replace();
    consumer.ack(wanted);
    wanted = undefined;
    await consumer.whenStored().catch(() => {
      throw new BrokerError(
        "OUTCOME_UNKNOWN",
        "The copy was sent, but the queue moved and may still have the original",
      );
    });
  } finally {
    if (wanted) passed.push(wanted);
    putBack();
    await consumer.close();
  }
}

const refusal = (cause: string): BrokerError =>
  new BrokerError("OPERATION_REFUSED", `${cause}, so it cannot be taken out. Nothing was sent`);
