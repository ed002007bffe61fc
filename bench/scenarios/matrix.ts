/** The same few jobs, with one thing changed at a time: the engine, the payload, the connections, the path. */
import { flushDisk } from "../harness/folders";
import { type Cell, cell, type Scenario } from "../harness/types";
import { fillThrough } from "../load/links";
import { readRepeatedly } from "../load/nats/stream";
import { Meter } from "../measure/meter";
import { measureLoad } from "../measure/runs";
import {
  freshBraidMq,
  kafka,
  mosquitto,
  nats,
  natsStream,
  promptMosquitto,
  rabbitMq,
  sharedNats,
  threeBraidMqs,
  threeNats,
} from "./contenders";
import { backlogBytesFor, CATCH_UP_READERS, measureCatchUp } from "./fetch";
import { measureRestPublish } from "./http";
import { batchOf, type Contender, type Job, type Protocol } from "./jobs";
import { REPLICAS } from "./replicated";
import { MEDIUM, sharedBraidMq, sharedKafka } from "./shared";

const PROTOCOLS: readonly Protocol[] = ["Kafka", "AMQP", "MQTT"];
const USUAL = { durability: "synced", publishers: 4, valueBytes: 100, inFlight: 1000 } as const;
const STREAM: Job = { ...USUAL, from: "Kafka" };
export const QUEUE: Job = { ...USUAL, from: "AMQP", to: "AMQP" };
export const PUB_SUB: Job = { ...USUAL, from: "MQTT", to: "MQTT" };

/** With the peers that can do each on a disk. */
const JOBS: readonly (readonly [name: string, Job, peers: readonly Contender[]])[] = [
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

const SIZES = Object.entries({
  "10B": { valueBytes: 10, inFlight: 1000 },
  "10KB": { valueBytes: 1e4, inFlight: 200 },
  "1MB": { valueBytes: 1e6, inFlight: 8 },
});

export const payloads: Scenario = {
  name: "payloads",
  summary: "values of 10 B, 10 KB and 1 MB on each protocol",
  targets: [],
  cells: [
    ...JOBS.flatMap(([name, job, peers]) =>
      [...peers, freshBraidMq()].flatMap((run) =>
        SIZES.map(([size, shape]) => run(`synced ${name} ${size}`, { ...job, ...shape })),
      ),
    ),
    ...SIZES.map(([size, { valueBytes }]) =>
      cell({
        workload: `synced REST publish ${size}`,
        subject: "braidmq",
        fixture: sharedBraidMq,
        run: (node, context) => measureRestPublish(node, context, 1, valueBytes),
      }),
    ),
  ],
};

const CROWDS = Object.entries({
  "1 connection, 1,000 in flight": { publishers: 1, inFlight: 1000 },
  "5,000 connections, 1 in flight": { publishers: 5000, inFlight: 1 },
});

export const connections: Scenario = {
  name: "connections",
  summary: "publishing from 1 connection and from 5,000, on each protocol",
  targets: [],
  cells: [
    ...CROWDS.flatMap(([crowd, shape]) => {
      const workload = `synced, ${crowd}`;
      const by = (from: Protocol): Job => ({ ...USUAL, ...shape, from });
      const braidMq = freshBraidMq();
      return [
        nats(workload, by("Kafka")),
        kafka(workload, by("Kafka")),
        rabbitMq(workload, by("AMQP")),
        ...PROTOCOLS.map((from) => braidMq(`${workload} (${from})`, by(from))),
      ];
    }),
    ...[nats, promptMosquitto, freshBraidMq()].map((run) =>
      run("unconfirmed pub/sub, 2,500 pairs", {
        ...PUB_SUB,
        durability: "unconfirmed",
        publishers: 2500,
        inFlight: 1,
      }),
    ),
  ],
};

const CROSSING = "synced, in and out";
const crossingBraidMq = freshBraidMq();

export const crossing: Scenario = {
  name: "crossing",
  summary: "in by one protocol and out by another, against peers that use their own for both",
  targets: [],
  cells: [
    kafka(CROSSING, { ...STREAM, to: "Kafka" }),
    nats(CROSSING, { ...STREAM, to: "Kafka" }),
    ...PROTOCOLS.flatMap((from) =>
      PROTOCOLS.filter((to) => to !== from || to === "Kafka").map((to) =>
        crossingBraidMq(`${CROSSING} (${from} to ${to})`, { ...USUAL, from, to }),
      ),
    ),
  ],
};

const stockBraidMq = freshBraidMq();

export const stockClients: Scenario = {
  name: "stock-clients",
  summary: "amqplib and MQTT.js, against RabbitMQ and Mosquitto",
  targets: [],
  ranking: [{ workload: /./, lessDurable: ["mosquitto"] }],
  cells: [
    ...[rabbitMq, stockBraidMq].map((run) =>
      run("synced amqplib", { ...QUEUE, publishers: 1, isStock: true }),
    ),
    ...[mosquitto, stockBraidMq].map((run) =>
      run("synced MQTT.js", { ...PUB_SUB, publishers: 1, isStock: true }),
    ),
  ],
};

export const replicatedQueues: Scenario = {
  name: "replicated-queues",
  summary: "a work queue and pub/sub with three replicas, against three NATS nodes",
  targets: [],
  ranking: [{ workload: /./, diskCopies: REPLICAS }],
  cells: [threeNats, threeBraidMqs].flatMap((run) => [
    run("synced work queue", { ...QUEUE, publishers: REPLICAS }),
    run("synced pub/sub", { ...PUB_SUB, publishers: REPLICAS }),
  ]),
};
