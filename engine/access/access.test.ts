import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { openTestCluster } from "../testing/cluster";
import { decoyOf } from "./passwords";
import { ScramConversation } from "./scram";

const DOOR = { protocol: "mqtt", address: "10.0.0.1" } as const;
const ADMIN = { name: "admin", role: "admin", password: "admin's own secret" } as const;

async function open(options = {}) {
  const broker = await openTestBroker(options);
  await broker.access.editor.putUsers([ADMIN, { name: "sensor", password: "right" }]);
  return broker;
}

const logIn = ({ access }, user, password, address = DOOR.address) =>
  access.logins.withPassword({ ...DOOR, address }, user, Buffer.from(password));
const codeOf = (login) =>
  login.then(
    () => "ok",
    ({ code }) => code,
  );

test("the first user ends anonymous use, but where a listener is left open", async () => {
  const { access } = await openTestBroker();
  access.options = { anonymous: ["http"], exposed: ["http", "amqp"] };
  const [kafka, http] = [access.anonymous("kafka"), access.anonymous("http")];
  expect(access.anonymous("amqp")).toBeUndefined();
  await expect(access.editor.putUsers([{ name: "sensor", password: "x" }])).rejects.toThrow(
    "first user must be an admin",
  );
  const watcher = vi.fn();
  access.watch(watcher);
  await access.editor.putUsers([ADMIN]);
  expect(watcher).toHaveBeenCalledOnce();
  expect([kafka.isValid, kafka.allows("read", "topic", "a")]).toEqual([false, false]);
  expect([http.allows("read", "topic", "a"), http.can("operate"), http.can("administer")]).toEqual([
    true,
    true,
    false,
  ]);
});

test("users, rules and tokens outlast a restart, and no secret is on the disk", async () => {
  const first = await open();
  await first.access.editor.addRules([
    { user: "sensor", resource: "topic", pattern: "a", actions: ["read"] },
  ]);
  const { secret } = await first.access.editor.createToken({
    user: "sensor",
    kind: "api",
    label: "",
    expiresAt: null,
  });
  const broker = await restart(first);
  expect(broker.access.anonymous("kafka")).toBeUndefined();
  expect((await broker.access.logins.withToken(DOOR, secret)).allows("read", "topic", "a")).toBe(true);
  expect((await logIn(broker, "admin", ADMIN.password)).isUnrestricted).toBe(true);
  const files = readdirSync(broker.dataDir, { recursive: true }).map((file) => join(broker.dataDir, file));
  const stored = Buffer.concat(
    files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file)),
  );
  expect(["user/sensor", ADMIN.password, secret].map((text) => stored.includes(text))).toEqual([
    true,
    false,
    false,
  ]);
});

test("nothing is allowed without a rule, a deny wins, and a change reaches an identity at once", async () => {
  const broker = await open();
  const { editor } = broker.access;
  const identity = (await logIn(broker, "sensor", "right")).withClientId("7");
  expect(() => identity.require("write", "topic", "d/7/x")).toThrow(
    '"sensor" lacks the permission write on the topic "d/7/x"',
  );
  const [allow] = await editor.addRules([
    { user: "sens*", resource: "topic", pattern: "d/{clientId}/#", actions: ["read", "write"] },
    { user: "*", effect: "deny", resource: "topic", pattern: "d/+/config", actions: ["write"] },
    { user: "sensor", resource: "topic", pattern: "*", actions: ["manage"], vhost: "lab" },
  ]);
  const writable = ["d/7/x", "d/8/x", "d/7/config"].filter((name) => identity.allows("write", "topic", name));
  expect(writable).toEqual(["d/7/x"]);
  expect(identity.allows("describe", "topic", "d/7/config")).toBe(true);
  expect([identity.allows("manage", "topic", "q", "lab"), identity.allows("manage", "topic", "q")]).toEqual([
    true,
    false,
  ]);
  expect(identity.allows("write", "group", "d/7/x")).toBe(false);
  expect(identity.withClientId("7/x").allows("read", "topic", "d/7/x")).toBe(false);
  const extents = (action, filter) =>
    ["some", "all"].filter((extent) => identity.allowsFilter(action, filter, extent));
  expect([extents("read", "d/7/#"), extents("write", "d/7/#"), extents("read", "e/#")]).toEqual([
    ["some", "all"],
    ["some"],
    [],
  ]);
  await editor.deleteRule(allow.id);
  expect(identity.allows("write", "topic", "d/7/x")).toBe(false);
});

test("a new password ends logins and sessions, and a user made again inherits nothing", async () => {
  const broker = await open();
  const { editor, logins, store } = broker.access;
  const withToken = async (kind, expiresAt = null) =>
    logins.withToken(DOOR, (await editor.createToken({ user: "sensor", kind, label: "", expiresAt })).secret);
  await editor.addRules([{ user: "sensor", resource: "topic", pattern: "*", actions: ["read"] }]);
  const identities = [
    await logIn(broker, "sensor", "right"),
    await withToken("session"),
    await withToken("api"),
  ];
  expect(await codeOf(withToken("api", 1))).toBe("UNAUTHENTICATED");
  await editor.putUsers([{ name: "sensor", password: "other" }], "known");
  expect(identities.map(({ isValid }) => isValid)).toEqual([false, false, true]);
  expect(await codeOf(logIn(broker, "sensor", "right"))).toBe("UNAUTHENTICATED");
  await editor.deleteUser("sensor");
  await editor.putUsers([{ name: "sensor", password: "right" }], "new");
  expect([identities[2].isValid, store.tokens.size, store.book.rules.size]).toEqual([false, 0, 0]);
});

