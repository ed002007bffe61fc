import { expect, test, vi } from "vitest";
import { batchOf } from "../../testing/messages";
import { readLog, SMALL_FILES, STAMP, storageFixture } from "../testing/storage-fixture";

test("entries that a truncation cuts are not stored again while it runs", async () => {
  const fixture = await storageFixture();
  const log = fixture.log("segment", 100);
  const append = (value) => {
    log.append(batchOf([value]), STAMP, SMALL_FILES);
    return log.progress.sync();
  };
  await append("kept");
  const { index } = log.list.active;
  index.store();
  await append("cut");
  // As the timer does that records a sync.
  vi.spyOn(index.handle, "sync").mockImplementation(async () => index.store());

  await log.truncate(1);
  index.store();
  expect(await log.entries(0, 10)).toHaveLength(1);
  await append("next");
  expect((await readLog(log)).map(({ value }) => value)).toEqual(["kept", "next"]);
  expect(fixture.warnings).toEqual([]);
});
