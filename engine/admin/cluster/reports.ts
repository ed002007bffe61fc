/** What the admin interface asks other nodes. One that is slow to answer is left out, and never fails a view. */
import { setTimeout as sleep } from "node:timers/promises";
import { type GroupState, holdersOf, type NodeStatus } from "../../cluster/group-state";
import type { Cluster, FollowerLag } from "../../cluster/types";
import { BrokerError } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import type { Contents } from "./contents";
import { isAlive } from "./rules";

const TIMEOUT_MS = 1000;
const LOOK_AGAIN_MS = 10;

/** A node's copy of a group. The sizes are 0 unless they were asked for. */
export interface Report {
  readonly lags: FollowerLag[];
  readonly bytes: number;
  readonly offsets: number;
}

type Question = { readonly id: number; readonly sized: boolean };
type Change = { groupId: number; version: number } | { nodeId: number; status: NodeStatus };

export class Reports {
  constructor(
    private readonly cluster: Cluster,
    private readonly contents: Contents,
  ) {
    cluster.serve("operations.report", (questions: Question[]) => this.answer(questions));
    cluster.serve("operations.awaitChange", (change: Change) => this.awaitChange(change));
  }

  /** By group id, with one request to each leader. */
  async fromLeaders(
    groups: readonly GroupState[],
    sized: (state: GroupState) => boolean,
  ): Promise<Map<number, Report>> {
    const byLeader = new Map<number, Question[]>();
    for (const state of groups) {
      const question = { id: state.id, sized: sized(state) };
      if (!byLeader.get(state.leader)?.push(question)) byLeader.set(state.leader, [question]);
    }
    const answers = await Promise.all(
      Array.from(byLeader, ([leader, questions]) =>
        this.ask<[number, Report][]>(leader, "operations.report", questions),
      ),
    );
    return new Map(answers.flatMap((answer) => answer ?? []));
  }

  async fromNode(node: number, groupId: number): Promise<Report | undefined> {
    const questions: Question[] = [{ id: groupId, sized: true }];
    return (await this.ask<[number, Report][]>(node, "operations.report", questions))?.[0]?.[1];
  }

  /** An estimate of what is left to copy, if each group is given `copies` replicas besides those under way. */
  async bytesToCopy(groups: readonly GroupState[], copies: (state: GroupState) => number): Promise<number> {
    const reports = await this.fromLeaders(groups, () => true);
    let bytes = 0;
    for (const state of groups) {
      const report = reports.get(state.id);
      if (!report) continue;
      bytes += report.bytes * copies(state);
      for (const node of holdersOf(state)) {
        if (state.replicas.includes(node) || state.isr.includes(node)) continue;
        bytes += report.lags.find((lag) => lag.nodeId === node && lag.connected)?.bytes ?? report.bytes;
      }
    }
    return Math.round(bytes);
  }

  /** Waits until the live nodes show a change that this one made, so that a job reads the same on each. */
  async spread(change: Change): Promise<void> {
    const nodes = [...this.cluster.nodes.keys()];
    await Promise.all(nodes.map((node) => this.ask(node, "operations.awaitChange", change)));
  }

  private async ask<Answer>(node: number, method: string, request: unknown): Promise<Answer | undefined> {
    if (!isAlive(this.cluster.nodes, node)) return undefined;
    try {
      return await this.cluster.call<Answer>(node, method, request, TIMEOUT_MS);
    } catch (error) {
      if (error instanceof BrokerError) return undefined;
      throw error;
    }
  }

  private async answer(questions: readonly Question[]): Promise<[number, Report][]> {
    const reports: [number, Report][] = [];
    const pacer = new Pacer();
    for (const { id, sized } of questions) {
      if (pacer.due) await pacer.rest();
      const { bytes, offsets } = sized ? await this.contents.tally(id) : { bytes: 0, offsets: 0 };
      reports.push([id, { lags: this.cluster.lagsOf(id), bytes, offsets }]);
    }
    return reports;
  }

  private async awaitChange(change: Change): Promise<void> {
    const shows = (): boolean =>
      "groupId" in change
        ? (this.cluster.stateOf(change.groupId)?.version ?? 0) >= change.version
        : (this.cluster.nodes.get(change.nodeId)?.status ?? change.status) === change.status;
    const deadline = performance.now() + TIMEOUT_MS;
    while (!shows() && performance.now() < deadline) await sleep(LOOK_AGAIN_MS);
  }
}
