/** Certificates for nodes of the built product and their clients. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type Authority,
  type Issued,
  type IssueOptions,
  makeAuthority,
} from "../../engine/testing/certificates";

export interface TestTls extends Authority {
  readonly folder: string;
  readonly server: Issued;
  /** The flags that turn TLS on. */
  readonly args: string[];
  remove(): void;
}

/** Pass it to `startNode` or `startCluster` as `tls`. `issue("alice")` makes a client's certificate. */
export function makeTls(serverOptions?: IssueOptions): TestTls {
  const folder = mkdtempSync(join(tmpdir(), "braidmq-tls-"));
  const authority = makeAuthority(folder);
  const server = authority.issue("server", serverOptions);
  return {
    ...authority,
    folder,
    server,
    args: ["--tls-cert", server.certFile, "--tls-key", server.keyFile, "--tls-ca", server.caFile],
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
