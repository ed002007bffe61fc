import { expect, test } from "vitest";
import { seeded, seeds } from "../../../../testing/random";
import { ERROR, Refusal } from "../../errors";
import { Group } from "../group";
import { decodeEntry } from "../stored";
import { SESSION_TIMEOUT_MS } from "./consumer-group";
import { indexOf } from "./partition-sets";

const REBALANCE_MS = 20_000;

/** A group with its topics, its clock, and a log from which a new coordinator starts. */
function scene(partitionCount = 4) {
  const topics = [{ id: 70_000, name: "t", partitionCount }];
  const source = {
    find: (name) => topics.find((topic) => topic.name === name),
    findById: (id) => topics.find((topic) => topic.id === id),
    matching: (pattern) => topics.filter(({ name }) => new RegExp(pattern).test(name)),
  };
  const log = new Map();
  let group = new Group("g", source);
  let now = 0;
  function attempt(act) {
    try {
      return act(group.asConsumer());
    } catch (error) {
      if (error instanceof Refusal) return error.errorCode;
      throw error;
    } finally {
      for (const [key, value] of group.takeChanges(now)) value ? log.set(key, value) : log.delete(key);
    }
  }
  function member(memberId, fields = {}) {
    const defaults = {
      instanceId: null,
      rackId: null,
      topicNames: ["t"],
      topicPattern: null,
      assignor: null,
    };
    const self = {
      epoch: 0,
      owned: new Set(),
      told: new Set(),
      send: (extra) =>
        attempt((membership) => {
          const beat = {
            ...defaults,
            memberId,
            rebalanceTimeoutMs: REBALANCE_MS,
            memberEpoch: self.epoch,
            owned: self.owned,
          };
          return membership.heartbeat({ ...beat, ...fields, ...extra }, now);
        }),
      /** Hears the answer, and does not act on it yet. */
      listen() {
        const answer = self.send();
        if (typeof answer === "number") Object.assign(self, { epoch: 0, owned: new Set(), told: new Set() });
        else Object.assign(self, { epoch: answer.memberEpoch, told: answer.assignment ?? self.told });
        return answer;
      },
      beat() {
        self.listen();
        self.owned = self.told;
        return [...self.owned].map(indexOf).sort();
      },
      commitAt: (generation) =>
        attempt((membership) => membership.checkCommit({ memberId, instanceId: null, generation }, false)) ??
        0,
    };
    return self;
  }
  function pass(ms) {
    now += ms;
    attempt((membership) => now >= membership.dueAt && membership.tick(now));
  }
  function failOver() {
    const entries = [...log].map(([key, value]) => decodeEntry(key, value));
    const members = new Map(
      entries.filter(({ kind }) => kind === "member").map((each) => [each.memberId, each.fields]),
    );
    const stored = entries.find(({ kind }) => kind === "group");
    group = new Group("g", source);
    if (stored) group.restore(stored.fields, members, now);
  }
  const settle = (...members) => [0, 1, 2, 3].map(() => members.map((each) => each.beat())).at(-1);
  return { topics, member, pass, failOver, settle, membership: () => group.membership };
}

test("a partition moves only once its owner has let it go", () => {
  const { member, membership } = scene();
  const [a, b] = [member("a"), member("b")];
  expect([a.beat(), b.beat()]).toEqual([[0, 1, 2, 3], []]);
  expect(a.listen()).toMatchObject({ memberEpoch: 1, assignment: { size: 2 } });
  a.listen();
  expect([b.beat(), membership().state]).toEqual([[], "Reconciling"]);
  a.owned = a.told;
  expect([a.beat(), b.beat(), a.epoch, membership().state]).toEqual([[0, 1], [2, 3], 2, "Stable"]);
  expect(a.send({ owned: null, topicNames: null, rebalanceTimeoutMs: -1 }).assignment).toBeNull();
});