test("a job ends with its token or password, and outlasts a logout", async () => {
  const broker = await open();
  const { access } = broker;
  const jobs = [access.identityOfJob(await logIn(broker, "sensor", "right"))];
  for (const kind of ["api", "session"] as const) {
    const { token, secret } = await access.editor.createToken({
      user: "sensor",
      kind,
      label: "",
      expiresAt: null,
    });
    jobs.push(access.identityOfJob(await access.logins.withToken(DOOR, secret)));
    await access.editor.revokeToken(token.id);
  }
  expect(jobs.map(({ isValid }) => isValid)).toEqual([true, false, true]);
  await access.editor.putUsers([{ name: "sensor", password: "other" }]);
  expect(jobs.map(({ isValid }) => isValid)).toEqual([false, false, false]);
});

test("guesses are slowed, but not a fleet behind the same address or a device with a stale password", async () => {
  let now = Date.now();
  const broker = await open({ now: () => now });
  for (let count = 0; count < 20; count++)
    expect(await codeOf(logIn(broker, "sensor", "stale"))).toBe("UNAUTHENTICATED");
  expect(await codeOf(logIn(broker, "sensor", "right"))).toBe("ok");
  const guesses = await Promise.all(
    Array.from({ length: 20 }, (_, at) => codeOf(logIn(broker, "admin", `${at}`))),
  );
  expect(guesses.filter((code) => code === "UNAUTHENTICATED")).toHaveLength(6);
  expect(await codeOf(logIn(broker, "admin", ADMIN.password))).toBe("TOO_MANY_ATTEMPTS");
  expect(await codeOf(logIn(broker, "sensor", "right"))).toBe("ok");
  expect(await codeOf(logIn(broker, "admin", ADMIN.password, "10.0.0.2"))).toBe("ok");
  now += 1_001;
  expect(await codeOf(logIn(broker, "admin", ADMIN.password))).toBe("ok");
});

test("guesses from many addresses lock a user out only where it has never been", async () => {
  const now = Date.now();
  const broker = await open({ now: () => now });
  await logIn(broker, "sensor", "right");
  for (let at = 0; at <= 50; at++) await codeOf(logIn(broker, "sensor", "guess", `10.1.0.${at}`));
  expect(await codeOf(logIn(broker, "sensor", "right", "10.2.0.1"))).toBe("TOO_MANY_ATTEMPTS");
  expect(await codeOf(logIn(broker, "sensor", "right"))).toBe("ok");
});

test("SCRAM does not tell who exists, and refuses a proof for another nonce", async () => {
  const { access, clusterId } = await open();
  const challenge = async (user) =>
    (await access.logins.scram(DOOR, "SCRAM-SHA-256").first(`n,,n=${user},r=abc`)).split(",");
  const looksOf = async (users) =>
    new Set((await Promise.all(users.map(challenge))).map(([, salt, rounds]) => `${salt.length} ${rounds}`));
  const strangers = Array.from({ length: 64 }, (_, n) => `nobody${n}`);
  expect(await looksOf(strangers)).toEqual(await looksOf(["sensor", "admin"]));
  const before = await challenge("nobody");
  await access.editor.putUsers([{ name: "later" }, { ...ADMIN, password: "new" }]);
  expect((await challenge("nobody")).slice(1)).toEqual(before.slice(1));
  // Any client can learn the cluster's id.
  expect(before[1]).not.toBe(`s=${decoyOf(clusterId, "nobody").salt}`);
  const exchange = access.logins.scram(DOOR, "SCRAM-SHA-512");
  await exchange.first("n,,n=sensor,r=abc");
  expect(await codeOf(exchange.final("c=biws,r=abc,p=AAAA"))).toBe("UNAUTHENTICATED");
  expect(() => new ScramConversation("SCRAM-SHA-256", "n,a=admin,n=sensor,r=abc")).toThrow("act as another");
});

test("every node follows a change, and two admins cannot remove each other", async () => {
  const cluster = await openTestCluster();
  const [a, b, c] = cluster.brokers;
  await a.access.editor.putUsers([ADMIN, { ...ADMIN, name: "second" }]);
  expect(c.access.anonymous("kafka")).toBeUndefined();
  const identities = [await logIn(c, "admin", ADMIN.password), await logIn(c, "second", ADMIN.password)];
  const outcomes = await Promise.all([
    codeOf(a.access.editor.deleteUser("admin")),
    codeOf(b.access.editor.deleteUser("second")),
  ]);
  expect(outcomes.toSorted()).toEqual(["OPERATION_REFUSED", "ok"]);
  expect(identities.filter(({ isValid }) => isValid)).toHaveLength(1);
  expect((await cluster.restart(3)).access.anonymous("kafka")).toBeUndefined();
});
