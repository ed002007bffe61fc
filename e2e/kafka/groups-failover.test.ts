import { afterAll, expect, test } from "vitest";
import { startCluster } from "../support/cluster";
import { MEMBER_HOSTS } from "./clients/members";
import { CONSUMER_PROTOCOL, GroupCase } from "./groups-fixtures";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const bootstrap = cluster.kafkaAddresses.join(",");
const hosts = { java: await MEMBER_HOSTS.java(bootstrap), python: await MEMBER_HOSTS.python(bootstrap) };

const CASES = [
  { host: "java", settings: [] },
  { host: "java", settings: [CONSUMER_PROTOCOL] },
  { host: "python", settings: [] },
  { host: "python", settings: [CONSUMER_PROTOCOL] },
];

/** Tries names until a group's coordinator is the node that will be killed. */
async function caseOn(nodeId, prefix) {
  for (let attempt = 0; ; attempt++) {
    const group = new GroupCase(`${prefix}-${attempt}`, () => cluster.running[0]);
    if ((await group.findCoordinator()) !== nodeId) continue;
    await group.create((id) => cluster.node(id));
    await cluster.whenInSync(group.name, 3);
    return group;
  }
}

test("groups outlive their coordinator, with their members and offsets", { timeout: 240_000 }, async () => {
  const victim = await new GroupCase("any", () => cluster.running[0]).findCoordinator();
  const pairs = await Promise.all(
    CASES.map(async ({ host, settings }) =>
      (await caseOn(victim, `${host}-${settings.length}`)).startPair(hosts[host], settings),
    ),
  );
  for (const node of cluster.nodes) {
    await expect
      .poll(() => node.api("GET", "/groups"))
      .toMatchObject({ total: CASES.length, incomplete: false });
  }
  expect(pairs.map(({ before }) => before.coordinator)).toEqual(CASES.map(() => victim));

  await cluster.node(victim).kill();
  await Promise.all(
    pairs.map(async ({ group, members, expectUndisturbed }) => {
      const { coordinator } = await expectUndisturbed();
      await Promise.all(members.map((member) => member.stop()));
      await expect.poll(() => group.view()).toMatchObject({ state: "empty" });
      const bystander = cluster.running.find(({ id }) => id !== coordinator);
      const outcome = await bystander.api("POST", `/groups/${group.name}/reset`, { to: "time", time: 0 });
      expect([outcome.replayed, (await group.view()).lag]).toEqual(Array(2).fill(group.sent.length));
    }),
  );
});
