import { expect, onTestFinished } from "vitest";
import { type Logger, silentLogger } from "../../../common/logger";
import { batchesIn } from "../../../records/batch-header";
import { recordsOf } from "../../../records/read-records";
import type { StoredRecord } from "../../../records/record";
import { openTestBroker, type TestBroker } from "../../../testing/broker";
import type { Partition, Topic } from "../../../topics/types";
import { type MqttListener, type MqttListenerOptions, startMqttListener } from "../listener";
import { type ConnectOptions, RawClient } from "./raw-client";

export interface TestMqtt {
  readonly broker: TestBroker;
  readonly listener: MqttListener;
  /** Before any CONNECT. */
  open(version?: 3 | 4 | 5): RawClient;
  /** Accepted, in MQTT 5 unless `protocolVersion` is given. */
  connect(options?: ConnectOptions): Promise<RawClient>;
  records(topic: string, partition?: number): Promise<StoredRecord[]>;
  /** The listener alone. */
  stop(): Promise<void>;
  /** Stops the listener and the broker, and starts both on the same folder. */
  restart(): Promise<TestMqtt>;
}

/** Resumes the client's session, which lasts an hour. */
export const lasting = (clientId: string, properties: ConnectOptions["properties"] = {}): ConnectOptions => ({
  clientId,
  clean: false,
  properties: { sessionExpiryInterval: 3600, ...properties },
});

/** The test fails if the listener logs an internal error. */
export async function startTestMqtt(
  given?: TestBroker,
  options?: Partial<MqttListenerOptions>,
): Promise<TestMqtt> {
  const broker = given ?? (await openTestBroker());
  const errors: unknown[] = [];
  const logger: Logger = {
    ...silentLogger,
    error: (fields, message) => void errors.push({ ...fields, message }),
  };
  const listener = await startMqttListener({
    broker,
    host: "127.0.0.1",
    port: 0,
    logger,
    traffic: {},
    ...options,
  });
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopping ??= listener.close();
    return stopping;
  };
  onTestFinished(async () => {
    await stop();
    expect(errors).toEqual([]);
  });
  return {
    broker,
    listener,
    stop,
    open: (version) => new RawClient(listener.port, version),
    async connect(options) {
      const client = new RawClient(listener.port, options?.protocolVersion);
      const { reasonCode, returnCode } = await client.connect(options);
      expect(reasonCode ?? returnCode).toBe(0);
      return client;
    },
    async records(name, index = 0) {
      const partition = broker.topics.partition(broker.topics.find(name) as Topic, index) as Partition;
      const records: StoredRecord[] = [];
      for (
        let offset = partition.startOffset;
        offset < partition.highWatermark;
        offset = (records.at(-1)?.offset ?? 0) + 1
      )
        for (const batch of batchesIn(await partition.read(offset, 2 ** 24)))
          records.push(...(await recordsOf(batch)));
      return records;
    },
    async restart() {
      await stop();
      await broker.close();
      return startTestMqtt(await openTestBroker({ dataDir: broker.dataDir }));
    },
  };
}

/** `["0", "1", ...]`. */
export const numbers = (count: number): string[] => Array.from({ length: count }, (_, at) => `${at}`);
