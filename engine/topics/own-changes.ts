/** The changes that the broker makes to topics by itself, and the appends that have to wait for one. */
import { BrokerError, hasCode, messageOf } from "../common/errors";
import type { TopicRow } from "./catalog/topic-row";
import type { HeldBack } from "./holds/held-back";
import { mayLeaveMemory } from "./policy";
import type { TopicChanges } from "./topic-editor";
import type { OwnChange } from "./topic-planner";
import type { AppendListener, Protocol } from "./types";

export class OwnChanges {
  private readonly underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly changes: Pick<TopicChanges, "change" | "catchUp">,
    private readonly heldBack: HeldBack,
  ) {}

  /** Resolves when the topic is no longer about to vanish: it stays, or this node shows it deleted. */
  async keep(topic: TopicRow): Promise<void> {
    if (!topic.definition.vanishing) return;
    try {
      await this.make(topic);
    } catch (error) {
      if (!hasCode(error, "TOPIC_NOT_FOUND")) throw error;
      await this.changes.catchUp().catch(rethrowAsNothingStored);
    }
  }

  make(topic: TopicRow, cause?: OwnChange["cause"]): Promise<void> {
    const key = `${topic.id}:${cause}`;
    let change = this.underWay.get(key);
    if (!change) {
      change = this.changes
        .change(topic, { cause })
        .catch(rethrowAsNothingStored)
        .finally(() => this.underWay.delete(key));
      this.underWay.set(key, change);
    }
    return change;
  }

  /** Returns what starts the thing that the append has to wait for, if any. Throws if it is refused. */
  before(topic: TopicRow, protocol: Protocol, listener: AppendListener): (() => Promise<void>) | undefined {
    const { origin, placement, vanishing } = topic.definition;
    if (origin) {
      if (vanishing) return () => this.keep(topic);
      if (origin.kind === "queue" && protocol === "kafka") return () => this.make(topic, "adopted");
      if (
        mayLeaveMemory(placement) &&
        (origin.kind === "mqtt" ? !listener.mayBeVolatile : protocol !== "amqp")
      )
        return () => this.make(topic, "promised");
    }
    if (!this.heldBack.has(topic.id)) return undefined;
    if (protocol === "mqtt" || protocol === "amqp") return () => this.heldBack.whenFlowing(topic.id);
    // These clients give up on a request that waits, and send it again.
    throw new BrokerError(
      "QUEUE_FULL",
      `The topic ${JSON.stringify(topic.name)} is in memory, and messages that are yet to be consumed fill the memory budget`,
    );
  }
}

/** Whatever became of the change, the appends that waited for it were not made. */
function rethrowAsNothingStored(error: unknown): never {
  if (!hasCode(error, "OUTCOME_UNKNOWN") && !hasCode(error, "NOT_LEADER")) throw error;
  throw new BrokerError("LEADER_NOT_READY", `The topic could not be changed yet: ${messageOf(error)}`);
}
