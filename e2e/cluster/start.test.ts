import { describe, expect, onTestFinished, test } from "vitest";
import { Gateway } from "../../engine/cluster/etcd/gateway";
import { startEtcd } from "../../engine/testing/etcd";
import { freePort } from "../../engine/testing/ports";
import { folderForTest, nodeForTest } from "../api/fixtures";
import { CLUSTER_SECRET } from "../support/cluster";
import { launch } from "../support/process";
import { clusterForTest } from "./fixtures";

test("a node reaches an etcd that asks for a certificate and a login", async () => {
  const etcd = await startEtcd({ tls: true });
  onTestFinished(() => etcd.stop());
  const gateway = new Gateway(etcd.options());
  const administer = (path: string, body = {}) => gateway.call(`auth/${path}`, body, { repeatable: false });
  await administer("user/add", { name: "root", password: "hunter2" });
  await administer("role/add", { name: "root" });
  await administer("user/grant", { user: "root", role: "root" });
  await administer("enable");
  gateway.close();

  const files = Object.entries(etcd.options().tls ?? {}).flatMap(([name, file]) => [`--etcd-${name}`, file]);
  const startWith = (password: string) =>
    nodeForTest({
      args: ["--etcd", etcd.url, "--etcd-user", "root", "--peer-port", "0", ...files],
      env: { BRAIDMQ_CLUSTER_SECRET: CLUSTER_SECRET, BRAIDMQ_ETCD_PASSWORD: password },
    });
  await expect(startWith("wrong")).rejects.toThrow(/^braidmq: .*invalid user ID or password/m);
  const node = await startWith("hunter2");
  await node.api("POST", "/topics", { name: "t" });
  const shown = JSON.stringify(await node.api("GET", "/cluster")) + node.output;
  for (const secret of ["hunter2", CLUSTER_SECRET]) expect(shown).not.toContain(secret);
});

test("a taken peer port is named with its flag", async () => {
  const cluster = await clusterForTest({ size: 1 });
  const args = ["--peer-port", `${cluster.node(1).httpPort}`];
  await expect(cluster.add(2, { args })).rejects.toThrow(/^braidmq: .*in use.*--peer-port/m);
});

describe("a node whose etcd is down", () => {
  test("stops on SIGTERM", async () => {
    const { etcd } = await clusterForTest({ size: 0 });
    await etcd.kill();
    const httpPort = await freePort();
    const ports = ["--http-port", `${httpPort}`, "--kafka-port", "0", "--peer-port", "0"];
    const { child, output, exited } = launch(
      ["serve", "--etcd", etcd.url, "--data-dir", await folderForTest(), ...ports],
      { env: { BRAIDMQ_CLUSTER_SECRET: CLUSTER_SECRET } },
    );
    onTestFinished(() => void child.kill("SIGKILL"));
    await expect.poll(() => output.stdout).toMatch(/"level":"warn".*etcd/);
    expect((await fetch(`http://127.0.0.1:${httpPort}/api/v1/ready`)).status).toBe(503);
    child.kill("SIGTERM");
    expect(await exited).toMatchObject({ code: 0, stderr: "" });
  });

  test("waits for it, and stops cleanly when it is down again", async () => {
    const cluster = await clusterForTest({ size: 0 });
    await cluster.etcd.kill();
    const starting = cluster.add(1);
    await expect.poll(() => cluster.nodes[0]?.output).toMatch(/"level":"warn".*etcd/);
    await cluster.etcd.restart();
    const node = await starting;
    await node.whenReady();
    await cluster.etcd.kill();
    expect(await node.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
  });
});
