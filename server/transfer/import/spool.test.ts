import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { collect } from "../testing/files";
import { Spool } from "./spool";

test("an endless upload is refused at the limit", async () => {
  async function* endless() {
    for (;;) yield Buffer.alloc(400);
  }
  await expect(Spool.receive(endless(), 1000)).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE" });
});

test("a spool can be read twice, and has no name on disk", async () => {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-spool-"));
  vi.stubEnv("TMPDIR", folder);
  const spool = await Spool.receive(Readable.from([Buffer.from("ab"), Buffer.from("c")]));
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await spool.close();
    await rm(folder, { recursive: true });
  });
  expect(await readdir(folder)).toEqual([]);
  expect([await collect(spool.text()), await collect(spool.text())]).toEqual([["abc"], ["abc"]]);
});
