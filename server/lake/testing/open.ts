import { openTestBroker } from "../../../engine/testing/broker";
import { createPartition, send } from "../../../engine/testing/messages";
import { MINUTE_MS } from "../../../engine/topics/testing/origins";
import { testLake } from "./lake";

export const ALL = { all: true };
export const DAY_MS = 24 * 60 * MINUTE_MS;
export const numbered = (count, from = 0) =>
  Array.from({ length: count }, (_, at) => `${from + at} `.padEnd(300, "x"));

export async function open(settings = {}, { fileBytes = undefined, storage = undefined, ...overrides } = {}) {
  const lake = testLake({ fileBytes });
  const clock = { time: Date.UTC(2031, 4, 6, 12) };
  const options = { ...lake.options, now: () => clock.time, ...overrides };
  const broker = await openTestBroker(options);
  const partition = await createPartition(broker, {
    name: "t",
    storage,
    settings: { lake: true, ...settings },
  });
  return { lake, clock, options, broker, partition };
}

export async function sendEach(partition, values) {
  for (const value of values) await send(partition, value);
}
