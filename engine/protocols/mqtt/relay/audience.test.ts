import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { Audiences } from "./audience";
import { openRelayNode } from "./testing/nodes";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

function openAudiences() {
  const audiences = new Audiences({ version: 1, versionOf: () => 1, membersOf: () => [] });
  const source = { skipsLeadingWildcards: false };
  return { audiences, ask: (topic) => audiences.of(topic, 1, source, { partitionId: 1, offset: 0 }) };
}

test("a relay lets go of the audience of a topic that has gone quiet", async () => {
  const node = await openRelayNode(["orders"]);
  const reader = await node.subscribed("reader", "orders", 1);
  const { of } = Audiences.prototype;
  let audience: WeakRef<object> | undefined;
  // A spy would itself keep what was returned.
  Audiences.prototype.of = function (...question) {
    Audiences.prototype.of = of;
    const answer = of.apply(this, question);
    audience = new WeakRef(answer);
    return answer;
  };
  await node.write("orders", ["a"]);
  expect(await reader.queued(1)).toEqual(["orders a"]);
  expect(audience).toBeDefined();

  const isCollected = () => {
    collectGarbage();
    return audience?.deref() === undefined;
  };
  await vi.waitUntil(isCollected, { timeout: 10_000, interval: 300 });
  await node.write("orders", ["b"]);
  expect(await reader.queued(2)).toEqual(["orders a", "orders b"]);
});

test("an audience that is in use outlasts any number of sweeps", () => {
  const { audiences, ask } = openAudiences();
  const [busy, quiet] = [ask("busy"), ask("quiet")];
  for (let sweeps = 0; sweeps < 200; sweeps++) {
    audiences.sweep();
    expect(ask("busy")).toBe(busy);
  }
  expect(ask("quiet")).not.toBe(quiet);
});

test("long topic names count towards the cache's bound", () => {
  const { ask } = openAudiences();
  const first = ask("first");
  for (let index = 0; index < 12_000; index++) ask(`${index}/${"x".repeat(6_000)}`);
  expect(ask("first")).not.toBe(first);
});
