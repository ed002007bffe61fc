import { expect, test } from "vitest";
import { ERROR } from "../../errors";
import { subscriptionTo } from "../testing/subscription";
import { ClassicGroup } from "./classic-group";
import { GATHER_MS } from "./rebalancer";

const SESSION_MS = 10_000;
const REBALANCE_MS = 30_000;

/** A group with a clock that, as a shard does, calls `tick` only when it is due. */
function scene() {
  let group = new ClassicGroup();
  let now = 0;
  const attempt = (act) => {
    try {
      act();
      return 0;
    } catch (refusal) {
      return refusal.errorCode ?? Promise.reject(refusal);
    }
  };
  function member({ instanceId = null, offers = ["range"], topics = ["t"], ...options } = {}) {
    const self = {
      memberId: "",
      instanceId,
      generation: -1,
      topics,
      join() {
        const protocols = offers.map((name) => ({ name, metadata: subscriptionTo(...self.topics) }));
        const profile = {
          clientId: "c",
          clientHost: "h",
          sessionTimeoutMs: SESSION_MS,
          rebalanceTimeoutMs: REBALANCE_MS,
          protocols,
        };
        self.joined = undefined;
        const reply = (answer) => {
          self.joined = answer;
          self.memberId = answer.memberId ?? self.memberId;
          self.generation = answer.generation ?? self.generation;
        };
        return attempt(() =>
          group.join({ ...self, protocolType: "consumer", profile, ...options }, reply, now),
        );
      },
      sync(...others) {
        const assignments = others.map(({ memberId }) => ({ memberId, assignment: Buffer.from(memberId) }));
        self.synced = undefined;
        const request = { ...self, protocolType: null, protocolName: null, assignments };
        return attempt(() => group.sync(request, (answer) => (self.synced = answer), now));
      },
      beat: () => attempt(() => group.heartbeat(self, now)),
      commit: (isTransactional = false) => attempt(() => group.checkCommit(self, isTransactional, now)),
      leave: () => group.leave([self], now)[0],
    };
    return self;
  }
  function pass(ms, ...beating) {
    for (const end = now + ms; now < end; ) {
      now = Math.min(end, group.dueAt, now + 1_000);
      for (const each of beating) each.beat();
      if (now >= group.dueAt) group.tick(now);
    }
  }
  function settle(...members) {
    for (const each of members) each.join();
    pass(GATHER_MS);
    for (const each of members) each.sync(...members);
    return members;
  }
  function failOver() {
    const stored = new Map(
      [...group.members.keys()].map((id) => [id, structuredClone(group.storedMember(id))]),
    );
    const next = new ClassicGroup();
    next.restore(group.storedGroup(), stored, now);
    group.close();
    group = next;
  }
  return { member, pass, settle, failOver, group: () => group };
}

test("members that start together share one rebalance, and followers wait for the leader's assignment", () => {
  const { member, pass, group } = scene();
  const [a, b] = [member(), member()];
  a.join();
  pass(GATHER_MS - 1);
  b.join();
  pass(GATHER_MS - 1);
  expect(a.joined).toBeUndefined();
  pass(1);
  expect([a.joined, b.joined]).toMatchObject([
    { generation: 1, leader: a.memberId, members: { length: 2 } },
    { generation: 1, leader: a.memberId, members: [] },
  ]);
  b.sync();
  expect([b.synced, b.beat(), b.commit(), b.commit(true)]).toEqual([
    undefined,
    0,
    ERROR.REBALANCE_IN_PROGRESS,
    0,
  ]);
  a.sync(b);
  // The leader left itself out, and gets empty bytes.
  expect([`${a.synced.assignment}`, `${b.synced.assignment}`, group().state]).toEqual([
    "",
    b.memberId,
    "Stable",
  ]);
});

test("a client is first told its id, and an id that never comes back holds nobody up", () => {
  const { member, pass, group } = scene();
  const [a, lost] = [member({ asksForId: true }), member({ asksForId: true })];
  a.join();
  lost.join();
  expect([a.joined.errorCode, group().members.size]).toEqual([ERROR.MEMBER_ID_REQUIRED, 0]);
  a.join();
  pass(GATHER_MS);
  expect(a.joined.members).toHaveLength(1);
  pass(SESSION_MS, a);
  expect(lost.join()).toBe(ERROR.UNKNOWN_MEMBER_ID);
});

test("during a rebalance members may still commit, and after it the old generation may not", () => {
  const { member, settle } = scene();
  const [a, b] = settle(member(), member());
  const stale = a.generation;
  expect([b.leave(), b.leave(), b.commit()]).toEqual([0, ERROR.UNKNOWN_MEMBER_ID, ERROR.UNKNOWN_MEMBER_ID]);
  expect([a.beat(), a.commit(), a.sync()]).toEqual([
    ERROR.REBALANCE_IN_PROGRESS,
    0,
    ERROR.REBALANCE_IN_PROGRESS,
  ]);
  a.join();
  a.sync(a);
  a.generation = stale;
  expect([a.beat(), a.commit(), a.sync()]).toEqual(Array(3).fill(ERROR.ILLEGAL_GENERATION));
  const outsider = member();
  expect([outsider.commit(), outsider.commit(true)]).toEqual([ERROR.UNKNOWN_MEMBER_ID, 0]);
  a.leave();
  expect(outsider.commit()).toBe(0);
});

