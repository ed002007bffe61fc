/** Nodes of the built product on a real etcd, for Vitest, Playwright and the benchmarks. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../engine/common/errors";
import { startEtcd, type TestEtcd } from "../../engine/testing/etcd";
import { freePort } from "../../engine/testing/ports";
import { type NodeOptions, RunningNode } from "./node";

export const CLUSTER_SECRET = "the secret of a test cluster";
const WAIT_LIMIT_MS = 60_000;
/** A check costs the nodes CPU time, so a long wait checks less often. */
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 300;

export interface ClusterOptions extends Pick<NodeOptions, "args" | "env" | "nodeArgs" | "tls"> {
  /** Nodes 1 to `size`; three unless given. With 0 there is only etcd. */
  size?: number;
  /** The default is long enough for a loaded machine. A killed node is missed only after this long. */
  sessionSeconds?: number;
}

/** Calls `check` until it does not throw. */
export async function eventually<Value>(check: () => Promise<Value>): Promise<Value> {
  const deadline = performance.now() + WAIT_LIMIT_MS;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(pauseMs);
    }
  }
}

/** Keeps its ports and folder through `kill`, `pause`, `resume` and `restart`. */
export class ClusterNode extends RunningNode {
  constructor(
    readonly id: number,
    options: NodeOptions & { dataDir: string },
  ) {
    super(options, undefined);
    this.dataDir = options.dataDir;
  }

  /** Kills it and removes its data, as when a disk is replaced. */
  async wipe(): Promise<void> {
    await this.kill();
    await rm(this.dataDir, { recursive: true, force: true });
  }

  /** Resolves once `/ready` gives 200. */
  async whenReady(): Promise<void> {
    await eventually(async () => this.running && (await this.api("GET", "/ready")));
    if (!this.running) throw new Error(`Node ${this.id} has ended:\n${this.output}`);
  }
}

export class RunningCluster {
  /** In the order they were added, whether they run or not. */
  readonly nodes: ClusterNode[] = [];

  constructor(
    readonly etcd: TestEtcd,
    private readonly folder: string,
    private readonly options: ClusterOptions,
  ) {}

  get running(): ClusterNode[] {
    return this.nodes.filter((node) => node.running);
  }

  get kafkaAddresses(): string[] {
    return this.nodes.map((node) => node.kafkaAddress);
  }

  node(id: number): ClusterNode {
    const node = this.nodes.find((candidate) => candidate.id === id);
    if (!node) throw new Error(`There is no node ${id}`);
    return node;
  }

  /** Starts a node, and resolves when it listens. A `dataDir` in `overrides` is the caller's to remove. */
  async add(id = this.nodes.length + 1, overrides: NodeOptions = {}): Promise<ClusterNode> {
    const { sessionSeconds = 6, args = [], env, nodeArgs, tls } = this.options;
    const node = new ClusterNode(id, {
      nodeArgs,
      tls,
      ports: {
        http: await freePort(),
        kafka: await freePort(),
        mqtt: await freePort(),
        amqp: await freePort(),
      },
      ...overrides,
      dataDir: overrides.dataDir ?? (await mkdtemp(join(this.folder, `node-${id}-`))),
      args: [
        ...["--etcd", this.etcd.url, "--node-id", `${id}`, "--peer-port", `${await freePort()}`],
        ...["--session-timeout", `${sessionSeconds}s`, ...args, ...(overrides.args ?? [])],
      ],
      env: { BRAIDMQ_CLUSTER_SECRET: CLUSTER_SECRET, ...env, ...overrides.env },
    });
    this.nodes.push(node);
    try {
      await node.restart();
    } catch (error) {
      this.nodes.splice(this.nodes.indexOf(node), 1);
      throw error;
    }
    return node;
  }

  /** Resolves once every running node is ready. */
  async whenReady(): Promise<void> {
    await Promise.all(this.running.map((node) => node.whenReady()));
  }

  /** Resolves once `asked` shows every partition of the topic with a leader and `count` replicas in sync. */
  async whenInSync(topic: string, count = this.running.length, asked = this.running[0]): Promise<void> {
    await eventually(async () => {
      const { partitions } = await (asked as ClusterNode).api("GET", `/topics/${encodeURIComponent(topic)}`);
      for (const { id, leader, isr } of partitions) {
        if (isr.length !== count || !isr.includes(leader)) {
          throw new Error(`${topic}/${id} has leader ${leader} and ISR [${isr}], not ${count} in sync`);
        }
      }
    });
  }

  /** Waits for a leader that runs. Pass `asked` if the first running node is paused. */
  leaderOf(topic: string, partition = 0, asked = this.running[0]): Promise<ClusterNode> {
    return eventually(async () => {
      const { partitions } = await (asked as ClusterNode).api("GET", `/topics/${encodeURIComponent(topic)}`);
      const leader = this.node(partitions[partition].leader);
      if (!leader.running) throw new Error(`Node ${leader.id} still leads ${topic}/${partition}`);
      return leader;
    });
  }

  /** Kills every process and removes the data. */
  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.kill()));
    await this.etcd.stop();
    await rm(this.folder, { recursive: true, force: true });
  }
}

/** Resolves when every node is ready. The caller must `stop` it. */
export async function startCluster(options: ClusterOptions = {}): Promise<RunningCluster> {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-e2e-"));
  const cluster = new RunningCluster(await startEtcd(), folder, options);
  const starts = Array.from({ length: options.size ?? 3 }, (_, index) => cluster.add(index + 1));
  try {
    await Promise.allSettled(starts);
    await Promise.all(starts);
    cluster.nodes.sort((a, b) => a.id - b.id);
    await cluster.whenReady();
  } catch (error) {
    await cluster.stop();
    const logs = cluster.nodes.map((node) => `Node ${node.id}:\n${node.output}`).join("");
    throw new Error(`The cluster did not start: ${messageOf(error)}\n${logs}`);
  }
  return cluster;
}
