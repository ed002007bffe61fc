import { batchSize } from "../../../engine/records/batch-header";
import { RecordCursor } from "../../../engine/records/record-cursor";
import type { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { connectFrames } from "../frame-socket";
import type { Door } from "../links";
import { startReader } from "./fetch";
import { acknowledgedBatches, batchOf, produceRequest } from "./produce";

const NOTHING = Buffer.alloc(0);

/** To partition 0, which must be empty if it is to be read. A request carries `batch` records. */
export const kafkaDoor = (scope: Scope, port: number, topic: string, batch: number): Door => ({
  async openPublisher() {
    const values: Buffer[] = [];
    let onConfirmed: (records: number) => void;
    let onReadDone: () => void;
    const socket = connectFrames(scope, port, {
      onFrame: (bytes, start) => onConfirmed(batch * acknowledgedBatches(bytes, start)),
      onReadDone: () => onReadDone(),
    });
    await new Promise((resolve) => socket.once("connect", resolve));
    return {
      encode: (value) =>
        values.push(value) < batch
          ? NOTHING
          : produceRequest([topic], 0, batchOf(values.splice(0), Date.now())),
      start(flow) {
        onConfirmed = (records) => {
          flow.confirmed += records;
        };
        onReadDone = () => flow.advance();
        flow.start(socket);
      },
    };
  },
  async receive(receipt) {
    function onBatch(_start: number, _end: number, records: Buffer, at: number): void {
      const cursor = new RecordCursor(records.subarray(at, at + batchSize(records, at)));
      while (cursor.next()) receipt.add(cursor.bytes, cursor.valueStart + cursor.valueLength);
      receipt.flow.advance();
    }
    startReader(scope, { port, topic, partitions: [0], valueBytes: 0, repeat: false, onBatch }, new Meter());
  },
});
