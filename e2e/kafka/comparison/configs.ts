import { configsOf, makeTopic } from "./steps";

const TOPIC = { type: 2, name: "configured" };
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];

export async function configsScript(broker) {
  const { ask, note, call, until } = broker;
  const setOn = ({ resources }) => resources[0].configs.filter(({ source }) => source === 1);
  const alter = (label, configs, resource = TOPIC, validateOnly = false) =>
    ask(label, "IncrementalAlterConfigs", { resources: [{ ...resource, configs }], validateOnly });
  async function noteOnceSet(label, name, value) {
    const isShown = (answer) =>
      setOn(answer).some((config) => config.name === name && config.value === value);
    note(label, { configs: setOn(await until("DescribeConfigs", { resources: [TOPIC] }, isShown)) });
  }

  await makeTopic(broker, TOPIC.name);
  const [{ configs }] = (await call("DescribeConfigs", { resources: [TOPIC] })).resources;
  note("defaults", Object.fromEntries(configs.map(({ name, value, type }) => [name, `${value} (${type})`])));

  const given = {
    "retention.ms": "604800000",
    "retention.bytes": "9223372036854775807",
    "segment.bytes": "52428800",
    "segment.ms": "600000",
    "min.compaction.lag.ms": "86400000",
    "min.insync.replicas": "1",
    "message.timestamp.type": "LogAppendTime",
    "compression.type": "lz4",
    "min.cleanable.dirty.ratio": "0.1",
  };
  await alter("set", configsOf(given));
  await noteOnceSet("after set", "segment.ms", "600000");
  await alter("validate", configsOf({ "max.message.bytes": "5000" }), TOPIC, true);
  await alter("append and delete", [
    { name: "cleanup.policy", operation: APPEND, value: "compact" },
    { name: "segment.ms", operation: DELETE },
  ]);
  await noteOnceSet("after append", "cleanup.policy", "delete,compact");
  await alter("subtract", [{ name: "cleanup.policy", operation: SUBTRACT, value: "delete" }]);
  await noteOnceSet("after subtract", "cleanup.policy", "compact");

  for (const [name, value] of [
    ["colour", "red"],
    ["retention.ms", "-2"],
    ["retention.ms", "1.5"],
    ["segment.ms", "0"],
    ["min.insync.replicas", "0"],
    ["cleanup.policy", "shred"],
    ["message.timestamp.type", "createtime"],
    ["compression.type", "zip"],
    ["min.cleanable.dirty.ratio", "2"],
    ["preallocate", "maybe"],
    ["remote.storage.enable", "true"],
    ["max.compaction.lag.ms", "5"],
    ["retention.ms", null],
  ]) {
    await alter(`set ${name}=${value}`, [{ name, operation: SET, value }]);
  }
  await alter("append to a number", [{ name: "retention.ms", operation: APPEND, value: "1" }]);
  await alter("set twice", [...configsOf({ "retention.ms": "1" }), ...configsOf({ "retention.ms": "2" })]);
  await alter("set on a missing topic", configsOf({ "retention.ms": "1" }), { type: 2, name: "missing" });
  await alter("set on a broker", configsOf({ "log.retention.ms": "1000000" }), { type: 4, name: "1" }, true);
  await alter("set on another kind of thing", configsOf({ a: "1" }), { type: 99, name: "x" });
  note("alter twice", (await call("IncrementalAlterConfigs", { resources: [TOPIC, TOPIC] })).resources[0]);

  await ask("replace", "AlterConfigs", {
    resources: [{ ...TOPIC, configs: configsOf({ "retention.ms": "1234567" }) }],
  });
  await noteOnceSet("after replace", "retention.ms", "1234567");

  const describe = (label, resource) => ask(label, "DescribeConfigs", { resources: [resource] });
  await describe("describe some", { ...TOPIC, configNames: ["retention.ms", "colour"] });
  await describe("describe a missing topic", { type: 2, name: "missing" });
  await describe("describe an illegal name", { type: 2, name: "a b" });
  await describe("describe a broker", {
    type: 4,
    name: "1",
    configNames: ["node.id", "auto.create.topics.enable"],
  });
  await describe("describe another broker", { type: 4, name: "2" });
}
