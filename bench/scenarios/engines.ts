import { flushDisk } from "../harness/folders";
import { type Cell, cell, type Scenario } from "../harness/types";
import { fillThrough } from "../load/links";
import { readRepeatedly } from "../load/nats/stream";
import { Meter } from "../measure/meter";
import { measureLoad } from "../measure/runs";
import { freshBraidMq, kafka, mosquitto, nats, natsStream, rabbitMq, sharedNats } from "./contenders";
import { backlogBytesFor, CATCH_UP_READERS, measureCatchUp } from "./fetch";
import { batchOf, type Contender, type Job, PUB_SUB, QUEUE, STREAM } from "./jobs";
import { MEDIUM, sharedBraidMq, sharedKafka } from "./shared";

/** With the peers that can do each on a disk. */
export const JOBS: readonly (readonly [name: string, Job, peers: readonly Contender[]])[] = [
  ["produce", STREAM, [nats, kafka]],
  ["work queue", QUEUE, [nats, rabbitMq]],
  ["pub/sub", PUB_SUB, [nats]],
];

function natsCatchUp(workload: string, durability: Job["durability"]): Cell {
  const job = { ...STREAM, durability, valueBytes: MEDIUM.valueBytes };
  const { valueBytes } = job;
  const batch = batchOf(job);
  return cell({
    workload,
    subject: "nats",
    fixture: sharedNats,
    async run(server, context) {
      const { scope, settings } = context;
      const [stream, door] = await natsStream(server, scope, job);
      const count = batch * Math.ceil(backlogBytesFor(settings) / valueBytes / batch);
      await fillThrough(scope, door, { ...job, batch }, count);
      await flushDisk();
      const meter = new Meter();
      for (let reader = 0; reader < CATCH_UP_READERS; reader++)
        await readRepeatedly(
          scope,
          { port: server.ports[0] as number },
          { stream, count, valueBytes },
          meter,
        );
      return measureLoad(context, server, meter);
    },
  });
}

const FROM_FILES = "catch-up 1KiB from files";
const FROM_MEMORY = "catch-up 1KiB from memory";

const catchUps = [
  natsCatchUp(FROM_FILES, "interval"),
  natsCatchUp(FROM_MEMORY, "memory"),
  cell({
    workload: FROM_FILES,
    subject: "kafka",
    fixture: sharedKafka,
    run: (server, context) => measureCatchUp(server, context, MEDIUM, 1),
  }),
  ...["segment", "kv", "memory"].map((engine) =>
    cell({
      workload: engine === "memory" ? FROM_MEMORY : `${FROM_FILES} (${engine})`,
      subject: "braidmq",
      fixture: sharedBraidMq,
      run: (server, context) => measureCatchUp(server, context, MEDIUM, 1, { "storage.engine": engine }),
    }),
  ),
];

/** BraidMQ starts afresh for each row, so that none meets the memory that another has left it with. */
export const engines: Scenario = {
  name: "engines",
  summary: "a stream, a work queue and pub/sub on each engine, against NATS JetStream, Kafka and RabbitMQ",
  targets: [],
  cells: [
    ...JOBS.flatMap(([name, job, peers]) => {
      const braidMq = freshBraidMq();
      const on = (durability: Job["durability"], contenders: readonly Contender[]): Cell[] =>
        contenders.map((run) => run(`${durability} ${name}`, { ...job, durability }));
      return [
        ...on("synced", peers),
        ...(["segment", "kv"] as const).map((engine) =>
          braidMq(`synced ${name} (${engine})`, { ...job, engine }),
        ),
        ...on("interval", [...peers, braidMq]),
        ...on("memory", [nats, ...(job === PUB_SUB ? [mosquitto] : []), braidMq]),
      ];
    }),
    ...[nats, mosquitto, freshBraidMq()].map((run) =>
      run("unconfirmed pub/sub, 1 to 10", {
        ...PUB_SUB,
        durability: "unconfirmed",
        publishers: 1,
        receivers: 10,
        inFlight: 500,
      }),
    ),
    ...catchUps,
  ],
};
