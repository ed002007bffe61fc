import { expect, onTestFinished, test } from "vitest";
import { startNode } from "../support/node";
import { runBraidmq } from "../support/process";
import { makeTls } from "../support/tls";

test("health follows the node's variables to TLS, and fails with the node's answer", async () => {
  const tls = makeTls();
  onTestFinished(tls.remove);
  const node = await startNode({ tls });
  onTestFinished(() => node.stop());
  const env = { BRAIDMQ_HTTP_PORT: `${node.httpPort}` };
  const BRAIDMQ_TLS_CERT = tls.server.certFile;
  // On a busy machine an answer can come too late.
  await expect
    .poll(() => runBraidmq(["health", "--ready"], { env: { ...env, BRAIDMQ_TLS_CERT } }))
    .toMatchObject({ code: 0, stdout: '{"status":"ready"}\n' });
  await expect
    .poll(() => runBraidmq(["health"], { env }))
    .toMatchObject({ code: 1, stderr: expect.stringContaining("This port speaks TLS") });
});
