/** What every client command does around its work. */
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../engine/common/errors";
import { type Client, createClient, isClientError } from "../client";
import { note } from "./output";
import { visible } from "./visible";

export const codeOf = (error: unknown): string | undefined =>
  isClientError(error) ? error.data?.brokerCode : undefined;

function hintFor(error: unknown): string {
  if (codeOf(error) === "UNAUTHENTICATED")
    return process.env.BRAIDMQ_TOKEN ? "\nCheck BRAIDMQ_TOKEN." : "\nSet BRAIDMQ_TOKEN to an API token.";
  return /ECONNREFUSED|ENOTFOUND/.test(messageOf(error))
    ? "\nIs the node running? BRAIDMQ_URL or --url names it."
    : "";
}

function fail(error: unknown): never {
  note(`braidmq: ${messageOf(error)}${hintFor(error)}`);
  process.exit(1);
}

export async function runCommand(
  url: string | undefined,
  work: (client: Client) => Promise<void>,
): Promise<void> {
  // A reader such as `head` has seen enough.
  process.stdout.on("error", (error) => (hasCode(error, "EPIPE") ? process.exit(0) : fail(error)));
  try {
    await work(createClient({ url }));
  } catch (error) {
    fail(error);
  }
}

/** Only a person is asked. A script has said what it wants. */
export const wouldAsk = ({ yes, dryRun }: { yes?: boolean; dryRun?: boolean }): boolean =>
  !yes && !dryRun && process.stdin.isTTY && process.stderr.isTTY;

export async function confirm(question: string): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${visible(question)} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Stopped, as you asked");
}

const RETRY_MS = 250;
const PATIENCE_MS = 30_000;

/** 429 and 503 promise that nothing was done. A read may also be repeated when no node answered. */
export async function patiently<Value>(
  call: () => Promise<Value>,
  { outlastsNode = false } = {},
): Promise<Value> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let hasSaid = false; ; await sleep(RETRY_MS)) {
    try {
      return await call();
    } catch (error) {
      if (!isClientError(error)) throw error;
      if (codeOf(error) === "RATE_LIMITED") continue;
      const isPassing = error.data ? error.data.httpStatus === 503 : outlastsNode;
      if (!isPassing || (!outlastsNode && performance.now() > deadline)) throw error;
      if (!hasSaid) note(`braidmq: ${error.message}. Trying again`);
      hasSaid = true;
    }
  }
}

export async function* pagesOf<Page extends { nextCursor: string | null }>(
  list: (page: { limit: number; cursor: string | undefined }) => Promise<Page>,
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await list({ limit: 1000, cursor });
    yield page;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
}
