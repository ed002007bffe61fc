/** Each protocol at fixed rates. A message is timed from when it fell due, however late it was sent. */
import { type Cell, cell, type Scenario } from "../harness/types";
import { startPacedStream } from "../load/kafka/paced-stream";
import { atRate } from "../load/pace";
import { Meter } from "../measure/meter";
import { measureAndStop, measureLoad } from "../measure/runs";
import { formatNumber } from "../report/format";
import { freshBraidMq, nats, promptMosquitto, rabbitMq } from "./contenders";
import { restPublisher } from "./http";
import { asOneRun, notingShortfall, PUB_SUB, QUEUE, STREAM } from "./jobs";
import { DEVICE_RECORD, onBoth, readerOf, sharedBraidMq, temporaryTopic } from "./shared";

const RATES = [2000, 20_000];
const REST_RATE = 300;

const braidMq = freshBraidMq();

function cellsAt(perSecond: number): Cell[] {
  const rate = `${formatNumber(perSecond)} a second`;
  const paced = { publishers: 1, perSecond };
  return [
    nats(`synced stream, ${rate}`, { ...STREAM, ...paced, to: "Kafka" }),
    ...onBoth(`synced stream, ${rate}`, async (server, context) => {
      const { scope } = context;
      const reader = readerOf(server, await temporaryTopic(scope, server, "synced"), DEVICE_RECORD);
      const load = startPacedStream(scope, reader, perSecond);
      return notingShortfall(await measureAndStop(asOneRun(context), server, load), perSecond);
    }),
    ...[nats, rabbitMq, braidMq].map((run) => run(`synced work queue, ${rate}`, { ...QUEUE, ...paced })),
    ...[nats, braidMq].map((run) => run(`synced pub/sub, ${rate}`, { ...PUB_SUB, ...paced })),
    ...[nats, promptMosquitto, braidMq].map((run) =>
      run(`unconfirmed pub/sub, ${rate}`, { ...PUB_SUB, ...paced, durability: "unconfirmed" }),
    ),
  ];
}

const rest = cell({
  workload: `synced REST publish, ${REST_RATE} a second`,
  subject: "braidmq",
  fixture: sharedBraidMq,
  async run(node, context) {
    const { scope } = context;
    const { valueBytes } = DEVICE_RECORD;
    const publish = await restPublisher(node, 1, valueBytes);
    const meter = new Meter();
    async function send(dueAt: number): Promise<void> {
      await publish();
      meter.recordLatency(performance.now() - dueAt);
      meter.count(1, valueBytes);
    }
    atRate(scope, REST_RATE, (dueAt) => void send(dueAt).catch((error: unknown) => scope.fail(error)));
    return notingShortfall(await measureLoad(asOneRun(context), node, meter), REST_RATE);
  },
});

export const latency: Scenario = {
  name: "latency",
  summary: "p50, p99 and p99.9 on each protocol at fixed rates, from the intended send time",
  targets: [],
  ranking: [{ workload: /./, by: "p99Ms" }],
  cells: [...RATES.flatMap(cellsAt), rest],
};
