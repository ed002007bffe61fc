/** What logins and rules cost. */
import { ADMIN, ADMIN_PASSWORD } from "../../e2e/support/accounts";
import { forEachConcurrently } from "../../engine/common/serial";
import { type Context, cell, type Fixture, type Measurement, type Scenario } from "../harness/types";
import { type Login, loginByPort } from "../load/logins";
import { MqttClient } from "../load/mqtt/client";
import { IDLE_BUFFER_BYTES } from "../load/mqtt/traffic";
import { timed } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { startProbe, temporaryTopic } from "./shared";
import { rateTarget } from "./subjects";
import { SOCKET_WORKLOADS } from "./tls";

const RULES = 1000;
const RULES_AT_ONCE = 25;
const DEVICES = 5000;
const SMOKE_DEVICES = 100;
const CLIENT: Login = { user: "client", password: "the client's password" };
const ACTIONS = ["read", "write", "manage"];

/** The load logs in as `login`. */
async function startLocked(context: Context, login: Login): Promise<BraidMq> {
  const node = await startBraidMq(context, [], ADMIN_PASSWORD);
  for (const port of [node.port, node.mqttPort, node.amqpPort]) {
    loginByPort.set(port, login);
    context.scope.defer(() => loginByPort.delete(port));
  }
  return node;
}

/** An admin is bound by no rule. */
const startWithoutRules: Fixture<BraidMq> = (context) => startLocked(context, ADMIN);

/** All are the client's own. Three allow the load, and the others allow or deny names near those that it uses. */
const startWithRules: Fixture<BraidMq> = async (context) => {
  const node = await startLocked(context, CLIENT);
  await node.post("/users", { name: CLIENT.user, password: CLIENT.password });
  const needed = [
    { resource: "topic", pattern: "*", actions: ACTIONS },
    { resource: "exchange", pattern: "*", actions: ACTIONS },
    { resource: "vhost", pattern: "*", actions: ["read"] },
  ];
  const others = Array.from({ length: RULES - needed.length }, (_, at) => ({
    effect: at % 2 === 0 ? "allow" : "deny",
    pattern: [`bench-${at}-*`, `site-${at}/#`, `+/line-${at}/+/reading`][at % 3],
    actions: ACTIONS,
  }));
  await forEachConcurrently([...needed, ...others].values(), RULES_AT_ONCE, async (rule) => {
    await node.post("/rules", { user: CLIENT.user, ...rule });
  });
  return node;
};

async function measureReconnects(node: BraidMq, { scope, settings }: Context): Promise<Measurement> {
  const devices = Array.from({ length: settings.smoke ? SMOKE_DEVICES : DEVICES }, (_, at) => ({
    user: `device-${at}`,
    password: `the password of device ${at}`,
  }));
  await node.importUsers(devices);
  await node.stop("SIGTERM");
  await node.launch();
  await node.untilReady();

  const probe = startProbe(scope, node, await temporaryTopic(scope, node, "synced"));
  await scope.until(() => probe.messages > 0);
  const connect = (login: Login): Promise<MqttClient> =>
    MqttClient.connect(scope, { port: node.mqttPort }, login.user, { login, bufferBytes: IDLE_BUFFER_BYTES });
  const before = probe.messages;
  const { durationMs } = await timed(() => scope.race(Promise.all(devices.map(connect))));
  const rate = ((probe.messages - before) / durationMs) * 1000;
  return {
    durationMs,
    note: `a Kafka producer had ${rate.toFixed(0)} messages a second acknowledged meanwhile`,
  };
}

const RULED = Object.entries(SOCKET_WORKLOADS);

export const access: Scenario = {
  name: "access",
  summary: "each protocol with 1,000 rules and with none, and devices that log in after a restart",
  targets: [
    ...RULED.map(([name]) => rateTarget(`${name}, 1,000 rules`, 0.95, { workload: `${name}, no rules` })),
    { workload: /devices/, anyOf: [{ metric: "durationMs", relation: "≤", value: 10_000 }] },
  ],
  cells: [
    ...Object.entries({ "no rules": startWithoutRules, "1,000 rules": startWithRules }).flatMap(
      ([rules, fixture]) =>
        RULED.map(([name, run]) => cell({ workload: `${name}, ${rules}`, subject: "braidmq", fixture, run })),
    ),
    cell({
      workload: "5,000 devices log in",
      subject: "braidmq",
      fixture: (context) => startLocked(context, ADMIN),
      extraTimeMs: 120_000,
      run: measureReconnects,
    }),
  ],
};
