/** What a mirror costs a node, how soon a restored one serves, and how fast cold segments are read. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { runBraidmq } from "../../e2e/support/process";
import { openBucket } from "../../engine/mirror/bucket/open";
import { connectToS3 } from "../../engine/mirror/bucket/s3-client";
import { startS3, type TestS3 } from "../../engine/mirror/testing/s3-server";
import { dataFolder, flushDisk } from "../harness/folders";
import {
  type Cell,
  type Context,
  cell,
  type Figures,
  type Measurement,
  type Scenario,
} from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { startReader } from "../load/kafka/fetch";
import { type Load, sendAtFullSpeed, sendAtRate } from "../load/senders";
import { Meter } from "../measure/meter";
import { MEGABYTE } from "../measure/process-usage";
import { measureLoad, medianOfRuns, observe, profiled, timed } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { timeRestart } from "./restart";
import { fill, LARGE, MEDIUM, readerOf, SINGLE, SMALL, type Traffic, topicLoad } from "./shared";
import { SOCKET_WORKLOADS } from "./tls";

const GIGABYTE = 1e9;
/** A run spans several rounds, and the merges that follow them. */
const RUN_STRETCH = 5;

interface MirrorState {
  readonly lagBytes: number;
  readonly coldBytes: number;
}

export async function s3Fixture({ scope }: Context): Promise<TestS3> {
  const s3 = await startS3({ parentDir: dataFolder(scope, "s3") });
  scope.defer(() => s3.stop());
  return s3;
}

export function mirrorFlags(s3: TestS3): string[] {
  const { url, endpoint } = s3.newMirror();
  return ["--mirror", url, "--mirror-endpoint", endpoint];
}

const stateOf = (node: BraidMq): Promise<MirrorState> => node.get("/mirror");
export const untilMirrored = ({ scope }: Context, node: BraidMq): Promise<void> =>
  scope.until(async () => (await stateOf(node)).lagBytes === 0, 200);

async function newLoad(
  { scope }: Context,
  node: BraidMq,
  traffic: Traffic,
  { engine = "segment", partitions = 1 } = {},
): Promise<Load> {
  const configs = { "storage.engine": engine };
  await new KafkaAdmin(scope, node.port).createTopics([engine], { partitions, configs });
  return topicLoad(node, { name: engine, partitions }, traffic);
}

type Workload = (node: BraidMq, context: Context) => Promise<Measurement>;

/** At a rate that both nodes keep up with, so that batches are alike and all that is written is uploaded too. */
const steady =
  (traffic: Traffic, requestsPerSecond: number, shape?: Parameters<typeof newLoad>[3]): Workload =>
  async (node, context) => {
    const load = await newLoad(context, node, traffic, shape);
    return measureLoad(context, node, sendAtRate(context.scope, load, requestsPerSecond));
  };

const WORKLOADS: Record<string, Workload> = {
  "1x50B at 20,000/s, kv": steady(SINGLE, 20_000, { engine: "kv", partitions: 64 }),
  "50x50B at 500,000/s, p1": steady(SMALL, 10_000),
  "50x50B at 500,000/s, p64": steady(SMALL, 10_000, { partitions: 64 }),
  "15x1KiB at 75,000/s, p1": steady(MEDIUM, 5_000),
  "50x50B at full speed, p1": async (node, context) =>
    measureLoad(context, node, sendAtFullSpeed(context.scope, await newLoad(context, node, SMALL))),
  "MQTT QoS 1 at full speed": SOCKET_WORKLOADS["MQTT QoS 1, 4 pairs"] as Workload,
  "AMQP at full speed": SOCKET_WORKLOADS["AMQP 1 queue"] as Workload,
};

const costCell = (name: string, mode: "none" | "async" | "sync", workload: Workload): Cell =>
  cell({
    workload: `${name}, ${mode}`,
    subject: "braidmq",
    fixture: s3Fixture,
    extraTimeMs: 60_000,
    async run(s3, context) {
      const flags = mode === "none" ? [] : [...mirrorFlags(s3), `--mirror-sync=${mode === "sync"}`];
      const node = await startBraidMq(context, flags);
      const settings = { ...context.settings, seconds: context.settings.seconds * RUN_STRETCH };
      const figures = await workload(node, { ...context, settings });
      if (mode === "none") return figures;
      return {
        ...figures,
        note: `${Math.round((await stateOf(node)).lagBytes / MEGABYTE)} MB behind at the end`,
      };
    },
  });

