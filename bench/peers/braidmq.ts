/** The built product, started as an operator would start it, with its default settings. */
import { CLUSTER_SECRET } from "../../e2e/support/cluster";
import { headersFor } from "../../e2e/support/node";
import { launch } from "../../e2e/support/process";
import { startLocalEtcd } from "../../engine/cluster/etcd/local-etcd";
import { adoptChild, type Child } from "../harness/child";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Scope } from "../harness/scope";
import type { Context } from "../harness/types";
import type { Login } from "../load/logins";
import { profileHookArgs, startProfile } from "./profile";
import type { KafkaCluster, KafkaServer } from "./types";

export const KV_TOPIC = { partitions: 1, configs: { "storage.engine": "kv" } };

const JSON_BODY = { "content-type": "application/json" };

export class BraidMq implements KafkaServer {
  readonly topicConfigs = { synced: {}, interval: { "storage.flush": "interval" } };
  readonly dataDir: string;
  readonly #scope: Scope;
  readonly #nodeArgs: string[];
  #child: Child | undefined;

  private constructor(
    { scope, settings }: Context,
    readonly port: number,
    readonly httpPort: number,
    readonly mqttPort: number,
    readonly amqpPort: number,
    private readonly flags: readonly string[],
    private readonly adminPassword: string | undefined,
  ) {
    this.#scope = scope;
    this.#nodeArgs = settings.profile ? profileHookArgs() : [];
    this.dataDir = dataFolder(scope, "braidmq");
  }

  /** With its folder and ports chosen, and not yet launched. */
  static async prepare(
    context: Context,
    flags: readonly string[] = [],
    adminPassword?: string,
  ): Promise<BraidMq> {
    return new BraidMq(
      context,
      await freePort(),
      await freePort(),
      await freePort(),
      await freePort(),
      flags,
      adminPassword,
    );
  }

  get pid(): number {
    return this.#child?.pid ?? -1;
  }

  get httpUrl(): string {
    return `${this.flags.includes("--tls-cert") ? "https" : "http"}://${LOOPBACK}:${this.httpPort}`;
  }

  /** Resolves when the Kafka port is open, which may be before HTTP serves. */
  async launch(): Promise<void> {
    const ports = [
      ...["--kafka-port", `${this.port}`, "--http-port", `${this.httpPort}`],
      ...["--mqtt-port", `${this.mqttPort}`, "--amqp-port", `${this.amqpPort}`],
    ];
    const { child } = launch(["serve", "--data-dir", this.dataDir, ...ports, ...this.flags], {
      nodeArgs: this.#nodeArgs,
      env: {
        ...(this.flags.includes("--etcd") && { BRAIDMQ_CLUSTER_SECRET: CLUSTER_SECRET }),
        ...(this.adminPassword && { BRAIDMQ_ADMIN_PASSWORD: this.adminPassword }),
      },
    });
    this.#child = adoptChild(this.#scope, "BraidMQ", child);
    await untilOpen(this.#scope, this.port);
  }

  untilReady(): Promise<void> {
    return this.#scope.until(() => this.#child?.output.includes("BraidMQ is ready") ?? false, 10);
  }

  /** In a cluster: until it is in sync in all its groups. */
  async untilInSync(): Promise<void> {
    await this.untilReady();
    await this.#scope.until(async () => (await fetch(`${this.httpUrl}/api/v1/ready`)).ok);
  }

  async stop(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    await this.#child?.stop(signal);
  }

  startProfile(scope: Scope, label: string): Promise<() => Promise<void>> {
    return startProfile(scope, this.pid, label);
  }

  /** `path` is below `/api/v1`. */
  get<Body>(path: string, query: Record<string, string> = {}): Promise<Body> {
    return this.#call(`${path}?${new URLSearchParams(query)}`, {});
  }

  patch(path: string, body: object): Promise<unknown> {
    return this.#call(path, { method: "PATCH", headers: JSON_BODY, body: JSON.stringify(body) });
  }

  post(path: string, body: object): Promise<unknown> {
    return this.#call(path, { method: "POST", headers: JSON_BODY, body: JSON.stringify(body) });
  }

  /** Resolves when their passwords are hashed and stored. */
  async importUsers(logins: readonly Login[]): Promise<void> {
    const body = logins.map(({ user, password }) => JSON.stringify({ name: user, password })).join("\n");
    const request = { method: "POST", headers: { "content-type": "application/x-ndjson" }, body };
    const { jobId } = await this.#call<{ jobId: string | null }>("/users/import?format=jsonl", request);
    if (jobId === null) return;
    await this.#scope.until(
      async () => (await this.get<{ state: string }>(`/jobs/${jobId}`)).state !== "running",
    );
  }

  async #call<Body>(path: string, request: RequestInit): Promise<Body> {
    const login = this.adminPassword ? { user: "admin", password: this.adminPassword } : null;
    const headers = { ...request.headers, ...headersFor(login) };
    const response = await fetch(`${this.httpUrl}/api/v1${path}`, { ...request, headers });
    if (response.ok) return response.json();
    const lastLogLine = this.#child?.output.trimEnd().split("\n").at(-1);
    throw new Error(`${path} gave ${response.status}: ${await response.text()} Last logged: ${lastLogLine}`);
  }
}

export async function startBraidMq(
  context: Context,
  flags: readonly string[] = [],
  adminPassword?: string,
): Promise<BraidMq> {
  const node = await BraidMq.prepare(context, flags, adminPassword);
  await node.launch();
  await node.untilReady();
  requireLoopbackOnly(node.pid);
  return node;
}

export async function startBraidMqCluster(context: Context, size = 3): Promise<KafkaCluster<BraidMq>> {
  const { scope } = context;
  const etcd = await startLocalEtcd({ dataDir: dataFolder(scope, "etcd") });
  scope.defer(() => etcd.stop());
  const starting = Array.from({ length: size }, async (_, index) => {
    const node = await BraidMq.prepare(context, [
      "--etcd",
      etcd.url,
      "--node-id",
      `${index + 1}`,
      "--peer-port",
      "0",
    ]);
    await node.launch();
    await node.untilInSync();
    requireLoopbackOnly(node.pid);
    return node;
  });
  const nodes = (await Promise.all(starting)) as [BraidMq];
  return {
    nodes,
    get pid() {
      return [etcd.pid, ...nodes.map(({ pid }) => pid)];
    },
    startProfile: (profileScope, label) => nodes[0].startProfile(profileScope, label),
  };
}
