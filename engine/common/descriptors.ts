import { existsSync, readFileSync } from "node:fs";

const LIMITS_PATH = "/proc/self/limits";
/** Also where the system does not tell. */
const MAX_DESCRIPTORS = 2 ** 20;

export interface DescriptorShares {
  readonly files: number;
  readonly http: number;
  /** Kafka, MQTT and AMQP together. */
  readonly clients: number;
}

/** What no share has is for LevelDB, other nodes and Node itself. */
export function shareDescriptors(total: number): DescriptorShares {
  const files = Math.min(8_192, Math.floor(total / 8));
  const http = Math.floor(total / 20);
  const spare = Math.min(2_048, Math.max(128, Math.floor(total / 16)));
  return { files, http, clients: total - files - http - spare };
}

const limits = existsSync(LIMITS_PATH) ? readFileSync(LIMITS_PATH, "utf8") : "";

/** Of the files that this process may open, so that no number of connections leaves storage without any. */
export const DESCRIPTORS = shareDescriptors(
  Math.min(MAX_DESCRIPTORS, Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? MAX_DESCRIPTORS)),
);
