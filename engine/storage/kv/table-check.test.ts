import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, flipByte } from "../../testing/folders";
import { fill, storageFixture } from "../testing/storage-fixture";
import { checkTables } from "./table-check";

test("a flipped bit in any block of a table is found before LevelDB reads it", async () => {
  const fixture = await storageFixture({ fileBytes: 2 ** 20 });
  fill(fixture.log("kv"), 3_000);
  await fixture.reopen();
  await fixture.close();
  const directory = join(fixture.dataDir, "kv-index");
  const path = join(directory, filesIn(directory, /\.ldb$/)[0]);
  await checkTables(directory);
  for (let position = statSync(path).size - 48; position >= 0; position -= 97) {
    flipByte(path, position);
    await expect(checkTables(directory), `byte ${position}`).rejects.toThrow(/fails a checksum/);
    flipByte(path, position);
  }
});
