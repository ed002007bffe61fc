/** What the admin interface asks other nodes. One that is slow to answer is left out, and never fails a view. */
import { setTimeout as sleep } from "node:timers/promises";
import { type GroupState, holdersOf, isAlive, type NodeStatus } from "../../cluster/group-state";
import type { Cluster, FollowerLag } from "../../cluster/types";
import { addToGroup } from "../../common/groups";
import { Pacer } from "../../common/pacer";
import type { Broker } from "../../types";
import { NodeMethod } from "../live-nodes";
import type { Contents } from "./contents";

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
  private readonly cluster: Cluster;
  private readonly report: NodeMethod<Question[], [number, Report][]>;
  private readonly sighting: NodeMethod<Change, void>;
  private readonly rollCall: NodeMethod<void, void>;

  constructor(
    broker: Broker,
    private readonly contents: Contents,
  ) {
    this.cluster = broker.cluster;
    this.report = new NodeMethod(broker, "cluster.report", (asked) => this.answer(asked), TIMEOUT_MS);
    this.sighting = new NodeMethod(broker, "cluster.awaitChange", (change) => this.awaitChange(change));
    this.rollCall = new NodeMethod(broker, "cluster.rollCall", () => {});
  }

  /** Those that count as alive and do not answer, as one that was killed does until its session ends. */
  async silentNodes(): Promise<number[]> {
    const answers = await this.rollCall.askAll();
    const { nodes } = this.cluster;
    return [...nodes.keys()].filter((id) => isAlive(nodes, id) && !answers.has(id));
  }

  /** By group id, with one request to each leader. */
  async fromLeaders(
    groups: readonly GroupState[],
    sized: (state: GroupState) => boolean,
  ): Promise<Map<number, Report>> {
    const byLeader = new Map<number, Question[]>();
    for (const state of groups) {
      const question = { id: state.id, sized: sized(state) };
      addToGroup(byLeader, state.leader, question);
    }
    return new Map([...(await this.report.askEach(byLeader)).values()].flat());
  }

  async fromNode(node: number, groupId: number): Promise<Report | undefined> {
    return (await this.report.askEach([[node, [{ id: groupId, sized: true }]]])).get(node)?.[0]?.[1];
  }

  /** An estimate of what is left to copy, if each group is given `copies` replicas besides those under way. */
  async bytesToCopy(groups: readonly GroupState[], copies: (state: GroupState) => number): Promise<number> {
    const reports = await this.fromLeaders(groups, () => true);
    let bytes = 0;
    const pacer = new Pacer();
    for (const state of groups) {
      if (pacer.due) await pacer.rest();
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
    await this.sighting.askAll(change);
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
