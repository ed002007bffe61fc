import { onTestFinished } from "vitest";
import { silentLogger } from "../../common/logger";
import { startKafkaListener } from "../../protocols/kafka/listener";
import type { Broker } from "../../types";

/** Resolves with the port. */
export async function listenForKafka(broker: Broker): Promise<number> {
  const place = { host: "127.0.0.1", port: 0, advertisedHost: "127.0.0.1" };
  const listener = await startKafkaListener({ broker, ...place, logger: silentLogger, onFetched() {} });
  onTestFinished(() => listener.close());
  return listener.port;
}
