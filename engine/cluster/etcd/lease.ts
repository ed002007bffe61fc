import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import type { Gateway } from "./gateway";

const RENEWALS_PER_LEASE = 4;
const REVOKE_TIMEOUT_MS = 1_000;

interface LeaseAnswer {
  readonly ID: string;
  /** Absent once the lease has lapsed. */
  readonly TTL?: string;
}

/**
 * The lease of this process, replaced when it lapses. It only tells others that the process lives: no safety
 * rests on it, so nothing is concluded from a silent etcd, which gives every lease its full time on its return.
 */
export class Lease {
  private id: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private revoked = false;

  constructor(
    private readonly gateway: Gateway,
    /** What etcd granted, once it has: it has a minimum. */
    public seconds: number,
    private readonly logger: Logger,
  ) {}

  /** Calls must not overlap. */
  async current(): Promise<string> {
    if (this.id) return this.id;
    const body = { TTL: Math.ceil(this.seconds) };
    const { ID, TTL } = await this.gateway.call<LeaseAnswer>("lease/grant", body, { repeatable: true });
    if (this.revoked) throw new Error("this node has left the cluster");
    if (Number(TTL) !== this.seconds) {
      this.logger.warn({ askedSeconds: this.seconds, seconds: Number(TTL) }, "etcd granted a longer lease");
    }
    this.seconds = Number(TTL);
    this.id = ID;
    // No renewal waits for the one before, which may be stuck on a member that has stopped.
    const pauseMs = (this.seconds * 1000) / RENEWALS_PER_LEASE;
    this.timer = setInterval(() => void this.renew(ID, pauseMs * 1.5), pauseMs).unref();
    return ID;
  }

  /** etcd no longer knows the lease `id`. */
  forget(id: string): void {
    if (this.id !== id) return;
    this.id = undefined;
    clearInterval(this.timer);
  }

  /** If etcd does not answer in time, the lease is left to lapse. */
  async revoke(): Promise<void> {
    this.revoked = true;
    const { id } = this;
    if (!id) return;
    this.forget(id);
    await this.gateway
      .call("lease/revoke", { ID: id }, { repeatable: false, timeoutMs: REVOKE_TIMEOUT_MS })
      .catch((error) => this.logger.debug({ reason: messageOf(error) }, "Cannot revoke the lease"));
  }

  private async renew(id: string, timeoutMs: number): Promise<void> {
    try {
      const options = { repeatable: true, timeoutMs };
      const { TTL } = await this.gateway.call<LeaseAnswer>("lease/keepalive", { ID: id }, options);
      if (!(Number(TTL) > 0)) this.forget(id);
    } catch (error) {
      this.logger.debug({ reason: messageOf(error) }, "Cannot renew the lease");
    }
  }
}
