/** How fast a backlog becomes Parquet, in a mirror that is a folder on the same disk. No peer has a lake. */
import { pathToFileURL } from "node:url";
import type { MirrorView } from "../../engine/admin/types";
import { dataFolder } from "../harness/folders";
import { type Context, cell, type Scenario } from "../harness/types";
import { Meter } from "../measure/meter";
import { observe, untilIdle } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { fill, MEDIUM, SMALL, temporaryTopic, topicLoad } from "./shared";

const BACKLOG_BYTES = { [SMALL.name]: 200e6, [MEDIUM.name]: 1e9 };
const POLL_MS = 200;
const WRITING_TIME_MS = 180_000;

const startMirrored = (context: Context): Promise<BraidMq> =>
  startBraidMq(context, ["--mirror", pathToFileURL(dataFolder(context.scope, "bucket")).href]);

export const lake: Scenario = {
  name: "lake",
  summary: "writing a topic's backlog to the data lake",
  targets: [],
  cells: [SMALL, MEDIUM].map((traffic) =>
    cell({
      workload: `backlog of ${traffic.name}`,
      subject: "braidmq",
      fixture: startMirrored,
      extraTimeMs: WRITING_TIME_MS,
      async run(node, context) {
        const { scope, settings } = context;
        const topic = await temporaryTopic(scope, node, "synced");
        const valueBytes = settings.smoke ? 2e6 : (BACKLOG_BYTES[traffic.name] as number);
        const records = await fill(scope, topicLoad(node, topic, traffic), traffic, valueBytes);
        await untilIdle(context, node.pid);
        const meter = new Meter();
        return observe(node.pid, meter, async () => {
          // With a segment age, the last file does not wait five minutes.
          await node.patch(`/topics/${topic.name}`, { lake: true, segmentMs: 1 });
          await scope.until(async () => {
            const { items } = (await node.get<MirrorView>("/mirror")).lake;
            return items.some(({ name, writtenRows }) => name === topic.name && writtenRows === records);
          }, POLL_MS);
          meter.count(records, traffic.valueBytes);
        });
      },
    }),
  ),
};
