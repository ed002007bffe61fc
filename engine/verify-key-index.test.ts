import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openTopic } from "./admin/messages/testing/fixture";
import { flipByte } from "./storage/key-index/testing/fixture";
import { verifyDataDir } from "./verify";

test.each(["kv", "segment"])("verify names a damaged key index on %s, and rebuilds it", async (storage) => {
  const { broker, append, partition } = await openTopic({ storage });
  await append(0, [{ key: "k" }]);
  await broker.keyIndex.catchUp();
  const [segment] = await partition().spans[0].log.segments(0, 1);
  const file = segment.file.replace(".log", ".keys");
  await broker.close();
  const { dataDir } = broker;
  const problems = async (rebuildIndexes) =>
    (await verifyDataDir({ dataDir, rebuildIndexes, onProgress() {} })).problems;

  expect(await problems(false)).toEqual([]);
  flipByte(join(dataDir, file), 70);
  expect(await problems(false)).toMatchObject([{ file }]);
  expect(await problems(true)).toEqual([]);
  expect(existsSync(join(dataDir, file))).toBe(true);
});
