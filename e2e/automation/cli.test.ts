import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { freePort } from "../../engine/testing/ports";
import { createClient, isClientError } from "../../server/client";
import { kcat, nodeForFile } from "../api/fixtures";
import { BINARY, outputOf, run, spawnCommand } from "./fixtures";

const PASSWORD = "pässword: of admin";
const node = nodeForFile({ env: { BRAIDMQ_ADMIN_PASSWORD: PASSWORD }, args: ["--allow-anonymous", "kafka"] });
const env = { BRAIDMQ_URL: "", BRAIDMQ_TOKEN: "" };
const braidmq = (line, input?) => outputOf(env, line, input);
const json = async (line, input?) => JSON.parse(await braidmq(`${line} --json`, input));
const create = (name, fields = {}) => node().api("POST", "/topics", { name, ...fields });

beforeAll(async () => {
  env.BRAIDMQ_URL = node().httpUrl;
  env.BRAIDMQ_TOKEN = (await node().api("POST", "/tokens", { label: "cli" })).secret;
});

test("the client logs in by password or token, streams, and gives each refusal its code", async () => {
  const url = node().httpUrl;
  const client = createClient({ url, user: "admin", password: PASSWORD });
  expect(await client.topics.create.mutate({ name: "a/b" })).toMatchObject({ name: "a/b" });
  const event = await new Promise((onData, onError) => {
    const live = createClient({ url, token: env.BRAIDMQ_TOKEN }).live.subscribe(
      { topic: "a/b" },
      { onData: (data) => onData([data, live.unsubscribe()][0]), onError },
    );
  });
  expect(event).toMatchObject({ topic: { name: "a/b" } });
  const codeOf = (call) => call.catch((error) => isClientError(error) && error.data?.brokerCode);
  expect(await codeOf(client.topics.create.mutate({ name: "a/b" }))).toBe("TOPIC_EXISTS");
  expect(await codeOf(createClient({ url, token: "wrong" }).topics.list.query())).toBe("UNAUTHENTICATED");
});

test("tRPC imports and exports files", async () => {
  const client = createClient({ url: node().httpUrl, token: env.BRAIDMQ_TOKEN });
  const { name } = await create("files");
  await client.messages.import.mutate({ name, format: "csv", file: "key;value\na;é\n" });
  expect(JSON.parse((await client.messages.export.query({ name })).file)).toMatchObject({
    key: "a",
    value: "é",
  });
  expect(atob((await client.messages.export.query({ name, format: "parquet" })).file)).toMatch(
    /^PAR1.*PAR1$/s,
  );
  const file = "\ufeffname,password\ndana,secret\n";
  expect(await client.users.import.mutate({ format: "csv", file, dryRun: true })).toMatchObject({
    created: 1,
  });
});

test("topics are created, changed, listed and deleted", async () => {
  await braidmq("topics create t1 t2 -p 2 --retention 1h -c cleanup.policy=compact");
  expect(await json("topics alter t1 --storage kv -p 3")).toMatchObject({
    partitionCount: 3,
    retentionMs: 3_600_000,
  });
  expect(await braidmq("topics describe t1")).toMatch(
    /cleanupPolicy +compact\n.*\n2 +1 +1 +1 +0 +0 +0B +kv\n$/s,
  );
  expect(await braidmq("topics delete t2 t3 --if-exists")).toMatch(/^Deleted "t2".*\n"t3" does not exist/);
  expect(await braidmq("topics list -s t")).toMatch(/^NAME .*\nt1 +3 +1 +kv +0 +0B +healthy\n$/);
});

test("keys go where Kafka's clients put them, in order, over many batches", async () => {
  await create("keyed", { partitions: 3, maxMessageBytes: 20_000 });
  await create("by-kcat", { partitions: 3 });
  const input = Array.from({ length: 3000 }, (_, at) => `k${at % 7}:v:${at}\n`).join("");
  expect(await json("produce keyed -K :", input)).toMatchObject({ count: 3000 });
  await kcat(node(), ["-P", "-t", "by-kcat", "-K:", "-X", "partitioner=murmur2"], input);
  const sorted = (lines) => lines.split("\n").sort();
  expect(sorted(await braidmq("consume keyed -F %p/%o/%k/%v\\n"))).toEqual(
    sorted(await kcat(node(), ["-C", "-e", "-t", "by-kcat", "-f", "%p/%o/%k/%s\\n"])),
  );
  expect(await braidmq("consume keyed -k k3 -o -30 --contains v:2999")).toBe("v:2999\n");

  const head = spawnCommand(env, ["consume", "keyed", "--json", "--follow"]);
  await once(head.stdout, "readable");
  head.stdout.destroy();
  const ended = Promise.all([text(head.stderr), once(head, "close")]);
  // All the others may have fitted in the pipe.
  await node().api("POST", "/topics/keyed/messages", { messages: [{ value: "one more" }] });
  expect(await ended).toEqual(["", [0, null]]);
});

