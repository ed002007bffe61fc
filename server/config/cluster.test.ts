import { hostname } from "node:os";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { planCluster } from "./cluster";
import { type Environment, type Flags, loadSettings } from "./load";

const SECRET = { BRAIDMQ_CLUSTER_SECRET: "a secret of some length" };
const etcd = "https://a.test:2379";
const file = fileURLToPath(import.meta.url);

const planFor = async (flags: Flags, environment: Environment = SECRET) =>
  planCluster(await loadSettings(flags, environment));

test("a node is single unless it is given an etcd", async () => {
  expect(await planFor({ nodeId: "4" }, {})).toBeUndefined();
});

test("an etcd and a secret are enough", async () => {
  expect(await planFor({ etcd: "http://a.test:2379/, http://b.test:2379" })).toEqual({
    options: {
      etcd: { endpoints: ["http://a.test:2379", "http://b.test:2379"], prefix: "/braidmq/", leaseSeconds: 2 },
      secret: SECRET.BRAIDMQ_CLUSTER_SECRET,
      bindHost: "127.0.0.1",
      peer: { host: "127.0.0.1", port: 9093 },
      maxLagMs: 10_000,
    },
    warnings: [],
  });
});

test("every setting reaches the options", async () => {
  const flags = { etcd, etcdPrefix: "/blue/", etcdUser: "mq", etcdCa: file, etcdCert: file, etcdKey: file };
  const plan = await planFor(
    { ...flags, sessionTimeout: "1m", replicaLagLimit: "1.5s", peerPort: "7" },
    { ...SECRET, BRAIDMQ_ETCD_PASSWORD: "hunter2" },
  );
  expect(plan?.options).toMatchObject({
    etcd: {
      prefix: "/blue/",
      leaseSeconds: 60,
      login: { user: "mq", password: "hunter2" },
      tls: { ca: file, cert: file, key: file },
    },
    peer: { port: 7 },
    maxLagMs: 1500,
  });
});

test.each([
  [{ advertisedHost: "a.test" }, "127.0.0.1", "a.test"],
  [{ peerHost: "192.0.2.1" }, "192.0.2.1", "192.0.2.1"],
  [{ host: "0.0.0.0" }, "0.0.0.0", hostname().toLowerCase()],
  [{ host: "::", advertisedHost: "a.test", peerHost: "b.test" }, "::", "b.test"],
])("with %j, peers are heard on %s and told %s", async (flags, bindHost, host) => {
  expect((await planFor({ etcd, ...flags }))?.options).toMatchObject({ bindHost, peer: { host } });
});

test("a short secret draws a warning once the peer port leaves loopback", async () => {
  const short = { BRAIDMQ_CLUSTER_SECRET: "short" };
  expect((await planFor({ etcd }, short))?.warnings).toEqual([]);
  expect((await planFor({ etcd, peerHost: "192.0.2.1" }, short))?.warnings).toHaveLength(1);
});

test.each<[Flags, Environment, RegExp]>([
  [{ peerPort: "9093" }, {}, /^--peer-port is for a cluster: add --etcd/],
  [{}, { BRAIDMQ_SESSION_TIMEOUT: "3s" }, /^BRAIDMQ_SESSION_TIMEOUT is for a cluster/],
  [{}, SECRET, /^BRAIDMQ_CLUSTER_SECRET is for a cluster: add --etcd, or remove it$/],
  [{ etcd }, {}, /needs BRAIDMQ_CLUSTER_SECRET/],
  [{ etcd: "a.test:2379" }, SECRET, /such as http:\/\/127\.0\.0\.1:2379$/],
  [{ etcd: "" }, SECRET, /--etcd names no URL/],
  [{ etcd: "http://mq:hunter2@a.test" }, SECRET, /^--etcd cannot be "http:\/\/\*\*\*@a\.test"/],
  [{ etcd, peerHost: "0.0.0.0" }, SECRET, /--peer-host cannot be 0\.0\.0\.0/],
  [{ etcd, etcdUser: "mq" }, SECRET, /BRAIDMQ_ETCD_PASSWORD go together/],
  [{ etcd }, { ...SECRET, BRAIDMQ_ETCD_PASSWORD: "hunter2" }, /--etcd-user and/],
  [{ etcd, etcdCert: file }, SECRET, /--etcd-key go together/],
  [{ etcd, etcdCa: "missing.pem" }, SECRET, /Cannot read the file of --etcd-ca: .*missing\.pem/],
  [
    { etcd: `${etcd},http://b.test`, etcdCa: file },
    SECRET,
    /--etcd-ca needs https .* http:\/\/b\.test is not/,
  ],
])("%j with %j is refused", async (flags, environment, message) => {
  await expect(planFor(flags, environment)).rejects.toThrow(message);
});
