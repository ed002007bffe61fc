import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folderForTest, nodeForTest } from "../api/fixtures";
import { startCluster } from "../support/cluster";
import { startNode } from "../support/node";
import { outputOf, run } from "./fixtures";

const SETUP = `topics:
  - name: orders
    partitions: 2
    replicas: 3
    retentionMs: 30d
vhosts: [{ name: shop }]
exchanges: [{ name: events, vhost: shop, type: topic }]
queues: [{ name: jobs, vhost: shop, topic: { flush: interval } }]
bindings: [{ source: events, destination: jobs, vhost: shop, routingKey: "#" }]
users:
  - { name: admin, role: admin }
  - { name: app, passwordEnv: APP_PASSWORD }
rules: [{ user: app, pattern: orders, actions: [write] }]
`;
const SECRETS = { BRAIDMQ_ADMIN_PASSWORD: "admin-secret", APP_PASSWORD: "app-secret" };

const envOf = (node) => ({ ...SECRETS, BRAIDMQ_URL: node.httpUrl.replace("//", "//admin:admin-secret@") });

async function fileOf(text) {
  const file = join(await folderForTest(), "setup.yaml");
  await writeFile(file, text);
  return file;
}

test("three nodes start with one file, and its dump gives the same dump on an empty node", {
  timeout: 300_000,
}, async () => {
  const file = await fileOf(SETUP);
  const cluster = await startCluster({ args: ["--apply", file], env: SECRETS });
  onTestFinished(() => cluster.stop());
  const [first, second, third] = cluster.nodes;
  const app = { user: "app", password: "app-secret" };
  await second.api("POST", "/topics/orders/messages", { messages: [{ value: "x" }] }, app);
  expect((await third.api("GET", "/rules")).total).toBe(1);
  expect(await outputOf(envOf(first), `apply ${file}`)).toBe("No changes: 8 in place.\n");

  const dumped = (await outputOf(envOf(third), "dump")).replace("    replicas: 3\n", "");
  expect(dumped).toMatch(/retentionMs: 2592000000.*flush: interval/s);
  expect(dumped).not.toContain("secret");
  const env = envOf(await nodeForTest({ env: SECRETS }));
  expect(await outputOf(env, "apply -", dumped)).toMatch(/7 created, 0 changed, 0 deleted, 1 unchanged/);
  expect(await outputOf(env, "dump")).toBe(dumped);

  expect(await outputOf(envOf(first), "apply - --prune --dry-run", "topics: []")).toMatch(
    /^- topic orders\n +LOSES 1 message.*needs --allow-data-loss/s,
  );
  expect(await run(envOf(first), ["apply", "-", "--prune"], "\ntopics: []")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('stdin:2: Deleting the topic "orders" would lose 1 message'),
  });
});

test("a node does not start with a file that it cannot apply", async () => {
  await expect(startNode({ args: ["--apply", await fileOf(SETUP)], env: SECRETS })).rejects.toThrow(
    /setup.yaml:4: replicas must be from 1 to the number of nodes/,
  );
});
