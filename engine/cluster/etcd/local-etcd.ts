import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { BrokerError, hasCode, messageOf } from "../../common/errors";
import { waitAtMost } from "../../common/patience";

const HOST = "127.0.0.1";
const START_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 5_000;
const KEPT_LOG_CHARACTERS = 2_000;
const READY = /serving (insecure )?client (requests|traffic)/;
/** Below the ports that the kernel gives to outgoing connections, so that none takes it during a restart. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;

export interface LocalEtcdOptions {
  readonly dataDir: string;
  /** For clients, on loopback. By default a free one. */
  readonly port?: number | undefined;
  /** Paths. With them etcd speaks only TLS, and asks each client for a certificate. */
  readonly tls?: { readonly caFile: string; readonly certFile: string; readonly keyFile: string } | undefined;
  /** Keeps a terminal's Ctrl-C from reaching etcd, so that its users can stop first. */
  readonly detached?: boolean;
  readonly flags?: readonly string[];
}

export interface LocalEtcd {
  readonly url: string;
  readonly port: number;
  readonly pid: number;
  /** Resolves when the process has ended, with the end of its log. */
  readonly exited: Promise<string>;
  signal(signal: NodeJS.Signals): void;
  stop(): Promise<void>;
}

/** Runs the `etcd` on PATH as a cluster of one member, and resolves when it serves. */
export async function startLocalEtcd(options: LocalEtcdOptions): Promise<LocalEtcd> {
  const port = options.port ?? (await freePort());
  const url = `${options.tls ? "https" : "http"}://${HOST}:${port}`;
  const child = spawn("etcd", flagsOf(options, url), {
    stdio: ["ignore", "ignore", "pipe"],
    detached: options.detached ?? false,
    // etcd refuses to start when a variable repeats one of its flags.
    env: Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^ETCD_(?!UNSUPPORTED_ARCH)/.test(name)),
    ) as NodeJS.ProcessEnv,
  });
  await once(child, "spawn").catch((cause) => {
    const reason = hasCode(cause, "ENOENT")
      ? "it is not on PATH. Install it with `apt-get install etcd-server` or `brew install etcd`"
      : messageOf(cause);
    throw new BrokerError("CANNOT_START", `Cannot run etcd: ${reason}`, { cause });
  });

  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);
  let log = "";
  const ready = new Promise<true>((resolve) => {
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (READY.test(log + text)) resolve(true);
      log = (log + text).slice(-KEPT_LOG_CHARACTERS);
    });
  });
  const exited = once(child, "close").then(() => {
    process.off("exit", kill);
    return log;
  });

  if ((await waitAtMost(START_TIMEOUT_MS, Promise.race([ready, exited]))) !== true) {
    kill();
    const lastLine = (await exited).trim().split("\n").at(-1);
    throw new BrokerError("CANNOT_START", `etcd did not start on ${url}: ${lastLine}`);
  }
  return {
    url,
    port,
    pid: child.pid as number,
    exited,
    signal: (signal) => void child.kill(signal),
    async stop() {
      child.kill("SIGTERM");
      const timer = setTimeout(kill, STOP_TIMEOUT_MS);
      await exited;
      clearTimeout(timer);
    },
  };
}

function flagsOf({ dataDir, tls, flags = [] }: LocalEtcdOptions, url: string): string[] {
  return [
    `--data-dir=${dataDir}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://${HOST}:0`,
    "--logger=zap",
    // Without compaction etcd keeps every revision, until its quota stops all writes.
    "--auto-compaction-mode=periodic",
    "--auto-compaction-retention=1h",
    // A lone member waits for nobody. It starts sooner, and grants leases as short as a second.
    "--heartbeat-interval=50",
    "--election-timeout=500",
    ...(tls
      ? [
          `--cert-file=${tls.certFile}`,
          `--key-file=${tls.keyFile}`,
          `--trusted-ca-file=${tls.caFile}`,
          "--client-cert-auth",
        ]
      : []),
    ...flags,
  ];
}

export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    const server = createServer().listen(port, HOST);
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (!hasCode(error, "EADDRINUSE")) throw error;
    }
  }
}
