/** RocketMQ and ActiveMQ, each in its own protocol. Every sender waits for its acknowledgement. */
import { type Cell, cell, type Fixture, type Scenario } from "../harness/types";
import { openWireSender } from "../load/openwire";
import { rocketSender } from "../load/rocketmq";
import { type Sender, sendAtFullSpeed } from "../load/senders";
import { measureLoad } from "../measure/runs";
import { startActiveMq } from "../peers/activemq";
import { warmUp } from "../peers/jvm";
import { startRocketMq } from "../peers/rocketmq";
import type { Server } from "../peers/types";
import { SINGLE, SMALL, sharedBraidMq, type Traffic, temporaryTopic, topicLoad } from "./shared";

const SENDERS = { connections: 50, inFlight: 1 };

interface Peer {
  readonly name: string;
  readonly start: Fixture<Server>;
  readonly traffic: Traffic;
  sender(destination: string): Sender;
}

function against(peer: Peer): Scenario {
  const workload = `synced ${peer.traffic.name}, 50 senders`;
  const peerCell: Cell = cell({
    workload,
    subject: peer.name,
    fixture: peer.start,
    async run(server, context) {
      const load = (destination: string) => ({
        port: server.port,
        ...SENDERS,
        sender: () => peer.sender(destination),
      });
      await warmUp(context, (scope) => sendAtFullSpeed(scope, load("warm-up")));
      return measureLoad(context, server, sendAtFullSpeed(context.scope, load("bench")));
    },
  });
  const ownCell = cell({
    workload,
    subject: "braidmq",
    fixture: sharedBraidMq,
    async run(server, context) {
      const topic = await temporaryTopic(context.scope, server, "synced");
      const load = topicLoad(server, topic, { ...peer.traffic, ...SENDERS });
      return measureLoad(context, server, sendAtFullSpeed(context.scope, load));
    },
  });
  return {
    name: peer.name,
    summary: `${workload}, against ${peer.name}`,
    targets: [
      {
        workload: /./,
        anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 2, times: { subject: peer.name } }],
      },
    ],
    cells: [peerCell, ownCell],
  };
}

export const rocketmq = against({
  name: "rocketmq",
  start: startRocketMq,
  traffic: SMALL,
  sender: (topic) => rocketSender(topic, SMALL),
});

export const activemq = against({
  name: "activemq",
  start: startActiveMq,
  traffic: SINGLE,
  sender: (queue) => openWireSender(queue, SINGLE.valueBytes),
});
