import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ADMIN, addUser, startSecureCluster, startSecureNode } from "../support/accounts";
import { eventually } from "../support/cluster";
import { headersFor, startNode } from "../support/node";
import { launch } from "../support/process";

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
  const second = await stoppedAtEnd(
    startNode({
      dataDir,
      args: ["--allow-anonymous", "mqtt"],
      env: { BRAIDMQ_ADMIN_PASSWORD: other.password },
    }),
  );
  expect([await statusFor(second, other), await statusFor(second, ADMIN)]).toEqual([401, 200]);
  expect(second.output).toMatch(/has another password than BRAIDMQ_ADMIN_PASSWORD/);
  expect(first.output + second.output).not.toMatch(new RegExp(`${ADMIN.password}|${other.password}`));
  expect(JSON.stringify(await second.api("GET", "/alerts", undefined, ADMIN))).toMatch(
    /MQTT.*whatever the rules say/,
  );
  await second.stop();

  // No machine has this address, so the try shows without a port being opened to a network.
  const args = ["--host", "192.0.2.1"];
  await expect(startNode({ dataDir, args })).rejects.toThrow(/braidmq: (?!Refusing).*192\.0\.2\.1/);
  await expect(startNode({ args })).rejects.toThrow(/Refusing to listen .* BRAIDMQ_ADMIN_PASSWORD/);
});

test("nodes that start together make one admin, and share their users and audit log", async () => {
  const cluster = await stoppedAtEnd(startSecureCluster());
  const dana = await addUser(cluster.node(1), "dana", { role: "viewer", allowAll: true });
  for (const node of cluster.nodes)
    expect([await statusFor(node, null), await statusFor(node, dana)]).toEqual([401, 200]);
  expect(cluster.nodes.filter((node) => node.output.includes("Made the user"))).toHaveLength(1);

  const hash = `$7$101$c2FsdA==$${"A".repeat(86)}==`;
  const body = Array.from({ length: 50_000 }, (_, n) => `device-${n}:${hash}`).join("\n");
  const url = `${cluster.node(2).httpUrl}/api/v1/users/import?format=mosquitto`;
  expect((await fetch(url, { method: "POST", headers: headersFor(ADMIN), body })).status).toBe(200);
  expect((await cluster.node(3).api("GET", "/users")).total).toBe(50_002);

  const login = { user: "admin", password: "a new one" };
  const env = { BRAIDMQ_ADMIN_PASSWORD: login.password };
  await launch(["reset-password", "--data-dir", cluster.node(3).dataDir], { env }).exited;
  await eventually(async () => expect(cluster.node(3).output).toContain("password was reset"));
  await cluster.node(3).kill("SIGTERM");
  const { items } = await eventually(() => cluster.node(1).api("GET", "/audit", undefined, login));
  expect(items.slice(0, 3)).toMatchObject([
    { action: "resetPassword", node: 3 },
    { action: "importUsers", node: 2, details: { created: 50_000 } },
    { action: "createUser", node: 1 },
  ]);
});
