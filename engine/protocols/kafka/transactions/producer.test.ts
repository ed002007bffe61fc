import { expect, test } from "vitest";
import { ID_EXPIRY_MS, TransactionalProducer } from "./producer";
import { FENCED, NOT_OPEN, STILL_ENDING, UNKNOWN_PRODUCER } from "./refusals";
import { decodeProducer, encodeProducer } from "./stored";

const at = (producerEpoch, producerId = 7) => ({ producerId, producerEpoch });

function thrownBy(act) {
  try {
    act();
  } catch (error) {
    return error;
  }
}

function ongoing(epoch = 0) {
  const producer = TransactionalProducer.create(7, 1_000, 0);
  producer.fields.identity = at(epoch);
  producer.add(at(epoch), ["t1:0", "gg"], 0);
  return producer;
}

test("an outcome can be asked for again and not changed, and the next transaction opens beside it", () => {
  const producer = ongoing();
  producer.end(at(0), true, 1);
  producer.end(at(0), true, 2);
  expect(thrownBy(() => producer.end(at(0), false, 2))).toBe(NOT_OPEN);
  expect(thrownBy(() => producer.confirm(at(0), "t1:0"))).toBe(NOT_OPEN);
  producer.add(at(0), ["t2:0"], 3);
  expect(producer.fields.ending.marker).toEqual({ ...at(0), number: 1, commits: true });
  expect(decodeProducer(encodeProducer(producer.fields))).toEqual(producer.fields);
  expect(producer.confirm(at(0), "t2:0")).toBe(2);
  expect(thrownBy(() => producer.end(at(0), false, 4))).toBe(STILL_ENDING);
  expect(thrownBy(() => producer.restart(undefined, 1, 8, 4))).toBe(STILL_ENDING);
  expect(producer.fields.identity).toEqual(at(0));
});

test("a producer may ask again for the epoch it asked for, until another takes its id", () => {
  const producer = ongoing();
  expect(producer.restart(at(0), 1_000, 8, 1)).toEqual(at(1));
  expect(producer.restart(at(0), 1_000, 8, 1)).toEqual(at(1));
  expect(producer.fields.ending.marker).toEqual({ ...at(1), number: 1, commits: false });
  expect(producer.restart(undefined, 1_000, 8, 1)).toEqual(at(2));
  for (const epoch of [0, 1]) expect(thrownBy(() => producer.restart(at(epoch), 1_000, 8, 1))).toBe(FENCED);
});

test("after a timeout its producer cannot commit, and can abort and go on", () => {
  const producer = ongoing();
  producer.tick(999);
  expect(producer.state).toBe("Ongoing");
  producer.tick(1_000);
  expect(producer.state).toBe("PrepareAbort");
  expect(thrownBy(() => producer.end(at(0), true, 1_001))).toBe(FENCED);
  producer.end(at(0), false, 1_001);
  expect(producer.restart(at(0), 1_000, 8, 1_002)).toEqual(at(1));
});

test.each(["restart", "timeout"])("the last epoch gives way to a new producer id, after a %s", (cause) => {
  const producer = ongoing(32_766);
  if (cause === "timeout") producer.tick(1_000);
  expect(producer.restart(at(32_766), 1_000, 8, 1_000)).toEqual(at(0, 8));
  expect(producer.restart(at(32_766), 1_000, 9, 1_000)).toEqual(at(0, 8));
  expect(producer.fields.ending.marker).toMatchObject(at(32_767));
  expect(thrownBy(() => producer.add(at(32_766), ["t1:0"], 1_000))).toBe(UNKNOWN_PRODUCER);
});

test("an id expires only when it has nothing to finish", () => {
  const producer = ongoing();
  expect(producer.hasExpired(ID_EXPIRY_MS)).toBe(false);
  producer.end(at(0), true, 0);
  expect(producer.hasExpired(ID_EXPIRY_MS)).toBe(false);
  producer.noteMarked();
  expect([producer.hasExpired(ID_EXPIRY_MS - 1), producer.hasExpired(ID_EXPIRY_MS)]).toEqual([false, true]);
});