test("a silent member goes after its session, and one that only heartbeats after the rebalance timeout", () => {
  const { member, settle, pass } = scene();
  const [a, silent, stuck] = settle(member(), member(), member());
  pass(SESSION_MS - 1, a, stuck);
  expect(a.beat()).toBe(0);
  pass(1, a, stuck);
  expect([a.beat(), silent.beat()]).toEqual([ERROR.REBALANCE_IN_PROGRESS, ERROR.UNKNOWN_MEMBER_ID]);
  a.join();
  pass(REBALANCE_MS - 1, stuck);
  expect(a.joined).toBeUndefined();
  pass(1, stuck);
  expect([a.joined.members.length, stuck.beat()]).toEqual([1, ERROR.UNKNOWN_MEMBER_ID]);
});

test("a leader that never assigns is dropped, and its followers are told to join again", () => {
  const { member, pass } = scene();
  const [leader, follower] = [member(), member()];
  leader.join();
  follower.join();
  pass(GATHER_MS);
  follower.sync();
  pass(REBALANCE_MS, leader);
  expect([follower.synced.errorCode, leader.beat()]).toEqual([
    ERROR.REBALANCE_IN_PROGRESS,
    ERROR.UNKNOWN_MEMBER_ID,
  ]);
  follower.join();
  expect(follower.joined.leader).toBe(follower.memberId);
});

test("a follower that repeats its join causes no rebalance, unless it has changed", () => {
  const { member, settle } = scene();
  const [a, b] = settle(member(), member());
  b.join();
  expect([b.joined.generation, a.beat()]).toEqual([1, 0]);
  b.topics = ["other"];
  b.join();
  expect(a.beat()).toBe(ERROR.REBALANCE_IN_PROGRESS);
});

test("the protocol is the favourite among those that all offer", () => {
  const { member, settle } = scene();
  const [a] = settle(
    ...[
      ["x", "y", "z"],
      ["w", "z", "y"],
      ["z", "y", "z"],
    ].map((offers) => member({ offers })),
  );
  expect(a.joined.protocolName).toBe("z");
  for (const options of [{ offers: ["x"] }, { offers: [] }, { offers: ["z"], protocolType: "connect" }]) {
    expect(member(options).join()).toBe(ERROR.INCONSISTENT_GROUP_PROTOCOL);
  }
});

test.each([false, true])("a static leader restarts with no rebalance (skipping: %s)", (canSkipAssignment) => {
  const { member, settle } = scene();
  const [old, other] = settle(member({ instanceId: "i" }), member());
  const again = member({ instanceId: "i", canSkipAssignment });
  again.join();
  expect(again.joined).toMatchObject(
    canSkipAssignment
      ? { leader: again.memberId, skipAssignment: true }
      : { leader: old.memberId, members: [] },
  );
  again.sync();
  expect([`${again.synced.assignment}`, other.beat()]).toEqual([old.memberId, 0]);
  expect([old.beat(), old.commit(), old.join(), old.leave()]).toEqual(
    Array(4).fill(ERROR.FENCED_INSTANCE_ID),
  );

  member({ instanceId: "i", topics: ["t", "new"] }).join();
  expect(other.beat()).toBe(ERROR.REBALANCE_IN_PROGRESS);
});

test("a static member that misses a rebalance keeps its place, and never leads", () => {
  const { member, settle, pass, group } = scene();
  const [absent, other] = settle(member({ instanceId: "i" }), member());
  other.topics = ["other"];
  other.join();
  pass(REBALANCE_MS, absent);
  expect(other.joined).toMatchObject({ leader: other.memberId, members: { length: 2 } });
  expect(group().leave([{ memberId: "", instanceId: "i" }], 0)).toEqual([0]);
});

test("a new coordinator goes on where the group was, and gives each member a whole session", () => {
  const { member, settle, pass, failOver, group } = scene();
  const [a, b] = settle(member(), member());
  pass(SESSION_MS - 1);
  failOver();
  pass(SESSION_MS - 1);
  expect([a.beat(), a.commit(), a.sync(), `${a.synced.assignment}`]).toEqual([0, 0, 0, a.memberId]);
  pass(1);
  failOver();
  expect([a.beat(), b.beat()]).toEqual([ERROR.REBALANCE_IN_PROGRESS, ERROR.UNKNOWN_MEMBER_ID]);
  const waiting = member();
  waiting.join();
  group().close();
  expect(waiting.joined.errorCode).toBe(ERROR.NOT_COORDINATOR);
});
