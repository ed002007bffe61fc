/** Keeps the sample topics busy. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import { createFleetTopic, runDevices } from "./devices";
import { runSampleGroups } from "./groups";
import { SAMPLE_TOPICS } from "./samples";
import { type Endpoints, TopicDriver } from "./topic-driver";
import { createWorkQueues, runWorkers } from "./work-queues";

const TICK_MS = 250;
const READER_PAUSE_SECONDS = 4;

/** About 1 on average: a slow wave, a quick one, some noise, and a burst every 45 seconds. */
function busyness(second: number): number {
  const waves = 1 + 0.45 * Math.sin(second / 19) + 0.15 * Math.sin(second / 3);
  return waves * (second % 45 < 4 ? 2 : 1) * (0.85 + 0.3 * Math.random());
}

async function drive(driver: TopicDriver, logger: Logger, stopped: AbortSignal): Promise<void> {
  const { name, messagesPerSecond } = driver.topic;
  const phaseSeconds = 100 * Math.random();
  let owed = 0;
  let failing = false;
  while (!stopped.aborted) {
    const second = performance.now() / 1000 + phaseSeconds;
    owed = (owed % 1) + (messagesPerSecond * busyness(second) * TICK_MS) / 1000;
    try {
      await driver.write(Math.floor(owed));
      // A reader falls behind now and then, and catches up.
      if (second % 60 > READER_PAUSE_SECONDS) await driver.read();
      failing = false;
    } catch (error) {
      // Users may delete or change the topics.
      if (!failing)
        logger.warn({ topic: name, reason: messageOf(error) }, "The demo cannot use a sample topic");
      failing = true;
    }
    await sleep(TICK_MS - ((Date.now() + phaseSeconds * 1000) % TICK_MS));
  }
}

/** Resolves once the topics exist, with a function that stops the traffic. */
export async function startDemoTraffic(endpoints: Endpoints, logger: Logger): Promise<() => Promise<void>> {
  const drivers = SAMPLE_TOPICS.map((topic) => new TopicDriver(topic, endpoints));
  await Promise.all([
    ...drivers.map((driver) => driver.create()),
    createFleetTopic(endpoints),
    createWorkQueues(endpoints),
  ]);
  const stopping = new AbortController();
  const running = drivers.map((driver) => drive(driver, logger, stopping.signal));
  running.push(runSampleGroups(endpoints, logger, stopping.signal));
  running.push(runDevices(endpoints, logger, stopping.signal));
  running.push(runWorkers(endpoints, stopping.signal));
  return async () => {
    stopping.abort();
    await Promise.all(running);
  };
}
