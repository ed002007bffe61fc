import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { makeCertificates, startEtcd, type TestEtcd } from "../../testing/etcd";
import { startProxy } from "../../testing/proxy";
import { Gateway } from "./gateway";
import { startLocalEtcd } from "./local-etcd";
import { clusterOn, create, ownEtcd, portOf, refusedWith, soon } from "./testing/members";

function temporaryFolder() {
  const folder = mkdtempSync(joinPath(tmpdir(), "braidmq-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test("requests and the watch move on from a member that is down or silent", async () => {
  const etcd = await ownEtcd();
  const down = await ownEtcd();
  await down.kill();
  const proxy = await startProxy(portOf(etcd));
  const { join } = clusterOn(etcd);
  const other = await join(2);
  const node = await join(1, {}, { endpoints: [down.url, proxy.url, etcd.url], leaseSeconds: 3 });
  expect(await create(node, 2)).toBe(true);
  proxy.blocked = true;
  await create(other, 3);
  await soon(() => node.hasGroup(3)).toBe(true);
  expect(await create(node, 4)).toBe(true);
  expect(node.reachable).toBe(true);
});

describe("with TLS and logins", () => {
  const login = { user: "broker", password: "pässword" };
  let etcd: TestEtcd;

  beforeAll(async () => {
    etcd = await startEtcd({ tls: true, flags: ["--bcrypt-cost=4"] });
    const gateway = new Gateway(etcd.options());
    const perm = { permType: "READWRITE", key: btoa("/braidmq/"), range_end: btoa("/braidmq0") };
    for (const [path, body] of [
      ["user/add", { name: "root", password: "root" }],
      ["role/add", { name: "root" }],
      ["user/grant", { user: "root", role: "root" }],
      ["user/add", { name: login.user, password: login.password }],
      ["role/add", { name: "cluster" }],
      ["role/grant", { name: "cluster", perm }],
      ["user/grant", { user: login.user, role: "cluster" }],
      ["user/add", { name: "reader", password: "reader" }],
      ["role/add", { name: "reader" }],
      ["role/grant", { name: "reader", perm: { ...perm, permType: "READ" } }],
      ["user/grant", { user: "reader", role: "reader" }],
      ["enable", {}],
    ] as const) {
      await gateway.call(`auth/${path}`, body, { repeatable: false });
    }
    gateway.close();
  });
  afterAll(() => etcd.stop());

  test("writes and watches log in again after etcd has forgotten their tokens", async () => {
    const { join, store } = clusterOn(etcd, { login });
    const node = await join(1);
    await store.list();
    await etcd.restart();
    const keys: string[] = [];
    store
      .watch(1, new AbortController().signal, (events) => keys.push(...events.map(({ key }) => key)))
      .catch(() => {});
    expect(await create(node, 2)).toBe(true);
    await soon(() => keys).toContain("groups/2");
  });

  test.each([
    [{ login: { ...login, password: "wrong" } }, /invalid user ID or password/],
    [{ login: { user: "reader", password: "reader" } }, /permission denied/],
    [{ login: undefined }, /asks for a login/],
    [{ prefix: "/elsewhere" }, /permission denied.*read and write the prefix/],
    [{ endpoints: ["http://127.0.0.1:1"] }, /must start with https:/],
    [{ endpoints: ["127.0.0.1:1"], tls: undefined }, /must start with http:/],
    [{ tls: { ca: "/nonexistent/ca.pem" } }, /Cannot load the certificates.*ca.pem/],
    [{ tls: { cert: "client.pem" } }, /must be given together/],
  ])("a start with %o fails", async (overrides, pattern) => {
    await expect(clusterOn(etcd, { login }).join(1, {}, overrides)).rejects.toMatchObject(
      refusedWith(pattern),
    );
  });

  test("a start with the wrong certificates fails", async () => {
    const { join, options } = clusterOn(etcd, { login });
    const { caFile, certFile, keyFile } = makeCertificates(temporaryFolder()).client;
    for (const [tls, pattern] of [
      [{ ...options.tls, ca: caFile }, /TLS with .* failed: .*certificate/],
      [{ ca: options.tls?.ca as string }, /TLS with .* failed: .*(bad certificate|certificate required)/],
      [
        { ...options.tls, cert: certFile, key: keyFile },
        /TLS with .* failed: .*(bad certificate|unknown ca)/,
      ],
    ] as const) {
      await expect(join(1, {}, { tls })).rejects.toMatchObject(refusedWith(pattern));
    }
  });
});

test("a start fails for a login that etcd would ignore, and for a server that has no gateway", async () => {
  const login = { user: "a", password: "b" };
  await expect(clusterOn(await ownEtcd(), { login }).join(1)).rejects.toMatchObject(
    refusedWith(/not enabled/),
  );
  const plain = await ownEtcd({ flags: ["--enable-grpc-gateway=false"] });
  await expect(clusterOn(plain).join(1)).rejects.toMatchObject(refusedWith(/must be the client URL of etcd/));
});

describe("a local etcd", () => {
  test("says why it cannot start", async () => {
    const dataDir = temporaryFolder();
    const port = portOf(await ownEtcd());
    await expect(startLocalEtcd({ dataDir, port })).rejects.toMatchObject(
      refusedWith(/address already in use/),
    );
    vi.stubEnv("PATH", dataDir);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(startLocalEtcd({ dataDir })).rejects.toMatchObject(refusedWith(/not on PATH/));
  });

  test("stops when asked", async () => {
    const { pid, stop } = await startLocalEtcd({ dataDir: temporaryFolder() });
    await stop();
    expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  });
});
