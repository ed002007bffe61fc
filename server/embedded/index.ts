/**
 * What `import ... from "braidmq"` gives. The broker is a child process, so the caller's process gets none of a
 * node's handlers, globals or native code, and may fake its timers or block its thread. Import only types and
 * Node's own modules here: this file runs as CommonJS inside test runners.
 */
import { type ChildProcess, fork } from "node:child_process";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Addresses } from "../node/addresses";
import type { SettingOptions } from "./setting-options";

/** Any setting of `braidmq serve`. Unless given, the ports are free ones, the folder is temporary and the log is silent. */
export interface BrokerOptions extends SettingOptions {
  /** A YAML file of settings. The other options, and their defaults for ports, folder and log, beat it. */
  readonly config?: string;
  /** Adds sample topics and live traffic. */
  readonly demo?: boolean;
}

export interface RunningBroker extends AsyncDisposable {
  /** The console and the API, such as `http://127.0.0.1:40001`. */
  readonly httpUrl: string;
  /** Such as `127.0.0.1:40002`. */
  readonly kafkaAddress: string;
  /** Such as `mqtt://127.0.0.1:40003`. */
  readonly mqttUrl: string;
  /** Such as `amqp://127.0.0.1:40004`. */
  readonly amqpUrl: string;
  readonly httpPort: number;
  readonly kafkaPort: number;
  readonly mqttPort: number;
  readonly amqpPort: number;
  readonly dataDir: string;
  /** Stops the broker, and removes its folder if that is temporary. Rejects if the broker has failed. */
  stop(): Promise<void>;
}

const portOf = (address: string): number => Number(address.slice(address.lastIndexOf(":") + 1));

/** Resolves with why the process failed, if it did. */
function failureOf(child: ChildProcess): Promise<string | undefined> {
  let stderr = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr += text;
  });
  return new Promise((resolve) => {
    child.on("error", ({ message }) => resolve(message));
    child.on("close", (code, signal) => {
      const reason = stderr.replace(/^braidmq: /m, "").trim() || `it ended with ${signal ?? `code ${code}`}`;
      resolve(code === 0 ? undefined : reason);
    });
  });
}

function keepCallerAlive(child: ChildProcess, keeps: boolean): void {
  for (const handle of [child, child.channel, child.stderr as Socket]) handle?.[keeps ? "ref" : "unref"]();
}

/** Resolves once every listener serves. A broker that is never stopped ends with the process that started it. */
export async function startBroker(options: BrokerOptions = {}): Promise<RunningBroker> {
  // Before there is a process to leave behind, since what JSON cannot hold throws here.
  const request: BrokerOptions = JSON.parse(JSON.stringify(options));
  const child = fork(join(__dirname, "embedded.js"), {
    // The caller's own flags, such as --inspect or --test, are not for the broker.
    execArgv: [],
    // As bin/braidmq does.
    env: { UV_THREADPOOL_SIZE: "16", ...process.env },
    stdio: ["ignore", options.logLevel ? "inherit" : "ignore", "pipe", "ipc"],
  });
  const failure = failureOf(child);
  // If these cannot be sent, the process has ended, and `failure` says why.
  const send = (message: object): void => void child.send(message, () => {});
  send(request);
  const addresses = await new Promise<Addresses>((resolve, reject) => {
    // Under `node --watch`, Node sends messages of its own.
    child.on("message", ({ ready }: { ready?: Addresses }) => ready && resolve(ready));
    void failure.then((reason = "it was stopped") => reject(new Error(`BraidMQ did not start: ${reason}`)));
  });
  keepCallerAlive(child, false);

  async function stop(): Promise<void> {
    keepCallerAlive(child, true);
    send({ stop: true });
    const reason = await failure;
    if (!reason) return;
    // A process that was killed could not do it.
    if (request.dataDir === undefined) await rm(addresses.dataDir, { recursive: true, force: true });
    throw new Error(`BraidMQ failed: ${reason}`);
  }

  const { httpUrl, httpPort, kafkaAddress, mqttAddress, amqpAddress, tls, dataDir } = addresses;
  return {
    httpUrl,
    kafkaAddress,
    mqttUrl: `${tls ? "mqtts" : "mqtt"}://${mqttAddress}`,
    amqpUrl: `${tls ? "amqps" : "amqp"}://${amqpAddress}`,
    httpPort,
    kafkaPort: portOf(kafkaAddress),
    mqttPort: portOf(mqttAddress),
    amqpPort: portOf(amqpAddress),
    dataDir,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
