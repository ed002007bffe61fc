import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { send } from "./answer";
import { ApiRequest } from "./request";

const LONG = "a".repeat(5000);
const REMOTE = "192.0.2.1";

/** The server is on loopback. `address` is only what the visitor is said to have. */
async function fetchAnswer(answer, address, accepted = "gzip") {
  const server = createServer((incoming, response) =>
    send(new ApiRequest(incoming, response, { address }), response, answer).catch(() => {}),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return fetch(`http://127.0.0.1:${server.address().port}`, { headers: { "accept-encoding": accepted } });
}

test.each([
  ["application/json", REMOTE, "br, gzip;q=0.5", "gzip"],
  ["text/csv", REMOTE, "gzip", "gzip"],
  ["application/json", REMOTE, "gzip;q=0, br", null],
  ["application/json", "::ffff:127.0.0.1", "gzip", null],
  ["application/octet-stream", REMOTE, "gzip", null],
  ["text/event-stream", REMOTE, "gzip", null],
])("%s for %s, which takes %s, has the encoding %s", async (type, address, accepted, encoding) => {
  for (const body of [LONG, Readable.from([Buffer.from(LONG)])]) {
    const response = await fetchAnswer({ headers: { "content-type": type }, body }, address, accepted);
    expect([response.headers.get("content-encoding"), await response.text()]).toEqual([encoding, LONG]);
  }
});

test.each([REMOTE, "127.0.0.1"])("a stream that fails does not look complete to %s", async (address) => {
  async function* body() {
    yield Buffer.from(LONG);
    throw new Error("The topic is gone");
  }
  const answer = fetchAnswer({ headers: { "content-type": "text/csv" }, body: body() }, address);
  await expect(answer.then((response) => response.text())).rejects.toThrow();
});
