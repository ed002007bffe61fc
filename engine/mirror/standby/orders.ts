/** What an operator can ask of a node's standbys. It needs only the bucket. `node` is the node's prefix. */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError } from "../../common/errors";
import type { Bucket } from "../bucket/types";
import { withRetries } from "../retry";
import { DEFAULT_LEASE_MS, Ledger, type Member } from "./ledger";

const POLL_MS = 200;
/** A primary's stop, and the wait for a standby that died as it took over, each fit into this. */
const PROMOTION_PATIENCE_MS = 120_000;

export interface Registration extends Partial<Member> {
  readonly id: string;
  readonly isAlive: boolean;
  /** The primary knows of it, so it takes over by itself. */
  readonly isAcknowledged: boolean;
}

const refusal = (message: string): BrokerError => new BrokerError("OPERATION_REFUSED", message);

/** To tell that one is silent takes as long as a lease. */
export async function listStandbys(node: Bucket, only?: string): Promise<Registration[]> {
  const ledger = new Ledger(node);
  const { members, newest } = await withRetries(() => ledger.look());
  const entry = await withRetries(() => ledger.entry(newest));
  // Counted, so that a pause of this process is not taken for the standby's.
  const polls = (entry?.state === "held" ? entry.leaseMs : DEFAULT_LEASE_MS) / POLL_MS;
  const observe = async (id: string): Promise<Registration> => {
    const first = await withRetries(() => ledger.member(id));
    let member = first;
    for (let poll = 0; poll < polls && member?.beat === first?.beat; poll++) {
      await sleep(POLL_MS);
      member = await withRetries(() => ledger.member(id));
    }
    const isAlive = member !== undefined && member.beat !== first?.beat;
    return { ...member, id, isAlive, isAcknowledged: entry?.standbys.includes(id) ?? false };
  };
  return Promise.all(members.filter((id) => id === (only ?? id)).map(observe));
}

/** `wanted` is an id or the start of one, and may be left out if there is one standby. */
async function choose(node: Bucket, wanted = ""): Promise<string> {
  const { members } = await withRetries(() => new Ledger(node).look());
  const [id, other] = members.filter((each) => each.startsWith(wanted));
  if (id && !other) return id;
  if (members.length === 0) throw refusal(`No standby is registered at ${node.url}`);
  const problem = id ? "Name one standby" : `No standby has the id ${JSON.stringify(wanted)}`;
  throw refusal(`${problem}. Registered are ${members.join(", ")}`);
}

export async function forgetStandby(node: Bucket, wanted?: string): Promise<string> {
  const id = await choose(node, wanted);
  await withRetries(() => new Ledger(node).unregister(id));
  return id;
}

/** Resolves when the standby holds the lease as a primary. `wasHandedOver` says that the old one left nothing behind. */
export async function promoteStandby(
  node: Bucket,
  wanted: string | undefined,
  signal: AbortSignal,
): Promise<{ id: string; wasHandedOver: boolean }> {
  const id = await choose(node, wanted);
  const [standby] = await listStandbys(node, id);
  if (!standby?.isAlive) throw refusal(`The standby ${id} does not answer, so nothing was changed`);
  const ledger = new Ledger(node);
  let { newest: seen } = await withRetries(() => ledger.look());
  let wasHandedOver = false;
  try {
    await withRetries(() => ledger.order(id));
    const deadline = performance.now() + PROMOTION_PATIENCE_MS;
    while (performance.now() < deadline && !signal.aborted) {
      await sleep(POLL_MS);
      const { numbers } = await withRetries(() => ledger.look());
      for (const number of numbers.filter((each) => each > seen)) {
        const entry = await withRetries(() => ledger.entry(number));
        seen = number;
        if (entry?.state === "taking") {
          if (entry.holder !== id) throw refusal(`Another standby, ${entry.holder}, has taken over first`);
          wasHandedOver = entry.lastManifest !== undefined;
        } else if (entry?.holder === id) return { id, wasHandedOver };
      }
    }
  } finally {
    await withRetries(() => ledger.withdrawOrders([id]));
  }
  const trouble = standby.failure
    ? `It reports: ${standby.failure}`
    : "See its log, and the primary's, which hands over only when its mirror has caught up";
  throw refusal(`The standby ${id} does not serve yet, and the order is withdrawn. ${trouble}`);
}
