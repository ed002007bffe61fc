import { ATTRIBUTE, BATCH, batchesIn, endOffsetOf, sealBatch } from "../../../records/batch-header";
import { markerBatch } from "../../../records/marker";
import { appendBatch, batchOf, messagesIn } from "../../../testing/messages";

export function transactionalBatch(messages, options) {
  const batch = batchOf(messages, options);
  batch.writeInt16BE(batch.readInt16BE(BATCH.attributes) | ATTRIBUTE.transactional, BATCH.attributes);
  return sealBatch(batch);
}

/** A producer that is its own coordinator. `partitionOf` gives the partition as it is now. */
export function directProducer(partitionOf, producerId, producerEpoch = 0) {
  let baseSequence = 0;
  return {
    number: 1,
    async send(...messages) {
      const batch = transactionalBatch(messages, { producerId, producerEpoch, baseSequence });
      const partition = await partitionOf();
      const offset = await new Promise((resolve, reject) => {
        const onAppendFailed = (_, error) => reject(error);
        const listener = {
          transactionNumber: this.number,
          onAppended: (_, at) => resolve(at),
          onAppendFailed,
        };
        partition.append(batch, "kafka", listener, 0);
      });
      baseSequence += messages.length;
      return offset;
    },
    async end(commits, number = this.number++) {
      return appendBatch(
        await partitionOf(),
        markerBatch({ producerId, producerEpoch, number, commits }, 1_000),
      );
    },
  };
}

/** The messages that the partition's stable view shows. */
export async function stableMessages(partition) {
  const view = await partition.stableView();
  const { startOffset } = partition;
  const messages = [];
  for (let offset = startOffset; offset < view.endOffset; ) {
    for (const batch of batchesIn(await partition.read(offset, 4_096, view.endOffset))) {
      if (view.shows(batch)) messages.push(...(await messagesIn(batch)));
      offset = endOffsetOf(batch);
    }
  }
  return messages.filter(({ offset }) => offset >= startOffset);
}

export const stableValues = async (partition) => (await stableMessages(partition)).map(({ value }) => value);
