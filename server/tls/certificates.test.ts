import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeAuthority } from "../../engine/testing/certificates";
import { recordingLogger } from "../../engine/testing/log";
import { WatchedCertificate } from "./watched-certificate";

const folder = mkdtempSync(join(tmpdir(), "braidmq-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));
const { issue } = makeAuthority(folder);
const [one, two] = [issue("one"), issue("two")];
const locked = issue("locked", { passphrase: "open sesame" });
const expired = issue("expired", { days: -1 });

function fileWith(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const load = ({ certFile, keyFile, caFile, ...more }) =>
  WatchedCertificate.load({
    cert: { path: certFile, source: "--tls-cert" },
    key: { path: keyFile, source: "--tls-key" },
    ca: caFile && { path: caFile, source: "--tls-ca" },
    ...more,
  });

test.each([
  [/Cannot read the file of --tls-key: ENOENT/, { ...one, keyFile: join(folder, "missing") }],
  [
    /two.key \(--tls-key\) does not match the first certificate in .*one.crt/,
    { ...one, keyFile: two.keyFile },
  ],
  [/\(--tls-cert\) holds no certificate/, { ...one, certFile: one.keyFile }],
  [
    /\(--tls-cert\) holds .* cut short/,
    { ...one, certFile: fileWith("chain", one.pem.cert + one.pem.ca.slice(0, 99)) },
  ],
  [/holds no whole private key/, { ...one, keyFile: fileWith("half", one.pem.key.slice(0, 99)) }],
  [/\(--tls-ca\) holds no certificate/, { ...one, caFile: fileWith("empty", "") }],
  [/\(--tls-cert\) expired at/, expired],
  [/\(--tls-ca\) expired at/, { ...one, caFile: expired.certFile }],
  [/is encrypted: set BRAIDMQ_TLS_KEY_PASSPHRASE/, locked],
  [/PASSPHRASE does not open/, { ...locked, passphrase: "wrong" }],
  [/does not name node-1, which other nodes dial/, { ...one, peerHost: "node-1" }],
  [
    /serverAuth and clientAuth/,
    { ...issue("web", { extensions: ["extendedKeyUsage=serverAuth"] }), peerHost: "web" },
  ],
])("bad files are refused: %s", async (message, files) => {
  await expect(load(files)).rejects.toMatchObject({
    code: "CANNOT_START",
    message: expect.stringMatching(message),
  });
});

test("an encrypted key opens, and an authority that has expired may stay beside its successor", async () => {
  const caFile = fileWith("both", expired.pem.cert + one.pem.ca);
  const { pem } = await load({ ...locked, caFile, passphrase: "open sesame", peerHost: "localhost" });
  expect(pem.key).toContain("BEGIN PRIVATE KEY");
});

test("a swapped link to the folder is followed, and a half-replaced pair is not", async () => {
  for (const [name, { certFile, keyFile }] of Object.entries({ old: one, new: two })) {
    mkdirSync(join(folder, name));
    copyFileSync(certFile, join(folder, name, "crt"));
    copyFileSync(keyFile, join(folder, name, "key"));
    symlinkSync(name, join(folder, `to-${name}`));
  }
  const [certFile, keyFile] = ["crt", "key"].map((name) => join(folder, "to-old", name));
  const [used, logger, stop] = [[], recordingLogger(), new AbortController()];
  onTestFinished(() => stop.abort());
  const reload = (await load({ certFile, keyFile })).watch(
    async ({ cert }) => used.push(cert),
    logger,
    stop.signal,
  );

  renameSync(join(folder, "to-new"), join(folder, "to-old"));
  await expect.poll(() => used).toEqual([two.pem.cert]);

  copyFileSync(one.certFile, certFile);
  await reload();
  expect(logger.lines.at(-1)).toMatch(/Keeping the old certificate.*does not match/);
  copyFileSync(one.keyFile, keyFile);
  await reload();
  expect(used).toEqual([two.pem.cert, one.pem.cert]);
});
