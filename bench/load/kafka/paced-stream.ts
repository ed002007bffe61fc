/** Records that fall due at a fixed rate, and a consumer that times each from then, so that no stall is hidden. */
import type { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { SendingConnection, type StoppableLoad } from "../senders";
import { type Reader, startReader } from "./fetch";
import { batchingSender } from "./produce";

/** The Java producer's default. */
const MAX_IN_FLIGHT = 5;
/** What the Java producer's batch of 16 KiB holds, beside the records' own fields. */
const MAX_BATCH_VALUE_BYTES = 15_000;

/**
 * Writes to partition 0, which must be empty, so that a record's offset says when it was due. Each millisecond
 * the producer sends what is due as one batch, unless it has to wait for an answer first. The meter counts what
 * the consumer gets, and `stop` waits until that is every record.
 */
export function startPacedStream(scope: Scope, reader: Reader, recordsPerSecond: number): StoppableLoad {
  const meter = new Meter();
  const intervalMs = 1000 / recordsPerSecond;
  const startedAt = performance.now();
  let sent = 0;

  function takeDue(): number {
    const due = Math.floor((performance.now() - startedAt) / intervalMs) + 1 - sent;
    const count = Math.min(due, Math.ceil(MAX_BATCH_VALUE_BYTES / reader.valueBytes));
    sent += count;
    return count;
  }
  const sender = batchingSender(reader.topic, reader.valueBytes, takeDue);
  const producer = new SendingConnection(scope, reader.port, sender, new Meter());
  const timer = setInterval(() => producer.unanswered < MAX_IN_FLIGHT && producer.send(1), 1);
  scope.defer(() => clearInterval(timer));

  function onBatch(startOffset: number, endOffset: number): void {
    const elapsedMs = performance.now() - startedAt;
    for (let offset = startOffset; offset < endOffset; offset++)
      meter.recordLatency(elapsedMs - offset * intervalMs);
  }
  startReader(scope, { ...reader, onBatch }, meter);

  return {
    meter,
    async stop() {
      clearInterval(timer);
      await scope.until(() => producer.unanswered === 0 && meter.messages >= sent);
      if (meter.messages > sent) throw new Error(`${meter.messages} records were read, and ${sent} sent`);
    },
  };
}
