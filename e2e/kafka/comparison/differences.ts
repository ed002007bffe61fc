/** Each says what BraidMQ answers, and then what Kafka does. */
const MAX_LONG = "9223372036854775807";

export const DIFFERENCES = {
  topics: [
    "create with more in sync than replicas: topics.strict.errorCode is 40, not 0",
    "create with a colliding name: topics.dotted_name.errorCode is 0, not 17",
    "metadata that creates: 0 is 0, not 3",
  ],
  configs: [
    `defaults: flush.ms is "0 (5)", not "${MAX_LONG} (5)"`,
    `defaults: flush.messages is "1 (5)", not "${MAX_LONG} (5)"`,
    'defaults: max.message.bytes is "16777216 (3)", not "1048588 (3)"',
    'defaults: index.interval.bytes is "0 (3)", not "4096 (3)"',
    `defaults: message.timestamp.after.max.ms is "${MAX_LONG} (5)", not "3600000 (5)"`,
    `defaults: segment.ms is "${MAX_LONG} (5)", not "604800000 (5)"`,
    'defaults: segment.index.bytes is "2147483647 (3)", not "10485760 (3)"',
    "set on a broker: resources.1.errorCode is 42, not 0",
    'defaults: dedup.window.ms is "0 (5)", not nothing',
    'defaults: lake.enable is "false (1)", not nothing',
    'defaults: storage.flush is "always (2)", not nothing',
    'defaults: storage.engine is "segment (2)", not nothing',
    'defaults: message.downconversion.enable is "false (1)", not nothing',
    `defaults: message.timestamp.difference.max.ms is "${MAX_LONG} (5)", not nothing`,
  ],
  produce: [
    "produce from the future: topics.keyed.partitions.0.errorCode is 0, not 32",
    "produce from the future: topics.keyed.partitions.0.baseOffset is 1, not -1",
    'produce again: topics.written.partitions.0.logAppendTimeMs is -1, not "given"',
    "produce from the future: topics.keyed.partitions.0.logStartOffset is 0, not nothing",
  ],
  fetch: [],
  transactions: [
    "describe producers: coordinatorEpoch is 0, not -1",
    "init a successor: producerEpoch is 1, not 2",
  ],
  "classic groups": [],
  "consumer groups": ["heartbeat in a missing group: errorCode is 25, not 69"],
};
