/** From `connection.start` to `connection.tune-ok`. */
import { AmqpError } from "../wire/errors";
import { type FieldTable, type FieldValue, textField } from "../wire/field-table";
import type { Fields } from "../wire/methods";
import type { AmqpNode } from "./context";
import { HEARTBEAT_SECONDS, MAX_CHANNELS, MAX_FRAME_BYTES, MIN_FRAME_BYTES } from "./limits";

/**
 * Clients choose their behaviour by these two. To any other product, Celery sends a prefetch that it expects to
 * reach consumers that already run, and then stalls behind tasks with a countdown.
 */
const COMPATIBLE_WITH = { product: "RabbitMQ", version: "4.2.0" };
const CAPABILITIES = [
  "publisher_confirms",
  "exchange_exchange_bindings",
  "basic.nack",
  "consumer_cancel_notify",
  "connection.blocked",
  "consumer_priorities",
  "authentication_failure_close",
  "per_consumer_qos",
  "direct_reply_to",
];

export const TUNING: Fields<"connection.tune"> = {
  channelMax: MAX_CHANNELS,
  frameMax: MAX_FRAME_BYTES,
  heartbeat: HEARTBEAT_SECONDS,
};

export function greetingOf({ broker, version }: AmqpNode, mechanisms: string): Fields<"connection.start"> {
  const capabilities: FieldTable = new Map(CAPABILITIES.map((name) => [name, { type: "bool", value: true }]));
  const serverProperties = new Map<string, FieldValue>([
    ["capabilities", { type: "table", value: capabilities }],
    ["cluster_name", textField(broker.clusterId)],
    [
      "information",
      textField(
        `This is BraidMQ, which follows ${COMPATIBLE_WITH.product} and gives its name for clients that ask`,
      ),
    ],
    ["platform", textField(`BraidMQ ${version}`)],
    ["product", textField(COMPATIBLE_WITH.product)],
    ["version", textField(COMPATIBLE_WITH.version)],
  ]);
  return {
    versionMajor: 0,
    versionMinor: 9,
    serverProperties,
    mechanisms: Buffer.from(mechanisms),
    locales: Buffer.from("en_US"),
  };
}

export function capabilitiesIn(clientProperties: FieldTable): Set<string> {
  const field = clientProperties.get("capabilities");
  const entries = field?.type === "table" ? [...field.value] : [];
  return new Set(entries.filter(([, { value }]) => value === true).map(([name]) => name));
}

export function checkTuning({ frameMax, channelMax }: Fields<"connection.tune-ok">): void {
  checkRange("frame_max", frameMax, MIN_FRAME_BYTES, MAX_FRAME_BYTES);
  checkRange("channel_max", channelMax, 1, MAX_CHANNELS);
}

function checkRange(name: string, value: number, min: number, max: number): void {
  if (value >= min && value <= max) return;
  const problem =
    value === 0 || value > max
      ? `higher than the maximum allowed value (${max})`
      : `lower than the minimum allowed value (${min})`;
  throw new AmqpError(
    "NOT_ALLOWED",
    `negotiated ${name} = ${value}${value === 0 ? " (no limit)" : ""} is ${problem}`,
  );
}
