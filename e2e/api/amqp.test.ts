import { expect, test } from "vitest";
import { nodeForFile } from "./fixtures";

const node = nodeForFile();

test("definitions are imported, and their dead letters redriven, as the manual shows", async () => {
  const definitions = {
    vhosts: [{ name: "a/b" }],
    queues: [
      { vhost: "a/b", name: "x y" },
      { vhost: "/", name: "jobs" },
      { vhost: "/", name: "dead" },
    ],
    policies: [
      {
        vhost: "/",
        name: "expire",
        pattern: "^jobs$",
        definition: { "message-ttl": 0, "dead-letter-exchange": "", "dead-letter-routing-key": "dead" },
      },
    ],
  };
  const { api, request } = { api: node().api.bind(node()), request: node().request.bind(node()) };
  expect((await request("POST", "/definitions?dryrun=true", definitions)).body.message).toContain('"dryrun"');
  expect((await api("POST", "/definitions?dryRun=true", definitions)).created.queues).toBe(3);
  expect((await api("GET", "/queues")).total).toBe(0);
  await api("POST", "/definitions", definitions);
  expect(await api("GET", "/queues/x%20y?vhost=a%2Fb")).toMatchObject({ vhost: "a/b", topic: null });

  await api("POST", "/topics/jobs/messages", { messages: [{ value: "hello" }] });
  const deadLetters = async () => (await api("GET", "/queues/dead/messages")).items;
  await expect.poll(deadLetters).toMatchObject([{ value: "hello", death: { queue: "jobs" } }]);
  await api("POST", "/queues", { name: "second-try" });
  expect((await request("POST", "/queues/dead/redrive", { dryRun: true })).status).toBe(200);
  const { status, body } = await request("POST", "/queues/dead/redrive", { to: "second-try" });
  expect(status).toBe(202);
  await expect
    .poll(() => api("GET", `/jobs/${body.jobId}`))
    .toMatchObject({ state: "done", messages: { moved: 1 } });
  expect((await api("POST", "/queues/second-try/purge?dryRun=true")).removes.messages).toBe(1);
  expect((await api("DELETE", "/vhosts/a%2Fb")).removes.queues).toBe(1);
});

test.each([
  ["GET /queues/none", undefined, 404, 'no queue "none"'],
  ["GET /queues?vhost=none", undefined, 404, 'no virtual host "none"'],
  ["POST /queues", { name: "amq.q" }, 400, "reserved prefix"],
  ["POST /queues", { name: "\n" }, 400, "name"],
  ["POST /queues", { name: "q", arguments: { "x-max-length": "5" } }, 400, "expected integer"],
  [
    "POST /queues",
    { name: "q", arguments: JSON.parse(`${'{"a":'.repeat(40)}1${"}".repeat(40)}`) },
    400,
    "nested",
  ],
  ["POST /exchanges", { name: "amq.topic", type: "topic" }, 409, "exists"],
  ["POST /exchanges/amq.topic/route", { headers: { CC: "a" } }, 400, "CC"],
  ["DELETE /exchanges/amq.default", undefined, 400, "default exchange"],
  ["POST /bindings", { source: "amq.topic", destination: "none" }, 404, 'no queue "none"'],
  ["POST /vhosts", { name: ".." }, 400, "name"],
  ["DELETE /vhosts/%2F", undefined, 409, "always exists"],
  ["POST /definitions", { queues: [{}] }, 400, "queues[0].name: required"],
])("%s with %j is refused", async (call, body, status, text) => {
  const response = await node().request(...call.split(" "), body);
  expect(response).toMatchObject({ status, body: { message: expect.stringContaining(text) } });
});
