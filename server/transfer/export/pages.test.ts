import { expect, test } from "vitest";
import { openTopic, recordOf, times } from "../../../engine/admin/messages/testing/fixture";
import { BATCH_HEADER_BYTES, sealBatch } from "../../../engine/records/batch-header";
import { buildBatch } from "../../../engine/records/build-batch";
import { collect } from "../testing/files";
import { openPages } from "./pages";

const running = new AbortController().signal;

test("every partition ends where it did when the export began", async () => {
  const { admin, append } = await openTopic({ partitions: 2 });
  await append(
    0,
    times(5000, () => ({})),
  );
  const pages = await openPages(admin, { name: "t" }, running);
  await Promise.all([append(0, [{}]), append(1, [{}])]);
  expect(await collect(pages)).toHaveLength(5000);
});

test("records that cannot be decoded fail the export", async () => {
  const { admin, append, appendBatch } = await openTopic();
  await append(
    0,
    times(5000, () => ({})),
  );
  await appendBatch(
    0,
    sealBatch(buildBatch([recordOf({})], { compression: "gzip" }).fill(0, BATCH_HEADER_BYTES + 10)),
  );
  const pages = await openPages(admin, { name: "t" }, running);
  await expect(collect(pages)).rejects.toThrow("Offsets 5000 to 5000 of partition 0 cannot be read");
});

test("reading stops when the client leaves", async () => {
  const { admin, append } = await openTopic();
  await append(
    0,
    times(5000, () => ({})),
  );
  const pages = await openPages(admin, { name: "t" }, AbortSignal.abort());
  await expect(collect(pages)).rejects.toThrow("aborted");
});
