import type { Logger } from "../../../common/logger";
import type { Queues } from "../../../queues/types";
import { delayMsOf, expirationMsOf, priorityOf } from "../records/readers";
import type { AmqpModel } from "../topology/model";
import type { QueueData } from "../topology/types";
import { DelayRelease } from "./delay-release";
import { DELAY_KIND, type DelayData, QUEUE_KIND } from "./directory";

/** Returns what stops the work that the kinds do by themselves. */
export function registerKinds(queues: Queues, model: AmqpModel, logger: Logger): () => void {
  queues.register<QueueData>(QUEUE_KIND, {
    protocol: "amqp",
    labelOf: ({ data }) => `queue ${JSON.stringify(data.name)}`,
    priorityOf,
    ttlMsOf: expirationMsOf,
    deadLetter: (queue, letters) => model.deadLetters.pass(queue, letters),
    onDropped: (reason) => model.drops[reason]++,
  });

  const releases = new Set<DelayRelease>();
  queues.register<DelayData>(DELAY_KIND, {
    protocol: "amqp",
    labelOf: ({ data }) => `delayed exchange ${JSON.stringify(data.exchange)}`,
    isIncidental: true,
    delayMsOf,
    onHome(queue) {
      const release = new DelayRelease(queues, model, logger, queue);
      releases.add(release);
      return () => {
        releases.delete(release);
        release.stop();
      };
    },
  });
  return () => {
    for (const release of releases) release.stop();
  };
}
