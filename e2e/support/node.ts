/** A node of the built product on free ports, for Vitest, Playwright and the benchmarks. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent } from "undici";
import { freePort } from "../../engine/testing/ports";
import type { Addresses } from "../../server/node/addresses";
import { type Exit, type Launched, type LaunchOptions, launch } from "./process";
import type { TestTls } from "./tls";

export interface NodeOptions extends LaunchOptions {
  /** Further flags of `serve`. */
  args?: string[];
  /** Left in place by `stop`. Without it the node gets a temporary folder. */
  dataDir?: string;
  demo?: boolean;
  /** Turns on TLS, with the certificate of `makeTls`. */
  tls?: Pick<TestTls, "args" | "ca">;
  /** Any free ones unless given. */
  ports?: { http: number; kafka: number; mqtt?: number; amqp?: number };
}

// biome-ignore lint/suspicious/noExplicitAny: tests look into responses freely
type Json = any;

export interface RestResponse<Body = Json> {
  status: number;
  body: Body;
}

/** A password or a token. Null sends neither. */
export type Login = { user: string; password: string } | { token: string } | null;

export function headersFor(login: Login): Record<string, string> {
  if (!login) return {};
  if ("token" in login) return { authorization: `Bearer ${login.token}` };
  return { authorization: `Basic ${Buffer.from(`${login.user}:${login.password}`).toString("base64")}` };
}

const portOf = (address = ":0"): number => Number(address.split(":").at(-1));

function whenReady({ child, output, exited }: Launched): Promise<Addresses> {
  return new Promise((resolve, reject) => {
    child.stdout?.on("data", function check() {
      const line = /^.*"BraidMQ is ready".*\n/m.exec(output.stdout)?.[0];
      if (!line) return;
      child.stdout?.off("data", check);
      resolve(JSON.parse(line));
    });
    exited.then(
      ({ stdout, stderr }) => reject(new Error(`The node did not start:\n${stdout}${stderr}`)),
      reject,
    );
  });
}

export class RunningNode {
  httpPort: number;
  kafkaPort: number;
  mqttPort: number;
  amqpPort: number;
  httpUrl = "";
  kafkaAddress = "";
  dataDir = "";
  /** For `fetch`, so that it trusts the node's certificate. */
  readonly trust: object;
  /** Of REST calls that name no other: `admin`, if the node was given its password. */
  login: Login;
  private launched: Launched | undefined;

  constructor(
    private readonly options: NodeOptions,
    private readonly temporaryDir: string | undefined,
  ) {
    this.trust = options.tls ? { dispatcher: new Agent({ connect: { ca: options.tls.ca } }) } : {};
    const password = options.env?.BRAIDMQ_ADMIN_PASSWORD;
    this.login = password ? { user: "admin", password } : null;
    this.httpPort = options.ports?.http ?? 0;
    this.kafkaPort = options.ports?.kafka ?? 0;
    this.mqttPort = options.ports?.mqtt ?? 0;
    this.amqpPort = options.ports?.amqp ?? 0;
  }

  get running(): boolean {
    const child = this.launched?.child;
    return child?.exitCode === null && child.signalCode === null;
  }

  get pid(): number {
    return this.launched?.child.pid ?? Number.NaN;
  }

  get exited(): Promise<Exit> | undefined {
    return this.launched?.exited;
  }

  /** What the current process has printed. */
  get output(): string {
    return `${this.launched?.output.stdout}${this.launched?.output.stderr}`;
  }

  /** A REST call, with `path` below `/api/v1`. */
  async request<Body = Json>(
    method: string,
    path: string,
    body?: unknown,
    login = this.login,
  ): Promise<RestResponse<Body>> {
    const response = await fetch(`${this.httpUrl}/api/v1${path}`, {
      method,
      ...this.trust,
      headers: { ...headersFor(login), ...(body !== undefined && { "content-type": "application/json" }) },
      body: JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  }

  /** The same, giving only the body, and throwing unless the call succeeds. */
  async api<Body = Json>(method: string, path: string, body?: unknown, login = this.login): Promise<Body> {
    const response = await this.request<Body>(method, path, body, login);
    if (response.status >= 300) {
      throw new Error(`${method} ${path} gave ${response.status}: ${JSON.stringify(response.body)}`);
    }
    return response.body;
  }

  /** Ends the process, as `kill -9` does unless told otherwise, and keeps the data. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Exit | undefined> {
    this.launched?.child.kill(signal);
    this.resume();
    return this.exited;
  }

  /** Freezes the process, with its connections open. */
  pause(): void {
    this.launched?.child.kill("SIGSTOP");
  }

  resume(): void {
    this.launched?.child.kill("SIGCONT");
  }

  /** Starts on the same ports and folder, after a clean stop if the node still runs. */
  async restart(): Promise<void> {
    await this.kill("SIGTERM");
    const { args = [], dataDir = this.temporaryDir } = this.options;
    const ports = (["http", "kafka", "mqtt", "amqp"] as const).map(
      (name) => `--${name}-port=${this[`${name}Port`]}`,
    );
    this.launched = launch(
      [
        "serve",
        ...ports,
        ...(dataDir ? ["--data-dir", dataDir] : ["--demo"]),
        ...(this.options.tls?.args ?? []),
        ...args,
      ],
      this.options,
    );
    const addresses = await whenReady(this.launched);
    this.httpPort = addresses.httpPort;
    this.httpUrl = `${addresses.tls ? "https" : "http"}://127.0.0.1:${addresses.httpPort}`;
    this.kafkaAddress = addresses.kafkaAddress;
    this.kafkaPort = portOf(addresses.kafkaAddress);
    this.mqttPort = portOf(addresses.mqttAddress);
    this.amqpPort = portOf(addresses.amqpAddress);
    this.dataDir = addresses.dataDir;
  }

  /** Stops cleanly, and removes the temporary folder. */
  async stop(): Promise<Exit | undefined> {
    const exit = await this.kill("SIGTERM");
    if (this.temporaryDir) await rm(this.temporaryDir, { recursive: true, force: true });
    return exit;
  }
}

export async function startNode(options: NodeOptions = {}): Promise<RunningNode> {
  const temporaryDir =
    options.dataDir || options.demo ? undefined : await mkdtemp(join(tmpdir(), "braidmq-e2e-"));
  // Not port 0, which the kernel could give to another test during a restart.
  const [http, kafka, mqtt, amqp] = await Promise.all([freePort(), freePort(), freePort(), freePort()]);
  const node = new RunningNode(
    { ...options, ports: { http, kafka, mqtt, amqp, ...options.ports } },
    temporaryDir,
  );
  try {
    await node.restart();
  } catch (error) {
    await node.stop();
    throw error;
  }
  return node;
}