export const mirror: Scenario = {
  name: "mirror",
  summary: "a node's CPU for each message, without a mirror and with one on a local S3 server",
  targets: Object.keys(WORKLOADS).map((name) => ({
    workload: new RegExp(`^${name}, async$`),
    anyOf: [
      {
        metric: "messagesPerCpuSecond",
        relation: "≥",
        value: 1 / 1.15,
        times: { workload: `${name}, none` },
      },
    ],
  })),
  ranking: [{ workload: /./, by: "messagesPerCpuSecond" }],
  cells: [
    ...Object.entries(WORKLOADS).flatMap(([name, workload]) =>
      (["none", "async"] as const).map((mode) => costCell(name, mode, workload)),
    ),
    costCell("1x50B at 2,000/s, kv", "sync", steady(SINGLE, 2_000, { engine: "kv" })),
  ],
};

async function restoreAndServe(s3: TestS3, context: Context): Promise<Figures> {
  const { scope, settings } = context;
  const flags = mirrorFlags(s3);
  const node = await startBraidMq(context, flags);
  const loads: Load[] = [];
  for (const engine of ["segment", "kv"]) {
    loads.push(await newLoad(context, node, MEDIUM, { engine, partitions: 4 }));
    await fill(scope, loads.at(-1) as Load, MEDIUM, (settings.smoke ? 0.02 : 5) * GIGABYTE);
  }
  return medianOfRuns(settings, async () => {
    await untilMirrored(context, node);
    await node.stop("SIGKILL");
    for (const name of readdirSync(node.dataDir)) rmSync(join(node.dataDir, name), { recursive: true });
    await flushDisk();
    return timed(async () => {
      const { code, stderr } = await runBraidmq(["restore", "--data-dir", node.dataDir, ...flags]);
      if (code !== 0) throw new Error(stderr);
      await timeRestart(context, node, loads);
      for (const name of ["segment", "kv"]) await node.get(`/topics/${name}/messages`, { limit: "1" });
    });
  });
}

/** One object in one request, whose bytes are dropped as they come. */
async function plainDownload(s3: TestS3, { settings }: Context): Promise<Figures> {
  const where = s3.newMirror();
  const parts = Array<Buffer>(settings.smoke ? 2 : 64).fill(randomBytes(16 * MEGABYTE));
  const bucket = await openBucket(where);
  await bucket.put("plain", parts);
  bucket.close();
  await flushDisk();
  const client = await connectToS3(s3.endpoint);
  const { host: Bucket, pathname } = new URL(where.url);
  return medianOfRuns(settings, async () => {
    const { durationMs } = await timed(async () => {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: `${pathname.slice(1)}/plain` }));
      await once((Body as Readable).resume(), "end");
    });
    return { megabytesPerSecond: (parts.length * 16) / (durationMs / 1000) };
  }).finally(() => client.destroy());
}

/** One consumer reads a topic that is several times the cache, from its start to the end of its cold part. */
const coldRead =
  (traffic: Traffic, partitions: number) =>
  async (s3: TestS3, context: Context): Promise<Figures> => {
    const { scope, settings } = context;
    const node = await startBraidMq(context, mirrorFlags(s3));
    const load = await newLoad(context, node, traffic, { partitions });
    const valueBytes = (settings.smoke ? 0.05 : 1.5) * GIGABYTE;
    await node.patch("/topics/segment", { segmentBytes: Math.round(valueBytes / partitions / 10) });
    await fill(scope, load, traffic, valueBytes);
    await node.patch("/topics/segment", { localRetentionMs: 0 });
    await scope.until(async () => (await stateOf(node)).coldBytes > 0.85 * valueBytes, 200);
    await flushDisk();
    const reader = readerOf(node, { name: "segment", partitions }, traffic);
    return profiled(context, node, () =>
      medianOfRuns(settings, () =>
        scope.within(120_000, (reading) => {
          const meter = new Meter();
          startReader(reading, reader, meter);
          return observe(node.pid, meter, () => reading.until(() => meter.bytes > 0.8 * valueBytes, 5));
        }),
      ),
    );
  };

const PLAIN = "a plain download";
const recoveryCell = (workload: string, run: (s3: TestS3, context: Context) => Promise<Measurement>): Cell =>
  cell({ workload, subject: "braidmq", fixture: s3Fixture, extraTimeMs: 600_000, run });

export const recovery: Scenario = {
  name: "recovery",
  summary: "restoring 10 GB from a mirror, and reading cold segments",
  targets: [
    { workload: /^restore/, anyOf: [{ metric: "durationMs", relation: "<", value: 10_000 }] },
    {
      workload: /^cold/,
      anyOf: [{ metric: "megabytesPerSecond", relation: "≥", value: 0.5, times: { workload: PLAIN } }],
    },
  ],
  ranking: [{ workload: /^cold/, by: "megabytesPerSecond" }],
  cells: [
    recoveryCell(PLAIN, plainDownload),
    recoveryCell("cold read 1000x1KiB p1", coldRead(LARGE, 1)),
    recoveryCell("cold read 15x1KiB p16", coldRead(MEDIUM, 16)),
    recoveryCell("restore 10GB, then write and read the oldest message", restoreAndServe),
  ],
};
