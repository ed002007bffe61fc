/** A real etcd on loopback, in a temporary folder, for unit tests, e2e tests and benchmarks. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startLocalEtcd } from "../cluster/etcd/local-etcd";
import type { EtcdOptions } from "../cluster/types";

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
  const launch = (port?: number) => startLocalEtcd({ dataDir, port, flags, tls: certificates?.server });
  let etcd = await launch();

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
  const caFile = join(folder, "ca.crt");
  const make = (name: string, subject: string, ...more: string[]) => {
    const [certFile, keyFile] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    const request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(" ");
    execFileSync("openssl", [...request, "-subj", subject, "-out", certFile, "-keyout", keyFile, ...more], {
      stdio: "pipe",
    });
    return { caFile, certFile, keyFile };
  };
  const signed = ["-CA", caFile, "-CAkey", make("ca", "/CN=Test authority").keyFile];
  return {
    server: make("server", "/O=etcd", ...signed, "-addext", "subjectAltName=IP:127.0.0.1"),
    // With logins on, etcd's gateway refuses a client certificate that has a common name.
    client: make("client", "/O=BraidMQ", ...signed),
  };
}
