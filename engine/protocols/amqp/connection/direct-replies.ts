import { randomBytes } from "node:crypto";
import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import type { Broker } from "../../../types";

export const REPLY_QUEUE = "amq.rabbitmq.reply-to";
const ADDRESS_PREFIX = `${REPLY_QUEUE}.`;
const METHOD = "amqp.reply";
const TIMEOUT_MS = 5000;

interface ReplyRequest {
  readonly vhost: string;
  readonly address: string;
  /** Without it, the call only asks whether anyone listens. */
  readonly batch: Buffer | undefined;
}

export const isReplyAddress = (name: string): boolean => name.startsWith(ADDRESS_PREFIX);

/**
 * Direct reply-to. An address names its consumer's node, and replies go straight there. They are stored nowhere,
 * so each is delivered at most once.
 */
export class DirectReplies {
  private readonly consumers = new Map<string, { vhost: string; deliver(batch: Buffer): void }>();

  constructor(
    private readonly broker: Broker,
    private readonly logger: Logger,
  ) {
    broker.cluster.serve<ReplyRequest>(METHOD, ({ vhost, address, batch }) => {
      const consumer = this.consumers.get(address);
      if (consumer?.vhost !== vhost) return false;
      if (batch) consumer.deliver(batch);
      return true;
    });
  }

  /** Returns an address that nobody can guess. */
  open(vhost: string, deliver: (batch: Buffer) => void): string {
    const address = `${ADDRESS_PREFIX}${this.broker.nodeId}.${randomBytes(16).toString("base64url")}`;
    this.consumers.set(address, { vhost, deliver });
    return address;
  }

  close(address: string): void {
    this.consumers.delete(address);
  }

  /** Resolves with whether the consumer is there, and never rejects. */
  async send(vhost: string, address: string, batch?: Buffer): Promise<boolean> {
    const { cluster } = this.broker;
    const nodeId = Number.parseInt(address.slice(ADDRESS_PREFIX.length), 10);
    if (nodeId !== this.broker.nodeId && !cluster.nodes.has(nodeId)) return false;
    try {
      return await cluster.call<boolean>(nodeId, METHOD, { vhost, address, batch }, TIMEOUT_MS);
    } catch (error) {
      this.logger.debug({ nodeId, reason: messageOf(error) }, "A direct reply did not reach its node");
      return false;
    }
  }
}
