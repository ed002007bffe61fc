/** Which topics take no more until their consumers make room. Any replica can say so, and every node knows. */
import type { Coordinator } from "../../cluster/coordinator";
import type { PeerCalls } from "../../cluster/peers";

const METHOD = "topics.heldBack";
/** A node repeats its claim far more often, so one that has died holds no one back for long. */
const CLAIM_MS = 3_000;

interface Claim {
  readonly nodeId: number;
  readonly topicIds: ReadonlySet<number>;
}

export class HeldBack {
  /** By node. None is empty. */
  private readonly claims = new Map<number, Claim & { readonly expiresAt: number }>();
  private readonly waiting = new Map<number, { readonly flowing: Promise<void>; resolve(): void }>();
  private stopped = false;

  constructor(
    private readonly coordinator: Pick<Coordinator, "nodeId" | "nodes">,
    private readonly calls: PeerCalls,
  ) {
    calls.serve(METHOD, (claim: Claim) => this.note(claim));
  }

  has(topicId: number): boolean {
    if (this.claims.size === 0) return false;
    for (const { topicIds } of this.claims.values()) if (topicIds.has(topicId)) return true;
    return false;
  }

  topicIds(): Set<number> {
    return new Set([...this.claims.values()].flatMap(({ topicIds }) => [...topicIds]));
  }

  whenFlowing(topicId: number): Promise<void> {
    if (!this.has(topicId)) return Promise.resolve();
    let waiter = this.waiting.get(topicId);
    if (!waiter) {
      let resolve = (): void => {};
      const flowing = new Promise<void>((onFlowing) => {
        resolve = onFlowing;
      });
      waiter = { flowing, resolve };
      this.waiting.set(topicId, waiter);
    }
    return waiter.flowing;
  }

  /** Says which topics this node has no room for. Call it several times a second. */
  claim(topicIds: ReadonlySet<number>): void {
    const { nodeId, nodes } = this.coordinator;
    const isNews = topicIds.size > 0 || this.claims.has(nodeId);
    const claim = { nodeId, topicIds };
    this.note(claim);
    for (const { id, presence } of isNews ? nodes.values() : []) {
      // A claim that is lost is repeated, and a withdrawal that is lost lets the claim expire.
      if (presence && id !== nodeId) this.calls.call(id, METHOD, claim, CLAIM_MS).catch(() => {});
    }
  }

  stop(): void {
    this.stopped = true;
    this.release();
  }

  private note(claim: Claim): void {
    if (claim.topicIds.size === 0) this.claims.delete(claim.nodeId);
    else this.claims.set(claim.nodeId, { ...claim, expiresAt: performance.now() + CLAIM_MS });
    this.release();
  }

  private release(): void {
    for (const { nodeId, expiresAt } of this.claims.values())
      if (this.stopped || expiresAt < performance.now()) this.claims.delete(nodeId);
    for (const [topicId, { resolve }] of this.waiting) {
      if (this.has(topicId)) continue;
      this.waiting.delete(topicId);
      resolve();
    }
  }
}
