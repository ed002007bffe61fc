/**
 * A run of the cluster lasts while any of its nodes does, so a rolling restart does not end it. A process joins the
 * run of those that answer it. A presence proves nothing here, since it outlasts a crash by a lease.
 */
import type { Cluster } from "../cluster/types";
import type { Process } from "./types";

const METHOD = "queue.run";
const CALL_TIMEOUT_MS = 1_000;

interface Answer {
  readonly firstIncarnation: number;
  readonly isKnown: boolean;
}

export class ClusterRun {
  isKnown = false;
  readonly known: Promise<void>;
  private firstIncarnation: number;
  private onKnown = (): void => {};
  private readonly patientUntil: number;
  /** By node, the incarnation that has told of a run that it knew. */
  private readonly heard = new Map<number, number>();

  constructor(private readonly cluster: Cluster) {
    this.firstIncarnation = cluster.incarnation;
    this.patientUntil = performance.now() + cluster.failoverMs;
    this.known = new Promise((resolve) => {
      this.onKnown = resolve;
    });
    cluster.serve(METHOD, (): Answer => ({ firstIncarnation: this.firstIncarnation, isKnown: this.isKnown }));
    this.review();
  }

  /**
   * The newest process, which every node counts as part of this run. This node's own may not be: a node that
   * began just after it need not have heard from it yet.
   */
  get newest(): Process {
    let newest = { nodeId: this.cluster.nodeId, incarnation: this.cluster.incarnation };
    for (const { id, presence } of this.cluster.nodes.values()) {
      if (presence && presence.incarnation > newest.incarnation)
        newest = { nodeId: id, incarnation: presence.incarnation };
    }
    return newest;
  }

  /** In doubt it does. */
  includes(incarnation: number): boolean {
    return !this.isKnown || incarnation >= this.firstIncarnation;
  }

  /** Call it now and then, also once the run is known: two runs that meet become one. */
  review(): void {
    const { nodes, nodeId } = this.cluster;
    const asked: Promise<void>[] = [];
    for (const { id, presence } of nodes.values()) {
      if (presence && id !== nodeId && this.heard.get(id) !== presence.incarnation)
        asked.push(this.ask(id, presence.incarnation));
    }
    const onSilence = (): void => {
      if (performance.now() > this.patientUntil) this.giveUp();
    };
    if (asked.length === 0) this.settle();
    else Promise.all(asked).then(() => this.settle(), onSilence);
  }

  /** A node that stays present and silent may have run since any time. */
  giveUp(): void {
    if (!this.isKnown) this.firstIncarnation = 0;
    this.settle();
  }

  private async ask(nodeId: number, incarnation: number): Promise<void> {
    const answer = await this.cluster.call<Answer>(nodeId, METHOD, undefined, CALL_TIMEOUT_MS);
    this.firstIncarnation = Math.min(this.firstIncarnation, answer.firstIncarnation);
    if (!answer.isKnown) return;
    this.heard.set(nodeId, incarnation);
    this.settle();
  }

  private settle(): void {
    this.isKnown = true;
    this.onKnown();
  }
}
