import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../../testing/broker";
import { IndexStore } from "./index-store";

test("a new index notices that LevelDB has lost its first writes and kept later ones", async () => {
  const directory = temporaryFolder();
  const store = new IndexStore(directory);
  await store.load();
  // Enough to pass the first 32 KiB of LevelDB's log, which are skipped as one.
  for (let position = 1; position <= 400; position++)
    await store.commit(store.begin(), { file: 1, position });
  await store.close();
  const path = join(directory, readdirSync(directory).find((name) => name.endsWith(".log")) as string);
  writeFileSync(path, readFileSync(path).fill(0xff, 0, 4));

  const again = new IndexStore(directory);
  onTestFinished(() => again.close());
  await expect(again.load()).rejects.toThrow("a write was lost");
});
