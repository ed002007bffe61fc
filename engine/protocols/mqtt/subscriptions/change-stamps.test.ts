import { expect, test } from "vitest";
import { filterMatches } from "../../../common/mqtt-filter";
import { seeded } from "../../../testing/random";
import { openNode, QUIETLY, subscription } from "../sessions/testing/nodes";
import { ChangeStamps } from "./change-stamps";

test("a filter's stamp is seen by every topic that it matches", () => {
  const random = seeded(1);
  const pathOf = (levels: string[]) =>
    Array.from({ length: 1 + random.below(3) }, () => random.pick(levels)).join("/");
  const stamps = new ChangeStamps();
  for (let version = 1; version <= 5_000; version++) {
    const filter = pathOf(["a", "ü", "", "+"]) + random.pick(["", "/#"]);
    const topic = pathOf(["a", "ü", ""]);
    stamps.stamp(filter, version);
    if (filterMatches(filter, topic)) expect(stamps.latestOf(topic), `${filter} ${topic}`).toBe(version);
  }
});

test("a session's changes outdate the routes of its own topics, and spare those of others", async () => {
  const node = await openNode();
  const { session } = await node.connect("device");
  const steps = [
    () => session.subscribe([subscription("$share/g/devices/1/+", 0)]),
    () => session.subscribe([subscription("$share/g/devices/1/+", 1)]),
    () => session.unsubscribe(["$share/g/devices/1/+"]),
    () => session.subscribe([subscription("devices/1/set", 0)]),
    () => session.close(QUIETLY),
  ];
  const versions = () =>
    ["devices/1/set", "devices/2/set"].map((topic) => node.subscriptions.versionOf(topic));
  for (const step of steps) {
    const [own, other] = versions();
    await step();
    expect(versions()[0]).toBeGreaterThan(own);
    expect(versions()[1]).toBe(other);
  }
});
