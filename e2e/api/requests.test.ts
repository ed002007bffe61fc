import { readdir } from "node:fs/promises";
import { beforeAll, expect, test } from "vitest";
import { nodeForFile, rawRequest } from "./fixtures";

const node = nodeForFile();
const JSON_TYPE = { "content-type": "application/json" };

beforeAll(() =>
  node()
    .api("POST", "/topics", { name: "t", partitions: 4 })
    .then(() => {}),
);

test.each([
  ["POST /topics", { name: "x", partitons: 2 }, 400, /Unknown field "partitons"/],
  ["POST /topics", {}, 400, /^name: required$/],
  ["POST /topics", { name: "x", partitions: "2" }, 400, /^partitions: expected number/],
  ["POST /topics", { name: "x", partitions: 0 }, 400, /partitions/],
  ["POST /topics", { name: "x", retentionMs: -2 }, 400, /retentionMs/],
  ["POST /topics", { name: "x", replicas: 3 }, 400, /replica/],
  ["POST /topics", { name: "x", storage: "tape" }, 400, /^storage: .*"segment"/],
  ["POST /topics", { name: ".." }, 400, /name/],
  ["POST /topics", [], 400, /JSON object/],
  ["POST /topics", { name: "t" }, 409, /"t"/],
  ["POST /topics?dryrun=true", { name: "x" }, 400, /Unknown field "dryrun"/],
  ["PATCH /topics/t", { name: "other" }, 400, /cannot be renamed/],
  ["PATCH /topics/t", { partitions: 2 }, 400, /partitions/],
  [
    "POST /topics/t/messages",
    { messages: [{ value: "a" }, { value: 1 }] },
    400,
    /^messages\[1\]\.value: expected string/,
  ],
  [
    "POST /topics/t/messages",
    { messages: [{ value: "a", kye: "k" }] },
    400,
    /Unknown field "messages\[0\]\.kye"/,
  ],
  ["POST /topics/t/messages", { messages: [] }, 400, /^messages: /],
  [
    "POST /topics/t/messages",
    { messages: [..."abcdefgh"].map((key) => ({ key, value: "" })) },
    400,
    /partition/,
  ],
  ["POST /topics/t/messages", { partition: 4, messages: [{ value: "a" }] }, 404, /partition 4/],
  ["GET /topics?serach=a", undefined, 400, /Unknown field "serach"/],
  ["GET /topics?limit=", undefined, 400, /^limit: expected number/],
  ["GET /topics?limit=1&limit=2", undefined, 400, /^limit: given more than once/],
  ["GET /topics?cursor=junk", undefined, 400, /^cursor: /],
  ["GET /cluster?verbose=true", undefined, 400, /Unknown field "verbose"/],
  ["GET /topics/t/messages?limit=1001", undefined, 400, /^limit: .*1000/],
  ["GET /topics/t/partitions/first/segments", undefined, 400, /^partition: expected number/],
  ["DELETE /topics/t?dryRun=yes", undefined, 400, /^dryRun: expected boolean/],
  ["GET /topics/missing", undefined, 404, /"missing"/],
  ["GET /nothing", undefined, 404, /No call at/],
  ["GET ", undefined, 404, /No call at/],
  ["PUT /topics", {}, 405, /takes GET, POST/],
])("%s with %j gives %i", async (call, body, status, message) => {
  const [method, path] = call.split(" ");
  expect(await node().request(method, path, body)).toEqual({
    status,
    body: { code: expect.stringMatching(/^[A-Z_]+$/), message: expect.stringMatching(message) },
  });
});

