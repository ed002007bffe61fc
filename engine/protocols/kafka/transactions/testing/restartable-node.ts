import { expect, onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../../common/logger";
import { openTestBroker } from "../../../../testing/broker";
import { partitionOf } from "../../../../testing/messages";
import { startKafkaListener } from "../../listener";
import { connectRawClient } from "../../testing/raw-client";
import { RawProducer } from "./transactional-client";

const HOST = "127.0.0.1";

/** A broker with a Kafka listener. Its producers get new connections at each start. */
export class RestartableNode {
  broker;
  listener;
  client;
  private readonly producers = [];

  async start(options = {}) {
    this.broker = await openTestBroker({ dataDir: this.broker?.dataDir, ...options });
    const place = { host: HOST, port: 0, advertisedHost: HOST };
    const listener = await startKafkaListener({
      broker: this.broker,
      ...place,
      logger: silentLogger,
      onFetched() {},
    });
    onTestFinished(() => listener.close());
    this.listener = listener;
    const shards = [listener.services.transactions, listener.services.groups].flatMap(
      ({ table }) => table.shards,
    );
    await vi.waitUntil(() => shards.every(({ state }) => state), { timeout: 30_000, interval: 5 });
    this.client = this.dial();
    for (const producer of this.producers) producer.client = this.dial();
    return this;
  }

  async stop() {
    await this.listener.close();
    await this.broker.close();
  }

  async restart(options = {}) {
    await this.stop();
    return this.start(options);
  }

  dial() {
    return connectRawClient(this.listener.port);
  }

  partition(name = "t") {
    return partitionOf(this.broker, name);
  }

  async producer(id = "id") {
    const producer = new RawProducer(this.dial(), id);
    await vi.waitFor(async () => expect(await producer.init()).toBe(0), 30_000);
    this.producers.push(producer);
    return producer;
  }
}