test("a commit may carry any epoch since the member last lost a partition", () => {
  const { member, settle } = scene();
  const [a, b] = [member("a"), member("b")];
  settle(a, b);
  b.send({ memberEpoch: -1 });
  a.beat();
  expect([1, 2, 3, 4].map(a.commitAt)).toEqual([ERROR.STALE_MEMBER_EPOCH, 0, 0, ERROR.STALE_MEMBER_EPOCH]);
  expect(b.commitAt(2)).toBe(ERROR.UNKNOWN_MEMBER_ID);
});

test("a member that missed an answer goes on, and one with any other epoch is fenced", () => {
  const { member, settle } = scene();
  const [a, b] = [member("a"), member("b")];
  settle(a, b);
  b.send({ memberEpoch: -1 });
  a.send();
  expect(a.beat()).toEqual([0, 1, 2, 3]);
  expect([1, 9].map((memberEpoch) => a.send({ memberEpoch }))).toEqual(
    Array(2).fill(ERROR.FENCED_MEMBER_EPOCH),
  );
});

test("a member goes when its session ends, or when it does not give up in time", () => {
  const { member, pass, membership } = scene();
  const [stuck, b] = [member("stuck"), member("b")];
  stuck.beat();
  b.beat();
  stuck.listen();
  pass(REBALANCE_MS - 1);
  stuck.listen();
  expect(b.beat()).toEqual([]);
  pass(1);
  expect([b.beat(), stuck.listen()]).toEqual([[0, 1, 2, 3], ERROR.UNKNOWN_MEMBER_ID]);
  pass(SESSION_TIMEOUT_MS);
  expect(membership().state).toBe("Empty");
});

test("a static member's place waits for it, and cannot be taken while it runs", () => {
  const { member, settle, failOver } = scene();
  const [old, other, again] = [
    member("old", { instanceId: "i" }),
    member("other"),
    member("again", { instanceId: "i" }),
  ];
  settle(old, other);
  expect(again.listen()).toBe(ERROR.UNRELEASED_INSTANCE_ID);
  expect(old.send({ memberEpoch: -2 }).memberEpoch).toBe(-2);
  failOver();
  expect([other.beat(), again.beat(), other.epoch, again.epoch]).toEqual([[2, 3], [0, 1], 2, 2]);
  expect(old.send()).toBe(ERROR.FENCED_INSTANCE_ID);
});

test("assignments follow topics that come, grow and go", () => {
  const { member, settle, pass, topics, failOver } = scene(1);
  const a = member("a", { topicNames: [], topicPattern: "^t" });
  const after = (change) => {
    change();
    pass(1_000);
    return settle(a)[0];
  };
  expect(after(() => {})).toEqual([0]);
  expect(after(() => topics.push({ id: 70_009, name: "t2", partitionCount: 2 }))).toEqual([0, 0, 1]);
  expect(after(() => topics.shift())).toEqual([0, 1]);
  expect(after(() => [topics[0].partitionCount++, failOver()])).toEqual([0, 1, 2]);
});

test("through joins, leaves, lost answers and failovers, no partition has two owners, and the group settles", () => {
  for (const random of seeds(100).map(seeded)) {
    const { member, pass, failOver, settle, topics, membership } = scene(6);
    const members = ["a", "b", "c", "d"].map((id) => member(id, { instanceId: id < "c" ? id : null }));
    const stop = (each) => {
      each.send({ memberEpoch: random.pick([-1, -2]), owned: null });
      Object.assign(each, { epoch: 0, owned: new Set(), told: new Set() });
    };
    // A client acts on what it was told before it reports again.
    const act = (each) => Object.assign(each, { owned: each.told });
    const loseAnswer = (each) => act(each).send();
    const steps = [(each) => act(each).listen(), (each) => each.beat(), act, stop, loseAnswer, failOver];
    for (let step = 0; step < 150; step++) {
      random.pick(steps)(random.pick(members));
      if (random.chance(0.02)) topics[0].partitionCount++;
      pass(random.below(100));
      const owned = members.flatMap((each) => [...new Set([...each.owned, ...each.told])]);
      expect(new Set(owned).size).toBe(owned.length);
    }
    pass(1_000);
    settle(...members);
    expect([settle(...members).flat().length, membership().state]).toEqual([
      topics[0].partitionCount,
      "Stable",
    ]);
  }
});