test.each([
  ["broken JSON", JSON_TYPE, '{"name":', 400],
  ["bytes that are not UTF-8", JSON_TYPE, Buffer.from('{"name":"\xff"}', "latin1"), 400],
  ["a form", { "content-type": "application/x-www-form-urlencoded" }, "name=x", 415],
  ["deep nesting", JSON_TYPE, `{"name":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, 400],
])("a body of %s is refused", async (_, headers, body, status) => {
  expect((await rawRequest(node(), { method: "POST", path: "/api/v1/topics", headers, body })).status).toBe(
    status,
  );
});

test.each(["/api/v1/topics/t/messages", "/api/trpc/messages.publish"])(
  "%s refuses a body past the limit",
  async (path) => {
    const body = JSON.stringify({ messages: [{ value: "x".repeat(17 * 2 ** 20) }] });
    // With a stream there is no Content-Length to go by.
    for (const sent of [body, new Blob([body]).stream()]) {
      const response = await fetch(`${node().httpUrl}${path}`, {
        method: "POST",
        headers: JSON_TYPE,
        body: sent,
        duplex: "half",
      });
      expect([response.status, (await response.json()).code]).toEqual([413, "PAYLOAD_TOO_LARGE"]);
    }
  },
);

test.each([
  ["GET", "topics.list", undefined, 200],
  ["GET", "topics.get", { name: "missing" }, 404],
  ["GET", "topics.get", { nmae: "t" }, 400],
  ["GET", "topics.create", { name: "x" }, 405],
  ["POST", "topics.delete", { name: "t", dryRun: true }, 200],
  ["POST", "topics.create", { name: "t" }, 409],
  ["POST", "topics.get", { name: "t" }, 405],
  ["POST", "constructor", {}, 404],
])("tRPC answers %s %s with %j alone as it does in a batch", async (method, procedure, input, status) => {
  async function ask(query, value) {
    const json = JSON.stringify(value);
    const search = new URLSearchParams(method === "GET" && json ? { ...query, input: json } : query);
    const init = method === "POST" ? { method, headers: JSON_TYPE, body: json } : {};
    const response = await fetch(`${node().httpUrl}/api/trpc/${procedure}?${search}`, init);
    return [response.status, await response.json()];
  }
  const [batchStatus, [inBatch]] = await ask({ batch: "1" }, { 0: input });
  expect([batchStatus, await ask({}, input)]).toEqual([status, [status, inBatch]]);
});

test("a slash at the end of a path changes nothing", async () => {
  expect((await rawRequest(node(), { path: "/api/v1/topics/t/" })).status).toBe(200);
});

test("too many JSON values are refused before any is parsed, and those inside a string do not count", async () => {
  const many = Array(400_000).fill(0);
  expect(await node().request("POST", "/topics/t/messages", { messages: many })).toMatchObject({
    status: 413,
    body: { message: expect.stringContaining("JSON values") },
  });
  await node().api("POST", "/topics/t/messages", { messages: [{ value: JSON.stringify(["quoted", many]) }] });
});

test("a name is decoded once, and never becomes a file's path", async () => {
  const names = ["a/b", "a%2Fb", "../../up", "a b#c?d+e", "ünï/中", "export", "<b>&\\"];
  for (const name of names) {
    await node().api("POST", "/topics", { name });
    await node().api("POST", `/topics/${encodeURIComponent(name)}/messages`, { messages: [{ value: name }] });
  }
  for (const name of names) {
    const { items } = await node().api("GET", `/topics/${encodeURIComponent(name)}/messages`);
    expect(items).toMatchObject([{ value: name }]);
  }
  const files = await readdir(node().dataDir, { recursive: true });
  expect(files.filter((file) => /\bup\b|中|%2F|<b>/.test(file))).toEqual([]);
});

test("dryRun counts in the query or the body of any call, and false means false", async () => {
  await node().api("POST", "/topics?dryRun=true", { name: "dry" });
  await node().api("POST", "/topics", { name: "dry" });
  await node().api("PUT", "/topics/dry/storage?dryRun=true", { engine: "memory" });
  await node().api("DELETE", "/topics/dry", { dryRun: true });
  expect((await node().api("GET", "/topics/dry")).storage.engine).toBe("segment");
  await node().api("DELETE", "/topics/dry?dryRun=false");
  expect((await node().request("GET", "/topics/dry")).status).toBe(404);
});

test("the OpenAPI document lists every call, and its references resolve", async () => {
  const document = await node().api("GET", "/openapi.json");
  const messages = document.paths["/topics/{name}/messages"];
  expect(messages.get.parameters.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["key", "tag", "id", "contains"]),
  );
  expect(messages.post.requestBody.content["application/json"].schema.additionalProperties).toBe(false);
  expect(messages.post.security).toBeUndefined();
  expect(Object.keys(document.paths)).toEqual(
    expect.arrayContaining(["/health", "/alerts", "/topics/{name}/export"]),
  );
  const references = JSON.stringify(document).match(/(?<="#\/components\/schemas\/)[^"]+/g);
  expect(Object.keys(document.components.schemas)).toEqual(expect.arrayContaining(references));
});

test("the document's examples work as they stand", async () => {
  const { paths } = await node().api("GET", "/openapi.json");
  for (const call of [
    "post /topics",
    "patch /topics/{name}",
    "put /topics/{name}/storage",
    "post /topics/{name}/messages",
  ]) {
    const [method, path] = call.split(" ");
    const [example] = paths[path][method].requestBody.content["application/json"].schema.examples;
    expect(
      (await node().request(method.toUpperCase(), path.replace("{name}", "orders"), example)).status,
    ).toBe(200);
  }
});

test("the reference page needs only this node", async () => {
  const page = await (await fetch(`${node().httpUrl}/api/docs`)).text();
  const links = page.match(/(?<=(src=|href=|url: )")[^"]+/g);
  expect(links).toHaveLength(4);
  for (const link of links) expect((await rawRequest(node(), { path: link })).status, link).toBe(200);
});

test("/metrics counts what was published", async () => {
  await node().api("POST", "/topics", { name: "counted", storage: "memory" });
  await node().api("POST", "/topics/counted/messages", { messages: [{ value: "1" }, { value: "2" }] });
  const lines = (await (await fetch(`${node().httpUrl}/metrics`)).text()).trimEnd().split("\n");
  expect(lines).toContain('braidmq_messages_in_total{engine="memory",protocol="http"} 2');
  expect(lines).toContain('braidmq_topic_messages_in_total{topic="counted"} 2');
  expect(lines.filter((line) => !/^(# (HELP|TYPE) .+|\w+(\{.+\})? [\d.e+-]+)$/.test(line))).toEqual([]);
});
