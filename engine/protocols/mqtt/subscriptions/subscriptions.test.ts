import { expect, test } from "vitest";
import { filterMatches, startsWithWildcard } from "../../../common/mqtt-filter";
import { seeded } from "../../../testing/random";
import { openNode, QUIETLY, subscription } from "../sessions/testing/nodes";
import { SubscriptionWriter } from "./subscription-writer";
import type { QoS, Share, Subscription } from "./types";

test("subscribing again replaces the options, keeps the start, and is not new [MQTT-3.8.4-3]", async () => {
  const node = await openNode();
  const { subscriptions } = node;
  const { session } = await node.connect("a");
  const twice = [subscription("t", 0, { starts: { 1: 5 } }), subscription("u"), subscription("u", 1)];
  expect(await session.subscribe(twice)).toEqual([true, true, false]);
  const { version } = subscriptions;
  expect(await session.subscribe([subscription("t", 2, { starts: { 1: 9 } })])).toEqual([false]);
  expect(subscriptions.version).toBeGreaterThan(version);
  expect(subscriptions.find(session.id, "t")).toMatchObject({ qos: 2, starts: { 1: 5 } });
  expect(subscriptions.find(session.id, "u")?.qos).toBe(1);
  expect(subscriptions.mayOverlap(["x/#", "+"])).toBe(true);

  expect(await session.unsubscribe(["t", "t", "other", "u"])).toEqual([true, false, false, true]);
  expect([subscriptions.count, subscriptions.mayMatch("t"), subscriptions.mayOverlap(["#"])]).toEqual([
    0,
    false,
    false,
  ]);
});

test("a coordinator that was replaced cannot move a session back", async () => {
  const node = await openNode();
  await (await node.connect("a")).session.subscribe([subscription("t")]);
  const { session } = await node.connect("a");
  const late = new SubscriptionWriter(node.subscriptions).unsubscribe(
    session.id,
    { clientId: "a", generation: 1, node: 2 },
    ["t"],
  );
  await expect(late).rejects.toMatchObject({ code: "NOT_LEADER" });
  expect(node.subscriptions.count).toBe(1);
});

test("a share's connected members take turns, and offline ones queue only when none is [MQTT-4.8.2]", async () => {
  const node = await openNode();
  const clients = await Promise.all(["a", "b", "c"].map((id) => node.connect(id)));
  for (const { session } of clients)
    await session.subscribe([subscription("$share/g/jobs/#", session.clientId === "a" ? 0 : 1)]);
  await clients[0]?.session.subscribe([subscription("$share/other/jobs/#")]);
  const route = node.subscriptions.match("jobs/1", 1);
  expect(route).toMatchObject({ queues: [], local: [], shares: { length: 2 } });
  expect(node.subscriptions.grantOf(clients[1]?.session.id as string, "jobs/1")).toBeUndefined();
  expect(node.subscriptions.membersOf("jobs/1")).toHaveLength(4);

  const share = route.shares[0] as Share<unknown>;
  const deal = (qos: QoS) =>
    Array.from({ length: 6 }, () => share.pick(qos)?.subscriber.clientId ?? "-")
      .sort()
      .join("");
  expect(deal(1)).toBe("aabbcc");
  await clients[1]?.session.close(QUIETLY);
  expect(deal(1)).toBe("aaaccc");
  for (const { session } of clients) await session.close(QUIETLY);
  expect([deal(1), deal(0)]).toEqual(["bbbccc", "------"]);
});

test("routes and grants are what trying every subscription gives [MQTT-3.3.4-2 to -5, 3.8.3-3]", async () => {
  const random = seeded(1);
  const node = await openNode();
  const pathOf = (levels: string[]) =>
    Array.from({ length: 1 + random.below(3) }, () => random.pick(levels)).join("/");
  const model = await Promise.all(
    [1, 2, 4, 20, 40].map(async (most) => ({
      most,
      client: await node.connect(`c${most}`),
      held: new Map<string, Subscription>(),
    })),
  );
  for (let round = 0; round < 15; round++) {
    const edits = model.map(async ({ most, client, held }) => {
      const dropped = [...held.keys()].filter(() => random.chance(0.6));
      const added = Array.from({ length: random.below(most + 1) }, () =>
        subscription(pathOf(["a", "b", "+"]) + random.pick(["", "", "/#"]), random.below(3) as QoS, {
          noLocal: random.chance(0.3),
          retainAsPublished: random.chance(0.2),
          identifier: random.below(50),
        }),
      );
      for (const filter of dropped) held.delete(filter);
      for (const each of added) held.set(each.filter, each);
      await Promise.all([client.session.unsubscribe(dropped), client.session.subscribe(added)]);
    });
    await Promise.all(edits);

    for (let probe = 0; probe < 20; probe++) {
      const [topic, qos] = [pathOf(["a", "b", "$c"]), random.below(3) as QoS];
      const source = {
        publisher: random.pick(model).client.session.id,
        skipsLeadingWildcards: random.chance(0.3),
      };
      const route = node.subscriptions.match(topic, qos, source);
      for (const { client, held } of model) {
        const { id, queue } = client.session;
        const matching = [...held.values()].filter(
          ({ filter, noLocal }) =>
            filterMatches(filter, topic) &&
            !(noLocal && source.publisher === id) &&
            !(source.skipsLeadingWildcards && startsWithWildcard(filter)),
        );
        const granted = Math.max(...matching.map((each) => each.qos));
        const grant = node.subscriptions.grantOf(id, topic, source);
        expect(grant?.qos ?? -Infinity).toBe(granted);
        expect(grant?.retainAsPublished ?? false).toBe(matching.some((each) => each.retainAsPublished));
        expect(grant?.identifiers.toSorted() ?? []).toEqual(
          matching.flatMap((each) => each.identifier || []).sort(),
        );
        expect(route.queues.filter((each) => each === queue)).toHaveLength(
          Number(Math.min(qos, granted) > 0),
        );
        expect(route.local.filter((each) => each.client === client)).toHaveLength(
          Number(Math.min(qos, granted) === 0),
        );
      }
    }
  }
});
