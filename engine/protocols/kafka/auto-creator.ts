import { waitAtMost } from "../../common/patience";
import type { Topics } from "../../topics/types";
import { ERROR, Refusal, retriableAs } from "./errors";
import { startEach } from "./handlers/each";

/** A Metadata request holds up its connection's Produce requests, so it does not wait out a catalog failover. */
const MAX_WAIT_MS = 2000;
const MAX_PENDING = 10_000;

export const NOT_MADE_YET = new Refusal(ERROR.LEADER_NOT_AVAILABLE, "The topic is being created");

/** Makes the topics that Metadata requests name, each once, however many clients ask. */
export class AutoCreator {
  private readonly pending = new Map<string, Promise<Refusal>>();

  constructor(private readonly topics: Topics) {}

  /** By name, what to say of a topic that is still missing afterwards. Those left out are NOT_MADE_YET. */
  async create(names: readonly string[]): Promise<Map<string, Refusal>> {
    const outcomes = new Map<string, Refusal>();
    const creating = startEach(names, async (name) => outcomes.set(name, await this.createOnce(name)));
    await waitAtMost(MAX_WAIT_MS, creating);
    return outcomes;
  }

  private createOnce(name: string): Promise<Refusal> | Refusal {
    let outcome = this.pending.get(name);
    if (outcome || this.pending.size >= MAX_PENDING) return outcome ?? NOT_MADE_YET;
    outcome = this.attempt(name).finally(() => this.pending.delete(name));
    this.pending.set(name, outcome);
    return outcome;
  }

  private async attempt(name: string): Promise<Refusal> {
    try {
      await this.topics.create({ name });
      return NOT_MADE_YET;
    } catch (error) {
      const refusal = retriableAs(ERROR.LEADER_NOT_AVAILABLE, error);
      // Another node's client got there first.
      return refusal.errorCode === ERROR.TOPIC_ALREADY_EXISTS ? NOT_MADE_YET : refusal;
    }
  }
}