test("bytes stay as they are, also through JSON, and are escaped on a terminal", async () => {
  await Promise.all([create("bytes"), create("copy")]);
  const bytes = Buffer.concat([Buffer.from("\x1b]0;title\x07\r\n"), randomBytes(300_000)]);
  await braidmq("produce bytes -i raw -k k -H a=b=c --tag x", bytes);
  const lines = await braidmq("consume bytes --json");
  await braidmq("produce copy -i json", lines);
  expect(await braidmq("consume copy --json")).toBe(lines);
  expect((await run(env, ["consume", "copy", "-F", "%v"])).stdout.equals(bytes)).toBe(true);

  const onTerminal = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath, BINARY];
  const shown = `${(await run(env, ["consume", "copy", "-F", "%h %v"], "", onTerminal)).stdout}`;
  expect(shown).toMatch(/^a=b=c,tag=x \\x1b\]0;title\\x07\\x0d\\x0a[ -~]+$/);
});

test("a follower misses nothing of a burst, or of a partition that is added", async () => {
  await create("followed");
  await braidmq("produce followed old last");
  const follower = spawnCommand(env, ["consume", "followed", "-f", "-o", "-1", "-n", "2502"]);
  await once(follower.stdout, "readable");
  const burst = Array.from({ length: 2500 }, (_, at) => `${at}\n`).join("");
  const output = text(follower.stdout);
  await braidmq("produce followed", burst);
  await node().api("PATCH", "/topics/followed", { partitions: 2 });
  await node().api("POST", "/topics/followed/messages", { partition: 1, messages: [{ value: "added" }] });
  expect(await output).toBe(`last\n${burst}added\n`);
});

test("a group's lag is shown, and its offsets move", async () => {
  await create("read");
  const messages = [1, 2, 3].map((day) => ({ value: `day ${day}`, timestamp: Date.UTC(2024, 0, day) }));
  await node().api("POST", "/topics/read/messages", { messages });
  expect(await braidmq("consume read --from 2024-01-02T00:00Z -n 1")).toBe("day 2\n");
  await kcat(node(), ["-G", "billing", "-o", "beginning", "-e", "read"]);
  expect(await json("groups reset billing --to earliest --dry-run")).toMatchObject({ replayed: 3 });
  expect(await braidmq("groups reset billing --to-time 2024-01-03T00:00Z")).toMatch(/read +0 +3 +2 +1\n/);
  expect(await braidmq("groups describe billing")).toMatch(/\nread +0 +2 +3 +1 /);
  expect(await json("groups list")).toMatchObject([{ id: "billing", lag: 1 }]);
  expect(await braidmq("groups delete billing")).toBe('Deleted "billing" and its 1 offset\n');
});

test("a failure exits with 1, names its cause, and prints no result", async () => {
  await create("failing");
  for (const [line, reason, overrides] of [
    ["topics list", /Set BRAIDMQ_TOKEN/, { BRAIDMQ_TOKEN: "" }],
    [
      "dump",
      /No answer from http:\/\/127.*ECONNREFUSED/,
      { BRAIDMQ_URL: `http://u:secret@127.0.0.1:${await freePort()}` },
    ],
    ["topics lst", /"lst" is not expected here.*list, describe/],
    ["consume missing --json", /"missing"/],
    ["topics alter failing -c colour=red", /Unknown field "colour"/],
    ["produce failing -K :", /line 2: it has no ":".*\nStored before that: 1 message\n/],
  ]) {
    const { code, stdout, stderr } = await run({ ...env, ...overrides }, line.split(" "), "a:1\nb\nc:3\n");
    expect([code, `${stdout}`, stderr]).toEqual([1, "", expect.stringMatching(reason)]);
    expect(stderr).not.toMatch(/secret|\n +at /);
  }
});
