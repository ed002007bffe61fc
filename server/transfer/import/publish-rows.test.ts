import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { allPages, itemsOf, openTopic, times } from "../../../engine/admin/messages/testing/fixture";
import { BrokerError } from "../../../engine/common/errors";
import { publishRows } from "./publish-rows";

test("a failure while writing leaves no hole, and says how far the import came", async () => {
  const { admin, topic } = await openTopic({ partitions: 2 });
  const view = { name: "t", ...topic.settings, partitions: [{}, {}] };
  const rows = times(6000, (n) => ({
    line: n + 1,
    partition: n % 2,
    message: { value: `${n}`.padEnd(1000) },
  }));
  let calls = 0;
  const publish = (request) =>
    ++calls === 7 ? Promise.reject(new BrokerError("DISK_FULL", "No room")) : admin.publish(request);

  const error = await publishRows({ publish }, view, Readable.from([rows])).catch((thrown) => thrown);

  const stored = itemsOf(await allPages(admin.readMessages, { name: "t", limit: 1000 }));
  expect(error).toMatchObject({
    code: "DISK_FULL",
    message: expect.stringContaining(`after ${stored.length} messages`),
  });
  expect(stored.every(({ partition, offset, value }) => Number(value) === offset * 2 + partition)).toBe(true);
  const promised = Number(/before line (\d+)/.exec(error.message)[1]) - 1;
  expect(promised).toBeGreaterThan(0);
  expect(stored.filter(({ value }) => Number(value) < promised)).toHaveLength(promised);
});
