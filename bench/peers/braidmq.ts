/** The built product, started as an operator would start it, with its default settings. */
import { launch } from "../../e2e/support/process";
import { adoptChild, type Child } from "../harness/child";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Scope } from "../harness/scope";
import type { Context } from "../harness/types";
import { profileHookArgs, startProfile } from "./profile";
import type { KafkaServer } from "./types";

export const KV_TOPIC = { partitions: 1, configs: { "storage.engine": "kv" } };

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
  ) {
    this.#scope = scope;
    this.#nodeArgs = settings.profile ? profileHookArgs() : [];
    this.dataDir = dataFolder(scope, "braidmq");
  }

  /** With its folder and ports chosen, and not yet launched. */
  static async prepare(context: Context): Promise<BraidMq> {
    return new BraidMq(context, await freePort(), await freePort());
  }

  get pid(): number {
    return this.#child?.pid ?? -1;
  }

  get httpUrl(): string {
    return `http://${LOOPBACK}:${this.httpPort}`;
  }

  /** Resolves when the Kafka port is open, which may be before HTTP serves. */
  async launch(): Promise<void> {
    const ports = ["--kafka-port", `${this.port}`, "--http-port", `${this.httpPort}`];
    const { child } = launch(["serve", "--data-dir", this.dataDir, ...ports], { nodeArgs: this.#nodeArgs });
    this.#child = adoptChild(this.#scope, "BraidMQ", child);
    await untilOpen(this.#scope, this.port);
  }

  untilReady(): Promise<void> {
    return this.#scope.until(() => this.#child?.output.includes("BraidMQ is ready") ?? false, 10);
  }

  async stop(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    await this.#child?.stop(signal);
  }

  startProfile(scope: Scope, label: string): Promise<() => Promise<void>> {
    return startProfile(scope, this.pid, label);
  }

  /** A REST call, with `path` below `/api/v1`. */
  async get<Body>(path: string, query: Record<string, string> = {}): Promise<Body> {
    return JSON.parse(await this.getText(`/api/v1${path}?${new URLSearchParams(query)}`));
  }

  async getText(path: string): Promise<string> {
    const response = await fetch(this.httpUrl + path);
    const text = await response.text();
    if (!response.ok) throw new Error(`GET ${path} gave ${response.status}: ${text.slice(0, 200)}`);
    return text;
  }
}

export async function startBraidMq(context: Context): Promise<BraidMq> {
  const node = await BraidMq.prepare(context);
  await node.launch();
  await node.untilReady();
  requireLoopbackOnly(node.pid);
  return node;
}
