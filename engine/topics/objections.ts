/** Asks every node whether a topic may vanish. See upkeep/vanishing.ts. */
import type { Nodes } from "../cluster/group-state";
import type { PeerCalls } from "../cluster/peers";
import { Batcher } from "../common/batcher";

export const OBJECTIONS_METHOD = "topics.objections";
/** A publish to a sealed topic waits for the answers. */
const TIMEOUT_MS = 2_000;

export interface Proposal {
  readonly topicId: number;
  /** Its leader found it empty, and ending here. */
  readonly endOffset: number;
}

/** Resolves with whether any node objects, as one does that gives no answer. */
export function pollObjections(calls: PeerCalls, nodes: Nodes): Batcher<Proposal, boolean> {
  return new Batcher({ items: 1_024, running: 4 }, async (proposals) => {
    const ask = (nodeId: number): Promise<boolean[]> =>
      calls.call<boolean[]>(nodeId, OBJECTIONS_METHOD, proposals, TIMEOUT_MS).catch(() => []);
    const answers = await Promise.all([...nodes.keys()].map(ask));
    return proposals.map((_, at) => answers.some((answer) => answer[at] ?? true));
  });
}
