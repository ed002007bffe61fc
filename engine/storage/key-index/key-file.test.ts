import { expect, test, vi } from "vitest";
import { KeyFile } from "./key-file";
import { IndexedStorage, record } from "./testing/fixture";

test("a read that a stop cuts short is no damage", async () => {
  const indexed = await IndexedStorage.open("kv");
  await indexed.append([1], [record("a")]);
  const onSectionsLost = vi.fn();
  const keyFile = new KeyFile([...indexed.engine.allFiles()][0], onSectionsLost);
  const section = {};
  keyFile.sections = [section];
  const stopped = keyFile.reading(section, async () => AbortSignal.abort().throwIfAborted());
  await expect(stopped).rejects.toMatchObject({ name: "AbortError" });
  expect(onSectionsLost).not.toHaveBeenCalled();
});
