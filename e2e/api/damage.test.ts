import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runBraidmq } from "../support/process";
import { nodeForTest } from "./fixtures";

test.each(["segment", "kv"])(
  "verify, the alerts and the topic's health all name damage on %s",
  async (storage) => {
    const node = await nodeForTest();
    const verify = (...args: string[]) => runBraidmq(["verify", "--data-dir", node.dataDir, ...args]);
    await node.api("POST", "/topics", { name: "hit", storage });
    await node.api("POST", "/topics", { name: "spared", storage: "segment" });
    for (const value of ["before", "the middle message", "after"]) {
      await node.api("POST", "/topics/hit/messages", { messages: [{ value }] });
      await node.api("POST", "/topics/spared/messages", { messages: [{ value }] });
    }
    const [{ file }] = (await node.api("GET", "/topics/hit/partitions/0/segments")).items;
    expect(await verify()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^braidmq: .*(another process|in use).*\n$/i),
    });

    await node.kill("SIGTERM");
    expect(await verify("--rebuild-indexes")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("no problems"),
      stderr: expect.stringContaining("100%"),
    });

    const bytes = await readFile(join(node.dataDir, file));
    bytes[bytes.indexOf("the middle message")] ^= 1;
    await writeFile(join(node.dataDir, file), bytes);
    expect(await verify()).toMatchObject({ code: 1, stdout: expect.stringContaining(`${file} at byte `) });

    await node.restart();
    expect(await node.request("GET", "/topics/hit/messages?offset=1")).toMatchObject({
      status: 500,
      body: { code: "DATA_DAMAGED", message: expect.stringContaining(file) },
    });
    const namesWith = async (health: string) =>
      (await node.api("GET", `/topics?health=${health}`)).items.map(({ name }) => name);
    expect([await namesWith("damaged"), await namesWith("healthy")]).toEqual([["hit"], ["spared"]]);
    expect((await node.api("GET", "/topics/hit")).health).toBe("damaged");
    expect((await node.api("GET", "/alerts")).items[0]).toMatchObject({
      severity: "critical",
      topic: "hit",
      message: expect.stringContaining(file),
    });
    expect((await node.api("GET", "/topics/spared/messages")).items).toHaveLength(3);
  },
);

test("verify refuses a folder that holds no data", async () => {
  const { code, stdout, stderr } = await runBraidmq(["verify", "--data-dir", "no-such-folder"]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("no-such-folder")]);
});
