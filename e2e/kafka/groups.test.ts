/** Real clients in groups on one node. A case sets only what it is named for. */
import { afterAll, expect, test } from "vitest";
import { startNode } from "../support/node";
import { MEMBER_HOSTS } from "./clients/members";
import { startTools } from "./clients/tools";
import { CONSUMER_PROTOCOL, GroupCase } from "./groups-fixtures";

const SLOW = { timeout: 180_000 };
const node = await startNode();
afterAll(() => node.stop());
const hosts = Object.fromEntries(
  await Promise.all(
    Object.entries(MEMBER_HOSTS).map(async ([name, host]) => [name, await host(node.kafkaAddress)]),
  ),
);
const tool = await startTools(node.kafkaAddress);
const caseOf = (name) => new GroupCase(name, () => node).create();

const JAVA_COOPERATIVE =
  "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
/** `lost` is how many of its four partitions the first member gives up when the second comes. */
const CASES = [
  { name: "java-eager", lost: 4, protocol: "classic" },
  { name: "java-cooperative", lost: 2, protocol: "classic", settings: [JAVA_COOPERATIVE] },
  { name: "java-consumer", lost: 2, protocol: "consumer", settings: [CONSUMER_PROTOCOL] },
  {
    name: "java-pattern",
    lost: 2,
    protocol: "consumer",
    settings: [CONSUMER_PROTOCOL, "group.remote.assignor=range"],
  },
  { name: "python-eager", lost: 4, protocol: "classic" },
  { name: "python-consumer", lost: 2, protocol: "consumer", settings: [CONSUMER_PROTOCOL] },
  { name: "python-pattern", lost: 2, protocol: "consumer", settings: [CONSUMER_PROTOCOL] },
  { name: "kcat-eager", lost: 4, protocol: "classic" },
  { name: "kafkajs-eager", lost: 4, protocol: "classic" },
  { name: "franz-default", lost: 2 },
];

// They spend their time waiting for heartbeats, so all run at once.
test(
  "on every client, members share a topic and hand it over with no message lost or repeated",
  SLOW,
  async () => {
    await Promise.all(
      CASES.map(async ({ name, lost, protocol, settings }) => {
        const group = await caseOf(name);
        const topic = name.endsWith("pattern") ? `^${name.slice(0, -3)}[a-z]+` : name;
        const start = (suffix) => hosts[name.split("-")[0]](`${name}-${suffix}`, name, topic, settings);
        const first = start("a");
        await group.settled([first]);
        await group.deliver([first]);

        const second = start("b");
        expect(await group.settled([first, second])).toMatchObject({
          id: name,
          ...(protocol && { protocol }),
        });
        await group.deliver([first, second]);
        expect(first.revocations.at(-1), name).toBe(lost);

        await first.stop();
        await group.settled([second]);
        await group.deliver([second]);
        await second.stop();
        await group.committed();
        group.expectReadOnce([first, second]);
        await expect.poll(() => group.view()).toMatchObject({ id: name, state: "empty" });
      }),
    );
  },
);

test("a static member restarts, and the other notices nothing", SLOW, async () => {
  const restarts = [[], [CONSUMER_PROTOCOL]].map(async (settings) => {
    const group = await caseOf(`static-${settings.length}`);
    const start = (id) =>
      hosts.java(`${group.name}-${id}`, group.name, group.name, [...settings, `group.instance.id=${id}`]);
    const [first, other] = [start("a"), start("b")];
    const { generation } = await group.settled([first, other]);
    await group.deliver([first, other]);
    const revocations = [...other.revocations];
    await first.stop();
    const again = start("a");
    await group.settled([again, other]);
    await group.deliver([again, other]);
    expect((await group.view()).generation).toBe(generation);
    expect(other.revocations).toEqual(revocations);
    group.expectReadOnce([first, again, other]);
  });
  await Promise.all(restarts);
});

test(
  "Kafka's tool lists, describes, resets and deletes, and an empty group changes protocol",
  SLOW,
  async () => {
    const group = await caseOf("tooled");
    const run = async (args) => (await tool(`consumer-groups ${args}`)).output;
    for (const [protocol, settings] of [
      ["Classic", []],
      ["Consumer", [CONSUMER_PROTOCOL]],
    ]) {
      const member = hosts.java(`tooled-${protocol}`, "tooled", "tooled", settings);
      await group.settled([member]);
      await group.deliver([member]);
      expect(member.values).toHaveLength(4);
      expect(await run("--list --state --type")).toMatch(new RegExp(`tooled +${protocol} +Stable`));
      expect(await run("--describe --group tooled --members --verbose")).toMatch(
        /\/127\.0\.0\.1 .* tooled:0,1,2,3/,
      );
      expect(await run("--delete --group tooled")).toMatch(/GroupNotEmptyException/);
      expect(await run("--delete-offsets --group tooled --topic tooled")).toMatch(/subscribed/);
      await member.stop();
    }
    expect(await run("--describe --group tooled")).toMatch(/tooled +tooled +3 +2 +2 +0 /);
    await run("--reset-offsets --group tooled --topic tooled --shift-by -1 --execute");
    expect((await group.view()).lag).toBe(4);
    await run("--delete-offsets --group tooled --topic tooled:0");
    expect((await group.view()).lag).toBe(3);
    expect(await run("--delete --group tooled")).toMatch(/was successful/);
    expect((await node.request("GET", "/groups/tooled")).status).toBe(404);
  },
);

test("members and offsets come through kill -9 with no rebalance", SLOW, async () => {
  // Java's classic leader asks for a rebalance itself, since it drops its metadata when every node is down.
  const pairs = await Promise.all([
    (await caseOf("killed-classic")).startPair(hosts.python, []),
    (await caseOf("killed-consumer")).startPair(hosts.java, [CONSUMER_PROTOCOL]),
  ]);
  await node.kill();
  await node.restart();
  await Promise.all(pairs.map((pair) => pair.expectUndisturbed()));
});
