/** What TLS costs: a workload of each protocol, on a node without it and on one with it. */
import { Agent, setGlobalDispatcher } from "undici";
import { makeTls } from "../../e2e/support/tls";
import { type Context, cell, type Fixture, type Measurement, type Scenario } from "../harness/types";
import { sendAtFullSpeed } from "../load/senders";
import { authorityByPort } from "../load/stream-socket";
import { measureLoad } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import type { Endpoint } from "../peers/types";
import { oneQueue } from "./amqp";
import { measureCatchUp } from "./fetch";
import { measureRestPublish } from "./http";
import { measureMqtt, PAIRS } from "./mqtt";
import { MEDIUM, SMALL, temporaryTopic, topicLoad } from "./shared";

const startPlain: Fixture<BraidMq> = (context) => startBraidMq(context);

const startWithTls: Fixture<BraidMq> = async (context) => {
  const { args, ca, remove } = makeTls();
  context.scope.defer(remove);
  const node = await startBraidMq(context, args);
  for (const port of [node.port, node.mqttPort, node.amqpPort]) authorityByPort.set(port, ca);
  setGlobalDispatcher(new Agent({ connect: { ca } }));
  return node;
};

const at = (node: BraidMq, port: number): Endpoint => ({
  pid: node.pid,
  port,
  startProfile: node.startProfile.bind(node),
});

type Workloads = Record<string, (node: BraidMq, context: Context) => Promise<Measurement>>;

export const SOCKET_WORKLOADS: Workloads = {
  async "Kafka produce 50x50B"(node, context) {
    const topic = await temporaryTopic(context.scope, node, "synced");
    return measureLoad(context, node, sendAtFullSpeed(context.scope, topicLoad(node, topic, SMALL)));
  },
  "Kafka catch-up 15x1KiB": (node, context) => measureCatchUp(node, context, MEDIUM, 1),
  "MQTT QoS 1, 4 pairs": (node, context) =>
    measureMqtt(at(node, node.mqttPort), context, { ...PAIRS, qos: 1 }),
  "AMQP 1 queue": (node, context) => oneQueue.run(at(node, node.amqpPort), context),
};

const WORKLOADS: Workloads = {
  ...SOCKET_WORKLOADS,
  "REST publish 1x100B": (node, context) => measureRestPublish(node, context, 1),
};

export const tls: Scenario = {
  name: "tls",
  summary: "a workload of each protocol, in plain text and over TLS",
  targets: [],
  cells: Object.entries({ plain: startPlain, TLS: startWithTls }).flatMap(([transport, fixture]) =>
    Object.entries(WORKLOADS).map(([name, run]) =>
      cell({ workload: `${name}, ${transport}`, subject: "braidmq", fixture, run }),
    ),
  ),
};
