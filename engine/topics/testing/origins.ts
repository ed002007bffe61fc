import { realDisk } from "../../storage/files/disk";
import { batchOf } from "../../testing/messages";
import type { Broker } from "../../types";
import type { Hold, Partition, Protocol } from "../types";

export const MINUTE_MS = 60_000;
export const DEVICE = { kind: "mqtt", durable: false } as const;
export const TRANSIENT = { kind: "queue", durable: false } as const;
export const DURABLE = { kind: "queue", durable: true } as const;

/** Holds by topic name. A topic whose entry is an Error cannot be told of. */
export class TestHolder {
  readonly holds = new Map<string, Hold[] | Error>();
  readonly referred = new Set<string>();

  addTo({ topics }: Broker): this {
    topics.addHolder({
      mayHold: ({ name }) => this.holds.has(name),
      refersTo: ({ name }) => this.referred.has(name),
      holdsOf: async ({ topic }) => {
        const holds = this.holds.get(topic.name) ?? [];
        if (holds instanceof Error) throw holds;
        return holds;
      },
    });
    return this;
  }

  hold(name: string, offset: number, spare?: Hold["spare"]): void {
    this.holds.set(name, [{ offset, holder: `queue "${name}"`, spare }]);
  }
}

/** `qos0` is MQTT that promises nothing. */
export function sendBy(by: Protocol | "qos0", partition: Partition, ...values: string[]): Promise<number> {
  return new Promise((resolve, reject) => {
    const listener = {
      mayBeVolatile: by === "qos0",
      onAppended: (_, offset) => resolve(offset),
      onAppendFailed: (_, error) => reject(error),
    };
    partition.append(batchOf(values), by === "qos0" ? "mqtt" : by, listener, 0);
  });
}

export function testClock() {
  let aheadMs = 0;
  return {
    now: () => Date.now() + aheadMs,
    pass(ms: number) {
      aheadMs += ms;
    },
  };
}

export function syncCounter() {
  const counter = {
    syncs: 0,
    disk: {
      ...realDisk,
      sync(descriptor: number) {
        counter.syncs++;
        return realDisk.sync(descriptor);
      },
    },
  };
  return counter;
}
