/** A real S3 service, SeaweedFS, on loopback in a temporary folder, for unit tests, e2e tests and benchmarks. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand } from "@aws-sdk/client-s3";
import { installFromConda } from "../../../bench/peers/conda";
import { freePort } from "../../testing/ports";
import { openBucket } from "../bucket/open";
import { connectToS3 } from "../bucket/s3-client";

const HOST = "127.0.0.1";
const BUCKET = "braidmq";
/** Each has a port for HTTP and one for gRPC. */
const PARTS = ["s3", "master", "volume", "filer"];
const START_TIMEOUT_MS = 50_000;

/** All that a client needs. It then reads no file of the user's, and asks no metadata service. */
export const S3_ENV = {
  AWS_ACCESS_KEY_ID: "braidmq-test",
  AWS_SECRET_ACCESS_KEY: "braidmq-test-secret",
  AWS_SESSION_TOKEN: "",
  AWS_PROFILE: "",
  AWS_REGION: "us-east-1",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONTAINER_CREDENTIALS_FULL_URI: "",
  AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: "",
  AWS_WEB_IDENTITY_TOKEN_FILE: "",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
} as const;

export type TestS3 = Awaited<ReturnType<typeof startS3>>;

/** Takes 16 s, nearly all of them idle. Also puts `S3_ENV` into this process's environment, which the nodes that it starts inherit. */
export async function startS3({ parentDir = tmpdir() } = {}) {
  Object.assign(process.env, S3_ENV);
  const program = join(await installFromConda(["seaweedfs=4.18"]), "bin", "weed");
  const folder = mkdtempSync(join(parentDir, "braidmq-s3-"));
  const ports = new Set<number>();
  while (ports.size < 2 * PARTS.length) ports.add(await freePort());
  const [port] = ports;
  const child = spawn(program, flagsOf(folder, [...ports]), {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
    // A bucket starts with seven volumes otherwise.
    env: { ...S3_ENV, HOME: folder, WEED_MASTER_VOLUME_GROWTH_COPY_1: "1" } as unknown as NodeJS.ProcessEnv,
  });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-2_000);
  });
  // It takes half a minute to stop by itself.
  const kill = () => void child.kill("SIGKILL");
  process.on("exit", kill);
  const exited = once(child, "close");

  let mirrorCount = 0;
  const endpoint = `http://${HOST}:${port}`;
  const s3 = {
    endpoint,
    port,
    pid: child.pid as number,
    env: S3_ENV,
    /** A prefix that no other test has. Pass a proxy's endpoint to reach it through that. */
    newMirror: (through = endpoint) => ({ url: `s3://${BUCKET}/mirror-${mirrorCount++}`, endpoint: through }),
    async stop() {
      kill();
      await exited;
      process.off("exit", kill);
      rmSync(folder, { recursive: true, force: true });
      // It has no flag for where these go.
      for (const [index, part] of PARTS.entries()) {
        rmSync(`/tmp/seaweedfs-${part}-grpc-${[...ports][2 * index + 1]}.sock`, { force: true });
      }
    },
  };

  const client = await connectToS3(endpoint);
  const probe = await openBucket(s3.newMirror());
  const deadline = performance.now() + START_TIMEOUT_MS;
  const untilItWorks = async (work: () => Promise<unknown>): Promise<unknown> =>
    work().catch(async (cause) => {
      if (child.exitCode === null && performance.now() < deadline)
        return sleep(50).then(() => untilItWorks(work));
      await s3.stop();
      throw new Error(`SeaweedFS did not start: ${log}`, { cause });
    });
  await untilItWorks(() => client.send(new CreateBucketCommand({ Bucket: BUCKET })));
  // Once this release has a volume, it holds up every write until it is 15 s old.
  for (const key of ["first", "second"]) await untilItWorks(() => probe.put(key, [Buffer.alloc(100_000)]));
  client.destroy();
  probe.close();
  return s3;
}

function flagsOf(folder: string, ports: readonly number[]): string[] {
  return [
    "server",
    `-dir=${folder}`,
    `-ip=${HOST}`,
    `-ip.bind=${HOST}`,
    "-filer",
    "-s3",
    ...PARTS.flatMap((part, index) => [
      `-${part}.port=${ports[2 * index]}`,
      `-${part}.port.grpc=${ports[2 * index + 1]}`,
    ]),
    "-s3.port.iceberg=0",
    `-s3.localSocket=${join(folder, "s3.sock")}`,
    `-filer.localSocket=${join(folder, "filer.sock")}`,
    "-master.telemetry=false",
    // A lone master waits for no election.
    "-master.peers=none",
    "-master.volumeSizeLimitMB=4096",
    "-volume.max=100",
    "-volume.minFreeSpace=0",
  ];
}
