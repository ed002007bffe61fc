import { cell, type Scenario } from "../harness/types";
import {
  freshBraidMq,
  kafka,
  mosquitto,
  nats,
  promptMosquitto,
  rabbitMq,
  threeBraidMqs,
  threeNats,
} from "./contenders";
import { JOBS } from "./engines";
import { measureRestPublish } from "./http";
import { type Job, PROTOCOLS, type Protocol, PUB_SUB, QUEUE, STREAM, USUAL } from "./jobs";
import { REPLICAS } from "./replicated";
import { sharedBraidMq } from "./shared";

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
