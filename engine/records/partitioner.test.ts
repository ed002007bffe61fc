import fc from "fast-check";
import kafkajs from "kafkajs";
import { test } from "vitest";
import { partitionForKey } from "./partitioner";

test("keys land where KafkaJS's Java-compatible partitioner puts them", () => {
  const partitioner = kafkajs.Partitioners.DefaultPartitioner();
  const property = fc.property(
    fc.uint8Array({ maxLength: 40 }),
    fc.integer({ min: 1, max: 200 }),
    (key, count) => {
      const partitionMetadata = Array.from({ length: count }, (_, partitionId) => ({
        partitionId,
        leader: 1,
      }));
      return (
        partitionForKey(key, count) ===
        partitioner({ topic: "t", partitionMetadata, message: { key: Buffer.from(key) } })
      );
    },
  );
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
