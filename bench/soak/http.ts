/** A REST publisher that repeats with ids, a REST reader, and topics that come and go. */
import { setTimeout as sleep } from "node:timers/promises";
import { ENGINE_NAMES } from "../../engine/storage/types";
import { kafkaReaders } from "./kafka";
import type { Stream } from "./ledger";
import { paced, payloadOf, type Run } from "./run";

const ROUND_MS = 1_000;
const PER_SECOND = 10;
const PER_PASSING_TOPIC = 5;
const TOPIC_CHURN_MS = 3_000;

interface Page {
  readonly items: { offset: number; value: string }[];
}

async function publishRound(run: Run, topic: string, stream: Stream, count: number): Promise<void> {
  const numbers = Array.from({ length: count }, () => stream.send());
  const messages = numbers.map((number) => ({ id: `${number}`, value: payloadOf(stream, number) }));
  await run.call("POST", `/topics/${topic}/messages`, { partition: 0, messages });
  for (const number of numbers) stream.answer(number, "acked");
}

/** Returns the offset to go on from. */
async function readPage(run: Run, topic: string, offset: number): Promise<number> {
  const path = `/topics/${topic}/messages?partition=0&offset=${offset}&limit=500&maxValueBytes=80`;
  const { items } = await run.call<Page>("GET", path);
  for (const { value } of items) run.ledger.read("http", value);
  return (items.at(-1)?.offset ?? offset - 1) + 1;
}

async function follow(run: Run, topic: string): Promise<never> {
  for (let offset = 0; ; await sleep(ROUND_MS)) offset = await readPage(run, topic, offset);
}

export function startHttp(run: Run): void {
  const posted = run.ledger.stream("http/posted", { http: "once", ...kafkaReaders("once") });
  const due = paced(PER_SECOND);
  run.repeat("HTTP publisher", ROUND_MS, () => publishRound(run, "posted", posted, due().length));
  run.background("HTTP reader", follow(run, "posted"));

  const passing = run.ledger.stream("churn/topics", { http: "once" });
  const random = run.random();
  let topics = 0;
  run.repeat("topic churn", TOPIC_CHURN_MS, async () => {
    // New names show what a deletion leaves in memory, and a used one what it leaves in the logs.
    const name = random.chance(0.3) ? "passing-again" : `passing-${topics++}`;
    const fields = { storage: random.pick(ENGINE_NAMES), partitions: 1 + random.below(3) };
    await run.call("POST", "/topics", { name, ...fields, dedupWindowMs: 600_000 }, 409);
    await publishRound(run, name, passing, PER_PASSING_TOPIC);
    await readPage(run, name, 0);
    await run.call("DELETE", `/topics/${name}`, undefined, 404);
    run.count("topics churned");
  });
}
