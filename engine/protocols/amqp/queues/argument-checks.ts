/** What each queue argument may be, with RabbitMQ's words for what it is not. */
import { ENGINE_NAMES } from "../../../storage/types";
import type { QueueType } from "../topology/entries";
import { type FieldTable, type FieldValue, integerOf, textOf } from "../wire/field-table";

/** Returns the problem, if there is one. */
type Check = (field: FieldValue, table: FieldTable) => string | undefined;

const MAX_EXPIRY_MS = 315_360_000_000;
const MAX_PRIORITY = 255;

const unacceptable = ({ type }: FieldValue): string => `{unacceptable_type,${type}}`;

const integer =
  (problemOf: (value: number) => string | false = () => false): Check =>
  (field) => {
    const value = integerOf(field);
    if (value === undefined) return `"expected integer, got ${field.type}"`;
    return problemOf(value) || undefined;
  };

const count = (problemOf: (value: number) => string | false = () => false): Check =>
  integer((value) => {
    const problem = value < 0 ? "value_negative" : problemOf(value);
    return problem && `{${problem},${value}}`;
  });

const text =
  (problemOf: (value: string, table: FieldTable) => string | false = () => false): Check =>
  (field, table) => {
    const value = textOf(field);
    return value === undefined ? unacceptable(field) : problemOf(value, table) || undefined;
  };

const oneOf = (values: readonly string[], problemOf: (value: string) => string): Check =>
  text((value) => !values.includes(value) && problemOf(value));

const tooLarge = (ms: number): string | false => ms > MAX_EXPIRY_MS && "value_too_large";
const zero = (value: number): string | false => value === 0 && "value_zero";
const locator = oneOf(
  ["client-local", "balanced", "random", "least-leaders", "min-masters"],
  () => "invalid_queue_locator_arg",
);

const BOTH: readonly QueueType[] = ["classic", "quorum"];

/** A queue of a type that is not listed refuses the argument. A redeclare must repeat those that are listed. */
export const ARGUMENTS: Readonly<Record<string, readonly [types: readonly QueueType[], check?: Check]>> = {
  "x-queue-type": [BOTH, oneOf(BOTH, (type) => `"unsupported queue type '${type}'"`)],
  "x-expires": [BOTH, count((ms) => zero(ms) || tooLarge(ms))],
  "x-message-ttl": [BOTH, count(tooLarge)],
  "x-dead-letter-exchange": [BOTH, text()],
  "x-dead-letter-routing-key": [
    BOTH,
    text((_, table) => !table.has("x-dead-letter-exchange") && "routing_key_but_no_dlx_defined"),
  ],
  "x-dead-letter-strategy": [
    ["quorum"],
    oneOf(["at-most-once", "at-least-once"], () => "invalid_dlx_strategy"),
  ],
  "x-max-length": [BOTH, count()],
  "x-max-length-bytes": [BOTH, count()],
  "x-max-in-memory-length": [["quorum"], count()],
  "x-max-in-memory-bytes": [["quorum"], count()],
  "x-max-priority": [["classic"], count((priority) => priority > MAX_PRIORITY && "max_value_exceeded")],
  "x-overflow": [
    BOTH,
    oneOf(["drop-head", "reject-publish", "reject-publish-dlx"], () => "invalid_overflow"),
  ],
  "x-queue-mode": [["classic"], oneOf(["default", "lazy"], (mode) => `"unsupported queue mode '${mode}'"`)],
  "x-queue-version": [
    ["classic"],
    integer((version) => version !== 1 && version !== 2 && `"unsupported queue version '${version}'"`),
  ],
  "x-single-active-consumer": [BOTH, (field) => (field.type === "bool" ? undefined : unacceptable(field))],
  "x-quorum-initial-group-size": [["quorum"], count(zero)],
  "x-delivery-limit": [["quorum"], integer()],
  "x-queue-leader-locator": [BOTH, locator],
  "x-queue-master-locator": [["classic"]],
  "x-storage": [
    BOTH,
    oneOf(ENGINE_NAMES, (engine) => `"unsupported storage '${engine}'; expected ${ENGINE_NAMES.join(", ")}"`),
  ],
  "x-max-age": [[]],
  "x-stream-max-segment-size-bytes": [[]],
  "x-stream-filter-size-bytes": [[]],
  "x-initial-cluster-size": [[]],
};

/** A redeclare need not repeat this one. */
export const checkConsumerTimeout: Check = count(zero);
