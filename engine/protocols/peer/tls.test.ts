import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { makeAuthority } from "../../testing/certificates";
import { Certificate } from "../transport/certificate";
import { network } from "./testing/nodes";

const folder = mkdtempSync(join(tmpdir(), "braidmq-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));
const { ca, issue } = makeAuthority(folder);
const own = issue("node").pem;
const foreign = makeAuthority(folder, "other").issue("foreign").pem;

const tlsOf = (pem, allowsPlaintext = false) => ({
  certificate: new Certificate(pem),
  clientAuth: "required",
  logins: [],
  allowsPlaintext,
});

async function pair(first, second) {
  const { start } = network();
  const nodes = [await start(1, first), await start(2, second)];
  for (const node of nodes) node.serve("echo", (request) => request);
  return nodes;
}

test.each([
  ["TLS and TLS", tlsOf(own), tlsOf(own)],
  ["both and TLS", tlsOf(own, true), tlsOf(own)],
  ["both and plain text", tlsOf(own, true), undefined],
])("nodes with %s call each other", async (_name, first, second) => {
  const [one, two] = await pair({ tls: first }, { tls: second });
  const long = "x".repeat(1_000_000);
  expect([await one.call(2, "echo", long), await two.call(1, "echo", "b")]).toEqual([long, "b"]);
});

test.each([
  [
    "another authority",
    { tls: tlsOf({ ...foreign, ca }) },
    [/TLS failed: unable to verify/, /certificate is not trusted/],
  ],
  ["another secret", { tls: tlsOf(own), secret: "other" }, [/different cluster secrets/]],
  ["no TLS", {}, [/plain text to a TLS port/]],
])("a node with %s is neither called nor heard", async (_name, second, reasons) => {
  const [one, two] = await pair({ tls: tlsOf(own) }, second);
  await expect(one.call(2, "echo", "a")).rejects.toMatchObject({ code: "NODE_UNREACHABLE" });
  await expect(two.call(1, "echo", "b")).rejects.toMatchObject({ code: "NODE_UNREACHABLE" });
  for (const reason of reasons) await expect.poll(() => one.log.join()).toMatch(reason);
});

test("a node whose certificate names another host is called only once that is replaced", async () => {
  const tls = tlsOf(issue("elsewhere", { extensions: ["subjectAltName=DNS:elsewhere"] }).pem);
  const [one] = await pair({ tls: tlsOf(own) }, { tls });
  await expect(one.call(2, "echo", "a")).rejects.toThrow("127.0.0.1 is not in the cert's list");
  tls.certificate.replace(own);
  expect(await one.call(2, "echo", "a")).toBe("a");
});
