/**
 * Runs containers' commands as processes. Each gets a loopback address, which takes the place of its name and of
 * 0.0.0.0, so ports stay as written. Folders take the place of its volumes.
 */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { ROOT_DIR } from "../../bench/paths";
import { hasCode } from "../../engine/common/errors";
import type { Target } from "../package/main-job";

/** Whoever listens on this port owns the address, so tests may run side by side. */
const CLAIM_PORT = 19_999;
/** The machine around the containers. */
export const HOST = "127.0.0.1";
/** The one addition: on a busy test machine, a node can miss the default of 2 s. */
const PATIENCE = { BRAIDMQ_SESSION_TIMEOUT: "10s" };

export interface Container {
  /** Its name in DNS. */
  readonly name: string;
  readonly command: string[];
  readonly env: Record<string, string>;
  /** From the path inside to the one outside. */
  readonly mounts: Record<string, string>;
}

export class Containers {
  private readonly folder = mkdtempSync(join(tmpdir(), "braidmq-e2e-"));
  private readonly addresses = new Map<string, string>();
  private readonly servers: Server[] = [];
  private readonly running = new Map<string, { child: ChildProcess; closed: Promise<unknown[]> }>();
  log = "";

  async claimAddresses(names: string[]): Promise<void> {
    for (const name of names) {
      while (!this.addresses.has(name)) {
        const address = `127.0.0.${randomInt(2, 255)}`;
        await this.listen(createServer(), address, CLAIM_PORT).then(
          () => this.addresses.set(name, address),
          (error) => hasCode(error, "EADDRINUSE") || Promise.reject(error),
        );
      }
    }
  }

  addressOf(name: string): string {
    const address = this.addresses.get(name);
    if (!address) throw new Error(`No container is named ${name}`);
    return address;
  }

  targetAt(name: string, password: string): Target {
    const at = (port: number): string => `${this.addressOf(name)}:${port}`;
    return {
      httpUrl: `http://${at(3000)}`,
      kafkaAddress: at(9092),
      mqttAddress: at(1883),
      amqpAddress: at(5672),
      password,
    };
  }

  volume(name: string): string {
    mkdirSync(join(this.folder, name), { recursive: true });
    return join(this.folder, name);
  }

  publish(hostPort: number, name: string, port: number): Promise<void> {
    const server = createServer((socket) =>
      pipeline(socket, connect(port, this.addressOf(name)), socket, () => {}),
    );
    return this.listen(server, this.addressOf(HOST), hostPort);
  }

  start(container: Container): void {
    const child = spawn(...this.invocation(container, container.command));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        this.log += `${container.name}: ${text}`;
      });
    }
    this.running.set(container.name, { child, closed: once(child, "close") });
  }

  /** Rejects unless it exits with 0. */
  async exec(container: Container, command: string[]): Promise<string> {
    return (await promisify(execFile)(...this.invocation(container, command))).stdout;
  }

  /** Returns the exit code. */
  async stop(name: string, signal: NodeJS.Signals = "SIGTERM"): Promise<unknown> {
    const { child, closed } = this.running.get(name);
    child.kill(signal);
    return (await closed)[0];
  }

  async remove(): Promise<void> {
    await Promise.allSettled([...this.running.keys()].map((name) => this.stop(name, "SIGKILL")));
    for (const server of this.servers) server.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async listen(server: Server, address: string, port: number): Promise<void> {
    await once(server.listen(port, address), "listening");
    this.servers.push(server);
  }

  private invocation({ name, env, mounts }: Container, [program, ...args]: string[]) {
    const resolve = (host: string): string => this.addressOf(host === "0.0.0.0" ? name : host);
    // A host that is no container's throws, so nothing here reaches beyond them.
    const localize = (text: string): string =>
      text
        .replace(/[\w.-]+(?=:\d+(,|$))/g, resolve)
        .replace(/(?<=^|=)\/[\w.]+/, (path) => mounts[path] ?? this.missingVolume(name, path));
    const variables = Object.entries({ ...env, ...(env.BRAIDMQ_ETCD && PATIENCE) }).map(([key, value]) => [
      key,
      key.endsWith("_HOST") ? resolve(value) : localize(value),
    ]);
    const PATH = [join(ROOT_DIR, "bin"), process.env.PATH].join(delimiter);
    return [
      program,
      args.map(localize),
      { cwd: this.folder, env: { ...Object.fromEntries(variables), PATH } },
    ] as const;
  }

  private missingVolume(name: string, path: string): never {
    throw new Error(`${name} has no volume at ${path}`);
  }
}
