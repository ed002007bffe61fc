import { expect, test } from "vitest";
import { ERROR } from "./errors";
import { MAX_REQUEST_BYTES } from "./session";
import { batchOf, startKafka, versionsOf } from "./testing/kafka-fixture";
import { encodeRequest } from "./testing/raw-client";
import { APIS } from "./wire/apis";
import { MAX_REQUEST_ITEMS } from "./wire/wire-reader";

function edited(bytes, edit) {
  edit(bytes);
  return bytes;
}

test("an ApiVersions request from the future is answered in version 0, and the connection stays open", async () => {
  const { client } = await startKafka();
  const future = edited(encodeRequest("ApiVersions", {}), (bytes) => bytes.writeInt16BE(99, 6));
  expect(await client.exchange(future, "ApiVersions", 0)).toMatchObject({
    errorCode: ERROR.UNSUPPORTED_VERSION,
    apis: [{ key: 18, minVersion: 0, maxVersion: 4 }],
  });
  for (const version of versionsOf("ApiVersions")) {
    expect((await client.call("ApiVersions", {}, version)).apis).toHaveLength(Object.keys(APIS).length);
  }
});

const named = (name) => encodeRequest("Metadata", { topics: [{ name }] }, 1);

test.each([
  [
    "an oversized frame",
    edited(Buffer.alloc(4), (bytes) => bytes.writeInt32BE(MAX_REQUEST_BYTES + 1)),
    /over the limit/,
  ],
  ["a negative size", Buffer.alloc(4, 0xff), /over the limit/],
  ["HTTP", Buffer.from("POST / HTTP/1.1\r\n\r\n"), /HTTP/],
  ["an empty frame", Buffer.alloc(4), /does not fit/],
  ["an unknown API", edited(named("t"), (bytes) => bytes.writeInt16BE(999, 4)), /API 999/],
  ["a version that is not served", encodeRequest("Fetch", {}, 3), /Version 3/],
  [
    "a list longer than its frame",
    edited(named("t"), (bytes) => bytes.writeInt32BE(2 ** 30, 18)),
    /does not fit/,
  ],
  [
    "too many items",
    encodeRequest("DeleteTopics", { names: Array(MAX_REQUEST_ITEMS + 1).fill("") }, 1),
    /items/,
  ],
  ["a name that is not UTF-8", named("tt").fill(0xff, 24), /UTF-8/],
  [
    "a string too long to send back",
    encodeRequest("Metadata", { topics: [{ name: "x".repeat(40_000) }] }),
    /longer/,
  ],
])("%s closes that connection only", async (_name, bytes, reason) => {
  const { client, dial, logger } = await startKafka();
  const offender = dial();
  offender.socket.write(bytes);
  await offender.closed;
  expect(logger.warn.mock.calls[0][0].reason).toMatch(reason);
  expect((await client.produce("t", batchOf(["a"]))).baseOffset).toBe(0);
});

test("closing the listener answers every produce that it stored", async () => {
  const { broker, topic, client, listener } = await startKafka({ storage: "segment" });
  const answers = Array.from({ length: 500 }, () =>
    client.produce("t", batchOf(["x".repeat(10_000)])).catch(() => undefined),
  );
  await answers[0];
  await listener.close();
  const acknowledged = (await Promise.all(answers)).filter((answer) => answer?.errorCode === 0);
  expect(acknowledged).toHaveLength(broker.topics.partition(topic, 0).endOffset);
});
