import { configsOf, makeTopic, whenLed } from "./steps";

const timeoutMs = 30_000;
const NO_SUCH_ID = "7".repeat(32);

export async function topicsScript(broker) {
  const { ask, note, call, until } = broker;
  const create = (label, topic, more) =>
    ask(label, "CreateTopics", { topics: [{ name: "refused", ...topic }], timeoutMs, ...more }, 4);
  await create("create", { name: "made", partitionCount: 2, replicationFactor: 1 });
  await whenLed(broker, "made", 2);
  await create("create again", { name: "made" });
  await create("validate", {}, { validateOnly: true });
  await create("create with an illegal name", { name: "a/b" });
  await create("create with no name", { name: "" });
  await create("create with no partitions", { partitionCount: 0 });
  await create("create with no replicas", { replicationFactor: 0 });
  await create("create with too many replicas", { replicationFactor: 2 });
  await create("create by assignment", { name: "assigned", assignments: [{ nodeIds: [1] }] });
  await create("create on an unknown node", { assignments: [{ nodeIds: [9] }] });
  await create("create with a gap", { assignments: [{ index: 1, nodeIds: [1] }] });
  await create("create by count and assignment", { partitionCount: 1, assignments: [{ nodeIds: [1] }] });
  await create("create with an unknown config", { configs: configsOf({ colour: "red" }) });
  await create("create with a bad value", { configs: configsOf({ "retention.ms": "soon" }) });
  await create("create with a null value", { configs: configsOf({ "retention.ms": null }) });
  await create("create with more in sync than replicas", {
    name: "strict",
    configs: configsOf({ "min.insync.replicas": "2" }),
  });
  await create("create with a colliding name", { name: "dotted.name" });
  await create("create with a colliding name", { name: "dotted_name" });
  await ask("create twice", "CreateTopics", { topics: [{ name: "twice" }, { name: "twice" }], timeoutMs }, 4);
  const { topics } = await call("CreateTopics", {
    topics: [{ name: "reported", configs: configsOf({ "segment.ms": "5000" }) }],
    timeoutMs,
  });
  note("create and report", {
    ...topics[0],
    configs: topics[0].configs.filter(({ source }) => source === 1),
  });

  const describe = (label, asked, version) =>
    ask(label, "Metadata", { topics: asked, allowAutoTopicCreation: false }, version);
  const { topicId } = (await describe("metadata", [{ name: "made" }])).topics[0];
  await describe("metadata by id", [{ topicId }]);
  await describe("metadata by an unknown id", [{ topicId: NO_SUCH_ID }]);
  await describe("metadata of no topics", []);
  await describe("metadata of a missing topic", [{ name: "missing" }]);
  await describe("metadata of an illegal name", [{ name: "a b" }]);
  await describe("metadata 1", [{ name: "made" }], 1);
  note(
    "metadata that creates",
    (await call("Metadata", { topics: [{ name: "automatic" }] })).topics.map(({ errorCode }) => errorCode),
  );

  const grow = (label, topic, more) =>
    ask(label, "CreatePartitions", { topics: [{ name: "made", ...topic }], timeoutMs, ...more });
  await grow("grow", { count: 3 });
  await whenLed(broker, "made", 3);
  await grow("grow to the same", { count: 3 });
  await grow("shrink", { count: 1 });
  await grow("grow a missing topic", { name: "missing", count: 2 });
  await grow("validate growth", { count: 9 }, { validateOnly: true });
  await grow("grow with too few assignments", { count: 5, assignments: [{ nodeIds: [1] }] });
  await grow("grow on an unknown node", { count: 4, assignments: [{ nodeIds: [9] }] });
  await grow("grow by assignment", { count: 4, assignments: [{ nodeIds: [1] }] });
  await ask("grow twice", "CreatePartitions", {
    topics: [5, 6].map((count) => ({ name: "made", count })),
    timeoutMs,
  });
  await whenLed(broker, "made", 4);

  await ask("describe the cluster", "DescribeCluster", {});
  await ask("describe controllers", "DescribeCluster", { endpointType: 2 });
  await ask("describe another kind of endpoint", "DescribeCluster", { endpointType: 9 });
  const some = [
    { name: "made", partitions: [1, 99] },
    { name: "missing", partitions: [0] },
  ];
  await ask("describe log dirs", "DescribeLogDirs", { topics: some });
  await ask("list reassignments", "ListPartitionReassignments", { timeoutMs });

  const remove = (label, targets) => ask(label, "DeleteTopics", { topics: targets, timeoutMs });
  await makeTopic(broker, "doomed");
  await remove("delete by name", [{ name: "doomed" }]);
  await remove("delete a missing topic", [{ name: "missing" }]);
  await remove("delete by an unknown id", [{ topicId: NO_SUCH_ID }]);
  await remove("delete by name and id", [{ name: "made", topicId }]);
  await remove("delete nothing", [{}]);
  await remove("delete twice", [{ name: "made" }, { name: "made" }]);
  await remove("delete by id", [{ topicId }]);
  note(
    "metadata of a deleted topic",
    await until("Metadata", { topics: [{ topicId }] }, (answer) => answer.topics[0].errorCode),
  );
}
