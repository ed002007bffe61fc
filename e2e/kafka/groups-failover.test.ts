import { afterAll, expect, test } from "vitest";
import { eventually, startCluster } from "../support/cluster";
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

test("when their coordinator is killed, groups go on with their members and offsets", {
  timeout: 240_000,
}, async () => {
  const victim = await new GroupCase("any", () => cluster.running[0]).findCoordinator();
  const running = await Promise.all(
    CASES.map(async ({ host, settings }) => {
      const group = await caseOn(victim, `${host}-${settings.length}`);
      const members = ["a", "b"].map((id) =>
        hosts[host](`${group.name}-${id}`, group.name, group.name, settings),
      );
      await group.settled(members);
      await group.deliver(members);
      await group.committed();
      return {
        group,
        members,
        before: await group.view(),
        revocations: members.map((each) => [...each.revocations]),
      };
    }),
  );
  for (const node of cluster.nodes)
    expect(await node.api("GET", "/groups")).toMatchObject({ total: 4, incomplete: false });
  expect(running.map(({ before }) => before.coordinator)).toEqual(CASES.map(() => victim));

  await cluster.node(victim).kill();
  await Promise.all(
    running.map(async ({ group, members, before, revocations }) => {
      const after = await eventually(() => group.view());
      expect(after.coordinator).not.toBe(victim);
      expect(after.partitions.map(({ offset }) => offset)).toEqual([1, 1, 1, 1]);
      await group.deliver(members);
      await group.committed();
      expect(await group.view()).toMatchObject({ generation: before.generation, members: before.members });
      expect(
        members.map((each) => each.revocations),
        group.name,
      ).toEqual(revocations);
      group.expectReadOnce(members);

      await Promise.all(members.map((member) => member.stop()));
      await expect.poll(() => group.view()).toMatchObject({ state: "empty" });
      const bystander = cluster.running.find(({ id }) => id !== after.coordinator);
      const outcome = await bystander.api("POST", `/groups/${group.name}/reset`, { to: "time", time: 0 });
      expect([outcome.replayed, (await group.view()).lag]).toEqual(Array(2).fill(group.sent.length));
    }),
  );
});
