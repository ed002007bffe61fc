import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { type BucketCall, Faults } from "./faults";

const SLOW_DOWN = "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>";

/** An HTTP proxy on loopback, with `faults`, in front of the S3 service on that port. It cannot make a write `unconditional`, since the condition is signed. */
export async function startS3Proxy({ port }: { readonly port: number }) {
  const faults = new Faults();
  const forward = async (asked: IncomingMessage, answer: ServerResponse) => {
    const body = await buffer(asked);
    const fault = await faults.admit(describe(asked));
    if (fault === "down") return void answer.destroy();
    if (fault === "failing") return void answer.writeHead(503).end(SLOW_DOWN);
    const { method, url: path, headers } = asked;
    const upstream = request({ host: "127.0.0.1", port, method, path, headers });
    const [result]: IncomingMessage[] = await once(upstream.end(body), "response");
    if (fault === "answer-lost") answer.destroy();
    else answer.writeHead(result.statusCode as number, result.headers);
    pipeline(result, answer, () => {});
  };
  const server = createServer((asked, answer) => void forward(asked, answer).catch(() => answer.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    faults,
    stop() {
      faults.end();
      server.close().closeAllConnections();
    },
  };
}

function describe({ method, url = "" }: IncomingMessage): BucketCall {
  const key = decodeURIComponent(url);
  if (method === "GET") return { kind: url.includes("list-type=") ? "list" : "get", key };
  return { kind: method === "PUT" ? "put" : "delete", key };
}
