/** What needs attention, in plain words, the most severe first. */
import type { Protocol, Topic } from "../topics/types";
import type { StorageStatus } from "../types";
import type { Alert } from "./types";
import { formatBytes } from "./words";

const MAX_DAMAGE_ALERTS = 20;
const PROTOCOL_LABELS: Record<Protocol, string> = {
  kafka: "Kafka",
  mqtt: "MQTT",
  amqp: "AMQP",
  http: "HTTP",
};

export interface AlertInputs {
  readonly status: StorageStatus;
  readonly minFreeDiskBytes: number;
  readonly anonymousListeners: readonly Protocol[];
  readonly hasUsers: boolean;
  readonly heldBack: readonly Topic[];
  /** The one topic with data in a damaged file, where that is known. */
  topicOfFile(file: string): string | null;
}

function damageAlerts({ status, topicOfFile }: AlertInputs): Alert[] {
  const firstPositions = new Map<string, number>();
  for (const { file, position } of status.damage) {
    firstPositions.set(file, Math.min(position, firstPositions.get(file) ?? position));
  }
  const alerts = [...firstPositions].slice(0, MAX_DAMAGE_ALERTS).map(
    ([file, position]): Alert => ({
      id: `damage:${file}`,
      severity: "critical",
      message:
        `${file} is damaged at byte ${position}. The messages there are not served, and all others are. ` +
        "To see how far it goes, stop the node and run `braidmq verify`.",
      topic: topicOfFile(file),
    }),
  );
  const more = firstPositions.size - alerts.length;
  if (more > 0)
    alerts.push({
      id: "damage",
      severity: "critical",
      message: `${more} more files are damaged.`,
      topic: null,
    });
  return alerts;
}

function failureAlerts({ status }: AlertInputs): Alert[] {
  const [first] = status.failures;
  if (first === undefined) return [];
  const logs = status.failures.length === 1 ? "A log takes" : `${status.failures.length} logs take`;
  const message = `${logs} no more writes, since the disk failed one. Check the disk, then restart the node. ${first}`;
  return [{ id: "storage-failed", severity: "critical", message, topic: null }];
}

function diskAlerts({ status, minFreeDiskBytes }: AlertInputs): Alert[] {
  const free = `The disk has ${formatBytes(status.diskFreeBytes)} free`;
  const limit = formatBytes(minFreeDiskBytes);
  const remedy = "Delete topics, shorten their retention or add space.";
  if (status.diskFull) {
    const message = `${free}, so writes to it are refused until it has more than ${limit}. Reads and deletes work. ${remedy}`;
    return [{ id: "disk-full", severity: "critical", message, topic: null }];
  }
  if (status.diskFreeBytes - minFreeDiskBytes >= status.diskTotalBytes * 0.05) return [];
  const message = `${free} and is nearly full. Writes will be refused below ${limit}. ${remedy}`;
  return [{ id: "disk-low", severity: "warning", message, topic: null }];
}

function heldBackAlerts({ heldBack }: AlertInputs): Alert[] {
  const [first] = heldBack;
  if (!first) return [];
  const others = heldBack.length > 1 ? ` and ${heldBack.length - 1} more` : "";
  const message =
    `Publishers to ${JSON.stringify(first.name)}${others} are held back, since unconsumed messages fill the memory ` +
    "budget. Consume them, switch the topic to kv, or raise --memory-budget.";
  return [
    {
      id: "held-back",
      severity: "warning",
      message,
      topic: first.namespace === "default" ? first.name : null,
    },
  ];
}

function anonymousAlerts({ anonymousListeners, hasUsers }: AlertInputs): Alert[] {
  return anonymousListeners.map((protocol) => ({
    id: `anonymous:${protocol}`,
    severity: "warning",
    message: `The ${PROTOCOL_LABELS[protocol]} listener takes no login (--allow-anonymous). Anyone who reaches it can read, write and delete topics${hasUsers ? ", whatever the rules say" : ""}.`,
    topic: null,
  }));
}

export function alertsFor(inputs: AlertInputs): Alert[] {
  return [failureAlerts, damageAlerts, diskAlerts, heldBackAlerts, anonymousAlerts].flatMap((find) =>
    find(inputs),
  );
}
