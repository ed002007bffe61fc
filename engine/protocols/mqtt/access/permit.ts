import type { Access } from "../../../access";
import type { Identity } from "../../../access/types";
import { REASON } from "../wire/constants";
import { MqttError } from "../wire/errors";
import type { TopicName } from "../wire/topic-name";

const MAX_REMEMBERED = 256;
const MAX_REMEMBERED_NAME_BYTES = 256;

/** One client's right to read or to write topics, for a path that asks at every message. */
export class Permit {
  private version = -1;
  private isUnrestricted = false;
  private lastAllowed: TopicName | undefined;
  /** Made at its second topic, since most clients have one. */
  private allowed: Set<string> | undefined;

  constructor(
    private readonly access: Access,
    private readonly identity: Identity,
    private readonly action: "read" | "write",
  ) {}

  covers(topic: TopicName): boolean {
    const { version } = this.access;
    if (version !== this.version) {
      this.version = version;
      this.isUnrestricted = this.identity.isUnrestricted;
      this.lastAllowed = this.allowed = undefined;
    }
    if (this.isUnrestricted || topic === this.lastAllowed) return true;
    if (!this.allowed?.has(topic.raw)) {
      if (!this.identity.allows(this.action, "topic", topic.text)) return false;
      if (this.lastAllowed) this.remember(topic);
    }
    this.lastAllowed = topic;
    return true;
  }

  refusalOf({ text: name }: TopicName): MqttError {
    const { reason } = this.identity.decide({ action: this.action, resource: "topic", name });
    return new MqttError(REASON.notAuthorized, reason);
  }

  private remember({ raw }: TopicName): void {
    this.allowed ??= new Set();
    if (this.allowed.size < MAX_REMEMBERED && raw.length <= MAX_REMEMBERED_NAME_BYTES) this.allowed.add(raw);
  }
}
