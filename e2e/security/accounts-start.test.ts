import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ADMIN, addUser, startSecureCluster, startSecureNode } from "../support/accounts";
import { startNode } from "../support/node";

async function dataFolder() {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-e2e-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

async function stoppedAtEnd(starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

const statusFor = async (node, login) => (await node.request("GET", "/topics", undefined, login)).status;

test("the password makes the admin once, and a stored user lets every listener bind to --host", async () => {
  const dataDir = await dataFolder();
  const first = await stoppedAtEnd(startSecureNode({ dataDir }));
  expect([await statusFor(first, null), await statusFor(first, ADMIN)]).toEqual([401, 200]);
  await first.stop();

  const other = { user: "admin", password: "another one" };
  const second = await stoppedAtEnd(startNode({ dataDir, env: { BRAIDMQ_ADMIN_PASSWORD: other.password } }));
  expect([await statusFor(second, other), await statusFor(second, ADMIN)]).toEqual([401, 200]);
  expect(second.output).toMatch(/has another password than BRAIDMQ_ADMIN_PASSWORD/);
  expect(first.output + second.output).not.toMatch(new RegExp(`${ADMIN.password}|${other.password}`));
  await second.stop();

  const args = ["--host", "0.0.0.0", "--advertised-host", "localhost"];
  const third = await stoppedAtEnd(startNode({ dataDir, args }));
  expect(third.kafkaAddress).toMatch(/^localhost:/);
  expect([await statusFor(third, null), await statusFor(third, ADMIN)]).toEqual([401, 200]);
});

test("nodes that start together make one admin, and share their users", async () => {
  const cluster = await stoppedAtEnd(startSecureCluster());
  const dana = await addUser(cluster.node(1), "dana", { role: "viewer", allowAll: true });
  for (const node of cluster.nodes)
    expect([await statusFor(node, null), await statusFor(node, dana)]).toEqual([401, 200]);
  expect(cluster.nodes.filter((node) => node.output.includes("Made the user"))).toHaveLength(1);
});
