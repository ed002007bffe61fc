/** How long clients are without a broker when a standby takes its place. */
import { runBraidmq } from "../../e2e/support/process";
import type { TestS3 } from "../../engine/mirror/testing/s3-server";
import { type Cell, type Context, cell, type Figures, type Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { limited, sendAll } from "../load/senders";
import { medianOfRuns, timed } from "../measure/runs";
import { BraidMq, startBraidMq } from "../peers/braidmq";
import { mirrorFlags, s3Fixture, untilMirrored } from "./mirror";
import { killUnderLoad } from "./restart";
import { fill, MEDIUM, topicLoad } from "./shared";

const STORED_BYTES = 1e9;
const SMOKE_STORED_BYTES = 20e6;
const ENGINES = ["segment", "kv"];
const PARTITIONS = 4;

const loadsOf = (node: BraidMq) =>
  ENGINES.map((name) => topicLoad(node, { name, partitions: PARTITIONS }, MEDIUM));

/** Resolves when the primary has stopped serving. */
type Ending = (context: Context, primary: BraidMq, flags: readonly string[]) => Promise<unknown>;

async function timeTakeover(s3: TestS3, context: Context, end: Ending): Promise<Figures> {
  const { scope, settings } = context;
  const flags = mirrorFlags(s3);
  const primary = await startBraidMq(context, flags);
  const standby = await BraidMq.prepare(context, [...flags, "--standby"]);
  const serving = standby.launch();
  // It is awaited after the takeover, which a failure may not reach.
  serving.catch(() => {});
  const admin = new KafkaAdmin(scope, primary.port);
  for (const engine of ENGINES)
    await admin.createTopics([engine], { partitions: PARTITIONS, configs: { "storage.engine": engine } });
  const bytesEach = (settings.smoke ? SMOKE_STORED_BYTES : STORED_BYTES) / ENGINES.length;
  for (const load of loadsOf(primary)) await fill(scope, load, MEDIUM, bytesEach);
  await untilMirrored(context, primary);
  await scope.until(async () => (await runBraidmq(["standbys", ...flags])).stdout.includes(", known"), 500);

  await end(context, primary, flags);
  return timed(async () => {
    await serving;
    await Promise.all(
      loadsOf(standby).map((load) => sendAll(scope, limited({ ...load, connections: 1 }, 1))),
    );
  });
}

const promote: Ending = ({ scope }, primary, flags) => {
  void runBraidmq(["promote", ...flags]);
  const isGone = (): Promise<boolean> =>
    fetch(`${primary.httpUrl}/api/v1/ready`).then(
      ({ ok }) => !ok,
      () => true,
    );
  return scope.until(isGone, 10);
};

const takeoverCell = (workload: string, end: Ending): Cell =>
  cell({
    workload,
    subject: "braidmq",
    fixture: s3Fixture,
    extraTimeMs: 300_000,
    run: (s3, context) =>
      medianOfRuns(context.settings, () =>
        context.scope.within(180_000, (scope) => timeTakeover(s3, { ...context, scope }, end)),
      ),
  });

export const standby: Scenario = {
  name: "standby",
  summary: "from the end of a primary with 1 GB until its standby acknowledges a write",
  targets: [{ workload: /./, anyOf: [{ metric: "durationMs", relation: "<", value: 15_000 }] }],
  cells: [
    takeoverCell("kill -9 under load", (context, primary) =>
      killUnderLoad(context, primary, loadsOf(primary)),
    ),
    takeoverCell("promote", promote),
  ],
};
