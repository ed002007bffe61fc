import { expect, test } from "vitest";
import { at, openAmqpAdmin } from "../../engine/admin/amqp/testing/fixture";
import { connect } from "../../engine/protocols/amqp/topology/testing/client";
import { definitionsFile } from "./file";
import { translate } from "./translate";

const translated = (file, vhost) => translate(definitionsFile.parse(file), vhost);
const binding = (vhost, source, destination, more = {}) => ({
  vhost,
  source,
  destination,
  destination_type: "queue",
  ...more,
});
const policy = (name, pattern, definition, more = {}) => ({ vhost: "/", name, pattern, definition, ...more });

const FILE = {
  rabbit_version: "4.2.5",
  users: [{ name: "app", password_hash: "c2VjcmV0" }],
  permissions: [{ user: "app", vhost: "shop", read: ".*" }],
  parameters: [{ vhost: "/", component: "operator_policy", name: "cap", value: {} }],
  vhosts: [
    { name: "/" },
    { name: "shop", metadata: { default_queue_type: "quorum" }, limits: { "max-queues": 5 } },
  ],
  exchanges: [
    { vhost: "shop", name: "events", type: "topic", durable: true, arguments: [] },
    { vhost: "shop", name: "hashed", type: "x-consistent-hash" },
    { vhost: "nowhere", name: "lost", type: "direct" },
  ],
  queues: [
    { vhost: "shop", name: "emails", durable: "true", arguments: { "x-max-length": 9 } },
    { vhost: "shop", name: "emails", arguments: { "x-max-length": 1 } },
    { vhost: "shop", name: "log", type: "stream" },
    { vhost: "/", name: "jobs", arguments: { "x-queue-type": "undefined", "x-message-ttl": 90_000 } },
  ],
  bindings: [
    binding("shop", "events", "emails", { routing_key: "order.*" }),
    binding("shop", "events", "emails", { routing_key: "order.*" }),
    binding("shop", "amq.fanout", "events", { destination_type: "exchange" }),
    binding("shop", "events", "log"),
    binding("/", "", "jobs", { routing_key: "jobs" }),
  ],
  policies: [policy("ttl", "^jobs$", { "message-ttl": 60_000, "max-length": 7, "ha-mode": "all" })],
};

test("a dry run reports what the import does, and a second import changes nothing", async () => {
  const { client, admin } = await openAmqpAdmin();
  const { definitions } = translated(FILE);
  const planned = await admin.importDefinitions({ ...definitions, dryRun: true });
  expect((await admin.listVhosts({ limit: 9 })).items).toMatchObject([{ name: "/", queues: 0 }]);
  const report = await admin.importDefinitions(definitions);
  expect(report).toEqual({ ...planned, dryRun: false });
  expect(report.created).toEqual({ vhosts: 1, exchanges: 1, queues: 2, bindings: 2 });
  expect(report.leftOut.map(({ name, reason }) => `${name}: ${reason}`)).toEqual([
    "hashed: Unknown exchange type 'x-consistent-hash'",
    'lost: There is no virtual host "nowhere"',
    "emails: The file has it twice, with different settings",
    expect.stringMatching(/^log: .*unsupported queue type 'stream'/),
    "events → log: No queue 'log' in vhost 'shop'",
  ]);
  const again = await admin.importDefinitions(definitions);
  expect([Object.values(again.created), again.warnings]).toEqual([[0, 0, 0, 0], []]);

  const shop = await connect(client.broker, client.model, "shop");
  await shop.queue("emails", { "x-max-length": 9 });
  expect([shop.routed("amq.fanout", "order.paid"), shop.session.queue("emails").data.type]).toEqual([
    ["emails"],
    "quorum",
  ]);
  // A client knows nothing of the policy, and declares what it always has.
  await client.queue("jobs", { "x-message-ttl": 90_000 });
  expect(client.session.queue("jobs").rules).toEqual({ messageTtlMs: 60_000, maxLength: 7 });
  expect((await admin.getQueue(at("jobs"))).policyArguments).toEqual({
    "x-message-ttl": 60_000,
    "x-max-length": 7,
  });
});

test("a queue that exists is left as it is, and is said not to get its policy", async () => {
  const { client, admin } = await openAmqpAdmin();
  await client.queue("jobs", { "x-message-ttl": 90_000 });
  const { warnings } = await admin.importDefinitions(translated(FILE).definitions);
  expect(warnings).toEqual(['The queue "jobs" exists, so it does not get what its policy sets.']);
});

test("all that is not imported is named, and no secret is repeated", () => {
  const { leftOut, warnings } = translated(FILE);
  expect(leftOut.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
    "policy ttl",
    "operator policy cap",
    "limits shop",
    "user app",
    "permission app",
  ]);
  expect(leftOut[0].reason).toContain('no effect: ha-mode "all"');
  expect(warnings).toEqual([
    expect.stringContaining("message-ttl 60000, max-length 7"),
    expect.stringContaining('"cap"'),
  ]);
  expect(JSON.stringify(leftOut)).not.toContain("c2VjcmV0");
});

test("only the highest policy that matches counts, and gives way to arguments as in RabbitMQ", () => {
  const { definitions, warnings } = translated({
    exchanges: [{ name: "a-x", type: "direct" }],
    queues: [
      { name: "a-classic", arguments: { "x-dead-letter-exchange": "own", "x-max-length": 2 } },
      { name: "a-quorum", type: "quorum" },
      { name: "Ab" },
    ],
    policies: [
      policy("all", "^a\\-", {
        "dead-letter-exchange": "dlx",
        "max-length": 5,
        "delivery-limit": 1,
        "alternate-exchange": "ae",
      }),
      policy("quorum", "", { "delivery-limit": 3 }, { priority: 1, "apply-to": "quorum_queues" }),
      policy("foreign", "\\Ab", { expires: 1 }),
      policy("elsewhere", "", { expires: 1 }, { priority: 9, vhost: "other" }),
    ],
  });
  expect([...definitions.exchanges, ...definitions.queues].map((each) => each.policy)).toEqual([
    { "alternate-exchange": "ae" },
    undefined,
    { "x-delivery-limit": 3 },
    undefined,
  ]);
  expect(warnings[2]).toContain("its pattern cannot be read");
});

test("a pattern that never ends is refused by name", () => {
  const file = { queues: [{ name: `${"a".repeat(80)}!` }], policies: [policy("slow", "^(a+)+$", {})] };
  expect(() => translated(file)).toThrow('"slow"');
});

test("the export of one virtual host goes to its own, or to the one that is given", () => {
  const file = {
    original_vhost_name: "shop",
    metadata: { default_queue_type: "quorum" },
    queues: [{ name: "q" }],
  };
  expect(translated(file).definitions).toMatchObject({
    vhosts: [{ name: "shop", defaultQueueType: "quorum" }],
    queues: [{ vhost: "shop" }],
  });
  expect(translated(file, "copy").definitions.queues).toMatchObject([{ vhost: "copy" }]);
  expect(() => translated(FILE, "copy")).toThrow("names its own virtual host");
  expect(() => translated({})).toThrow("no definitions");
});
