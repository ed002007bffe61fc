/** Holds the console's streams open and repeats its polls, spread over their interval, until it is ended. */
import { Agent, get, type IncomingMessage } from "node:http";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConsoleRequest } from "./console-replay";

const requests: ConsoleRequest[] = JSON.parse(process.argv[2] ?? "[]");
const agent = new Agent({ keepAlive: true });

async function ask({ url, headers }: ConsoleRequest): Promise<void> {
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    get(url, { agent, headers: { "accept-encoding": "gzip", ...headers } }, resolve).on("error", reject),
  );
  if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode}`);
  await finished(response.resume());
}

async function repeat(request: ConsoleRequest, share: number): Promise<void> {
  if (request.intervalMs === undefined) {
    await ask(request);
    throw new Error(`The stream ${request.url} ended`);
  }
  await sleep(share * request.intervalMs);
  for (;;) await Promise.all([ask(request), sleep(request.intervalMs)]);
}

process.stdout.write("replaying\n");
await Promise.all(requests.map((request, index) => repeat(request, index / requests.length)));
