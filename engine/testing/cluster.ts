/** Brokers in this process, on a real etcd and real peer connections. */
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { AUTO_REPLICAS, EVERY_NODE, type GroupState, MAX_AUTO_REPLICAS } from "../cluster/group-state";
import type { ClusterOptions } from "../cluster/types";
import type { Namespace, Partition } from "../topics/types";
import { openTestBroker, type TestBroker, type TestBrokerOptions, temporaryFolder } from "./broker";
import { startEtcd, type TestEtcd } from "./etcd";

const WAIT = { timeout: 30_000, interval: 20 };

export interface TestClusterOptions {
  /** Nodes 1 to `size`; three unless given. */
  readonly size?: number;
  /** One that several tests share, each under a prefix of its own. Without it the cluster starts one. */
  readonly etcd?: TestEtcd;
  /** The defaults are long, so that a loaded machine causes no election and no shrink. */
  readonly leaseSeconds?: number;
  readonly maxLagMs?: number;
  readonly broker?: TestBrokerOptions | ((nodeId: number) => TestBrokerOptions);
  /** Runs after each start of a node, to open what a test needs beside the broker, such as a listener. */
  readonly onStart?: (broker: TestBroker) => unknown;
}

export class TestCluster {
  /** By node: why it was told to stop. It stays open until the test stops it. */
  readonly expelled = new Map<number, string>();
  readonly prefix = `/${randomUUID()}/`;
  private readonly open = new Map<number, TestBroker>();
  private readonly dataDirs = new Map<number, string>();

  constructor(
    readonly etcd: TestEtcd,
    private readonly options: TestClusterOptions,
  ) {}

  /** Those that run, by rising id. */
  get brokers(): TestBroker[] {
    return [...this.open.values()].sort((a, b) => a.nodeId - b.nodeId);
  }

  node(nodeId: number): TestBroker {
    const broker = this.open.get(nodeId);
    if (!broker) throw new Error(`Node ${nodeId} does not run`);
    return broker;
  }

  optionsFor(nodeId: number): ClusterOptions {
    const { leaseSeconds = 60, maxLagMs = 60_000 } = this.options;
    return {
      etcd: { endpoints: [this.etcd.url], prefix: this.prefix, leaseSeconds },
      secret: "the secret of a test cluster",
      bindHost: "127.0.0.1",
      peer: { host: "127.0.0.1", port: 0 },
      maxLagMs,
      failoverMs: this.options.leaseSeconds ? undefined : 6_000,
      onExpelled: (reason) => void this.expelled.set(nodeId, reason),
    };
  }

  /** Starts a new node, or a stopped one on its folder. It may not be ready yet. */
  async start(nodeId: number, overrides: TestBrokerOptions = {}): Promise<TestBroker> {
    const shared = this.options.broker;
    const broker = await openTestBroker({
      nodeId,
      dataDir: this.dataDirs.get(nodeId) ?? temporaryFolder(),
      cluster: this.optionsFor(nodeId),
      ...(typeof shared === "function" ? shared(nodeId) : shared),
      ...overrides,
    });
    this.open.set(nodeId, broker);
    this.dataDirs.set(nodeId, broker.dataDir);
    await this.options.onStart?.(broker);
    return broker;
  }

  /** Starts a node with the next id. */
  add(overrides?: TestBrokerOptions): Promise<TestBroker> {
    return this.start(Math.max(0, ...this.dataDirs.keys()) + 1, overrides);
  }

  /** Closes it. Without `handOver` its groups need an election, as after a crash that was seen at once. */
  async stop(nodeId: number, { handOver = false } = {}): Promise<void> {
    const broker = this.node(nodeId);
    if (handOver) await broker.cluster.handOver();
    this.open.delete(nodeId);
    await broker.close();
  }

  async restart(nodeId: number, overrides?: TestBrokerOptions): Promise<TestBroker> {
    if (this.open.has(nodeId)) await this.stop(nodeId);
    return this.start(nodeId, overrides);
  }

  /** Stops it and removes its data. */
  async wipe(nodeId: number): Promise<void> {
    if (this.open.has(nodeId)) await this.stop(nodeId);
    rmSync(this.dataDirs.get(nodeId) as string, { recursive: true, force: true });
  }

  /** Waits until every running node is ready, and sees each group fully grown with just its running replicas in sync. */
  async whenWhole(): Promise<void> {
    await vi.waitFor(() => {
      for (const { nodeId, cluster } of this.brokers) {
        const problems = [
          ...cluster.unreadyReasons(),
          ...[...this.open.keys()].flatMap((id) =>
            cluster.nodes.get(id)?.presence ? [] : `${id} is absent`,
          ),
          ...[...cluster.groups()].flatMap((group) => (this.isWhole(group) ? [] : JSON.stringify(group))),
        ];
        if (problems.length > 0) throw new Error(`Node ${nodeId} is not whole: ${problems[0]}`);
      }
    }, WAIT);
  }

  /** Waits for a leader that takes reads and writes, and that every running node names. */
  leaderOf(
    name: string,
    index = 0,
    namespace?: Namespace,
  ): Promise<{ broker: TestBroker; partition: Partition }> {
    return vi.waitFor(() => {
      const views = this.brokers.map((broker) => {
        const topic = broker.topics.find(name, namespace);
        const partition = topic && broker.topics.partition(topic, index);
        if (!partition) throw new Error(`Node ${broker.nodeId} does not know ${name}/${index}`);
        return { broker, partition };
      });
      const leader = views.find(({ partition }) => partition.role === "leader");
      if (leader && views.every(({ partition }) => partition.replicaState.leader === leader.broker.nodeId)) {
        return leader;
      }
      throw new Error(`${name}/${index} has no leader: ${JSON.stringify(views[0]?.partition.replicaState)}`);
    }, WAIT);
  }

  private isWhole({ leader, replicas, isr, target, handTo, wanted }: GroupState): boolean {
    const running = replicas.filter((nodeId) => this.open.has(nodeId));
    const grownCount =
      { [AUTO_REPLICAS]: Math.min(MAX_AUTO_REPLICAS, this.open.size), [EVERY_NODE]: this.open.size }[
        wanted
      ] ?? 0;
    if (target || handTo !== undefined || replicas.length < grownCount) return false;
    if (running.length === 0) return true;
    return (
      running.includes(leader) && isr.length === running.length && running.every((id) => isr.includes(id))
    );
  }
}

/** Resolves when the cluster is whole. Everything is closed and removed when the test ends. */
export async function openTestCluster(options: TestClusterOptions = {}): Promise<TestCluster> {
  const etcd = options.etcd ?? (await startEtcd());
  if (!options.etcd) onTestFinished(() => etcd.stop());
  const cluster = new TestCluster(etcd, options);
  for (let count = 0; count < (options.size ?? 3); count++) await cluster.add();
  await cluster.whenWhole();
  return cluster;
}
