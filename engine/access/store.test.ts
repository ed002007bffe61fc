import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { detachDataDir } from "../detach";
import { openTestBroker, restart } from "../testing/broker";
import { openTestCluster } from "../testing/cluster";
import { userKey } from "./store";
import { usersOf } from "./testing/users";

const ADMIN = { name: "admin", role: "admin", password: "admin's own secret" } as const;
const SHUT = { isAdmitted: false, mayAdminister: false };

/** What a client with no login may do on a listener that needs one, and on one that is left open. */
function strangerOn({ access }) {
  access.options = { anonymous: ["http"], exposed: [] };
  return {
    isAdmitted: access.admitsAnonymous("kafka"),
    mayAdminister: access.anonymous("http").can("administer"),
  };
}

async function closedWithAdmin() {
  const broker = await openTestBroker();
  await broker.access.editor.putUsers([ADMIN]);
  await broker.close();
  const { dataDir } = broker;
  const holders = readdirSync(dataDir, { recursive: true })
    .map((file) => join(dataDir, file))
    .filter((file) => statSync(file).isFile() && readFileSync(file).includes("storedKey"));
  expect(holders).toHaveLength(1);
  return { dataDir, file: holders[0] };
}

function flipBit(file) {
  const bytes = readFileSync(file);
  bytes[bytes.indexOf("storedKey")] ^= 1;
  writeFileSync(file, bytes);
}

test.each([
  ["damaged", flipBit],
  ["missing", rmSync],
])("a node whose users' file is %s admits no stranger, and lets none manage users", async (_, harm) => {
  const { dataDir, file } = await closedWithAdmin();
  harm(file);
  const broker = await openTestBroker({ dataDir });
  expect(strangerOn(broker)).toEqual(SHUT);
});

test("a detached node that had no copy of the users stays shut, until an admin is made again", async () => {
  const cluster = await openTestCluster({ size: 4 });
  const { access, topics } = cluster.node(1);
  await access.editor.putUsers([ADMIN]);
  const { replicas } = topics.partition(topics.find("access", "internal"), 0).replicaState;
  const { nodeId, dataDir } = cluster.brokers.find((each) => !replicas.includes(each.nodeId));
  await vi.waitUntil(() => cluster.node(nodeId).access.store.users.has("admin"), 30_000);
  await cluster.stop(nodeId);
  await detachDataDir(dataDir);
  const broker = await openTestBroker({ nodeId, dataDir });
  await broker.access.whenKnown();
  expect(strangerOn(broker)).toEqual(SHUT);
  await broker.access.editor.putUsers([ADMIN], "new");
  expect(broker.access.identityOfUser("http", "admin").can("administer")).toBe(true);
});

test("a node that catches up on a change of admins is not open in between", async () => {
  const broker = await openTestBroker();
  await broker.access.editor.putUsers([ADMIN]);
  await broker.access.store.table.write([[userKey("admin"), null]]);
  expect(strangerOn(broker)).toEqual(SHUT);
});

test.each([
  ["is no JSON", "user/admin", "{"],
  ["is of a later release", "user/admin", '{"version":2,"name":"admin","role":"admin"}'],
])("a user that %s is nobody's login, and still shuts the listeners", async (_, key, value) => {
  const first = await openTestBroker();
  await first.access.store.table.write([[key, Buffer.from(value)]]);
  const broker = await restart(first);
  await broker.access.whenKnown();
  expect([strangerOn(broker), broker.access.store.users.size]).toEqual([SHUT, 0]);
});

test("while a rule cannot be read, and may be a deny, no rule allows anything", async () => {
  const broker = await openTestBroker();
  await usersOf(broker).add("alice", "read topic *");
  const { table } = broker.access.store;
  const readers = ["alice", "admin"].map((name) => broker.access.identityOfUser("kafka", name));
  const mayRead = () => readers.map((each) => each.allows("read", "topic", "a"));
  expect(mayRead()).toEqual([true, true]);
  await table.write([["rule/later", Buffer.from('{"version":2}')]]);
  expect(mayRead()).toEqual([false, true]);
  await table.write([["rule/later", null]]);
  expect(mayRead()).toEqual([true, true]);
});
