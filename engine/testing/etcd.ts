/** A real etcd on loopback, in a temporary folder, for unit tests, e2e tests and benchmarks. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startLocalEtcd } from "../cluster/etcd/local-etcd";
import type { EtcdOptions } from "../cluster/types";
import { makeAuthority } from "./certificates";
import { freePort } from "./ports";

export interface TestEtcdOptions {
  /** Serves only TLS, and only to clients with a certificate. */
  readonly tls?: boolean;
  readonly flags?: readonly string[];
}

export type TestEtcd = Awaited<ReturnType<typeof startEtcd>>;

export async function startEtcd({ tls, flags = [] }: TestEtcdOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), "braidmq-etcd-"));
  const certificates = tls ? makeCertificates(folder) : undefined;
  const dataDir = join(folder, "data");
  const launch = (port: number) => startLocalEtcd({ dataDir, port, flags, tls: certificates?.server });
  let etcd = await launch(await freePort());

  const kill = async () => {
    etcd.signal("SIGKILL");
    await etcd.exited;
  };
  return {
    url: etcd.url,
    dataDir,
    /** What a node needs to reach it. Clusters with different prefixes can share it. */
    options: (overrides: Partial<EtcdOptions> = {}): EtcdOptions => ({
      endpoints: [etcd.url],
      prefix: "/braidmq/",
      leaseSeconds: 2,
      tls: certificates && {
        ca: certificates.client.caFile,
        cert: certificates.client.certFile,
        key: certificates.client.keyFile,
      },
      ...overrides,
    }),
    pause: () => etcd.signal("SIGSTOP"),
    resume: () => etcd.signal("SIGCONT"),
    kill,
    /** On the same port and data. Kills it first if it runs. */
    async restart() {
      await kill();
      etcd = await launch(etcd.port);
    },
    /** Kills it and removes its folder. */
    async stop() {
      await kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A new authority, and the paths of a server's and a client's certificate from it. */
export function makeCertificates(folder: string) {
  const { issue } = makeAuthority(folder);
  return {
    server: issue("server", { subject: "/O=etcd" }),
    // With logins on, etcd's gateway refuses a client certificate that has a common name.
    client: issue("client", { subject: "/O=BraidMQ" }),
  };
}
