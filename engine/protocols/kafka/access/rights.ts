import type { Access } from "../../../access";
import type { Identity, Permission } from "../../../access/types";
import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { MAX_NAME_BYTES } from "../../../topics/settings";
import type { OpenConnection } from "../../socket/types";
import { ERROR, Refusal } from "../errors";

const CODES = {
  topic: ERROR.TOPIC_AUTHORIZATION_FAILED,
  group: ERROR.GROUP_AUTHORIZATION_FAILED,
  transaction: ERROR.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
} as const;
const MAX_REMEMBERED_TOPICS = 1_000;
const WARNING_PAUSE_MS = 1_000;

export type KafkaResource = keyof typeof CODES;

let warnedAt = Number.NEGATIVE_INFINITY;

/** What a connection that has signed in may do now, in Kafka's terms. */
export class Rights {
  /** Produce and Fetch ask about the same topics again and again. These were allowed, as of the two below. */
  private allowedTopics: Record<"read" | "write", Set<string>> | undefined;
  private seenVersion = -1;
  private seenIdentity: Identity | undefined;

  constructor(
    private readonly access: Access,
    private readonly connection: OpenConnection,
    private readonly logger: Logger,
  ) {}

  get identity(): Identity {
    return this.connection.identity as Identity;
  }

  allows(action: Permission["action"], resource: KafkaResource, name: string): boolean {
    const { identity } = this;
    if (identity.isUnrestricted) return true;
    if (resource !== "topic" || (action !== "read" && action !== "write"))
      return identity.allows(action, resource, name);
    if (!this.allowedTopics || this.seenVersion !== this.access.version || this.seenIdentity !== identity) {
      this.allowedTopics = { read: new Set(), write: new Set() };
      this.seenVersion = this.access.version;
      this.seenIdentity = identity;
    }
    const allowed = this.allowedTopics[action];
    if (allowed.has(name)) return true;
    if (!identity.allows(action, resource, name)) return false;
    if (allowed.size < MAX_REMEMBERED_TOPICS && name.length <= MAX_NAME_BYTES) allowed.add(name);
    return true;
  }

  refusalOf(action: Permission["action"], resource: KafkaResource, name: string): Refusal | undefined {
    if (this.allows(action, resource, name)) return undefined;
    return this.refuse(CODES[resource], this.identity.decide({ action, resource, name }).reason);
  }

  /** For what a node says of itself. */
  refusalOfNodes(): Refusal | undefined {
    try {
      this.identity.requireCapability("view");
      return undefined;
    } catch (error) {
      return this.refuse(ERROR.CLUSTER_AUTHORIZATION_FAILED, messageOf(error));
    }
  }

  /** Most answers have no room for the reason, so it is logged. */
  private refuse(errorCode: number, reason: string): Refusal {
    const refusal = new Refusal(errorCode, reason);
    if (performance.now() - warnedAt >= WARNING_PAUSE_MS) {
      warnedAt = performance.now();
      const fields = {
        protocol: "Kafka",
        address: this.connection.client.address.host,
        reason: refusal.errorMessage,
      };
      this.logger.warn(fields, "A request was refused");
    }
    return refusal;
  }
}
