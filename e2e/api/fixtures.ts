import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { type IncomingHttpHeaders, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import type { LiveEvent } from "../../server/api/router";
import { type NodeOptions, type RunningNode, startNode } from "../support/node";

export async function nodeForTest(options?: NodeOptions): Promise<RunningNode> {
  const node = await startNode(options);
  onTestFinished(async () => void (await node.stop()));
  return node;
}

/** One node for all of a file's tests. */
export function nodeForFile(options?: NodeOptions): () => RunningNode {
  let node: RunningNode;
  beforeAll(async () => {
    node = await startNode(options);
  });
  afterAll(() => node?.stop());
  return () => node;
}

export async function folderForTest(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "braidmq-e2e-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export async function kcat(node: RunningNode, args: string[], input = ""): Promise<string> {
  const running = promisify(execFile)("kcat", ["-b", node.kafkaAddress, ...args]);
  running.child.stdin?.end(input);
  return (await running).stdout;
}

/** For the headers and paths that `fetch` will not send. */
export function rawRequest(
  node: RunningNode,
  options: { method?: string; path: string; headers?: Record<string, string>; body?: string | Buffer },
): Promise<{ status: number | undefined; headers: IncomingHttpHeaders; text: string }> {
  return new Promise((resolve, reject) => {
    request({ host: "127.0.0.1", port: node.httpPort, agent: false, ...options }, (response) =>
      text(response).then(
        (body) => resolve({ status: response.statusCode, headers: response.headers, text: body }),
        reject,
      ),
    )
      .on("error", reject)
      .end(options.body);
  });
}

/** Opens the live stream. The function that it returns waits for the next event that `wanted` accepts. */
export async function openLive(node: RunningNode, input: object) {
  const closing = new AbortController();
  onTestFinished(() => closing.abort());
  const query = new URLSearchParams({ input: JSON.stringify(input) });
  const response = await fetch(`${node.httpUrl}/api/trpc/live?${query}`, { signal: closing.signal });
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  return async (wanted: (event: LiveEvent) => unknown = () => true): Promise<LiveEvent> => {
    for (;;) {
      const end = unread.indexOf("\n\n");
      if (end < 0) {
        const { done, value } = await reader.read();
        if (done) throw new Error("The stream ended");
        unread += value;
        continue;
      }
      const data = /^\n*data: (.*)/.exec(unread.slice(0, end))?.[1];
      unread = unread.slice(end + 2);
      if (data && wanted(JSON.parse(data))) return JSON.parse(data);
    }
  };
}
